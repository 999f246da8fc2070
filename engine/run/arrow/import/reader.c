/* A piece is a range of the rows of one of the stream's arrays, which it borrows. So the stream is called,
 * and its arrays are released, only on the job's own thread. */
#include "run/arrow/import/reader.h"

#include <assert.h>
#include <errno.h>

#include "model/arc_growth.h"
#include "model/geo_metadata.h"
#include "model/nested.h"
#include "run/arrow/import/columns.h"
#include "run/arrow/import/fields.h"
#include "run/arrow/import/geometry.h"

typedef struct {
    struct ArrowArray array;
    size_t holders; /* Pieces, and the reader until it has cut the last row. */
} shared_array;

typedef struct {
    sm_reader base;
    struct ArrowArrayStream stream;
    struct ArrowSchema schema;
    sm_arrow_node root;
    const sm_arrow_node *geometry; /* Or NULL. */
    sm_buffer columns;             /* An sm_arrow_column for each field. */
    const sm_arrow_node *curved;   /* The WKB or WKT that the geometry comes from, or NULL. */
    sm_arc_growth growth;

    shared_array *current; /* NULL between arrays. */
    int64_t next_index;    /* In that. */
    uint64_t rows_cut;
    uint64_t expected_rows; /* Of the next piece, going by the last. */
} arrow_reader;

typedef struct {
    sm_piece base;
    shared_array *source;
    size_t first, rows;
} arrow_piece;

static void let_go(sm_reader *reader, shared_array **held)
{
    shared_array *shared = *held;
    *held = NULL;
    if (!shared || --shared->holders)
        return;
    if (shared->array.release)
        shared->array.release(&shared->array);
    sm_free(&reader->job->budget, shared);
}

static sm_status fail_stream(arrow_reader *reader, int code, sm_error *error)
{
    const char *text = reader->stream.get_last_error(&reader->stream);
    char cause[400];
    if (!text || !*text)
        text = "it gave no reason";
    const char *traceback = strstr(text, ". Detail: Python exception"); /* As pyarrow introduces one. */
    size_t size = traceback ? (size_t)(traceback - text) : strcspn(text, "\n");
    sm_printable((sm_span){ (const uint8_t *)text, size }, cause, sizeof cause);
    sm_status status = code == EIO ? SM_ERROR_IO : SM_ERROR_DATA;
    sm_error_set(error, code == ECANCELED ? SM_CANCELLED : status, NULL, "the stream failed: %s", cause);
    error->os_errno = code;
    return (sm_status)error->status;
}

static sm_status keep_publisher_keys(arrow_reader *reader, sm_error *error)
{
    sm_buffer *map = &reader->base.metadata;
    sm_span key, value;
    for (sm_arrow_pairs pairs = sm_arrow_pairs_of(&reader->schema);
         sm_arrow_next_pair(&pairs, &key, &value);) {
        if (sm_metadata_is_technical(key))
            continue;
        if ((uint64_t)map->size + key.size + value.size <= SM_MAX_PUBLISHER_BYTES)
            sm_map_append(map, key, &value);
        else
            sm_job_warn(reader->base.job, "%s: metadata past the first 1 MiB is not copied",
                        reader->base.path);
    }
    return sm_buffer_status(map, error);
}

static sm_status open_reader(sm_reader *base, const sm_read_request *request, sm_error *error)
{
    arrow_reader *reader = (arrow_reader *)base;
    sm_budget *budget = &base->job->budget;
    base->is_stream = true;
    reader->columns = sm_buffer_on(budget);
    reader->stream = *request->rows;
    request->rows->release = NULL;
    if (!reader->stream.release)
        return sm_fail(error, SM_ERROR_USAGE, NULL, "the stream has been read already; open another");
    int code = reader->stream.get_schema(&reader->stream, &reader->schema);
    if (code) {
        reader->schema.release = NULL;
        return fail_stream(reader, code, error);
    }
    SM_TRY(sm_arrow_tree_build(budget, &reader->schema, &reader->root, error));
    SM_TRY(sm_arrow_find_geometry(base, &reader->root, &reader->geometry, error));
    SM_TRY(sm_arrow_list_fields(base, request, &reader->root, &reader->columns, error));
    return keep_publisher_keys(reader, error);
}

static const sm_arrow_column *wanted_column(const arrow_reader *reader, size_t field)
{
    size_t origin = (size_t)reader->base.wanted->fields[field].origin;
    assert(origin < reader->columns.size / sizeof(sm_arrow_column));
    return (const sm_arrow_column *)(const void *)reader->columns.data + origin;
}

static sm_status start(sm_reader *base, sm_error *error)
{
    arrow_reader *reader = (arrow_reader *)base;
    bool is_said = sm_job_has(base->job, SM_KEEP_STRUCTS);
    reader->growth = sm_arc_growth_begin(base);
    if (reader->geometry && !reader->geometry->wkb_code)
        reader->curved = reader->geometry;
    for (size_t i = 0; i < base->wanted->count; i++) {
        const sm_field *field = &base->wanted->fields[i];
        const sm_arrow_column *column = wanted_column(reader, i);
        sm_span name = sm_span_of(sm_field_source_name(field));
        if (column->obstacle)
            return sm_fail(error, SM_ERROR_UNSUPPORTED, NULL, SM_CANNOT_CARRY, SM_EXCERPT(name),
                           column->node->obstacle ? "is" : "holds", column->obstacle);
        const sm_arrow_node *values = sm_arrow_values(column->node);
        if (field->is_consumed && (values->layout == SM_ARROW_BYTES || values->layout == SM_ARROW_VIEWS))
            reader->curved = column->node;
        if (column->node->parent != &reader->root && !is_said && !field->is_peeked) {
            sm_job_warn(base->job, SM_STRUCTS_ARE_FLATTENED, SM_EXCERPT(name));
            is_said = true;
        }
    }
    reader->expected_rows = base->job->plan.piece_bytes / (base->row_cost + 1) + 1;
    return SM_OK;
}

/* Leaves `current` NULL at the end of the stream. */
static sm_status fetch_array(arrow_reader *reader, sm_error *error)
{
    sm_job *job = reader->base.job;
    while (!reader->current) {
        shared_array *next = reader->current = sm_alloc(&job->budget, sizeof *next);
        if (!next)
            return sm_fail_memory(error);
        next->holders = 1;
        reader->next_index = 0;
        int code = reader->stream.get_next(&reader->stream, &next->array);
        if (code)
            next->array.release = NULL;
        bool is_over = !next->array.release;
        if (is_over || !next->array.length)
            let_go(&reader->base, &reader->current);
        if (is_over)
            return code ? fail_stream(reader, code, error) : SM_OK;
        if (!reader->current) /* A slow source may send nothing but empty arrays. */
            SM_TRY(sm_job_progress(job, "converting", reader->rows_cut, -1, error));
    }
    return SM_OK;
}

/* Checks the structs around the node, and gives its array and the index in that of the next row. */
/* NOLINTNEXTLINE(misc-no-recursion): the depth is capped. */
static const struct ArrowArray *locate(const arrow_reader *reader, const sm_arrow_node *node, int64_t rows,
                                       int64_t *index)
{
    *index = reader->next_index;
    if (!node->parent)
        return &reader->current->array;
    const struct ArrowArray *parent = locate(reader, node->parent, rows, index);
    if (!sm_arrow_holds(node->parent, parent, *index, rows))
        return NULL;
    *index += parent->offset;
    return parent->children[node - node->parent->children];
}

static sm_status size_column(const arrow_reader *reader, const sm_arrow_node *node, int64_t rows,
                             uint64_t *bytes, sm_error *error)
{
    int64_t index;
    const struct ArrowArray *array = locate(reader, node, rows, &index);
    if (sm_arrow_size_of(node, array, index, rows, bytes))
        return SM_OK;
    return sm_fail(error, SM_ERROR_DATA, NULL,
                   "the array of column %s does not match its type, or points outside its values",
                   SM_EXCERPT(sm_span_of(node->name)));
}

static sm_status size_rows(const arrow_reader *reader, int64_t rows, uint64_t *bytes, sm_error *error)
{
    *bytes = (uint64_t)rows * (reader->base.row_cost + 1);
    if (!sm_arrow_holds(&reader->root, &reader->current->array, reader->next_index, rows))
        return sm_fail(error, SM_ERROR_DATA, NULL, "an array of the stream does not match its schema");
    if (reader->geometry)
        SM_TRY(size_column(reader, reader->geometry, rows, bytes, error));
    for (size_t i = 0; i < reader->base.wanted->count; i++)
        SM_TRY(size_column(reader, wanted_column(reader, i)->node, rows, bytes, error));
    return SM_OK;
}

/* For rows that have been sized: how many of them fit once their arcs are lines. At least one does. */
static int64_t fit_arcs(arrow_reader *reader, int64_t rows, uint64_t *growth)
{
    int64_t index, taken = 0;
    const struct ArrowArray *array = locate(reader, reader->curved, rows, &index);
    for (; taken < rows && *growth < reader->base.job->plan.piece_bytes; taken++) {
        sm_arrow_cell cell = sm_arrow_cell_at(reader->curved, array, (size_t)(index + taken));
        if (sm_arrow_resolve(&cell))
            *growth += sm_arc_growth_of(&reader->growth, sm_arrow_bytes(cell));
    }
    return taken;
}

static sm_status claim(sm_reader *base, sm_piece *base_piece, sm_error *error)
{
    arrow_reader *reader = (arrow_reader *)base;
    arrow_piece *piece = (arrow_piece *)base_piece;
    let_go(base, &piece->source);
    SM_TRY(fetch_array(reader, error));
    base_piece->at_end = !reader->current;
    if (base_piece->at_end)
        return SM_OK;
    uint64_t target = base->job->plan.piece_bytes;
    int64_t length = reader->current->array.length;
    int64_t rows = SM_MIN(length - reader->next_index, (int64_t)reader->expected_rows);
    for (;; rows /= 2) {
        SM_TRY(size_rows(reader, rows, &base_piece->bytes, error));
        if (rows == 1 || base_piece->bytes <= target)
            break;
    }
    /* A little short of the target, so that the next rows seldom have to be measured twice. */
    reader->expected_rows = (uint64_t)rows * (target - target / 8) / base_piece->bytes + 1;
    uint64_t growth = 0;
    if (reader->curved)
        rows = fit_arcs(reader, rows, &growth);
    if (growth) {
        SM_TRY(size_rows(reader, rows, &base_piece->bytes, error));
        base_piece->bytes += growth;
    }

    base_piece->record = reader->rows_cut + 1;
    piece->source = reader->current;
    piece->source->holders++;
    piece->first = (size_t)reader->next_index;
    piece->rows = (size_t)rows;
    reader->rows_cut += piece->rows;
    reader->next_index += rows;
    if (reader->next_index == length)
        let_go(base, &reader->current);
    return SM_OK;
}

static sm_status decode(const sm_reader *base, sm_piece *base_piece, sm_batch *batch, sm_error *error)
{
    const arrow_reader *reader = (const arrow_reader *)base;
    const arrow_piece *piece = (const arrow_piece *)base_piece;
    sm_arrow_cell rows = sm_arrow_cell_at(&reader->root, &piece->source->array, piece->first);
    SM_TRY(sm_batch_resize(batch, piece->rows, error));
    for (size_t row = 0; row < piece->rows; row++)
        batch->records[row] = base_piece->record + row;
    for (size_t i = 0; i < base->wanted->count; i++)
        SM_TRY(sm_arrow_fill_column(rows, wanted_column(reader, i)->node, batch, i, error));
    if (reader->geometry)
        SM_TRY(sm_arrow_fill_geometry(rows, reader->geometry, batch, error));
    return sm_batch_status(batch, error);
}

static void free_piece(sm_reader *base, sm_piece *piece)
{
    let_go(base, &((arrow_piece *)piece)->source);
}

static void close_reader(sm_reader *base)
{
    arrow_reader *reader = (arrow_reader *)base;
    let_go(base, &reader->current);
    sm_buffer_free(&reader->columns);
    sm_arc_growth_free(&reader->growth);
    sm_arrow_tree_free(&base->job->budget, &reader->root);
    if (reader->schema.release)
        reader->schema.release(&reader->schema);
    if (reader->stream.release)
        reader->stream.release(&reader->stream);
}

static const sm_reader_ops reader_ops = {
    .reader_size = sizeof(arrow_reader),
    .piece_size = sizeof(arrow_piece),
    .open = open_reader,
    .start = start,
    .claim = claim,
    .decode = decode,
    .free_piece = free_piece,
    .close = close_reader,
};

const sm_format sm_arrow_input = { .name = "arrow", .reader = &reader_ops };
