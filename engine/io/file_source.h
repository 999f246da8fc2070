/* Where an open file's bytes come from if it has no descriptor, and what readers can tell it beforehand. */
#ifndef SM_IO_FILE_SOURCE_H
#define SM_IO_FILE_SOURCE_H

#include "io/file.h"

/* What a reader is about to do with a range of a file. */
typedef enum {
    SM_READS_IN_ORDER, /* From front to back, and perhaps not all of it. */
    SM_READS_SOON,     /* All of it, in any order. */
    SM_READS_AGAIN,    /* All of it, each time that the file is opened, as a footer. */
    SM_READS_NO_MORE   /* It has finished with what it said that it would read soon. */
} sm_file_advice;

/* All are safe on any thread. After a failure, every later read and check gives the same error. */
typedef struct {
    sm_status (*read)(sm_file_source *self, uint64_t offset, void *into, size_t size, sm_error *error);
    void (*advise)(sm_file_source *self, sm_file_advice advice, uint64_t offset, uint64_t size);
    sm_status (*check)(sm_file_source *self, sm_error *error);
    /* Gives the name of a copy in the file system, which lasts as long as the container. */
    sm_status (*copy)(sm_file_source *self, const char **path, sm_error *error);
    void (*close)(sm_file_source *self);
} sm_file_source_ops;

/* A source's own struct starts with this. */
struct sm_file_source {
    const sm_file_source_ops *ops;
};

/* A remote file is read by ranges once it has had any advice. Otherwise it is downloaded whole. */
static inline void sm_file_advise(const sm_file *file, sm_file_advice advice, uint64_t offset, uint64_t size)
{
    if (file->source && offset <= file->size)
        file->source->ops->advise(file->source, advice, offset, SM_MIN(size, file->size - offset));
}

/* Gives the error of an earlier read from the source, for a reader that has not kept it. */
static inline sm_status sm_file_check_source(const sm_file *file, sm_error *error)
{
    return file->source ? file->source->ops->check(file->source, error) : SM_OK;
}

#endif
