#include "gpkg/record.h"

/* It reads up to eight bytes past `at`, which the buffer's slack allows. */
static void read_number(const uint8_t *at, uint64_t type, size_t width, sm_cell *cell)
{
    uint64_t bits = __builtin_bswap64(sm_load_u64(at));
    cell->tag = SM_CELL_INTEGER;
    if (type == SM_SERIAL_REAL) {
        cell->real = sm_load_f64(&bits);
        cell->tag = isnan(cell->real) ? SM_CELL_NULL : SM_CELL_REAL;
    } else if (width) {
        cell->integer = (int64_t)bits >> (64 - 8 * width);
    } else {
        cell->integer = type == SM_SERIAL_ONE;
    }
}

bool sm_db_record_read(sm_span record, sm_cell *cells, size_t count)
{
    static const uint8_t widths[SM_SERIAL_BLOB] = { 0, 1, 2, 3, 4, 6, 8, 8 };
    const uint8_t *end = record.data + record.size;
    uint64_t header;
    const uint8_t *next_type = sm_sqlite_varint_get(record.data, end, &header);
    if (!next_type || header > record.size || record.data + header < next_type)
        return false;
    const uint8_t *types_end = record.data + header, *at = types_end;
    for (sm_cell *cell = cells; cell < cells + count; cell++) {
        uint64_t type = SM_SERIAL_NULL;
        if (next_type < types_end && !(next_type = sm_sqlite_varint_get(next_type, types_end, &type)))
            return false;
        uint64_t size = type < SM_SERIAL_BLOB ? widths[type] : (type - SM_SERIAL_BLOB) / 2;
        if (size > (size_t)(end - at))
            return false;
        cell->bytes = (sm_span){ at, type < SM_SERIAL_BLOB ? 0 : (size_t)size };
        if (type >= SM_SERIAL_BLOB)
            cell->tag = type & 1 ? SM_CELL_TEXT : SM_CELL_BLOB;
        else if (type == SM_SERIAL_NULL || type > SM_SERIAL_ONE)
            cell->tag = SM_CELL_NULL;
        else
            read_number(at, type, (size_t)size, cell);
        at += size;
    }
    return next_type < types_end || at == end;
}
