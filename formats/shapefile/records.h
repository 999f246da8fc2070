/* The records of a .shp by their index, in any order. */
#ifndef SM_SHAPEFILE_RECORDS_H
#define SM_SHAPEFILE_RECORDS_H

#include "io/read_ahead.h"
#include "shapefile/layer.h"

/* Call the functions below under sm_window_guard, with an `index` below the layer's count. Their errors
 * lack the record. Close `bytes` at the end. */
typedef struct {
    sm_shp_index *index;
    sm_read_ahead bytes;
} sm_shp_records;

/* Readies zeroed `records` for a layer that has shapes. */
sm_status sm_shp_records_open(sm_shp_records *records, sm_shp_layer *layer, sm_error *error);

/* Splits a record into views that last until the next call, and gives its stored box, or NaN if it is null.
 */
sm_status sm_shp_records_read(sm_shp_records *records, uint64_t index, sm_shp_shape *shape, sm_box *box,
                              sm_error *error);

/* Gives the box alone. The rest of the record is not checked. */
sm_status sm_shp_records_box(sm_shp_records *records, uint64_t index, sm_box *box, sm_error *error);

#endif
