#include "gpkg/rtree.h"

#define NODE_CELLS SM_RTREE_NODE_CELLS
#define MAX_LEVELS 12 /* 51^12 is past 2^64. */
#define ROWS_BETWEEN_REPORTS 16384
#define LEAST_SORTER_MEMORY (256 * SM_KIB)
#define BOXES_AT_ONCE 256

typedef struct {
    int64_t id; /* A row, or a child node. */
    float xmin, xmax, ymin, ymax;
} entry;

/* As the sorter packs a record. The key is the box's centre until the curve is known. */
typedef struct {
    uint32_t key_size, payload_size;
    float key[2];
    entry payload;
} sorted_entry;

typedef struct {
    entry cells[NODE_CELLS];
    size_t count;
} node;

/* Which node holds each id. An array puts the ids in order where memory allows, and else a sorter does. */
typedef struct {
    int64_t least;
    size_t span;
    uint32_t *nodes; /* 0 for an id that does not occur. */
    sm_sorter *sorter;
} holders;

typedef struct {
    int64_t id, node;
} holding;

/* Only the rightmost node of each level is open. Nodes are numbered as they fill. */
typedef struct {
    sm_rtree_packer *packer;
    sm_rtree_visitor *visit;
    void *context;
    holders parents, leaves;
    node levels[MAX_LEVELS];
    size_t depth;
    int64_t last_node;
    uint64_t steps; /* Each row is two steps: its box, and its leaf. */
} builder;

static void complete_key(void *context, uint8_t *key, size_t size)
{
    const sm_rtree_packer *packer = context;
    double x = sm_load_f32(key), y = sm_load_f32(key + sizeof(float));
    uint8_t long_key[SM_HILBERT_KEY_SIZE];
    sm_hilbert_begin_key(&(sm_box){ .xmin = x, .ymin = y, .xmax = x, .ymax = y }, false, long_key);
    sm_hilbert_complete_key(&packer->curve, long_key);
    assert(size == sizeof(uint64_t));
    (void)size;
    memcpy(key, long_key, sizeof(uint64_t));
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
                                .memory = SM_MAX(memory, LEAST_SORTER_MEMORY),
                                .folder = job->temp_dir,
                                .progress = report_sorting,
                                .context = packer };
}

sm_status sm_rtree_open(sm_rtree_packer *packer, sm_job *job, size_t memory, sm_error *error)
{
    packer->job = job;
    packer->memory = memory;
    packer->least_key = INT64_MAX;
    packer->greatest_key = INT64_MIN;
    sm_sorter_request request = sorter_request(packer, memory);
    request.complete_key = complete_key;
    return sm_sorter_open(&request, &packer->boxes, error);
}

static sorted_entry make_entry(int64_t key, const sm_box *box)
{
    return (sorted_entry){ .key_size = 2 * sizeof(float),
                           .payload_size = sizeof(entry),
                           .key = { (float)(box->xmin / 2 + box->xmax / 2),
                                    (float)(box->ymin / 2 + box->ymax / 2) },
                           .payload = { .id = key,
                                        .xmin = sm_float_below(box->xmin),
                                        .xmax = sm_float_above(box->xmax),
                                        .ymin = sm_float_below(box->ymin),
                                        .ymax = sm_float_above(box->ymax) } };
}

sm_status sm_rtree_add(sm_rtree_packer *packer, const int64_t *keys, const sm_box *boxes, size_t count,
                       sm_error *error)
{
    sm_hilbert_observe(&packer->sample, boxes, count);
    for (size_t row = 0; row < count;) {
        sorted_entry entries[BOXES_AT_ONCE];
        size_t made = 0;
        for (; row < count && made < BOXES_AT_ONCE; row++) {
            if (sm_box_is_empty(&boxes[row]))
                continue;
            entries[made++] = make_entry(keys[row], &boxes[row]);
            packer->least_key = SM_MIN(packer->least_key, keys[row]);
            packer->greatest_key = SM_MAX(packer->greatest_key, keys[row]);
        }
        packer->count += made;
        SM_TRY(sm_sorter_add_packed(
            packer->boxes, (sm_span){ (const uint8_t *)entries, made * sizeof *entries }, made, NULL, error));
    }
    return SM_OK;
}

static sm_status open_holders(holders *list, sm_rtree_packer *packer, int64_t least, int64_t greatest,
                              size_t memory, sm_error *error)
{
    uint64_t distance = greatest < least ? 0 : (uint64_t)greatest - (uint64_t)least;
    if (distance >= memory / sizeof *list->nodes) {
        sm_sorter_request request = sorter_request(packer, memory);
        return sm_sorter_open(&request, &list->sorter, error);
    }
    list->least = least;
    list->span = (size_t)distance + 1;
    list->nodes = sm_alloc_array(&packer->job->budget, list->span, sizeof *list->nodes);
    return list->nodes ? SM_OK : sm_fail_memory(error);
}

static void close_holders(holders *list, sm_budget *budget)
{
    sm_free(budget, list->nodes);
    sm_sorter_close(list->sorter, false);
    *list = (holders){ 0 };
}

static sm_status note_holder(holders *list, holding fact, sm_error *error)
{
    if (list->nodes) {
        list->nodes[fact.id - list->least] = (uint32_t)fact.node;
        return SM_OK;
    }
    uint64_t order = __builtin_bswap64((uint64_t)fact.id ^ UINT64_C(1) << 63); /* Keys may be negative. */
    return sm_sorter_add(list->sorter, (sm_span){ (const uint8_t *)&order, sizeof order },
                         (sm_span){ (const uint8_t *)&fact, sizeof fact }, error);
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
        const float sides[] = { cell->xmin, cell->xmax, cell->ymin, cell->ymax };
        sm_store_u64(to, __builtin_bswap64((uint64_t)cell->id));
        for (size_t side = 0; side < SM_COUNT(sides); side++)
            sm_store_u32(to + 8 + 4 * side, sm_load_u32_big(&sides[side]));
        SM_TRY(note_holder(level ? &tree->parents : &tree->leaves,
                           (holding){ .id = cell->id, .node = number }, error));
    }
    open->count = 0;
    return tree->visit(tree->context, SM_RTREE_NODES, number,
                       &(sm_cell){ .tag = SM_CELL_BLOB, .bytes = { bytes, sizeof bytes } }, error);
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

static sm_status count_step(builder *tree, sm_error *error)
{
    const sm_rtree_packer *packer = tree->packer;
    if (++tree->steps % ROWS_BETWEEN_REPORTS)
        return SM_OK;
    uint64_t done = SM_MIN(tree->steps / 2, packer->count);
    return sm_job_progress(packer->job, "indexing", done, (double)done / (double)packer->count, error);
}

static sm_status write_nodes(builder *tree, sm_error *error)
{
    sm_rtree_packer *packer = tree->packer;
    for (uint64_t done = 0; done < packer->count; done++) {
        entry cell;
        SM_TRY(count_step(tree, error));
        SM_TRY(sm_sorter_take(packer->boxes, &cell, error));
        SM_TRY(add_cell(tree, 0, cell, error));
    }
    for (size_t level = 0; level < tree->depth; level++)
        SM_TRY(close_node(tree, level, error));
    return write_node(tree, tree->depth, SM_RTREE_ROOT, error);
}

static sm_status write_holding(builder *tree, sm_rtree_table table, holding fact, sm_error *error)
{
    SM_TRY(count_step(tree, error));
    return tree->visit(tree->context, table, fact.id,
                       &(sm_cell){ .tag = SM_CELL_INTEGER, .integer = fact.node }, error);
}

static sm_status write_holders(builder *tree, const holders *list, sm_rtree_table table, sm_error *error)
{
    for (size_t i = 0; i < list->span; i++)
        if (list->nodes[i])
            SM_TRY(write_holding(tree, table,
                                 (holding){ .id = list->least + (int64_t)i, .node = list->nodes[i] }, error));
    if (!list->sorter)
        return SM_OK;
    SM_TRY(sm_sorter_finish(list->sorter, tree->packer->memory / 4, NULL, error));
    for (size_t size; sm_sorter_peek(list->sorter, &size);) {
        holding fact;
        SM_TRY(sm_sorter_take(list->sorter, &fact, error));
        SM_TRY(write_holding(tree, table, fact, error));
    }
    return SM_OK;
}

static sm_status build(builder *tree, sm_error *error)
{
    sm_rtree_packer *packer = tree->packer;
    size_t share = packer->memory / 16;
    int64_t most_nodes = (int64_t)(packer->count / (NODE_CELLS - 1)) + MAX_LEVELS;
    sm_hilbert_fit(&packer->curve, &packer->sample);
    SM_TRY(sm_sorter_finish(packer->boxes, 4 * share, NULL, error));
    SM_TRY(open_holders(&tree->parents, packer, SM_RTREE_ROOT, most_nodes, share, error));
    SM_TRY(open_holders(&tree->leaves, packer, packer->least_key, packer->greatest_key, 11 * share, error));
    SM_TRY(write_nodes(tree, error));
    sm_rtree_close(packer);
    SM_TRY(write_holders(tree, &tree->parents, SM_RTREE_PARENTS, error));
    close_holders(&tree->parents, &packer->job->budget);
    return write_holders(tree, &tree->leaves, SM_RTREE_ROWIDS, error);
}

sm_status sm_rtree_pack(sm_rtree_packer *packer, sm_rtree_visitor *visit, void *context, sm_error *error)
{
    builder tree = { .packer = packer, .visit = visit, .context = context, .last_node = SM_RTREE_ROOT };
    sm_status status = build(&tree, error);
    close_holders(&tree.parents, &packer->job->budget);
    close_holders(&tree.leaves, &packer->job->budget);
    return status;
}

void sm_rtree_close(sm_rtree_packer *packer)
{
    sm_sorter_close(packer->boxes, false);
    packer->boxes = NULL;
}
