#include "listing.h"

#include "base/alloc.h"

#include <ctype.h>
#include <fcntl.h>
#include <setjmp.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#define KEPT_BYTES                                                                                 \
    24 /* a marker, four bytes, the longest instruction, and the next one's start                  \
        */

struct tool {
    pid_t pid;
    FILE *output;
    char *line;
    size_t capacity;
};

static struct tool tool_start(const char *command, const char *argument)
{
    struct tool tool = { 0 };
    char *words[] = { alloc_string("sh"), alloc_string("-c"), alloc_string(command),
                      alloc_string(argument), NULL };
    int ends[2];
    posix_spawn_file_actions_t actions;
    assert_int_equal(pipe2(ends, O_CLOEXEC), 0);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    assert_int_equal(posix_spawnp(&tool.pid, "sh", &actions, NULL, words, environ), 0);
    posix_spawn_file_actions_destroy(&actions);
    for (char **word = words; *word; word++)
        free(*word);
    close(ends[1]);
    tool.output = alloc_checked(fdopen(ends[0], "r"));
    return tool;
}

static bool tool_read(struct tool *tool)
{
    if (getline(&tool->line, &tool->capacity, tool->output) < 0)
        return false;
    tool->line[strcspn(tool->line, "\n")] = '\0';
    return true;
}

static bool tool_finish(struct tool *tool)
{
    int status;
    (void)fclose(tool->output);
    free(tool->line);
    return waitpid(tool->pid, &status, 0) == tool->pid && status == 0;
}

/* A bare number as the last word is a branch's target, or an absolute operand. */
static void cut_branch_target(char *text, struct listed *item)
{
    char *space = strrchr(text, ' ');
    if (!space || !isxdigit((unsigned char)space[1]))
        return;
    char *end;
    uint64_t target = strtoull(space + 1, &end, 16);
    if (*end || !(text[0] == 'j' || strstr(text, " j") || strstr(text, "call") ||
                  strstr(text, "loop") || strstr(text, "xbegin")))
        return;
    *space = '\0';
    item->has_target = item->is_branch = true;
    item->target = target;
}

static void cut_displacement(char *text, const char *comment, struct listed *item)
{
    char *base = strstr(text, "(%rip)");
    if (!base)
        return;
    char *start = base;
    while (start > text && !strchr(" ,*:", start[-1]))
        start--;
    memmove(start, base, strlen(base) + 1);
    item->has_target = true;
    item->target = strtoull(comment, NULL, 16);
}

/* "  ADDRESS:\tMNEMONIC  OPERANDS  # TARGET <SYMBOL>" */
static bool parse(char *line, struct listed *item)
{
    char *text;
    *item = (struct listed){ .address = strtoull(line, &text, 16) };
    if (text == line || text[0] != ':' || text[1] != '\t')
        return false;
    text += 2;
    size_t length = strcspn(text, "#<");
    size_t used = 0;
    for (size_t i = 0; i < length && used + 1 < sizeof item->text; i++)
        if (text[i] != ' ' || (used && item->text[used - 1] != ' '))
            item->text[used++] = text[i];
    if (used && item->text[used - 1] == ' ')
        item->text[used - 1] = '\0';
    if (text[length] == '#')
        cut_displacement(item->text, text + length + 1, item);
    else
        cut_branch_target(item->text, item);
    return true;
}

static void add(struct listing *listing, const struct listed *item)
{
    listing->items =
        alloc_grow(listing->items, &listing->capacity, listing->count + 1, sizeof *item);
    listing->items[listing->count++] = *item;
}

static struct listing disassemble(const char *command, const char *path, const struct map *entries,
                                  uint64_t end)
{
    struct listing listing = { 0 };
    struct tool tool = tool_start(command, path);
    uint64_t keep_until = entries ? 0 : UINT64_MAX;
    while (tool_read(&tool)) {
        struct listed item;
        if (!parse(tool.line, &item))
            continue;
        if (entries && item.has_target)
            map_put(&listing.targets, item.target, item.address);
        if (entries && map_get(entries, item.address, NULL))
            keep_until = item.address + KEPT_BYTES;
        if (item.address < keep_until) {
            map_put(&listing.places, item.address, listing.count);
            add(&listing, &item);
        }
    }
    assert_true(tool_finish(&tool));
    add(&listing, &(struct listed){ .address = end });
    return listing;
}

struct listing listing_of_module(const char *path, const struct map *entries)
{
    return disassemble("objdump -dwz --no-show-raw-insn \"$0\"", path, entries, UINT64_MAX);
}

struct listing listing_of_bytes(const void *bytes, size_t size)
{
    FILE *file = alloc_checked(fopen("code.bin", "we"));
    assert_int_equal(fwrite(bytes, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
    return disassemble("objdump -Dwz --no-show-raw-insn -b binary -m i386:x86-64 \"$0\"",
                       "code.bin", NULL, size);
}

const struct listed *listing_at(const struct listing *listing, uint64_t address)
{
    uint64_t index;
    return map_get(&listing->places, address, &index) ? &listing->items[index] : NULL;
}

void listing_clear(struct listing *listing)
{
    free(listing->items);
    map_clear(&listing->places);
    map_clear(&listing->targets);
    *listing = (struct listing){ 0 };
}

void listing_exports(const char *path, struct map *entries)
{
    struct tool tool = tool_start(
        "readelf -W --dyn-syms \"$0\" | awk '$4 ~ /FUNC/ && $7 != \"UND\" { print $2 }'", path);
    while (tool_read(&tool))
        map_put(entries, strtoull(tool.line, NULL, 16), 1);
    assert_true(tool_finish(&tool));
}

char *listing_locate(const char *command)
{
    struct tool tool = tool_start(command, "sh");
    char *path = tool_read(&tool) && access(tool.line, R_OK) == 0 ? alloc_string(tool.line) : NULL;
    tool_finish(&tool);
    return path;
}
