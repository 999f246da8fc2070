/* With an index, features go through the sorter, and the file is written at the end. Without one they go
 * straight out, once the first geometry has shown what the header must say. */
#include "fgb/encode.h"
#include "fgb/fgb.h"
#include "fgb/tree.h"
#include "io/path.h"
#include "io/sorter.h"
#include "io/spool.h"
#include "model/hilbert.h"

#define FANOUT 16
#define SLICES 8
#define SLICE_ROWS 128 /* At least, to be worth a task. */
#define OUT_BYTES (64 * SM_KIB)

typedef struct {
    sm_writer base;
    sm_output *output;
    bool is_stream;
    sm_fgb_facts facts;
    uint32_t known_kind; /* The only one that can occur, or 0. */
    uint32_t first_code; /* 0 until there is a geometry. */
    uint64_t types, feature_bytes;
    bool has_header, lacks_some, has_empty, is_finished;

    sm_spool early; /* Features with no geometry, until the header is written. */
    sm_sorter *sorter;
    sm_hilbert_sample sample;
    sm_hilbert curve;
    double reach; /* Of the fixed grid, from the origin; 0 if the curve is fitted to the rows. */
    size_t key_size;
    sm_fgb_tree tree;

    const sm_batch *batch;
    size_t first, count, slice_count;
    sm_buffer slices[SLICES], out;
} fgb_writer;

static void complete_key(void *context, uint8_t *key, size_t size)
{
    (void)size;
    sm_hilbert_complete_key(&((const fgb_writer *)context)->curve, key);
}

static sm_status report_merging(void *context, uint64_t rows, double fraction, sm_error *error)
{
    return sm_job_progress(((sm_writer *)context)->job, "sorting", rows, fraction, error);
}

static size_t sorter_memory(const sm_job *job)
{
    size_t for_encoding = 4 * job->plan.piece_bytes, for_index = 512 * SM_KIB;
    return SM_MAX(job->plan.writer_memory, for_encoding + for_index + SM_MIB) - for_encoding - for_index;
}

static uint32_t only_kind(uint64_t types)
{
    return types && !(types & (types - 1)) ? sm_wkb_kind(sm_wkb_code_of_bit((unsigned)__builtin_ctzll(types)))
                                           : 0;
}

static sm_status open_writer(sm_writer *base, sm_error *error)
{
    fgb_writer *writer = (fgb_writer *)base;
    sm_job *job = base->job;
    const sm_schema *schema = base->request.schema;
    const char *sort = job->options.sort;
    writer->out = sm_buffer_on(&job->budget);
    for (size_t i = 0; i < SLICES; i++)
        writer->slices[i] = writer->out;
    writer->early = sm_spool_on(&job->budget, 64 * SM_KIB, job->temp_dir);
    writer->facts.box = SM_EMPTY_BOX;
    writer->known_kind = only_kind(schema->geometry_types);
    if (sm_name_ends_in(sm_span_of(base->request.final_path), ".gz,.gzip,.zst,.zstd"))
        return sm_fail(error, SM_ERROR_USAGE, base->request.final_path,
                       "FlatGeobuf is not written compressed; name it .fgb, or pipe it through gzip");
    for (size_t i = 0; i < schema->count; i++)
        if (sm_type_width(schema->fields[i].type) && sm_fgb_type_for(&schema->fields[i]) == SM_FGB_STRING)
            sm_job_warn(job, "other programs will read \"%s\" as text, as FlatGeobuf has no %s",
                        SM_EXCERPT(sm_span_of(schema->fields[i].name)), sm_type_name(schema->fields[i].type));
    SM_TRY(sm_output_create(&job->budget, base->request.path, &writer->output, error));
    writer->is_stream = sm_output_file(writer->output)->is_stream;
    if (writer->is_stream || !schema->has_geometry || sm_job_has(job, SM_NO_INDEX) ||
        (sort && !sm_span_is(sm_span_trim(sm_span_of(sort)), "hilbert")))
        return SM_OK;
    /* A tree needs no close fit, only cells of a few centimetres. Knowing them now spares the sorter a pass.
     */
    if (schema->crs.is_geographic)
        writer->reach = 0x1p9;
    else if (schema->crs.projjson)
        writer->reach = 0x1p27;
    writer->key_size = writer->reach > 0 ? sizeof(uint64_t) : SM_HILBERT_KEY_SIZE;
    sm_hilbert_fit(&writer->curve, &writer->sample);
    sm_sorter_request request = { .budget = &job->budget,
                                  .workers = job->workers,
                                  .threads = job->plan.threads,
                                  .memory = sorter_memory(job),
                                  .folder = job->temp_dir,
                                  .progress = report_merging,
                                  .complete_key = writer->reach > 0 ? NULL : complete_key,
                                  .context = writer };
    return sm_sorter_open(&request, &writer->sorter, error);
}

/* ---- The file ---- */

/* Leaves it in `out`. A pipe's cannot wait for the count, the box or the last type. */
static sm_status make_header(fgb_writer *writer, sm_error *error)
{
    sm_fgb_facts facts = writer->facts;
    uint64_t types = writer->types;
    if (writer->is_stream) {
        facts = (sm_fgb_facts){ .box = SM_EMPTY_BOX };
        types = writer->base.request.schema->geometry_types;
        types |= types ? writer->types : 0;
    }
    writer->facts.code = facts.code = writer->first_code - sm_wkb_kind(writer->first_code) + only_kind(types);
    writer->out.size = 0;
    return sm_fgb_put_header(&writer->base, &facts, &writer->out, error);
}

static sm_status begin_file(fgb_writer *writer, sm_error *error)
{
    writer->has_header = true;
    SM_TRY(make_header(writer, error));
    SM_TRY(sm_output_write(writer->output, sm_buffer_span(&writer->out), error));
    return sm_spool_copy(&writer->early, 0, writer->early.size, writer->output, error);
}

/* ---- Rows ---- */

static sm_status note_geometries(fgb_writer *writer, sm_error *error)
{
    const sm_batch *batch = writer->batch;
    uint32_t last = 0;
    for (size_t row = writer->first; batch->schema->has_geometry && row < writer->first + writer->count;
         row++) {
        if (sm_box_is_empty(&batch->boxes[row])) {
            writer->lacks_some = true;
            writer->has_empty |= batch->geometry.valid[row];
            continue;
        }
        sm_box_extend(&writer->facts.box, &batch->boxes[row]);
        uint32_t code = sm_load_u32(sm_column_get(&batch->geometry, row).data + 1);
        if (code == last)
            continue;
        writer->types |= sm_wkb_type_bit(last = code);
        uint32_t first = writer->first_code = writer->first_code ? writer->first_code : code;
        if (code / SM_WKB_Z == first / SM_WKB_Z &&
            (!writer->known_kind || writer->known_kind == sm_wkb_kind(code)))
            continue;
        if (code / SM_WKB_Z == first / SM_WKB_Z)
            sm_error_set(error, SM_ERROR_UNSUPPORTED, NULL, "this is a %s, though the input declares only %s",
                         sm_wkb_kind_name(code), sm_wkb_kind_name(writer->known_kind));
        else
            sm_error_set(
                error, SM_ERROR_UNSUPPORTED, NULL,
                "this %s%s follows a %s%s, which one FlatGeobuf cannot mix; pass --force-2d or --drop-m",
                sm_wkb_kind_name(code), sm_wkb_suffix(code), sm_wkb_kind_name(first), sm_wkb_suffix(first));
        *(batch->records_are_lines ? &error->line : &error->record) = batch->records[row];
        return SM_ERROR_UNSUPPORTED;
    }
    return SM_OK;
}

static size_t slice_start(const fgb_writer *writer, size_t slice)
{
    return writer->first + writer->count * slice / writer->slice_count;
}

/* The cell of the fixed grid. What lies outside is put on its rim. */
static uint32_t cell_of(double low, double high, double reach)
{
    double place = ((low + high) / (4 * reach) + 0.5) * 0x1p32;
    return place > 0 ? (uint32_t)SM_MIN(place, UINT32_MAX) : 0;
}

static void put_key(const fgb_writer *writer, const sm_box *box, uint8_t *key)
{
    double reach = writer->reach;
    if (reach > 0)
        sm_store_u64(key,
                     __builtin_bswap64(sm_hilbert_index(&writer->curve, cell_of(box->xmin, box->xmax, reach),
                                                        cell_of(box->ymin, box->ymax, reach))));
    else
        sm_hilbert_begin_key(box, false, key);
}

/* For the sorter, a feature's payload ends with its box. */
static void encode_slice(void *context, size_t slice, size_t thread)
{
    (void)thread;
    fgb_writer *writer = context;
    const sm_schema *schema = writer->base.request.schema;
    const sm_batch *batch = writer->batch;
    sm_buffer into = writer->slices[slice]; /* A copy, as its neighbours belong to other threads. */
    for (size_t row = slice_start(writer, slice), end = slice_start(writer, slice + 1); row < end; row++) {
        size_t start = into.size, head = SM_RECORD_HEADER + writer->key_size;
        if (!writer->sorter) {
            sm_fgb_put_feature(schema, batch, row, !writer->known_kind, &into);
        } else if (!sm_box_is_empty(&batch->boxes[row]) && sm_buffer_reserve(&into, head)) {
            put_key(writer, &batch->boxes[row], into.data + start + SM_RECORD_HEADER);
            into.size += head;
            sm_fgb_put_feature(schema, batch, row, !writer->known_kind, &into);
            sm_buffer_append(&into, &batch->boxes[row], sizeof(sm_box));
            sm_store_u32(into.data + start, (uint32_t)writer->key_size);
            sm_store_u32(into.data + start + 4, (uint32_t)(into.size - start - head));
        }
    }
    writer->slices[slice] = into;
}

/* Where the order is ours, such rows go first: GDAL 3.13's Arrow reader garbles the geometries before one. */
static sm_status set_placeless_aside(fgb_writer *writer, size_t slice, size_t *left, sm_error *error)
{
    writer->out.size = 0;
    for (size_t row = slice_start(writer, slice); row < slice_start(writer, slice + 1); row++)
        if (sm_box_is_empty(&writer->batch->boxes[row])) {
            sm_fgb_put_feature(writer->base.request.schema, writer->batch, row, false, &writer->out);
            --*left;
        }
    writer->feature_bytes += writer->out.size;
    SM_TRY(sm_buffer_status(&writer->out, error));
    return sm_spool_append(&writer->early, sm_buffer_span(&writer->out), error);
}

static sm_status write_rows(sm_writer *base, const sm_batch *batch, size_t first, size_t count,
                            sm_error *error)
{
    fgb_writer *writer = (fgb_writer *)base;
    size_t sorting_bytes = SM_RECORD_HEADER + writer->key_size + sizeof(sm_box);
    writer->batch = batch;
    writer->first = first;
    writer->count = count;
    writer->slice_count = SM_MIN(count / SLICE_ROWS + 1, SLICES);
    writer->facts.features += count;
    SM_TRY(note_geometries(writer, error));
    if (writer->sorter)
        sm_hilbert_observe(&writer->sample, batch->boxes + first, count);
    else if (!writer->has_header && (writer->first_code || !batch->schema->has_geometry))
        SM_TRY(begin_file(writer, error));
    sm_workers_for_each(base->job->workers, writer->slice_count, encode_slice, writer);
    for (size_t i = 0; i < writer->slice_count; i++) {
        sm_span bytes = sm_buffer_span(&writer->slices[i]);
        size_t rows = slice_start(writer, i + 1) - slice_start(writer, i);
        SM_TRY(sm_buffer_status(&writer->slices[i], error));
        if (writer->sorter && writer->lacks_some)
            SM_TRY(set_placeless_aside(writer, i, &rows, error));
        if (!rows)
            continue;
        if (writer->sorter)
            SM_TRY(sm_sorter_add_packed(writer->sorter, bytes, rows, NULL, error));
        else if (writer->has_header)
            SM_TRY(sm_output_write(writer->output, bytes, error));
        else
            SM_TRY(sm_spool_append(&writer->early, bytes, error));
        writer->feature_bytes += bytes.size - (writer->sorter ? rows * sorting_bytes : 0);
        sm_buffer_reset(&writer->slices[i], base->job->plan.piece_bytes);
    }
    return SM_OK;
}

/* ---- The end ---- */

static sm_status drain_sorter(fgb_writer *writer, sm_error *error)
{
    sm_buffer *out = &writer->out;
    uint64_t offset = 0, rows = 0;
    out->size = 0;
    for (size_t size; sm_sorter_peek(writer->sorter, &size); rows++) {
        sm_fgb_node leaf = { .offset = offset };
        uint8_t *to = sm_buffer_reserve(out, size);
        if (!to)
            return sm_fail_memory(error);
        SM_TRY(sm_sorter_take(writer->sorter, to, error));
        size -= sizeof leaf.box;
        memcpy(&leaf.box, to + size, sizeof leaf.box);
        out->size += size;
        offset += size;
        if (writer->facts.fanout)
            SM_TRY(sm_fgb_tree_add(&writer->tree, writer->output, leaf, error));
        if (out->size < OUT_BYTES)
            continue;
        SM_TRY(sm_output_write(writer->output, sm_buffer_span(out), error));
        out->size = 0;
        SM_TRY(sm_job_progress(writer->base.job, "indexing", rows,
                               (double)rows / (double)writer->facts.features, error));
    }
    return sm_output_write(writer->output, sm_buffer_span(out), error);
}

static sm_status write_sorted(fgb_writer *writer, sm_error *error)
{
    sm_job *job = writer->base.job;
    writer->facts.fanout = writer->lacks_some || !writer->facts.features ? 0 : FANOUT;
    if (writer->lacks_some)
        sm_job_warn(job, "FlatGeobuf's index cannot hold rows with a null or empty geometry, so there is "
                         "none, and those rows come first; "
                         "--where \"geometry IS NOT NULL\" gets an index, and --no-index keeps the order");
    else if (writer->facts.features > 1 && !job->options.sort && !job->options.partition_size)
        sm_job_warn(job, "FlatGeobuf's index puts the rows in Hilbert order; --no-index keeps theirs");
    sm_hilbert_fit(&writer->curve, &writer->sample);
    SM_TRY(sm_sorter_finish(writer->sorter, sorter_memory(job), NULL, error));
    SM_TRY(begin_file(writer, error));
    if (writer->facts.fanout) {
        uint64_t start = sm_output_position(writer->output);
        sm_fgb_tree_begin(&writer->tree, sm_output_file(writer->output), start, writer->facts.features,
                          FANOUT);
        /* Each write of leaves may have to wait for one of features, so they are few where memory allows. */
        writer->tree.most_leaves = job->plan.piece_bytes / 2 / sizeof(sm_fgb_node);
        SM_TRY(sm_output_seek(writer->output, start + writer->tree.size, error));
    }
    return drain_sorter(writer, error);
}

static sm_status finish(sm_writer *base, sm_error *error)
{
    fgb_writer *writer = (fgb_writer *)base;
    if (writer->has_empty)
        sm_job_warn(base->job, "empty geometries become null, as FlatGeobuf's readers fail on them");
    if (writer->sorter) {
        SM_TRY(write_sorted(writer, error));
    } else if (!writer->has_header) {
        SM_TRY(begin_file(writer, error));
    } else if (!writer->is_stream) {
        SM_TRY(make_header(writer, error));
        SM_TRY(sm_output_patch(writer->output, 0, sm_buffer_span(&writer->out), error));
    }
    if (writer->facts.code && !sm_wkb_kind(writer->facts.code))
        sm_job_warn(base->job,
                    "GeoPandas cannot open FlatGeobuf that has Z or M and no single geometry type; "
                    "for it, write a GeoPackage, or pass --force-2d");
    writer->is_finished = true;
    base->bytes_out = sm_output_position(writer->output);
    base->files_out = 1;
    return sm_output_finish(writer->output, error);
}

static sm_status predict_size(sm_writer *base, uint64_t *size, sm_error *error)
{
    (void)error;
    const fgb_writer *writer = (const fgb_writer *)base;
    *size = writer->feature_bytes +
            (writer->sorter ? writer->facts.features * sizeof(sm_fgb_node) * FANOUT / (FANOUT - 1) : 0);
    return SM_OK;
}

static void close_writer(sm_writer *base)
{
    fgb_writer *writer = (fgb_writer *)base;
    sm_error ignored;
    /* With no count in the header, only a feature that is cut short tells a pipe's reader that we failed. */
    sm_span cut = { (const uint8_t *)"\x40\0\0\0cut", 7 };
    if (writer->is_stream && writer->has_header && !writer->is_finished &&
        sm_output_write(writer->output, cut, &ignored) == SM_OK)
        (void)sm_output_flush(writer->output, &ignored);
    sm_fgb_tree_close(&writer->tree);
    sm_sorter_close(writer->sorter, false);
    sm_spool_close(&writer->early);
    sm_output_close(writer->output);
    sm_buffer_free(&writer->out);
    for (size_t i = 0; i < SLICES; i++)
        sm_buffer_free(&writer->slices[i]);
}

const sm_writer_ops sm_fgb_writer = {
    .writer_size = sizeof(fgb_writer),
    .open = open_writer,
    .write = write_rows,
    .finish = finish,
    .predict_size = predict_size,
    .close = close_writer,
};
