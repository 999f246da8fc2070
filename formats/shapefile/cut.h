/* Cutting a layer into runs of records, and getting at their bytes. */
#ifndef SM_SHAPEFILE_CUT_H
#define SM_SHAPEFILE_CUT_H

#include "io/window.h"
#include "shapefile/layer.h"

/* Bytes of one part: a range to be mapped, or a copy where they are packed or scattered. */
typedef struct {
    const sm_file *file; /* NULL if the bytes are in `copy`. */
    uint64_t offset;
    size_t size;
    sm_window window;
    sm_buffer copy;
} sm_shp_bytes;

/* Zeroed at first, and then reused. */
typedef struct {
    uint64_t first;
    size_t count;
    uint64_t cost;       /* In bytes of memory. */
    sm_buffer sizes;     /* A uint32_t for each record, as in sm_shp_entry. */
    sm_buffer ranges;    /* Where the records lie in the .shp. */
    sm_shp_bytes shapes; /* The records, back to back. */
    sm_shp_bytes rows;
} sm_shp_cut;

/* How far the cutting has come. */
typedef struct {
    uint64_t next, end; /* Records. */
    uint64_t row_cost;  /* What each record costs besides its shape. */
    bool with_shapes, with_rows;
    uint64_t shape_bytes; /* So far. */
    uint64_t furthest;    /* The end of the last record in the .shp so far. */
} sm_shp_cutter;

/* Cuts about `piece_bytes` worth of records, at least one, and reads what cannot be mapped later. */
sm_status sm_shp_cut_next(sm_shp_layer *layer, sm_shp_cutter *cutter, sm_job *job, sm_shp_cut *cut,
                          sm_error *error);

/* On any thread. The bytes stay valid until sm_shp_bytes_drop. */
sm_status sm_shp_bytes_view(sm_shp_bytes *bytes, sm_span *view, sm_error *error);

/* Unmaps the bytes, and frees a copy larger than `keep`. */
void sm_shp_bytes_drop(sm_shp_bytes *bytes, size_t keep);

void sm_shp_cut_free(sm_shp_cut *cut);

#endif
