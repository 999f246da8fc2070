/* The job's thread copies rows out of the table in the order of their ids, and workers decode them. */
#include <inttypes.h>

#include "base/json.h"
#include "gdb/gdb.h"
#include "gdb/input.h"
#include "gdb/values.h"

/* Where the `shard`th share of `count` rows starts. This way round, no product overflows. */
static uint64_t share_start(uint64_t count, uint64_t shard, uint64_t shards)
{
    return count / shards * shard + count % shards * shard / shards;
}

static sm_status open_reader(sm_reader *base, const sm_read_request *request, sm_error *error)
{
    sm_gdb_input *input = (sm_gdb_input *)base;
    const sm_gdb_entry *entry;
    SM_TRY(sm_gdb_catalog_get(base->job, request->dataset, &input->catalog, error));
    SM_TRY(sm_gdb_choose_layer(base->job, input->catalog, request->layer, &entry, error));
    base->layer = input->layer = sm_gdb_catalog_text(input->catalog, entry->name);
    input->warns_of_losses = request->has_output && base->job->options.on_warning && !base->job->is_quiet;
    SM_TRY(sm_gdb_open_entry(base->job, input->catalog, entry, &input->table, &input->rows, error));
    SM_TRY(sm_gdb_describe_layer(input, error));

    uint64_t count = input->table.live_rows, shard = request->shard_index, shards = request->shard_count;
    base->first_record = share_start(count, shard, shards);
    input->end = shard + 1 == shards ? UINT64_MAX : share_start(count, shard + 1, shards);
    base->declares_extent &= !request->is_verifying; /* It need not follow edits, nor hold the last step. */
    base->typing = SM_TYPES_STORED;
    base->declares_rows = true;
    base->declared_rows = count;
    return SM_OK;
}

static sm_status start_reader(sm_reader *base, sm_error *error)
{
    sm_gdb_input *input = (sm_gdb_input *)base;
    input->row_cost = base->row_cost + sizeof(sm_gdb_claimed_row);
    for (size_t i = 0; i < base->wanted->count; i++) {
        sm_gdb_column column = input->columns[base->wanted->fields[i].origin];
        sm_gdb_type type = input->table.fields[column.field].type;
        input->row_cost += column.has_labels ? input->labels.longest : 0;
        input->row_cost += type == SM_GDB_GUID || type == SM_GDB_GLOBAL_ID ? SM_GDB_GUID_TEXT : 0;
        if (type == SM_GDB_OBJECT_ID && input->rows.lacks_ids)
            input->unknown_ids = sm_gdb_table_text(&input->table, input->table.fields[column.field].name);
    }
    input->arc_tolerance = sm_curves_tolerance(&base->job->options, &base->schema.crs);
    if (!(input->values = sm_alloc_array(&base->job->budget, input->table.field_count + 1, sizeof(sm_span))))
        return sm_fail_memory(error);
    return input->warns_of_losses ? sm_gdb_warn_of_losses(input, error) : SM_OK;
}

/* Shapes are stored in a fraction of the bytes that they take in a batch, and a circle in a hundredth. */
static uint64_t cost_of(const sm_gdb_input *input, const sm_gdb_row *row)
{
    size_t shape = input->table.shape_field;
    uint64_t cost = input->row_cost + row->bytes.size;
    if (shape == SM_GDB_NO_FIELD || row->fault)
        return cost;
    if (input->form.kind == SM_SHAPE_POINT)
        return cost + sm_wkb_stride(input->form.code);
    if (sm_gdb_split_row(&input->table, row->bytes, shape + 1, input->values) && input->values[shape].data)
        cost += sm_gdb_shape_cost(&input->form, input->values[shape], input->arc_tolerance);
    return cost;
}

static sm_status check_end(sm_gdb_input *input, sm_error *error)
{
    sm_job *job = input->base.job;
    uint64_t found = input->rows.count, declared = input->table.live_rows;
    if (input->end == UINT64_MAX && found < declared && !sm_job_has(job, SM_SKIP_BAD_ROWS))
        return sm_fail(error, SM_ERROR_DATA, input->table.data.path,
                       "layer %s should have %" PRIu64 " rows, but its .gdbtablx lists %" PRIu64
                       "; " SM_GDB_REMEDY ", or pass --on-error skip to take those",
                       SM_EXCERPT(sm_span_of(input->layer)), declared, found);
    if (input->end == UINT64_MAX && found != declared)
        sm_job_warn(job, "%s: layer %s should have %" PRIu64 " rows, but has %" PRIu64, input->base.path,
                    SM_EXCERPT(sm_span_of(input->layer)), declared, found);
    SM_TRY(sm_member_finish(&input->rows.index, error));
    return sm_member_finish(&input->table.data, error);
}

static sm_status take_rows(sm_gdb_input *input, sm_gdb_piece *piece, sm_error *error)
{
    sm_job *job = input->base.job;
    while (piece->base.bytes < job->plan.piece_bytes && input->rows.count < input->end) {
        sm_gdb_row row;
        SM_TRY(sm_gdb_rows_next(&input->rows, &row, error));
        if (!row.place.id)
            break;
        uint64_t cost = cost_of(input, &row);
        if (cost > job->plan.piece_bytes) {
            piece->base.record = input->rows.count;
            sm_job_note_feature(job, cost, input->rows.count);
        }
        sm_gdb_claimed_row claimed = { .id = row.place.id, .size = row.bytes.size, .fault = row.fault };
        sm_buffer_append(&piece->rows, &claimed, sizeof claimed);
        sm_buffer_append(&piece->bytes, row.bytes.data, row.bytes.size);
        piece->base.bytes += cost;
    }
    return piece->rows.failed || piece->bytes.failed ? sm_fail_memory(error) : SM_OK;
}

static sm_status claim_piece(sm_reader *base, sm_piece *base_piece, sm_error *error)
{
    sm_gdb_input *input = (sm_gdb_input *)base;
    sm_gdb_piece *piece = (sm_gdb_piece *)base_piece;
    if (input->unknown_ids)
        return sm_fail(
            error, SM_ERROR_UNSUPPORTED, input->rows.index.path,
            "layer %s has sparse 64-bit ids in a form that cannot be read; --exclude %s reads the rest",
            SM_EXCERPT(sm_span_of(input->layer)), SM_EXCERPT(sm_span_of(input->unknown_ids)));
    SM_TRY(sm_gdb_rows_skip_to(&input->rows, base->first_record, error));
    piece->rows.budget = piece->bytes.budget = &base->job->budget;
    piece->rows.size = piece->bytes.size = 0;
    piece->first_record = base_piece->record = input->rows.count + 1;
    SM_TRY(take_rows(input, piece, error));
    double done = (double)input->rows.count - (double)base->first_record;
    double all = (double)(SM_MIN(input->end, input->table.live_rows) - base->first_record);
    base_piece->fraction = done >= 0 && done < all ? done / all : 1;
    base_piece->at_end = !piece->rows.size;
    return base_piece->at_end ? check_end(input, error) : SM_OK;
}

static sm_status describe_reader(sm_reader *base, bool as_json, sm_buffer *into, sm_error *error)
{
    sm_span layer = sm_span_of(((sm_gdb_input *)base)->layer);
    if (as_json) {
        sm_buffer_text(into, ",\"layer\":");
        sm_json_append_string(into, layer);
    } else {
        sm_buffer_format(into, "Layer: %s\n", SM_EXCERPT(layer));
    }
    return sm_buffer_status(into, error);
}

static void free_piece(sm_reader *base, sm_piece *base_piece)
{
    sm_gdb_piece *piece = (sm_gdb_piece *)base_piece;
    sm_buffer_free(&piece->rows);
    sm_buffer_free(&piece->bytes);
    sm_buffer_free(&piece->values);
    sm_buffer_free(&piece->code);
    sm_codepage_close(&piece->utf16);
    sm_gdb_shape_scratch_reset(&piece->shapes, &base->job->budget, 0);
}

static void close_reader(sm_reader *base)
{
    sm_gdb_input *input = (sm_gdb_input *)base;
    sm_gdb_rows_close(&input->rows);
    sm_gdb_table_close(&input->table);
    sm_gdb_labels_free(&input->labels);
    sm_free(&base->job->budget, input->columns);
    sm_free(&base->job->budget, input->values);
}

const sm_reader_ops sm_gdb_reader = {
    .identify = sm_gdb_identify,
    .list_layer_files = sm_gdb_list_layer_files,
    .list_layers = sm_gdb_list_layers,
    .check_layer = sm_gdb_check_layer,
    .close_dataset = sm_gdb_close_dataset,
    .reader_size = sizeof(sm_gdb_input),
    .piece_size = sizeof(sm_gdb_piece),
    .open = open_reader,
    .start = start_reader,
    .claim = claim_piece,
    .decode = sm_gdb_decode,
    .describe = describe_reader,
    .free_piece = free_piece,
    .close = close_reader,
};
