#include "gpkg/btree.h"

#include "gpkg/page.h"
#include "gpkg/record.h"

#define PAGE SM_GPKG_PAGE_BYTES
#define LINK sizeof(uint32_t) /* A page's number. */
#define OFFSET sizeof(uint16_t)
#define MOST_CHILDREN ((PAGE - SM_INTERIOR_HEADER) / (OFFSET + LINK + SM_VARINT_MAX))
#define SPOOL_MEMORY (64 * SM_KIB)

/* SQLite locks bytes at 1 GiB, and so never uses the page that has them. */
#define LOCK_PAGE ((uint32_t)(1024 * SM_MIB / PAGE + 1))

/* Below this, no overflow page starts with a leaf's byte, so that a scan can tell the two apart. */
#define MOST_PAGES ((uint32_t)(SM_PAGE_LEAF - 1) << 24)

typedef struct {
    uint64_t page;
    int64_t last_key;
} child;

static const uint8_t zeros[SM_KIB];

static uint32_t page_after(uint32_t page)
{
    return page + 1 == LOCK_PAGE ? page + 2 : page + 1;
}

static uint32_t pages_written(const sm_btree *tree)
{
    assert(sm_output_position(tree->output) % PAGE == 0);
    return (uint32_t)(sm_output_position(tree->output) / PAGE);
}

static sm_status write_zeros(const sm_btree *tree, size_t size, sm_error *error)
{
    for (size_t step; size; size -= step)
        SM_TRY(sm_output_write(tree->output, (sm_span){ zeros, step = SM_MIN(size, sizeof zeros) }, error));
    return SM_OK;
}

/* Gives the number of the page that is to be written next. */
static sm_status begin_page(const sm_btree *tree, uint32_t *page, sm_error *error)
{
    uint32_t written = pages_written(tree);
    if (written >= MOST_PAGES)
        return sm_fail(error, SM_ERROR_UNSUPPORTED, NULL,
                       "a GeoPackage cannot pass 3 TiB: split the rows with --partition-size");
    *page = page_after(written);
    return written + 1 == LOCK_PAGE ? write_zeros(tree, PAGE, error) : SM_OK;
}

sm_status sm_btree_open(sm_btree *tree, sm_budget *budget, const char *folder, sm_output *output,
                        sm_error *error)
{
    *tree = (sm_btree){ .output = output,
                        .page = sm_alloc(budget, PAGE),
                        .room = PAGE,
                        .level = sm_spool_on(budget, SPOOL_MEMORY, folder) };
    return tree->page ? SM_OK : sm_fail_memory(error);
}

void sm_btree_close(sm_btree *tree)
{
    sm_free(tree->level.head.budget, tree->page);
    sm_spool_close(&tree->level);
    *tree = (sm_btree){ 0 };
}

static uint8_t *add_cell(sm_btree *tree, size_t header, size_t size)
{
    tree->room -= size;
    sm_page_store_u16(tree->page + header + OFFSET * tree->cells++, tree->room);
    return tree->page + tree->room;
}

/* Writes the open page, and lists it for the level above. */
static sm_status end_page(sm_btree *tree, uint8_t kind, sm_error *error)
{
    size_t front = (kind == SM_PAGE_LEAF ? SM_LEAF_HEADER : SM_INTERIOR_HEADER) + OFFSET * tree->cells;
    uint32_t page;
    tree->page[0] = kind;
    sm_page_store_u16(tree->page + SM_PAGE_CELL_COUNT, tree->cells);
    sm_page_store_u16(tree->page + SM_PAGE_CELLS_START, tree->room);
    memset(tree->page + front, 0, tree->room - front);
    tree->cells = 0;
    tree->room = PAGE;
    SM_TRY(begin_page(tree, &page, error));
    SM_TRY(sm_output_write(tree->output, (sm_span){ tree->page, PAGE }, error));
    return sm_btree_list_page(tree, page, tree->last_key, error);
}

sm_status sm_btree_flush(sm_btree *tree, sm_error *error)
{
    return tree->cells ? end_page(tree, SM_PAGE_LEAF, error) : SM_OK;
}

sm_status sm_btree_list_page(sm_btree *tree, uint32_t page, int64_t last_key, sm_error *error)
{
    child listed = { .page = page, .last_key = last_key };
    return sm_spool_append(&tree->level, (sm_span){ (const uint8_t *)&listed, sizeof listed }, error);
}

static sm_status write_overflow(const sm_btree *tree, sm_span rest, sm_error *error)
{
    for (sm_span share; sm_span_take(&rest, SM_MIN(rest.size, PAGE - LINK), 1, &share) && share.size;) {
        uint32_t page;
        uint8_t link[LINK];
        SM_TRY(begin_page(tree, &page, error));
        sm_page_store_u32(link, rest.size ? page_after(page) : 0);
        SM_TRY(sm_output_write(tree->output, (sm_span){ link, LINK }, error));
        SM_TRY(sm_output_write(tree->output, share, error));
        SM_TRY(write_zeros(tree, PAGE - LINK - share.size, error));
    }
    return SM_OK;
}

sm_status sm_btree_add(sm_btree *tree, int64_t key, sm_span record, sm_error *error)
{
    size_t local = sm_page_local_bytes(PAGE, record.size);
    size_t size = sm_sqlite_varint_size(record.size) + sm_sqlite_varint_size((uint64_t)key) + local +
                  (local < record.size ? LINK : 0);
    assert(size >= 4); /* SQLite counts a shorter cell as that long. */
    if (SM_LEAF_HEADER + OFFSET * (tree->cells + 1) + size > tree->room)
        SM_TRY(sm_btree_flush(tree, error));
    uint8_t *to = sm_sqlite_varint_put(add_cell(tree, SM_LEAF_HEADER, size), record.size);
    to = sm_sqlite_varint_put(to, (uint64_t)key);
    memcpy(to, record.data, local);
    tree->last_key = key;
    if (local == record.size)
        return SM_OK;
    sm_page_store_u32(to + local, page_after(pages_written(tree)));
    return write_overflow(tree, (sm_span){ record.data + local, record.size - local }, error);
}

/* Gives the list of pages so far, and starts an empty one. */
static sm_spool take_level(sm_btree *tree)
{
    sm_spool level = tree->level;
    tree->level = sm_spool_on(level.head.budget, SPOOL_MEMORY, level.folder);
    return level;
}

sm_status sm_btree_add_first(sm_btree *tree, int64_t key, sm_span record, sm_error *error)
{
    SM_TRY(sm_btree_flush(tree, error));
    sm_spool later = take_level(tree);
    sm_status status = sm_btree_add(tree, key, record, error);
    if (status == SM_OK)
        status = sm_btree_flush(tree, error);
    if (status == SM_OK)
        status = sm_spool_append_all(&tree->level, &later, error);
    sm_spool_close(&later);
    return status;
}

/* The children are shared out evenly, since a page must have at least two. */
static sm_status write_parents(sm_btree *tree, const sm_spool *level, sm_error *error)
{
    uint64_t count = level->size / sizeof(child), parents = (count + MOST_CHILDREN - 1) / MOST_CHILDREN;
    for (uint64_t parent = 0, done = 0; parent < parents; parent++) {
        child children[MOST_CHILDREN];
        size_t share = (size_t)((count - done) / (parents - parent));
        SM_TRY(sm_spool_read(level, done * sizeof(child), children, share * sizeof(child), error));
        done += share;
        const child *last = &children[share - 1];
        for (const child *each = children; each < last; each++) {
            uint64_t key = (uint64_t)each->last_key;
            uint8_t *to = add_cell(tree, SM_INTERIOR_HEADER, LINK + sm_sqlite_varint_size(key));
            sm_page_store_u32(to, (uint32_t)each->page);
            sm_sqlite_varint_put(to + LINK, key);
        }
        sm_page_store_u32(tree->page + SM_PAGE_LAST_CHILD, (uint32_t)last->page);
        tree->last_key = last->last_key;
        SM_TRY(end_page(tree, SM_PAGE_INTERIOR, error));
    }
    return SM_OK;
}

sm_status sm_btree_finish(sm_btree *tree, uint32_t *root, sm_error *error)
{
    if (tree->cells || !tree->level.size)
        SM_TRY(end_page(tree, SM_PAGE_LEAF, error));
    while (tree->level.size > sizeof(child)) {
        sm_spool level = take_level(tree);
        sm_status status = write_parents(tree, &level, error);
        sm_spool_close(&level);
        SM_TRY(status);
    }
    child top;
    SM_TRY(sm_spool_read(&tree->level, 0, &top, sizeof top, error));
    *root = (uint32_t)top.page;
    return SM_OK;
}
