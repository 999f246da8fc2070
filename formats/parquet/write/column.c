#include "parquet/write/column.h"

/* A dictionary is dropped if, after this many entries, nearly all the values have been new. */
#define TRIAL_ENTRIES 2048

static void begin_chunk(sm_gatherer *column)
{
    column->is_on_trial = column->page.leaf->tries_dictionary;
    column->page.kind = column->is_on_trial ? SM_PAGE_INDEXES : SM_PAGE_VALUES;
    column->has_dictionary = false;
    sm_dictionary_clear(&column->dictionary);
}

sm_gatherer sm_gatherer_on(sm_budget *budget, const sm_leaf *leaf)
{
    sm_gatherer column = { .page = sm_page_on(budget, leaf),
                           .dictionary = sm_dictionary_on(budget, leaf->width, leaf->dictionary_bytes) };
    begin_chunk(&column);
    return column;
}

static void add_value(sm_page *page, sm_span value)
{
    if (!page->leaf->width)
        sm_buffer_u32(&page->lengths, (uint32_t)value.size);
    sm_buffer_append(&page->values, value.data, value.size);
}

/* Keeps the dictionary, or turns the page's indexes back into values. Repeats grow more likely as a
 * chunk goes on, so less is asked of the dictionary while there are values to come. */
static sm_status end_trial(sm_gatherer *column, bool more_will_come, sm_error *error)
{
    sm_page *page = &column->page;
    const sm_dictionary *dictionary = &column->dictionary;
    size_t count = sm_page_value_count(page);
    uint64_t plain_size = 0;
    SM_TRY(sm_page_status(page, error));
    for (size_t i = 0; i < count; i++)
        plain_size += sm_dictionary_value(dictionary, sm_load_u16(page->values.data + 2 * i)).size;
    uint64_t most_percent = 50;
    if (more_will_come)
        most_percent = page->leaf->width ? 92 : 75;
    column->is_on_trial = false;
    if ((count < TRIAL_ENTRIES / 16 && more_will_come) || !plain_size ||
        100 * (uint64_t)dictionary->values.size <= most_percent * plain_size)
        return SM_OK;

    column->scratch->size = 0;
    sm_buffer_append(column->scratch, page->values.data, page->values.size);
    SM_TRY(sm_buffer_status(column->scratch, error));
    page->kind = SM_PAGE_VALUES;
    page->values.size = 0;
    for (size_t i = 0; i < count; i++)
        add_value(page, sm_dictionary_value(dictionary, sm_load_u16(column->scratch->data + 2 * i)));
    return sm_page_status(page, error);
}

static sm_status range_of_indexes(sm_gatherer *column, sm_error *error)
{
    sm_page *page = &column->page;
    const sm_dictionary *dictionary = &column->dictionary;
    size_t count = dictionary->count;
    column->scratch->size = 0;
    uint8_t *used = sm_buffer_reserve(column->scratch, 5 * count);
    if (!used)
        return sm_fail_memory(error);
    uint8_t *lengths = used + count;
    memset(used, 0, count);
    for (const uint8_t *at = page->values.data, *end = at + page->values.size; at != end; at += 2)
        used[sm_load_u16(at)] = 1;
    for (size_t i = 0; !dictionary->width && i < count; i++)
        sm_store_u32(lengths + 4 * i, (uint32_t)sm_dictionary_value(dictionary, i).size);
    page->range = sm_range_of(page->leaf, dictionary->values.data, lengths, used, count);
    if (page->range.nans) { /* That counted each of the dictionary's once. */
        page->range.nans = 0;
        for (size_t at = 0; at < page->values.size; at += 2)
            page->range.nans +=
                sm_is_nan_at(page->leaf, dictionary->values.data, sm_load_u16(page->values.data + at));
    }
    return SM_OK;
}

static sm_status end_page(sm_gatherer *column, sm_error *error)
{
    sm_page *page = &column->page;
    if (!page->rows)
        return SM_OK;
    if (column->is_on_trial)
        SM_TRY(end_trial(column, true, error));
    SM_TRY(sm_page_status(page, error));
    page->range = (sm_range){ 0 };
    if (page->kind == SM_PAGE_INDEXES && page->values.size) {
        SM_TRY(range_of_indexes(column, error));
        page->dictionary_count = column->dictionary.count;
        column->has_dictionary = true;
    }
    column->is_ready = true;
    return SM_OK;
}

sm_status sm_gatherer_hand_over(sm_gatherer *column, sm_page_queue *queue, sm_error *error)
{
    if (!column->is_ready)
        return SM_OK;
    SM_TRY(sm_queue_page(queue, &column->page, error));
    if (column->falls_back)
        column->page.kind = SM_PAGE_VALUES;
    column->is_ready = column->falls_back = false;
    return SM_OK;
}

/* The dictionary is full: the rest of the chunk is written as values. */
static sm_status fall_back(sm_gatherer *column, sm_error *error)
{
    if (column->is_on_trial)
        SM_TRY(end_trial(column, false, error));
    column->falls_back = column->page.kind == SM_PAGE_INDEXES && column->page.values.size;
    if (column->falls_back)
        return end_page(column, error);
    column->page.kind = SM_PAGE_VALUES;
    return SM_OK;
}

/* The add_ functions take entries from `first` on. Those that get `count` by pointer lower it to as many as
 * fit. */

static sm_status add_indexes(sm_gatherer *column, const sm_column *from, size_t first, size_t *count,
                             sm_error *error)
{
    sm_buffer *indexes = &column->page.values;
    uint8_t *at = sm_buffer_reserve(indexes, 2 * *count);
    if (at && from->width)
        at = sm_dictionary_index(&column->dictionary, from->values + first * from->width, NULL,
                                 from->valid + first, *count, at, count);
    else if (at)
        at = sm_dictionary_index(&column->dictionary, from->bytes.data, from->offsets + first,
                                 from->valid + first, *count, at, count);
    if (!at)
        return sm_fail_memory(error);
    indexes->size = (size_t)(at - indexes->data);
    return SM_OK;
}

static void add_fixed(sm_page *page, const sm_column *from, size_t first, size_t count)
{
    size_t width = from->width;
    const uint8_t *values = from->values + first * width, *valid = from->valid + first;
    size_t headroom = page->leaf->headroom;
    if (page->values.size < headroom && sm_buffer_reserve(&page->values, headroom))
        page->values.size = headroom;
    if (!memchr(valid, 0, count)) {
        sm_buffer_append(&page->values, values, count * width);
        return;
    }
    uint8_t *at = sm_buffer_reserve(&page->values, count * width);
    if (!at)
        return;
    for (size_t row = 0; row < count; row++) {
        if (width == 8)
            memcpy(at, values + row * 8, 8);
        else
            memcpy(at, values + row * width, width);
        at += valid[row] * width;
    }
    page->values.size = (size_t)(at - page->values.data);
}

/* Takes as many rows as fit, each after its length. */
static void add_plain_byte_arrays(sm_page *page, const sm_column *from, size_t first, size_t *count)
{
    const uint32_t *offsets = from->offsets + first;
    const uint8_t *valid = from->valid + first, *bytes = from->bytes.data;
    size_t start = SM_MAX(page->values.size, page->leaf->headroom), most = page->leaf->page_bytes;
    size_t room =
        SM_MAX(most - SM_MIN(start, most), page->value_count ? 0 : 4 + (size_t)(offsets[1] - offsets[0]));
    size_t needed = offsets[*count] - offsets[0] + 4 * *count;
    if (!sm_buffer_reserve(&page->values, start - page->values.size + SM_MIN(room, needed)))
        return;
    uint8_t *at = page->values.data + start;
    size_t row = 0, values = 0;
    for (size_t rows = *count; row < rows; row++) {
        if (!valid[row])
            continue;
        size_t size = offsets[row + 1] - offsets[row];
        if (4 + size > room)
            break;
        sm_store_u32(at, (uint32_t)size);
        sm_copy_with_slack(at + 4, bytes + offsets[row], size);
        at += 4 + size;
        room -= 4 + size;
        values++;
    }
    page->values.size = (size_t)(at - page->values.data);
    page->value_count += values;
    *count = row;
}

static void add_byte_arrays(sm_page *page, const sm_column *from, size_t first, size_t count)
{
    const uint32_t *offsets = from->offsets + first;
    const uint8_t *valid = from->valid + first;
    uint8_t *at = sm_buffer_reserve(&page->lengths, 4 * count);
    if (at) {
        for (size_t row = 0; row < count; row++) {
            sm_store_u32(at, offsets[row + 1] - offsets[row]);
            at += 4 * (size_t)valid[row];
        }
        page->lengths.size = (size_t)(at - page->lengths.data);
    }
    sm_buffer_append(&page->values, from->bytes.data + offsets[0], offsets[count] - offsets[0]);
}

/* Ends the trial and the page where they are due. Both wait for a next row, as the chunk may end here. */
static sm_status make_room(sm_gatherer *column, sm_error *error)
{
    const sm_page *page = &column->page;
    if (column->is_on_trial && page->levels.size >= TRIAL_ENTRIES)
        SM_TRY(end_trial(column, true, error));
    return page->levels.size >= page->leaf->page_entries ? end_page(column, error) : SM_OK;
}

/* A leaf's entries. In a plain column, each is a row. */
typedef struct {
    const sm_column *column;
    const uint8_t *definitions, *repetitions; /* The second is NULL outside any list. */
    size_t end;
} entries;

/* Pages hold whole rows. These two give the nearest entry that starts one, from `entry` on or back. */
static size_t row_after(const entries *from, size_t entry)
{
    while (from->repetitions && entry < from->end && from->repetitions[entry])
        entry++;
    return entry;
}

static size_t row_before(const entries *from, size_t entry)
{
    while (from->repetitions && entry < from->end && from->repetitions[entry])
        entry--;
    return entry;
}

/* The end of the rows that the page has room for. A row larger than a page gets one to itself. */
static size_t end_of_fitting(const sm_page *page, const entries *from, size_t first, size_t end)
{
    const uint32_t *offsets = from->column->offsets;
    size_t most = page->leaf->page_bytes, room = most - SM_MIN(page->values.size, most);
    if (offsets[end] - offsets[first] <= room)
        return end;
    for (end = first; offsets[end + 1] - offsets[first] <= room;)
        end++;
    end = row_before(from, end);
    return end == first && !page->values.size ? row_after(from, first + 1) : end;
}

/* Lowers `end` to that of the rows that were taken. */
static sm_status add_values(sm_gatherer *column, const entries *from, size_t first, size_t *end,
                            sm_error *error)
{
    sm_page *page = &column->page;
    size_t count = *end - first;
    if (page->kind == SM_PAGE_INDEXES) {
        SM_TRY(add_indexes(column, from->column, first, &count, error));
        for (size_t whole = row_before(from, first + count) - first; count > whole;)
            page->values.size -= 2 * (size_t)from->column->valid[first + --count];
    } else if (from->column->width) {
        add_fixed(page, from->column, first, count);
    } else if (page->leaf->headroom) {
        add_plain_byte_arrays(page, from->column, first, &count);
    } else {
        count = end_of_fitting(page, from, first, *end) - first;
        add_byte_arrays(page, from->column, first, count);
    }
    *end = first + count;
    return SM_OK;
}

static void add_levels(sm_page *page, const entries *from, size_t first, size_t count)
{
    sm_buffer_append(&page->levels, from->definitions + first, count);
    page->rows += count;
    if (!from->repetitions)
        return;
    sm_buffer_append(&page->repeats, from->repetitions + first, count);
    size_t repeated = 0;
    for (size_t i = 0; i < count; i++)
        repeated += from->repetitions[first + i] != 0;
    page->rows -= repeated;
}

static bool overflows(const sm_page *page, const entries *from, size_t row)
{
    const uint32_t *offsets = from->column->offsets;
    return page->leaf->headroom
               ? page->value_count > 0
               : page->values.size && page->values.size + (offsets[row_after(from, row + 1)] - offsets[row]) >
                                          page->leaf->page_bytes;
}

/* Takes entries from `next` on, and moves that past them. */
static sm_status gather_entries(sm_gatherer *column, const entries *from, size_t *next, sm_error *error)
{
    sm_page *page = &column->page;
    while (*next < from->end && !column->is_ready) {
        SM_TRY(make_room(column, error));
        if (column->is_ready)
            break;
        size_t due = SM_MIN(page->leaf->page_entries, column->is_on_trial ? TRIAL_ENTRIES : SIZE_MAX);
        size_t first = *next, offered = row_after(from, SM_MIN(from->end, first + due - page->levels.size));
        *next = offered;
        SM_TRY(add_values(column, from, first, next, error));
        add_levels(page, from, first, *next - first);
        SM_TRY(sm_page_status(page, error));
        if (*next < offered && page->kind == SM_PAGE_INDEXES)
            SM_TRY(fall_back(column, error));
        else if (*next < offered && overflows(page, from, *next))
            SM_TRY(end_page(column, error));
    }
    return SM_OK;
}

static sm_status gather_covering(sm_gatherer columns[4], const sm_batch *batch, sm_error *error)
{
    enum { TILE = 512 };
    float sides[4 * TILE];
    while (columns->next < columns->end && !columns->is_ready) {
        size_t first = columns->next, rows = SM_MIN(columns->end - first, TILE);
        sm_box_round_out(batch->boxes + first, rows, sides, TILE);
        for (size_t side = 0; side < 4; side++) {
            sm_column floats = { .width = sizeof(float),
                                 .valid = batch->geometry.valid + first,
                                 .values = (uint8_t *)&sides[side * TILE] };
            size_t taken = 0;
            SM_TRY(gather_entries(&columns[side], &(entries){ &floats, floats.valid, NULL, rows }, &taken,
                                  error));
            columns[side].next += taken;
        }
    }
    return SM_OK;
}

sm_status sm_gather(sm_gatherer *column, const sm_batch *batch, const sm_shreds *shreds, sm_buffer *scratch,
                    sm_error *error)
{
    const sm_leaf *leaf = column->page.leaf;
    column->scratch = scratch;
    if (leaf->role == SM_LEAF_BOX)
        return gather_covering(column, batch, error);
    const sm_column *values =
        leaf->role == SM_LEAF_GEOMETRY ? &batch->geometry : &batch->columns[leaf->index];
    entries from = { values, values->valid, NULL, column->end };
    if (leaf->role == SM_LEAF_NESTED)
        from = (entries){ &shreds->column, shreds->definitions,
                          leaf->element->repetition_level ? shreds->repetitions : NULL, column->end };
    return gather_entries(column, &from, &column->next, error);
}

sm_status sm_gatherer_end_chunk(sm_gatherer *column, sm_page_queue *queue, sm_buffer *scratch,
                                sm_error *error)
{
    sm_page *page = &column->page;
    column->scratch = scratch;
    if (column->is_on_trial)
        SM_TRY(end_trial(column, false, error));
    SM_TRY(end_page(column, error));
    SM_TRY(sm_gatherer_hand_over(column, queue, error));
    if (column->has_dictionary) {
        page->kind = SM_PAGE_DICTIONARY;
        page->range = (sm_range){ 0 };
        for (size_t i = 0; i < column->dictionary.count; i++)
            add_value(page, sm_dictionary_value(&column->dictionary, i));
        SM_TRY(sm_queue_page(queue, page, error));
    }
    begin_chunk(column);
    return SM_OK;
}

size_t sm_gatherer_pending(const sm_gatherer *column)
{
    bool will_write_dictionary = column->has_dictionary || column->page.kind == SM_PAGE_INDEXES;
    const sm_dictionary *dictionary = &column->dictionary;
    const sm_page *page = &column->page;
    size_t unused = page->leaf->role == SM_LEAF_BOX ? SM_MIN(page->leaf->headroom, page->values.size) : 0;
    return sm_page_size(page) - unused +
           (will_write_dictionary ? dictionary->values.size + dictionary->offsets.size : 0);
}

void sm_gatherer_free(sm_gatherer *column)
{
    sm_page_reset(&column->page, 0);
    sm_dictionary_free(&column->dictionary);
}
