#include "run/arrow/import/cell.h"

#include "model/foreign_values.h"

/* A view is a size, and then the value if it fits, or else its first bytes, its buffer and its offset. */
#define VIEW_INLINE_BYTES 12
#define VIEW_BUFFER_AT 8
#define VIEW_OFFSET_AT 12
#define FIRST_VIEWED_BUFFER 2

#define ITEM_BYTES 4 /* The size or the offset that goes with a value in a batch. */

/* The index of the run that the cell lies in, or the count of runs if it lies past them. */
static size_t find_run(sm_arrow_cell cell)
{
    const struct ArrowArray *ends = cell.array->children[0];
    size_t low = 0, high = (size_t)ends->length;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (sm_arrow_integer(sm_arrow_cell_at(cell.node->children, ends, middle), 1) > (int64_t)cell.at)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

bool sm_arrow_resolve(sm_arrow_cell *cell)
{
    for (;;) {
        const sm_arrow_node *node = cell->node;
        if (node->layout == SM_ARROW_RUNS)
            *cell = sm_arrow_cell_at(&node->children[1], cell->array->children[1], find_run(*cell));
        else if (node->layout == SM_ARROW_NULLS || !sm_arrow_is_valid(*cell))
            return false;
        else if (node->layout == SM_ARROW_DICTIONARY)
            *cell =
                sm_arrow_cell_at(node->children, cell->array->dictionary, (size_t)sm_arrow_integer(*cell, 1));
        else
            return true;
    }
}

sm_arrow_cell sm_arrow_items(sm_arrow_cell list, size_t *count)
{
    size_t first = list.at * list.node->width;
    *count = list.node->width;
    if (list.node->layout != SM_ARROW_FIXED_LIST) {
        first = (size_t)sm_arrow_integer(list, 1);
        *count = list.node->layout == SM_ARROW_LIST_VIEW
                     ? (size_t)sm_arrow_integer(list, 2)
                     : (size_t)sm_arrow_integer(sm_arrow_after(list, 1), 1) - first;
    }
    return sm_arrow_cell_at(list.node->children, list.array->children[0], first);
}

sm_span sm_arrow_bytes(sm_arrow_cell cell)
{
    size_t width = cell.node->width;
    if (cell.node->layout == SM_ARROW_BYTES) {
        size_t start = (size_t)sm_arrow_integer(cell, 1);
        size_t end = (size_t)sm_arrow_integer(sm_arrow_after(cell, 1), 1);
        return end > start ? (sm_span){ sm_arrow_buffer(cell.array, 2) + start, end - start }
                           : sm_span_of("");
    }
    if (!width)
        return sm_span_of("");
    const uint8_t *entry = sm_arrow_buffer(cell.array, 1) + cell.at * width;
    if (cell.node->layout == SM_ARROW_FIXED)
        return (sm_span){ entry, width };
    size_t size = sm_load_u32(entry);
    if (size <= VIEW_INLINE_BYTES)
        return (sm_span){ entry + 4, size };
    const uint8_t *viewed =
        sm_arrow_buffer(cell.array, FIRST_VIEWED_BUFFER + sm_load_u32(entry + VIEW_BUFFER_AT));
    return (sm_span){ viewed + sm_load_u32(entry + VIEW_OFFSET_AT), size };
}

bool sm_arrow_holds(const sm_arrow_node *node, const struct ArrowArray *array, int64_t index, int64_t count)
{
    static const uint8_t least_buffers[] = {
        [SM_ARROW_NULLS] = 0,  [SM_ARROW_BITS] = 2,       [SM_ARROW_FIXED] = 2,     [SM_ARROW_BYTES] = 3,
        [SM_ARROW_VIEWS] = 3,  [SM_ARROW_LIST] = 2,       [SM_ARROW_LIST_VIEW] = 3, [SM_ARROW_FIXED_LIST] = 1,
        [SM_ARROW_STRUCT] = 1, [SM_ARROW_DICTIONARY] = 2, [SM_ARROW_RUNS] = 0,
    };
    if (!array || array->offset < 0 || array->length < 0 || array->offset > INT64_MAX - array->length ||
        index < 0 || count < 0 || index > array->length - count)
        return false;
    int64_t buffers = least_buffers[node->layout];
    bool has_entries = buffers >= 2 && count && (node->width || node->layout == SM_ARROW_BITS);
    if (array->n_buffers < buffers || (buffers && !array->buffers) || (has_entries && !array->buffers[1]))
        return false;
    if (node->layout == SM_ARROW_DICTIONARY || !node->child_count)
        return true;
    bool has_children = array->n_children == (int64_t)node->child_count && array->children;
    for (size_t i = 0; has_children && node->layout != SM_ARROW_STRUCT && i < node->child_count; i++)
        has_children = array->children[i] != NULL;
    return has_children;
}

/* Gives the first offset and the distance to the last, unless they ever fall. */
static bool span_offsets(sm_arrow_cell first, size_t count, int64_t *start, int64_t *size)
{
    int64_t last = *start = sm_arrow_integer(first, 1);
    bool falls = last < 0;
    for (size_t i = 1; i <= count; i++) {
        int64_t next = sm_arrow_integer(sm_arrow_after(first, i), 1);
        falls |= next < last;
        last = next;
    }
    *size = falls ? 0 : last - *start;
    return !falls;
}

/* The last of the array's buffers has the sizes of those that are viewed. */
static bool size_view(sm_arrow_cell cell, uint64_t *bytes)
{
    const uint8_t *view = sm_arrow_buffer(cell.array, 1) + cell.at * cell.node->width;
    uint32_t size = sm_load_u32(view), buffer = sm_load_u32(view + VIEW_BUFFER_AT);
    *bytes += size;
    if (size <= VIEW_INLINE_BYTES)
        return true;
    const uint8_t *sizes = sm_arrow_buffer(cell.array, (size_t)cell.array->n_buffers - 1);
    return buffer < cell.array->n_buffers - 1 - FIRST_VIEWED_BUFFER && sizes &&
           (int64_t)sm_load_u32(view + VIEW_OFFSET_AT) + size <= sm_load_i64(sizes + 8 * (size_t)buffer);
}

/* For the layouts in which each value may lie anywhere. */
/* NOLINTNEXTLINE(misc-no-recursion): the depth is capped. */
static bool size_scattered(sm_arrow_cell cell, uint64_t *bytes)
{
    const sm_arrow_node *children = cell.node->children;
    const struct ArrowArray *array = cell.array;
    if (cell.node->layout == SM_ARROW_RUNS)
        return sm_arrow_holds(children, array->children[0], 0, array->children[0]->length) &&
               sm_arrow_size_of(&children[1], array->children[1], (int64_t)find_run(cell), 1, bytes);
    if (!sm_arrow_is_valid(cell))
        return true;
    if (cell.node->layout == SM_ARROW_VIEWS)
        return size_view(cell, bytes);
    if (cell.node->layout == SM_ARROW_DICTIONARY)
        return sm_arrow_size_of(children, array->dictionary, sm_arrow_integer(cell, 1), 1, bytes);
    return array->buffers[2] && sm_arrow_size_of(children, array->children[0], sm_arrow_integer(cell, 1),
                                                 sm_arrow_integer(cell, 2), bytes);
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth is capped. */
bool sm_arrow_size_of(const sm_arrow_node *node, const struct ArrowArray *array, int64_t index, int64_t count,
                      uint64_t *bytes)
{
    if (!sm_arrow_holds(node, array, index, count))
        return false;
    if (!count)
        return true;
    sm_arrow_cell first = sm_arrow_cell_at(node, array, (size_t)index);
    int64_t start, size;
    bool is_sound = true;
    *bytes += (uint64_t)count * ITEM_BYTES;
    switch (node->layout) {
    case SM_ARROW_NULLS:
    case SM_ARROW_BITS:
        return true;
    case SM_ARROW_FIXED:
        *bytes += (uint64_t)count * (node->conversion == SM_ARROW_FROM_UUID
                                         ? SM_UUID_TEXT_BYTES
                                         : SM_MAX(node->width, sm_type_width(node->field.type)));
        return true;
    case SM_ARROW_BYTES:
        is_sound = span_offsets(first, (size_t)count, &start, &size);
        *bytes += (uint64_t)size;
        return is_sound && (!size || array->buffers[2]);
    case SM_ARROW_LIST:
        return span_offsets(first, (size_t)count, &start, &size) &&
               sm_arrow_size_of(node->children, array->children[0], start, size, bytes);
    case SM_ARROW_FIXED_LIST:
        return !__builtin_mul_overflow(first.at, node->width, &start) &&
               !__builtin_mul_overflow(count, node->width, &size) &&
               sm_arrow_size_of(node->children, array->children[0], start, size, bytes);
    case SM_ARROW_STRUCT:
        for (size_t i = 0; is_sound && i < node->child_count; i++)
            is_sound =
                node->children[i].is_left_out ||
                sm_arrow_size_of(&node->children[i], array->children[i], (int64_t)first.at, count, bytes);
        return is_sound;
    default:
        for (size_t i = 0; is_sound && i < (size_t)count; i++)
            is_sound = size_scattered(sm_arrow_after(first, i), bytes);
        return is_sound;
    }
}
