/* The gate's memory, which a borrowed thread of the target maps.
 *
 * The shared area is reached in the first of these ways that is open:
 *   - an anonymous shared mapping, through /proc/PID/map_files, which takes privilege;
 *   - a memfd, unless a seccomp filter might kill the process for making one;
 *   - an anonymous shared mapping, through /proc/PID/mem. */
#include "base/alloc.h"
#include "engine/gate/install.h"
#include "engine/gate/placement.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define LEAST_ISLAND ((uint64_t)64 << 10)

#define CODE (PROT_READ | PROT_EXEC)
#define DATA (PROT_READ | PROT_WRITE)
#define PRIVATE (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)

/* A member of the header, in a script. */
#define FIELD "((long *) ($bp_core + %zu))[0]"
#define AT(member) (CORE_HEADER + offsetof(struct core_header, member))

static int open_mapping(pid_t task, uint64_t start, uint64_t end, int mode)
{
    char path[80];
    (void)snprintf(path, sizeof path, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, (int)task, start,
                   end);
    return open(path, mode | O_CLOEXEC);
}

/* The address comes from the target, which must not get us to write to a file that it can only
 * read. */
static int open_area(pid_t task, uint64_t address)
{
    int fd = open_mapping(task, address, address + CHANNEL_SIZE, O_RDWR);
    struct stat file;
    if (fd < 0 || (fstat(fd, &file) == 0 && S_ISREG(file.st_mode) && !file.st_nlink &&
                   file.st_size == (off_t)CHANNEL_SIZE))
        return fd;
    close(fd);
    return -1;
}

static bool can_open_mappings(const struct process *process)
{
    struct maps maps = { 0 };
    struct error ignored;
    int fd = -1;
    maps_read(&maps, process->task, &ignored);
    for (size_t i = 0; i < maps.count; i++) {
        if (maps.items[i].inode && maps.items[i].executable) {
            fd = open_mapping(process->task, maps.items[i].start, maps.items[i].end, O_PATH);
            break;
        }
    }
    maps_clear(&maps);
    return fd >= 0 && close(fd) == 0;
}

bool mapping_will_be_shared(const struct process *process)
{
    struct task_status status;
    return (status_read(process->pid, process->task, &status) && !status.has_seccomp) ||
           can_open_mappings(process);
}

static uint64_t find_call_instruction(const struct installation *job)
{
    const struct engine_host *host = job->patches->host;
    const struct system_call_abi *abi = &job->patches->cpu->calls;
    size_t count;
    const struct loaded_module *modules = space_modules(host->space, &count);
    /* From the end, where the vDSO and the linker are: they are small, and always have one. */
    while (count--) {
        uint64_t start;
        uint64_t end;
        uint8_t now[GATE_MAX_JUMP];
        if (modules[count].is_plugin || !module_code_range(modules[count].module, 0, &start, &end))
            continue;
        const uint8_t *code = module_bytes(modules[count].module, start, end - start);
        const uint8_t *found =
            code ? memmem(code, end - start, abi->instruction, abi->instruction_size) : NULL;
        uint64_t address = found ? modules[count].bias + start + (uint64_t)(found - code) : 0;
        if (found && memory_read(&host->process->memory, address, now, abi->instruction_size) &&
            memcmp(now, abi->instruction, abi->instruction_size) == 0)
            return address;
    }
    return 0;
}

static bool borrow(struct installation *job, struct error *err)
{
    const struct process *process = job->patches->host->process;
    struct task_status status;
    uint64_t instruction = find_call_instruction(job);
    if (!instruction || !status_read(process->pid, process->task, &status))
        return error_set(err, "the target has no thread or instruction to make a system call with");
    script_line(&job->script, "set var $bp_core = %#" PRIx64 "l",
                job->core ? job->core->address : 0);
    /* Each thread is then an inferior, and gdb 13 asks any one of them whether calls are caught. */
    if (process->task != process->pid)
        script_line(&job->script, "thread apply all -q catch syscall");
    script_borrow(&job->script, &status, instruction);
    return true;
}

static bool give_back(struct installation *job, struct error *err)
{
    script_give_back(&job->script);
    if (script_run(&job->script, job->gdb, err))
        return install_survey(job, err);
    return gdb_is_broken(job->gdb) &&
           error_set(err, "%s; it had borrowed a thread, so the target may be damaged",
                     err->message);
}

/* The header is written last, so that a core without all its parts is never found. */
static void map_core(struct script *script)
{
    const struct gate_cpu *cpu = script->cpu;
    struct core_header header = core_new_header(cpu);
    script_call(script, cpu->calls.mmap, "0,%zu,%d,%d,-1,0", CORE_SIZE, CODE, PRIVATE);
    script_line(script, "if $bp_result > 0\nset var $bp_new = $bp_result");
    script_call(script, cpu->calls.mmap, "$bp_new,%d,%d,%d,-1,0", GATE_PAGE, DATA,
                PRIVATE | MAP_FIXED);
    script_line(script, "if $bp_result == $bp_new");
    script_call(script, cpu->calls.madvise, "$bp_new,%d,%d", GATE_PAGE, MADV_WIPEONFORK);
    script_line(script, "if $bp_result == 0");
    script_write(script, "$bp_new", CORE_BLOB, cpu->blob, *cpu->blob_size);
    script_write(script, "$bp_new", CORE_HEADER, &header, sizeof header);
    /* Some kernels let no debugger write to read-only pages. */
    script_line(script, "if *(char *) ($bp_new + %d)\nset var $bp_core = $bp_new\nend",
                CORE_HEADER);
    script_line(script, "end\nend\nend");
}

/* Over the last run's, if there is one: a thread may yet touch that, so it is never unmapped. */
static void map_shared(struct script *script, int fd)
{
    int flags = MAP_SHARED | MAP_NORESERVE | (fd < 0 ? MAP_ANONYMOUS : 0);
    script_line(script, "set var $bp_old = " FIELD, AT(shared));
    script_call(script, script->cpu->calls.mmap, "$bp_old,%zu,%d,$bp_old ? %d : %d,%d,0",
                CHANNEL_SIZE, DATA, flags | MAP_FIXED, flags, fd);
    script_line(script, "set var " FIELD " = $bp_result > 0 ? $bp_result : 0", AT(shared));
}

static void close_memfd(struct script *script, int fd)
{
    script_call(script, script->cpu->calls.close, "%d", fd);
    script_line(script, "set var " FIELD " = 0", AT(descriptor));
}

/* The memfd that the header names, if it is still ours, as a path in /proc; otherwise -1. */
static int find_memfd(const struct installation *job, char path[64])
{
    int fd = job->core ? (int)job->core->header.descriptor - 1 : -1;
    char name[64] = "";
    (void)snprintf(path, 64, "/proc/%d/fd/%d", (int)job->patches->host->process->task, fd);
    return readlink(path, name, sizeof name - 1) > 0 &&
                   strcmp(name, "/memfd:bpsample (deleted)") == 0
               ? fd
               : -1;
}

static size_t choose_islands(const struct installation *job, uint64_t *bounds, size_t room)
{
    const struct gate_cpu *cpu = job->patches->cpu;
    size_t count;
    const struct loaded_module *modules = space_modules(job->patches->host->space, &count);
    size_t chosen = 0;
    uint64_t spare = 0; /* in the last one chosen */
    for (size_t i = 0; i < count && chosen < room; i++) {
        const struct loaded_module *home = &modules[i];
        uint64_t needed = stubs_shortfall(job, home) * GATE_STUB_SIZE;
        const uint64_t *last = &bounds[chosen ? 2 * chosen - 2 : 0];
        if (!needed || (needed <= spare && placement_reaches(last[0], last[1] - last[0],
                                                             home->start, home->end, cpu->reach))) {
            spare -= needed;
            continue;
        }
        uint64_t size = (needed / LEAST_ISLAND + 1) * LEAST_ISLAND;
        uint64_t address =
            placement_find(&job->maps, home->start, home->end, size, cpu->reach, bounds, chosen);
        if (!address)
            continue;
        bounds[2 * chosen] = address;
        bounds[2 * chosen++ + 1] = address + size;
        spare = size - needed;
    }
    return chosen;
}

/* Each is entered in the directory by the script that maps it, so none can be lost. They come
 * first, since the kernel would otherwise put the other mappings in the gaps chosen for them. */
static void map_islands(struct script *script, const uint64_t *bounds, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        script_call(script, script->cpu->calls.mmap, "%#" PRIx64 ",%" PRIu64 ",%d,%d,-1,0",
                    bounds[2 * i], bounds[2 * i + 1] - bounds[2 * i], CODE, PRIVATE);
        script_line(script, "set var $bp_island%zu = $bp_result", i);
    }
}

static void enter_islands(struct script *script, const uint64_t *bounds, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        script_line(script, "if $bp_island%zu > 0", i);
        script_line(script, "set var $bp_row = (long *) ($bp_core + %zu) + 3 * " FIELD "++",
                    AT(islands), AT(island_count));
        script_line(script, "set var $bp_row[0] = $bp_island%zu, $bp_row[1] = %" PRIu64 "\nend", i,
                    bounds[2 * i + 1] - bounds[2 * i]);
    }
}

/* The controller sizes the memfd, since the target may have a limit on the size of files. The seal
 * comes first: it proves that this is a memfd, and leaves no moment in which to shrink it. */
static bool finish_memfd(struct installation *job, int *file, struct error *err)
{
    char path[64];
    int fd = find_memfd(job, path);
    *file = fd < 0 ? -1 : open(path, O_RDWR | O_CLOEXEC);
    if (*file >= 0 &&
        (fcntl(*file, F_ADD_SEALS, F_SEAL_SHRINK) != 0 || ftruncate(*file, CHANNEL_SIZE) != 0)) {
        close(*file);
        *file = -1;
    }
    if (!borrow(job, err))
        return false;
    map_shared(&job->script, *file < 0 ? -1 : fd);
    if (fd >= 0)
        close_memfd(&job->script, fd);
    return give_back(job, err);
}

static enum install_result open_channel(struct installation *job, bool uses_memfd,
                                        struct error *err)
{
    const struct engine_host *host = job->patches->host;
    const struct process *process = host->process;
    int file = -1;
    bool ok = !uses_memfd || finish_memfd(job, &file, err);
    uint64_t address = ok && job->core ? job->core->header.shared : 0;
    if (address && !uses_memfd)
        file = open_area(process->task, address);
    struct gate_settings settings = settings_choose(host, job->patches->cpu);
    if (address)
        job->channel =
            channel_create(file, process->memory_fd, process->task, address, &settings, err);
    if (file >= 0)
        close(file);
    if (ok && !address) {
        error_set(err, "the target cannot map %zu MiB for the ring", CHANNEL_SIZE >> 20);
        return INSTALL_UNSUITABLE;
    }
    return job->channel ? INSTALL_DONE : INSTALL_FAILED;
}

static bool was_borrowed(struct installation *job)
{
    struct error ignored;
    const char *value = gdb_command(job->gdb, &ignored, "-data-evaluate-expression $bp_borrowed")
                            ? mi_find_text(gdb_results(job->gdb), "value")
                            : NULL;
    return value && strcmp(value, "1") == 0;
}

enum install_result mapping_provide(struct installation *job, struct error *err)
{
    const struct process *process = job->patches->host->process;
    struct script *script = &job->script;
    uint64_t bounds[2 * CORE_MAX_ISLANDS] = { 0 };
    size_t islands = choose_islands(
        job, bounds, CORE_MAX_ISLANDS - (job->core ? (size_t)job->core->header.island_count : 0));
    if (job->channel && !islands)
        return INSTALL_DONE;
    bool uses_memfd =
        !job->channel && !can_open_mappings(process) && mapping_will_be_shared(process);
    char path[64];
    int leftover = find_memfd(job, path);
    if (!borrow(job, err))
        return INSTALL_UNSUITABLE;
    map_islands(script, bounds, islands);
    if (!job->core)
        map_core(script);
    script_line(script, "if $bp_core");
    enter_islands(script, bounds, islands);
    if (leftover >= 0)
        close_memfd(script, leftover);
    if (uses_memfd) {
        script_call(script, script->cpu->calls.memfd_create, "$bp_core + %d,%u", CORE_HEADER,
                    MFD_CLOEXEC | MFD_ALLOW_SEALING);
        script_line(script, "set var " FIELD " = $bp_result < 0 ? 0 : $bp_result + 1",
                    AT(descriptor));
    } else if (!job->channel) {
        map_shared(script, -1);
    }
    script_line(script, "end");
    if (!give_back(job, err))
        return INSTALL_FAILED;
    if (!was_borrowed(job)) {
        error_set(err, "the target's first thread gets signals without a pause");
        return INSTALL_LATER;
    }
    if (!job->core) {
        error_set(err,
                  "the target may not map executable memory, or its kernel is older than 4.14");
        return INSTALL_UNSUITABLE;
    }
    return job->channel ? INSTALL_DONE : open_channel(job, uses_memfd, err);
}

bool mapping_give_back(struct installation *job, struct error *err)
{
    if (!job->core || !job->core->header.shared)
        return true;
    if (!borrow(job, err))
        return false;
    script_call(&job->script, job->script.cpu->calls.madvise, "%#" PRIx64 ",%zu,%d",
                job->core->header.shared, CHANNEL_SIZE, MADV_REMOVE);
    return give_back(job, err);
}
