/* Writes a feature on each line. --to or the output's name says whether a FeatureCollection wraps them. */
#include <inttypes.h>

#include "base/json.h"
#include "base/number.h"
#include "geojson/geojson.h"
#include "io/path.h"
#include "model/text_writer.h"
#include "model/value.h"

typedef struct {
    sm_text_writer text;
    bool as_collection, with_separators;
    bool has_rows;
    size_t first_row; /* In the batch being written, the output's very first row; or SIZE_MAX. */
    size_t id;        /* The field that is the features' id, or SIZE_MAX. */
    sm_buffer keys;   /* Each field's "name": */
    size_t *key_ends;
    uint64_t nulled; /* Values that are NaN or infinite. */
} geojson_writer;

/* Appends the position at `at`, and returns where the next one starts. */
static const uint8_t *put_position(const uint8_t *at, size_t stride, sm_buffer *into)
{
    uint8_t *to = sm_buffer_reserve(into, 3 * SM_NUMBER_MAX + 4);
    if (!to)
        return at + stride;
    size_t count = stride > 16 && isfinite(sm_load_f64(at + 16)) ? 3 : 2;
    *to++ = '[';
    for (size_t i = 0; i < count && !isnan(sm_load_f64(at)); i++) { /* An empty point is NaN. */
        if (i)
            *to++ = ',';
        to += sm_print_double(sm_load_f64(at + 8 * i), to);
    }
    *to++ = ']';
    into->size = (size_t)(to - into->data);
    return at + stride;
}

static const uint8_t *put_geometry(const uint8_t *at, sm_buffer *into);

/* Appends the array for a geometry's body, and returns where the body ends. */
static const uint8_t *put_body(const uint8_t *at, uint32_t kind, size_t stride, sm_buffer *into)
{
    if (kind == SM_WKB_POINT)
        return put_position(at, stride, into);
    uint32_t count = sm_load_u32(at);
    at += 4;
    sm_buffer_byte(into, '[');
    for (uint32_t i = 0; i < count; i++) {
        if (i)
            sm_buffer_byte(into, ',');
        if (kind == SM_WKB_COLLECTION)
            at = put_geometry(at, into);
        else if (kind > SM_WKB_POLYGON)
            at = put_body(at + SM_WKB_HEADER, kind - SM_WKB_POLYGON, stride, into);
        else
            at = put_body(at, kind - 1, stride, into); /* A polygon holds lines, and a line points. */
    }
    sm_buffer_byte(into, ']');
    return at;
}

static const uint8_t *put_geometry(const uint8_t *at, sm_buffer *into)
{
    uint32_t code = sm_load_u32(at + 1), kind = sm_wkb_kind(code);
    sm_buffer_text(into, "{\"type\":\"");
    sm_buffer_text(into, sm_wkb_kind_name(code));
    sm_buffer_text(into, kind == SM_WKB_COLLECTION ? "\",\"geometries\":" : "\",\"coordinates\":");
    at = put_body(at + SM_WKB_HEADER, kind, sm_wkb_stride(code), into);
    sm_buffer_byte(into, '}');
    return at;
}

/* Why GeoJSON cannot hold a geometry, or NULL if it can. */
static const char *find_obstacle(sm_span wkb)
{
    if (sm_wkb_has_m(sm_load_u32(wkb.data + 1)))
        return "GeoJSON has no place for measures: pass --drop-m to leave them out";
    for (sm_wkb_runs runs = sm_wkb_walk(wkb); sm_wkb_next_run(&runs);) {
        for (const uint8_t *at = runs.vertices; at < runs.at; at += runs.stride) {
            double x = sm_load_f64(at), y = sm_load_f64(at + 8);
            bool is_empty_point = isnan(x) && isnan(y) && sm_wkb_kind(runs.code) == SM_WKB_POINT;
            if (!sm_geojson_in_degrees(&(sm_box){ x, y, x, y }) && !is_empty_point)
                return "a coordinate is out of range: GeoJSON holds only longitude and latitude; name the "
                       "input's true CRS with --crs";
        }
    }
    return NULL;
}

static sm_status put_row_geometry(const sm_batch *batch, size_t row, sm_buffer *into, sm_buffer *scratch,
                                  sm_error *error)
{
    if (!batch->schema->has_geometry || !batch->geometry.valid[row]) {
        sm_buffer_text(into, "null");
        return SM_OK;
    }
    sm_span wkb = sm_column_get(&batch->geometry, row);
    const char *obstacle = find_obstacle(wkb);
    if (obstacle) {
        sm_error_set(error, SM_ERROR_DATA, NULL, "%s", obstacle);
        *(batch->records_are_lines ? &error->line : &error->record) = batch->records[row];
        return SM_ERROR_DATA;
    }
    scratch->size = 0;
    sm_buffer_append(scratch, wkb.data, wkb.size);
    SM_TRY(sm_buffer_status(scratch, error));
    sm_wkb_orient(scratch->data, scratch->size);
    put_geometry(scratch->data, into);
    return SM_OK;
}

static void put_value(const sm_field *field, const sm_column *column, size_t row, sm_buffer *into)
{
    sm_span value = sm_column_get(column, row);
    if (!column->valid[row] || !sm_value_is_finite(field, value))
        sm_buffer_text(into, "null");
    else
        sm_value_format_json(field, value, into);
}

static void put_properties(const geojson_writer *writer, const sm_batch *batch, size_t row, sm_buffer *into)
{
    const sm_schema *schema = writer->text.base.request.schema;
    if (writer->id != SIZE_MAX && batch->columns[writer->id].valid[row]) {
        sm_buffer_text(into, "\"id\":");
        put_value(&schema->fields[writer->id], &batch->columns[writer->id], row, into);
        sm_buffer_byte(into, ',');
    }
    sm_buffer_text(into, "\"properties\":{");
    for (size_t i = 0, written = 0; i < schema->count; i++) {
        if (i == writer->id)
            continue;
        if (written++)
            sm_buffer_byte(into, ',');
        sm_buffer_append(into, writer->keys.data + writer->key_ends[i],
                         writer->key_ends[i + 1] - writer->key_ends[i]);
        put_value(&schema->fields[i], &batch->columns[i], row, into);
    }
    sm_buffer_byte(into, '}');
}

static sm_status format_rows(const sm_writer *base, const sm_batch *batch, size_t first, size_t count,
                             sm_buffer *into, sm_buffer *scratch, sm_error *error)
{
    const geojson_writer *writer = (const geojson_writer *)base;
    for (size_t row = first; row < first + count; row++) {
        if (writer->as_collection)
            sm_buffer_text(into, row == writer->first_row ? "\n" : ",\n");
        if (writer->with_separators)
            sm_buffer_byte(into, SM_GEOJSON_RECORD_SEPARATOR);
        sm_buffer_text(into, "{\"type\":\"Feature\",");
        put_properties(writer, batch, row, into);
        sm_buffer_text(into, ",\"geometry\":");
        SM_TRY(put_row_geometry(batch, row, into, scratch, error));
        sm_buffer_byte(into, '}');
        if (!writer->as_collection)
            sm_buffer_byte(into, '\n');
    }
    return SM_OK;
}

static sm_status prepare_keys(geojson_writer *writer, const sm_schema *schema, sm_error *error)
{
    sm_budget *budget = &writer->text.base.job->budget;
    writer->keys = sm_buffer_on(budget);
    writer->key_ends = sm_alloc_array(budget, schema->count + 1, sizeof *writer->key_ends);
    if (!writer->key_ends)
        return sm_fail_memory(error);
    writer->id = SIZE_MAX;
    for (size_t i = 0; i < schema->count; i++) {
        if (schema->fields[i].role == SM_ROLE_FEATURE_ID)
            writer->id = i;
        sm_json_append_string(&writer->keys, sm_span_of(schema->fields[i].name));
        sm_buffer_byte(&writer->keys, ':');
        writer->key_ends[i + 1] = writer->keys.size;
    }
    return sm_buffer_status(&writer->keys, error);
}

static bool is_asked_for(const sm_writer *base, const char *layout)
{
    const char *to = base->job->options.to;
    return to ? sm_span_is(sm_span_of(to), layout) : sm_path_has_extension(base->request.final_path, layout);
}

static sm_status open_output(sm_writer *base, sm_error *error)
{
    geojson_writer *writer = (geojson_writer *)base;
    const sm_schema *schema = base->request.schema;
    if (!schema->has_geometry && !sm_job_has(base->job, SM_NO_GEOMETRY))
        return sm_fail(error, SM_ERROR_DATA, NULL,
                       "GeoJSON needs a geometry and the input has none: see --geometry-column, pass "
                       "--no-geometry, or write CSV or Parquet");
    SM_TRY(prepare_keys(writer, schema, error));

    const char *path = base->request.final_path;
    writer->as_collection = (is_asked_for(base, "geojson") || is_asked_for(base, "json")) &&
                            !sm_path_has_extension(path, "geojsonl"); /* As partitions are called. */
    writer->with_separators =
        !writer->as_collection && (is_asked_for(base, "geojsons") || sm_path_has_extension(path, "geojsons"));
    sm_text_style style = { .format_rows = format_rows,
                            .broken_end = "{\"error\":\"this stream is incomplete" };
    if (writer->as_collection) {
        style.header = sm_span_of("{\"type\":\"FeatureCollection\",\"features\":[");
        style.footer = sm_span_of("\n]}\n");
    }
    SM_TRY(sm_text_writer_open(base, &style, error));
    writer->has_rows = base->resumed;
    return SM_OK;
}

static bool has_integer_past_int64(const sm_field *field, const sm_column *column, size_t first, size_t count)
{
    for (size_t row = first; field->type == SM_TYPE_DECIMAL && !field->scale && row < first + count; row++) {
        const uint8_t *value = sm_column_get(column, row).data;
        if (column->valid[row] && sm_load_i64(value + 8) != (sm_load_i64(value) < 0 ? -1 : 0))
            return true;
    }
    return false;
}

static sm_status write_rows(sm_writer *base, const sm_batch *batch, size_t first, size_t count,
                            sm_error *error)
{
    geojson_writer *writer = (geojson_writer *)base;
    writer->first_row = writer->has_rows ? SIZE_MAX : first;
    writer->has_rows |= count > 0;
    for (size_t i = 0; i < base->request.schema->count; i++) {
        const sm_field *field = &base->request.schema->fields[i];
        const sm_column *column = &batch->columns[i];
        if (has_integer_past_int64(field, column, first, count))
            sm_job_warn(base->job,
                        "\"%s\" has integers beyond int64, which GDAL and QGIS misread in GeoJSON; for them, "
                        "make it text with --column-type",
                        SM_EXCERPT(sm_span_of(field->name)));
        if (field->type == SM_TYPE_FLOAT || field->type == SM_TYPE_DOUBLE)
            for (size_t row = first; row < first + count; row++)
                writer->nulled +=
                    column->valid[row] && !sm_value_is_finite(field, sm_column_get(column, row));
    }
    return sm_text_writer_write(base, batch, first, count, error);
}

static sm_status finish(sm_writer *base, sm_error *error)
{
    const geojson_writer *writer = (const geojson_writer *)base;
    if (writer->nulled)
        sm_job_warn(base->job,
                    "%" PRIu64 " NaN or infinite values were written as null, since JSON has neither",
                    writer->nulled);
    return sm_text_writer_finish(base, error);
}

static void close_output(sm_writer *base)
{
    geojson_writer *writer = (geojson_writer *)base;
    sm_text_writer_close(base);
    sm_buffer_free(&writer->keys);
    sm_free(&base->job->budget, writer->key_ends);
}

const sm_writer_ops sm_geojson_writer = {
    .writer_size = sizeof(geojson_writer),
    .open = open_output,
    .write = write_rows,
    .finish = finish,
    .predict_size = sm_text_writer_size,
    .close = close_output,
};
