/* Turns a file into segments of records, and the locations of their vertices in the same order, both on disk.
 */
#ifndef SM_OSM_PASSES_H
#define SM_OSM_PASSES_H

#include "base/task_queue.h"
#include "osm/members.h"

/* Zeroed ones may be closed. */
typedef struct {
    sm_osm_scan scan;
    sm_osm_members members;
    sm_spool records;
    sm_spool locations;       /* If the file has them on its ways. Otherwise the join holds them. */
    uint64_t locations_taken; /* In bytes. */
    bool is_lazy; /* Segments are taken as soon as they are made, so a look at the first nodes is quick. */
    bool is_complete; /* Until then, only the records of nodes can be used. */

    size_t memory;
    sm_task_queue queue;
    sm_osm_scanner **scanners; /* One for each thread. */
    uint64_t offset;           /* Of the next blob. */
    size_t number;
    sm_buffer chunk; /* Of findings, while it is being taken. */
    sm_buffer kinds; /* A byte for each blob that the first pass has seen. */
    bool is_fine;
    /* That a blob holds only ways, so that the first pass need not unpack it. Lazy passes may not, as they
     * cannot start again. */
    bool may_guess;
    bool guessed_wrong;  /* The pass for ways finds that out, and all starts again without guessing. */
    uint64_t held_names; /* As in the findings. */
} sm_osm_passes;

/* `scan` has the reader, the file, and what is known of that. */
sm_status sm_osm_passes_open(sm_osm_passes *passes, const sm_osm_scan *scan, sm_error *error);

/* Takes one more blob in the first pass, or else does all that is left. */
sm_status sm_osm_passes_advance(sm_osm_passes *passes, sm_error *error);

/* Gives the locations for the next segments, which have `count` vertices. */
sm_status sm_osm_passes_take_locations(sm_osm_passes *passes, size_t count, uint8_t *locations,
                                       sm_error *error);

void sm_osm_passes_close(sm_osm_passes *passes);

#endif
