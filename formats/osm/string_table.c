#include "osm/string_table.h"

#include "base/protobuf.h"

#define STRING_FIELD 1
#define STRIDE 16
#define SLOTS 128
#define FAULT_BYTES (64 * SM_KIB) /* What the system maps when one byte is read. */
#define MOST_RESIDENT (512 * SM_KIB)

typedef struct {
    sm_osm_string string; /* Its `data` is NULL while the slot is empty. */
    uint64_t number;
    sm_buffer text;
} slot;

struct sm_osm_string_cache {
    sm_span table;
    const sm_shelved *shelved;
    size_t count;
    size_t resident;       /* About how much of a shelved table has been read since it was put to rest. */
    size_t last_region[2]; /* By side, in units of FAULT_BYTES. */
    sm_buffer offsets;     /* A u32 for the first string of each stride. */
    slot slots[2][SLOTS];
};

static bool next_string(sm_message *table, sm_span *text)
{
    for (sm_message_field field; sm_message_next(table, &field);) {
        *text = field.bytes;
        if (field.number == STRING_FIELD)
            return true;
    }
    return false;
}

/* To be called before the table is read at `offset`. */
static void limit_resident(sm_osm_string_cache *cache, size_t offset, sm_osm_side side)
{
    if (!cache->shelved || offset / FAULT_BYTES == cache->last_region[side])
        return;
    cache->last_region[side] = offset / FAULT_BYTES;
    cache->resident += FAULT_BYTES;
    if (cache->resident > MOST_RESIDENT) {
        sm_shelved_rest(cache->shelved);
        cache->resident = 0;
    }
}

static bool load_large(sm_osm_strings *strings, sm_span table, const sm_shelved *shelved)
{
    sm_budget *budget = strings->index.budget;
    sm_buffer_reset(&strings->index, 0);
    if (!strings->cache && !(strings->cache = sm_alloc(budget, sizeof *strings->cache))) {
        strings->index.failed = true;
        return true;
    }
    sm_osm_string_cache *cache = strings->cache;
    cache->table = table;
    cache->shelved = shelved;
    cache->offsets.budget = budget;
    cache->offsets.size = 0;
    for (size_t i = 0; i < SLOTS; i++)
        cache->slots[SM_OSM_KEY][i].string.data = cache->slots[SM_OSM_VALUE][i].string.data = NULL;
    sm_message rest = sm_message_of(table);
    for (sm_span text; sm_message_has_more(&rest); cache->count++) {
        size_t offset = (size_t)(rest.at - table.data);
        limit_resident(cache, offset, SM_OSM_VALUE);
        if (!next_string(&rest, &text))
            break;
        if (cache->count % STRIDE == 0)
            sm_buffer_u32(&cache->offsets, (uint32_t)offset);
    }
    strings->index.failed |= cache->offsets.failed;
    return !rest.is_damaged;
}

bool sm_osm_strings_load(sm_osm_strings *strings, sm_span table, size_t memory, const sm_shelved *shelved)
{
    sm_buffer *index = &strings->index;
    strings->indexed = index->size = 0;
    if (strings->cache)
        strings->cache->count = 0;
    if (shelved && table.size > memory)
        return load_large(strings, table, shelved);
    sm_message rest = sm_message_of(table);
    for (sm_span text; next_string(&rest, &text);) {
        if (index->size >= memory)
            return load_large(strings, table, shelved);
        sm_osm_string string = { .data = text.data, .size = (uint32_t)text.size };
        sm_buffer_append(index, &string, sizeof string);
    }
    strings->indexed = index->size / sizeof(sm_osm_string);
    return !rest.is_damaged;
}

sm_osm_string *sm_osm_strings_fetch(sm_osm_strings *strings, uint64_t number, sm_osm_side side)
{
    sm_osm_string_cache *cache = strings->cache;
    if (!cache || number >= cache->count || strings->index.failed)
        return NULL;
    slot *location = &cache->slots[side][number % SLOTS];
    if (location->string.data && location->number == number)
        return &location->string;

    size_t offset = sm_load_u32(cache->offsets.data + number / STRIDE * sizeof(uint32_t));
    limit_resident(cache, offset, side);
    sm_message rest = sm_message_of((sm_span){ cache->table.data + offset, cache->table.size - offset });
    sm_span text = sm_span_of("");
    for (uint64_t passed = 0; passed <= number % STRIDE; passed++)
        next_string(&rest, &text);
    location->text.budget = strings->index.budget;
    uint8_t *copy = sm_buffer_reserve(&location->text, text.size + 1);
    location->string = (sm_osm_string){ .data = copy, .size = (uint32_t)text.size };
    location->number = number;
    if (!copy) {
        strings->index.failed = true;
        return NULL;
    }
    memcpy(copy, text.data, text.size);
    return &location->string;
}

void sm_osm_strings_free(sm_osm_strings *strings)
{
    sm_osm_string_cache *cache = strings->cache;
    if (cache) {
        sm_buffer_free(&cache->offsets);
        for (size_t i = 0; i < SLOTS; i++) {
            sm_buffer_free(&cache->slots[SM_OSM_KEY][i].text);
            sm_buffer_free(&cache->slots[SM_OSM_VALUE][i].text);
        }
    }
    sm_free(strings->index.budget, cache);
    sm_buffer_free(&strings->index);
    strings->cache = NULL;
}
