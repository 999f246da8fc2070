/* Names in the file system. */
#ifndef SM_IO_PATH_H
#define SM_IO_PATH_H

#include "base/buffer.h"

/* SM_PATH_OTHER is a device, a pipe or a socket. */
typedef enum { SM_PATH_MISSING, SM_PATH_FILE, SM_PATH_FOLDER, SM_PATH_OTHER } sm_path_kind;

/* `size` may be NULL. */
sm_path_kind sm_path_inspect(const char *path, uint64_t *size);

/* Hashes a file's size and time of change. Returns false, and sets nothing, unless it is a plain file. */
bool sm_path_fingerprint(const char *path, uint64_t *size, uint64_t *fingerprint);

/* The open file that a name such as /dev/stdout or /dev/fd/3, or a link to one, stands for; else -1. */
int sm_path_descriptor(const char *path);

/* "-", or anything else that can only be read or written in sequence. */
bool sm_path_is_pipe(const char *path);

bool sm_path_is_link(const char *path);

/* Whether it is a folder with nothing in it. */
bool sm_path_is_empty(const char *path);

bool sm_path_same_file(const char *a, const char *b);

/* The same for files that need not exist yet. */
bool sm_path_same_target(sm_budget *budget, const char *a, const char *b);

/* New strings, to be freed by sm_free; NULL when out of memory. */
char *sm_path_format(sm_budget *budget, const char *format, ...) SM_PRINTF(2);
char *sm_path_join(sm_budget *budget, const char *folder, const char *name);
char *sm_path_resolve(sm_budget *budget, const char *path); /* Through links, if it exists. */
char *sm_path_folder(sm_budget *budget, const char *path);
char *sm_path_temporary_folder(sm_budget *budget); /* $TMPDIR, else /tmp. */

/* What follows the last slash or backslash, as archives from Windows have either. */
sm_span sm_name_basename(sm_span name);

/* The size of the first of the comma-separated `extensions` that ends the name, in any letter case; or 0. */
size_t sm_name_ends_in(sm_span name, const char *extensions);

/* What follows the last slash. */
const char *sm_path_name(const char *path);

/* Calls `visit` with each name in `folder` but "." and "..", in no order, until one call fails. */
sm_status sm_path_list(const char *folder,
                       sm_status (*visit)(void *context, const char *name, sm_error *error), void *context,
                       sm_error *error);

/* Succeeds if the folder is already there. */
sm_status sm_path_make_folder(const char *path, sm_error *error);

/* Makes every folder on the way to `path`. */
sm_status sm_path_make_parents(char *path, sm_error *error);

/* Removes a file or an empty folder. Returns whether it is now gone. */
bool sm_path_remove(const char *path);

/* Removes the files whose names are `path` and one of the comma-separated `endings`, which may be NULL. */
sm_status sm_path_remove_sidecars(sm_budget *budget, const char *path, const char *endings, sm_error *error);

sm_status sm_path_rename(const char *from, const char *to, sm_error *error);

/* Not every file system can, and the files are whole either way, so it cannot fail. */
void sm_path_sync_folder(const char *folder);

/* Renames and syncs the folder. Unless `replace` is set, an existing `to` gives SM_ERROR_EXISTS. */
sm_status sm_path_publish(sm_budget *budget, const char *from, const char *to, bool replace, sm_error *error);

/* Whether the name ends in `extension`, given without its dot, before any .gz or .zst. */
bool sm_path_has_extension(const char *path, const char *extension);

#endif
