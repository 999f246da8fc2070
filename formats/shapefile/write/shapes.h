/* Geometries as the records of a .shp and the entries of its .shx. */
#ifndef SM_SHAPEFILE_WRITE_SHAPES_H
#define SM_SHAPEFILE_WRITE_SHAPES_H

#include "model/batch.h"

#define SM_SHP_HEADER_BYTES 100

/* `code` is the WKB type that the file holds: a point, or a multi type that also stands for the single one.
 * It is 0 while all shapes are null. */
typedef struct {
    uint32_t code;
    uint64_t rows, size; /* Of the .shp so far. */
    sm_extent extent;
} sm_shp_shapes;

/* Appends the rows to both buffers, and adds them to `shapes`. All must fit its code. */
void sm_shp_put_shapes(sm_shp_shapes *shapes, const sm_batch *batch, size_t first, size_t count,
                       sm_buffer *records, sm_buffer *entries);

/* The same for the whole records at the front of `old`, which are points, in a file that now has multipoints.
 */
void sm_shp_put_promoted(sm_shp_shapes *shapes, sm_span *old, sm_buffer *records, sm_buffer *entries);

#define SM_SHP_PROMOTION_BYTES 68 /* The most that this adds to a record. */

/* For the .shp or the .shx, which has `size` bytes. */
void sm_shp_put_header(const sm_shp_shapes *shapes, uint64_t size, uint8_t header[SM_SHP_HEADER_BYTES]);

#endif
