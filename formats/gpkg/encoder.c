#include "gpkg/encoder.h"

#include <inttypes.h>

#include "gpkg/blob.h"
#include "gpkg/record.h"
#include "gpkg/types.h"

#define MAX_ROW_BYTES (950 * SM_MIB)    /* A stock SQLite stops at 10^9. */
#define LEAST_SLICE_BYTES (64 * SM_KIB) /* Less is not worth waking a thread for. */

typedef struct {
    size_t start, end;
} range;

typedef struct {
    const sm_gpkg_rows *rows;
    sm_gpkg_load *load;
    size_t header_room;
} encoding;

static size_t header_room(const sm_schema *schema)
{
    size_t room = SM_DB_RECORD_SIZE_ROOM + 1 + SM_DB_RECORD_TYPE_ROOM; /* With the key and a geometry. */
    for (size_t i = 0; i < schema->count; i++)
        room += schema->fields[i].type > SM_TYPE_DOUBLE || schema->fields[i].type == SM_TYPE_UNKNOWN
                    ? SM_DB_RECORD_TYPE_ROOM
                    : 1;
    return room;
}

static void add_geometry(sm_db_record_writer *record, const sm_gpkg_rows *rows, size_t row)
{
    const sm_batch *batch = rows->batch;
    sm_span wkb = sm_column_get(&batch->geometry, row);
    uint8_t *to = sm_buffer_reserve(record->into, wkb.size + SM_GPKG_BLOB_EXTRA);
    if (!batch->geometry.valid[row] || !to) {
        sm_db_record_add_type(record, SM_SERIAL_NULL);
        return;
    }
    size_t size = sm_gpkg_blob_write(wkb, &batch->boxes[row], rows->srs_id, rows->promote, to);
    record->into->size += size;
    sm_db_record_add_type(record, SM_SERIAL_BLOB + 2 * (uint64_t)size);
}

/* The commonest types go straight into the record. */
static sm_gpkg_outcome add_value(sm_db_record_writer *record, const sm_field *field, sm_span value,
                                 sm_buffer *text)
{
    uint8_t *to;
    if (field->type == SM_TYPE_TEXT && (to = sm_buffer_reserve(record->into, value.size))) {
        if (value.size)
            sm_copy_with_slack(to, value.data, value.size);
        record->into->size += value.size;
        sm_db_record_add_type(record, SM_SERIAL_TEXT + 2 * (uint64_t)value.size);
    } else if (field->type == SM_TYPE_INT32) {
        sm_db_record_add_integer(record, sm_load_i32(value.data));
    } else if (field->type == SM_TYPE_INT64) {
        sm_db_record_add_integer(record, sm_load_i64(value.data));
    } else if (field->type == SM_TYPE_DOUBLE && !isnan(sm_load_f64(value.data))) {
        sm_db_record_add_real(record, sm_load_f64(value.data));
    } else {
        sm_cell cell;
        sm_gpkg_outcome outcome = sm_gpkg_cell_of(field, value, text, &cell);
        sm_db_record_add_cell(record, &cell);
        return outcome;
    }
    return SM_GPKG_STORED;
}

static sm_status encode_row(const encoding *work, sm_gpkg_slice *slice, size_t row, range *where,
                            sm_error *error)
{
    const sm_gpkg_rows *rows = work->rows;
    const sm_schema *schema = rows->schema;
    sm_db_record_writer record;
    if (!sm_db_record_begin(&record, &slice->records, work->header_room))
        return sm_fail_memory(error);
    sm_db_record_add_type(&record, SM_SERIAL_NULL); /* The key is stored beside the record. */
    if (schema->has_geometry)
        add_geometry(&record, rows, row);
    for (size_t i = 0; i < schema->count; i++) {
        const sm_field *field = &schema->fields[i];
        const sm_column *column = &rows->batch->columns[i];
        if (field == rows->key_field)
            continue;
        if (!column->valid[row]) {
            sm_db_record_add_type(&record, SM_SERIAL_NULL);
            continue;
        }
        sm_gpkg_outcome outcome = add_value(&record, field, sm_column_get(column, row), &slice->text);
        slice->nans += outcome == SM_GPKG_NAN_AS_NULL;
        if (outcome == SM_GPKG_PAST_PRECISION)
            return sm_fail(error, SM_ERROR_DATA, NULL,
                           "record %" PRIu64 " has more digits in column \"%s\" than its type declares",
                           rows->batch->records[row], SM_EXCERPT(sm_span_of(field->name)));
    }
    *where = (range){ .start = sm_db_record_end(&record), .end = slice->records.size };
    slice->bytes += where->end - where->start;
    if (where->end - where->start > MAX_ROW_BYTES)
        return sm_fail(error, SM_ERROR_UNSUPPORTED, NULL,
                       "record %" PRIu64
                       " is over 950 MiB, which is too large for SQLite: write Parquet instead",
                       rows->batch->records[row]);
    return SM_OK;
}

static sm_status encode_rows(const encoding *work, sm_gpkg_slice *slice, size_t first, size_t count,
                             sm_error *error)
{
    /* All at once, since a buffer that grows holds a huge row twice. */
    size_t likely = (size_t)sm_batch_bytes(work->rows->batch, first, count) +
                    count * (work->header_room + SM_GPKG_BLOB_EXTRA);
    range *ranges = (void *)sm_buffer_reserve(&slice->ranges, count * sizeof *ranges);
    if (!ranges || !sm_buffer_reserve(&slice->records, likely))
        return sm_fail_memory(error);
    slice->ranges.size = count * sizeof *ranges;
    slice->bytes = slice->nans = 0;
    for (size_t i = 0; i < count; i++)
        SM_TRY(encode_row(work, slice, first + i, &ranges[i], error));
    SM_TRY(sm_buffer_status(&slice->text, error));
    return sm_buffer_status(&slice->records, error);
}

static void encode_slice(void *context, size_t index, size_t thread)
{
    (void)thread;
    const encoding *work = context;
    const sm_gpkg_rows *rows = work->rows;
    sm_gpkg_slice *slice = &work->load->slices[index];
    size_t slices = work->load->slice_count;
    size_t start = rows->count * index / slices, end = rows->count * (index + 1) / slices;
    slice->status = encode_rows(work, slice, rows->first + start, end - start, &slice->error);
}

static sm_status write_records(const sm_gpkg_load *load, sm_error *error)
{
    const int64_t *key = (const void *)load->keys.data;
    for (const sm_gpkg_slice *slice = load->slices; slice < load->slices + load->slice_count; slice++) {
        const range *ranges = (const void *)slice->ranges.data;
        for (const range *each = ranges; each < ranges + slice->ranges.size / sizeof *ranges; each++)
            SM_TRY(sm_btree_add(load->tree, *key++,
                                (sm_span){ slice->records.data + each->start, each->end - each->start },
                                error));
    }
    return SM_OK;
}

static void run_load(sm_task *task, size_t thread)
{
    (void)thread;
    sm_gpkg_load *load = (sm_gpkg_load *)task;
    load->status = write_records(load, &load->error);
}

void sm_gpkg_encoder_open(sm_gpkg_encoder *encoder, sm_job *job, sm_btree *tree)
{
    encoder->job = job;
    for (sm_gpkg_load *load = encoder->loads; load < encoder->loads + SM_COUNT(encoder->loads); load++) {
        load->task.run = run_load;
        load->task.is_ordered = true;
        load->tree = tree;
        load->keys = sm_buffer_on(&job->budget);
        for (sm_gpkg_slice *slice = load->slices; slice < load->slices + SM_GPKG_MOST_SLICES; slice++)
            slice->records = slice->text = slice->ranges = sm_buffer_on(&job->budget);
    }
}

/* Keeps buffers of up to `keep` bytes. */
static void empty_load(sm_gpkg_load *load, size_t keep)
{
    sm_buffer_reset(&load->keys, keep);
    for (sm_gpkg_slice *slice = load->slices; slice < load->slices + SM_GPKG_MOST_SLICES; slice++) {
        sm_buffer_reset(&slice->records, keep);
        sm_buffer_reset(&slice->text, keep);
        sm_buffer_reset(&slice->ranges, keep);
    }
}

void sm_gpkg_encoder_close(sm_gpkg_encoder *encoder)
{
    for (size_t i = 0; encoder->job && i < SM_COUNT(encoder->loads); i++) {
        sm_workers_withdraw(encoder->job->workers, &encoder->loads[i].task);
        empty_load(&encoder->loads[i], 0);
    }
}

sm_status sm_gpkg_encoder_wait(sm_gpkg_encoder *encoder, sm_error *error)
{
    sm_gpkg_load *load = &encoder->loads[!encoder->filling];
    sm_workers_wait(encoder->job->workers, &load->task);
    empty_load(load, 2 * encoder->job->plan.piece_bytes / SM_MAX(load->slice_count, 1));
    if (load->status != SM_OK)
        *error = load->error;
    return load->status;
}

sm_status sm_gpkg_encode(sm_gpkg_encoder *encoder, const sm_gpkg_rows *rows, uint64_t *bytes, uint64_t *nans,
                         sm_error *error)
{
    sm_job *job = encoder->job;
    sm_gpkg_load *load = &encoder->loads[encoder->filling];
    uint64_t raw_bytes = sm_batch_bytes(rows->batch, rows->first, rows->count);
    size_t most_slices = SM_MIN(job->plan.threads, SM_GPKG_MOST_SLICES);
    load->slice_count = (size_t)SM_MIN(raw_bytes / LEAST_SLICE_BYTES + 1, most_slices);
    encoding work = { .rows = rows, .load = load, .header_room = header_room(rows->schema) };
    sm_workers_for_each(job->workers, load->slice_count, encode_slice, &work);
    for (const sm_gpkg_slice *slice = load->slices; slice < load->slices + load->slice_count; slice++) {
        if (slice->status != SM_OK) {
            *error = slice->error;
            return slice->status;
        }
        *bytes += slice->bytes;
        *nans += slice->nans;
    }
    sm_buffer_append(&load->keys, rows->keys, rows->count * sizeof *rows->keys);
    SM_TRY(sm_buffer_status(&load->keys, error));
    SM_TRY(sm_gpkg_encoder_wait(encoder, error));
    sm_workers_submit(job->workers, &load->task);
    encoder->filling = !encoder->filling;
    /* A huge row is let go before the next is read. */
    return raw_bytes > 4 * job->plan.piece_bytes ? sm_gpkg_encoder_wait(encoder, error) : SM_OK;
}
