/* Attribute columns. */
#include "parquet/read/columns.h"

#include "base/utf8.h"
#include "model/map.h"

#define JULIAN_DAY_OF_1970 2440588
#define NANOSECONDS_PER_DAY INT64_C(86400000000000)
#define UUID_TEXT 36

static sm_status reject(sm_batch *batch, size_t row, size_t field, const char *fault, sm_error *error)
{
    return sm_batch_reject(batch, row, error, "column %s holds %s",
                           SM_EXCERPT(sm_span_of(batch->schema->fields[field].name)), fault);
}

static bool is_utf8(sm_span text)
{
    return sm_utf8_prefix(text) == text.size;
}

/* Valid text that is cut only between characters is valid in every part. */
static bool all_utf8(const sm_pqr_vector *vector)
{
    sm_span all = sm_buffer_span(&vector->values);
    bool splits = false;
    for (size_t i = 0; i < vector->count; i++) {
        uint32_t end = sm_load_u32(vector->ends.data + 4 * i);
        splits |= (end < all.size) & ((all.data[end] & 0xC0) == 0x80);
    }
    return !splits && is_utf8(all);
}

static bool from_big_endian(sm_span value, uint8_t *to)
{
    uint8_t sign = value.size && value.data[0] >> 7 ? 0xFF : 0;
    bool fits = true;
    for (size_t i = 0; i < 16; i++)
        to[i] = i < value.size ? value.data[value.size - 1 - i] : sign;
    for (size_t i = 16; i < value.size; i++)
        fits &= value.data[value.size - 1 - i] == sign;
    return fits && to[15] >> 7 == sign >> 7;
}

static bool from_int96(sm_span value, uint8_t *to)
{
    int64_t days = (int64_t)sm_load_i32(value.data + 8) - JULIAN_DAY_OF_1970, nanoseconds;
    if (__builtin_mul_overflow(days, NANOSECONDS_PER_DAY, &nanoseconds) ||
        __builtin_add_overflow(nanoseconds, sm_load_i64(value.data), &nanoseconds))
        return false;
    sm_store_i64(to, nanoseconds);
    return true;
}

static float from_float16(uint16_t bits)
{
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    float size = exponent == 31
                     ? (fraction ? NAN : INFINITY)
                     : ldexpf((float)(exponent ? fraction + 1024 : fraction), SM_MAX(exponent, 1) - 25);
    return bits >> 15 ? -size : size;
}

static void from_uuid(sm_span value, uint8_t *to)
{
    static const uint8_t digits[] = "0123456789abcdef";
    for (size_t i = 0; i < value.size; i++) {
        if (i == 4 || i == 6 || i == 8 || i == 10)
            *to++ = '-';
        *to++ = digits[value.data[i] >> 4];
        *to++ = digits[value.data[i] & 15];
    }
}

/* Replaces `value`, using `room`. Returns what is wrong with it, or NULL. */
static const char *convert(const sm_pqr_leaf *leaf, sm_span *value, uint8_t room[UUID_TEXT])
{
    sm_span stored = *value;
    *value = (sm_span){ room, sm_type_width(leaf->field.type) };
    switch (leaf->conversion) {
    case SM_PQR_AS_STORED:
        *value = stored;
        return leaf->field.type != SM_TYPE_TEXT || is_utf8(stored) ? NULL : "text that is not UTF-8";
    case SM_PQR_SIGN_EXTEND:
    case SM_PQR_ZERO_EXTEND:
        memset(room, leaf->conversion == SM_PQR_SIGN_EXTEND && stored.data[stored.size - 1] >> 7 ? 0xFF : 0,
               16);
        memcpy(room, stored.data, stored.size);
        return NULL;
    case SM_PQR_FROM_MILLISECONDS:
        sm_store_i64(room, (int64_t)sm_load_i32(stored.data) * 1000);
        return NULL;
    case SM_PQR_FROM_BIG_ENDIAN:
        return from_big_endian(stored, room) ? NULL : "a decimal of more than 38 digits";
    case SM_PQR_FROM_INT96:
        return from_int96(stored, room) ? NULL : "an INT96 timestamp outside the years 1678 to 2261";
    case SM_PQR_FROM_FLOAT16:
        sm_store_f32(room, from_float16(sm_load_u16(stored.data)));
        return NULL;
    case SM_PQR_FROM_UUID:
        from_uuid(stored, room);
        value->size = UUID_TEXT;
        return NULL;
    }
    return NULL;
}

static sm_status fill_one_by_one(const sm_pqr_leaf *leaf, const sm_pqr_vector *vector, sm_batch *batch,
                                 size_t field, sm_error *error)
{
    sm_column *column = &batch->columns[field];
    for (size_t row = 0, index = 0; row < batch->rows; row++) {
        if (!column->valid[row]) {
            sm_column_set_null(column, row);
            continue;
        }
        uint8_t room[UUID_TEXT];
        sm_span value = sm_pqr_vector_get(vector, leaf->width, index++);
        const char *fault = convert(leaf, &value, room);
        if (fault) {
            sm_column_set_null(column, row);
            SM_TRY(reject(batch, row, field, fault, error));
        } else {
            sm_column_set(column, row, value);
        }
    }
    return SM_OK;
}

/* A null takes its neighbour's value, or the buffer's slack, which spares a branch. */
static inline void spread(const uint8_t *from, size_t width, size_t rows, sm_column *column)
{
    uint8_t *to = column->values;
    const uint8_t *valid = column->valid;
    for (size_t row = 0; row < rows; from += valid[row++] * width)
        memcpy(to + row * width, from, width);
}

static void fill_fixed(const sm_pqr_vector *vector, size_t rows, sm_column *column)
{
    if (vector->count == rows)
        memcpy(column->values, vector->values.data, rows * column->width);
    else if (column->width == 8)
        spread(vector->values.data, 8, rows, column);
    else if (column->width == 4)
        spread(vector->values.data, 4, rows, column);
    else
        spread(vector->values.data, 1, rows, column);
}

static void fill_varying(const sm_pqr_vector *vector, size_t rows, sm_column *column)
{
    sm_buffer_append(&column->bytes, vector->values.data, vector->values.size);
    if (vector->count == rows) {
        memcpy(column->offsets + 1, vector->ends.data, 4 * rows);
        return;
    }
    for (size_t row = 0, taken = 0; row < rows; row++) {
        taken += column->valid[row];
        column->offsets[row + 1] = taken ? sm_load_u32(vector->ends.data + 4 * taken - 4) : 0;
    }
}

sm_status sm_pqr_fill_flat(const sm_pqr_leaf *leaf, const sm_pqr_vector *vector, sm_batch *batch,
                           size_t field, sm_error *error)
{
    sm_column *column = &batch->columns[field];
    size_t rows = batch->rows;
    if (vector->count == rows) {
        memset(column->valid, 1, rows);
    } else {
        uint8_t *valid = column->valid, present = leaf->max_definition;
        const uint8_t *levels = vector->definitions.data;
        for (size_t row = 0; row < rows; row++)
            valid[row] = levels[row] == present;
    }
    if (leaf->conversion != SM_PQR_AS_STORED || leaf->width != column->width ||
        (leaf->field.type == SM_TYPE_TEXT && !all_utf8(vector)))
        return fill_one_by_one(leaf, vector, batch, field, error);
    if (column->width)
        fill_fixed(vector, rows, column);
    else
        fill_varying(vector, rows, column);
    return SM_OK;
}

sm_status sm_pqr_fill_map(const sm_pqr_leaf *leaves, const sm_pqr_vector *vectors, sm_batch *batch,
                          size_t field, sm_error *error)
{
    const sm_pqr_vector *keys = &vectors[0], *values = &vectors[1];
    sm_column *column = &batch->columns[field];
    const uint8_t has_entry = leaves[0].list_levels[0];
    if (!sm_span_equal(sm_buffer_span(&keys->repetitions), sm_buffer_span(&values->repetitions)))
        return sm_fail(error, SM_ERROR_DATA, NULL,
                       "the keys and values of column %s do not pair up; get a fresh copy of the file",
                       SM_EXCERPT(sm_span_of(batch->schema->fields[field].name)));
    bool is_text = all_utf8(keys) && all_utf8(values);
    for (size_t row = 0, entry = 0, key_index = 0, value_index = 0; row < batch->rows; row++) {
        bool is_null = sm_pqr_definition(keys, entry) + 1 < has_entry;
        const char *fault = NULL;
        do {
            bool has_value = sm_pqr_definition(values, entry) == leaves[1].max_definition;
            sm_span value = has_value ? sm_pqr_vector_get(values, 0, value_index++) : sm_span_of("");
            if (sm_pqr_definition(keys, entry) == leaves[0].max_definition) {
                sm_span key = sm_pqr_vector_get(keys, 0, key_index++);
                sm_map_append(&column->bytes, key, has_value ? &value : NULL);
                if (!is_text && (!is_utf8(key) || !is_utf8(value)))
                    fault = "text that is not UTF-8";
            } else if (sm_pqr_definition(keys, entry) >= has_entry) {
                fault = "a null key";
            }
        } while (sm_pqr_repetition(keys, ++entry));
        SM_TRY(sm_buffer_status(&column->bytes, error));
        if (column->bytes.size > SM_MAX_VALUE_BYTES)
            fault = "a map of more than 2 GB";
        if (is_null || fault)
            sm_column_set_null(column, row);
        else
            sm_column_end_value(column, row);
        if (fault)
            SM_TRY(reject(batch, row, field, fault, error));
    }
    return SM_OK;
}
