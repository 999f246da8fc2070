/* A file's row groups as `info` sees them, and how well their boxes let a query skip them. */
#ifndef SM_MODEL_ROW_GROUP_H
#define SM_MODEL_ROW_GROUP_H

#include "base/bounds.h"
#include "shapemill.h"

/* What keeps some common reader from opening a file. */
enum { SM_HAZARD_ENCODING = 1, SM_HAZARD_NATIVE_TYPE = 2, SM_HAZARD_GEOARROW = 4 };

typedef struct {
    uint32_t index, count; /* In its file. */
    uint64_t rows, bytes, uncompressed_bytes;
    sm_box box;        /* From its statistics; empty if they give none. */
    bool has_covering; /* Though perhaps no statistics of it. */
    bool has_structs;  /* Other than the geometry and its covering. */
    uint32_t hazards;
} sm_row_group;

typedef sm_status sm_row_group_visitor(void *context, const sm_row_group *group, sm_error *error);

/* The query that pruning is judged by spans this share of the extent on each axis. */
#define SM_QUERY_SIDE 0.05

static inline double sm_query_chance_on_axis(double from, double to, double low, double high)
{
    double span = high - low, reach = span * SM_QUERY_SIDE / 2;
    double chance = (SM_MIN(to + reach, high) - SM_MAX(from - reach, low)) / span;
    return isfinite(chance) ? SM_MAX(chance, 0) : 1;
}

/* The chance that such a query, centred anywhere in `extent`, must read `box`. An empty box rules out
 * nothing. */
static inline double sm_query_chance(const sm_box *box, const sm_box *extent)
{
    if (sm_box_is_empty(box))
        return 1;
    return sm_query_chance_on_axis(box->xmin, box->xmax, extent->xmin, extent->xmax) *
           sm_query_chance_on_axis(box->ymin, box->ymax, extent->ymin, extent->ymax);
}

#endif
