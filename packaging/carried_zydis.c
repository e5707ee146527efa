/* For `make portable`: the functions of Zydis that bpsample calls, passed on to a copy of the
 * shared library that the executable carries. A call of any other one fails the link.
 *
 * The copy is loaded at first use, from memory, so nothing is written to the host's disks. If that
 * is forbidden, no instruction decodes, and so the gate refuses every function. */
#include <Zydis/Zydis.h>
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

extern const char carried_zydis[], carried_zydis_end[];

static struct {
    __typeof__(ZydisDecoderInit) *init;
    __typeof__(ZydisDecoderDecodeFull) *decode;
    __typeof__(ZydisRegisterGetClass) *class_of;
    __typeof__(ZydisRegisterGetLargestEnclosing) *enclosing;
    bool loaded;
} zydis;

static bool write_copy(int fd)
{
    for (const char *next = carried_zydis; next != carried_zydis_end;) {
        ssize_t written = write(fd, next, (size_t)(carried_zydis_end - next));
        if (written < 0 && errno != EINTR)
            return false;
        next += written < 0 ? 0 : written;
    }
    return true;
}

static bool bind_functions(int fd)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    return library && (*(void **)&zydis.init = dlsym(library, "ZydisDecoderInit")) &&
           (*(void **)&zydis.decode = dlsym(library, "ZydisDecoderDecodeFull")) &&
           (*(void **)&zydis.class_of = dlsym(library, "ZydisRegisterGetClass")) &&
           (*(void **)&zydis.enclosing = dlsym(library, "ZydisRegisterGetLargestEnclosing"));
}

static void load(void)
{
    int fd = memfd_create("libZydis.so", MFD_CLOEXEC);
    bool written = fd >= 0 && write_copy(fd);
    zydis.loaded = written && bind_functions(fd);
    if (!zydis.loaded)
        fprintf(stderr, "bpsample: cannot load the built-in Zydis, which the gate needs: %s\n",
                written ? dlerror() : strerror(errno));
    if (fd >= 0)
        close(fd);
}

static bool is_loaded(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return zydis.loaded;
}

ZyanStatus ZydisDecoderInit(ZydisDecoder *decoder, ZydisMachineMode machine_mode,
                            ZydisStackWidth stack_width)
{
    return is_loaded() ? zydis.init(decoder, machine_mode, stack_width) : ZYAN_STATUS_FAILED;
}

ZyanStatus ZydisDecoderDecodeFull(const ZydisDecoder *decoder, const void *buffer, ZyanUSize length,
                                  ZydisDecodedInstruction *instruction,
                                  ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT])
{
    return is_loaded() ? zydis.decode(decoder, buffer, length, instruction, operands)
                       : ZYAN_STATUS_FAILED;
}

ZydisRegisterClass ZydisRegisterGetClass(ZydisRegister reg)
{
    return is_loaded() ? zydis.class_of(reg) : ZYDIS_REGCLASS_INVALID;
}

ZydisRegister ZydisRegisterGetLargestEnclosing(ZydisMachineMode mode, ZydisRegister reg)
{
    return is_loaded() ? zydis.enclosing(mode, reg) : ZYDIS_REGISTER_NONE;
}
