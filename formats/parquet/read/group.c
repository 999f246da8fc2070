/* Row groups and their page indexes. The numbers in each switch are Thrift field ids. */
#include "parquet/read/footer.h"

/* A longer bound is of no use to us, and counts as unknown. */
#define MAX_BOUND (4 * SM_KIB)

static void read_bound(sm_thrift_in *in, sm_thrift_in_field field, sm_buffer *bounds, sm_pqr_bound *bound)
{
    sm_span value = sm_thrift_read_binary(in, field);
    if (value.size > MAX_BOUND)
        return;
    *bound = (sm_pqr_bound){ bounds->size, value.size, true, bound->exact };
    sm_buffer_append(bounds, value.data, value.size);
}

static void read_null_count(sm_thrift_in *in, sm_thrift_in_field field, sm_pqr_statistics *statistics)
{
    int64_t nulls = sm_thrift_read_i64(in, field);
    statistics->has_nulls = nulls >= 0; /* Some writers say "unknown" with -1. */
    statistics->nulls = (uint64_t)nulls;
}

static void read_statistics(sm_thrift_in *in, sm_thrift_in_field parent, sm_buffer *bounds,
                            sm_pqr_statistics *to)
{
    for (sm_thrift_in_field field = { 0 }; sm_thrift_read_member(in, parent, &field);) {
        switch (field.id) {
        case 3:
            read_null_count(in, field, to);
            break;
        case 5:
            read_bound(in, field, bounds, &to->max);
            break;
        case 6:
            read_bound(in, field, bounds, &to->min);
            break;
        case 7:
            to->max.exact = sm_thrift_read_bool(in, field);
            break;
        case 8:
            to->min.exact = sm_thrift_read_bool(in, field);
            break;
        default:
            sm_thrift_read_past(in, field);
        }
    }
}

static void read_box(sm_thrift_in *in, sm_thrift_in_field parent, sm_pqr_chunk *chunk)
{
    double sides[4] = { NAN, NAN, NAN, NAN };
    for (sm_thrift_in_field field = { 0 }; sm_thrift_read_member(in, parent, &field);) {
        if (field.id >= 1 && field.id <= 4)
            sides[field.id - 1] = sm_thrift_read_double(in, field);
        else
            sm_thrift_read_past(in, field);
    }
    chunk->box = (sm_box){ .xmin = sides[0], .xmax = sides[1], .ymin = sides[2], .ymax = sides[3] };
    chunk->has_box = !isnan(sides[0]) && !isnan(sides[1]) && sides[2] <= sides[3];
}

static void read_geometry_statistics(sm_thrift_in *in, sm_thrift_in_field parent, sm_pqr_chunk *chunk)
{
    for (sm_thrift_in_field field = { 0 }, entry; sm_thrift_read_member(in, parent, &field);) {
        if (field.id == 1) {
            read_box(in, field, chunk);
        } else if (field.id == 2) {
            for (uint32_t left = sm_thrift_read_list(in, field, &entry); left && in->status == SM_OK;
                 left--) {
                uint32_t code = sm_thrift_read_u32(in, entry), kind = sm_wkb_kind(code);
                if (code < 4000 && kind >= SM_WKB_POINT && kind <= SM_WKB_COLLECTION)
                    chunk->geometry_types |= sm_wkb_type_bit(code);
            }
        } else {
            sm_thrift_read_past(in, field);
        }
    }
}

static uint32_t read_encodings(sm_thrift_in *in, sm_thrift_in_field list)
{
    sm_thrift_in_field entry;
    uint32_t encodings = 0;
    for (uint32_t left = sm_thrift_read_list(in, list, &entry); left && in->status == SM_OK; left--)
        encodings |= (uint32_t)1 << sm_thrift_read_u32(in, entry) % 32;
    return encodings;
}

static void read_chunk_metadata(sm_thrift_in *in, sm_thrift_in_field parent, sm_buffer *bounds,
                                sm_pqr_chunk *chunk)
{
    int64_t dictionary = 0;
    for (sm_thrift_in_field field = { 0 }; sm_thrift_read_member(in, parent, &field);) {
        switch (field.id) {
        case 1:
            chunk->physical = sm_thrift_read_u32(in, field);
            break;
        case 2:
            chunk->encodings = read_encodings(in, field);
            break;
        case 4:
            chunk->codec = sm_thrift_read_u32(in, field);
            break;
        case 5:
            chunk->entries = sm_thrift_read_u64(in, field);
            break;
        case 6:
            chunk->uncompressed_size = sm_thrift_read_u64(in, field);
            break;
        case 7:
            chunk->size = sm_thrift_read_u64(in, field);
            break;
        case 9:
            chunk->start = (uint64_t)sm_thrift_read_i64(in, field);
            break;
        case 11:
            dictionary = sm_thrift_read_i64(in, field);
            break;
        case 12:
            read_statistics(in, field, bounds, &chunk->statistics);
            break;
        case 17:
            read_geometry_statistics(in, field, chunk);
            break;
        default:
            sm_thrift_read_past(in, field);
        }
    }
    if (dictionary > 0 && (uint64_t)dictionary < chunk->start) /* Some writers give 0 for "none". */
        chunk->start = (uint64_t)dictionary;
}

static void read_chunk(sm_thrift_in *in, sm_thrift_in_field parent, sm_buffer *bounds, sm_pqr_chunk *chunk)
{
    *chunk = (sm_pqr_chunk){ .physical = SM_PQR_ABSENT };
    for (sm_thrift_in_field field = { 0 }; sm_thrift_read_member(in, parent, &field);) {
        switch (field.id) {
        case 1:
            chunk->is_elsewhere |= sm_thrift_read_binary(in, field).size > 0;
            break;
        case 3:
            read_chunk_metadata(in, field, bounds, chunk);
            break;
        case 4:
            chunk->offset_index.offset = sm_thrift_read_u64(in, field);
            break;
        case 5:
            chunk->offset_index.size = sm_thrift_read_u32(in, field);
            break;
        case 6:
            chunk->column_index.offset = sm_thrift_read_u64(in, field);
            break;
        case 7:
            chunk->column_index.size = sm_thrift_read_u32(in, field);
            break;
        default:
            chunk->is_elsewhere |= field.id == 8;
            sm_thrift_read_past(in, field);
        }
    }
}

sm_status sm_pqr_group_next(sm_thrift_in *in, const sm_pqr_footer *footer, sm_pqr_group *group,
                            sm_error *error)
{
    uint64_t offset = group->number++ ? group->next_offset : footer->groups_offset;
    if (offset != sm_thrift_in_position(in))
        sm_thrift_in_seek(in, offset, footer->end);
    group->first_row += group->rows;
    group->rows = UINT64_MAX;
    group->bounds.size = 0;
    bool has_chunks = false;
    for (sm_thrift_in_field field = { 0 }, entry; sm_thrift_read_member(in, SM_THRIFT_IN_ROOT, &field);) {
        if (field.id == 1) {
            has_chunks = sm_thrift_read_list(in, field, &entry) == group->chunk_count;
            if (!has_chunks)
                break;
            for (size_t i = 0; i < group->chunk_count; i++)
                read_chunk(in, entry, &group->bounds, &group->chunks[i]);
        } else if (field.id == 3) {
            group->rows = sm_thrift_read_u64(in, field);
        } else {
            sm_thrift_read_past(in, field);
        }
    }
    group->next_offset = sm_thrift_in_position(in);
    uint64_t rows_left = footer->rows - group->first_row;
    if (!has_chunks || group->rows > rows_left ||
        (group->number == footer->group_count && group->rows != rows_left))
        sm_thrift_in_fail(in);
    SM_TRY(sm_thrift_in_status(in, "the footer's list of row groups", error));
    return sm_buffer_status(&group->bounds, error);
}

static void read_locations(sm_thrift_in *in, sm_thrift_in_field list, sm_buffer *entries)
{
    sm_thrift_in_field entry;
    for (uint32_t left = sm_thrift_read_list(in, list, &entry); left && in->status == SM_OK; left--) {
        sm_pqr_page_entry page = { 0 };
        for (sm_thrift_in_field field = { 0 }; sm_thrift_read_member(in, entry, &field);) {
            switch (field.id) {
            case 1:
                page.offset = sm_thrift_read_u64(in, field);
                break;
            case 2:
                page.size = sm_thrift_read_u32(in, field);
                break;
            case 3:
                page.first_row = sm_thrift_read_u64(in, field);
                break;
            default:
                sm_thrift_read_past(in, field);
            }
        }
        if (!page.offset)
            sm_thrift_in_fail(in);
        sm_buffer_append(entries, &page, sizeof page);
    }
}

/* A ColumnIndex is a list for each fact, with an entry for each page. */
static void read_page_facts(sm_thrift_in *in, sm_thrift_in_field list, sm_buffer *entries, sm_buffer *bounds)
{
    sm_pqr_page_entry *pages = (sm_pqr_page_entry *)entries->data;
    size_t count = entries->size / sizeof *pages;
    sm_thrift_in_field entry;
    if (sm_thrift_read_list(in, list, &entry) != count)
        sm_thrift_in_fail(in);
    for (size_t i = 0; i < count && in->status == SM_OK; i++) {
        switch (list.id) {
        case 1:
            pages[i].is_all_null = sm_thrift_read_bool(in, entry);
            break;
        case 2:
            read_bound(in, entry, bounds, &pages[i].statistics.min);
            break;
        case 3:
            read_bound(in, entry, bounds, &pages[i].statistics.max);
            break;
        default:
            read_null_count(in, entry, &pages[i].statistics);
        }
    }
}

sm_status sm_pqr_page_index_read(sm_thrift_in *in, const sm_pqr_chunk *chunk, sm_pqr_page_index *index,
                                 sm_error *error)
{
    sm_buffer *entries = &index->entries, *bounds = &index->bounds;
    sm_pqr_range offsets = chunk->offset_index, facts = chunk->column_index;
    entries->size = bounds->size = 0;
    index->direction = 0;
    if (!offsets.size)
        return SM_OK;
    sm_thrift_in_seek(in, offsets.offset, offsets.offset + offsets.size);
    for (sm_thrift_in_field field = { 0 }; sm_thrift_read_member(in, SM_THRIFT_IN_ROOT, &field);) {
        if (field.id == 1)
            read_locations(in, field, entries);
        else
            sm_thrift_read_past(in, field);
    }
    SM_TRY(sm_buffer_status(entries, error));
    if (!entries->size)
        sm_thrift_in_fail(in);
    if (facts.size && in->status == SM_OK) {
        sm_thrift_in_seek(in, facts.offset, facts.offset + facts.size);
        for (sm_thrift_in_field field = { 0 }; sm_thrift_read_member(in, SM_THRIFT_IN_ROOT, &field);) {
            if (field.id == 4)
                index->direction = (int[]){ 0, 1, -1 }[sm_thrift_read_u32(in, field) % 3];
            else if (field.id >= 1 && field.id <= 5)
                read_page_facts(in, field, entries, bounds);
            else
                sm_thrift_read_past(in, field);
        }
    }
    SM_TRY(sm_thrift_in_status(in, "the page index", error));
    return sm_buffer_status(bounds, error);
}
