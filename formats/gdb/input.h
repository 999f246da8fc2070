/* What the files of the reader share. */
#ifndef SM_GDB_INPUT_H
#define SM_GDB_INPUT_H

#include "gdb/domains.h"
#include "gdb/shape.h"

/* Where a column of the reader's schema comes from. */
typedef struct {
    size_t field;
    bool has_labels;
} sm_gdb_column;

typedef struct {
    sm_reader base;
    sm_gdb_catalog *catalog;
    const char *layer;
    sm_gdb_table table;
    sm_gdb_rows rows;
    sm_gdb_form form;
    sm_gdb_column *columns;
    sm_gdb_labels labels;
    bool is_utc, warns_of_losses;

    uint64_t end;            /* The count of rows at which a shard stops. */
    const char *unknown_ids; /* The name of their column, if it is wanted and they cannot be told. */
    size_t row_cost;
    double arc_tolerance;
    sm_span *values; /* For `claim`. */
} sm_gdb_input;

typedef struct {
    uint64_t id;
    size_t size;
    const char *fault;
} sm_gdb_claimed_row;

typedef struct {
    sm_piece base;
    uint64_t first_record;
    sm_buffer rows;  /* Of sm_gdb_claimed_row. */
    sm_buffer bytes; /* Theirs, back to back. */
    sm_buffer values, code;
    sm_codepage utf16;
    sm_gdb_shape_scratch shapes;
} sm_gdb_piece;

/* Fills in the schema, the columns and the labels from the table and its XML. */
sm_status sm_gdb_describe_layer(sm_gdb_input *input, sm_error *error);

/* Names what the geodatabase holds that no output keeps, if there is any. */
sm_status sm_gdb_warn_of_losses(const sm_gdb_input *input, sm_error *error);

sm_status sm_gdb_decode(const sm_reader *reader, sm_piece *piece, sm_batch *batch, sm_error *error);

#endif
