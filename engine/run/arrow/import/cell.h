/* One value of an array, and the ways from it to the values inside it. Only sm_arrow_size_of checks anything,
 * so it must have passed a value before the others see it. */
#ifndef SM_RUN_ARROW_IMPORT_CELL_H
#define SM_RUN_ARROW_IMPORT_CELL_H

#include "run/arrow/import/node.h"

typedef struct {
    const sm_arrow_node *node;
    const struct ArrowArray *array;
    size_t at; /* In the array's buffers, and so with its offset added. */
} sm_arrow_cell;

/* Checks `count` values from `index` on, as far as that can be done without the sizes of the buffers, and
 * adds to `bytes` about what they take in a batch. Children that are left out are passed over. */
bool sm_arrow_size_of(const sm_arrow_node *node, const struct ArrowArray *array, int64_t index, int64_t count,
                      uint64_t *bytes);

/* The same check of one array, with no look at its values or children. */
bool sm_arrow_holds(const sm_arrow_node *node, const struct ArrowArray *array, int64_t index, int64_t count);

/* Moves from a dictionary's index, or from a place among runs, to the value. False for a null. */
bool sm_arrow_resolve(sm_arrow_cell *cell);

static inline const uint8_t *sm_arrow_buffer(const struct ArrowArray *array, size_t number)
{
    return array->buffers[number];
}

static inline bool sm_arrow_bit(const uint8_t *bits, size_t at)
{
    return bits[at / 8] >> at % 8 & 1;
}

/* For a layout that has a buffer of validity. */
static inline bool sm_arrow_has_nulls(const struct ArrowArray *array)
{
    return array->null_count && array->buffers[0];
}

static inline bool sm_arrow_is_valid(sm_arrow_cell cell)
{
    return !sm_arrow_has_nulls(cell.array) || sm_arrow_bit(sm_arrow_buffer(cell.array, 0), cell.at);
}

/* The entry at the cell's place in a buffer of offsets, indexes or integers. */
static inline int64_t sm_arrow_integer(sm_arrow_cell cell, size_t buffer)
{
    const uint8_t *entry = sm_arrow_buffer(cell.array, buffer) + cell.at * cell.node->width;
    bool is_unsigned = cell.node->is_unsigned;
    switch (cell.node->width) {
    case 1:
        return is_unsigned ? *entry : (int8_t)*entry;
    case 2:
        return is_unsigned ? sm_load_u16(entry) : (int16_t)sm_load_u16(entry);
    case 4:
        return is_unsigned ? (int64_t)sm_load_u32(entry) : sm_load_i32(entry);
    default:
        return sm_load_i64(entry);
    }
}

static inline sm_arrow_cell sm_arrow_after(sm_arrow_cell cell, size_t steps)
{
    cell.at += steps;
    return cell;
}

static inline sm_arrow_cell sm_arrow_cell_at(const sm_arrow_node *node, const struct ArrowArray *array,
                                             size_t index)
{
    return (sm_arrow_cell){ .node = node, .array = array, .at = (size_t)array->offset + index };
}

static inline sm_arrow_cell sm_arrow_member(sm_arrow_cell of_struct, size_t member)
{
    return sm_arrow_cell_at(&of_struct.node->children[member], of_struct.array->children[member],
                            of_struct.at);
}

/* The first item of a list of any layout. */
sm_arrow_cell sm_arrow_items(sm_arrow_cell list, size_t *count);

/* A value of fixed width, text or binary, as it is stored. */
sm_span sm_arrow_bytes(sm_arrow_cell cell);

#endif
