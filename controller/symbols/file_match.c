#include "symbols/file_match.h"

#include "symbols/internal.h"

#include <sys/stat.h>
#include <unistd.h>

enum file_match file_match(const struct module *module, const char *path)
{
    int fd = image_open_regular(-1, path);
    if (fd < 0)
        return FILE_UNKNOWN;
    enum file_match match = FILE_UNKNOWN;
    struct stat status;
    struct image image = { 0 };
    if (fstat(fd, &status) == 0 && status.st_dev == module->device &&
        status.st_ino == module->inode) {
        match = FILE_SAME;
    } else if (image_from_file(&image, fd)) {
        struct build_id id = build_id_of(image.elf);
        if (id.size || module->build_id.size)
            match = build_id_equal(&id, &module->build_id) ? FILE_SAME : FILE_DIFFERENT;
    }
    image_close(&image);
    close(fd);
    return match;
}
