// A pricing service that compiles a rule for each request, and keeps none of them.
// Usage: mono-rule-leak.exe [RATE [COUNT]]
using System;
using System.Diagnostics;
using System.Reflection.Emit;
using System.Threading;

static class Rules
{
    // The method and its delegate are garbage once the request is over. What the runtime allocated
    // to compile them is not all given back.
    static Func<int, int> Compile(int surcharge)
    {
        var method = new DynamicMethod("rule", typeof(int), new[] { typeof(int) });
        ILGenerator code = method.GetILGenerator();
        code.Emit(OpCodes.Ldarg_0);
        code.Emit(OpCodes.Ldc_I4, surcharge);
        code.Emit(OpCodes.Add);
        code.Emit(OpCodes.Ret);
        return (Func<int, int>)method.CreateDelegate(typeof(Func<int, int>));
    }

    static bool HandleRequest(long number)
    {
        int surcharge = (int)(number % 100);
        return Compile(surcharge)(1000) == 1000 + surcharge;
    }

    static int Main(string[] args)
    {
        long rate = 1000;
        long count = long.MaxValue;
        if (args.Length > 2 || (args.Length > 0 && !long.TryParse(args[0], out rate)) ||
            (args.Length > 1 && !long.TryParse(args[1], out count)) || rate < 0) {
            Console.Error.WriteLine("usage: mono-rule-leak.exe [RATE [COUNT]]");
            return 2;
        }
        Console.WriteLine("ready");
        Stopwatch clock = Stopwatch.StartNew();
        for (long number = 0; number < count; number++) {
            if (!HandleRequest(number))
                return 1;
            // Without this, the growth could be garbage that is yet to be collected.
            if (number % 100 == 99) {
                GC.Collect();
                GC.WaitForPendingFinalizers();
            }
            while (rate > 0 && clock.ElapsedMilliseconds * rate < number * 1000)
                Thread.Sleep(1);
        }
        return 0;
    }
}
