/* A .shp's records as WKB. */
#ifndef SM_SHAPEFILE_GEOMETRY_H
#define SM_SHAPEFILE_GEOMETRY_H

#include "model/shape.h"
#include "shapefile/shape.h"

/* How a layer's shapes are written. */
typedef struct {
    uint32_t shape_type;
    bool has_m;
    bool watches_m; /* Without `has_m`: a real measure must make the job start again. */
} sm_shp_form;

/* The WKB type code of every geometry, or 0 in a layer of null shapes. */
uint32_t sm_shp_form_code(sm_shp_form form);

/* Filters out the rows whose stored boxes miss `region`, so that nothing more of them is decoded. */
void sm_shp_filter_by_box(const sm_region *region, sm_span records, const uint32_t *sizes, sm_batch *batch);

/* Fills the batch's geometry from `records`, which lie back to back, with `sizes` as in sm_shp_entry. */
sm_status sm_shp_decode_geometry(sm_shp_form form, sm_span records, const uint32_t *sizes,
                                 sm_shape_scratch *scratch, sm_batch *batch, sm_error *error);

#endif
