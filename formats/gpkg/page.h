/* The pages of a table in an SQLite file, as https://www.sqlite.org/fileformat2.html describes them.
 *
 * Pages count from 1, and all numbers are big-endian. A page has a header, the 16-bit offsets of its cells in
 * the order of their keys, and at its end the cells. A leaf's cell is a record's size and its key as varints,
 * and the record. An interior cell is a child's 32-bit page and the last key under that child. */
#ifndef SM_GPKG_PAGE_H
#define SM_GPKG_PAGE_H

#include "base/span.h"

#define SM_SQLITE_HEADER 100 /* Of the file, at the start of page 1. */

enum { SM_PAGE_INTERIOR = 5, SM_PAGE_LEAF = 13 }; /* A page's first byte. */

/* Offsets in a page's header, and its size. */
enum {
    SM_PAGE_CELL_COUNT = 3,
    SM_PAGE_CELLS_START = 5,
    SM_PAGE_LAST_CHILD = 8,
    SM_LEAF_HEADER = 8,
    SM_INTERIOR_HEADER = 12
};

/* How much of a record stays in its leaf, where pages have `usable` bytes. The rest goes in a chain of
 * overflow pages. The leaf's share, and each page but the last, comes with the number of the next. */
static inline size_t sm_page_local_bytes(size_t usable, uint64_t record_size)
{
    size_t most = usable - 35;
    if (record_size <= most)
        return (size_t)record_size;
    size_t least = (usable - 12) * 32 / 255 - 23;
    size_t local = least + (size_t)((record_size - least) % (usable - sizeof(uint32_t)));
    return local <= most ? local : least;
}

static inline size_t sm_page_load_u16(const uint8_t *at)
{
    return __builtin_bswap16(sm_load_u16(at));
}

static inline void sm_page_store_u16(uint8_t *at, size_t value)
{
    sm_store_u16(at, __builtin_bswap16((uint16_t)value));
}

static inline void sm_page_store_u32(uint8_t *at, uint32_t value)
{
    sm_store_u32(at, __builtin_bswap32(value));
}

#endif
