#include "postgis/rows.h"

#include "base/number.h"
#include "model/geometry/parts.h"
#include "model/value.h"

#define HAS_SRID 0x20000000u /* A flag of the type, in PostGIS's extended WKB. */

/* The eight hex digits of four bytes, all at once. */
static uint64_t spell_in_hex(uint64_t bytes)
{
    bytes = (bytes | bytes << 16) & 0x0000FFFF0000FFFF;
    bytes = (bytes | bytes << 8) & 0x00FF00FF00FF00FF;
    uint64_t digits = (bytes >> 4 | bytes << 8) & 0x0F0F0F0F0F0F0F0F;
    uint64_t is_letter = (digits + 0x0606060606060606) >> 4 & 0x0101010101010101;
    return digits + 0x3030303030303030 + is_letter * ('A' - '9' - 1);
}

/* It may read three bytes past the end, as a buffer's slack allows. */
static void put_hex(sm_span bytes, sm_buffer *into)
{
    uint8_t *to = sm_buffer_reserve(into, 2 * bytes.size);
    if (!to)
        return;
    for (size_t i = 0; i < bytes.size; i += 4)
        sm_store_u64(to + 2 * i, spell_in_hex(sm_load_u32(bytes.data + i)));
    into->size += 2 * bytes.size;
}

static void put_geometry(const sm_postgis_table *table, sm_span wkb, sm_buffer *into)
{
    uint32_t code = sm_wkb_code(wkb);
    bool is_promoted = table->promoted & sm_wkb_type_bit(code);
    uint8_t head[16] = { 0 },
            *at = sm_wkb_put_header(head, (is_promoted ? code + SM_WKB_TO_MULTI : code) | HAS_SRID);
    sm_store_u32(at, table->srid);
    if (is_promoted && sm_wkb_is_empty(wkb))
        wkb.size = 0;
    if (is_promoted)
        sm_store_u32(at + 4, wkb.size > 0);
    else
        wkb = (sm_span){ wkb.data + SM_WKB_HEADER, wkb.size - SM_WKB_HEADER };
    put_hex((sm_span){ head, SM_WKB_HEADER + (is_promoted ? 8 : 4) }, into);
    put_hex(wkb, into);
}

static void put_escaped(sm_span text, sm_buffer *into)
{
    static const uint8_t escapes[256] = { ['\\'] = '\\', ['\t'] = 't', ['\n'] = 'n', ['\r'] = 'r' };
    uint8_t *start = sm_buffer_reserve(into, 2 * text.size), *to = start;
    if (!start)
        return;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t escape = escapes[text.data[i]];
        if (escape)
            *to++ = '\\';
        *to++ = escape ? escape : text.data[i];
    }
    into->size += (size_t)(to - start);
}

/* ISO 8601 gives a year outside 1 to 9999 a sign, and has a year 0. The server has neither. */
static void put_date(sm_span text, sm_buffer *into)
{
    int64_t year = 0;
    size_t digits = sm_parse_int64(text, &year);
    if (year > 0 && year <= 9999)
        sm_buffer_append(into, text.data, text.size);
    else
        sm_buffer_format(into, "%04ld%.*s%s", (long)(year > 0 ? year : 1 - year), (int)(text.size - digits),
                         (const char *)text.data + digits, year > 0 ? "" : " BC");
}

static void put_value(const sm_field *field, sm_span value, sm_buffer *into, sm_buffer *scratch)
{
    scratch->size = 0;
    if (sm_postgis_is_json(field)) {
        sm_value_format_json(field, value, scratch);
        put_escaped(sm_buffer_span(scratch), into);
    } else if (field->type == SM_TYPE_TEXT) {
        put_escaped(value, into);
    } else if (field->type == SM_TYPE_BINARY) {
        sm_buffer_text(into, "\\\\x");
        put_hex(value, into);
    } else if (field->type == SM_TYPE_DATE || field->type == SM_TYPE_TIMESTAMP) {
        sm_value_format(field, value, scratch);
        if (!scratch->failed)
            put_date(sm_buffer_span(scratch), into);
    } else {
        sm_value_format(field, value, into);
    }
}

void sm_postgis_put_row(const sm_postgis_table *table, const sm_batch *batch, size_t row, sm_buffer *into,
                        sm_buffer *scratch)
{
    const sm_schema *schema = table->schema;
    size_t count = schema->count + schema->has_geometry;
    for (size_t i = 0; i < count; i++) {
        const sm_column *column = i < schema->count ? &batch->columns[i] : &batch->geometry;
        if (!column->valid[row])
            sm_buffer_text(into, "\\N");
        else if (i < schema->count)
            put_value(&schema->fields[i], sm_column_get(column, row), into, scratch);
        else
            put_geometry(table, sm_column_get(column, row), into);
        sm_buffer_byte(into, i + 1 < count ? '\t' : '\n');
    }
}

/* Which half of a UTF-16 pair the escape at `at` is: 1 or 2, or 0 if it is neither. */
static int surrogate_at(sm_span json, size_t at)
{
    if (at + 6 > json.size || !sm_span_is((sm_span){ json.data + at, 3 }, "\\ud") || json.data[at + 3] < '8')
        return 0;
    return (json.data[at + 3] | 0x20) < 'c' ? 1 : 2;
}

/* What jsonb refuses in this valid JSON, or NULL. */
static const char *find_json_fault(sm_span json)
{
    for (size_t at = 0; at < json.size; at++) {
        if (json.data[at] != '\\')
            continue;
        if (at + 6 <= json.size && memcmp(json.data + at, "\\u0000", 6) == 0)
            return "a NUL";
        int half = surrogate_at(json, at);
        if (half == 2 || (half == 1 && surrogate_at(json, at + 6) != 2))
            return "half of a UTF-16 pair";
        at += half ? 11 : 1;
    }
    return NULL;
}

static sm_status reject_in_column(sm_batch *batch, size_t number, sm_buffer *json, sm_error *error)
{
    const sm_field *field = &batch->schema->fields[number];
    const sm_column *column = &batch->columns[number];
    bool is_json = sm_postgis_is_json(field);
    if (!is_json && (field->type != SM_TYPE_TEXT || !memchr(column->bytes.data, 0, column->bytes.size)))
        return SM_OK;
    for (size_t row = 0; row < batch->rows; row++) {
        if (!column->valid[row] || batch->fates[row] != SM_ROW_KEPT)
            continue;
        sm_span value = sm_column_get(column, row);
        const char *fault = !is_json && memchr(value.data, 0, value.size) ? "a NUL" : NULL;
        if (is_json) {
            json->size = 0;
            sm_value_format_json(field, value, json);
            fault = find_json_fault(sm_buffer_span(json));
        }
        if (fault)
            SM_TRY(sm_batch_reject(batch, row, error, "column %s has %s, which PostgreSQL cannot store",
                                   SM_EXCERPT(sm_span_of(field->name)), fault));
    }
    return sm_buffer_status(json, error);
}

sm_status sm_postgis_reject_rows(sm_batch *batch, sm_error *error)
{
    sm_buffer json = sm_buffer_on(&batch->job->budget);
    sm_status status = SM_OK;
    for (size_t i = 0; status == SM_OK && i < batch->schema->count; i++)
        if (!batch->schema->fields[i].is_peeked)
            status = reject_in_column(batch, i, &json, error);
    sm_buffer_free(&json);
    return status;
}
