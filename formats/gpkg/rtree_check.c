#ifdef SM_HAVE_SQLITE

#include "gpkg/rtree_check.h"

#include <inttypes.h>

#include "gpkg/rtree.h"

#define MAX_DEPTH 40 /* SQLite's own limit. */
#define SORT_MEMORY SM_MIB

typedef struct {
    sm_rtree_check *check;
    sqlite3_stmt *lookup;
    int64_t nodes_left; /* Ends the walk of a tree whose nodes share children. */
    uint64_t rows;
} walk;

static sm_status fail_damaged(const sm_db *db, const char *what, int64_t number, sm_error *error)
{
    return sm_fail(error, SM_ERROR_DATA, db->path,
                   "the spatial index is wrong about %s %" PRId64 ": convert the file again to rebuild it",
                   what, number);
}

static double load_side(const uint8_t *cell, size_t side)
{
    uint32_t bits = sm_load_u32_big(cell + 8 + 4 * side);
    return sm_load_f32(&bits);
}

static sm_status load_node(walk *tree, int64_t number, int64_t parent, sm_buffer *node, sm_error *error)
{
    sm_db *db = tree->check->db;
    bool found;
    sqlite3_reset(tree->lookup);
    sqlite3_bind_int64(tree->lookup, 1, number);
    SM_TRY(sm_db_step(db, tree->lookup, &found, error));
    if (!found || tree->nodes_left-- == 0 || sqlite3_column_int64(tree->lookup, 1) != parent)
        return fail_damaged(db, "node", number, error);
    const void *bytes = sqlite3_column_blob(tree->lookup, 0);
    sm_buffer_append(node, bytes, (size_t)sqlite3_column_bytes(tree->lookup, 0));
    SM_TRY(sm_buffer_status(node, error));
    if (node->size < SM_RTREE_NODE_HEADER ||
        (sm_load_u32_big(node->data) & 0xFFFF) > (node->size - SM_RTREE_NODE_HEADER) / SM_RTREE_CELL)
        return fail_damaged(db, "node", number, error);
    return sm_job_progress(db->job, "checking the index", tree->rows, -1, error);
}

static sm_status visit(walk *tree, int64_t number, int64_t parent, uint32_t depth, const sm_box *within,
                       sm_error *error)
{
    sm_db *db = tree->check->db;
    sm_buffer node = sm_buffer_on(&db->job->budget);
    sm_status status = load_node(tree, number, parent, &node, error);
    uint32_t header = status == SM_OK ? sm_load_u32_big(node.data) : 0;
    depth = parent ? depth : header >> 16;
    for (size_t i = 0; status == SM_OK && i < (header & 0xFFFF); i++) {
        const uint8_t *cell = node.data + SM_RTREE_NODE_HEADER + i * SM_RTREE_CELL;
        sm_rtree_entry entry = { (int64_t)__builtin_bswap64(sm_load_u64(cell)),
                                 number,
                                 { load_side(cell, 0), load_side(cell, 2), load_side(cell, 1),
                                   load_side(cell, 3) } };
        uint64_t key = sm_load_u64(cell) ^ 0x80; /* Negative rows come first. */
        tree->rows += !depth;
        if (depth > MAX_DEPTH || sm_box_is_empty(&entry.box) || !sm_box_holds(within, &entry.box))
            status = fail_damaged(db, "node", number, error);
        else if (depth)
            status = visit(tree, entry.row, number, depth - 1, &entry.box, error);
        else
            status = sm_sorter_add(tree->check->entries, (sm_span){ (uint8_t *)&key, sizeof key },
                                   (sm_span){ (uint8_t *)&entry, sizeof entry }, error);
    }
    sm_buffer_free(&node);
    return status;
}

static sm_status advance(sm_rtree_check *check, sm_error *error)
{
    size_t size;
    bool is_placed;
    check->has_next = sm_sorter_peek(check->entries, &size);
    if (check->has_next)
        SM_TRY(sm_sorter_take(check->entries, &check->next, error));
    SM_TRY(sm_db_step(check->db, check->placements, &is_placed, error));
    int64_t row = is_placed ? sqlite3_column_int64(check->placements, 0) : check->next.row;
    if (is_placed != check->has_next ||
        (is_placed &&
         (row != check->next.row || sqlite3_column_int64(check->placements, 1) != check->next.leaf)))
        return fail_damaged(check->db, "fid", check->has_next ? SM_MIN(row, check->next.row) : row, error);
    return SM_OK;
}

static sm_status report_sorting(void *job, uint64_t records, double fraction, sm_error *error)
{
    return sm_job_progress(job, "checking the index", records, fraction, error);
}

sm_status sm_rtree_check_open(sm_rtree_check *check, sm_db *db, const char *name, sm_error *error)
{
    static const sm_box everywhere = { -INFINITY, -INFINITY, INFINITY, INFINITY };
    sm_job *job = db->job;
    walk tree = { .check = check };
    sm_sorter_request request = { .budget = &job->budget,
                                  .workers = job->workers,
                                  .threads = job->plan.threads,
                                  .memory = SORT_MEMORY,
                                  .folder = job->temp_dir,
                                  .progress = report_sorting,
                                  .context = job };
    check->db = db;
    SM_TRY(sm_sorter_open(&request, &check->entries, error));
    SM_TRY(sm_db_integer(db, &tree.nodes_left, error, "SELECT count(*) FROM \"%w_node\"", name));
    SM_TRY(sm_db_prepare(db, &tree.lookup, error,
                         "SELECT data, parentnode FROM \"%w_node\" LEFT JOIN \"%w_parent\" USING (nodeno)"
                         " WHERE nodeno = ?",
                         name, name));
    sm_status status = visit(&tree, SM_RTREE_ROOT, 0, 0, &everywhere, error);
    sqlite3_finalize(tree.lookup);
    SM_TRY(status);
    SM_TRY(sm_sorter_finish(check->entries, SORT_MEMORY, NULL, error));
    SM_TRY(sm_db_prepare(db, &check->placements, error, "SELECT rowid, nodeno FROM \"%w_rowid\" ORDER BY 1",
                         name));
    return advance(check, error);
}

sm_status sm_rtree_check_row(sm_rtree_check *check, int64_t row, sm_box *box, sm_error *error)
{
    *box = SM_EMPTY_BOX;
    if (!check->has_next || check->next.row > row)
        return SM_OK;
    if (check->next.row < row)
        return sm_rtree_check_end(check, error);
    *box = check->next.box;
    return advance(check, error);
}

sm_status sm_rtree_check_end(const sm_rtree_check *check, sm_error *error)
{
    return check->has_next ? fail_damaged(check->db, "the missing fid", check->next.row, error) : SM_OK;
}

void sm_rtree_check_close(sm_rtree_check *check)
{
    sqlite3_finalize(check->placements);
    sm_sorter_close(check->entries, false);
}

#endif
