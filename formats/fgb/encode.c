#include "fgb/encode.h"

#include <float.h>

#include "base/flatbuffer.h"
#include "base/json.h"
#include "base/number.h"
#include "io/path.h"
#include "model/geometry/parts.h"
#include "model/value.h"

sm_fgb_type sm_fgb_type_for(const sm_field *field)
{
    switch (field->type) {
    case SM_TYPE_BOOL:
        return SM_FGB_BOOL;
    case SM_TYPE_INT32:
        return SM_FGB_INT;
    case SM_TYPE_INT64:
        return SM_FGB_LONG;
    case SM_TYPE_FLOAT:
        return SM_FGB_FLOAT;
    case SM_TYPE_DOUBLE:
        return SM_FGB_DOUBLE;
    case SM_TYPE_DECIMAL:
        return field->precision && field->precision <= DBL_DIG ? SM_FGB_DOUBLE : SM_FGB_STRING;
    case SM_TYPE_DATE:
    case SM_TYPE_TIMESTAMP:
        return SM_FGB_DATETIME;
    case SM_TYPE_BINARY:
        return SM_FGB_BINARY;
    default:
        return sm_type_is_nested(field->type) || sm_field_is_json(field) ? SM_FGB_JSON : SM_FGB_STRING;
    }
}

/* ---- The header ---- */

static void put_column(const sm_flat_builder *b, size_t from, const sm_field *field, sm_buffer *text)
{
    uint8_t type = (uint8_t)sm_fgb_type_for(field);
    bool needs_note = sm_type_width(field->type) && type >= SM_FGB_STRING; /* To come back as what it was. */
    size_t offsets[SM_COLUMN_FIELDS] = {
        [SM_COLUMN_NAME] = 4, [SM_COLUMN_TYPE] = 1, [SM_COLUMN_METADATA] = needs_note ? 4 : 0
    };
    sm_flat_add_table(b, from, offsets, SM_COUNT(offsets));
    sm_flat_set(b, offsets[SM_COLUMN_TYPE], &type, 1);
    sm_flat_add_string(b, offsets[SM_COLUMN_NAME], sm_span_of(field->name));
    if (!needs_note)
        return;
    text->size = 0;
    sm_buffer_text(text, "{\"" SM_FGB_TYPE_KEY "\":\"");
    sm_field_format_type(field, text);
    sm_buffer_text(text, "\"}");
    sm_flat_add_string(b, offsets[SM_COLUMN_METADATA], sm_buffer_span(text));
}

static void put_crs(const sm_flat_builder *b, size_t from, const sm_crs *crs, const char *wkt)
{
    bool is_wgs84 = strcmp(crs->code, "CRS84") == 0; /* Web maps know it only by EPSG's code. */
    int64_t number = 0;
    sm_parse_int64(sm_span_of(is_wgs84 ? "4326" : crs->code), &number);
    const char *texts[SM_SRS_FIELDS] = { [SM_SRS_ORG] = is_wgs84 ? "EPSG" : crs->authority,
                                         [SM_SRS_NAME] = crs->name,
                                         [SM_SRS_WKT] = wkt,
                                         [SM_SRS_CODE_STRING] = number ? NULL : crs->code };
    size_t offsets[SM_SRS_FIELDS];
    for (size_t i = 0; i < SM_SRS_FIELDS; i++)
        offsets[i] = i == SM_SRS_CODE || (texts[i] && *texts[i]) ? 4 : 0;
    sm_flat_add_table(b, from, offsets, SM_COUNT(offsets));
    sm_flat_set(b, offsets[SM_SRS_CODE], &(int32_t){ (int32_t)number }, 4);
    for (size_t i = 0; i < SM_SRS_FIELDS; i++)
        if (texts[i] && *texts[i])
            sm_flat_add_string(b, offsets[i], sm_span_of(texts[i]));
}

/* Leaves a NUL after it. GDAL looks for the epoch around the WKT. */
static sm_status describe_crs(const sm_writer *writer, sm_buffer *text, sm_error *error)
{
    const sm_schema *schema = writer->request.schema;
    char *translated;
    SM_TRY(sm_crs_to_wkt2(writer->job, &schema->crs, &translated, error));
    const char *wkt = translated ? translated : schema->crs.wkt;
    if (wkt && schema->epoch != 0) {
        sm_buffer_format(text, "COORDINATEMETADATA[%s,EPOCH[", wkt);
        sm_buffer_double(text, schema->epoch);
        sm_buffer_text(text, "]]");
    } else if (wkt) {
        sm_buffer_text(text, wkt);
    }
    if (!wkt && schema->crs.projjson && !schema->crs.code[0])
        sm_job_warn(writer->job,
                    "the CRS, %s, is dropped, as it has no code and we cannot write it as WKT; "
                    "reproject with --to-crs, or write Parquet",
                    sm_crs_name(&schema->crs));
    if (!wkt && schema->epoch != 0)
        sm_job_warn(writer->job, "the coordinate epoch is dropped, as fgb keeps it only with a CRS's WKT");
    sm_buffer_byte(text, 0);
    sm_free(text->budget, translated);
    return sm_buffer_status(text, error);
}

sm_status sm_fgb_put_header(const sm_writer *writer, const sm_fgb_facts *facts, sm_buffer *into,
                            sm_error *error)
{
    const sm_schema *schema = writer->request.schema;
    const char *name =
        sm_path_is_pipe(writer->request.final_path) ? "layer" : sm_path_name(writer->request.final_path);
    sm_buffer wkt = sm_buffer_on(into->budget);
    sm_status status = describe_crs(writer, &wkt, error);
    if (status != SM_OK) {
        sm_buffer_free(&wkt);
        return status;
    }
    bool has_crs = schema->crs.code[0] || wkt.data[0];
    sm_flat_builder b;
    sm_buffer text = sm_buffer_on(into->budget);
    size_t offsets[SM_HEADER_FIELDS] = { [SM_HEADER_NAME] = 4,
                                         [SM_HEADER_ENVELOPE] = sm_box_is_empty(&facts->box) ? 0 : 4,
                                         [SM_HEADER_GEOMETRY_TYPE] = 1,
                                         [SM_HEADER_HAS_Z] = 1,
                                         [SM_HEADER_HAS_M] = 1,
                                         [SM_HEADER_COLUMNS] = 4,
                                         [SM_HEADER_FEATURES_COUNT] = 8,
                                         [SM_HEADER_INDEX_NODE_SIZE] = 2,
                                         [SM_HEADER_CRS] = has_crs ? 4 : 0,
                                         [SM_HEADER_METADATA] = 4 };
    sm_buffer_append(into, SM_FGB_MAGIC, SM_FGB_MAGIC_BYTES);
    sm_flat_add_table(&b, sm_flat_begin(&b, into), offsets, SM_COUNT(offsets));
    const uint8_t flags[] = { (uint8_t)sm_wkb_kind(facts->code), sm_wkb_has_z(facts->code),
                              sm_wkb_has_m(facts->code) };
    sm_flat_set(&b, offsets[SM_HEADER_GEOMETRY_TYPE], flags, sizeof flags);
    sm_flat_set(&b, offsets[SM_HEADER_FEATURES_COUNT], &facts->features, 8);
    sm_flat_set(&b, offsets[SM_HEADER_INDEX_NODE_SIZE], &facts->fanout, 2);
    size_t stem_size = strlen(name) - sm_name_ends_in(sm_span_of(name), ".fgb");
    sm_flat_add_string(&b, offsets[SM_HEADER_NAME], (sm_span){ (const uint8_t *)name, stem_size });
    if (offsets[SM_HEADER_ENVELOPE])
        sm_flat_set(&b, sm_flat_add_vector(&b, offsets[SM_HEADER_ENVELOPE], 4, 8), &facts->box,
                    sizeof facts->box);
    size_t columns = sm_flat_add_vector(&b, offsets[SM_HEADER_COLUMNS], schema->count, 4);
    for (size_t i = 0; i < schema->count; i++)
        put_column(&b, columns + 4 * i, &schema->fields[i], &text);
    if (has_crs)
        put_crs(&b, offsets[SM_HEADER_CRS], &schema->crs, (const char *)wkt.data);
    text.size = 0;
    sm_buffer_text(&text, "{\"" SM_FGB_OPTIONS_KEY "\":");
    sm_json_append_string(&text, sm_span_of(writer->request.recorded));
    sm_buffer_byte(&text, '}');
    sm_flat_add_string(&b, offsets[SM_HEADER_METADATA], sm_buffer_span(&text));
    sm_flat_end(&b);
    into->failed |= text.failed;
    sm_buffer_free(&text);
    sm_buffer_free(&wkt);
    return sm_buffer_status(into, error);
}

/* ---- Features ---- */

/* Copies `size` bytes from `skip` bytes into each vertex. */
static void put_ordinates(const sm_flat_builder *b, size_t from, sm_span wkb, size_t points, size_t skip,
                          size_t size)
{
    size_t offset = sm_flat_add_vector(b, from, points * size / 8, 8);
    if (b->into->failed)
        return;
    uint8_t *to = b->into->data + offset;
    for (sm_wkb_runs runs = sm_wkb_walk(wkb); sm_wkb_next_run(&runs); to += runs.count * size) {
        if (size == runs.stride)
            memcpy(to, runs.vertices, runs.count * size);
        for (size_t i = 0; size != runs.stride && i < runs.count; i++)
            memcpy(to + i * size, runs.vertices + i * runs.stride + skip, size);
    }
}

static void put_simple(const sm_flat_builder *b, size_t from, sm_span wkb, uint32_t code, bool states_type)
{
    size_t points = 0, parts = 0;
    for (sm_wkb_runs runs = sm_wkb_walk(wkb); sm_wkb_next_run(&runs); points += runs.count)
        parts += runs.count > 0;
    bool has_ends = parts > 1 && sm_wkb_kind(code) != SM_WKB_MULTIPOINT;
    size_t offsets[SM_SHAPE_FIELDS] = { [SM_SHAPE_ENDS] = has_ends ? 4 : 0,
                                        [SM_SHAPE_XY] = 4,
                                        [SM_SHAPE_Z] = sm_wkb_has_z(code) ? 4 : 0,
                                        [SM_SHAPE_M] = sm_wkb_has_m(code) ? 4 : 0,
                                        [SM_SHAPE_TYPE] = states_type };
    sm_flat_add_table(b, from, offsets, SM_COUNT(offsets));
    if (states_type)
        sm_flat_set(b, offsets[SM_SHAPE_TYPE], &(uint8_t){ (uint8_t)sm_wkb_kind(code) }, 1);
    size_t offset = has_ends ? sm_flat_add_vector(b, offsets[SM_SHAPE_ENDS], parts, 4) : 0;
    uint32_t end = 0;
    for (sm_wkb_runs runs = sm_wkb_walk(wkb); has_ends && sm_wkb_next_run(&runs);
         offset += runs.count ? 4 : 0) {
        end += (uint32_t)runs.count;
        if (runs.count)
            sm_flat_set(b, offset, &end, 4);
    }
    put_ordinates(b, offsets[SM_SHAPE_XY], wkb, points, 0, 16);
    if (sm_wkb_has_z(code))
        put_ordinates(b, offsets[SM_SHAPE_Z], wkb, points, 16, 8);
    if (sm_wkb_has_m(code))
        put_ordinates(b, offsets[SM_SHAPE_M], wkb, points, sm_wkb_stride(code) - 8, 8);
}

static bool next_part(sm_span *rest, sm_span *part)
{
    while (rest->size) {
        *part = sm_wkb_take(rest);
        if (!sm_wkb_is_empty(*part)) /* GDAL would fail on it. */
            return true;
    }
    return false;
}

/* NOLINTNEXTLINE(misc-no-recursion): a batch's geometries nest only so deep. */
static void put_geometry(const sm_flat_builder *b, size_t from, sm_span wkb, bool states_type)
{
    uint32_t code = sm_load_u32(wkb.data + 1);
    if (sm_wkb_kind(code) < SM_WKB_MULTIPOLYGON) {
        put_simple(b, from, wkb, code, states_type);
        return;
    }
    sm_span parts = { wkb.data + SM_WKB_HEADER + 4, wkb.size - SM_WKB_HEADER - 4 }, part;
    size_t count = 0, offsets[SM_SHAPE_FIELDS] = { [SM_SHAPE_TYPE] = states_type, [SM_SHAPE_PARTS] = 4 };
    for (sm_span rest = parts; next_part(&rest, &part);)
        count++;
    sm_flat_add_table(b, from, offsets, SM_COUNT(offsets));
    if (states_type)
        sm_flat_set(b, offsets[SM_SHAPE_TYPE], &(uint8_t){ (uint8_t)sm_wkb_kind(code) }, 1);
    for (size_t offset = sm_flat_add_vector(b, offsets[SM_SHAPE_PARTS], count, 4); next_part(&parts, &part);
         offset += 4)
        put_geometry(b, offset, part, true);
}

/* For a type that FlatGeobuf holds as a batch does: a number, or text or bytes after their size. */
static void copy_value(size_t column, sm_span value, bool has_size, sm_buffer *into)
{
    size_t head = has_size ? 6 : 2;
    uint8_t *to = sm_buffer_reserve(into, 6 + value.size);
    if (!to)
        return;
    sm_store_u16(to, (uint16_t)column);
    sm_store_u32(to + 2, (uint32_t)value.size);
    if (has_size)
        sm_copy_with_slack(to + head, value.data, value.size);
    else if (value.size == 8)
        memcpy(to + head, value.data, 8);
    else
        memcpy(to + head, value.data, value.size);
    into->size += head + value.size;
}

static void put_value(const sm_flat_builder *b, size_t column, const sm_field *field, sm_span value)
{
    sm_buffer *into = b->into;
    bool is_number = field->type >= SM_TYPE_BOOL && field->type <= SM_TYPE_DOUBLE;
    if (is_number || field->type == SM_TYPE_TEXT || field->type == SM_TYPE_BINARY) {
        copy_value(column, value, !is_number, into);
        return;
    }
    sm_buffer_append(into, &(uint16_t){ (uint16_t)column }, 2);
    size_t start = into->size;
    sm_buffer_u32(into, 0);
    sm_value_format(field, value, into);
    sm_flat_set(b, start, &(uint32_t){ (uint32_t)(into->size - start - 4) }, 4);
    if (field->type == SM_TYPE_DECIMAL && !into->failed && sm_fgb_type_for(field) == SM_FGB_DOUBLE) {
        double real = 0;
        sm_parse_double((sm_span){ into->data + start + 4, into->size - start - 4 }, '.', &real);
        into->size = start;
        sm_buffer_append(into, &real, sizeof real);
    }
}

void sm_fgb_put_feature(const sm_schema *schema, const sm_batch *batch, size_t row, bool states_type,
                        sm_buffer *into)
{
    sm_flat_builder b;
    bool has_geometry = schema->has_geometry && !sm_box_is_empty(&batch->boxes[row]);
    size_t offsets[] = { [SM_FEATURE_GEOMETRY] = has_geometry ? 4 : 0, [SM_FEATURE_PROPERTIES] = 4 };
    sm_flat_add_table(&b, sm_flat_begin(&b, into), offsets, SM_COUNT(offsets));
    size_t start = sm_flat_add_vector(&b, offsets[SM_FEATURE_PROPERTIES], 0, 1);
    for (size_t i = 0; i < schema->count; i++)
        if (batch->columns[i].valid[row])
            put_value(&b, i, &schema->fields[i], sm_column_get(&batch->columns[i], row));
    sm_flat_set(&b, start - 4, &(uint32_t){ (uint32_t)(into->size - start) }, 4);
    if (has_geometry)
        put_geometry(&b, offsets[SM_FEATURE_GEOMETRY], sm_column_get(&batch->geometry, row), states_type);
    sm_flat_end(&b);
}
