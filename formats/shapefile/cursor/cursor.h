/* The state of the public cursor. */
#ifndef SM_SHAPEFILE_CURSOR_CURSOR_H
#define SM_SHAPEFILE_CURSOR_CURSOR_H

#include "shapefile/columns.h"
#include "shapefile/qix/reader.h"
#include "shapefile/records.h"

typedef struct {
    bool has_begun, uses_index;
    sm_region region;
    uint64_t next, end; /* Records, or with the index, places in what it found. */
} sm_cursor_query;

struct sm_cursor {
    uint64_t index;
    bool is_placed; /* The last move succeeded. */
    sm_record record;
    sm_span row;
    /* Fields are read from a copy of the row, which a shrinking file cannot take away. */
    uint8_t *row_copy;
    bool is_row_copied;
    sm_cursor_query query;

    double extent[4];
    sm_buffer prj;
    sm_schema schema;
    sm_batch batch; /* Text that is not stored as UTF-8 is decoded into its one row. */
    sm_dbf_memo memo;
    sm_dbf_columns columns;

    sm_budget owner; /* Of this struct, which holds the job's own budget. */
    sm_job job;
    sm_shp_layer layer;
    sm_shp_records shapes;
    sm_read_ahead rows;
    sm_qix qix;
    bool has_sought_index; /* The first search does that. */
};

/* The two halves of a move to `index`, to be called under sm_window_guard. */
sm_status sm_cursor_load_row(sm_cursor *cursor, sm_error *error);
sm_status sm_cursor_load_shape(sm_cursor *cursor, sm_error *error);

/* Names the current record in an error. */
void sm_cursor_locate_error(const sm_cursor *cursor, sm_error *error);

#endif
