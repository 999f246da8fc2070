#include "shapefile/index_cache.h"

#include "shapefile/shape.h"

#define MOST_MEMORY (3 * SM_MIB)
#define MOST_LENGTH 0xFFF
#define HEADER_WORDS (SM_SHP_RECORD_HEADER / 2)

sm_status sm_shp_index_cache_open(sm_shp_index_cache *cache, sm_budget *budget, uint64_t entries,
                                  sm_error *error)
{
    /* A low ceiling leaves the rest for the windows. */
    uint64_t memory = budget->limit ? SM_MIN(budget->limit / 8, MOST_MEMORY) : MOST_MEMORY;
    size_t count = (size_t)SM_MIN(entries / SM_SHP_GROUP, memory / sizeof(sm_shp_group));
    cache->groups = sm_alloc_array(budget, count, sizeof *cache->groups);
    if (!cache->groups)
        return sm_fail_memory(error);
    cache->budget = budget;
    cache->count = count;
    return SM_OK;
}

void sm_shp_index_cache_close(sm_shp_index_cache *cache)
{
    sm_free(cache->budget, cache->groups);
    *cache = (sm_shp_index_cache){ 0 };
}

void sm_shp_group_pack(sm_shp_group *group, const uint8_t *entries)
{
    uint32_t first = sm_load_u32_big(entries), next = first;
    *group = (sm_shp_group){ 0 };
    bool is_regular = first > SM_SHP_GROUP_IRREGULAR;
    for (size_t i = 0; i < SM_SHP_GROUP; i++, entries += SM_SHP_ENTRY) {
        uint32_t length = sm_load_u32_big(entries + 4);
        is_regular &= sm_load_u32_big(entries) == next && length <= MOST_LENGTH;
        group->low[i] = (uint8_t)length;
        group->high[i / 2] |= (uint8_t)(length >> 8 << i % 2 * 4);
        next += HEADER_WORDS + length;
    }
    group->offset = is_regular ? first : SM_SHP_GROUP_IRREGULAR;
}

void sm_shp_group_unpack(const sm_shp_group *group, uint8_t *entries)
{
    assert(group->offset > SM_SHP_GROUP_IRREGULAR);
    uint32_t next = group->offset;
    for (size_t i = 0; i < SM_SHP_GROUP; i++, entries += SM_SHP_ENTRY) {
        uint32_t length = group->low[i] | ((uint32_t)group->high[i / 2] >> i % 2 * 4 & 0xF) << 8;
        sm_store_u32(entries, __builtin_bswap32(next));
        sm_store_u32(entries + 4, __builtin_bswap32(length));
        next += HEADER_WORDS + length;
    }
}
