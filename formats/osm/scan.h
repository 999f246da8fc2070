/* What a worker makes of one blob, in each of the three passes over the file. */
#ifndef SM_OSM_SCAN_H
#define SM_OSM_SCAN_H

#include "osm/blob.h"
#include "osm/join.h"
#include "osm/segment.h"

/* Relations say which ways are needed, and ways which nodes. */
typedef enum { SM_OSM_TAGGED_NODES_AND_RELATIONS, SM_OSM_WAYS, SM_OSM_NODE_LOCATIONS } sm_osm_pass;

/* It does not change while any blob is in flight. */
typedef struct {
    const sm_reader *reader;
    const sm_file *file;
    sm_osm_pass pass;
    size_t most_held; /* Of a block, by each thread. */
    bool has_locations_on_ways;
    bool takes_locations;  /* In this pass. The first does, where nearly all will be needed. */
    sm_id_set member_ways; /* The first pass fills it. */
    sm_osm_join join;
} sm_osm_scan;

/* A way's vertex is its node's i64 id, or its location if the file has that on the way. */
static inline size_t sm_osm_vertex_width(const sm_osm_scan *scan)
{
    return scan->has_locations_on_ways ? scan->join.location_width : sizeof(int64_t);
}

typedef enum {
    SM_OSM_RELATIONS, /* Their records. */
    SM_OSM_MEMBERS,   /* For each way that may be one: its i64 id, a u32 count, and its vertices. */
    SM_OSM_CELLS,     /* For the join; or the locations of the ways' records, if the file has them. */
    SM_OSM_SEGMENT,   /* Of the records of nodes or ways. */
} sm_osm_chunk_kind;

/* That many bytes follow it, which are whole items of its kind. */
typedef struct {
    uint32_t kind, size;
} sm_osm_chunk;

#define SM_OSM_WATCHED_NAMES 64

typedef struct {
    unsigned kinds; /* Of the objects that the blob holds. */
    bool is_fine;
    uint64_t held_names; /* A bit for each of the condition's first columns that some object has. */
    sm_spool chunks;     /* With ids and tags spelled out, they may be many times the blob. */
} sm_osm_findings;

/* For one thread at a time. */
typedef struct sm_osm_scanner sm_osm_scanner;

/* `scanner` starts as NULL. Appends to the findings. If it `may_guess`, it skips a blob that seems to hold
 * only ways. */
sm_status sm_osm_scan_blob(const sm_osm_scan *scan, sm_osm_scanner **scanner, const sm_osm_blob *blob,
                           bool may_guess, sm_osm_findings *found, sm_error *error);
void sm_osm_scanner_free(sm_osm_scanner *scanner, sm_budget *budget); /* `scanner` may be NULL. */

#endif
