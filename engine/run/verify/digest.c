#include "run/verify/digest.h"

#define XXH_INLINE_ALL /* Most values are a few bytes long, so the call would cost more than the hash. */
#include <xxhash.h>

#include "base/json.h"
#include "base/number.h"
#include "base/utf8.h"
#include "model/format.h"
#include "model/geometry/parts.h"
#include "model/value.h"

#define GOLDEN_RATIO UINT64_C(0x9E3779B97F4A7C15)

/* One to one, so a change in one cell always changes its row. */
static inline uint64_t mix(uint64_t value)
{
    value = (value ^ value >> 32) * UINT64_C(0xD6E8FEB86659FD93);
    value = (value ^ value >> 32) * UINT64_C(0xD6E8FEB86659FD93);
    return value ^ value >> 32;
}

static inline uint64_t salt(size_t cell, uint64_t value)
{
    return mix(value + GOLDEN_RATIO * (cell + 1));
}

static inline uint64_t hash_bytes(size_t cell, sm_span bytes)
{
    return salt(cell, XXH3_64bits(bytes.data, bytes.size));
}

static inline uint64_t bits_of(sm_span value)
{
    if (value.size == 8)
        return sm_load_u64(value.data);
    return value.size == 4 ? sm_load_u32(value.data) : value.data[0];
}

static double real_of(sm_type type, sm_span value)
{
    if (type == SM_TYPE_DOUBLE)
        return sm_load_f64(value.data);
    return type == SM_TYPE_FLOAT ? sm_load_f32(value.data) : 0;
}

static uint64_t hash_number(size_t cell, sm_type type, sm_span value)
{
    if (type != SM_TYPE_DOUBLE && type != SM_TYPE_FLOAT)
        return salt(cell,
                    type == SM_TYPE_INT32 ? (uint64_t)(int64_t)sm_load_i32(value.data) : bits_of(value));
    double real = real_of(type, value);
    if (isnan(real))
        return 0;
    if (real >= -0x1p63 && real < 0x1p63 && (double)(int64_t)real == real)
        return salt(cell, (uint64_t)(int64_t)real);
    return salt(cell, mix(sm_load_u64(&real)));
}

/* Hashes the significant digits and their exponent, so that 1.50 is 15e-1. False for other text. */
static bool hash_digits(sm_span text, uint64_t *hash)
{
    const uint8_t *at = text.data, *end = at + text.size;
    bool is_negative = at < end && *at == '-', has_point = false, has_digit = false;
    uint64_t digits = 0, zeros = 0, decimals = 0;
    for (at += is_negative; at < end && ((*at == '.' && !has_point) || (unsigned)*at - '0' < 10); at++) {
        if (*at == '.') {
            has_point = true;
            continue;
        }
        has_digit = true;
        decimals += has_point;
        if (*at == '0') {
            zeros += digits != 0;
        } else {
            digits = mix(digits + (zeros << 8 | *at));
            zeros = 0;
        }
    }
    int64_t exponent = 0;
    if (end - at > 1 && (*at | 0x20) == 'e')
        at += 1 + sm_parse_int64((sm_span){ at + 1, (size_t)(end - at - 1) }, &exponent);
    *hash = digits ? mix(digits + 2 * ((uint64_t)exponent + zeros - decimals) + is_negative) : 0;
    return has_digit && at == end;
}

static uint64_t hash_spelling(const sm_digest_field *how, size_t cell, sm_span text)
{
    if (how->form == SM_DIGEST_PADDED_TEXT) {
        text = sm_utf8_cut(text, how->longest_text);
        while (text.size && text.data[text.size - 1] == ' ')
            text.size--;
        return text.size ? hash_bytes(cell, text) : 0;
    }
    uint64_t digits;
    if (how->form == SM_DIGEST_SPELLED_NUMBER && text.size && hash_digits(text, &digits))
        return salt(cell, digits);
    return hash_bytes(cell, text);
}

/* Moves past the geometry at `*at`, and gives its size without its empty parts and rings, or 0 if nothing is
 * left. Unless `to` is NULL, it writes that there. */
/* NOLINTNEXTLINE(misc-no-recursion): a batch's geometries nest only so deep. */
static size_t drop_empty_parts(const uint8_t **at, uint8_t *to)
{
    const uint8_t *start = *at;
    uint32_t code = sm_load_u32(start + 1), kind = sm_wkb_kind(code), kept = 0;
    size_t stride = sm_wkb_stride(code), size = SM_WKB_MULTI_HEADER;
    if (kind < SM_WKB_POLYGON) {
        size = kind == SM_WKB_POINT ? SM_WKB_HEADER + stride
                                    : size + sm_load_u32(start + SM_WKB_HEADER) * stride;
        *at += size;
        if (to)
            memcpy(to, start, size);
        return sm_wkb_is_empty((sm_span){ start, size }) ? 0 : size;
    }
    *at += SM_WKB_MULTI_HEADER;
    for (uint32_t left = sm_load_u32(start + SM_WKB_HEADER); left; left--) {
        size_t part = 0;
        if (kind == SM_WKB_POLYGON) {
            size_t vertices = sm_load_u32(*at) * stride;
            part = vertices ? 4 + vertices : 0;
            if (to)
                memcpy(to + size, *at, part);
            *at += 4 + vertices;
        } else {
            part = drop_empty_parts(at, to ? to + size : NULL);
        }
        size += part;
        kept += part > 0;
    }
    if (to)
        sm_store_u32(sm_wkb_put_header(to, code), kept);
    return kept ? size : 0;
}

/* Whether no vertex has a number at this offset. */
static bool lacks_ordinate(sm_span wkb, size_t offset)
{
    for (sm_wkb_runs runs = sm_wkb_walk(wkb); sm_wkb_next_run(&runs);)
        for (const uint8_t *vertex = runs.vertices; vertex < runs.at; vertex += runs.stride)
            if (isfinite(sm_load_f64(vertex + offset)))
                return false;
    return true;
}

/* What the output's format keeps of a geometry. It is empty for a null, and may lie in `scratch`. */
static sm_span as_kept(const sm_digest *digest, sm_span wkb, sm_buffer *scratch)
{
    const uint8_t *at = wkb.data;
    uint32_t code = sm_wkb_code(wkb);
    bool has_empty_part = digest->empty_is_null && drop_empty_parts(&at, NULL) < wkb.size;
    bool drops_z = digest->z_needs_a_value && sm_wkb_has_z(code) && lacks_ordinate(wkb, 16);
    bool drops_m =
        digest->m_needs_a_value && sm_wkb_has_m(code) && lacks_ordinate(wkb, sm_wkb_stride(code) - 8);
    if (!has_empty_part && !drops_z && !drops_m)
        return wkb;
    scratch->size = 0;
    uint8_t *to = sm_buffer_reserve(scratch, wkb.size);
    if (!to)
        return wkb;
    at = wkb.data;
    if (has_empty_part)
        wkb = (sm_span){ to, drop_empty_parts(&at, to) };
    return wkb.size && (drops_z || drops_m) ? (sm_span){ to, sm_wkb_flatten(wkb, !drops_z, to) } : wkb;
}

static uint64_t hash_geometry(const sm_digest *digest, sm_span wkb)
{
    if (!wkb.size)
        return 0;
    uint32_t code = sm_wkb_code(wkb), kind = sm_wkb_kind(code);
    if (!digest->single_is_multi || kind == SM_WKB_COLLECTION)
        return hash_bytes(digest->count, wkb);
    if (kind > SM_WKB_POLYGON && sm_load_u32(wkb.data + SM_WKB_HEADER) == 1) {
        wkb = (sm_span){ wkb.data + SM_WKB_MULTI_HEADER, wkb.size - SM_WKB_MULTI_HEADER };
        kind -= SM_WKB_POLYGON;
    }
    const uint8_t *body = wkb.data + SM_WKB_HEADER;
    bool is_empty =
        kind == SM_WKB_POINT ? isnan(sm_load_f64(body)) && isnan(sm_load_f64(body + 8)) : !sm_load_u32(body);
    return is_empty ? salt(digest->count, kind % SM_WKB_POLYGON) : hash_bytes(digest->count, wkb);
}

/* GeoJSON gives back a string without its quotes, a number at its shortest, and the rest without blanks. */
static uint64_t hash_json(const sm_field *field, size_t cell, sm_span value, sm_buffer *text)
{
    static const sm_field any = { .type = SM_TYPE_TEXT, .role = SM_ROLE_JSON };
    sm_span json;
    text->size = 0;
    if (sm_value_is_json(field, value, &json)) {
        if (json.data[0] == 'n')
            return 0;
        value = sm_json_unquote(json, text) ? sm_buffer_span(text) : json;
    }
    size_t start = text->size;
    uint64_t digits;
    if (!sm_value_is_json(&any, value, &json))
        return value.size && hash_digits(value, &digits) ? salt(cell, digits) : hash_bytes(cell, value);
    if (!sm_buffer_reserve(text, start)) /* The value may lie in `text`, which must not move under it. */
        return 0;
    sm_json_append_compact(text, start ? (sm_span){ text->data, start } : json);
    return hash_bytes(cell, (sm_span){ text->data + start, text->size - start });
}

uint64_t sm_digest_cell(const sm_digest *digest, const sm_batch *batch, size_t cell, size_t row,
                        sm_buffer *text)
{
    if (cell == digest->count)
        return batch->schema->has_geometry && batch->geometry.valid[row]
                   ? hash_geometry(digest, as_kept(digest, sm_column_get(&batch->geometry, row), text))
                   : 0;
    const sm_digest_field *how = &digest->fields[cell];
    if (how->column == SM_DIGEST_NO_COLUMN)
        return how->constant.data ? hash_spelling(how, cell, how->constant) : 0;
    const sm_field *field = &batch->schema->fields[how->column];
    const sm_column *column = &batch->columns[how->column];
    if (!column->valid[row])
        return 0;
    sm_span value = sm_column_get(column, row);
    if (how->empty_is_null && !value.size)
        return 0;
    if (digest->infinity_is_null && !isfinite(real_of(field->type, value)))
        return 0;
    if (how->form == SM_DIGEST_NUMBER && column->width)
        return hash_number(cell, field->type, value);
    if (how->form == SM_DIGEST_JSON && field->type == SM_TYPE_TEXT)
        return hash_json(field, cell, value, text);
    if (how->form > SM_DIGEST_TEXT && field->type == SM_TYPE_TEXT)
        return hash_spelling(how, cell, value);
    if (how->form == SM_DIGEST_BYTES || field->type == SM_TYPE_TEXT)
        return column->width && column->width <= 8 ? salt(cell, bits_of(value)) : hash_bytes(cell, value);
    text->size = 0;
    sm_value_format(field, value, text);
    return hash_spelling(how, cell, sm_buffer_span(text));
}

/* The common cases of sm_digest_cell, a column at a time. `width` is a constant at each call. */
static inline uint64_t add_stored(const sm_column *column, size_t width, size_t cell, size_t rows,
                                  uint64_t *restrict hashes)
{
    const uint8_t *valid = column->valid, *bytes = width ? column->values : column->bytes.data;
    const uint32_t *offsets = column->offsets;
    uint64_t sum = 0;
    for (size_t row = 0; row < rows; row++) {
        uint64_t hash = 0;
        if (width)
            hash = salt(cell, bits_of((sm_span){ bytes + row * width, width })) & (0 - (uint64_t)valid[row]);
        else if (valid[row])
            hash = hash_bytes(
                cell, (sm_span){ bytes ? bytes + offsets[row] : NULL, offsets[row + 1] - offsets[row] });
        hashes[row] += hash;
        sum += hash;
    }
    return sum;
}

static uint64_t add_column(const sm_digest *digest, const sm_batch *batch, size_t cell, uint64_t *hashes,
                           sm_buffer *text)
{
    const sm_digest_field *how = cell < digest->count ? &digest->fields[cell] : NULL;
    if (how && how->column != SM_DIGEST_NO_COLUMN && how->form <= SM_DIGEST_TEXT && !how->empty_is_null &&
        (how->form == SM_DIGEST_BYTES || batch->schema->fields[how->column].type == SM_TYPE_TEXT)) {
        const sm_column *column = &batch->columns[how->column];
        if (column->width == 0)
            return add_stored(column, 0, cell, batch->rows, hashes);
        if (column->width == 4)
            return add_stored(column, 4, cell, batch->rows, hashes);
        if (column->width == 8)
            return add_stored(column, 8, cell, batch->rows, hashes);
    }
    if (!how && batch->schema->has_geometry && !digest->single_is_multi && !digest->empty_is_null &&
        !digest->z_needs_a_value && !digest->m_needs_a_value)
        return add_stored(&batch->geometry, 0, cell, batch->rows, hashes);
    uint64_t sum = 0;
    for (size_t row = 0; row < batch->rows; row++) {
        uint64_t hash = sm_digest_cell(digest, batch, cell, row, text);
        hashes[row] += hash;
        sum += hash;
    }
    return sum;
}

sm_status sm_digest_batch(const sm_digest *digest, const sm_batch *batch, sm_buffer *scratch, sm_error *error)
{
    size_t rows = batch->rows, size = (rows + digest->count + 1) * sizeof(uint64_t);
    scratch->size = 0;
    uint64_t *hashes = (uint64_t *)sm_buffer_reserve(scratch, size);
    if (!hashes)
        return sm_fail_memory(error);
    scratch->size = size;
    memset(hashes, 0, size);
    sm_buffer text = sm_buffer_on(scratch->budget);
    for (size_t cell = 0; cell <= digest->count; cell++)
        hashes[rows + cell] = add_column(digest, batch, cell, hashes, &text);
    for (size_t row = 0; row < rows; row++)
        hashes[row] = mix(hashes[row] ^ GOLDEN_RATIO);
    sm_status status = sm_buffer_status(&text, error);
    sm_buffer_free(&text);
    return status;
}
