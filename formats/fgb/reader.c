/* The reader's sequential half: it opens the input, and cuts it into pieces or asks the index for features.
 */
#include <inttypes.h>

#include "fgb/fgb.h"
#include "fgb/input.h"
#include "io/file_source.h"
#include "model/curves.h"
#include "model/value.h"

#define READ_BYTES (64 * SM_KIB)
#define SAMPLE_BYTES (256 * SM_KIB)
#define LARGEST_HEADER (64 * SM_MIB)
#define LARGEST_FEATURE (1024 * SM_MIB)

/* Gives `size` bytes at `at`, or fewer at the input's end. They last until the next call. In a stream, `at`
 * is never before that of the last call. */
static sm_status look_at(sm_fgb_input *input, uint64_t at, size_t size, sm_span *bytes, sm_error *error)
{
    sm_buffer *ahead = &input->ahead;
    const sm_file *file = sm_stream_file(input->stream);
    if (input->is_plain && (at < input->ahead_at || at - input->ahead_at > ahead->size)) {
        input->ahead_at = at;
        ahead->size = 0;
    }
    for (size_t got = 1; got && at - input->ahead_at + size > ahead->size; ahead->size += got) {
        size_t spent = (size_t)SM_MIN(at - input->ahead_at, ahead->size);
        if (spent)
            memmove(ahead->data, ahead->data + spent, ahead->size -= spent);
        input->ahead_at += spent;
        /* By steps, so that a size which lies costs no more memory than the input has bytes. */
        size_t step =
            SM_MAX(READ_BYTES, SM_MIN(size - SM_MIN(size, ahead->size), SM_MAX(ahead->size, SM_MIB)));
        uint64_t from = input->ahead_at + ahead->size;
        uint8_t *to = sm_buffer_reserve(ahead, step);
        if (!to)
            return sm_fail_memory(error);
        got = (size_t)SM_MIN(step, file->size - SM_MIN(from, file->size));
        SM_TRY(input->is_plain ? sm_file_read_at(file, from, to, got, error)
                               : sm_stream_read(input->stream, to, step, &got, error));
    }
    size_t skip = (size_t)SM_MIN(at - input->ahead_at, ahead->size);
    *bytes = (sm_span){ ahead->data + skip, SM_MIN(size, ahead->size - skip) };
    return SM_OK;
}

static sm_status fail_truncated(const sm_fgb_input *input, sm_error *error)
{
    return sm_fail(error, SM_ERROR_DATA, NULL,
                   "it is truncated or damaged after %" PRIu64 " features; fetch or export it again",
                   input->claimed);
}

/* The FlatBuffer whose size is at `at`. `data` is left NULL if the input ends there. */
static sm_status look_at_buffer(sm_fgb_input *input, uint64_t at, size_t largest, sm_span *bytes,
                                sm_error *error)
{
    SM_TRY(look_at(input, at, 4, bytes, error));
    if (bytes->size < 4) {
        bytes->data = NULL;
        return bytes->size ? fail_truncated(input, error) : SM_OK;
    }
    size_t size = sm_load_u32(bytes->data);
    if (input->is_plain && size > sm_stream_file(input->stream)->size - at)
        return fail_truncated(input, error);
    if (size > largest)
        return sm_fail(error, SM_ERROR_UNSUPPORTED, NULL,
                       "a header or a feature is over its limit of %zu MiB, or damaged", largest / SM_MIB);
    if (size > input->base.job->plan.piece_bytes)
        sm_job_note_feature(input->base.job, size, input->claimed + 1);
    SM_TRY(look_at(input, at + 4, size, bytes, error));
    return bytes->size == size ? SM_OK : fail_truncated(input, error);
}

/* ---- Opening ---- */

/* The narrowest type for a DateTime. `field` has that of the values before it. */
static void note_moment(sm_field *field, sm_span text)
{
    static const sm_field kinds[] = { { .type = SM_TYPE_DATE },
                                      { .type = SM_TYPE_TIMESTAMP, .scale = 6 },
                                      { .type = SM_TYPE_TIMESTAMP, .scale = 6, .is_utc = true },
                                      { .type = SM_TYPE_TIME, .scale = 6 } };
    uint8_t value[8];
    if (field->type == SM_TYPE_TEXT || (field->type != SM_TYPE_UNKNOWN && sm_value_parse(field, text, value)))
        return;
    bool may_change = field->type == SM_TYPE_UNKNOWN || field->type == SM_TYPE_DATE;
    sm_field_copy_type(&(sm_field){ .type = SM_TYPE_TEXT }, field);
    for (size_t i = SM_COUNT(kinds); may_change && i--;)
        if (sm_value_parse(&kinds[i], text, value))
            sm_field_copy_type(&kinds[i], field);
}

/* GDAL declares its JSON columns as plain strings. They are known by its spelling, a blank after the bracket.
 */
static void note_json(sm_field *field, sm_span text)
{
    sm_span json;
    if (text.size > 2 && text.data[1] == ' ' &&
        sm_value_is_json(&(sm_field){ .type = SM_TYPE_TEXT, .role = SM_ROLE_JSON }, text, &json))
        field->role = SM_ROLE_JSON;
}

static sm_status sample_types(sm_fgb_input *input, sm_error *error)
{
    sm_schema *schema = &input->base.schema;
    sm_span rest, size;
    bool is_vague = memchr(input->types, SM_FGB_DATETIME, input->column_count) ||
                    memchr(input->types, SM_FGB_STRING, input->column_count);
    if (input->base.recorded || !is_vague)
        return SM_OK; /* Our own files name those types. */
    SM_TRY(look_at(input, input->position, SAMPLE_BYTES, &rest, error));
    sm_span *values = sm_alloc_array(schema->budget, input->column_count, sizeof *values);
    if (!values)
        return sm_fail_memory(error);
    for (sm_flat flat = { 0 };
         sm_span_take(&rest, 1, 4, &size) && sm_span_take(&rest, sm_load_u32(size.data), 1, &flat.bytes);) {
        sm_flat_table feature = sm_flat_follow(&flat, 0);
        if (sm_fgb_split_properties(input, &feature, values))
            break;
        for (size_t i = 0; i < input->column_count; i++) {
            if (input->types[i] == SM_FGB_DATETIME && values[i].size)
                note_moment(&schema->fields[i], values[i]);
            else if (input->types[i] == SM_FGB_STRING)
                note_json(&schema->fields[i], values[i]);
        }
    }
    sm_free(schema->budget, values);
    return SM_OK;
}

static sm_status open_input(sm_reader *reader, const sm_read_request *request, sm_error *error)
{
    sm_fgb_input *input = (sm_fgb_input *)reader;
    sm_span bytes;
    input->ahead = sm_buffer_on(&reader->job->budget);
    input->is_verifying = request->is_verifying;
    SM_TRY(sm_stream_open(
        &reader->job->budget,
        (sm_stream_source){ .container = request->dataset->container, .member = request->dataset->member },
        &input->stream, error));
    const sm_file *file = sm_stream_file(input->stream);
    input->is_plain = sm_stream_is_plain(input->stream);
    reader->is_stream = file->is_stream;
    reader->typing = SM_TYPES_DECLARED;
    SM_TRY(look_at(input, 0, SM_FGB_MAGIC_BYTES, &bytes, error));
    if (bytes.size < SM_FGB_MAGIC_BYTES || memcmp(bytes.data, SM_FGB_MAGIC, 3) != 0)
        return sm_fail(error, SM_ERROR_DATA, NULL, "it is not FlatGeobuf; check what the file holds");
    if (bytes.data[3] != SM_FGB_MAGIC[3])
        return sm_fail(error, SM_ERROR_UNSUPPORTED, NULL,
                       "it is FlatGeobuf of version %d, and only 3 is read", bytes.data[3]);
    SM_TRY(look_at_buffer(input, SM_FGB_MAGIC_BYTES, LARGEST_HEADER, &bytes, error));
    SM_TRY(bytes.data ? sm_fgb_read_header(input, bytes, error) : fail_truncated(input, error));
    input->position = SM_FGB_MAGIC_BYTES + 4 + bytes.size;
    if (input->fanout)
        sm_fgb_tree_begin(&input->tree, file, input->position, input->features, input->fanout);
    input->features_at = input->position += input->tree.size;
    if (input->is_plain && input->position > file->size)
        return fail_truncated(input, error);
    return sample_types(input, error);
}

static bool may_have_curves(const sm_fgb_input *input)
{
    return input->base.has_curves || !sm_wkb_kind(input->code) ||
           sm_wkb_kind(input->code) == SM_WKB_COLLECTION;
}

static sm_status start(sm_reader *reader, sm_error *error)
{
    (void)error;
    sm_fgb_input *input = (sm_fgb_input *)reader;
    input->uses_tree = input->fanout && input->is_plain && (reader->region || input->is_verifying);
    if (may_have_curves(input))
        input->growth = sm_arc_growth_begin(reader);
    return SM_OK;
}

/* ---- Pieces ---- */

/* Tells a remote file of the separate runs of features that the leaves in memory will give. The current run,
 * and one that may go on past those leaves, are quicker to stream. */
static void announce_runs(sm_fgb_input *input)
{
    const sm_file *file = sm_stream_file(input->stream);
    const sm_fgb_level *leaves = &input->tree.levels[0];
    uint64_t start = 0, end = input->position - input->features_at; /* Of a run, among the features. */
    input->announced_from = leaves->held_from;
    sm_file_advise(file, SM_READS_NO_MORE, input->features_at, end);
    for (size_t i = (size_t)(leaves->next - leaves->held_from) - 1; i + 1 < leaves->held; i++) {
        const sm_fgb_node *leaf = &leaves->nodes[i];
        bool is_apart = leaf->offset > end + READ_BYTES;
        if (is_apart && start) {
            sm_file_advise(file, SM_READS_SOON, input->features_at + start, end - start + READ_BYTES);
            start = 0;
        }
        if (sm_region_intersects(input->base.region, &leaf->box)) {
            start = is_apart ? leaf->offset : start;
            end = leaf[1].offset;
        }
    }
}

/* Moves to the next feature that the tree gives. */
static sm_status follow_tree(sm_fgb_input *input, sm_fgb_piece *piece, sm_fgb_item *item, sm_error *error)
{
    sm_fgb_node leaf = { .offset = 0 };
    uint64_t number;
    SM_TRY(sm_fgb_tree_search(&input->tree, input->is_verifying ? NULL : input->base.region, &leaf, &number,
                              error));
    piece->passed += number - input->claimed;
    input->claimed = number;
    input->is_finished = number == input->features;
    item->indexed = leaf.box;
    if (!input->is_finished && leaf.offset >= sm_stream_file(input->stream)->size - input->features_at)
        return fail_truncated(input, error);
    input->position = input->features_at + leaf.offset;
    if (input->tree.levels[0].held_from != input->announced_from && !input->is_finished &&
        !input->is_verifying)
        announce_runs(input);
    return SM_OK;
}

/* A row's cost allows only for a small curve. */
static void add_growth(sm_fgb_input *input, sm_fgb_piece *piece, sm_span bytes)
{
    sm_flat flat = { .bytes = bytes };
    sm_flat_table feature = sm_flat_follow(&flat, 0), geometry = sm_flat_child(&feature, SM_FEATURE_GEOMETRY);
    if (!geometry.at || (!sm_wkb_kind(input->code) &&
                         !sm_kind_may_hold_arcs((uint32_t)sm_flat_number(&geometry, SM_SHAPE_TYPE, 1, 0))))
        return;
    bool is_plain = true;
    piece->scratch.size = 0;
    if (!sm_fgb_read_geometry(&geometry, input->code, &piece->scratch, &is_plain) && !piece->scratch.failed)
        piece->growth += sm_arc_growth_of(&input->growth, sm_buffer_span(&piece->scratch));
}

static sm_status add_feature(sm_fgb_input *input, sm_fgb_piece *piece, sm_error *error)
{
    sm_fgb_item item = { .start = piece->bytes.size };
    sm_span bytes;
    if (input->uses_tree)
        SM_TRY(follow_tree(input, piece, &item, error));
    if (input->is_finished)
        return SM_OK;
    SM_TRY(look_at_buffer(input, input->position, LARGEST_FEATURE, &bytes, error));
    input->is_finished = !bytes.data;
    if (!bytes.data)
        return input->claimed < input->features ? fail_truncated(input, error) : SM_OK;
    if (input->features && input->claimed == input->features)
        return sm_fail(error, SM_ERROR_DATA, NULL,
                       "it goes on after the %" PRIu64 " features that it declares; export it again",
                       input->features);
    item.size = bytes.size;
    item.record = ++input->claimed;
    input->position += 4 + bytes.size;
    if (!piece->items.size || bytes.size > input->base.job->plan.piece_bytes)
        piece->base.record = item.record;
    if (may_have_curves(input))
        add_growth(input, piece, bytes);
    sm_buffer_append(&piece->bytes, bytes.data, bytes.size);
    sm_buffer_append(&piece->items, &item, sizeof item);
    SM_TRY(sm_buffer_status(&piece->items, error));
    return sm_buffer_status(&piece->bytes, error);
}

/* Takes the whole features in the next bytes by handing over their buffer, which spares a copy. */
static sm_status add_run(sm_fgb_input *input, sm_fgb_piece *piece, sm_error *error)
{
    size_t limit = input->base.job->plan.piece_bytes,
           rows = limit / 2 / (input->base.row_cost + sizeof(sm_fgb_item)) + 1;
    sm_span rest, size, bytes;
    SM_TRY(look_at(input, input->position, limit / 2, &rest, error));
    piece->base.record = input->claimed + 1;
    for (; rows && piece->growth < limit && (!input->features || input->claimed < input->features) &&
           sm_span_take(&rest, 1, 4, &size) && sm_span_take(&rest, sm_load_u32(size.data), 1, &bytes);
         rows--) {
        sm_fgb_item item = { .start = (size_t)(bytes.data - input->ahead.data),
                             .size = bytes.size,
                             .record = ++input->claimed };
        sm_buffer_append(&piece->items, &item, sizeof item);
        input->position += 4 + bytes.size;
        piece->base.bytes += bytes.size;
        if (may_have_curves(input))
            add_growth(input, piece, bytes);
    }
    if (piece->items.size) {
        sm_buffer whole = input->ahead;
        size_t spent = (size_t)(input->position - input->ahead_at);
        input->ahead = piece->bytes;
        piece->bytes = whole;
        sm_buffer_append(&input->ahead, whole.data + spent, whole.size - spent);
        input->ahead_at = input->position;
    }
    return sm_buffer_status(&piece->items, error);
}

static sm_status claim(sm_reader *reader, sm_piece *base, sm_error *error)
{
    sm_fgb_input *input = (sm_fgb_input *)reader;
    sm_fgb_piece *piece = (sm_fgb_piece *)base;
    const sm_file *file = sm_stream_file(input->stream);
    size_t limit = reader->job->plan.piece_bytes;
    base->at_end = input->is_finished;
    if (base->at_end)
        return sm_file_check_unchanged(file, error);
    if (!piece->bytes.budget)
        piece->bytes = piece->items = piece->values = piece->scratch = sm_buffer_on(&reader->job->budget);
    sm_buffer_reset(&piece->bytes, 2 * limit);
    piece->passed = piece->items.size = piece->growth = 0;
    if (!input->uses_tree)
        SM_TRY(add_run(input, piece, error));
    bool has_run = piece->items.size;
    for (size_t cost = 0; !has_run && !input->is_finished && piece->bytes.size + piece->growth + cost < limit;
         cost += reader->row_cost + sizeof(sm_fgb_item))
        SM_TRY(add_feature(input, piece, error));
    /* After a huge feature. All that was read past it is little, and is kept. */
    uint64_t spent = input->position - input->ahead_at;
    if (input->ahead.capacity > 2 * SM_MAX(limit, SAMPLE_BYTES) && spent <= input->ahead.size) {
        sm_buffer rest = sm_buffer_on(input->ahead.budget);
        sm_buffer_append(&rest, input->ahead.data + spent, input->ahead.size - (size_t)spent);
        sm_buffer_free(&input->ahead);
        input->ahead = rest;
        input->ahead_at = input->position;
    }
    base->bytes = has_run ? base->bytes : piece->bytes.size;
    base->fraction = input->is_plain ? (double)SM_MIN(input->position, file->size) / (double)file->size
                                     : sm_stream_fraction(input->stream);
    return sm_buffer_status(&input->ahead, error);
}

static sm_status describe(sm_reader *reader, bool as_json, sm_buffer *into, sm_error *error)
{
    bool has_index = ((const sm_fgb_input *)reader)->fanout > 0;
    if (as_json)
        sm_buffer_format(into, ",\"spatial_index\":%s", has_index ? "true" : "false");
    else
        sm_buffer_format(into, "Spatial index: %s\n", has_index ? "yes" : "no");
    return sm_buffer_status(into, error);
}

static void free_piece(sm_reader *reader, sm_piece *base)
{
    (void)reader;
    sm_fgb_piece *piece = (sm_fgb_piece *)base;
    sm_buffer_free(&piece->bytes);
    sm_buffer_free(&piece->items);
    sm_buffer_free(&piece->values);
    sm_buffer_free(&piece->scratch);
}

static void close_input(sm_reader *reader)
{
    sm_fgb_input *input = (sm_fgb_input *)reader;
    sm_fgb_tree_close(&input->tree);
    sm_stream_close(input->stream);
    sm_buffer_free(&input->ahead);
    sm_arc_growth_free(&input->growth);
    sm_free(&reader->job->budget, input->types);
}

const sm_reader_ops sm_fgb_reader = {
    .reader_size = sizeof(sm_fgb_input),
    .piece_size = sizeof(sm_fgb_piece),
    .open = open_input,
    .start = start,
    .claim = claim,
    .decode = sm_fgb_decode,
    .describe = describe,
    .free_piece = free_piece,
    .close = close_input,
};
