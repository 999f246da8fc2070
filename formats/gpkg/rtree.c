#ifdef SM_HAVE_SQLITE

#include "gpkg/rtree.h"

#include "io/path.h"

#define NODE_CELLS 51 /* SQLite's own choice, at any page size from 2 KiB up. */
#define MAX_LEVELS 12 /* 51^12 is past 2^64. */
#define ROWS_BETWEEN_REPORTS 16384

typedef struct {
    int64_t id; /* A row, or a child node. */
    float xmin, xmax, ymin, ymax;
} entry;

typedef struct {
    entry cells[NODE_CELLS];
    size_t count;
} node;

typedef struct {
    int64_t row, leaf;
} placement;

/* Only the rightmost node of each level is open. Nodes are numbered as they fill, so that each table is
 * written nearly in the order of its key. */
typedef struct {
    sm_rtree_packer *packer;
    sm_gpkg_loader *loader;
    sm_gpkg_target nodes, parents, leaves;
    sm_sorter *placements; /* By row. */
    node levels[MAX_LEVELS];
    size_t depth;
    int64_t last_node;
} builder;

static void complete_key(void *context, uint8_t *key, size_t size)
{
    const sm_rtree_packer *packer = context;
    (void)size;
    sm_hilbert_complete_key(&packer->curve, key);
}

static sm_status report_sorting(void *context, uint64_t records, double fraction, sm_error *error)
{
    const sm_rtree_packer *packer = context;
    (void)fraction;
    return sm_job_progress(packer->job, "indexing", records, -1, error);
}

static sm_sorter_request sorter_request(sm_rtree_packer *packer, size_t memory)
{
    sm_job *job = packer->job;
    return (sm_sorter_request){ .budget = &job->budget,
                                .workers = job->workers,
                                .threads = job->plan.threads,
                                .memory = memory,
                                .folder = job->temp_dir,
                                .progress = report_sorting,
                                .context = packer };
}

sm_status sm_rtree_open(sm_rtree_packer *packer, sm_job *job, size_t memory, sm_error *error)
{
    packer->job = job;
    packer->memory = memory;
    sm_sorter_request request = sorter_request(packer, memory);
    request.complete_key = complete_key;
    return sm_sorter_open(&request, &packer->boxes, error);
}

sm_status sm_rtree_add(sm_rtree_packer *packer, int64_t row, const sm_box *box, sm_error *error)
{
    if (sm_box_is_empty(box))
        return SM_OK;
    uint8_t key[SM_HILBERT_KEY_SIZE];
    entry cell = { row, sm_float_below(box->xmin), sm_float_above(box->xmax), sm_float_below(box->ymin),
                   sm_float_above(box->ymax) };
    sm_hilbert_observe(&packer->sample, box, 1);
    sm_hilbert_begin_key(box, false, key);
    packer->has_gaps |= (uint64_t)row != ++packer->count;
    return sm_sorter_add(packer->boxes, (sm_span){ key, sizeof key },
                         (sm_span){ (uint8_t *)&cell, sizeof cell }, error);
}

static sm_status note_parent(builder *tree, int64_t child, int64_t parent, sm_error *error)
{
    sm_cell_add_integer(&tree->parents.rows, child);
    sm_cell_add_integer(&tree->parents.rows, parent);
    return sm_gpkg_loader_end_row(tree->loader, &tree->parents, error);
}

static sm_status write_node(builder *tree, size_t level, int64_t number, sm_error *error)
{
    node *open = &tree->levels[level];
    uint8_t bytes[SM_RTREE_NODE_HEADER + NODE_CELLS * SM_RTREE_CELL] = { 0 };
    bytes[1] = number == SM_RTREE_ROOT ? (uint8_t)level : 0;
    bytes[3] = (uint8_t)open->count;
    for (size_t i = 0; i < open->count; i++) {
        const entry *cell = &open->cells[i];
        uint8_t *to = bytes + SM_RTREE_NODE_HEADER + i * SM_RTREE_CELL;
        uint64_t id = __builtin_bswap64((uint64_t)cell->id);
        const float sides[] = { cell->xmin, cell->xmax, cell->ymin, cell->ymax };
        sm_store_u64(to, id);
        for (size_t side = 0; side < SM_COUNT(sides); side++)
            sm_store_u32(to + 8 + 4 * side, sm_load_u32_big(&sides[side]));

        placement place = { cell->id, number };
        uint64_t order =
            __builtin_bswap64((uint64_t)cell->id ^ UINT64_C(1) << 63); /* Keys may be negative. */
        SM_TRY(level ? note_parent(tree, cell->id, number, error)
                     : sm_sorter_add(tree->placements, (sm_span){ (uint8_t *)&order, sizeof order },
                                     (sm_span){ (uint8_t *)&place, sizeof place }, error));
    }
    open->count = 0;
    sm_cell_add_integer(&tree->nodes.rows, number);
    sm_cell_add_bytes(&tree->nodes.rows, SM_CELL_BLOB, (sm_span){ bytes, sizeof bytes });
    return sm_gpkg_loader_end_row(tree->loader, &tree->nodes, error);
}

static sm_status close_node(builder *tree, size_t level, sm_error *error);

static sm_status add_cell(builder *tree, size_t level, entry cell, sm_error *error)
{
    node *open = &tree->levels[level];
    if (open->count == NODE_CELLS)
        SM_TRY(close_node(tree, level, error));
    open->cells[open->count++] = cell;
    tree->depth = SM_MAX(tree->depth, level);
    return SM_OK;
}

static sm_status close_node(builder *tree, size_t level, sm_error *error)
{
    const node *open = &tree->levels[level];
    entry whole = open->cells[0];
    for (const entry *cell = open->cells + 1; cell < open->cells + open->count; cell++) {
        whole.xmin = SM_MIN(whole.xmin, cell->xmin);
        whole.xmax = SM_MAX(whole.xmax, cell->xmax);
        whole.ymin = SM_MIN(whole.ymin, cell->ymin);
        whole.ymax = SM_MAX(whole.ymax, cell->ymax);
    }
    whole.id = ++tree->last_node;
    SM_TRY(write_node(tree, level, whole.id, error));
    return add_cell(tree, level + 1, whole, error);
}

/* The boxes are the first half of the work, and their placements the second. */
static sm_status report(const sm_rtree_packer *packer, uint64_t done, sm_error *error)
{
    if (done % ROWS_BETWEEN_REPORTS)
        return SM_OK;
    return sm_job_progress(packer->job, "indexing", done / 2, (double)done / 2 / (double)packer->count,
                           error);
}

static sm_status write_nodes(builder *tree, sm_error *error)
{
    sm_rtree_packer *packer = tree->packer;
    sm_hilbert_fit(&packer->curve, &packer->sample);
    SM_TRY(sm_sorter_finish(packer->boxes, packer->memory / 2, NULL, error));
    sm_sorter_request request = sorter_request(packer, packer->memory / 2);
    SM_TRY(sm_sorter_open(&request, &tree->placements, error));
    for (uint64_t done = 0; done < packer->count; done++) {
        entry cell;
        SM_TRY(report(packer, done, error));
        SM_TRY(sm_sorter_take(packer->boxes, &cell, error));
        SM_TRY(add_cell(tree, 0, cell, error));
    }
    sm_rtree_close(packer);
    for (size_t level = 0; level < tree->depth; level++)
        SM_TRY(close_node(tree, level, error));
    SM_TRY(write_node(tree, tree->depth, SM_RTREE_ROOT, error));
    SM_TRY(sm_gpkg_loader_wait(tree->loader, &tree->nodes, error));
    return sm_gpkg_loader_wait(tree->loader, &tree->parents, error);
}

static sm_status write_placements(builder *tree, sm_error *error)
{
    const sm_rtree_packer *packer = tree->packer;
    SM_TRY(sm_sorter_finish(tree->placements, packer->memory, NULL, error));
    for (uint64_t done = 0; done < packer->count; done++) {
        placement place;
        SM_TRY(report(packer, packer->count + done, error));
        SM_TRY(sm_sorter_take(tree->placements, &place, error));
        if (packer->has_gaps)
            sm_cell_add_integer(&tree->leaves.rows, place.row);
        sm_cell_add_integer(&tree->leaves.rows, place.leaf);
        SM_TRY(sm_gpkg_loader_end_row(tree->loader, &tree->leaves, error));
    }
    return sm_gpkg_loader_wait(tree->loader, &tree->leaves, error);
}

static sm_status open_table(sm_gpkg_target *target, sm_db *db, const char *name, const char *suffix,
                            bool numbered, sm_error *error)
{
    char *table = sm_path_format(&db->job->budget, "%s_%s", name, suffix);
    sm_status status =
        table ? sm_gpkg_target_open(target, db, table, numbered, error) : sm_fail_memory(error);
    sm_free(&db->job->budget, table);
    return status;
}

static sm_status build(builder *tree, const char *name, sm_error *error)
{
    sm_db *db = tree->loader->db;
    SM_TRY(sm_db_run(db, error,
                     "CREATE VIRTUAL TABLE \"%w\" USING rtree(id, minx, maxx, miny, maxy);"
                     "DELETE FROM \"%w_node\"",
                     name, name));
    SM_TRY(open_table(&tree->nodes, db, name, "node", false, error));
    SM_TRY(open_table(&tree->parents, db, name, "parent", false, error));
    SM_TRY(open_table(&tree->leaves, db, name, "rowid", !tree->packer->has_gaps, error));
    SM_TRY(write_nodes(tree, error));
    return write_placements(tree, error);
}

sm_status sm_rtree_write(sm_rtree_packer *packer, sm_gpkg_loader *loader, const char *name, sm_error *error)
{
    builder tree = { .packer = packer, .loader = loader, .last_node = SM_RTREE_ROOT };
    sm_status status = build(&tree, name, error);
    sm_gpkg_loader_stop(loader);
    sm_gpkg_target_close(&tree.nodes);
    sm_gpkg_target_close(&tree.parents);
    sm_gpkg_target_close(&tree.leaves);
    sm_sorter_close(tree.placements, false);
    return status;
}

void sm_rtree_close(sm_rtree_packer *packer)
{
    sm_sorter_close(packer->boxes, false);
    packer->boxes = NULL;
}

#endif
