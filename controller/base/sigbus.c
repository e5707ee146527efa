#include "base/sigbus.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#define REMEMBERED 256

static size_t page_size;
static atomic_uintptr_t struck[REMEMBERED];
static atomic_size_t strikes;

static void on_sigbus(int number, siginfo_t *info, void *context)
{
    (void)context;
    int saved = errno;
    bool is_mended = false;
    if (info->si_code == BUS_ADRERR) {
        char *page = (char *)info->si_addr - (uintptr_t)info->si_addr % page_size;
        struck[strikes++ % REMEMBERED] = (uintptr_t)page;
        is_mended = mmap(page, page_size, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
    }
    if (!is_mended) {
        (void)signal(number, SIG_DFL);
        (void)raise(number);
    }
    errno = saved;
}

static void install(void)
{
    page_size = (size_t)sysconf(_SC_PAGESIZE);
    struct sigaction action = { .sa_sigaction = on_sigbus, .sa_flags = SA_SIGINFO };
    sigaction(SIGBUS, &action, NULL);
}

void sigbus_survive(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install);
}

static atomic_uintptr_t *find(const void *start, size_t size)
{
    for (size_t i = 0; i < strikes && i < REMEMBERED; i++)
        if (struck[i] - (uintptr_t)start < size)
            return &struck[i];
    return NULL;
}

bool sigbus_has_struck(const void *start, size_t size)
{
    return find(start, size) != NULL;
}

void sigbus_forget(const void *start, size_t size)
{
    for (atomic_uintptr_t *page; (page = find(start, size));)
        *page = 0;
}
