/* Indexing a .shp that has no .shx. Edits in place leave junk between records, which the walk steps over. */
#include "shapefile/index.h"

#include <inttypes.h>

#define PEEK (SM_SHP_RECORD_HEADER + 44) /* Up to the end of a record's counts. */

typedef struct {
    sm_shp_index *index;
    sm_member *shp;
    uint64_t held_offset; /* The index's block holds this much of the .shp meanwhile. */
    size_t held;
} walk;

/* Copies the PEEK bytes at `offset`, which never goes back, with zeros past the end of the file. */
static sm_status peek(walk *w, uint64_t offset, uint8_t *head, sm_error *error)
{
    uint8_t *block = w->index->block;
    uint64_t left = w->shp->size - offset, held_end = w->held_offset + w->held;
    size_t wanted = (size_t)SM_MIN(PEEK, left);
    if (offset + wanted > held_end) {
        size_t kept = offset < held_end ? (size_t)(held_end - offset) : 0;
        memmove(block, block + w->held - kept, kept);
        w->held_offset = offset;
        w->held = (size_t)SM_MIN(sizeof w->index->block, left);
        SM_TRY(sm_member_read(w->shp, offset + kept, block + kept, w->held - kept, error));
        if (w->held < left)
            SM_TRY(sm_job_progress(w->index->job, "finding records", w->index->count,
                                   (double)offset / (double)w->shp->size, error));
    }
    memset(head, 0, PEEK);
    memcpy(head, block + (offset - w->held_offset), wanted);
    return SM_OK;
}

/* Whether the record's length is just what its type and counts call for, with or without M. */
static bool adds_up(const uint8_t *head)
{
    const uint8_t *content = head + SM_SHP_RECORD_HEADER;
    uint64_t size = 2 * (uint64_t)sm_load_u32_big(head + 4);
    uint32_t type = sm_load_u32(content), plain = sm_shp_plain_type(type);
    if (type == SM_SHP_NULL || !sm_shp_type_name(type))
        return type == SM_SHP_NULL && size == 4;
    uint64_t flat = 20, block = 8;
    if (plain != SM_SHP_POINT) {
        bool has_parts = plain != SM_SHP_MULTIPOINT;
        uint64_t parts = has_parts ? sm_load_u32(content + 36) : 0;
        uint64_t points = sm_load_u32(content + (has_parts ? 40 : 36));
        flat = (has_parts ? 44 : 40) + parts * (type == SM_SHP_MULTIPATCH ? 8 : 4) + 16 * points;
        block = 16 + 8 * points;
    }
    flat += sm_shp_type_has_z(type) ? block : 0;
    return size == flat || (sm_shp_type_allows_m(type) && size == flat + block);
}

static sm_status add_entry(walk *w, uint64_t offset, uint32_t words, sm_error *error)
{
    uint32_t entry[] = { __builtin_bswap32((uint32_t)(offset / 2)), __builtin_bswap32(words) };
    w->index->count++;
    return sm_spool_append(&w->index->rebuilt, (sm_span){ (const uint8_t *)entry, sizeof entry }, error);
}

sm_status sm_shp_index_rebuild(sm_shp_index *index, sm_member *shp, uint64_t stated_size, bool *is_tidy,
                               sm_error *error)
{
    walk w = { index, shp, 0, 0 };
    uint64_t offset = SM_SHP_HEADER, end = offset; /* `end` is that of the last record. */
    uint32_t expected = 1;
    bool junk_follows = false, was_begun = false;
    *is_tidy = true;
    while (offset + SM_SHP_RECORD_HEADER <= shp->size) {
        uint8_t head[PEEK];
        SM_TRY(peek(&w, offset, head, error));
        uint32_t number = sm_load_u32_big(head), words = sm_load_u32_big(head + 4);
        bool is_record;
        if (offset == end) {
            was_begun = number == expected;
            is_record = adds_up(head) || (was_begun && (!words || sm_shp_type_name(sm_load_u32(head + 8))));
        } else {
            is_record = number - expected <= 1 && adds_up(head);
            if (is_record && number != expected) /* The junk was a record: it becomes a bad row. */
                SM_TRY(add_entry(&w, 0, 1, error));
        }
        *is_tidy &= is_record && number == expected;
        if (!is_record) {
            junk_follows |= number != 0;
            offset += 2;
            continue;
        }
        SM_TRY(add_entry(&w, offset, words, error));
        offset = end = offset + SM_SHP_RECORD_HEADER + 2 * (uint64_t)words;
        expected = number + 1;
        junk_follows = was_begun = false;
    }

    *is_tidy &= end == shp->size && stated_size <= end;
    if (was_begun) /* The last record is damaged. */
        return add_entry(&w, 0, 1, error);
    if (end < shp->size && stated_size > shp->size && !junk_follows) /* It was cut inside its header. */
        return add_entry(&w, end, 2, error);
    if (junk_follows)
        sm_job_warn(index->job,
                    "%s: its last %" PRIu64 " bytes hold no record, and there is no .shx to check by",
                    shp->path, shp->size - end);
    else if (end == shp->size && stated_size > end)
        sm_job_warn(index->job,
                    "%s: it has %" PRIu64 " bytes but its header says %" PRIu64 ", so it may be truncated",
                    shp->path, shp->size, stated_size);
    return SM_OK;
}
