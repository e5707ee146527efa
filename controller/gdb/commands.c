#include "gdb/commands.h"

#include "base/alloc.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KERNEL_EINTR 4
#define KERNEL_ERESTARTNOHAND 514

bool gdb_set(struct gdb *gdb, const char *const *settings, struct error *err)
{
    for (; *settings; settings++)
        if (!gdb_command(gdb, err, "-gdb-set %s", *settings))
            return gdb_is_broken(gdb)
                       ? false
                       : error_wrap(err, "gdb 10 or later is needed, and this one refuses `set %s`",
                                    *settings);
    return true;
}

uint64_t gdb_number(const struct mi_value *tuple, const char *name)
{
    const char *text = mi_find_text(tuple, name);
    return text ? strtoull(text, NULL, 0) : 0;
}

bool gdb_evaluate(struct gdb *gdb, int thread, const char *expression, uint64_t *value,
                  struct error *err)
{
    char *cast = alloc_printf("(unsigned long) (%s)", expression);
    char *quoted = gdb_quote(cast);
    bool ok =
        gdb_command(gdb, err, "-data-evaluate-expression --thread %d --frame 0 --language c %s",
                    thread, quoted);
    free(quoted);
    free(cast);
    *value = ok ? gdb_number(gdb_results(gdb), "value") : 0;
    return ok;
}

bool gdb_read_memory(struct gdb *gdb, int thread, uint64_t address, void *bytes, size_t size)
{
    char option[32] = "";
    if (thread)
        (void)snprintf(option, sizeof option, "--thread %d ", thread);
    struct error ignored;
    if (!gdb_command(gdb, &ignored, "-data-read-memory-bytes %s%#" PRIx64 " %zu", option, address,
                     size))
        return false;
    const struct mi_value *blocks = mi_find(gdb_results(gdb), "memory");
    const char *digits = mi_find_text(blocks ? blocks->first : NULL, "contents");
    if (!digits || strlen(digits) != 2 * size)
        return false;
    for (size_t i = 0; i < size; i++) {
        const char pair[] = { digits[2 * i], digits[2 * i + 1], '\0' };
        ((uint8_t *)bytes)[i] = (uint8_t)strtoul(pair, NULL, 16);
    }
    return true;
}

pid_t gdb_thread_task(const struct mi_value *tuple)
{
    /* "Thread 0x7f... (LWP 12)", "LWP 12" or "process 12" */
    const char *id = mi_find_text(tuple, "target-id");
    const char *last = id ? strrchr(id, ' ') : NULL;
    return last ? (pid_t)strtol(last, NULL, 10) : 0;
}

void gdb_add_restart(struct buffer *script, const struct abi *abi, int thread)
{
    if (!abi || !abi->call_number)
        return;
    buffer_printf(script, "with language c -- thread apply ");
    if (thread)
        buffer_printf(script, "%d", thread);
    else
        buffer_printf(script, "all");
    /* gdb parses this anew for each thread, and a string is far quicker to parse than a chain of
     * comparisons. A number beyond its end is an error, which -s swallows. */
    buffer_printf(script, " -q -s -- set var $bp_restarts = $%s == -%d && \"", abi->result,
                  KERNEL_EINTR);
    for (size_t i = 0, number = 0; i < abi->restartable_count; number++) {
        bool is_listed = (size_t)abi->restartable[i] == number;
        buffer_add(script, is_listed ? "1" : "0", 1);
        i += is_listed;
    }
    buffer_printf(script, "\"[$%s] == '1' && ($%s = -%d)\n", abi->call_number, abi->result,
                  KERNEL_ERESTARTNOHAND);
}
