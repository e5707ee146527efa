/* uprobe PID LIBRARY FUNCTION: counts a function's calls with a kernel uprobe, in the threads that
 * the process has now. No BPF program runs, so this is the least that bpftrace or bcc can cost.
 * Prints "counting", and at SIGTERM the count. `uprobe --check` tells whether uprobes can be used.
 */
#include <dirent.h>
#include <dlfcn.h>
#include <err.h>
#include <inttypes.h>
#include <link.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MOST_THREADS 256

struct place {
    uintptr_t address;
    const char *file;
    uint64_t offset;
};

static int find_in_module(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    struct place *place = context;
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        uintptr_t within = place->address - module->dlpi_addr - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && within < segment->p_filesz) {
            place->file = module->dlpi_name;
            place->offset = segment->p_offset + within;
            return 1;
        }
    }
    return 0;
}

/* jemalloc cannot be loaded by dlopen, for its thread-local data; so the library is preloaded into
 * a new image of this program. */
static struct place locate(const char *library, const char *function, char **argv)
{
    const char *preloaded = getenv("LD_PRELOAD");
    if (!preloaded || strcmp(preloaded, library) != 0) {
        setenv("LD_PRELOAD", library, 1);
        execv("/proc/self/exe", argv);
        err(1, "cannot run again");
    }
    void *handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
    struct place place = { .address = handle ? (uintptr_t)dlsym(handle, function) : 0 };
    if (!place.address || !dl_iterate_phdr(find_in_module, &place))
        errx(1, "cannot find %s in %s", function, library);
    return place;
}

static int open_counter(const struct place *place, pid_t thread)
{
    char type[16];
    FILE *file = fopen("/sys/bus/event_source/devices/uprobe/type", "re");
    if (!file || !fgets(type, sizeof type, file))
        errx(1, "this kernel has no uprobes");
    fclose(file);
    struct perf_event_attr event = { .type = (uint32_t)strtoul(type, NULL, 10),
                                     .size = sizeof event,
                                     .uprobe_path = (uintptr_t)place->file,
                                     .probe_offset = place->offset };
    long counter = syscall(SYS_perf_event_open, &event, thread, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (counter < 0)
        err(1, "cannot set a uprobe, which needs root");
    return (int)counter;
}

static size_t open_counters(const struct place *place, const char *pid, int *counters)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%s/task", pid);
    DIR *threads = opendir(path);
    if (!threads)
        err(1, "cannot read %s", path);
    size_t count = 0;
    for (const struct dirent *entry; (entry = readdir(threads));) {
        pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);
        if (count == MOST_THREADS)
            errx(1, "process %s has too many threads", pid);
        if (thread > 0)
            counters[count++] = open_counter(place, thread);
    }
    closedir(threads);
    return count;
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "--check") == 0) {
        struct place place = locate("libm.so.6", "cbrt", argv);
        return close(open_counter(&place, 0));
    }
    if (argc != 4)
        errx(2, "expected PID LIBRARY FUNCTION, or --check");
    struct place place = locate(argv[2], argv[3], argv);
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTERM);
    sigprocmask(SIG_BLOCK, &stop, NULL);
    int counters[MOST_THREADS];
    size_t count = open_counters(&place, argv[1], counters);
    puts("counting");
    fflush(stdout);

    int received;
    sigwait(&stop, &received);
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t hits;
        if (read(counters[i], &hits, sizeof hits) != (ssize_t)sizeof hits)
            err(1, "cannot read a count");
        total += hits;
    }
    printf("%" PRIu64 "\n", total);
    return 0;
}
