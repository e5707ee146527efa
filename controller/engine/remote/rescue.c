#include "engine/remote/rescue.h"

#include "base/alloc.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void note_packet(struct rescue *rescue, const char *packet)
{
    rescue->awaits_reply = true;
    if (strncmp(packet, "Hgp", 3) == 0 && !rescue->process)
        rescue->process = strtoull(packet + 3, NULL, 16);
    /* gdb also clears each child that the target forks, and detaches from it. */
    if (strncmp(packet, "Hgp", 3) == 0) {
        uint64_t process = strtoull(packet + 3, NULL, 16);
        rescue->is_in_child = process && process != rescue->process;
    }
    if (packet[0] == 'D')
        rescue->is_over = packet[1] != ';' || strtoull(packet + 2, NULL, 16) == rescue->process;
    bool is_insertion = strncmp(packet, "Z0,", 3) == 0;
    if (rescue->is_in_child || (!is_insertion && strncmp(packet, "z0,", 3) != 0))
        return;
    char *end;
    uint64_t address = strtoull(packet + 3, &end, 16);
    if (!is_insertion)
        map_remove(&rescue->breakpoints, address, NULL);
    else if (*end == ',')
        map_put(&rescue->breakpoints, address, strtoull(end + 1, NULL, 16));
}

void rescue_note_request(struct rescue *rescue, const char *text, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (text[i] == '$')
            note_packet(rescue, text + i + 1);
}

void rescue_note_reply(struct rescue *rescue, const char *text, size_t size)
{
    if (memchr(text, '$', size))
        rescue->awaits_reply = false;
    const char *thread = rescue->process ? NULL : strstr(text, "thread:p");
    if (thread)
        rescue->process = strtoull(thread + strlen("thread:p"), NULL, 16);
    /* gdbserver 13 crashes if it is asked to remove a breakpoint from a process that has ended. */
    static const char *const ends[] = { "$W", "$X", "%Stop:W", "%Stop:X" };
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        rescue->is_over |= strstr(text, ends[i]) != NULL;
}

static bool skip_past(int link, char wanted)
{
    char byte;
    while (read(link, &byte, 1) == 1)
        if (byte == wanted)
            return true;
    return false;
}

/* Notifications, which start with another character, are passed over. */
static bool await_reply(int link)
{
    char sum[2];
    return skip_past(link, '$') && skip_past(link, '#') && read(link, sum, 1) == 1 &&
           read(link, sum + 1, 1) == 1 && write(link, "+", 1) == 1;
}

/* Takes over REQUEST. */
static bool ask(int link, char *request)
{
    unsigned sum = 0;
    for (const char *at = request; *at; at++)
        sum += (unsigned char)*at;
    char *packet = alloc_printf("+$%s#%02x", request, sum & 0xff);
    bool ok = write(link, packet, strlen(packet)) > 0 && await_reply(link);
    free(packet);
    free(request);
    return ok;
}

void rescue_target(struct rescue *rescue, int link)
{
    if (rescue->is_over)
        return;
    bool ok = !rescue->awaits_reply || await_reply(link);
    struct map_entry entry;
    for (size_t cursor = 0; ok && map_next(&rescue->breakpoints, &cursor, &entry);)
        ok = ask(link, alloc_printf("z0,%" PRIx64 ",%" PRIx64, entry.key, entry.value));
    if (ok)
        ask(link,
            rescue->process ? alloc_printf("D;%" PRIx64, rescue->process) : alloc_string("D"));
}
