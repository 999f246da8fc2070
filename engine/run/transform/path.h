/* A line or a ring that is unrolled over copies of the map laid side by side, so that no edge jumps. Each
 * copy is a sheet: sheet N reaches from 360 N - 180 to 360 N + 180 degrees. */
#ifndef SM_RUN_TRANSFORM_PATH_H
#define SM_RUN_TRANSFORM_PATH_H

#include "base/buffer.h"
#include "run/transform/seam.h"

/* An edge that goes over the seam, or to a pole. */
typedef struct {
    size_t row;
    size_t to; /* Where the vertex at its end is in that row's WKB. */
    int step;  /* 1 eastward, -1 westward, and 0 to a pole. */
} sm_crossing;

typedef struct {
    double longitude, latitude; /* On its sheet. */
    double values[4];           /* As in the WKB: x, y, and any Z and M. */
    int sheet;
    bool is_new; /* It has no x and y yet. */
} sm_path_vertex;

/* Vertices in a buffer of them. A ring's last vertex repeats its first, on another sheet if it goes round a
 * pole. */
typedef struct {
    size_t first, count;
} sm_path;

/* Reads the paths of one geometry in turn. */
typedef struct {
    const sm_seam *seam;
    const uint8_t *wkb;
    const sm_crossing *next, *end; /* The crossings that are still to come. */
    bool poles_are_points;         /* In the source they were, so their longitudes mean nothing. */
    bool has_failed;               /* A vertex had no place in degrees. */
    bool has_spread_pole;
    sm_buffer vertices;
} sm_path_reader;

static inline sm_path_vertex *sm_path_vertices(const sm_path_reader *reader, sm_path path)
{
    return (sm_path_vertex *)(void *)reader->vertices.data + path.first;
}

static inline double sm_unrolled(const sm_path_vertex *vertex)
{
    return vertex->longitude + 360.0 * vertex->sheet;
}

static inline bool sm_is_on_seam(const sm_path_vertex *vertex)
{
    return fabs(vertex->longitude) == 180;
}

/* The sheet that holds an edge which does not cross the seam. */
static inline int sm_sheet_of_edge(const sm_path_vertex *from, const sm_path_vertex *to)
{
    return (int)lround((sm_unrolled(from) + sm_unrolled(to)) / 720);
}

/* Each of these adds a path to the reader's vertices. It is empty if memory runs out. */

/* From the count and the vertices at `*at`, which is moved past them. */
sm_path sm_path_read(sm_path_reader *reader, const uint8_t **at, size_t stride, bool is_ring);
sm_path sm_path_split(sm_path_reader *reader, sm_path path); /* With a vertex wherever it meets the seam. */
sm_path sm_path_rotate(sm_path_reader *reader, sm_path ring, size_t start);

/* How many times a ring goes eastward round a pole. */
int sm_path_winding(const sm_path_reader *reader, sm_path ring);

/* Its bounds, unrolled. */
sm_box sm_path_bounds(const sm_path_reader *reader, sm_path path);

/* Gives the vertex the x and y that it has as seen from `sheet`. They stay exact if that is its own. */
sm_path_vertex sm_path_locate(const sm_seam *seam, sm_path_vertex vertex, int sheet);

#endif
