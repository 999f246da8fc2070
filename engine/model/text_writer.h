/* What the writers of text formats share: rows are formatted on the workers and written in order, with
 * resuming, and with gzip or zstd if the output's name ends in .gz or .zst. */
#ifndef SM_MODEL_TEXT_WRITER_H
#define SM_MODEL_TEXT_WRITER_H

#include "base/task_queue.h"
#include "io/output.h"
#include "model/writer.h"

/* Appends the text of `count` rows from `first` on. Runs for several ranges at once, so it changes nothing
 * in `writer`. `scratch` is empty, and its own for the call. A failed append needs no check. */
typedef sm_status sm_format_rows(const sm_writer *writer, const sm_batch *batch, size_t first, size_t count,
                                 sm_buffer *into, sm_buffer *scratch, sm_error *error);

typedef struct {
    sm_format_rows *format_rows;
    sm_span header, footer; /* Either may be empty. The footer must outlive the writer. */
    const char *broken_end; /* Ends a pipe after a failure: text that no parser of the format accepts. */
} sm_text_style;

/* The format's writer starts with this, and leaves the members after `base` alone. */
typedef struct {
    sm_writer base;
    sm_text_style style;
    sm_output *output;
    sm_task_queue slices;
    struct sm_packer **packers; /* One for each thread, or NULL for plain text. */
    uint64_t checksummed;       /* The position of the last journal entry. */
    bool finished;
} sm_text_writer;

/* For the format's `open` to call last. */
sm_status sm_text_writer_open(sm_writer *writer, const sm_text_style *style, sm_error *error);

/* These fit sm_writer_ops as they are. */
sm_status sm_text_writer_write(sm_writer *writer, const sm_batch *batch, size_t first, size_t count,
                               sm_error *error);
sm_status sm_text_writer_finish(sm_writer *writer, sm_error *error);
sm_status sm_text_writer_size(sm_writer *writer, uint64_t *size, sm_error *error);
void sm_text_writer_close(sm_writer *writer);

#endif
