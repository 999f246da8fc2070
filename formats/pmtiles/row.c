#include "pmtiles/row.h"

#include <float.h>

#include "base/number.h"
#include "base/protobuf.h"
#include "model/value.h"

#define MERCATOR_LIMIT 85.0511287798066
#define MOST_LONGITUDE 1080
#define SAFE_INTEGER ((int64_t)1 << 53) /* JavaScript rounds those that are larger. */

/* ---- Attributes ---- */

static bool is_number(const sm_field *field)
{
    return (field->type >= SM_TYPE_INT32 && field->type <= SM_TYPE_DOUBLE) || field->type == SM_TYPE_DECIMAL;
}

const char *sm_tile_field_type(const sm_field *field, bool has_text)
{
    if (field->type == SM_TYPE_BOOL)
        return "Boolean";
    return is_number(field) && !has_text ? "Number" : "String";
}

static uint8_t *put_real(uint8_t *at, double value)
{
    if (fabs(value) <= FLT_MAX && (double)(float)value == value) {
        *at = SM_PROTOBUF_KEY(SM_MVT_FLOAT, SM_WIRE_FOUR_BYTES);
        sm_store_f32(at + 1, (float)value);
        return at + 1 + sizeof(float);
    }
    *at = SM_PROTOBUF_KEY(SM_MVT_DOUBLE, SM_WIRE_EIGHT_BYTES);
    sm_store_f64(at + 1, value);
    return at + 1 + sizeof(double);
}

/* Writes a Value, and returns its end; or NULL if the value has to be text. */
static uint8_t *put_scalar(uint8_t *at, const sm_field *field, sm_span value)
{
    switch (field->type) {
    case SM_TYPE_BOOL:
        return sm_put_varint_field(at, SM_MVT_BOOL, *value.data);
    case SM_TYPE_FLOAT:
        return put_real(at, sm_load_f32(value.data));
    case SM_TYPE_DOUBLE:
        return put_real(at, sm_load_f64(value.data));
    case SM_TYPE_INT32:
    case SM_TYPE_INT64: {
        int64_t whole = field->type == SM_TYPE_INT32 ? sm_load_i32(value.data) : sm_load_i64(value.data);
        if (whole > SAFE_INTEGER || whole < -SAFE_INTEGER)
            return NULL;
        return whole < 0 ? sm_put_varint_field(at, SM_MVT_SINT, sm_zigzag(whole))
                         : sm_put_varint_field(at, SM_MVT_UINT, (uint64_t)whole);
    }
    default:
        return NULL;
    }
}

static void put_attribute(sm_tile_row_encoder *encoder, size_t index, const sm_field *field, sm_span value)
{
    uint8_t head[1 + SM_VARINT_BYTES], *end = put_scalar(head, field, value);
    sm_span text = { NULL, 0 };
    if (!end && field->type != SM_TYPE_TEXT) {
        double number;
        encoder->text.size = 0;
        sm_value_format(field, value, &encoder->text);
        value = sm_buffer_span(&encoder->text);
        if (field->type == SM_TYPE_DECIMAL && value.size &&
            sm_parse_lossless(value, '.', &number) == value.size)
            end = put_real(head, number);
    }
    if (!end) {
        text = value;
        encoder->statistics.numbers_as_text += is_number(field);
        end = sm_put_sized_head(head, SM_MVT_STRING, text.size);
    }
    size_t head_size = (size_t)(end - head);
    uint8_t *at = sm_buffer_reserve(&encoder->attributes, 2 * SM_VARINT_BYTES + sizeof head + text.size);
    if (!at)
        return;
    at = sm_put_varint(sm_put_varint(at, index), head_size + text.size);
    memcpy(at, head, head_size);
    encoder->attributes.size = (size_t)(at + head_size - encoder->attributes.data);
    sm_buffer_append(&encoder->attributes, text.data, text.size);
}

bool sm_tile_attribute_next(sm_span *attributes, size_t *field, sm_span *value)
{
    if (!attributes->size)
        return false;
    sm_message list = sm_message_of(*attributes);
    *field = (size_t)sm_message_varint(&list);
    size_t size = (size_t)sm_message_varint(&list);
    *value = (sm_span){ list.at, size };
    *attributes = (sm_span){ list.at + size, (size_t)(list.end - list.at) - size };
    return true;
}

void sm_tile_rows_find_text(sm_span rows, bool *has_text)
{
    size_t field;
    for (const sm_tile_row *row; (row = sm_tile_row_next(&rows));)
        for (sm_span attributes = sm_tile_row_attributes(row), value;
             sm_tile_attribute_next(&attributes, &field, &value);)
            has_text[field] |= value.data[0] >> 3 == SM_MVT_STRING;
}

/* ---- Shapes ---- */

double sm_tile_longitude(double x)
{
    return (x - 0.5) * 360;
}

double sm_tile_latitude(double y)
{
    return atan(sinh((0.5 - y) * 2 * M_PI)) * 180 / M_PI;
}

static sm_xy project(sm_xy degrees)
{
    double sine = sin(degrees.y * (M_PI / 180)), y = 0.5 - log((1 + sine) / (1 - sine)) / (4 * M_PI);
    return (sm_xy){ .x = degrees.x / 360 + 0.5, .y = SM_MIN(SM_MAX(y, 0), 1) };
}

/* Collects the runs of one kind, and returns their box. WKB numbers its first three kinds as MVT does. */
static sm_box collect(sm_span wkb, sm_mvt_kind kind, sm_buffer *shape)
{
    shape->size = 0;
    for (sm_wkb_runs runs = sm_wkb_walk(wkb); sm_wkb_next_run(&runs);) {
        if (sm_wkb_kind(runs.code) != kind)
            continue;
        sm_tile_run *run = sm_tile_run_begin(shape, runs.count + 2, runs.ring > 0);
        if (!run)
            break;
        for (size_t i = 0; i < runs.count; i++) {
            sm_xy vertex = sm_xy_at(runs.vertices + i * runs.stride);
            if (!isnan(vertex.x) && !isnan(vertex.y))
                run->vertices[run->count++] = vertex;
        }
        if (kind == SM_MVT_POLYGON && run->count > 3 &&
            sm_xy_equal(*run->vertices, run->vertices[run->count - 1]))
            run->count--;
        /* A line or a ring that is too short still marks a place. */
        for (; run->count && run->count < (uint32_t)kind; run->count++)
            run->vertices[run->count] = *run->vertices;
        sm_tile_run_end(shape, run, kind);
    }
    return sm_tile_shape_box(sm_buffer_span(shape));
}

/* Appends a shape in the world's square, moved west by `worlds`. Runs that then miss the square are left out.
 */
static void put_projected(sm_span shape, sm_mvt_kind kind, int worlds, sm_buffer *into)
{
    for (const sm_tile_run *run; (run = sm_tile_run_next(&shape));) {
        sm_tile_run *out = sm_tile_run_begin(into, run->count, run->is_hole);
        bool reaches_east = false, reaches_west = false;
        if (!out)
            return;
        for (; out->count < run->count; out->count++) {
            sm_xy *vertex = &out->vertices[out->count];
            *vertex = project(run->vertices[out->count]);
            vertex->x -= worlds;
            reaches_east |= vertex->x >= 0;
            reaches_west |= vertex->x <= 1;
        }
        if (reaches_east && reaches_west)
            sm_tile_run_end(into, out, kind);
    }
}

static void survey(sm_tile_row *row, sm_tile_statistics *statistics)
{
    sm_span shape = sm_tile_row_shape(row);
    double magnitude = 0;
    row->box = sm_tile_shape_box(shape);
    for (const sm_tile_run *run; row->kind != SM_MVT_POINT && (run = sm_tile_run_next(&shape));) {
        for (const sm_xy *at = run->vertices + 1; at < run->vertices + run->count; at++) {
            double dx = at->x - at[-1].x, dy = at->y - at[-1].y, length = sqrt(dx * dx + dy * dy);
            statistics->edges += length > 0;
            statistics->edge_logs += length > 0 ? ilogb(length) : 0;
            magnitude += row->kind == SM_MVT_LINE ? length : 0;
        }
        if (row->kind == SM_MVT_POLYGON)
            magnitude += fabs(sm_tile_ring_area(run)) * (run->is_hole ? -0.5 : 0.5);
    }
    row->magnitude = (float)SM_MAX(magnitude, FLT_MIN);
    statistics->line_logs += row->kind == SM_MVT_LINE ? ilogb(SM_MAX(magnitude, 0x1p-40)) : 0;
    statistics->counts[row->kind]++;
    statistics->bytes[row->kind] += row->shape_size / 8 + row->attributes_size + 8; /* About, in a tile. */
    sm_box_extend(&statistics->box, &row->box);
}

/* Returns whether anything of that kind is within Mercator's limit. */
static bool put_row(sm_tile_row_encoder *encoder, sm_span wkb, sm_mvt_kind kind, uint64_t id)
{
    static const sm_box band = { -INFINITY, -MERCATOR_LIMIT, INFINITY, MERCATOR_LIMIT };
    sm_buffer *rows = &encoder->rows;
    sm_box box = collect(wkb, kind, &encoder->degrees);
    size_t start = rows->size;
    if (!encoder->degrees.size || !sm_buffer_reserve(rows, sizeof(sm_tile_row)))
        return false;
    sm_span shape = sm_tile_shape_clip(sm_buffer_span(&encoder->degrees), kind, &box, &band,
                                       &encoder->clipped, &encoder->scratch);
    rows->size += sizeof(sm_tile_row);
    int first = (int)floor(box.xmin / 360 + 0.5), last = (int)ceil(box.xmax / 360 - 0.5);
    if (first > last) /* It lies on the antimeridian, and stays on the side that it names. */
        first = last = first > 0 ? last : first;
    for (int worlds = first; worlds <= last; worlds++)
        put_projected(shape, kind, worlds, rows);
    size_t shape_size = rows->size - start - sizeof(sm_tile_row);
    sm_buffer_append(rows, encoder->attributes.data, encoder->attributes.size);
    sm_buffer_append(rows, &(uint64_t){ 0 }, -rows->size % 8);
    if (!shape_size || rows->failed) {
        rows->size = start;
        return false;
    }
    sm_tile_row *row = (void *)(rows->data + start);
    *row = (sm_tile_row){ .id = id,
                          .kind = kind,
                          .shape_size = (uint32_t)shape_size,
                          .attributes_size = (uint32_t)encoder->attributes.size };
    survey(row, &encoder->statistics);
    return true;
}

static void encode_row(sm_tile_row_encoder *encoder, const sm_batch *batch, size_t row, uint64_t id)
{
    sm_span wkb = sm_column_get(&batch->geometry, row);
    encoder->attributes.size = 0;
    for (size_t i = 0; i < encoder->schema->count; i++)
        if (batch->columns[i].valid[row])
            put_attribute(encoder, i, &encoder->schema->fields[i], sm_column_get(&batch->columns[i], row));
    bool is_kept = false;
    for (sm_mvt_kind kind = SM_MVT_POINT; kind <= SM_MVT_POLYGON; kind++)
        is_kept |= put_row(encoder, wkb, kind, id);
    encoder->statistics.rows_beyond_limit += !is_kept;
}

sm_status sm_tile_rows_encode(sm_tile_row_encoder *encoder, const sm_batch *batch, size_t first, size_t count,
                              uint64_t id, sm_error *error)
{
    encoder->rows.size = 0;
    encoder->statistics = SM_NO_TILE_STATISTICS;
    encoder->statistics.rows = count;
    for (size_t row = first; row < first + count; row++, id++) {
        if (!encoder->schema->has_geometry || sm_box_is_empty(&batch->boxes[row])) {
            encoder->statistics.rows_without_geometry++;
        } else if (batch->boxes[row].xmin < -MOST_LONGITUDE || batch->boxes[row].xmax > MOST_LONGITUDE) {
            sm_error_set(
                error, SM_ERROR_DATA, NULL,
                "its coordinates are not degrees, though its CRS says so; name the right one with --crs");
            sm_batch_locate(batch, row, error);
            return SM_ERROR_DATA;
        } else {
            encode_row(encoder, batch, row, id);
        }
    }
    bool failed = encoder->rows.failed || encoder->degrees.failed || encoder->clipped.failed ||
                  encoder->scratch.failed || encoder->attributes.failed || encoder->text.failed;
    return failed ? sm_fail_memory(error) : SM_OK;
}

sm_tile_row_encoder sm_tile_row_encoder_on(sm_budget *budget, const sm_schema *schema)
{
    sm_buffer empty = sm_buffer_on(budget);
    return (sm_tile_row_encoder){ .schema = schema,
                                  .rows = empty,
                                  .degrees = empty,
                                  .clipped = empty,
                                  .scratch = empty,
                                  .attributes = empty,
                                  .text = empty };
}

void sm_tile_row_encoder_free(sm_tile_row_encoder *encoder)
{
    sm_buffer_free(&encoder->rows);
    sm_buffer_free(&encoder->degrees);
    sm_buffer_free(&encoder->clipped);
    sm_buffer_free(&encoder->scratch);
    sm_buffer_free(&encoder->attributes);
    sm_buffer_free(&encoder->text);
}

void sm_tile_statistics_add(sm_tile_statistics *total, const sm_tile_statistics *more)
{
    total->rows += more->rows;
    total->numbers_as_text += more->numbers_as_text;
    total->rows_without_geometry += more->rows_without_geometry;
    total->rows_beyond_limit += more->rows_beyond_limit;
    for (size_t kind = 0; kind < SM_MVT_KINDS; kind++) {
        total->counts[kind] += more->counts[kind];
        total->bytes[kind] += more->bytes[kind];
    }
    total->edges += more->edges;
    total->edge_logs += more->edge_logs;
    total->line_logs += more->line_logs;
    sm_box_extend(&total->box, &more->box);
}
