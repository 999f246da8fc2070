/* Writing a .qix. Other writers make a quadtree, which has to be held in memory. The format allows any boxes,
 * so this is a packed R-tree: the records are sorted along a Hilbert curve, and written as they come. Its
 * boxes fit their records closely, so a search by any reader also has fewer records to look at. */
#include "io/path.h"
#include "io/remote/url.h"
#include "io/sorter.h"
#include "model/hilbert.h"
#include "shapefile/qix/layout.h"
#include "shapefile/qix/reader.h"
#include "shapefile/records.h"

#define MOST_CHILDREN 4 /* As many as MapServer has room for. */
#define SMALL_LEAF 8    /* In records. */
#define LARGE_LEAF 64   /* This keeps the index of the largest .shp within the format's 2 GiB. */
#define MOST_IN_SMALL_LEAVES 100000000
#define RECORDS_PER_REPORT 65536
#define SCAN_MEMORY (2 * SM_MIB) /* What the sorter leaves for the window on the .shp. */

/* What is sorted. The box is rounded outward. */
typedef struct {
    uint32_t record;
    float xmin, ymin, xmax, ymax;
} entry;

typedef struct {
    sm_job *job;
    sm_schema schema;
    sm_shp_layer layer;
    sm_shp_records records;
    uint64_t record; /* The one being read. */
    sm_hilbert_sample sample;
    sm_hilbert curve;
    sm_sorter *sorter;
    uint64_t entries, entries_written;

    char *path, *partial_path;
    sm_file file;
    bool owns_partial;
    size_t leaf_size;
    uint64_t flushed; /* Bytes in the file, which those in `pending` follow. */
    size_t pending_size;
    uint8_t pending[128 * SM_KIB];
} indexer;

static sm_status fit_curve(indexer *x, sm_error *error)
{
    uint64_t count = x->layer.count, step = count / SM_HILBERT_SAMPLES + 1;
    for (uint64_t first = 0, taken = 0; first < count; first += step, taken++) {
        sm_box box;
        /* An even step could keep to one column of a grid. */
        x->record = SM_MIN(first + taken * taken % step, count - 1);
        SM_TRY(sm_shp_records_box(&x->records, x->record, &box, error));
        sm_hilbert_observe(&x->sample, &box, 1);
    }
    sm_hilbert_fit(&x->curve, &x->sample);
    return SM_OK;
}

static sm_status add_entry(indexer *x, const sm_box *box, sm_error *error)
{
    uint8_t key[SM_HILBERT_KEY_SIZE];
    sm_hilbert_begin_key(box, false, key);
    sm_hilbert_complete_key(&x->curve, key);
    entry added = { .record = (uint32_t)x->record,
                    .xmin = sm_float_below(SM_MIN(box->xmin, box->xmax)),
                    .ymin = sm_float_below(SM_MIN(box->ymin, box->ymax)),
                    .xmax = sm_float_above(SM_MAX(box->xmin, box->xmax)),
                    .ymax = sm_float_above(SM_MAX(box->ymin, box->ymax)) };
    x->entries++;
    /* The rest of the key only orders the boxes that have no centre. */
    return sm_sorter_add(x->sorter, (sm_span){ key, sizeof(uint64_t) },
                         (sm_span){ (const uint8_t *)&added, sizeof added }, error);
}

static sm_status scan_boxes(void *context, sm_error *error)
{
    indexer *x = context;
    uint64_t count = x->layer.count;
    SM_TRY(fit_curve(x, error));
    for (x->record = 0; x->record < count; x->record++) {
        sm_box box;
        if (x->record % RECORDS_PER_REPORT == 0)
            SM_TRY(sm_job_progress(x->job, "reading boxes", x->record, (double)x->record / (double)count,
                                   error));
        SM_TRY(sm_shp_records_box(&x->records, x->record, &box, error));
        if (!isunordered(box.xmin, box.xmax) && !isunordered(box.ymin, box.ymax))
            SM_TRY(add_entry(x, &box, error));
    }
    return SM_OK;
}

static sm_status report_sorting(void *context, uint64_t records, double fraction, sm_error *error)
{
    return sm_job_progress(context, "sorting", records, fraction, error);
}

static sm_status sort_entries(indexer *x, sm_error *error)
{
    sm_job *job = x->job;
    size_t memory = (size_t)job->plan.total_memory - SCAN_MEMORY;
    sm_sorter_request request = { .budget = &job->budget,
                                  .workers = job->workers,
                                  .threads = job->plan.threads,
                                  .memory = memory,
                                  .folder = job->temp_dir,
                                  .progress = report_sorting,
                                  .context = job };
    SM_TRY(sm_sorter_open(&request, &x->sorter, error));
    sm_status status = sm_window_guard(scan_boxes, x, error);
    if (status == SM_ERROR_DATA)
        sm_error_locate(error, x->layer.set.files[SM_SHP].path, x->record + 1);
    SM_TRY(status);
    sm_read_ahead_close(&x->records.bytes);
    SM_TRY(sm_shp_set_finish(&x->layer.set, error));
    return sm_sorter_finish(x->sorter, memory, NULL, error);
}

static sm_status flush(indexer *x, sm_error *error)
{
    SM_TRY(sm_file_write_at(&x->file, x->flushed, (sm_span){ x->pending, x->pending_size }, error));
    x->flushed += x->pending_size;
    x->pending_size = 0;
    return sm_job_progress(x->job, "indexing", x->entries_written,
                           (double)x->entries_written / (double)SM_MAX(x->entries, 1), error);
}

/* Appends a node whose size and box are left for complete_node, and extends `box` by its records. */
static sm_status append_node(indexer *x, uint32_t records, uint32_t children, sm_box *box, sm_error *error)
{
    size_t size = SM_QIX_EMPTY_NODE + 4 * (size_t)records;
    if (size > sizeof x->pending - x->pending_size)
        SM_TRY(flush(x, error));
    uint8_t *node = x->pending + x->pending_size;
    sm_store_u32(node + SM_QIX_RECORD_COUNT_AT, records);
    for (size_t i = 0; i < records; i++) {
        entry taken;
        SM_TRY(sm_sorter_take(x->sorter, &taken, error));
        sm_store_u32(node + SM_QIX_RECORDS_AT + 4 * i, taken.record);
        sm_box_extend(box, &(sm_box){ taken.xmin, taken.ymin, taken.xmax, taken.ymax });
    }
    sm_store_u32(node + size - 4, children);
    x->pending_size += size;
    x->entries_written += records;
    return SM_OK;
}

static sm_status complete_node(indexer *x, uint64_t start, uint64_t descendants_size, const sm_box *box,
                               sm_error *error)
{
    if (descendants_size > INT32_MAX)
        return sm_fail(error, SM_ERROR_UNSUPPORTED, x->path,
                       "it would pass the format's limit of 2 GiB; split the shapefile");
    uint8_t head[SM_QIX_RECORD_COUNT_AT];
    sm_store_u32(head, (uint32_t)descendants_size);
    memcpy(head + SM_QIX_BOX_AT, sm_box_is_empty(box) ? &(sm_box){ 0 } : box, sizeof *box);
    if (start < x->flushed)
        return sm_file_write_at(&x->file, start, (sm_span){ head, sizeof head }, error);
    memcpy(x->pending + (start - x->flushed), head, sizeof head);
    return SM_OK;
}

/* Writes a subtree of the next `count` entries, and gives its box. It is at most 14 levels deep. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static sm_status write_subtree(indexer *x, uint64_t count, sm_box *box, sm_error *error)
{
    uint64_t start = x->flushed + x->pending_size, per_child = x->leaf_size;
    *box = SM_EMPTY_BOX;
    if (count <= x->leaf_size) {
        SM_TRY(append_node(x, (uint32_t)count, 0, box, error));
        return complete_node(x, start, 0, box, error);
    }
    while (per_child * MOST_CHILDREN < count)
        per_child *= MOST_CHILDREN;
    SM_TRY(append_node(x, 0, (uint32_t)((count + per_child - 1) / per_child), box, error));
    for (uint64_t done = 0; done < count; done += per_child) {
        sm_box child;
        SM_TRY(write_subtree(x, SM_MIN(per_child, count - done), &child, error));
        sm_box_extend(box, &child);
    }
    return complete_node(x, start, x->flushed + x->pending_size - start - SM_QIX_EMPTY_NODE, box, error);
}

static sm_status write_tree(indexer *x, sm_error *error)
{
    x->leaf_size = x->entries <= MOST_IN_SMALL_LEAVES ? SMALL_LEAF : LARGE_LEAF;
    uint32_t depth = 1;
    for (uint64_t held = x->leaf_size; held < x->entries; held *= MOST_CHILDREN)
        depth++;
    uint8_t header[SM_QIX_HEADER] = SM_QIX_SIGNATURE;
    header[SM_QIX_ORDER_AT] = SM_QIX_LITTLE_ENDIAN;
    header[SM_QIX_VERSION_AT] = SM_QIX_VERSION;
    sm_store_u32(header + SM_QIX_COUNT_AT, (uint32_t)x->layer.count);
    sm_store_u32(header + SM_QIX_DEPTH_AT, depth);
    memcpy(x->pending, header, sizeof header);
    x->pending_size = sizeof header;
    sm_box box;
    SM_TRY(write_subtree(x, x->entries, &box, error));
    SM_TRY(flush(x, error));
    /* If this machine's clock is behind the one that dated the .shp, the new index would look stale. */
    sm_file_date_no_earlier(&x->file, x->layer.set.files[SM_SHP].file.modified);
    return sm_file_sync(&x->file, error);
}

/* A killed run leaves this file, and the next run takes it over. */
static sm_status open_partial(indexer *x, const char *shp, sm_error *error)
{
    sm_budget *budget = &x->job->budget;
    x->path = sm_qix_path(budget, shp, "qix");
    x->partial_path = sm_qix_path(budget, shp, "qix.partial");
    if (!x->path || !x->partial_path)
        return sm_fail_memory(error);
    x->job->file = x->path;
    SM_TRY(sm_file_open(&x->file, budget, x->partial_path, SM_FILE_UPDATE, error));
    SM_TRY(sm_file_lock(&x->file, &x->owns_partial, error));
    if (!x->owns_partial)
        return sm_fail(error, SM_ERROR_EXISTS, x->path, "another run is writing it");
    return sm_file_truncate(&x->file, 0, error);
}

static sm_status publish(indexer *x, const char *shp, sm_error *error)
{
    sm_budget *budget = &x->job->budget;
    char *twin = sm_qix_path(budget, shp, "QIX"); /* The new index replaces one of either spelling. */
    if (!twin)
        return sm_fail_memory(error);
    sm_status status = sm_path_publish(budget, x->partial_path, x->path, true, error);
    x->owns_partial = status != SM_OK;
    if (status == SM_OK && !sm_path_same_file(twin, x->path))
        sm_path_remove(twin);
    sm_free(budget, twin);
    return status;
}

static sm_status build_index(indexer *x, const char *path, sm_error *error)
{
    sm_job *job = x->job;
    x->schema.budget = &job->budget;
    SM_TRY(sm_shp_layer_open(&x->layer, job, path, job->options.layer, &x->schema, &(sm_counts){ 0 }, error));
    const char *shp = x->layer.set.files[SM_SHP].path;
    if (!x->layer.has_shapes)
        return sm_fail(error, SM_ERROR_DATA, path, "it has no .shp, so there is nothing to index");
    if (sm_path_inspect(shp, NULL) != SM_PATH_FILE)
        return sm_fail(error, SM_ERROR_UNSUPPORTED, path,
                       "an index is written beside its .shp, which must be a plain file; unpack it first");
    SM_TRY(sm_shp_records_open(&x->records, &x->layer, error));
    SM_TRY(open_partial(x, shp, error));
    SM_TRY(sort_entries(x, error));
    SM_TRY(write_tree(x, error));
    return publish(x, shp, error);
}

static sm_status index_layer(sm_job *job, const char *path, sm_error *error)
{
    indexer *x = sm_alloc(&job->budget, sizeof *x);
    if (!x)
        return sm_fail_memory(error);
    x->job = job;
    sm_status status = build_index(x, path, error);
    if (x->owns_partial)
        sm_path_remove(x->partial_path);
    sm_file_close(&x->file);
    sm_sorter_close(x->sorter, false);
    sm_read_ahead_close(&x->records.bytes);
    sm_shp_layer_close(&x->layer, &job->budget);
    sm_schema_free(&x->schema);
    job->file = NULL;
    sm_free(&job->budget, x->partial_path);
    sm_free(&job->budget, x->path);
    sm_free(&job->budget, x);
    return status;
}

sm_status sm_index(const char *path, const sm_options *options, sm_error *error)
{
    sm_error unread;
    error = error ? error : &unread;
    sm_options taken;
    SM_TRY(sm_options_take(&taken, options, error));
    if (sm_is_url(path))
        return sm_refuse_url(path, "an index is written beside its shapefile, so download that first", error);
    taken.encoding = "ISO-8859-1"; /* No text is used, and in this encoding any field name can be read. */
    sm_job job;
    sm_status status = sm_job_begin(&job, &taken, path, false, error);
    if (status == SM_OK)
        status = index_layer(&job, path, error);
    if (status != SM_OK && status != SM_ERROR_USAGE)
        sm_error_locate(error, path, 0);
    return sm_job_end(&job, status, error);
}
