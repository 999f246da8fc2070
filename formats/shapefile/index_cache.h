/* The entries of a .shx that jumps have read, kept in a fifth of their size. A jump to one of them then
 * takes two system calls in place of three. Entries past what the cache has room for are always read. */
#ifndef SM_SHAPEFILE_INDEX_CACHE_H
#define SM_SHAPEFILE_INDEX_CACHE_H

#include "base/budget.h"

#define SM_SHP_GROUP 40 /* Entries, so that a group fills a cache line. */

/* Records under 8 KiB that lie back to back. The members count 16-bit words, as the .shx does. */
typedef struct {
    uint32_t offset; /* Of the first, or one of the values below. */
    /* Each length has 12 bits: a byte of its own, and half of one that it shares with its neighbour. */
    uint8_t low[SM_SHP_GROUP], high[SM_SHP_GROUP / 2];
} sm_shp_group;

enum { SM_SHP_GROUP_UNREAD, SM_SHP_GROUP_IRREGULAR };

/* A zeroed cache has room for nothing. */
typedef struct {
    sm_budget *budget;
    sm_shp_group *groups;
    size_t count;
} sm_shp_index_cache;

sm_status sm_shp_index_cache_open(sm_shp_index_cache *cache, sm_budget *budget, uint64_t entries,
                                  sm_error *error);
void sm_shp_index_cache_close(sm_shp_index_cache *cache);

/* Between a group and its SM_SHP_GROUP entries. Only a regular group can be unpacked. */
void sm_shp_group_pack(sm_shp_group *group, const uint8_t *entries);
void sm_shp_group_unpack(const sm_shp_group *group, uint8_t *entries);

#endif
