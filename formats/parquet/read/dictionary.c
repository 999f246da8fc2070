#include "parquet/read/dictionary.h"

#define STARTS_AT_ONCE 4096
#define BYTES_BETWEEN_RESTS (128 * SM_KIB)

static sm_status shelve_starts(sm_pqr_dictionary *dictionary, sm_error *error)
{
    sm_span starts = sm_buffer_span(&dictionary->held_starts);
    dictionary->held_starts.size = 0;
    return sm_shelved_append(&dictionary->shelved_starts, starts, error);
}

static sm_status find_starts(sm_pqr_dictionary *dictionary, sm_span plain, sm_error *error)
{
    sm_buffer *starts = &dictionary->held_starts;
    size_t held = 4 * (dictionary->page ? STARTS_AT_ONCE : (size_t)dictionary->count + 1), rested = 0;
    sm_buffer_reset(starts, 2 * held);
    if (!sm_buffer_reserve(starts, held))
        return SM_ERROR_MEMORY;
    sm_span rest = plain, length, value;
    sm_buffer_u32(starts, 0);
    for (size_t i = 0; i < dictionary->count; i++) {
        if (!sm_span_take(&rest, 1, 4, &length) || !sm_span_take(&rest, sm_load_u32(length.data), 1, &value))
            return SM_ERROR_DATA;
        size_t end = plain.size - rest.size;
        dictionary->longest = SM_MAX(dictionary->longest, value.size);
        if (starts->size == held)
            SM_TRY(shelve_starts(dictionary, error));
        sm_buffer_u32(starts, (uint32_t)end);
        if (end - rested > BYTES_BETWEEN_RESTS) {
            sm_pqr_dictionary_rest(dictionary);
            rested = end;
        }
    }
    dictionary->starts = starts->data;
    return SM_OK;
}

sm_status sm_pqr_dictionary_load(sm_pqr_dictionary *dictionary, const sm_pqr_dictionary_page *page,
                                 sm_error *error)
{
    if (page->count > page->plain.size / (page->width ? page->width : 4))
        return SM_ERROR_DATA;
    size_t starts_size = page->width ? 0 : 4 * ((size_t)page->count + 1);
    dictionary->plain = page->plain.data;
    dictionary->count = page->count;
    dictionary->longest = page->width;
    dictionary->page = page->shelved->data ? page->shelved : NULL;
    dictionary->is_large = page->is_large;
    if (page->width)
        return SM_OK;
    if (!dictionary->page)
        return find_starts(dictionary, page->plain, error);
    SM_TRY(sm_shelf_begin(page->shelf, starts_size, &dictionary->shelved_starts, error));
    SM_TRY(find_starts(dictionary, page->plain, error));
    SM_TRY(shelve_starts(dictionary, error));
    sm_buffer_free(&dictionary->held_starts);
    SM_TRY(sm_shelved_map(&dictionary->shelved_starts, error));
    dictionary->starts = dictionary->shelved_starts.data;
    return SM_OK;
}

sm_status sm_pqr_dictionary_locate(const sm_pqr_dictionary *dictionary, uint32_t index, size_t *start,
                                   size_t *size, sm_error *error)
{
    uint32_t starts[2];
    SM_TRY(sm_shelved_read(&dictionary->shelved_starts, 4 * (size_t)index, starts, sizeof starts, error));
    *start = starts[0] + 4;
    *size = starts[1] - *start;
    return SM_OK;
}

void sm_pqr_dictionary_rest(const sm_pqr_dictionary *dictionary)
{
    if (dictionary->page) {
        sm_shelved_rest(dictionary->page);
        sm_shelved_rest(&dictionary->shelved_starts);
    }
}

void sm_pqr_dictionary_clear(sm_pqr_dictionary *dictionary)
{
    dictionary->count = 0;
    dictionary->longest = 0;
    dictionary->page = NULL;
    dictionary->is_large = false;
    sm_shelved_drop(&dictionary->shelved_starts);
}

void sm_pqr_dictionary_free(sm_pqr_dictionary *dictionary)
{
    sm_pqr_dictionary_clear(dictionary);
    sm_buffer_free(&dictionary->held_starts);
}
