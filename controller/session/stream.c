/* Each name is opened once, without being followed, so none can be swapped after its check. */
#include "session/stream.h"

#include "base/alloc.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#define MOST_LINKS 40

/* A name within a folder. Its descriptors are O_PATH ones, or negative. */
struct spot {
    int folder, file;
    struct stat status;
};

static bool is_trusted(uid_t owner)
{
    return owner == 0 || owner == geteuid();
}

static void leave(const struct spot *spot)
{
    if (spot->folder >= 0)
        close(spot->folder);
    if (spot->file >= 0)
        close(spot->file);
}

/* The links in /proc, such as the one behind /dev/stdout, are the kernel's, and have no text that
 * could be followed. */
static bool is_in_proc(int folder)
{
    struct statfs system;
    return fstatfs(folder, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

/* PATH is relative to SPOT's folder. */
static bool go_to(struct spot *spot, const char *path)
{
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    char *folder = slash ? alloc_substring(path, (size_t)(name - path)) : alloc_string(".");
    struct spot next = { .folder = openat(spot->folder, folder, O_PATH | O_DIRECTORY | O_CLOEXEC) };
    free(folder);
    next.file = openat(next.folder, *name ? name : ".",
                       O_PATH | O_CLOEXEC | (is_in_proc(next.folder) ? 0 : O_NOFOLLOW));
    leave(spot);
    *spot = next;
    return spot->file >= 0 && fstat(spot->file, &spot->status) == 0;
}

static bool follow(struct spot *spot, const char *path)
{
    bool exists = *path && go_to(spot, path);
    for (int links = 0; exists && S_ISLNK(spot->status.st_mode); links++) {
        char text[PATH_MAX + 1] = "";
        exists = links < MOST_LINKS && is_trusted(spot->status.st_uid) &&
                 readlinkat(spot->file, "", text, PATH_MAX) > 0 && go_to(spot, text);
    }
    return exists;
}

/* The rule of the kernel's fs.protected_fifos, which is often off, for any folder that is shared.
 */
static bool may_be_planted(const struct spot *spot)
{
    struct stat folder;
    return !is_trusted(spot->status.st_uid) &&
           (fstat(spot->folder, &folder) != 0 ||
            ((folder.st_mode & (S_IWGRP | S_IWOTH)) && folder.st_uid != spot->status.st_uid));
}

bool stream_find(const char *path, int *stream, struct error *err)
{
    struct spot spot = { .folder = AT_FDCWD, .file = -1 };
    mode_t mode = follow(&spot, path) ? spot.status.st_mode : S_IFREG;
    bool ok = true;
    *stream = -1;
    if (S_ISFIFO(mode) && may_be_planted(&spot)) {
        ok = error_set(err, "it is another user's FIFO in a shared folder; choose another with -o");
    } else if (S_ISFIFO(mode) || S_ISCHR(mode)) {
        *stream = spot.file;
        spot.file = -1;
    } else if (!S_ISREG(mode)) {
        ok = error_set(err, "it is %s", S_ISDIR(mode) ? "a directory" : "not a regular file");
    }
    leave(&spot);
    return ok;
}
