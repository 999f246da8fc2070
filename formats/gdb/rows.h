/* An iterator over a table's live rows, in the order of their ids. The .gdbtablx says where each lies. Rows
 * that follow each other are read together, and one that an edit has moved is read alone. */
#ifndef SM_GDB_ROWS_H
#define SM_GDB_ROWS_H

#include "gdb/table.h"
#include "model/job.h"

#define SM_GDB_BLOCK_SLOTS 1024

typedef struct {
    uint64_t offset, id;
} sm_gdb_place;

/* A zeroed iterator may be closed. */
typedef struct {
    sm_job *job;
    sm_gdb_table *table;
    sm_member index;
    size_t offset_width;
    uint64_t stored_blocks, highest_id;
    sm_buffer bitmap; /* Of the blocks that are stored. Empty if all are. */
    bool lacks_ids;   /* The bitmap could not be made out, so ids only count the slots that are stored. */

    uint64_t blocks_read, next_block;
    sm_gdb_place *places; /* The live rows of the last block. */
    size_t place_count, next_place;
    uint64_t count; /* Rows given or skipped so far. */

    sm_buffer run; /* The table's bytes from `run_offset` on. */
    uint64_t run_offset, row_bytes;
} sm_gdb_rows;

typedef struct {
    sm_gdb_place place; /* Its id is 0 after the last row. */
    sm_span bytes;      /* Valid until the iterator's next use. */
    const char *fault;  /* Why there are no bytes, or NULL. */
} sm_gdb_row;

/* `index` names the .gdbtablx, which an empty table may lack: then it is NULL. Close whatever the result. */
sm_status sm_gdb_rows_open(sm_gdb_rows *rows, sm_job *job, sm_gdb_table *table, const sm_container *container,
                           const char *index, sm_error *error);

sm_status sm_gdb_rows_next(sm_gdb_rows *rows, sm_gdb_row *row, sm_error *error);

/* Passes over rows without reading them, until `count` is reached or there are no more. */
sm_status sm_gdb_rows_skip_to(sm_gdb_rows *rows, uint64_t count, sm_error *error);

void sm_gdb_rows_close(sm_gdb_rows *rows);

#endif
