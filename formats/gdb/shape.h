/* A stored shape as WKB. Its vertices are steps on the table's grid, and any of its edges may be a curve. */
#ifndef SM_GDB_SHAPE_H
#define SM_GDB_SHAPE_H

#include "gdb/table.h"
#include "model/curves.h"
#include "model/shape.h"

/* How a layer's shapes are stored and written. */
typedef struct {
    sm_gdb_grid grid;
    sm_shape_kind kind;
    uint32_t code; /* Of their WKB. */
} sm_gdb_form;

/* False if the table's kind of shape is unknown. */
bool sm_gdb_form_of(const sm_gdb_table *table, sm_gdb_form *form);

/* What is reused from one shape to the next. */
typedef struct {
    sm_buffer starts, types, xy, z, m, line;
    sm_shape_scratch polygons;
} sm_gdb_shape_scratch;

/* Readies zeroed scratch, or frees the buffers of used scratch that have grown past `keep` bytes. */
void sm_gdb_shape_scratch_reset(sm_gdb_shape_scratch *scratch, sm_budget *budget, size_t keep);

/* About the most bytes that its WKB can take, when curves are followed within `tolerance`. */
uint64_t sm_gdb_shape_cost(const sm_gdb_form *form, sm_span stored, double tolerance);

/* Whether the box that it states shows that it lies outside `region`. */
bool sm_gdb_shape_misses(const sm_gdb_form *form, sm_span stored, const sm_region *region);

/* Appends the WKB to the batch's geometry, or nothing if it is empty, and sets the row's box. `stored` must
 * lie in a buffer, whose slack may be read. SM_ERROR_DATA means a bad row. */
sm_status sm_gdb_append_shape(const sm_gdb_form *form, sm_span stored, sm_gdb_shape_scratch *scratch,
                              sm_batch *batch, size_t row, sm_error *error);

#endif
