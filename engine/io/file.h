/* Open files, read and written by position. */
#ifndef SM_IO_FILE_H
#define SM_IO_FILE_H

#include "base/budget.h"

typedef struct sm_file_source sm_file_source;

/* A zeroed file is closed. */
typedef struct {
    sm_budget *budget;
    char *path; /* For messages. NULL while closed. */
    int fd;
    bool is_stream;         /* A pipe, a terminal or standard input or output: no positions, and no size. */
    uint64_t size;          /* When it was opened. */
    int64_t modified;       /* Likewise, in nanoseconds. */
    sm_file_source *source; /* If set, there is no `fd`, and it can only be read by position. */
} sm_file;

typedef enum {
    SM_FILE_READ,   /* "-" is standard input. */
    SM_FILE_CREATE, /* Emptied if it exists. "-" is standard output. */
    SM_FILE_UPDATE  /* Created if it is missing. */
} sm_file_mode;

sm_status sm_file_open(sm_file *file, sm_budget *budget, const char *path, sm_file_mode mode,
                       sm_error *error);

/* A file with no name in `folder`, which vanishes when it is closed or the process dies. */
sm_status sm_file_open_temporary(sm_file *file, sm_budget *budget, const char *folder, sm_error *error);

/* The same with a name, its `path`, for a library that must open it. The caller removes that. */
sm_status sm_file_open_named_temporary(sm_file *file, sm_budget *budget, const char *folder, sm_error *error);

void sm_file_close(sm_file *file);

/* Exactly `size` bytes, or an error that says "truncated". Safe on any thread, as is sm_file_write_at. */
sm_status sm_file_read_at(const sm_file *file, uint64_t offset, void *into, size_t size, sm_error *error);
sm_status sm_file_write_at(const sm_file *file, uint64_t offset, sm_span bytes, sm_error *error);

/* In sequence, so also for streams. `got` is short only at the end. */
sm_status sm_file_read(const sm_file *file, void *into, size_t size, size_t *got, sm_error *error);
sm_status sm_file_write(const sm_file *file, sm_span bytes, sm_error *error);

sm_status sm_file_truncate(const sm_file *file, uint64_t size, sm_error *error);
sm_status sm_file_sync(const sm_file *file, sm_error *error);

/* Asks the system to start writing a range to disk, so that the final sync has little left to do. */
void sm_file_start_writeback(const sm_file *file, uint64_t offset, uint64_t size);

/* The same for a file that is written in order, and has come to `end`. It moves `*written_back` on in steps
 * of 2 MiB, and returns whether it took one. */
bool sm_file_pace_writeback(const sm_file *file, uint64_t *written_back, uint64_t end);

/* Takes a lock that lasts until the file is closed. `locked` is false if someone else holds it, or
 * has removed the file since we opened it. On a file system with no locks, nobody holds it. */
sm_status sm_file_lock(const sm_file *file, bool *locked, sm_error *error);

/* Fails if the file has been written to since it was opened. Readers call it at the end of their input. */
sm_status sm_file_check_unchanged(const sm_file *file, sm_error *error);

/* Whether its path still leads to it, and not to a file that has replaced it. */
bool sm_file_is_at_path(const sm_file *file);

/* After the last write: makes the file no older than `modified`, if the file system lets us. */
void sm_file_date_no_earlier(const sm_file *file, int64_t modified);

/* Brings `size` and `modified` up to date, for a file that was written and is now to be read. */
sm_status sm_file_inspect_again(sm_file *file, sm_error *error);

bool sm_file_is_terminal(const sm_file *file);

#endif
