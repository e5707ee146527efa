#include "scan/stacks.h"

#include <string.h>

#define RED_ZONE 128
#define LARGEST_GUARD (UINT64_C(64) << 10)

/* The C library's record of a thread, which the thread pointer points at, is at most this large. */
#define RECORD_WORDS 304
#define RECORD_ROOM 8192

/* On x86 that record begins with its own address, then that of its table of TLS. */
static bool is_record(const uint8_t *bytes, uint64_t address, size_t word_size)
{
    uint64_t table = memory_word(bytes + word_size, word_size);
    return memory_word(bytes, word_size) == address && table && table != address;
}

static bool is_plain_memory(const struct mapping *mapping)
{
    return mapping && mapping->writable && !mapping->inode;
}

static bool has_guard(const struct maps *maps, const struct mapping *mapping)
{
    if (mapping == maps->items || !is_plain_memory(mapping))
        return false;
    const struct mapping *below = mapping - 1;
    return below->end == mapping->start && !below->readable && !below->inode &&
           below->end - below->start <= LARGEST_GUARD;
}

/* The record at the top of a stack that the C library made, or 0. */
static uint64_t find_top_record(const struct stack_survey *survey, const struct mapping *stack)
{
    uint8_t top[RECORD_ROOM];
    size_t word = survey->word_size;
    uint64_t start = stack->end - sizeof top;
    if (!has_guard(survey->maps, stack) || stack->end - stack->start <= sizeof top ||
        !pages_peek(survey->pages, start, top, sizeof top))
        return 0;
    /* glibc's has its address once more. musl unmaps a stack when it is done with it. */
    for (size_t at = 0; at + 3 * word <= sizeof top; at += 16)
        if (is_record(top + at, start + at, word) &&
            memory_word(top + at + 2 * word, word) == start + at)
            return start + at;
    return 0;
}

/* Another thread's record may be in a general register, so the last one counts. */
static uint64_t find_record(const struct stack_survey *survey, const struct scan_thread *thread)
{
    for (size_t i = thread->word_count; i--;) {
        uint64_t word = thread->words[i];
        uint8_t bytes[2 * sizeof word];
        if (word % survey->word_size == 0 && is_plain_memory(maps_find(survey->maps, word)) &&
            pages_peek(survey->pages, word, bytes, 2 * survey->word_size) &&
            is_record(bytes, word, survey->word_size))
            return word;
    }
    return 0;
}

static void add_within(struct ranges *set, const struct mapping *mapping, uint64_t start,
                       uint64_t end)
{
    ranges_add(set, start > mapping->start ? start : mapping->start,
               end < mapping->end ? end : mapping->end);
}

void stacks_survey(const struct stack_survey *survey, const struct scan_thread *thread,
                   struct ranges *live, struct ranges *dead)
{
    uint64_t record = find_record(survey, thread);
    uint64_t record_end = record + RECORD_WORDS * survey->word_size;
    const struct mapping *home = maps_find(survey->maps, record);
    if (home)
        add_within(live, home, record > survey->tls_size ? record - survey->tls_size : 0,
                   record_end);

    const struct mapping *stack = maps_find(survey->maps, thread->stack_pointer);
    if (!is_plain_memory(stack))
        return;
    uint64_t floor = (thread->stack_pointer - RED_ZONE) / survey->word_size * survey->word_size;
    bool is_first = strcmp(stack->path, "[stack]") == 0;
    bool is_made = home == stack && record > floor && thread->id != survey->pid;
    if (is_first || is_made)
        add_within(live, stack, floor, is_first ? stack->end : record_end);
    if (is_first || (is_made && has_guard(survey->maps, stack)))
        add_within(dead, stack, stack->start, floor);
}

static bool is_in_use(const struct mapping *stack, const struct scan_thread *threads, size_t count,
                      uint64_t record)
{
    for (size_t i = 0; i < count; i++) {
        if (threads[i].stack_pointer - stack->start < stack->end - stack->start)
            return true;
        for (size_t j = 0; j < threads[i].word_count; j++)
            if (threads[i].words[j] == record)
                return true;
    }
    return false;
}

void stacks_find_cached(const struct stack_survey *survey, const struct scan_thread *threads,
                        size_t count, struct ranges *dead)
{
    for (size_t i = 0; i < survey->maps->count; i++) {
        const struct mapping *stack = &survey->maps->items[i];
        uint64_t record = find_top_record(survey, stack);
        /* The record still holds the thread's result, and memory that the next will use. */
        if (record && !is_in_use(stack, threads, count, record))
            ranges_add(dead, stack->start, record);
    }
}
