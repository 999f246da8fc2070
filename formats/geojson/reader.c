/* The reader's sequential half: it opens the input and cuts it into pieces. */
#include "geojson/input.h"

#include <inttypes.h>

#include "geojson/geojson.h"

/* Past this, a column for each rare tag makes the output many times larger and slower than a map does. */
#define MAX_SPARSE_COLUMNS ((size_t)512)
#define SPARSE_RATIO 16

/* An archive or a folder often has a .json that only describes its data. */
static sm_status identify(sm_job *job, const sm_container *container, const char *member,
                          sm_identity *identity, sm_error *error)
{
    static const char *const signs[] = { "\"Feature", "\"features\"", "\"geometry\"", "\"coordinates\"" };
    bool is_local_file = container == &sm_file_system && !identity->is_format_given;
    if (!(container->is_archive || is_local_file) || !sm_path_has_extension(member, "json"))
        return SM_OK;
    uint8_t text[8 * SM_KIB];
    size_t size;
    SM_TRY(sm_stream_peek(&job->budget, container, member, text, sizeof text, &size, error));
    identity->rank = SM_RANK_DOUBTFUL;
    for (size_t i = 0; i < SM_COUNT(signs); i++)
        if (!size || sm_memmem(text, size, signs[i], strlen(signs[i])))
            identity->rank = SM_RANK_GENERIC;
    return SM_OK;
}

static sm_status open_input(sm_reader *reader, const sm_read_request *request, sm_error *error)
{
    sm_geojson_input *input = (sm_geojson_input *)reader;
    sm_job *job = reader->job;
    input->fields.slots = sm_buffer_on(&job->budget);
    input->selects_columns = job->options.columns || job->options.rest_as_map;
    if (!job->options.crs)
        input->crs = (sm_geojson_code){ SM_GEOJSON_WGS84 };
    SM_TRY(sm_geojson_splitter_open(&input->splitter, job, request, error));

    const sm_file *file = sm_stream_file(input->splitter.stream);
    reader->is_stream = file->is_stream;
    reader->typing = SM_TYPES_GUESSED;
    reader->has_open_schema = reader->schema.has_geometry = true;
    return sm_geojson_sample(input, request, error);
}

static sm_status start(sm_reader *reader, sm_error *error)
{
    sm_geojson_input *input = (sm_geojson_input *)reader;
    const sm_schema *wanted = reader->wanted;
    input->twins = sm_alloc_array(&reader->job->budget, wanted->count, sizeof *input->twins);
    if (!input->twins || !sm_geojson_names_reset(&input->fields, 2 * wanted->count))
        return sm_fail_memory(error);
    input->rest = SIZE_MAX;
    for (size_t i = wanted->count; i--;) {
        sm_span key = sm_span_of(sm_field_source_name(&wanted->fields[i]));
        sm_geojson_name *slot = sm_geojson_names_slot(&input->fields, key);
        input->twins[i] = slot->name.data ? slot->number : SIZE_MAX;
        if (wanted->fields[i].role == SM_ROLE_REST)
            input->rest = i;
        else
            *slot = (sm_geojson_name){ key, i };
    }
    return SM_OK;
}

static uint64_t next_record(const sm_geojson_input *input)
{
    const sm_geojson_state *state = &input->splitter.state;
    return input->base.records_are_lines ? state->line : state->features + 1;
}

static sm_status locate(const sm_geojson_input *input, sm_status status, sm_error *error)
{
    *(input->base.records_are_lines ? &error->line : &error->record) = next_record(input);
    return status;
}

static sm_status gather_items(sm_geojson_input *input, sm_geojson_piece *piece, sm_error *error)
{
    sm_geojson_splitter *splitter = &input->splitter;
    sm_job *job = input->base.job;
    /* Rows of a wide, sparse table take more room in a batch than as text. */
    size_t limit = job->plan.piece_bytes,
           most_rows = limit / 2 / (input->base.row_cost + sizeof(sm_geojson_item)) + 1;
    for (size_t rows = 0; !input->finished && splitter->state.at < limit && rows < most_rows;) {
        sm_geojson_item item;
        sm_status status = sm_geojson_split(splitter, &item, error);
        if (status == SM_ERROR_DATA) { /* Faults in the features before it are to be reported first. */
            piece->damage = *error;
            piece->damage.record = next_record(input);
            input->finished = true;
            if (sm_job_has(job, SM_SKIP_BAD_ROWS))
                sm_job_warn(job,
                            "%s: nothing can be read after %" PRIu64
                            " features; all the rest counts as one skipped row",
                            sm_input_label(input->base.path), splitter->state.features);
        } else if (status != SM_OK) {
            return locate(input, status, error);
        } else if (item.kind == SM_ITEM_FEATURE) {
            sm_buffer_append(&piece->items, &item, sizeof item);
            if (!rows++ || item.end - item.start > limit)
                piece->base.record = input->base.records_are_lines ? item.line : item.number;
        } else if (item.kind == SM_ITEM_CRS && input->crs.text[0]) {
            SM_TRY(sm_geojson_crs_check(sm_geojson_item_text(&splitter->text, &item), &input->crs, error));
        } else {
            input->finished = item.kind == SM_ITEM_END;
        }
    }
    return sm_buffer_status(&piece->items, error);
}

static sm_status claim(sm_reader *reader, sm_piece *base, sm_error *error)
{
    sm_geojson_input *input = (sm_geojson_input *)reader;
    sm_geojson_piece *piece = (sm_geojson_piece *)base;
    if (!input->selects_columns && reader->wanted->count > MAX_SPARSE_COLUMNS &&
        reader->wanted->count > SPARSE_RATIO * input->properties_per_feature)
        return sm_fail(error, SM_ERROR_UNSUPPORTED, NULL, SM_GEOJSON_TOO_MANY_KEYS, MAX_SPARSE_COLUMNS);
    if (!piece->text.budget)
        piece->text = piece->items = piece->filled = piece->value = piece->rest_keys.slots =
            piece->wanted.slots = piece->feature.properties = piece->feature.parser.keys =
                sm_buffer_on(&reader->job->budget);
    piece->items.size = 0;
    piece->damage.status = SM_OK;
    do {
        base->at_end = input->finished;
        if (base->at_end && !input->splitter.state.features)
            sm_job_warn(reader->job, "%s: there are no features", sm_input_label(reader->path));
        if (base->at_end)
            return sm_file_check_unchanged(sm_stream_file(input->splitter.stream), error);
        sm_buffer_reset(&piece->text, 3 * reader->job->plan.piece_bytes);
        SM_TRY(gather_items(input, piece, error));
        SM_TRY(sm_geojson_split_off(&input->splitter, &piece->text, error));
    } while (!piece->items.size && piece->damage.status == SM_OK);
    base->bytes = piece->text.size;
    base->fraction = sm_stream_fraction(input->splitter.stream);
    return SM_OK;
}

static void free_piece(sm_reader *reader, sm_piece *base)
{
    (void)reader;
    sm_geojson_piece *piece = (sm_geojson_piece *)base;
    sm_buffer_free(&piece->text);
    sm_buffer_free(&piece->items);
    sm_buffer_free(&piece->filled);
    sm_buffer_free(&piece->value);
    sm_buffer_free(&piece->rest_keys.slots);
    sm_buffer_free(&piece->wanted.slots);
    sm_geojson_feature_free(&piece->feature);
}

static void close_input(sm_reader *reader)
{
    sm_geojson_input *input = (sm_geojson_input *)reader;
    sm_geojson_splitter_close(&input->splitter);
    sm_buffer_free(&input->fields.slots);
    sm_free(&reader->job->budget, input->twins);
}

const sm_reader_ops sm_geojson_reader = {
    .identify = identify,
    .reader_size = sizeof(sm_geojson_input),
    .piece_size = sizeof(sm_geojson_piece),
    .open = open_input,
    .start = start,
    .claim = claim,
    .decode = sm_geojson_decode,
    .free_piece = free_piece,
    .close = close_input,
};
