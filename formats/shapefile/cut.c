#include "shapefile/cut.h"

typedef struct {
    uint64_t offset, end;
} range;

static void add_range(sm_shp_cutter *cutter, sm_shp_cut *cut, range added)
{
    if (added.end == added.offset)
        return;
    sm_buffer_append(&cut->ranges, &added, sizeof added);
    cutter->shape_bytes += added.end - added.offset;
    cutter->furthest = SM_MAX(cutter->furthest, added.end);
}

/* Takes as many records as `room` pays for, and notes their sizes and where they lie. */
static sm_status walk_index(sm_shp_layer *layer, sm_shp_cutter *cutter, uint64_t room, sm_shp_cut *cut,
                            sm_error *error)
{
    const uint64_t shp_size = layer->set.files[SM_SHP].size, row_cost = cutter->row_cost;
    const uint64_t weight =
        layer->shape_type == SM_SHP_MULTIPATCH ? 4 : 1; /* Triangles repeat their points. */
    range run = { 0, 0 };
    uint64_t cost = 0;
    for (bool full = false; !full && cut->first + cut->count < cutter->end;) {
        sm_span entries;
        SM_TRY(sm_shp_index_view(&layer->index, cut->first + cut->count, &entries, error));
        size_t most = (size_t)SM_MIN(entries.size / SM_SHP_ENTRY, cutter->end - cut->first - cut->count),
               taken = 0;
        uint32_t *sizes = (void *)sm_buffer_reserve(&cut->sizes, most * sizeof *sizes);
        if (!sizes)
            return sm_fail_memory(error);
        for (; taken < most; taken++) {
            sm_shp_entry entry = sm_shp_entry_of(entries.data + taken * SM_SHP_ENTRY, shp_size);
            uint64_t more = row_cost + weight * entry.size;
            if (cost + more > room && cost)
                break;
            cost += more;
            sizes[taken] = entry.size;
            if (entry.size < SM_SHP_RECORD_HEADER)
                continue;
            if (entry.offset != run.end) {
                add_range(cutter, cut, run);
                run.offset = entry.offset;
            }
            run.end = entry.offset + entry.size;
        }
        cut->sizes.size += taken * sizeof *sizes;
        cut->count += taken;
        full = taken < most;
    }
    cut->cost = cost;
    add_range(cutter, cut, run);
    return sm_buffer_status(&cut->ranges, error);
}

static sm_status gather(sm_member *member, const range *ranges, size_t count, sm_shp_bytes *bytes,
                        sm_error *error)
{
    bytes->size = bytes->copy.size = 0;
    for (size_t i = 0; i < count; i++)
        bytes->size += (size_t)(ranges[i].end - ranges[i].offset);
    bytes->file = count == 1 && !member->packed ? &member->file : NULL;
    bytes->offset = count ? ranges[0].offset : 0;
    if (bytes->file || !bytes->size)
        return SM_OK;
    uint8_t *to = sm_buffer_reserve(&bytes->copy, bytes->size);
    if (!to)
        return sm_fail_memory(error);
    for (size_t i = 0; i < count; i++) {
        size_t size = (size_t)(ranges[i].end - ranges[i].offset);
        SM_TRY(sm_member_read(member, ranges[i].offset, to, size, error));
        to += size;
    }
    return SM_OK;
}

static sm_status cut_shapes(sm_shp_layer *layer, sm_shp_cutter *cutter, sm_job *job, sm_shp_cut *cut,
                            sm_error *error)
{
    sm_member *shp = &layer->set.files[SM_SHP];
    SM_TRY(walk_index(layer, cutter, job->plan.piece_bytes, cut, error));
    if (cutter->shape_bytes > 4 * shp->size + SM_MIB)
        return sm_fail(error, SM_ERROR_DATA, layer->set.files[SM_SHX].path,
                       "its records overlap, so it is damaged; move the .shx away to read the .shp in order");
    if (cut->count == 1)
        sm_job_note_feature(job, cut->cost, cut->first + 1);
    return gather(shp, (const void *)cut->ranges.data, cut->ranges.size / sizeof(range), &cut->shapes, error);
}

sm_status sm_shp_cut_next(sm_shp_layer *layer, sm_shp_cutter *cutter, sm_job *job, sm_shp_cut *cut,
                          sm_error *error)
{
    cut->sizes.budget = cut->ranges.budget = cut->shapes.copy.budget = cut->rows.copy.budget = &job->budget;
    cut->count = cut->sizes.size = cut->ranges.size = 0;
    cut->first = cutter->next;
    if (cutter->with_shapes) {
        SM_TRY(cut_shapes(layer, cutter, job, cut, error));
    } else {
        cut->count = (size_t)SM_MIN(job->plan.piece_bytes / cutter->row_cost + 1, cutter->end - cut->first);
        cut->cost = cut->count * cutter->row_cost;
    }
    cutter->next += cut->count;

    const sm_dbf_table *table = &layer->table;
    range rows = { table->header_size + cut->first * table->row_size,
                   table->header_size + SM_MIN(cutter->next, table->present_rows) * table->row_size };
    return gather(&layer->set.files[SM_DBF], &rows, cutter->with_rows && rows.offset < rows.end, &cut->rows,
                  error);
}

sm_status sm_shp_bytes_view(sm_shp_bytes *bytes, sm_span *view, sm_error *error)
{
    if (bytes->file)
        return sm_window_view(&bytes->window, bytes->file, bytes->offset, bytes->size, bytes->size, view,
                              error);
    *view = (sm_span){ bytes->copy.data, bytes->size };
    return SM_OK;
}

void sm_shp_bytes_drop(sm_shp_bytes *bytes, size_t keep)
{
    sm_window_close(&bytes->window);
    sm_buffer_reset(&bytes->copy, keep);
}

void sm_shp_cut_free(sm_shp_cut *cut)
{
    sm_shp_bytes_drop(&cut->shapes, 0);
    sm_shp_bytes_drop(&cut->rows, 0);
    sm_buffer_free(&cut->sizes);
    sm_buffer_free(&cut->ranges);
}
