#include "run/boundaries.h"

#include <xxhash.h>

#include "io/path.h"
#include "io/window.h"
#include "model/geometry/parts.h"
#include "model/settings.h"
#include "run/inputs/admission.h"
#include "run/inputs/find.h"
#include "run/inputs/inputs.h"

typedef struct {
    const char *option, *path;
    sm_boundary *boundary;
    sm_job job; /* It has none of the options that are meant for the inputs. */
    sm_inputs inputs;
    sm_piece *piece;
    sm_batch batch;
    double fraction; /* Of the file, by the last piece whose polygons were kept; 0 if that is unknown. */
} boundary_reader;

static sm_status keep_polygons(const sm_batch *batch, sm_buffer *into, sm_error *error)
{
    size_t held = into->capacity;
    for (size_t row = 0; row < batch->rows; row++) {
        sm_span rest = sm_column_get(&batch->geometry, row), part;
        while (batch->fates[row] == SM_ROW_KEPT && sm_wkb_next_part(&rest, &part)) {
            bool is_wanted = sm_wkb_is_polygonal(sm_wkb_code(part)) && !sm_wkb_is_empty(part);
            if (is_wanted && sm_buffer_reserve(into, part.size))
                into->size += sm_wkb_flatten(part, false, into->data + into->size);
        }
    }
    if (into->size > SM_MAX_VALUE_BYTES)
        return sm_fail(error, SM_ERROR_UNSUPPORTED, NULL,
                       "its polygons are over %zu MiB; make a lighter copy with --simplify",
                       SM_MAX_VALUE_BYTES / SM_MIB);
    /* They are in the parent's budget, but share one ceiling with the reader. */
    return sm_budget_take(&batch->job->budget, into->capacity - held) ? sm_buffer_status(into, error)
                                                                      : sm_fail_memory(error);
}

/* No column is read, so no type can widen, and one pass on one thread will do. */
static sm_status read_pieces(void *context, sm_error *error)
{
    boundary_reader *reading = context;
    sm_inputs *inputs = &reading->inputs;
    sm_reader *reader = inputs->reader;
    if (!(reading->piece = sm_alloc(&reading->job.budget, reader->ops->piece_size)))
        return sm_fail_memory(error);
    for (;;) {
        *reading->piece = (sm_piece){ .fraction = -1 };
        SM_TRY(reader->ops->claim(reader, reading->piece, error));
        if (reading->piece->at_end)
            return SM_OK;
        SM_TRY(sm_binding_begin_batch(&inputs->binding, &reading->job, &reading->batch, error));
        reading->batch.records_are_lines = reader->records_are_lines;
        SM_TRY(reader->ops->decode(reader, reading->piece, &reading->batch, error));
        SM_TRY(sm_binding_apply(&inputs->binding, &reading->batch, error));
        SM_TRY(sm_stages_apply(inputs->stages, 0, &reading->batch, error));
        SM_TRY(keep_polygons(&reading->batch, &reading->boundary->polygons, error));
        reading->fraction = SM_MAX(reading->piece->fraction, 0);
    }
}

/* The files of a folder may be one table in pieces. Layers are apart for a reason, so only one may count. */
static sm_status take_crs(boundary_reader *reading, bool is_first, sm_error *error)
{
    sm_boundary *boundary = reading->boundary;
    const sm_crs *crs = &reading->inputs.geometry.crs;
    if (is_first)
        return sm_crs_copy(boundary->polygons.budget, crs, &boundary->crs, error);
    if (reading->inputs.input.format->splits_tables && sm_crs_equal(crs, &boundary->crs))
        return SM_OK;
    return sm_fail(
        error, SM_ERROR_DATA, reading->path,
        "several of its layers have polygons; convert the one for --%s to a file of its own, with --layer",
        reading->option);
}

static sm_status read_layer(boundary_reader *reading, const sm_input *input, sm_error *error)
{
    sm_inputs *inputs = &reading->inputs;
    size_t before = reading->boundary->polygons.size;
    sm_source_request request = { .input = *input, .is_geometry_only = true };
    sm_status status = sm_inputs_open(inputs, &reading->job, &request, error);
    if (status == SM_OK && inputs->geometry.has_geometry)
        status = sm_window_guard(read_pieces, reading, error);
    sm_batch_free(&reading->batch);
    sm_piece_free(inputs->reader, reading->piece);
    reading->piece = NULL;
    if (status == SM_OK && inputs->geometry.has_geometry)
        status = sm_inputs_finish(inputs, error);
    if (status == SM_OK && reading->boundary->polygons.size > before)
        status = take_crs(reading, before == 0, error);
    sm_inputs_close(inputs);
    return status;
}

static sm_status read_layers(boundary_reader *reading, sm_error *error)
{
    sm_input_list list = { 0 };
    sm_buffer storage = sm_buffer_on(&reading->job.budget);
    sm_input_query query = { .paths = &reading->path, .count = 1, .all_layers = true };
    sm_status status = sm_input_list_find(&list, &reading->job, &query, error);
    for (size_t i = 0; status == SM_OK && i < list.count; i++) {
        sm_input input;
        if ((status = sm_input_list_get(&list, i, &storage, &input, error)) == SM_OK)
            status = read_layer(reading, &input, error);
    }
    sm_buffer_free(&storage);
    sm_input_list_free(&list);
    return status;
}

/* The advice in a reader's message is about options, which do not reach this file. */
static sm_status blame_option(const boundary_reader *reading, sm_status status, sm_error *error)
{
    if (status == SM_OK || status == SM_CANCELLED)
        return status;
    sm_error_locate(error, reading->path, 0);
    if (status == SM_ERROR_MEMORY)
        return status;
    sm_error fault = *error;
    sm_error_set(&fault, status, NULL, "%s (this is the file of --%s, to which no other option applies)",
                 error->cause, reading->option);
    if (!strstr(error->cause, reading->option))
        memcpy(error->cause, fault.cause, sizeof error->cause);
    return status;
}

/* For the advice on --memory. Either job may be the one that has to give it. */
static void note_size(boundary_reader *reading, sm_job *job, sm_status status)
{
    uint64_t size = reading->boundary->polygons.size;
    if (status != SM_OK && reading->fraction > 0)
        size = (uint64_t)((double)size / reading->fraction);
    job->boundary_bytes += SM_MAX(size, reading->job.largest_feature);
    reading->job.boundary_bytes = job->boundary_bytes;
}

static sm_status read_file(sm_job *job, const char *option, const char *path, sm_boundary *boundary,
                           sm_error *error)
{
    if (sm_path_is_pipe(path))
        return sm_fail(error, SM_ERROR_USAGE, NULL, "--%s needs a file, not a pipe", option);
    SM_TRY(sm_admit_path(job, &path, NULL, error));
    const sm_options *given = &job->options;
    sm_options options = { .struct_size = sizeof options,
                           .threads = 1,
                           .memory = given->memory,
                           .temp_dir = given->temp_dir,
                           .context = given->context,
                           .allocate = given->allocate,
                           .release = given->release };
    boundary_reader reading = { .option = option, .path = path, .boundary = boundary };
    sm_status status = sm_job_begin_child(&reading.job, job, &options, job->file, false, error);
    if (status == SM_OK)
        status = read_layers(&reading, error);
    note_size(&reading, job, status);
    SM_TRY(blame_option(&reading, sm_job_end(&reading.job, status, error), error));
    if (!boundary->polygons.size)
        return sm_fail(error, SM_ERROR_DATA, path, "has no polygon, and --%s needs at least one", option);
    return SM_OK;
}

static sm_status put_box(const char *option, const double box[4], sm_buffer *into, sm_error *error)
{
    double west = box[0], south = box[1], east = box[2], north = box[3];
    if (!(west < east && south < north))
        return sm_fail(error, SM_ERROR_USAGE, NULL,
                       "a box for --%s is west,south,east,north, with west < east and south < north", option);
    const double ring[][2] = {
        { west, south }, { east, south }, { east, north }, { west, north }, { west, south }
    };
    sm_wkb_set_count(into, sm_wkb_begin(into, SM_WKB_POLYGON), 1);
    sm_buffer_u32(into, SM_COUNT(ring));
    sm_buffer_append(into, ring, sizeof ring);
    return sm_buffer_status(into, error);
}

static sm_status read_boundary(sm_job *job, const char *option, const char *value, sm_boundary *boundary,
                               uint64_t *fingerprint, sm_error *error)
{
    double box[4];
    boundary->polygons = sm_buffer_on(&job->budget);
    boundary->is_typed_box = sm_parse_box(value, box);
    SM_TRY(boundary->is_typed_box ? put_box(option, box, &boundary->polygons, error)
                                  : read_file(job, option, value, boundary, error));
    const char *crs = boundary->crs.projjson ? boundary->crs.projjson : "";
    *fingerprint = XXH3_64bits_withSeed(crs, strlen(crs), *fingerprint);
    *fingerprint = XXH3_64bits_withSeed(boundary->polygons.data, boundary->polygons.size, *fingerprint);
    return SM_OK;
}

sm_status sm_boundaries_read(sm_job *job, sm_boundaries *boundaries, sm_error *error)
{
    const sm_options *options = &job->options;
    if (options->intersects)
        SM_TRY(read_boundary(job, "intersects", options->intersects, &boundaries->intersects,
                             &boundaries->fingerprint, error));
    if (options->clip)
        SM_TRY(read_boundary(job, "clip", options->clip, &boundaries->clip, &boundaries->fingerprint, error));
    return SM_OK;
}

void sm_boundaries_free(sm_job *job, sm_boundaries *boundaries)
{
    sm_buffer_free(&boundaries->intersects.polygons);
    sm_buffer_free(&boundaries->clip.polygons);
    sm_crs_free(&job->budget, &boundaries->intersects.crs);
    sm_crs_free(&job->budget, &boundaries->clip.crs);
}

sm_status sm_boundaries_add_fingerprint(sm_job *job, uint64_t *sum, sm_error *error)
{
    sm_boundaries boundaries = { 0 };
    sm_status status = sm_boundaries_read(job, &boundaries, error);
    *sum += boundaries.fingerprint;
    sm_boundaries_free(job, &boundaries);
    return status;
}
