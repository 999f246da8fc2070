#include "io/remote/catalog.h"

#include <xxhash.h>

#define SPOOL_MEMORY (128 * SM_KIB) /* About 500 objects. */
#define FIRST_SLOTS 64

/* A hash of this width stands for the name. The record is the facts, and then the name with its NUL. */
typedef struct {
    XXH128_hash_t hash;
    uint64_t offset;
    size_t name_size;
} entry;

static entry *entry_at(const sm_catalog *catalog, size_t number)
{
    return (entry *)(void *)catalog->entries.data + number;
}

sm_catalog sm_catalog_on(sm_budget *budget, const char *temp_dir)
{
    return (sm_catalog){ .records = sm_spool_on(budget, SPOOL_MEMORY, temp_dir),
                         .entries = sm_buffer_on(budget) };
}

void sm_catalog_free(sm_catalog *catalog)
{
    sm_free(catalog->entries.budget, catalog->slots);
    sm_buffer_free(&catalog->entries);
    sm_spool_close(&catalog->records);
}

/* The slot that has this hash, or else the empty one where it belongs. */
static uint32_t *slot_of(const sm_catalog *catalog, XXH128_hash_t hash)
{
    size_t at = (size_t)(hash.low64 % catalog->slot_count);
    while (catalog->slots[at] && !XXH128_isEqual(entry_at(catalog, catalog->slots[at] - 1)->hash, hash))
        at = (at + 1) % catalog->slot_count;
    return &catalog->slots[at];
}

size_t sm_catalog_find(const sm_catalog *catalog, const char *name)
{
    uint32_t slot = catalog->count ? *slot_of(catalog, XXH3_128bits(name, strlen(name))) : 0;
    return slot ? slot - 1 : SM_NOT_CATALOGUED;
}

static sm_status make_room(sm_catalog *catalog, sm_error *error)
{
    if (!sm_buffer_reserve(&catalog->entries, sizeof(entry)))
        return sm_fail_memory(error);
    if (catalog->count < catalog->slot_count / 2)
        return SM_OK;
    size_t slot_count = SM_MAX(FIRST_SLOTS, 2 * catalog->slot_count);
    uint32_t *slots = sm_alloc_array(catalog->entries.budget, slot_count, sizeof *slots);
    if (!slots)
        return sm_fail_memory(error);
    sm_free(catalog->entries.budget, catalog->slots);
    catalog->slots = slots;
    catalog->slot_count = slot_count;
    for (size_t i = 0; i < catalog->count; i++)
        *slot_of(catalog, entry_at(catalog, i)->hash) = (uint32_t)i + 1;
    return SM_OK;
}

sm_status sm_catalog_put(sm_catalog *catalog, const char *name, const sm_object_facts *facts, sm_error *error)
{
    entry added = { .hash = XXH3_128bits(name, strlen(name)),
                    .offset = catalog->records.size,
                    .name_size = strlen(name) + 1 };
    SM_TRY(make_room(catalog, error));
    SM_TRY(sm_spool_append(&catalog->records, (sm_span){ (const uint8_t *)facts, sizeof *facts }, error));
    SM_TRY(sm_spool_append(&catalog->records, (sm_span){ (const uint8_t *)name, added.name_size }, error));
    uint32_t *slot = slot_of(catalog, added.hash);
    if (!*slot) {
        *slot = (uint32_t)++catalog->count;
        catalog->entries.size += sizeof added;
    }
    *entry_at(catalog, *slot - 1) = added;
    return SM_OK;
}

sm_status sm_catalog_get(const sm_catalog *catalog, size_t number, sm_buffer *name, sm_object_facts *facts,
                         sm_error *error)
{
    assert(number < catalog->count);
    const entry *found = entry_at(catalog, number);
    name->size = 0;
    if (!sm_buffer_reserve(name, found->name_size))
        return sm_fail_memory(error);
    name->size = found->name_size - 1;
    SM_TRY(sm_spool_read(&catalog->records, found->offset, facts, sizeof *facts, error));
    return sm_spool_read(&catalog->records, found->offset + sizeof *facts, name->data, found->name_size,
                         error);
}
