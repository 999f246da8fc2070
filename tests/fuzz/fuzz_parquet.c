/* Any bytes as a Parquet file: described, shown, verified, and verified against themselves. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "shapemill.h"

/* A few bytes can hold billions of rows in one run, which is slow but not wrong. */
static bool keep_going(void *context, const sm_progress *progress)
{
    (void)progress;
    return ++*(int *)context < 24;
}

static void discard(void *context, const char *text, size_t size)
{
    (void)context, (void)text, (void)size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int file = memfd_create("input", 0), steps = 0;
    if (file < 0 || write(file, data, size) != (ssize_t)size)
        abort();
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    const char *source = path;

    sm_options options = SM_OPTIONS_INIT;
    options.memory = 8 << 20;
    options.from = options.to = "parquet";
    options.flags = size % 3 ? SM_KEEP_STRUCTS : 0;
    options.context = &steps;
    options.on_progress = keep_going;
    sm_error error;
    if (sm_describe(path, size % 2, &options, discard, &error) != SM_ERROR_DATA &&
        sm_head(&source, 1, &options, discard, &error) != SM_CANCELLED &&
        sm_verify(path, NULL, 0, &options, NULL, &error) == SM_OK)
        sm_verify(path, &source, 1, &options, NULL, &error);
    close(file);
    return 0;
}
