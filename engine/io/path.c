#include "io/path.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/buffer.h"

#define MAX_LINKS 40 /* As many as Linux follows. */

sm_path_kind sm_path_inspect(const char *path, uint64_t *size)
{
    struct stat facts;
    if (stat(path, &facts) != 0)
        return SM_PATH_MISSING;
    if (size)
        *size = (uint64_t)facts.st_size;
    if (S_ISREG(facts.st_mode))
        return SM_PATH_FILE;
    return S_ISDIR(facts.st_mode) ? SM_PATH_FOLDER : SM_PATH_OTHER;
}

bool sm_path_fingerprint(const char *path, uint64_t *size, uint64_t *fingerprint)
{
    struct stat facts;
    if (stat(path, &facts) != 0 || !S_ISREG(facts.st_mode))
        return false;
    *size = (uint64_t)facts.st_size;
    int64_t modified = sm_system_modified_time(&facts);
    *fingerprint = XXH3_64bits_withSeed(&modified, sizeof modified, *size);
    return true;
}

/* The number that `path` ends in, if its folder is the system's list of our open files; else -1. */
static int listed_descriptor(char *path)
{
    char *name = path + (sm_path_name(path) - path), *end, first = *name;
    long number = strtol(name, &end, 10);
    if (end == name || *end || number < 0 || number > INT_MAX)
        return -1;
    *name = '\0';
    const char *folder = *path ? path : ".";
    bool is_listed = sm_path_same_file(folder, "/dev/fd") || sm_path_same_file(folder, "/proc/self/fd");
    *name = first;
    return is_listed ? (int)number : -1;
}

int sm_path_descriptor(const char *path)
{
    char at[PATH_MAX], target[PATH_MAX];
    size_t kept = 0, size = strlen(path);
    for (int links = 0; links < MAX_LINKS && kept + size < sizeof at; links++) {
        memcpy(at + kept, path, size);
        at[kept + size] = '\0';
        int descriptor = listed_descriptor(at);
        ssize_t got = descriptor < 0 ? readlink(at, target, sizeof target) : 0;
        if (got <= 0)
            return descriptor;
        path = target;
        size = (size_t)got;
        kept = *target == '/' ? 0 : (size_t)(sm_path_name(at) - at);
    }
    return -1;
}

bool sm_path_is_pipe(const char *path)
{
    if (strcmp(path, "-") == 0 || sm_path_inspect(path, NULL) == SM_PATH_OTHER)
        return true;
    /* A file that a shell opened for our output has no name that we could give to another. */
    int descriptor = sm_path_descriptor(path);
    return descriptor == STDOUT_FILENO || descriptor == STDERR_FILENO ||
           (descriptor >= 0 && (fcntl(descriptor, F_GETFL) & O_ACCMODE) == O_WRONLY);
}

bool sm_path_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

bool sm_path_same_target(sm_budget *budget, const char *a, const char *b)
{
    char *first = sm_path_folder(budget, a), *second = sm_path_folder(budget, b);
    bool share_folder = first && second && sm_path_same_file(first, second);
    sm_free(budget, first);
    sm_free(budget, second);
    return strcmp(a, b) == 0 || sm_path_same_file(a, b) ||
           (share_folder && strcmp(sm_path_name(a), sm_path_name(b)) == 0);
}

bool sm_path_is_link(const char *path)
{
    struct stat facts;
    return lstat(path, &facts) == 0 && S_ISLNK(facts.st_mode);
}

char *sm_path_format(sm_budget *budget, const char *format, ...)
{
    sm_buffer path = sm_buffer_on(budget);
    va_list arguments;
    va_start(arguments, format);
    sm_buffer_vformat(&path, format, arguments);
    va_end(arguments);
    return (char *)path.data;
}

char *sm_path_join(sm_budget *budget, const char *folder, const char *name)
{
    return sm_path_format(budget, "%s%s%s", folder, *folder && folder[strlen(folder) - 1] == '/' ? "" : "/",
                          name);
}

char *sm_path_resolve(sm_budget *budget, const char *path)
{
    char real[PATH_MAX];
    return sm_copy_text(budget, sm_span_of(realpath(path, real) ? real : path));
}

const char *sm_path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *sm_path_folder(sm_budget *budget, const char *path)
{
    size_t size = strlen(path);
    while (size > 1 && path[size - 1] == '/')
        size--;
    while (size && path[size - 1] != '/')
        size--;
    return sm_copy_text(budget,
                        size ? (sm_span){ (const uint8_t *)path, size - (size > 1) } : sm_span_of("."));
}

sm_status sm_path_list(const char *folder,
                       sm_status (*visit)(void *context, const char *name, sm_error *error), void *context,
                       sm_error *error)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return sm_fail_errno(error, folder, "list");
    sm_status status = SM_OK;
    while (status == SM_OK) {
        errno = 0;
        const struct dirent *entry = readdir(listing);
        if (!entry) {
            status = errno ? sm_fail_errno(error, folder, "list") : SM_OK;
            break;
        }
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            status = visit(context, entry->d_name, error);
    }
    closedir(listing);
    return status;
}

static sm_status refuse_any(void *context, const char *name, sm_error *error)
{
    (void)context;
    return sm_fail(error, SM_ERROR_EXISTS, name, "is in the way");
}

bool sm_path_is_empty(const char *path)
{
    sm_error ignored;
    return sm_path_list(path, refuse_any, NULL, &ignored) == SM_OK;
}

sm_status sm_path_make_folder(const char *path, sm_error *error)
{
    if (mkdir(path, 0777) == 0 || (errno == EEXIST && sm_path_inspect(path, NULL) == SM_PATH_FOLDER))
        return SM_OK;
    return sm_fail_errno(error, path, "create the folder");
}

sm_status sm_path_make_parents(char *path, sm_error *error)
{
    for (char *slash = path + 1; (slash = strchr(slash, '/')); slash++) {
        *slash = '\0';
        sm_status status =
            sm_path_inspect(path, NULL) == SM_PATH_FOLDER ? SM_OK : sm_path_make_folder(path, error);
        *slash = '/';
        SM_TRY(status);
    }
    return SM_OK;
}

bool sm_path_remove(const char *path)
{
    return remove(path) == 0 || errno == ENOENT;
}

sm_status sm_path_remove_sidecars(sm_budget *budget, const char *path, const char *endings, sm_error *error)
{
    for (sm_span ending; sm_list_next(&endings, &ending);) {
        char *side = sm_path_format(budget, "%s%.*s", path, (int)ending.size, (const char *)ending.data);
        if (!side)
            return sm_fail_memory(error);
        sm_status status = sm_path_remove(side) ? SM_OK : sm_fail_errno(error, side, "remove");
        sm_free(budget, side);
        SM_TRY(status);
    }
    return SM_OK;
}

sm_status sm_path_rename(const char *from, const char *to, sm_error *error)
{
    return rename(from, to) == 0 ? SM_OK : sm_fail_errno(error, to, "give the output its name");
}

void sm_path_sync_folder(const char *folder)
{
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0) {
        fsync(fd);
        close(fd);
    }
}

sm_status sm_path_publish(sm_budget *budget, const char *from, const char *to, bool replace, sm_error *error)
{
    if (!replace && sm_path_inspect(to, NULL) != SM_PATH_MISSING && !sm_path_is_empty(to))
        return sm_fail(error, SM_ERROR_EXISTS, to, "already exists; move it away, or choose another name");
    char *folder = sm_path_folder(budget, to);
    if (!folder)
        return sm_fail_memory(error);
    sm_status status = sm_path_rename(from, to, error);
    if (status == SM_OK)
        sm_path_sync_folder(folder);
    sm_free(budget, folder);
    return status;
}

char *sm_path_temporary_folder(sm_budget *budget)
{
    const char *folder = getenv("TMPDIR");
    return sm_copy_text(budget, sm_span_of(folder && *folder ? folder : "/tmp"));
}

bool sm_path_has_extension(const char *path, const char *extension)
{
    for (const char *dot = sm_path_name(path); (dot = strchr(dot, '.')); dot++) {
        sm_span part = { (const uint8_t *)dot + 1, strcspn(dot + 1, ".") },
                rest = sm_span_of(dot + 1 + part.size);
        if (sm_span_is(part, extension) &&
            (!rest.size || sm_span_is(rest, ".gz") || sm_span_is(rest, ".gzip") || sm_span_is(rest, ".zst") ||
             sm_span_is(rest, ".zstd")))
            return true;
    }
    return false;
}

sm_span sm_name_basename(sm_span name)
{
    size_t start = name.size;
    while (start && name.data[start - 1] != '/' && name.data[start - 1] != '\\')
        start--;
    return (sm_span){ name.data + start, name.size - start };
}

size_t sm_name_ends_in(sm_span name, const char *extensions)
{
    for (sm_span extension; sm_list_next(&extensions, &extension);)
        if (name.size >= extension.size &&
            sm_span_equal_any_case((sm_span){ name.data + name.size - extension.size, extension.size },
                                   extension))
            return extension.size;
    return 0;
}
