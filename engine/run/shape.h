/* The options that select and shape rows, applied alike to every reader. */
#ifndef SM_RUN_SHAPE_H
#define SM_RUN_SHAPE_H

#include "model/format.h"
#include "run/make_valid.h"

typedef struct {
    const sm_options *options;
    const char *reserved; /* Column names that the output needs for itself; may be NULL. */
    const sm_widenings *widenings;
    const sm_schema *merged; /* The fields of all the inputs; empty if there is only one. */
    sm_validator *validator;

    /* Set by sm_shape_schema. Fields past `visible` are read only to go into the map column. */
    size_t visible, rest_column, row_id_column;
    bool fills_rest;
} sm_shape;

/* Edits an open reader's schema to be what it should decode. */
sm_status sm_shape_schema(sm_shape *shape, sm_reader *reader, sm_error *error);

/* Turns what a reader decoded into measured rows that are all kept. Where records are lines, row ids
 * count from the start of the batch. Safe on any thread. */
sm_status sm_shape_rows(const sm_shape *shape, size_t thread, sm_batch *batch, sm_error *error);

#endif
