/* Shapes go straight to their files. Cells wait in a spool, a block for each batch, until the widths are
 * known. */
#include <inttypes.h>

#include "shapefile/shapefile.h"
#include "shapefile/write/names.h"
#include "shapefile/write/shapes.h"
#include "shapefile/write/table.h"

#define LARGEST_FILE ((uint64_t)INT32_MAX) /* Esri's programs go no further. */
#define SPOOL_MEMORY (256 * SM_KIB)

/* One field's share of a batch. */
typedef struct {
    sm_buffer cells;
    uint64_t cut_count;
    sm_status status;
} spelled_field;

typedef struct {
    sm_writer base;
    sm_new_set set;
    sm_shp_shapes shapes;
    sm_dbf_plan plan;
    sm_spool blocks; /* As table.h has them. */

    /* For the batch in hand, which may yet prove too much. */
    const sm_batch *batch;
    size_t first, count;
    sm_shp_shapes next_shapes;
    sm_dbf_plan next_plan;
    sm_buffer records, entries, block;
    spelled_field spelled[SM_DBF_MOST_FIELDS];
    bool has_empty;
} shp_writer;

static sm_status open_writer(sm_writer *base, sm_error *error)
{
    static const uint8_t blank[SM_SHP_HEADER_BYTES];
    shp_writer *writer = (shp_writer *)base;
    sm_job *job = base->job;
    writer->records = writer->entries = writer->block = sm_buffer_on(&job->budget);
    for (size_t i = 0; i < SM_DBF_MOST_FIELDS; i++)
        writer->spelled[i].cells = writer->block;
    writer->blocks = sm_spool_on(&job->budget, SPOOL_MEMORY, job->temp_dir);
    writer->shapes = (sm_shp_shapes){ .size = sizeof blank, .extent = SM_EMPTY_EXTENT };
    SM_TRY(sm_new_set_open(&writer->set, base, error));
    SM_TRY(sm_dbf_plan_begin(&writer->plan, base->request.schema, error));
    SM_TRY(sm_dbf_name_fields(&writer->plan, base, error));
    SM_TRY(sm_new_set_append(&writer->set, SM_NEW_SHP, (sm_span){ blank, sizeof blank }, error));
    return sm_new_set_append(&writer->set, SM_NEW_SHX, (sm_span){ blank, sizeof blank }, error);
}

/* ---- The one type of a file ---- */

static uint32_t as_multi(uint32_t code)
{
    return code + (sm_wkb_kind(code) <= SM_WKB_POLYGON ? SM_WKB_MULTIPOINT - SM_WKB_POINT : 0u);
}

static sm_status locate_refusal(const sm_batch *batch, size_t row, sm_error *error)
{
    *(batch->records_are_lines ? &error->line : &error->record) = batch->records[row];
    return SM_ERROR_UNSUPPORTED;
}

static sm_status refuse_type(const shp_writer *writer, uint32_t code, size_t row, sm_error *error)
{
    uint32_t held = writer->next_shapes.code;
    if (sm_wkb_kind(code) == SM_WKB_COLLECTION)
        sm_error_set(error, SM_ERROR_UNSUPPORTED, NULL,
                     "a shapefile cannot hold a GeometryCollection; keep the other rows of one family with "
                     "--geometry-type");
    else
        sm_error_set(error, SM_ERROR_UNSUPPORTED, NULL,
                     "a shapefile holds one type of geometry, but this %s%s follows a %s%s; %s",
                     sm_wkb_kind_name(code), sm_wkb_suffix(code), sm_wkb_kind_name(held), sm_wkb_suffix(held),
                     sm_wkb_kind(as_multi(code)) == sm_wkb_kind(as_multi(held))
                         ? "pass --force-2d, since --geometry-type does not tell them apart"
                         : "write each family by itself, with --geometry-type point, line or polygon");
    return locate_refusal(writer->batch, row, error);
}

static bool lacks_some_z(sm_span wkb)
{
    for (sm_wkb_runs runs = sm_wkb_walk(wkb); sm_wkb_next_run(&runs);)
        for (const uint8_t *vertex = runs.vertices; vertex < runs.at; vertex += runs.stride)
            if (!isfinite(sm_load_f64(vertex + 16)) && !isnan(sm_load_f64(vertex)))
                return true;
    return false;
}

/* Leaves in `next_shapes` the code of the first geometry, or of a multipoint if there will be one. */
static sm_status check_types(shp_writer *writer, sm_error *error)
{
    const sm_batch *batch = writer->batch;
    uint32_t *held = &writer->next_shapes.code, known = writer->base.request.schema->geometry_types;
    for (size_t row = writer->first; batch->schema->has_geometry && row < writer->first + writer->count;
         row++) {
        if (sm_box_is_empty(&batch->boxes[row])) {
            writer->has_empty |= batch->geometry.valid[row];
            continue;
        }
        sm_span wkb = sm_column_get(&batch->geometry, row);
        uint32_t code = sm_load_u32(wkb.data + 1);
        if (sm_wkb_has_z(code) && lacks_some_z(wkb)) {
            sm_error_set(
                error, SM_ERROR_UNSUPPORTED, NULL,
                "a vertex lacks its Z, which a shapefile does not allow; pass --force-2d to drop every Z");
            return locate_refusal(batch, row, error);
        }
        if (code == *held)
            continue;
        if (sm_wkb_kind(code) == SM_WKB_COLLECTION || (*held && as_multi(code) != as_multi(*held)))
            return refuse_type(writer, code, row, error);
        if (!*held || sm_wkb_kind(code) == SM_WKB_MULTIPOINT)
            *held = sm_wkb_kind(code) == SM_WKB_POINT && known & sm_wkb_type_bit(as_multi(code))
                        ? as_multi(code)
                        : code;
    }
    return SM_OK;
}

static sm_shp_shapes with_file_code(sm_shp_shapes shapes)
{
    shapes.code = sm_wkb_kind(shapes.code) > SM_WKB_POINT ? as_multi(shapes.code) : shapes.code;
    return shapes;
}

static sm_status fail_full(shp_writer *writer, const char *extension, sm_error *error)
{
    writer->base.is_full = true;
    return sm_fail(error, SM_ERROR_UNSUPPORTED, writer->base.request.final_path,
                   "after %" PRIu64
                   " rows its %s would pass 2 GiB, the most that a shapefile holds; write several "
                   "into a folder with --partition-size 1G --to shp",
                   writer->shapes.rows, extension);
}

static sm_status append_shapes(shp_writer *writer, sm_error *error)
{
    SM_TRY(sm_new_set_append(&writer->set, SM_NEW_SHP, sm_buffer_span(&writer->records), error));
    SM_TRY(sm_new_set_append(&writer->set, SM_NEW_SHX, sm_buffer_span(&writer->entries), error));
    writer->records.size = writer->entries.size = 0;
    return SM_OK;
}

/* Writes the points so far again, as multipoints. They are first copied aside, since each grows. */
static sm_status promote_points(shp_writer *writer, sm_spool *aside, sm_error *error)
{
    const size_t step = 64 * SM_KIB;
    sm_shp_shapes *shapes = &writer->shapes;
    sm_new_set *set = &writer->set;
    if (shapes->size + shapes->rows * SM_SHP_PROMOTION_BYTES > LARGEST_FILE)
        return fail_full(writer, ".shp", error);
    uint8_t *bytes = sm_buffer_reserve(&writer->block, step);
    if (!bytes)
        return sm_fail_memory(error);
    SM_TRY(sm_output_flush(set->files[SM_NEW_SHP], error));
    for (uint64_t at = SM_SHP_HEADER_BYTES; at < shapes->size; at += step) {
        sm_span part = { bytes, (size_t)SM_MIN(step, shapes->size - at) };
        SM_TRY(sm_file_read_at(sm_output_file(set->files[SM_NEW_SHP]), at, bytes, part.size, error));
        SM_TRY(sm_spool_append(aside, part, error));
    }
    *shapes = (sm_shp_shapes){ writer->next_shapes.code, 0, SM_SHP_HEADER_BYTES, shapes->extent };
    for (size_t role = SM_NEW_SHP; role <= SM_NEW_SHX; role++)
        SM_TRY(sm_output_seek(set->files[role], SM_SHP_HEADER_BYTES, error));
    for (uint64_t at = 0; at < aside->size;) {
        sm_span old = { bytes, (size_t)SM_MIN(step, aside->size - at) };
        SM_TRY(sm_spool_read(aside, at, bytes, old.size, error));
        sm_shp_put_promoted(shapes, &old, &writer->records, &writer->entries);
        at += (size_t)(old.data - bytes);
        SM_TRY(writer->records.failed || writer->entries.failed ? sm_fail_memory(error)
                                                                : append_shapes(writer, error));
    }
    writer->next_shapes = *shapes;
    return SM_OK;
}

static sm_status follow_types(shp_writer *writer, sm_error *error)
{
    sm_job *job = writer->base.job;
    SM_TRY(check_types(writer, error));
    if (sm_wkb_kind(writer->shapes.code) != SM_WKB_POINT || writer->next_shapes.code == writer->shapes.code)
        return SM_OK;
    sm_spool aside = sm_spool_on(&job->budget, SPOOL_MEMORY, job->temp_dir);
    sm_status status = promote_points(writer, &aside, error);
    sm_spool_close(&aside);
    return status;
}

/* ---- Rows ---- */

static sm_status spell_field(shp_writer *writer, size_t field, sm_error *error)
{
    spelled_field *spelled = &writer->spelled[field];
    sm_buffer cells = spelled->cells; /* Copies, as neighbours in these arrays belong to other threads. */
    sm_dbf_needs needs = writer->next_plan.needs[field];
    spelled->cut_count = cells.size = 0;
    sm_status status = sm_dbf_spell(writer->batch, field, writer->first, writer->count, &needs, &cells,
                                    &spelled->cut_count, error);
    spelled->cells = cells;
    writer->next_plan.needs[field] = needs;
    return status;
}

static void format_part(void *context, size_t item, size_t thread)
{
    (void)thread;
    shp_writer *writer = context;
    sm_error found_again;
    if (item) {
        writer->spelled[item - 1].status = spell_field(writer, item - 1, &found_again);
        return;
    }
    sm_shp_shapes shapes = with_file_code(writer->next_shapes);
    sm_shp_put_shapes(&shapes, writer->batch, writer->first, writer->count, &writer->records,
                      &writer->entries);
    shapes.code = writer->next_shapes.code;
    writer->next_shapes = shapes;
}

static uint64_t table_bytes(const sm_dbf_plan *plan, uint64_t rows)
{
    return sm_dbf_header_bytes(plan) + rows * plan->row_bytes + 1;
}

static sm_status keep_rows(shp_writer *writer, sm_error *error)
{
    size_t fields = writer->plan.schema->count, keep = 4 * writer->base.job->plan.piece_bytes;
    sm_buffer *block = &writer->block;
    sm_buffer_u32(block, (uint32_t)writer->count);
    for (size_t i = 0; i < fields; i++)
        sm_buffer_u32(block, (uint32_t)writer->spelled[i].cells.size);
    for (spelled_field *field = writer->spelled; field < writer->spelled + fields; field++) {
        sm_buffer_append(block, field->cells.data, field->cells.size);
        writer->base.counts.repairs[SM_REPAIR_TEXT_CUT] += field->cut_count;
        sm_buffer_reset(&field->cells, keep / fields);
    }
    SM_TRY(sm_buffer_status(block, error));
    SM_TRY(sm_spool_append(&writer->blocks, sm_buffer_span(block), error));
    SM_TRY(append_shapes(writer, error));
    writer->shapes = writer->next_shapes;
    writer->plan = writer->next_plan;
    sm_buffer_reset(&writer->records, keep);
    return SM_OK;
}

static sm_status write_rows(sm_writer *base, const sm_batch *batch, size_t first, size_t count,
                            sm_error *error)
{
    shp_writer *writer = (shp_writer *)base;
    writer->batch = batch;
    writer->first = first;
    writer->count = count;
    writer->next_shapes = writer->shapes;
    writer->next_plan = writer->plan;
    writer->records.size = writer->entries.size = writer->block.size = 0;
    SM_TRY(follow_types(writer, error));
    sm_workers_for_each(base->job->workers, 1 + writer->plan.schema->count, format_part, writer);
    SM_TRY(sm_buffer_status(&writer->records, error));
    SM_TRY(sm_buffer_status(&writer->entries, error));
    for (size_t i = 0; i < writer->plan.schema->count; i++)
        if (writer->spelled[i].status != SM_OK)
            SM_TRY(spell_field(writer, i, error));
    sm_dbf_plan_settle(&writer->next_plan);
    if (writer->next_shapes.size > LARGEST_FILE)
        return fail_full(writer, ".shp", error);
    if (table_bytes(&writer->next_plan, writer->next_shapes.rows) > LARGEST_FILE)
        return fail_full(writer, ".dbf", error);
    return keep_rows(writer, error);
}

/* ---- The end ---- */

static sm_status write_table(shp_writer *writer, sm_error *error)
{
    sm_dbf_plan_settle(&writer->plan);
    sm_dbf_plan_warn(&writer->plan, writer->base.job);
    SM_TRY(sm_dbf_write_table(&writer->set, &writer->plan, &writer->blocks, writer->shapes.rows, error));
    sm_spool_close(&writer->blocks);
    return sm_new_set_append(&writer->set, SM_NEW_CPG, sm_span_of("UTF-8"), error);
}

static sm_status write_prj(shp_writer *writer, sm_error *error)
{
    sm_job *job = writer->base.job;
    const sm_crs *crs = &writer->base.request.schema->crs;
    char *text;
    SM_TRY(sm_crs_to_prj(job, crs, &text, error));
    if (writer->base.request.schema->epoch != 0)
        sm_job_warn(job, "the coordinate epoch is dropped, as a .prj has no place for it");
    if (!text && crs->projjson)
        sm_job_warn(
            job, "there is no .prj, as its WKT cannot describe this CRS; reproject with --to-crs to get one");
    sm_status status = text ? sm_new_set_append(&writer->set, SM_NEW_PRJ, sm_span_of(text), error) : SM_OK;
    sm_free(&job->budget, text);
    return status;
}

static sm_status finish(sm_writer *base, sm_error *error)
{
    shp_writer *writer = (shp_writer *)base;
    uint32_t known = base->request.schema->geometry_types;
    if (!writer->shapes.code && known && !(known & SM_WKB_EVERY_DIMENSION << SM_WKB_COLLECTION))
        writer->shapes.code =
            sm_wkb_code_of_bit((unsigned)__builtin_ctz(known)); /* An empty layer has a type too. */
    sm_shp_shapes shapes = with_file_code(writer->shapes);
    for (size_t role = SM_NEW_SHP; role <= SM_NEW_SHX; role++) {
        uint8_t header[SM_SHP_HEADER_BYTES];
        sm_output *file = writer->set.files[role];
        SM_TRY(sm_output_flush(file, error)); /* The table can use the memory that this frees. */
        sm_shp_put_header(&shapes, sm_output_position(file), header);
        SM_TRY(sm_output_patch(file, 0, (sm_span){ header, sizeof header }, error));
    }
    if (writer->has_empty)
        sm_job_warn(base->job, "empty geometries become null, as a shapefile has no others");
    SM_TRY(write_table(writer, error));
    SM_TRY(write_prj(writer, error));
    return sm_new_set_finish(&writer->set, error);
}

static sm_status predict_size(sm_writer *base, uint64_t *size, sm_error *error)
{
    (void)error;
    shp_writer *writer = (shp_writer *)base;
    *size = writer->shapes.size + sm_output_position(writer->set.files[SM_NEW_SHX]) +
            table_bytes(&writer->plan, writer->shapes.rows);
    return SM_OK;
}

static void close_writer(sm_writer *base)
{
    shp_writer *writer = (shp_writer *)base;
    sm_new_set_close(&writer->set);
    sm_spool_close(&writer->blocks);
    sm_buffer_free(&writer->records);
    sm_buffer_free(&writer->entries);
    sm_buffer_free(&writer->block);
    for (size_t i = 0; i < SM_DBF_MOST_FIELDS; i++)
        sm_buffer_free(&writer->spelled[i].cells);
}

const sm_writer_ops sm_shapefile_writer = {
    .writer_size = sizeof(shp_writer),
    .open = open_writer,
    .write = write_rows,
    .finish = finish,
    .predict_size = predict_size,
    .close = close_writer,
    .publish_sidecars = sm_new_set_publish,
    .list_files = sm_new_set_list_files,
};
