/* SQLite's values packed back to back, which is how rows pass between threads. Each is a tag, then
 * nothing, eight bytes, or a u32 size and that many bytes. */
#ifndef SM_GPKG_CELL_H
#define SM_GPKG_CELL_H

#include "base/buffer.h"

typedef enum { SM_CELL_NULL, SM_CELL_INTEGER, SM_CELL_REAL, SM_CELL_TEXT, SM_CELL_BLOB } sm_cell_tag;

#define SM_CELL_HEADER 5 /* Of text or a blob. */

typedef struct {
    sm_cell_tag tag;
    int64_t integer;
    double real;
    sm_span bytes;
} sm_cell;

static inline void sm_cell_add_null(sm_buffer *cells)
{
    sm_buffer_byte(cells, SM_CELL_NULL);
}

static inline void sm_cell_add_number(sm_buffer *cells, sm_cell_tag tag, const void *eight_bytes)
{
    uint8_t *to = sm_buffer_reserve(cells, 9);
    if (to) {
        to[0] = (uint8_t)tag;
        memcpy(to + 1, eight_bytes, 8);
        cells->size += 9;
    }
}

static inline void sm_cell_add_integer(sm_buffer *cells, int64_t value)
{
    sm_cell_add_number(cells, SM_CELL_INTEGER, &value);
}

static inline void sm_cell_add_real(sm_buffer *cells, double value)
{
    sm_cell_add_number(cells, SM_CELL_REAL, &value);
}

/* Starts text or a blob with room for `room` bytes. Append them, then pass the result to sm_cell_end. */
static inline size_t sm_cell_begin(sm_buffer *cells, sm_cell_tag tag, size_t room)
{
    uint8_t *to = sm_buffer_reserve(cells, SM_CELL_HEADER + room);
    if (to) {
        to[0] = (uint8_t)tag;
        cells->size += SM_CELL_HEADER;
    }
    return cells->size;
}

static inline void sm_cell_end(sm_buffer *cells, size_t start)
{
    if (!cells->failed)
        sm_store_u32(cells->data + start - 4, (uint32_t)(cells->size - start));
}

static inline void sm_cell_add_bytes(sm_buffer *cells, sm_cell_tag tag, sm_span bytes)
{
    size_t start = sm_cell_begin(cells, tag, bytes.size);
    sm_buffer_append(cells, bytes.data, bytes.size);
    sm_cell_end(cells, start);
}

static inline void sm_cell_add(sm_buffer *cells, const sm_cell *cell)
{
    if (cell->tag == SM_CELL_NULL)
        sm_cell_add_null(cells);
    else if (cell->tag == SM_CELL_INTEGER)
        sm_cell_add_integer(cells, cell->integer);
    else if (cell->tag == SM_CELL_REAL)
        sm_cell_add_real(cells, cell->real);
    else
        sm_cell_add_bytes(cells, cell->tag, cell->bytes);
}

static inline sm_cell sm_cell_next(const uint8_t **at)
{
    sm_cell cell = { .tag = (sm_cell_tag)(*at)[0] };
    const uint8_t *body = *at + 1;
    if (cell.tag >= SM_CELL_TEXT) {
        cell.bytes = (sm_span){ body + 4, sm_load_u32(body) };
        body += 4 + cell.bytes.size;
    } else if (cell.tag != SM_CELL_NULL) {
        cell.integer = sm_load_i64(body);
        cell.real = sm_load_f64(body);
        body += 8;
    }
    *at = body;
    return cell;
}

#endif
