/* Kernels that read one column of fixed-width text cells, in a version for each instruction set. */
#ifndef SM_BASE_SCAN_H
#define SM_BASE_SCAN_H

#include "base/span.h"

/* The vector kernels read up to this many bytes before and after a cell. The portable ones read none. */
#define SM_SCAN_REACH 32

typedef struct {
    const uint8_t *first;
    size_t width, stride, count;
} sm_cells;

static inline sm_span sm_cells_get(sm_cells cells, size_t index)
{
    return (sm_span){ cells.first + index * cells.stride, cells.width };
}

/* The first two serve as a column's validity. An odd cell is left for the caller to parse. */
enum { SM_CELL_BLANK, SM_CELL_PLAIN, SM_CELL_ODD };

typedef enum { SM_TEXT_ASCII, SM_TEXT_UTF8, SM_TEXT_OTHER } sm_text_kind;

typedef struct {
    const char *name;
    /* Packs each cell's sm_scan_trim into `bytes` from offsets[0] on, and sets the offsets that follow.
     * There must be room for every cell in full, plus SM_SCAN_REACH. */
    void (*pack_text)(sm_cells cells, uint8_t *bytes, uint32_t *offsets, uint8_t *states);
    /* Reads nothing outside `text`. */
    sm_text_kind (*classify)(sm_span text);
    /* These two return whether any cell is odd. A plain cell is blanks, an optional minus and 1 to 16
     * digits, and then a point and exactly `decimals` digits, unless that is 0. */
    bool (*read_integers)(sm_cells cells, int64_t *values, uint8_t *states);
    bool (*read_decimals)(sm_cells cells, size_t decimals, double *values, uint8_t *states);
} sm_scanner;

/* The scanners that this processor can run, fastest first and portable last. NULL past that. */
const sm_scanner *sm_scanner_at(size_t index);

extern const sm_scanner sm_scanner_portable;

/* A cell up to its first NUL, without trailing blanks. */
static inline sm_span sm_scan_trim(sm_span cell)
{
    const uint8_t *nul = cell.size ? memchr(cell.data, 0, cell.size) : NULL;
    size_t size = nul ? (size_t)(nul - cell.data) : cell.size;
    while (size >= 8 && sm_load_u64(cell.data + size - 8) == 0x2020202020202020)
        size -= 8;
    while (size && cell.data[size - 1] == ' ')
        size--;
    return (sm_span){ cell.data, size };
}

#endif
