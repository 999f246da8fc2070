/* A payload is the row's record number, then each column, then the geometry. A value of fixed width is its
 * validity byte and, unless null, its bytes. Any other is its size plus one, or 0 for a null, and its bytes.
 * Numbers and sizes are varints. */
#include "run/sort/rows.h"

#include "base/protobuf.h"
#include "io/sorter.h"

enum { LONGEST_SIZE = 5 };

static inline const uint8_t *get_varint(const uint8_t *from, uint64_t *value)
{
    *value = *from & 0x7F;
    for (unsigned shift = 7; *from++ & 0x80; shift += 7)
        *value |= (uint64_t)(*from & 0x7F) << shift;
    return from;
}

static inline void copy_fixed(uint8_t *to, const uint8_t *from, size_t width)
{
    if (width == 8)
        memcpy(to, from, 8);
    else if (width == 4)
        memcpy(to, from, 4);
    else
        memcpy(to, from, width);
}

static inline uint8_t *pack_value(uint8_t *to, const sm_column *column, size_t row)
{
    uint8_t valid = column->valid[row];
    if (column->width) {
        *to = valid;
        copy_fixed(to + 1, column->values + row * column->width, column->width);
        return to + 1 + valid * column->width;
    }
    size_t start = column->offsets[row], size = column->offsets[row + 1] - start;
    to = sm_put_varint(to, size + valid);
    if (column->bytes.data)
        sm_copy_with_slack(to, column->bytes.data + start, size);
    return to + size;
}

static size_t most_bytes(const sm_column *column, size_t rows)
{
    return column->width ? rows * (1 + column->width) : rows * LONGEST_SIZE + column->offsets[rows];
}

sm_status sm_rows_pack(const sm_sort_key *key, const sm_schema *schema, const sm_batch *batch,
                       sm_buffer *into, sm_error *error)
{
    if (!batch->rows)
        return SM_OK;
    /* Room for all the payloads that are left is kept free, so that only keys need checks. */
    size_t left = batch->rows * (SM_RECORD_HEADER + SM_VARINT_BYTES);
    left += schema->has_geometry ? most_bytes(&batch->geometry, batch->rows) : 0;
    for (size_t i = 0; i < schema->count; i++)
        left += most_bytes(&batch->columns[i], batch->rows);
    if (!sm_buffer_reserve(into, left + sm_sort_key_bytes(key, batch)))
        return sm_fail_memory(error);

    for (size_t row = 0; row < batch->rows; row++) {
        size_t start = into->size;
        into->size += SM_RECORD_HEADER;
        sm_sort_key_append(key, batch, row, into);
        uint8_t *payload = sm_buffer_reserve(into, left - SM_RECORD_HEADER);
        if (!payload || into->failed)
            return sm_fail_memory(error);
        uint8_t *to = sm_put_varint(payload, batch->records[row]);
        for (size_t i = 0; i < schema->count; i++)
            to = pack_value(to, &batch->columns[i], row);
        if (schema->has_geometry)
            to = pack_value(to, &batch->geometry, row);
        size_t size = (size_t)(to - payload);
        sm_store_u32(into->data + start, (uint32_t)(into->size - start - SM_RECORD_HEADER));
        sm_store_u32(into->data + start + 4, (uint32_t)size);
        into->size += size;
        left -= SM_RECORD_HEADER + size;
    }
    return SM_OK;
}

static inline const uint8_t *unpack_value(const uint8_t *from, sm_column *column, size_t row)
{
    if (column->width) {
        uint8_t valid = column->valid[row] = *from;
        copy_fixed(column->values + row * column->width, from + 1, column->width);
        return from + 1 + valid * column->width;
    }
    uint64_t stored;
    from = get_varint(from, &stored);
    size_t size = (size_t)stored - (stored != 0);
    uint8_t *to = sm_buffer_reserve(&column->bytes, size);
    if (to) {
        sm_copy_with_slack(to, from, size);
        column->bytes.size += size;
    }
    column->valid[row] = stored != 0;
    column->offsets[row + 1] = (uint32_t)column->bytes.size;
    return from + size;
}

sm_status sm_rows_unpack(const sm_buffer *payloads, size_t rows, sm_batch *batch, sm_error *error)
{
    SM_TRY(sm_batch_resize(batch, rows, error));
    const uint8_t *from = payloads->data;
    sm_column *columns = batch->columns;
    size_t count = batch->schema->count;
    bool has_geometry = batch->schema->has_geometry;
    for (size_t row = 0; row < rows; row++) {
        from = get_varint(from, &batch->records[row]);
        for (size_t i = 0; i < count; i++)
            from = unpack_value(from, &columns[i], row);
        if (has_geometry)
            from = unpack_value(from, &batch->geometry, row);
    }
    SM_TRY(sm_batch_status(batch, error));
    sm_batch_compute_bounds(batch);
    return SM_OK;
}
