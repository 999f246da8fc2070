/* Reads ahead in a stream, as UTF-8, and cuts it into records. */
#ifndef SM_CSV_SPLITTER_H
#define SM_CSV_SPLITTER_H

#include "csv/syntax.h"
#include "io/stream.h"
#include "model/reader.h"

#define SM_CSV_MAX_RECORD ((size_t)1024 * SM_MIB)

typedef struct {
    sm_job *job;
    sm_stream *stream;
    sm_csv_dialect dialect;

    sm_buffer text;
    size_t start, at; /* What lies between them has been split, but not yet taken. */
    uint64_t line;    /* Of the byte at `at`. */
    bool drained;
    sm_error damage; /* What ended the stream early. */
} sm_csv_splitter;

/* Close the splitter whatever the result. */
sm_status sm_csv_splitter_open(sm_csv_splitter *splitter, sm_job *job, const sm_read_request *request,
                               sm_error *error);
void sm_csv_splitter_close(sm_csv_splitter *splitter);

/* Gives the first lines, the same however they were read, and sets the dialect's line ending. */
sm_span sm_csv_splitter_sample(sm_csv_splitter *splitter, bool *is_all);

/* The record lasts until the next call. False at the end, where `damage` says if that came early. */
bool sm_csv_splitter_next(sm_csv_splitter *splitter, sm_csv_record *record);

/* Whether the input ends within a few KiB. If so, `rest` is what has not been split. */
bool sm_csv_splitter_peek_end(sm_csv_splitter *splitter, sm_span *rest);

/* Moves the text from `start` to `at` into an empty buffer. */
sm_status sm_csv_splitter_take(sm_csv_splitter *splitter, sm_buffer *into, sm_error *error);

static inline sm_span sm_csv_without_bom(sm_span text)
{
    bool has_bom = text.size >= 3 && memcmp(text.data, "\xEF\xBB\xBF", 3) == 0;
    return has_bom ? (sm_span){ text.data + 3, text.size - 3 } : text;
}

#endif
