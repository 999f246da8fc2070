/* Finds the locations of nodes by their ids, on disk.
 *
 * Ids fall into ranges, each small enough for a table in memory. Nodes and requests are packed into cells,
 * each for one range, and the sorter brings a range's cells together. A second sort brings the answers back
 * into the order of the requests. Neighbours mostly have near ids, so there are far fewer cells than nodes.
 */
#ifndef SM_OSM_JOIN_H
#define SM_OSM_JOIN_H

#include "io/sorter.h"
#include "model/job.h"
#include "osm/block.h"

#define SM_OSM_SPAN 16384 /* Ids that are packed at once, so that a u16 can number them. */

/* A location is stored as two i32 in the usual unit, or where a file needs it as an sm_osm_place. */
#define SM_OSM_NARROW_LOCATION 8

static inline void sm_osm_store_location(uint8_t *to, sm_osm_location location, size_t width)
{
    if (width != SM_OSM_NARROW_LOCATION) {
        memcpy(to, &location, sizeof location);
        return;
    }
    sm_store_i32(to, location.x == SM_OSM_NOWHERE ? INT32_MAX : (int32_t)(location.x / 100));
    sm_store_i32(to + 4, (int32_t)(location.y / 100));
}

/* Writes it as two doubles, or gives false. Dividing gives the double nearest to the decimal. */
static inline bool sm_osm_load_location(const uint8_t *from, size_t width, uint8_t *xy)
{
    if (width == SM_OSM_NARROW_LOCATION) {
        int32_t x = sm_load_i32(from), y = sm_load_i32(from + 4);
        memcpy(xy, (double[]){ x / 1e7, y / 1e7 }, 16);
        return x != INT32_MAX;
    }
    int64_t x = sm_load_i64(from), y = sm_load_i64(from + 8);
    memcpy(xy, (double[]){ (double)x / 1e9, (double)y / 1e9 }, 16);
    return x != SM_OSM_NOWHERE;
}

/* A set that may hold more ids than were put in it, and holds all while it has no `bits`. For any thread. */
typedef struct {
    _Atomic uint8_t *bits;
    unsigned shift;
} sm_id_set;

sm_status sm_id_set_open(sm_id_set *set, sm_budget *budget, size_t memory, sm_error *error);
void sm_id_set_close(sm_id_set *set, sm_budget *budget);

/* Near ids share a cache line. */
static inline _Atomic uint8_t *sm_id_set_byte(const sm_id_set *set, int64_t id)
{
    return set->bits +
           ((((uint64_t)id >> 9) * 0x9E3779B97F4A7C15u >> set->shift << 6) + ((uint64_t)id >> 3 & 63));
}

static inline bool sm_id_set_has(const sm_id_set *set, int64_t id)
{
    return !set->bits || atomic_load_explicit(sm_id_set_byte(set, id), memory_order_relaxed) >> (id & 7) & 1;
}

static inline void sm_id_set_add(const sm_id_set *set, int64_t id)
{
    if (!sm_id_set_has(set, id))
        atomic_fetch_or_explicit(sm_id_set_byte(set, id), (uint8_t)(1 << (id & 7)), memory_order_relaxed);
}

/* A zeroed one may be closed. */
typedef struct {
    sm_job *job;
    size_t memory, location_width;
    unsigned range_bits;
    sm_id_set requested; /* Optional. Other nodes need not be added. */
    sm_sorter *by_range, *by_request;
    uint64_t requests, taken;
    sm_buffer cell;
} sm_osm_join;

sm_status sm_osm_join_open(sm_osm_join *join, sm_job *job, size_t memory, size_t location_width,
                           sm_error *error);
void sm_osm_join_close(sm_osm_join *join);

/* Appends cells for the i64 `ids`: of nodes at these `locations`, or of requests if that is NULL. For any
 * thread. */
void sm_osm_pack_cells(const sm_osm_join *join, sm_span ids, const uint8_t *locations, sm_buffer *scratch,
                       sm_buffer *cells);

/* Takes what one such call made, and may spoil it. */
sm_status sm_osm_join_add(sm_osm_join *join, sm_buffer *cells, sm_error *error);

/* Ends the adding. From then on the join holds only as much memory as a few pieces. */
sm_status sm_osm_join_finish(sm_osm_join *join, sm_error *error);

/* Gives the locations for the next `count` requests, which must end where a call to pack cells did. */
sm_status sm_osm_join_take(sm_osm_join *join, size_t count, uint8_t *locations, sm_error *error);

/* For the sorters of this format. */
sm_status sm_osm_open_sorter(sm_job *job, size_t memory, sm_sorter **sorter, sm_error *error);

/* Their keys start with a big-endian u64. This gives that of the next record, which must be there. */
static inline uint64_t sm_osm_next_key(const sm_sorter *sorter)
{
    return __builtin_bswap64(sm_load_u64(sm_sorter_key(sorter).data));
}

static inline sm_status sm_osm_add_keyed(sm_sorter *sorter, uint64_t key, sm_span payload, sm_error *error)
{
    key = __builtin_bswap64(key);
    return sm_sorter_add(sorter, (sm_span){ (const uint8_t *)&key, sizeof key }, payload, error);
}

#endif
