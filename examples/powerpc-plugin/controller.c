/* A board's main program: it loads the plug-in that it is given, and starts it. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    if (argc != 2) {
        (void)fputs("usage: controller PLUGIN\n", stderr);
        return 2;
    }
    size_t (*start)(void) = NULL;
    void *plugin = dlopen(argv[1], RTLD_NOW);
    if (plugin)
        *(void **)&start = dlsym(plugin, "sensors_start");
    if (!start) {
        (void)fprintf(stderr, "controller: %s\n", dlerror());
        return 1;
    }
    printf("sensors keeps %zu bytes\n", start());
    return 0;
}
