#include "engine/remote/debugger.h"

#include "base/alloc.h"
#include "symbols/image.h"

#include <string.h>
#include <unistd.h>

static const struct cpu {
    unsigned machine;
    const char *name;
    const char *gdb_name; /* for `set architecture` */
    const char *cross_gdbs[2];
} cpus[] = {
    { EM_X86_64, "x86-64", "i386:x86-64", { "x86_64-linux-gnu-gdb" } },
    { EM_386, "x86", "i386", { "i686-linux-gnu-gdb" } },
    { EM_AARCH64, "AArch64", "aarch64", { "aarch64-linux-gnu-gdb", "aarch64-none-linux-gnu-gdb" } },
    { EM_ARM, "ARM", "arm", { "arm-linux-gnueabihf-gdb", "arm-linux-gnueabi-gdb" } },
    { EM_PPC, "PowerPC", "powerpc:common", { "powerpc-linux-gnu-gdb", "powerpc-linux-gdb" } },
    { EM_PPC64, "64-bit PowerPC", "powerpc:common64", { "powerpc64le-linux-gnu-gdb" } },
    { EM_MIPS, "MIPS", "mips", { "mips-linux-gnu-gdb", "mipsel-linux-gnu-gdb" } },
    { EM_RISCV, "RISC-V", "riscv", { "riscv64-linux-gnu-gdb" } },
};

static bool find_cpu(const char *path, int fd, const struct cpu **cpu, struct error *err)
{
    struct image image;
    GElf_Ehdr header;
    bool ok = image_from_file(&image, fd) && gelf_getehdr(image.elf, &header) &&
              (header.e_type == ET_EXEC || header.e_type == ET_DYN);
    image_close(&image);
    for (size_t i = 0; ok && i < COUNT_OF(cpus); i++)
        if (cpus[i].machine == header.e_machine)
            *cpu = &cpus[i];
    return ok || error_set(err, "--exe %s is not an ELF program", path);
}

/* A gdb without XML cannot read the stub's description of the CPU, and would assume the least of
 * its family. With no --exe, the CPU is this machine's. */
static void assume_own_cpu(struct gdb *gdb)
{
    struct error ignored;
    if (!gdb_command(gdb, &ignored, "show configuration") ||
        !strstr(gdb_console(gdb), "--without-expat"))
        return;
    const struct cpu *cpu = NULL;
    int fd = image_open_regular(-1, "/proc/self/exe");
    if (fd < 0)
        return;
    if (find_cpu("", fd, &cpu, &ignored) && cpu)
        gdb_command(gdb, &ignored, "-gdb-set architecture %s", cpu->gdb_name);
    close(fd);
}

/* The program tells gdb the CPU, the byte order and the system. Its symbols come later. */
static struct gdb *try_gdb(const struct engine_host *host, const char *path, const struct cpu *cpu,
                           int program_fd, struct error *err)
{
    struct gdb_setup setup = { .path = path, .cancel_fd = host->cancel_fd, .log = host->log };
    struct gdb *gdb = gdb_create(&setup, err);
    if (gdb && program_fd < 0)
        assume_own_cpu(gdb);
    if (!gdb || program_fd < 0)
        return gdb;
    if ((!cpu || (gdb_command(gdb, err, "-gdb-set architecture %s", cpu->gdb_name) &&
                  gdb_command(gdb, err, "-gdb-set architecture auto"))) &&
        gdb_command(gdb, err, "-file-exec-file /proc/%d/fd/%d", (int)getpid(), program_fd))
        return gdb;
    if (!gdb_is_broken(gdb))
        error_set(err,
                  "%s cannot debug %s, which is for %s; install gdb-multiarch, or name a cross gdb "
                  "with --gdb PATH",
                  path, host->config->executable, cpu ? cpu->name : "another CPU");
    gdb_destroy(gdb);
    return NULL;
}

struct gdb *debugger_start(const struct engine_host *host, int program_fd, struct error *err)
{
    const struct engine_config *config = host->config;
    const struct cpu *cpu = NULL;
    if (program_fd >= 0 && !find_cpu(config->executable, program_fd, &cpu, err))
        return NULL;
    struct gdb *gdb = try_gdb(host, config->gdb_path, cpu, program_fd, err);
    if (strcmp(config->gdb_path, "gdb") != 0)
        return gdb;
    const char *const others[] = { "gdb-multiarch", cpu ? cpu->cross_gdbs[0] : NULL,
                                   cpu ? cpu->cross_gdbs[1] : NULL };
    struct error ignored;
    for (size_t i = 0; !gdb && i < COUNT_OF(others) && others[i]; i++)
        gdb = try_gdb(host, others[i], cpu, program_fd, &ignored);
    return gdb;
}
