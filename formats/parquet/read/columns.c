/* Attribute columns. */
#include "parquet/read/columns.h"

#include "base/scan.h"
#include "base/utf8.h"
#include "model/foreign_values.h"

#define JULIAN_DAY_OF_1970 2440588
#define NANOSECONDS_PER_DAY INT64_C(86400000000000)

sm_status sm_pqr_reject(sm_batch *batch, size_t row, size_t field, const char *fault, sm_error *error)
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
    return !splits && (!all.size || sm_scanner_at(0)->classify(all) != SM_TEXT_OTHER);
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

/* Spark counts microseconds from the first Julian day in 64 bits, which wrap for its last dates. */
static bool from_int96(sm_span value, unsigned scale, uint8_t *to)
{
    int64_t days = (int64_t)sm_load_i32(value.data + 8) - JULIAN_DAY_OF_1970, time = sm_load_i64(value.data),
            ticks;
    if (scale == 6) {
        sm_store_u64(to, (uint64_t)days * (NANOSECONDS_PER_DAY / 1000) + (uint64_t)(time / 1000));
        return time % 1000 == 0;
    }
    if (__builtin_mul_overflow(days, NANOSECONDS_PER_DAY, &ticks) ||
        __builtin_add_overflow(ticks, time, &ticks))
        return false;
    sm_store_i64(to, ticks);
    return true;
}

const char *sm_pqr_convert(const sm_pqr_leaf *leaf, sm_span *value, uint8_t room[SM_PQR_VALUE_ROOM])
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
        return from_int96(stored, leaf->field.scale, room)
                   ? NULL
                   : "a time in nanoseconds, beside years outside 1678 to 2261 that need microseconds";
    case SM_PQR_FROM_FLOAT16:
        sm_store_f32(room, sm_float_from_half(sm_load_u16(stored.data)));
        return NULL;
    case SM_PQR_FROM_UUID:
        sm_uuid_format(stored.data, room);
        value->size = SM_UUID_TEXT_BYTES;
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
        uint8_t room[SM_PQR_VALUE_ROOM];
        sm_span value = sm_pqr_vector_get(vector, leaf->width, index++);
        const char *fault = sm_pqr_convert(leaf, &value, room);
        if (fault) {
            sm_column_set_null(column, row);
            SM_TRY(sm_pqr_reject(batch, row, field, fault, error));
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

bool sm_pqr_is_as_stored(const sm_pqr_leaf *leaf, const sm_pqr_vector *vector)
{
    return leaf->conversion == SM_PQR_AS_STORED && leaf->width == sm_type_width(leaf->field.type) &&
           (leaf->field.type != SM_TYPE_TEXT || all_utf8(vector));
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
    if (!sm_pqr_is_as_stored(leaf, vector))
        return fill_one_by_one(leaf, vector, batch, field, error);
    if (column->width)
        fill_fixed(vector, rows, column);
    else
        fill_varying(vector, rows, column);
    return SM_OK;
}
