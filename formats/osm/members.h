/* Gives relations the vertices of their member ways: one sort brings each way to those that ask for it, and
 * another brings the answers back into the relations' order. */
#ifndef SM_OSM_MEMBERS_H
#define SM_OSM_MEMBERS_H

#include "osm/scan.h"

/* Zeroed ones may be closed. */
typedef struct {
    sm_osm_scan *scan;
    size_t memory;      /* For each sorter. */
    sm_spool relations; /* The chunks of that kind. */
    sm_buffer loaded;   /* Those of them from `loaded_from` on. */
    uint64_t loaded_from;
    sm_sorter *by_way, *by_member;
    sm_id_set present; /* The ways in `by_way`. An extract lacks many, and few of those are asked for. */
    uint64_t count;    /* Of the requests. */
    sm_osm_segment_writer segment;
    sm_buffer way, item, tail, vertices, scratch, cells;
} sm_osm_members;

sm_status sm_osm_members_open(sm_osm_members *members, sm_osm_scan *scan, size_t memory, sm_error *error);
void sm_osm_members_close(sm_osm_members *members);

/* Takes a chunk of members. */
sm_status sm_osm_members_add_ways(sm_osm_members *members, sm_span ways, sm_error *error);

/* Appends segments of the relations' records. Their vertices go to the join, or to `locations` if they are
 * that.
 */
sm_status sm_osm_members_finish(sm_osm_members *members, sm_spool *records, sm_spool *locations,
                                sm_error *error);

#endif
