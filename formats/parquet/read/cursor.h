/* One leaf column, read a number of rows at a time across its pages. For the job's own thread. */
#ifndef SM_PARQUET_READ_CURSOR_H
#define SM_PARQUET_READ_CURSOR_H

#include "parquet/read/audit.h"

typedef struct {
    const sm_pqr_leaf *leaf;
    sm_pqr_pages pages;
    const sm_pqr_page *page; /* NULL between pages. */
    bool wants_dictionary;
    uint64_t page_left, chunk_left; /* Entries. */
    sm_pqr_hybrid definitions, repetitions;
    sm_pqr_values values;
    size_t horizon;  /* The values' `cost` holds for those before this index. */
    size_t unrested; /* Bytes read since the shelved pages were last put to rest. */
    bool is_verifying;
    sm_pqr_audit audit;
} sm_pqr_cursor;

/* Up to `depth` of its pages are held at once. */
sm_status sm_pqr_cursor_init(sm_pqr_cursor *cursor, sm_pqr_loader *loader, const sm_pqr_leaf *leaf,
                             size_t depth, bool is_verifying, sm_error *error);
void sm_pqr_cursor_free(sm_pqr_cursor *cursor); /* A zeroed cursor may be freed. */

/* Starts on a chunk of a row group that has rows. */
sm_status sm_pqr_cursor_start(sm_pqr_cursor *cursor, const sm_pqr_group *group, const sm_pqr_chunk *chunk,
                              sm_error *error);

/* Adds the bytes that a row will take to `cost`, and lowers `rows` to as many as that holds for. */
sm_status sm_pqr_cursor_forecast(sm_pqr_cursor *cursor, uint64_t *cost, uint64_t *rows, sm_error *error);

sm_status sm_pqr_cursor_read(sm_pqr_cursor *cursor, size_t rows, sm_pqr_vector *into, sm_error *error);

/* After the row group's last row. */
sm_status sm_pqr_cursor_finish(sm_pqr_cursor *cursor, sm_error *error);

#endif
