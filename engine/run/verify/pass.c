/* Reading one side, and holding each file of the output to what it says of itself. */
#include <inttypes.h>

#include "io/path.h"
#include "model/curves.h"
#include "model/hive.h"
#include "run/verify/check.h"

static bool range_holds(double low, double high, double least, double greatest, bool exactly)
{
    if (low > high || (least > greatest && !exactly)) /* Nothing is declared, or there is nothing to hold. */
        return true;
    return exactly ? low == least && high == greatest : low <= least && high >= greatest;
}

static sm_status check_types(const sm_reader *reader, const sm_extent *found, bool exactly, sm_error *error)
{
    uint64_t declared = reader->declared_extent.types;
    uint64_t undeclared = found->types & ~declared, absent = exactly ? declared & ~found->types : 0;
    if (!declared || (!undeclared && !absent))
        return SM_OK;
    uint32_t code = sm_wkb_code_of_bit((unsigned)__builtin_ctzll(undeclared ? undeclared : absent));
    return sm_fail(error, SM_ERROR_MISMATCH, reader->path,
                   undeclared ? "it holds a %s%s, which is not among the geometry types that it declares"
                              : "it declares the geometry type %s%s, but holds none",
                   sm_wkb_kind_name(code), sm_wkb_suffix(code));
}

static sm_status check_declarations(const sm_reader *reader, const sm_counts *counts, const sm_extent *found,
                                    sm_error *error)
{
    uint64_t rows = counts->rows_out + counts->rows_deleted;
    if (reader->declares_rows && reader->declared_rows != rows)
        return sm_fail(error, SM_ERROR_MISMATCH, reader->path,
                       "it declares %" PRIu64 " rows, but holds %" PRIu64, reader->declared_rows, rows);
    /* Others may declare more than they hold. We declare exactly that, wherever we declare an extent. */
    bool exactly = reader->recorded && reader->declares_extent;
    SM_TRY(check_types(reader, found, exactly, error));
    const sm_extent *declared = &reader->declared_extent;
    sm_box held = reader->has_curves ? sm_curves_inner_box(found->box) : found->box;
    const sm_box *outer = &declared->box, *inner = &held;
    if (!reader->declares_extent ||
        (range_holds(outer->xmin, outer->xmax, inner->xmin, inner->xmax, exactly) &&
         range_holds(outer->ymin, outer->ymax, inner->ymin, inner->ymax, exactly) &&
         range_holds(declared->zmin, declared->zmax, found->zmin, found->zmax, exactly) &&
         range_holds(declared->mmin, declared->mmax, found->mmin, found->mmax, exactly)))
        return SM_OK;
    return sm_fail(
        error, SM_ERROR_MISMATCH, reader->path,
        "the extent that it declares does not match its geometries; converting it gives a true one");
}

/* The output's schema was noted before any row was read, so it has to widen along with the next pass's. */
static sm_status widen(sm_verify_pass *pass, sm_source *source, sm_error *error)
{
    sm_widenings *widenings = &pass->check->widenings[pass->side];
    sm_schema *noted = &pass->check->schemas[SM_SIDE_OUTPUT];
    SM_TRY(sm_source_scan(source, widenings, error));
    for (size_t i = 0; pass->side == SM_SIDE_OUTPUT && i < noted->count; i++) {
        sm_field *field = &noted->fields[i];
        const sm_field *wider = sm_schema_find(&widenings->fields, sm_span_of(sm_field_source_name(field)));
        if (wider && !field->pinned)
            SM_TRY(sm_field_widen(noted->budget, field, wider, error));
    }
    return SM_OK;
}

/* The source's rings are wound as the writer wound them, and the output's are wound back if it turned them.
 */
static sm_status digest(sm_verification *check, bool winds, const sm_batch *batch, sm_buffer *scratch,
                        sm_error *error)
{
    if (winds && batch->schema->has_geometry)
        sm_wkb_orient(batch->geometry.bytes.data, batch->geometry.bytes.size);
    return sm_digest_batch(&check->digest, batch, scratch, error);
}

static sm_status digest_source(void *context, const sm_batch *batch, sm_buffer *scratch, sm_error *error)
{
    sm_verification *check = context;
    return digest(check, check->losses.loses_winding, batch, scratch, error);
}

static sm_status digest_output(void *context, const sm_batch *batch, sm_buffer *scratch, sm_error *error)
{
    sm_verification *check = context;
    return digest(check, check->losses.winds_clockwise, batch, scratch, error);
}

static sm_status read_batches(sm_verify_pass *pass, sm_source *source, sm_error *error)
{
    sm_verification *check = pass->check;
    sm_iterator *iterator = sm_source_iterator(source);
    bool is_output = pass->side == SM_SIDE_OUTPUT;
    const char *phase = !is_output ? "reading the source" : "verifying";
    sm_extent extent = SM_EMPTY_EXTENT;
    if (pass->visit)
        sm_source_prepare_with(source, is_output ? digest_output : digest_source, check);
    while (!pass->is_done) {
        const sm_batch *batch;
        sm_status status = iterator->next(iterator, &batch, error);
        if (status == SM_REDO)
            SM_TRY(widen(pass, source, error));
        SM_TRY(status);
        if (!batch) {
            sm_counts_add(&check->counts[pass->side], &iterator->counts);
            return is_output ? check_declarations(sm_source_reader(source), &iterator->counts, &extent, error)
                             : SM_OK;
        }
        pass->path = sm_source_reader(source)->path;
        if (is_output)
            sm_batch_extend(batch, 0, batch->rows, &extent);
        if (pass->visit)
            SM_TRY(pass->visit(pass, batch, (const uint64_t *)sm_source_scratch(source).data, error));
        pass->rows += batch->rows;
        SM_TRY(sm_job_progress(pass->job, phase, pass->rows,
                               is_output && check->is_dataset ? -1 : iterator->fraction, error));
    }
    return SM_OK;
}

static sm_status read_file(sm_verify_pass *pass, const sm_input *file, sm_error *error)
{
    const char *path = file->path;
    sm_verification *check = pass->check;
    /* A table with no geometry is text all through, whatever its columns look like. */
    bool is_verbatim =
        check->has_source && check->format->is_text && !check->schemas[SM_SIDE_SOURCE].has_geometry;
    sm_source_request request = { .input = *file,
                                  .from = check->format->name,
                                  .target = is_verbatim ? check->format : NULL,
                                  .widenings = &check->widenings[SM_SIDE_OUTPUT],
                                  .is_verifying = true,
                                  .takes_any_vertex = check->source.takes_any_vertex };
    sm_source *source;
    const sm_container *root = sm_job_root_of(pass->job, path);
    sm_member_facts facts;
    SM_TRY(root->ops->inspect(root, path, &facts, error));
    check->files++;
    check->bytes += facts.size;
    SM_TRY(sm_source_open(pass->job, &request, &source, error));
    sm_buffer levels = sm_buffer_on(&check->job->budget);
    sm_hive_read_levels(check->is_dataset ? path : "", &levels);
    sm_status status = sm_buffer_status(&levels, error);
    if (status == SM_OK)
        status = sm_verify_adopt_file(check, path, sm_source_iterator(source)->schema,
                                      sm_buffer_span(&levels), error);
    if (status == SM_OK)
        status = read_batches(pass, source, error);
    sm_source_close(source); /* Before the levels, which its tasks read. */
    sm_buffer_free(&levels);
    return status;
}

static sm_status read_sources(sm_verify_pass *pass, sm_error *error)
{
    sm_verification *check = pass->check;
    sm_source_request request = check->source;
    request.output = check->path;
    request.target = check->format;
    request.widenings = &check->widenings[SM_SIDE_SOURCE];
    sm_source *source;
    SM_TRY(sm_source_open(pass->job, &request, &source, error));
    sm_status status = sm_verify_adopt_source(check, sm_source_iterator(source)->schema, error);
    if (status == SM_OK)
        status = read_batches(pass, source, error);
    sm_source_close(source);
    return status;
}

static sm_status read_side(sm_verify_pass *pass, sm_error *error)
{
    sm_verification *check = pass->check;
    check->counts[pass->side] = (sm_counts){ 0 };
    pass->rows = 0;
    if (pass->side == SM_SIDE_SOURCE)
        return read_sources(pass, error);
    check->files = check->bytes = 0;
    if (!check->is_dataset)
        return read_file(pass, &check->output, error);
    sm_buffer storage = sm_buffer_on(&check->job->budget);
    sm_status status = SM_OK;
    for (size_t i = 0; status == SM_OK && !pass->is_done && i < check->files_in_folder.count; i++) {
        sm_input file;
        if ((status = sm_input_list_get(&check->files_in_folder, i, &storage, &file, error)) == SM_OK)
            status = read_file(pass, &file, error);
    }
    sm_buffer_free(&storage);
    return status;
}

sm_status sm_verify_run_pass(sm_verify_pass *pass, sm_error *error)
{
    sm_verification *check = pass->check;
    sm_job job;
    sm_status status =
        sm_job_begin_child(&job, check->job, &check->options[pass->side], check->job->file, false, error);
    job.warns_for = check->job;
    job.file = check->path;
    pass->job = &job;
    if (status == SM_OK)
        status = read_side(pass, error);
    pass->job = NULL;
    sm_status ended = sm_job_end(&job, status, error);
    return status == SM_REDO ? status : ended;
}
