#include "gpkg/walk.h"

#include "gpkg/page.h"
#include "gpkg/record.h"

#define LINK sizeof(uint32_t) /* A page's number. */
#define OFFSET sizeof(uint16_t)
#define WINDOW_BYTES (512 * SM_KIB)
#define CACHE_LINE 64
#define LEAST_USABLE_BYTES 480
#define MOST_PAGE_BYTES 65536

/* Offsets in the file's header. */
enum { PAGE_SIZE_AT = 16, RESERVED_BYTES_AT = 20 };

static sm_status fail_damaged(const sm_walk *walk, const char *how, sm_error *error)
{
    return sm_fail(error, SM_ERROR_DATA, walk->path, "the database is damaged or truncated: %s", how);
}

static sm_status visit_page(sm_walk *walk, uint32_t page, sm_error *error)
{
    if (page < 2 || page > walk->page_count) /* The first belongs to the catalog. */
        return fail_damaged(walk, "a table names a page that the file lacks", error);
    if (!walk->pages_left--)
        return fail_damaged(walk, "the pages of a table form a loop", error);
    return SM_OK;
}

static uint64_t offset_of(const sm_walk *walk, uint32_t page)
{
    return (uint64_t)(page - 1) * walk->page_size;
}

static sm_status view_page(sm_walk *walk, sm_window *window, uint32_t page, const uint8_t **data,
                           sm_error *error)
{
    sm_span bytes;
    SM_TRY(visit_page(walk, page, error));
    SM_TRY(sm_window_view(window, walk->file, offset_of(walk, page), walk->page_size, WINDOW_BYTES, &bytes,
                          error));
    *data = bytes.data;
    return SM_OK;
}

/* Returns a cell that has at least four bytes in the page, or NULL. */
static const uint8_t *find_cell(const sm_walk *walk, const uint8_t *page, size_t header, size_t index)
{
    size_t listed_end = header + OFFSET * (index + 1);
    size_t offset = listed_end <= walk->usable_bytes ? sm_page_load_u16(page + listed_end - OFFSET) : 0;
    return offset >= listed_end && offset + LINK <= walk->usable_bytes ? page + offset : NULL;
}

sm_status sm_walk_enter_leaf(sm_walk *walk, uint32_t page, bool *is_leaf, sm_error *error)
{
    SM_TRY(view_page(walk, &walk->leaves, page, &walk->leaf, error));
    *is_leaf = walk->leaf[0] == SM_PAGE_LEAF;
    walk->cells = *is_leaf ? sm_page_load_u16(walk->leaf + SM_PAGE_CELL_COUNT) : 0;
    walk->next_cell = 0;
    return SM_OK;
}

static sm_status descend(sm_walk *walk, uint32_t page, sm_error *error)
{
    bool is_leaf;
    SM_TRY(sm_walk_enter_leaf(walk, page, &is_leaf, error));
    if (is_leaf && (walk->cells || !walk->depth))
        return SM_OK;
    if (walk->leaf[0] != SM_PAGE_INTERIOR || walk->depth == SM_WALK_MAX_DEPTH)
        return fail_damaged(walk, "a table has a page that is not one of its own", error);
    walk->levels[walk->depth++] = (sm_walk_level){ .page = page };
    memcpy(walk->interior.data, walk->leaf, walk->page_size);
    return SM_OK;
}

/* Enters the next child of the last level, or leaves that level. */
static sm_status advance(sm_walk *walk, sm_error *error)
{
    uint8_t *page = walk->interior.data;
    size_t index = walk->levels[walk->depth - 1].next_child++;
    size_t cells = sm_page_load_u16(page + SM_PAGE_CELL_COUNT);
    if (index > cells && !--walk->depth)
        return SM_OK;
    if (index > cells)
        return sm_file_read_at(walk->file, offset_of(walk, walk->levels[walk->depth - 1].page), page,
                               walk->page_size, error);
    const uint8_t *child =
        index == cells ? page + SM_PAGE_LAST_CHILD : find_cell(walk, page, SM_INTERIOR_HEADER, index);
    return child ? descend(walk, sm_load_u32_big(child), error)
                 : fail_damaged(walk, "a cell lies outside its page", error);
}

sm_status sm_walk_open(sm_walk *walk, sm_budget *budget, const sm_file *file, const char *path, uint32_t root,
                       sm_error *error)
{
    uint8_t header[SM_SQLITE_HEADER];
    *walk = (sm_walk){ .file = file, .path = path, .interior = sm_buffer_on(budget) };
    SM_TRY(sm_file_read_at(file, 0, header, sizeof header, error));
    size_t size = sm_page_load_u16(header + PAGE_SIZE_AT);
    walk->page_size = size == 1 ? MOST_PAGE_BYTES : size;
    if (walk->page_size < LEAST_USABLE_BYTES + (size_t)header[RESERVED_BYTES_AT])
        return fail_damaged(walk, "its pages are too small", error);
    walk->usable_bytes = walk->page_size - header[RESERVED_BYTES_AT];
    walk->page_count = file->size / walk->page_size;
    walk->pages_left = 2 * walk->page_count;
    if (!sm_buffer_reserve(&walk->interior, walk->page_size))
        return sm_fail_memory(error);
    return root ? descend(walk, root, error) : SM_OK;
}

void sm_walk_close(sm_walk *walk)
{
    sm_window_close(&walk->leaves);
    sm_window_close(&walk->overflow);
    sm_buffer_free(&walk->interior);
}

/* Cells run backwards through a page, which the processor does not foresee. The next leaf is most often the
 * next page, so each row asks for the same stretch of that. */
static void prefetch_next_page(const sm_walk *walk)
{
    const sm_window *window = &walk->leaves;
    if (2 * walk->page_size > window->size - (size_t)(walk->leaf - window->data))
        return;
    for (size_t at = 0; at < walk->local.size; at += CACHE_LINE)
        __builtin_prefetch(walk->local.data + walk->page_size + at);
}

sm_status sm_walk_next(sm_walk *walk, bool *has_row, sm_error *error)
{
    while (walk->next_cell == walk->cells && walk->depth)
        SM_TRY(advance(walk, error));
    if (!(*has_row = walk->next_cell < walk->cells))
        return SM_OK;
    const uint8_t *end = walk->leaf + walk->usable_bytes;
    const uint8_t *at = find_cell(walk, walk->leaf, SM_LEAF_HEADER, walk->next_cell++);
    uint64_t key;
    if (!at || !(at = sm_sqlite_varint_get(at, end, &walk->size)) ||
        !(at = sm_sqlite_varint_get(at, end, &key)))
        return fail_damaged(walk, "a cell lies outside its page", error);
    size_t local = sm_page_local_bytes(walk->usable_bytes, walk->size);
    if (local + (local < walk->size ? LINK : 0) > (size_t)(end - at) ||
        walk->size > SM_MIN(walk->file->size, INT32_MAX))
        return fail_damaged(walk, "a row is larger than its pages", error);
    if (walk->has_begun && (int64_t)key <= walk->key)
        return fail_damaged(walk, "a table's keys are out of order", error);
    walk->has_begun = true;
    walk->key = (int64_t)key;
    walk->local = (sm_span){ at, local };
    prefetch_next_page(walk);
    return SM_OK;
}

sm_status sm_walk_read(sm_walk *walk, sm_buffer *into, sm_error *error)
{
    size_t size = (size_t)walk->size;
    uint8_t *to = sm_buffer_reserve(into, size);
    if (!to)
        return sm_fail_memory(error);
    memcpy(to, walk->local.data, walk->local.size);
    const uint8_t *link = walk->local.data + walk->local.size;
    for (size_t done = walk->local.size, share; done < size; done += share) {
        SM_TRY(view_page(walk, &walk->overflow, sm_load_u32_big(link), &link, error));
        share = SM_MIN(size - done, walk->usable_bytes - LINK);
        memcpy(to + done, link + LINK, share);
    }
    into->size += size;
    return SM_OK;
}
