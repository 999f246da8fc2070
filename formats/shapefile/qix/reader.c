#include "shapefile/qix/reader.h"

#include <inttypes.h>

#include "io/path.h"
#include "shapefile/qix/layout.h"

#define MOST_FOUND (128 * 1024)
#define MOST_DEPTH 64
#define MOST_AGE ((uint64_t)60 * 1000000000) /* In nanoseconds. Copying a set may write the .qix first. */
#define RECORDS_AT_ONCE 1024
#define SMALL_SUBTREE (4 * SM_KIB) /* It is fetched with one system call. */

typedef struct {
    sm_qix *qix;
    const sm_region *region;
    bool is_full; /* More records were found than there is room for. */
} search;

static uint32_t load_number(const sm_qix *qix, const uint8_t *at)
{
    return qix->is_big_endian ? sm_load_u32_big(at) : sm_load_u32(at);
}

static sm_box load_box(const sm_qix *qix, const uint8_t *at)
{
    double sides[4];
    for (size_t i = 0; i < SM_COUNT(sides); i++) {
        uint64_t bits = sm_load_u64(at + 8 * i);
        sm_store_u64(&sides[i], qix->is_big_endian ? __builtin_bswap64(bits) : bits);
    }
    return (sm_box){ sides[0], sides[1], sides[2], sides[3] };
}

static sm_status fail_damaged(sm_error *error)
{
    return sm_fail(error, SM_ERROR_DATA, NULL, "it is damaged");
}

static sm_status take_records(search *s, uint64_t offset, size_t count, sm_error *error)
{
    sm_qix *qix = s->qix;
    s->is_full = count > qix->capacity - qix->found_count;
    if (s->is_full) /* With room for every record, some must be listed twice. */
        return qix->capacity == qix->record_count ? fail_damaged(error) : SM_OK;
    for (size_t done = 0; done < count; done += RECORDS_AT_ONCE) {
        sm_span records;
        SM_TRY(sm_read_ahead_view(&qix->bytes, offset + 4 * done, 4 * SM_MIN(count - done, RECORDS_AT_ONCE),
                                  &records, error));
        for (size_t at = 0; at < records.size; at += 4)
            qix->found[qix->found_count++] = load_number(qix, records.data + at);
    }
    return SM_OK;
}

/* Searches the node at the start of `room`, and moves that start past the node and its descendants. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static sm_status visit(search *s, sm_range *room, unsigned depth, sm_error *error)
{
    sm_qix *qix = s->qix;
    uint64_t start = room->start;
    sm_span bytes;
    if (room->end - start < SM_QIX_EMPTY_NODE || depth > MOST_DEPTH)
        return fail_damaged(error);
    size_t fetched = room->end - start <= SMALL_SUBTREE ? (size_t)(room->end - start) : SM_QIX_EMPTY_NODE;
    SM_TRY(sm_read_ahead_view(&qix->bytes, start, fetched, &bytes, error));
    uint32_t count = load_number(qix, bytes.data + SM_QIX_RECORD_COUNT_AT);
    sm_range children = { .start = start + SM_QIX_EMPTY_NODE + 4 * (uint64_t)count };
    children.end = room->start = children.start + load_number(qix, bytes.data);
    if (children.end > room->end || count > qix->record_count)
        return fail_damaged(error);

    /* Other writers give the root the header's extent, and the records that lie outside that. */
    sm_box box = load_box(qix, bytes.data + SM_QIX_BOX_AT);
    if (depth > 0 && !(box.xmin <= box.xmax && box.ymin <= box.ymax))
        return fail_damaged(error);
    if (depth > 0 && !sm_region_intersects(s->region, &box))
        return SM_OK;
    SM_TRY(take_records(s, start + SM_QIX_RECORDS_AT, count, error));
    SM_TRY(sm_read_ahead_view(&qix->bytes, children.start - 4, 4, &bytes, error));
    for (uint32_t left = load_number(qix, bytes.data); left > 0 && !s->is_full; left--)
        SM_TRY(visit(s, &children, depth + 1, error));
    return s->is_full || children.start == children.end ? SM_OK : fail_damaged(error);
}

static void sift_down(uint32_t *heap, size_t at, size_t count)
{
    uint32_t moved = heap[at];
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && heap[child + 1] > heap[child];
        if (heap[child] <= moved)
            break;
        heap[at] = heap[child];
    }
    heap[at] = moved;
}

/* A heap sort, because qsort allocates outside the budget. */
static void sort_records(uint32_t *records, size_t count)
{
    for (size_t at = count / 2; at-- > 0;)
        sift_down(records, at, count);
    while (count-- > 1) {
        uint32_t greatest = records[0];
        records[0] = records[count];
        records[count] = greatest;
        sift_down(records, 0, count);
    }
}

static sm_status search_tree(void *context, sm_error *error)
{
    search *s = context;
    sm_qix *qix = s->qix;
    sm_range room = { SM_QIX_HEADER, qix->file.size };
    qix->found_count = 0;
    SM_TRY(visit(s, &room, 0, error));
    if (s->is_full)
        return SM_OK;
    sort_records(qix->found, qix->found_count);
    for (size_t i = 0; i < qix->found_count; i++)
        if (qix->found[i] >= qix->record_count || (i > 0 && qix->found[i] == qix->found[i - 1]))
            return fail_damaged(error);
    return SM_OK;
}

static void set_aside(sm_qix *qix, const char *path, const sm_error *reason)
{
    sm_job_warn(qix->job, "%s: %s, so searches scan the .shp; write a new one with shapemill index", path,
                reason->cause);
    sm_qix_close(qix);
}

bool sm_qix_search(sm_qix *qix, const sm_region *region)
{
    if (!qix->file.path)
        return false;
    search s = { .qix = qix, .region = region };
    sm_error reason;
    sm_status status = sm_window_guard(search_tree, &s, &reason);
    if (status != SM_OK && status != SM_ERROR_MEMORY)
        set_aside(qix, qix->file.path, &reason);
    return status == SM_OK && !s.is_full;
}

static sm_status check_header(sm_qix *qix, const sm_file *shp, sm_error *error)
{
    uint8_t header[SM_QIX_HEADER];
    if (qix->file.size < SM_QIX_HEADER + SM_QIX_EMPTY_NODE)
        return fail_damaged(error);
    SM_TRY(sm_file_read_at(&qix->file, 0, header, sizeof header, error));
    qix->is_big_endian = header[SM_QIX_ORDER_AT] == SM_QIX_BIG_ENDIAN;
    if (memcmp(header, SM_QIX_SIGNATURE, strlen(SM_QIX_SIGNATURE)) != 0 ||
        header[SM_QIX_VERSION_AT] != SM_QIX_VERSION ||
        !(qix->is_big_endian || header[SM_QIX_ORDER_AT] == SM_QIX_LITTLE_ENDIAN))
        return sm_fail(error, SM_ERROR_DATA, NULL, "it is damaged, or of an unknown version");
    uint32_t count = load_number(qix, header + SM_QIX_COUNT_AT);
    if (count != qix->record_count)
        return sm_fail(error, SM_ERROR_DATA, NULL, "it indexes %" PRIu32 " records but the .shp has %" PRIu64,
                       count, qix->record_count);
    if (shp->modified > qix->file.modified &&
        (uint64_t)shp->modified - (uint64_t)qix->file.modified > MOST_AGE)
        return sm_fail(error, SM_ERROR_DATA, NULL, "it is older than its .shp");
    return SM_OK;
}

static sm_status open_file(sm_qix *qix, const char *path, const sm_file *shp, sm_error *error)
{
    sm_path_kind kind = sm_path_inspect(path, NULL);
    if (kind == SM_PATH_MISSING)
        return SM_OK;
    if (kind != SM_PATH_FILE)
        return sm_fail(error, SM_ERROR_DATA, NULL, "it is not a plain file");
    SM_TRY(sm_file_open(&qix->file, &qix->job->budget, path, SM_FILE_READ, error));
    qix->bytes.file = &qix->file;
    SM_TRY(check_header(qix, shp, error));
    qix->capacity = (size_t)SM_MIN(qix->record_count, MOST_FOUND);
    qix->found = sm_alloc_array(&qix->job->budget, qix->capacity, sizeof *qix->found);
    return qix->found ? SM_OK : sm_fail_memory(error);
}

char *sm_qix_path(sm_budget *budget, const char *shp, const char *extension)
{
    return sm_path_format(budget, "%.*s%s", (int)(strlen(shp) - strlen("shp")), shp, extension);
}

sm_status sm_qix_open(sm_qix *qix, sm_job *job, const sm_shp_layer *layer, sm_error *error)
{
    const sm_member *shp = &layer->set.files[SM_SHP];
    if (layer->location.archive)
        return SM_OK;
    if (!sm_file_is_at_path(&shp->file)) { /* An index that is there now may be another file's. */
        sm_job_warn(
            job, "%s: it has been moved or replaced since it was opened, so searches scan it; open it again",
            shp->path);
        return SM_OK;
    }
    qix->job = job;
    qix->record_count = layer->count;
    char *path = sm_qix_path(&job->budget, shp->path, "qix");
    if (path && sm_path_inspect(path, NULL) == SM_PATH_MISSING) {
        sm_free(&job->budget, path);
        path = sm_qix_path(&job->budget, shp->path, "QIX");
    }
    if (!path)
        return sm_fail_memory(error);
    sm_error reason;
    sm_status status = open_file(qix, path, &shp->file, &reason);
    if (status == SM_ERROR_MEMORY)
        sm_qix_close(qix);
    else if (status != SM_OK)
        set_aside(qix, path, &reason);
    sm_free(&job->budget, path);
    return status == SM_ERROR_MEMORY ? sm_fail_memory(error) : SM_OK;
}

void sm_qix_close(sm_qix *qix)
{
    sm_read_ahead_close(&qix->bytes);
    sm_file_close(&qix->file);
    if (qix->found)
        sm_free(&qix->job->budget, qix->found);
    qix->found = NULL;
}
