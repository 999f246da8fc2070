/* The GeoPackage geometry blob: a short header, an optional envelope, then WKB. */
#ifndef SM_GPKG_BLOB_H
#define SM_GPKG_BLOB_H

#include "model/wkb.h"

/* The most that a blob of ours adds to its WKB: the header, an XY envelope and a multi's own header. */
#define SM_GPKG_BLOB_EXTRA (8 + 32 + SM_WKB_HEADER + 4)

typedef struct {
    int32_t srs_id;
    bool is_empty, has_envelope;
    sm_box envelope;
    sm_span wkb; /* Not checked yet. */
} sm_gpkg_blob;

/* Returns what is wrong with the header, or NULL. */
const char *sm_gpkg_blob_parse(sm_span bytes, sm_gpkg_blob *blob);

/* For a blob of our own, where only a point lacks an envelope. */
sm_box sm_gpkg_blob_box(const sm_gpkg_blob *blob);

/* Writes the blob of `wkb`, whose box is `box`, and returns its size. With `promote`, a point, line or
 * polygon becomes a multi. */
size_t sm_gpkg_blob_write(sm_span wkb, const sm_box *box, int32_t srs_id, bool promote, uint8_t *to);

/* "MULTIPOLYGON" for SM_WKB_MULTIPOLYGON, and "GEOMETRY" for 0. */
const char *sm_gpkg_kind_name(uint32_t kind);

#endif
