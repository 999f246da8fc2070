/* A zip archive of whole files, each under 4 GiB, deflated on all threads. */
#ifndef SM_IO_ZIP_WRITER_H
#define SM_IO_ZIP_WRITER_H

#include "base/workers.h"
#include "io/output.h"

typedef struct {
    const char *name;
    const sm_file *file;
    uint64_t size;
} sm_zip_source;

typedef struct {
    sm_output *archive; /* Empty. */
    sm_workers *workers;
    size_t threads;
    /* Called often. Any status but SM_OK stops the work. */
    sm_status (*progress)(void *context, double fraction, sm_error *error);
    void *context;
} sm_zip_target;

/* The bytes are the same at any thread count and on any day. */
sm_status sm_zip_write(const sm_zip_target *target, const sm_zip_source *sources, size_t count,
                       sm_error *error);

#endif
