/* A row as SQLite stores it: a header with its own size and a serial type for each value, then the values.
 * See "Record Format" in https://www.sqlite.org/fileformat2.html. */
#ifndef SM_GPKG_RECORD_H
#define SM_GPKG_RECORD_H

#include <math.h>

#include "gpkg/cell.h"

#define SM_VARINT_MAX 9

/* Types 1 to 6 are integers. From SM_SERIAL_BLOB on, even ones are blobs and odd ones text, by their size. */
enum {
    SM_SERIAL_NULL = 0,
    SM_SERIAL_REAL = 7,
    SM_SERIAL_ZERO = 8,
    SM_SERIAL_ONE = 9,
    SM_SERIAL_BLOB = 12,
    SM_SERIAL_TEXT = 13
};

/* A varint is big-endian, with seven bits in each byte but the ninth, which has eight. */
static inline size_t sm_sqlite_varint_size(uint64_t value)
{
    return value >> 56 ? SM_VARINT_MAX : (size_t)(70 - __builtin_clzll(value | 1)) / 7;
}

static inline uint8_t *sm_sqlite_varint_put(uint8_t *to, uint64_t value)
{
    if (value < 0x80) {
        *to = (uint8_t)value;
        return to + 1;
    }
    size_t size = sm_sqlite_varint_size(value), at = size - 1;
    to[at] = (uint8_t)(size == SM_VARINT_MAX ? value : value & 0x7F);
    for (value >>= size == SM_VARINT_MAX ? 8 : 7; at--; value >>= 7)
        to[at] = (uint8_t)(value | 0x80);
    return to + size;
}

/* Returns what follows it, or NULL if it does not end by `end`. */
static inline const uint8_t *sm_sqlite_varint_get(const uint8_t *at, const uint8_t *end, uint64_t *value)
{
    uint64_t sum = 0;
    for (size_t size = 1; at < end; size++) {
        uint8_t byte = *at++;
        sum = size == SM_VARINT_MAX ? sum << 8 | byte : sum << 7 | (byte & 0x7F);
        if (byte < 0x80 || size == SM_VARINT_MAX) {
            *value = sum;
            return at;
        }
    }
    return NULL;
}

/* A record that is being appended to a buffer. Its values follow a gap, into which the header goes. */
typedef struct {
    sm_buffer *into;
    size_t start, next_type, values; /* Offsets in the buffer. */
} sm_db_record_writer;

#define SM_DB_RECORD_SIZE_ROOM 3 /* For the header's size, with SQLite's most columns. */
#define SM_DB_RECORD_TYPE_ROOM 5 /* For the serial type of text or a blob. Any other takes one byte. */

/* `header_room` must suffice for the size and every type. On false, the buffer has failed. */
static inline bool sm_db_record_begin(sm_db_record_writer *record, sm_buffer *into, size_t header_room)
{
    *record = (sm_db_record_writer){ .into = into,
                                     .start = into->size,
                                     .next_type = into->size + SM_DB_RECORD_SIZE_ROOM,
                                     .values = into->size + header_room };
    if (!sm_buffer_reserve(into, header_room))
        return false;
    into->size += header_room;
    return true;
}

/* For a value whose bytes, if it has any, are appended by the caller. */
static inline void sm_db_record_add_type(sm_db_record_writer *record, uint64_t type)
{
    uint8_t *data = record->into->data;
    record->next_type = (size_t)(sm_sqlite_varint_put(data + record->next_type, type) - data);
    assert(record->next_type <= record->values);
}

static inline void sm_db_record_add_number(sm_db_record_writer *record, uint64_t type, uint64_t bits,
                                           size_t width)
{
    uint8_t *to = sm_buffer_reserve(record->into, sizeof bits);
    if (to) {
        sm_store_u64(to, __builtin_bswap64(bits << (64 - 8 * width)));
        record->into->size += width;
    }
    sm_db_record_add_type(record, type);
}

static inline void sm_db_record_add_integer(sm_db_record_writer *record, int64_t value)
{
    static const uint8_t types[] = { 1, 2, 3, 4, 5, 5, 6, 6 }, widths[] = { 1, 2, 3, 4, 6, 6, 8, 8 };
    uint64_t magnitude = (uint64_t)(value < 0 ? ~value : value);
    size_t top_byte = (size_t)(64 - __builtin_clzll(magnitude | 1)) / 8; /* With room for the sign. */
    if (value == 0 || value == 1)
        sm_db_record_add_type(record, SM_SERIAL_ZERO + (uint64_t)value);
    else
        sm_db_record_add_number(record, types[top_byte], (uint64_t)value, widths[top_byte]);
}

/* For a column of reals, where SQLite reads a whole number that is stored as a short integer as a real. */
static inline void sm_db_record_add_real(sm_db_record_writer *record, double value)
{
    if (fabs(value) < 0x1p47 && (double)(int64_t)value == value)
        sm_db_record_add_integer(record, (int64_t)value);
    else
        sm_db_record_add_number(record, SM_SERIAL_REAL, sm_load_u64(&value), sizeof value);
}

static inline void sm_db_record_add_cell(sm_db_record_writer *record, const sm_cell *cell)
{
    if (cell->tag == SM_CELL_NULL) {
        sm_db_record_add_type(record, SM_SERIAL_NULL);
    } else if (cell->tag == SM_CELL_INTEGER) {
        sm_db_record_add_integer(record, cell->integer);
    } else if (cell->tag == SM_CELL_REAL) {
        sm_db_record_add_real(record, cell->real);
    } else {
        uint64_t first_type = cell->tag == SM_CELL_TEXT ? SM_SERIAL_TEXT : SM_SERIAL_BLOB;
        sm_buffer_append(record->into, cell->bytes.data, cell->bytes.size);
        sm_db_record_add_type(record, first_type + 2 * (uint64_t)cell->bytes.size);
    }
}

/* Closes the gap, and returns the offset at which the record starts. It ends where the buffer does. */
static inline size_t sm_db_record_end(const sm_db_record_writer *record)
{
    uint8_t *data = record->into->data;
    size_t types = record->next_type - record->start - SM_DB_RECORD_SIZE_ROOM;
    size_t header = types + sm_sqlite_varint_size(types + sm_sqlite_varint_size(types));
    memmove(data + record->values - types, data + record->start + SM_DB_RECORD_SIZE_ROOM, types);
    sm_sqlite_varint_put(data + record->values - header, header);
    return record->values - header;
}

/* Fills `count` cells with the first values of a record that lies in a buffer, and with nulls past its last.
 * Returns false if it is damaged. */
bool sm_db_record_read(sm_span record, sm_cell *cells, size_t count);

#endif
