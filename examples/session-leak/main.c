/* A service with a small leak, behind a far larger cache and heavy churn. docs/finding-a-leak.md
 * finds it. Built with -DFIXED, it does not leak. */
#include "../common/service.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FRAME __attribute__((noinline))

enum {
    CACHED_PAGES = 512,
    PAGE_SIZE = 16384,
    FRAGMENTS = 32,
    FRAGMENT_SIZE = PAGE_SIZE / FRAGMENTS,
    TOKEN_SIZE = 256,
    LOGINS_IN_100 = 30
};

struct session {
    unsigned long user;
    char *token;
};

static char *cache[CACHED_PAGES];

static FRAME void *xmalloc(size_t size)
{
    void *block = malloc(size);
    if (!block)
        abort();
    return block;
}

static FRAME char *render_fragment(unsigned long number)
{
    char *fragment = xmalloc(FRAGMENT_SIZE);
    memset(fragment, 'a' + (int)(number % 26), FRAGMENT_SIZE);
    return fragment;
}

static FRAME void cache_page(unsigned long number)
{
    char *page = xmalloc(PAGE_SIZE);
    for (size_t i = 0; i < FRAGMENTS; i++) {
        char *fragment = render_fragment(number + i);
        memcpy(page + i * FRAGMENT_SIZE, fragment, FRAGMENT_SIZE);
        free(fragment);
    }
    free(cache[number % CACHED_PAGES]);
    cache[number % CACHED_PAGES] = page;
}

static FRAME struct session *open_session(unsigned long user)
{
    struct session *session = xmalloc(sizeof *session);
    session->user = user;
    session->token = xmalloc(TOKEN_SIZE);
    snprintf(session->token, TOKEN_SIZE, "token-%lu", user);
    return session;
}

static FRAME void close_session(struct session *session)
{
#ifdef FIXED
    free(session->token);
#endif
    free(session);
}

static FRAME void handle_login(unsigned long number)
{
    close_session(open_session(number));
}

static void handle_request(unsigned long number, unsigned draw)
{
    if (draw < LOGINS_IN_100)
        handle_login(number);
    cache_page(number);
}

int main(int argc, char **argv)
{
    return service_run(argc, argv, handle_request);
}
