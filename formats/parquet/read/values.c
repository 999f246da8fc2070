#include "parquet/read/values.h"

#include "model/batch.h"
#include "parquet/parquet.h"

/* Integers are unpacked this many at a time, on the stack. */
#define TILE 256
#define MOST_MAPPED (128 * SM_KIB) /* Of a large dictionary. */
#define LEAST_READ (32 * SM_KIB)   /* From a shelf, with a system call. */

sm_pqr_vector sm_pqr_vector_on(sm_budget *budget)
{
    sm_buffer empty = sm_buffer_on(budget);
    return (sm_pqr_vector){ .definitions = empty, .repetitions = empty, .values = empty, .ends = empty };
}

void sm_pqr_vector_reset(sm_pqr_vector *vector, size_t keep)
{
    vector->entries = vector->count = 0;
    sm_buffer_reset(&vector->definitions, keep);
    sm_buffer_reset(&vector->repetitions, keep);
    sm_buffer_reset(&vector->values, keep);
    sm_buffer_reset(&vector->ends, keep);
}

void sm_pqr_vector_free(sm_pqr_vector *vector)
{
    sm_buffer_free(&vector->definitions);
    sm_buffer_free(&vector->repetitions);
    sm_buffer_free(&vector->values);
    sm_buffer_free(&vector->ends);
}

size_t sm_pqr_vector_bytes(const sm_pqr_vector *vector)
{
    return vector->definitions.size + vector->repetitions.size + vector->values.size + vector->ends.size;
}

static sm_status sound(bool condition)
{
    return condition ? SM_OK : SM_ERROR_DATA;
}

static inline bool take_prefixed(sm_span *from, sm_span *value)
{
    sm_span size;
    return sm_span_take(from, 1, 4, &size) && sm_span_take(from, sm_load_u32(size.data), 1, value);
}

/* Makes `size` more bytes part of `buffer`. */
static inline sm_status extend(sm_buffer *buffer, uint64_t size, uint8_t **added)
{
    if (size > SM_MAX_VALUE_BYTES - buffer->size)
        return SM_ERROR_UNSUPPORTED;
    if (!(*added = sm_buffer_reserve(buffer, (size_t)size)))
        return SM_ERROR_MEMORY;
    buffer->size += (size_t)size;
    return SM_OK;
}

/* Appends a byte array, and notes its end at `end`. */
static inline sm_status put_bytes(sm_buffer *buffer, sm_span value, uint8_t *end)
{
    uint8_t *to;
    SM_TRY(extend(buffer, value.size, &to));
    sm_copy_with_slack(to, value.data, value.size);
    sm_store_u32(end, (uint32_t)buffer->size);
    return SM_OK;
}

/* For bytes of the page, which may be many. Through a mapping they would be in memory twice. */
static inline sm_status put_from_page(const sm_pqr_values *values, sm_span bytes, sm_buffer *buffer,
                                      sm_error *error)
{
    uint8_t *to;
    SM_TRY(extend(buffer, bytes.size, &to));
    if (bytes.size >= LEAST_READ && values->shelved)
        return sm_shelved_read(values->shelved, (size_t)(bytes.data - values->shelved->data), to, bytes.size,
                               error);
    sm_copy_with_slack(to, bytes.data, bytes.size);
    return SM_OK;
}

/* Shared prefixes let a small page hold much text, so its cost is that of its longest value. */
static sm_status begin_prefixed(sm_pqr_values *values, uint32_t entries)
{
    SM_TRY(sound(sm_pqr_delta_begin(&values->prefixes, values->rest) &&
                 sm_pqr_delta_rest(values->prefixes, &values->rest) &&
                 sm_pqr_delta_begin(&values->lengths, values->rest) &&
                 sm_pqr_delta_rest(values->lengths, &values->rest) && values->prefixes.left <= entries));
    sm_pqr_delta prefixes = values->prefixes, lengths = values->lengths;
    while (prefixes.left) {
        uint64_t shared[TILE], own[TILE];
        size_t count = (size_t)SM_MIN(prefixes.left, TILE);
        SM_TRY(sound(sm_pqr_delta_read(&prefixes, shared, count) && sm_pqr_delta_read(&lengths, own, count)));
        for (size_t i = 0; i < count; i++)
            values->cost = SM_MAX(values->cost, (uint32_t)(shared[i] + own[i]));
    }
    sm_buffer_reset(&values->previous, 4 * SM_KIB);
    return SM_OK;
}

sm_status sm_pqr_values_begin(sm_pqr_values *values, uint32_t encoding, sm_span bytes, uint32_t entries)
{
    uint32_t physical = values->physical;
    sm_span width = { NULL, 0 }, runs = bytes;
    values->encoding = encoding == SM_PQ_PLAIN_DICTIONARY ? SM_PQ_RLE_DICTIONARY : encoding;
    values->cost = values->width ? values->width : bytes.size / SM_MAX(entries, 1);
    values->rest = bytes;
    values->index = 0;
    switch (values->encoding) {
    case SM_PQ_PLAIN:
        return SM_OK;
    case SM_PQ_RLE_DICTIONARY:
        values->cost = values->dictionary.longest;
        values->hybrid = sm_pqr_hybrid_on(bytes, 0);
        if (sm_span_take(&runs, 1, 1, &width)) /* A page of nulls may be empty. */
            values->hybrid = sm_pqr_hybrid_on(runs, width.data[0]);
        return sound(values->hybrid.width <= 32);
    case SM_PQ_RLE:
        SM_TRY(sound(physical == SM_PQ_BOOLEAN && (!bytes.size || take_prefixed(&bytes, &runs))));
        values->hybrid = sm_pqr_hybrid_on(runs, 1);
        return SM_OK;
    case SM_PQ_DELTA_BINARY_PACKED:
        return sound((physical == SM_PQ_INT32 || physical == SM_PQ_INT64) &&
                     sm_pqr_delta_begin(&values->lengths, bytes));
    case SM_PQ_DELTA_LENGTH_BYTE_ARRAY:
        return sound(physical == SM_PQ_BYTE_ARRAY && sm_pqr_delta_begin(&values->lengths, bytes) &&
                     sm_pqr_delta_rest(values->lengths, &values->rest));
    case SM_PQ_DELTA_BYTE_ARRAY:
        SM_TRY(sound(physical == SM_PQ_BYTE_ARRAY || physical == SM_PQ_FIXED_LEN_BYTE_ARRAY));
        return begin_prefixed(values, entries);
    case SM_PQ_BYTE_STREAM_SPLIT:
        return sound(values->width && physical != SM_PQ_BOOLEAN && bytes.size % values->width == 0);
    default:
        return SM_ERROR_UNSUPPORTED;
    }
}

static sm_status read_indexes(sm_pqr_values *values, uint32_t *indexes, size_t count)
{
    SM_TRY(sound(sm_pqr_hybrid_read(&values->hybrid, indexes, count)));
    bool outside = false;
    for (size_t i = 0; i < count; i++)
        outside |= indexes[i] >= values->dictionary.count;
    return sound(!outside);
}

static sm_status read_prefixed(sm_pqr_values *values, size_t count, uint8_t *to, sm_buffer *bytes)
{
    uint64_t shared[TILE], own[TILE];
    sm_buffer *value = &values->previous;
    SM_TRY(sound(sm_pqr_delta_read(&values->prefixes, shared, count) &&
                 sm_pqr_delta_read(&values->lengths, own, count)));
    for (size_t i = 0; i < count; i++) {
        sm_span suffix;
        SM_TRY(sound((uint32_t)shared[i] <= value->size &&
                     sm_span_take(&values->rest, (uint32_t)own[i], 1, &suffix)));
        value->size = (uint32_t)shared[i];
        sm_buffer_append(value, suffix.data, suffix.size);
        if (value->failed)
            return SM_ERROR_MEMORY;
        if (values->width) {
            SM_TRY(sound(value->size == values->width));
            memcpy(to + i * values->width, value->data, values->width);
        } else {
            SM_TRY(put_bytes(bytes, sm_buffer_span(value), to + 4 * i));
        }
    }
    return SM_OK;
}

static sm_status put_from_dictionary(const sm_pqr_dictionary *dictionary, const uint32_t *indexes,
                                     size_t count, uint8_t *ends, sm_buffer *bytes)
{
    for (size_t i = 0; i < count; i++) {
        const uint8_t *entry = dictionary->plain + sm_load_u32(dictionary->starts + 4 * (size_t)indexes[i]);
        SM_TRY(put_bytes(bytes, (sm_span){ entry + 4, sm_load_u32(entry) }, ends + 4 * i));
    }
    return SM_OK;
}

/* Whether the entries lie close together, as they do where few values repeat. */
static sm_status are_close(const sm_pqr_values *values, const uint32_t *indexes, size_t count, bool *is_so,
                           sm_error *error)
{
    uint32_t least = UINT32_MAX, most = 0;
    for (size_t i = 0; i < count; i++) {
        least = SM_MIN(least, indexes[i]);
        most = SM_MAX(most, indexes[i]);
    }
    size_t first = least * values->width, last = most * values->width, size = values->width;
    if (!values->width) {
        SM_TRY(sm_pqr_dictionary_locate(&values->dictionary, least, &first, &size, error));
        SM_TRY(sm_pqr_dictionary_locate(&values->dictionary, most, &last, &size, error));
    }
    *is_so = last + size - first <= MOST_MAPPED;
    return SM_OK;
}

/* `to` is for values of fixed width, or else for their ends. */
static sm_status read_large_dictionary(sm_pqr_values *values, size_t count, uint8_t *to, sm_buffer *bytes,
                                       sm_error *error)
{
    const sm_pqr_dictionary *dictionary = &values->dictionary;
    uint32_t indexes[TILE];
    size_t width = values->width, start, size;
    bool is_mapped;
    SM_TRY(read_indexes(values, indexes, count));
    SM_TRY(are_close(values, indexes, count, &is_mapped, error));
    for (size_t i = 0; i < count; i++) {
        uint8_t *value;
        if (is_mapped && width) {
            memcpy(to + i * width, dictionary->plain + indexes[i] * width, width);
        } else if (is_mapped) {
            SM_TRY(put_from_dictionary(dictionary, &indexes[i], 1, to + 4 * i, bytes));
        } else if (width) {
            SM_TRY(sm_shelved_read(dictionary->page, indexes[i] * width, to + i * width, width, error));
        } else {
            SM_TRY(sm_pqr_dictionary_locate(dictionary, indexes[i], &start, &size, error));
            SM_TRY(extend(bytes, size, &value));
            SM_TRY(sm_shelved_read(dictionary->page, start, value, size, error));
            sm_store_u32(to + 4 * i, (uint32_t)bytes->size);
        }
    }
    if (is_mapped)
        sm_pqr_dictionary_rest(dictionary);
    return SM_OK;
}

static sm_status read_byte_arrays(sm_pqr_values *values, size_t count, uint8_t *ends, sm_buffer *bytes,
                                  sm_error *error)
{
    uint64_t lengths[TILE], total = 0;
    uint32_t indexes[TILE];
    sm_span rest = values->rest, value;
    switch (values->encoding) {
    case SM_PQ_PLAIN:
        for (size_t i = 0; i < count; i++) {
            SM_TRY(sound(take_prefixed(&rest, &value)));
            SM_TRY(put_from_page(values, value, bytes, error));
            sm_store_u32(ends + 4 * i, (uint32_t)bytes->size);
        }
        values->rest = rest;
        return SM_OK;
    case SM_PQ_RLE_DICTIONARY:
        SM_TRY(read_indexes(values, indexes, count));
        return put_from_dictionary(&values->dictionary, indexes, count, ends, bytes);
    case SM_PQ_DELTA_LENGTH_BYTE_ARRAY:
        SM_TRY(sound(sm_pqr_delta_read(&values->lengths, lengths, count)));
        for (size_t i = 0; i < count; i++) {
            total += (uint32_t)lengths[i];
            sm_store_u32(ends + 4 * i, (uint32_t)(bytes->size + total));
        }
        SM_TRY(sound(total <= rest.size && sm_span_take(&values->rest, (size_t)total, 1, &value)));
        return put_from_page(values, value, bytes, error);
    default:
        return read_prefixed(values, count, ends, bytes);
    }
}

static sm_status read_booleans(sm_pqr_values *values, size_t count, uint8_t *to)
{
    size_t trues = 0;
    if (values->encoding == SM_PQ_RLE)
        return sound(sm_pqr_hybrid_read_levels(&values->hybrid, to, count, 1, &trues));
    SM_TRY(sound(values->encoding == SM_PQ_PLAIN && (values->index + count + 7) / 8 <= values->rest.size));
    for (size_t i = 0, bit = values->index; i < count; i++, bit++)
        to[i] = values->rest.data[bit / 8] >> bit % 8 & 1;
    return SM_OK;
}

/* Inlined for each common width, so that copies become single moves and the loops vectorise. */
static inline __attribute__((always_inline)) sm_status read_fixed(sm_pqr_values *values, size_t width,
                                                                  size_t count, uint8_t *restrict to)
{
    uint64_t numbers[TILE];
    uint32_t indexes[TILE];
    sm_span plain;
    const uint8_t *dictionary = values->dictionary.plain;
    switch (values->encoding) {
    case SM_PQ_PLAIN:
        SM_TRY(sound(sm_span_take(&values->rest, count, width, &plain)));
        memcpy(to, plain.data, plain.size);
        return SM_OK;
    case SM_PQ_RLE_DICTIONARY:
        SM_TRY(read_indexes(values, indexes, count));
        for (size_t i = 0; i < count; i++)
            memcpy(to + i * width, dictionary + indexes[i] * width, width);
        return SM_OK;
    case SM_PQ_DELTA_BINARY_PACKED:
        SM_TRY(sound(sm_pqr_delta_read(&values->lengths, numbers, count)));
        for (size_t i = 0; i < count; i++)
            memcpy(to + i * width, &numbers[i], SM_MIN(width, sizeof numbers[i]));
        return SM_OK;
    case SM_PQ_BYTE_STREAM_SPLIT: {
        size_t stride = values->rest.size / width, i = 0;
        SM_TRY(sound(count <= stride - values->index));
        const uint8_t *restrict from = values->rest.data + values->index;
        for (; i + 16 <= count; i += 16)
            for (size_t lane = 0; lane < 16; lane++)
#pragma GCC unroll 8
                for (size_t byte = 0; byte < width; byte++)
                    to[(i + lane) * width + byte] = from[byte * stride + i + lane];
        for (; i < count; i++)
            for (size_t byte = 0; byte < width; byte++)
                to[i * width + byte] = from[byte * stride + i];
        return SM_OK;
    }
    default:
        return read_prefixed(values, count, to, NULL);
    }
}

static sm_status read_tile(sm_pqr_values *values, size_t count, uint8_t *to, sm_buffer *bytes,
                           sm_error *error)
{
    if (values->physical == SM_PQ_BOOLEAN)
        return read_booleans(values, count, to);
    if (values->encoding == SM_PQ_RLE_DICTIONARY && values->dictionary.is_large)
        return read_large_dictionary(values, count, to, bytes, error);
    switch (values->width) {
    case 0:
        return read_byte_arrays(values, count, to, bytes, error);
    case 4:
        return read_fixed(values, 4, count, to);
    case 8:
        return read_fixed(values, 8, count, to);
    default:
        return read_fixed(values, values->width, count, to);
    }
}

sm_status sm_pqr_values_read(sm_pqr_values *values, size_t count, sm_pqr_vector *into, sm_error *error)
{
    size_t slot = values->width ? values->width : 4;
    uint8_t *to;
    SM_TRY(extend(values->width ? &into->values : &into->ends, (uint64_t)count * slot, &to));
    for (size_t done = 0, tile; done < count; done += tile) {
        tile = SM_MIN(count - done, TILE);
        SM_TRY(read_tile(values, tile, to + done * slot, &into->values, error));
        values->index += tile;
    }
    into->count += count;
    return SM_OK;
}

size_t sm_pqr_values_look_ahead(sm_pqr_values *values, size_t most_bytes)
{
    bool is_plain = values->encoding == SM_PQ_PLAIN;
    if (values->width || (!is_plain && values->encoding != SM_PQ_DELTA_LENGTH_BYTE_ARRAY))
        return SIZE_MAX;
    sm_span rest = values->rest, value = { NULL, 0 };
    sm_pqr_delta lengths = values->lengths;
    uint64_t total = 0, size = 0;
    size_t count = 0;
    bool has_more;
    while ((has_more = is_plain ? take_prefixed(&rest, &value) : sm_pqr_delta_read(&lengths, &size, 1))) {
        size = 4 + (uint64_t)(is_plain ? value.size : (uint32_t)size);
        if (count && total + size > most_bytes)
            break;
        total += size;
        count++;
    }
    values->cost = (size_t)SM_MIN(total / SM_MAX(count, 1), SM_MAX_VALUE_BYTES);
    return has_more ? count : SIZE_MAX;
}

void sm_pqr_values_free(sm_pqr_values *values)
{
    sm_pqr_dictionary_free(&values->dictionary);
    sm_buffer_free(&values->previous);
}
