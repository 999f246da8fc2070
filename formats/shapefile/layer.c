#include "shapefile/layer.h"

#include <inttypes.h>

static uint64_t stated_size(const sm_shp_layer *layer)
{
    return 2 * (uint64_t)sm_load_u32_big(layer->header + 24);
}

static sm_status open_shapes(sm_shp_layer *layer, sm_error *error)
{
    sm_member *shp = &layer->set.files[SM_SHP];
    SM_TRY(sm_member_read(shp, 0, layer->header, sizeof layer->header, error));
    if (sm_load_u32_big(layer->header) != SM_SHP_FILE_CODE)
        return sm_fail(error, SM_ERROR_DATA, shp->path,
                       "it does not start as a shapefile does; check what the file holds");
    if (shp->size > SM_SHP_MAX_SIZE)
        return sm_fail(
            error, SM_ERROR_UNSUPPORTED, shp->path,
            "it is larger than 8 GiB, which is as far as a .shx can point; export it in several parts");
    return sm_shp_index_open(&layer->index, layer->job, shp, &layer->set.files[SM_SHX], stated_size(layer),
                             error);
}

/* The header's type can be stale, or unset. The first two shapes overrule it if they agree. */
static sm_status settle_type(sm_shp_layer *layer, sm_error *error)
{
    sm_member *shp = &layer->set.files[SM_SHP];
    uint32_t stated = sm_load_u32(layer->header + 32), found[2] = { 0 };
    size_t count = 0;
    for (uint64_t record = 0; record < layer->count && count < 2 && !(count && found[0] == stated);
         record++) {
        sm_span entries;
        SM_TRY(sm_shp_index_view(&layer->index, record, &entries, error));
        sm_shp_entry entry = sm_shp_entry_of(entries.data, shp->size);
        if (entry.size <= SM_SHP_RECORD_HEADER + 4)
            continue;
        SM_TRY(sm_member_read(shp, entry.offset + SM_SHP_RECORD_HEADER, &found[count], 4, error));
        count += found[count] != SM_SHP_NULL;
    }
    sm_member_rewind(shp);
    bool overruled = count && (count == 1 || found[0] == found[1] || !stated) && sm_shp_type_name(found[0]);
    layer->shape_type = overruled ? found[0] : stated;
    if (!sm_shp_type_name(layer->shape_type))
        return sm_fail(error, SM_ERROR_DATA, shp->path,
                       "there is no shape type %" PRIu32 ", so it is damaged; export it again", stated);
    return SM_OK;
}

static sm_status open_table(sm_shp_layer *layer, sm_schema *schema, sm_counts *counts, sm_error *error)
{
    sm_buffer cpg = sm_buffer_on(schema->budget);
    sm_status status = sm_shp_set_read_text(&layer->set, SM_CPG, &cpg, error);
    if (status == SM_OK)
        status = sm_dbf_table_open(&layer->table, layer->job, &layer->set.files[SM_DBF], sm_buffer_span(&cpg),
                                   schema, counts, error);
    sm_buffer_free(&cpg);
    return status;
}

/* Shape N belongs to row N, so the counts must agree. A header may be stale, but then a size must agree. */
static sm_status settle_count(sm_shp_layer *layer, sm_job *job, sm_error *error)
{
    const sm_shp_index *index = &layer->index;
    const sm_dbf_table *table = &layer->table;
    const char *dbf = layer->set.files[SM_DBF].path, *shx = layer->set.files[SM_SHX].path;
    uint64_t stated = table->stated_rows, present = table->present_rows;
    if (layer->has_shapes)
        layer->count = index->count;
    else if (stated)
        layer->count = stated;
    else
        layer->count = present;
    if (dbf && index->stated_count == stated && stated == present && stated < index->count) {
        sm_job_warn(job,
                    "%s: it has room for %" PRIu64 " records, but its header and the .dbf agree on %" PRIu64
                    "; the rest is ignored",
                    shx, index->count, stated);
        layer->count = stated;
    }
    layer->has_rows = dbf && table->row_size && (layer->count == stated || layer->count == present);
    if (!layer->has_rows && index->stated_count > index->count &&
        (!table->field_count || index->stated_count == stated))
        return sm_fail(error, SM_ERROR_DATA, shx,
                       "it is truncated: it lists %" PRIu64 " of %" PRIu64
                       " records; move the .shx away to read the .shp in order",
                       index->count, index->stated_count);
    if (!layer->has_rows && table->field_count)
        return sm_fail(error, SM_ERROR_DATA, dbf,
                       "it has %" PRIu64 " records (%" PRIu64 " by its size) but the .shp has %" PRIu64
                       ", so they cannot be paired; export the set again, or move the .dbf away to convert "
                       "the shapes alone",
                       stated, present, layer->count);
    if (!layer->has_rows) {
        layer->count = index->count;
        return SM_OK;
    }
    /* Rows that were cut off can be skipped one by one only while a .shp vouches for their number. */
    if (present < layer->count && (!layer->has_shapes || !sm_job_has(job, SM_SKIP_BAD_ROWS)))
        return sm_fail(error, SM_ERROR_DATA, dbf,
                       "it is truncated: it holds %" PRIu64 " of its %" PRIu64
                       " records; fetch or export it again",
                       present, stated);
    if (present >= layer->count && present != stated)
        sm_job_warn(job,
                    "%s: its header says %" PRIu64 " records and its size %" PRIu64 "; reading %" PRIu64 "%s",
                    dbf, stated, present, layer->count, layer->has_shapes ? ", as in the .shp" : "");
    return SM_OK;
}

sm_status sm_shp_layer_open_dataset(sm_shp_layer *layer, sm_job *job, const sm_dataset *dataset,
                                    sm_schema *schema, sm_counts *counts, sm_error *error)
{
    layer->job = job;
    SM_TRY(sm_shp_set_open(&layer->set, job, dataset, error));
    layer->has_shapes = schema->has_geometry = layer->set.files[SM_SHP].path != NULL;
    if (layer->has_shapes)
        SM_TRY(open_shapes(layer, error));
    if (layer->set.files[SM_DBF].path)
        SM_TRY(open_table(layer, schema, counts, error));
    else
        sm_job_warn(job, "%s: there is no .dbf beside it, so the shapes have no attributes",
                    layer->set.files[SM_SHP].path);
    SM_TRY(settle_count(layer, job, error));
    return layer->has_shapes ? settle_type(layer, error) : SM_OK;
}

sm_status sm_shp_layer_open(sm_shp_layer *layer, sm_job *job, const char *path, const char *name,
                            sm_schema *schema, sm_counts *counts, sm_error *error)
{
    SM_TRY(sm_shp_locate(&layer->location, job, path, name, error));
    return sm_shp_layer_open_dataset(layer, job, &layer->location.dataset, schema, counts, error);
}

sm_status sm_shp_layer_finish(sm_shp_layer *layer, uint64_t end, sm_error *error)
{
    sm_member *shp = &layer->set.files[SM_SHP];
    uint8_t number[4];
    if (end + SM_SHP_RECORD_HEADER < SM_MIN(shp->size, stated_size(layer))) {
        SM_TRY(sm_member_read(shp, end, number, sizeof number, error));
        if (sm_load_u32_big(number) == layer->count + 1)
            sm_job_warn(layer->job,
                        "%s: more records seem to follow the %" PRIu64 " that the .shx lists; "
                        "move the .shx away to read them",
                        shp->path, layer->count);
    }
    return sm_shp_set_finish(&layer->set, error);
}

void sm_shp_layer_close(sm_shp_layer *layer, sm_budget *budget)
{
    sm_free(budget, layer->table.fields);
    sm_shp_index_close(&layer->index);
    sm_shp_set_close(&layer->set);
    sm_shp_location_close(&layer->location);
}
