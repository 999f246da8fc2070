/* Which column is the geometry, and what the `geo` key and the native type say about it. */
#ifndef SM_PARQUET_READ_GEO_H
#define SM_PARQUET_READ_GEO_H

#include "model/reader.h"
#include "parquet/read/layout.h"

typedef struct {
    size_t first_leaf, leaf_count; /* No leaves: a plain table. */
    uint32_t coordinates_code;     /* For a GeoArrow encoding, the WKB type of every row; 0 for WKB. */
    const sm_pqr_column *box[6];   /* xmin, ymin, xmax, ymax, zmin, zmax; NULL where there is none. */
    bool box_is_declared;          /* As the covering, so that it can be trusted. */
    bool is_counterclockwise, is_spherical;
    char version[24]; /* Empty without a `geo` key. */
} sm_pqr_geo;

/* Fills a zeroed `geo`, and the reader's CRS and declared extent. `is_verifying` makes it stricter. */
sm_status sm_pqr_geo_read(sm_reader *reader, sm_thrift_in *in, const sm_pqr_footer *footer,
                          const sm_pqr_layout *layout, bool is_verifying, sm_pqr_geo *geo, sm_error *error);

/* Makes the box's columns attributes. */
static inline void sm_pqr_geo_forget_box(sm_pqr_geo *geo)
{
    memset((void *)geo->box, 0, sizeof geo->box);
}

/* Whether `column` is part of the geometry or of its box, and so not an attribute. */
bool sm_pqr_geo_owns(const sm_pqr_geo *geo, const sm_pqr_column *column);

/* Gives SM_ROLE_GEOMETRY to the reader's fields that the file declares to be geometry too. */
sm_status sm_pqr_mark_other_geometries(sm_reader *reader, const sm_pqr_footer *footer,
                                       const sm_pqr_layout *layout, sm_error *error);

#endif
