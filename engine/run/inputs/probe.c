/* An input is read only if it would widen a column, and only as far as its first value there. */
#include "run/inputs/probe.h"

#include "io/window.h"

typedef struct {
    sm_inputs *inputs;
    sm_schema needed; /* The merged fields, with the types of the values found so far. */

    /* Of the input that is open. */
    sm_schema wanted;
    size_t *offered; /* For each wanted field. */
    bool *has_value; /* For each offered field. */
    sm_piece *piece;
    sm_batch batch;
} probe;

static bool is_unsettled(const probe *p, size_t position)
{
    const sm_merge *merge = &p->inputs->merge;
    return sm_merge_facts(merge, position)->types_differ && !merge->schema.fields[position].members &&
           !sm_field_same_type(&p->needed.fields[position], &merge->schema.fields[position]);
}

static bool has_unsettled(const probe *p)
{
    for (size_t i = 0; i < p->needed.count; i++)
        if (is_unsettled(p, i))
            return true;
    return false;
}

/* Gives whether every wanted field now has a value. */
static bool note_values(probe *p)
{
    const char *null = p->inputs->job->options.null_text;
    bool has_all = true;
    for (size_t i = 0; i < p->wanted.count; i++) {
        sm_column *column = &p->batch.columns[i];
        bool *has_value = &p->has_value[p->offered[i]];
        if (null && p->wanted.fields[i].type == SM_TYPE_TEXT)
            sm_column_null_text(column, p->batch.rows, sm_span_of(null));
        for (size_t row = 0; !*has_value && row < p->batch.rows; row++)
            *has_value = column->valid[row] && p->batch.fates[row] == SM_ROW_KEPT;
        has_all &= *has_value;
    }
    return has_all;
}

static sm_status read_to_values(void *context, sm_error *error)
{
    probe *p = context;
    sm_reader *reader = p->inputs->reader;
    reader->wanted = &p->wanted;
    reader->row_cost = sm_batch_row_cost(&p->wanted);
    SM_TRY(reader->ops->start ? reader->ops->start(reader, error) : SM_OK);
    SM_TRY(sm_batch_init(&p->batch, reader->job, &p->wanted, error));
    for (;;) {
        *p->piece = (sm_piece){ .fraction = -1 };
        SM_TRY(reader->ops->claim(reader, p->piece, error));
        if (p->piece->at_end)
            return SM_OK;
        sm_batch_clear(&p->batch);
        SM_TRY(sm_batch_resize(&p->batch, 0, error));
        SM_TRY(reader->ops->decode(reader, p->piece, &p->batch, error));
        if (p->batch.misfit.status != SM_OK)
            return SM_REDO;
        if (note_values(p))
            return SM_OK;
        SM_TRY(sm_job_progress(reader->job, "reading columns", 0, p->piece->fraction, error));
    }
}

/* A fault in the rows leaves the columns as they are declared. It is reported when the input is converted. */
static sm_status read_input(probe *p, sm_error *error)
{
    sm_reader *reader = p->inputs->reader;
    if (!(p->piece = sm_alloc(&reader->job->budget, reader->ops->piece_size)))
        return sm_fail_memory(error);
    sm_status status = sm_window_guard(read_to_values, p, error);
    sm_piece_free(reader, p->piece);
    sm_batch_free(&p->batch);
    if (status != SM_ERROR_DATA && status != SM_REDO)
        return status;
    for (size_t i = 0; i < p->wanted.count; i++)
        p->has_value[p->offered[i]] = true;
    return SM_OK;
}

/* A type that was guessed, given or widened stands for values. Only a declared one may not. */
static sm_status choose_wanted(probe *p, const size_t *positions, sm_error *error)
{
    const sm_reader *reader = p->inputs->reader;
    const sm_schema *offered = &p->inputs->offer.schema;
    SM_TRY(sm_schema_copy(&reader->schema, 0, &p->wanted, error));
    for (size_t i = 0; i < offered->count; i++) {
        const sm_field *field = &offered->fields[i];
        p->has_value[i] = positions[i] != SM_NO_COLUMN && is_unsettled(p, positions[i]) &&
                          !sm_field_same_type(field, &p->needed.fields[positions[i]]);
        if (!p->has_value[i] || reader->typing == SM_TYPES_GUESSED || reader->has_open_schema ||
            field->pinned || i >= reader->schema.count ||
            !sm_field_same_type(field, &reader->schema.fields[i]))
            continue;
        p->has_value[i] = false;
        p->offered[p->wanted.count] = i;
        SM_TRY(sm_schema_append(&p->wanted, field, error));
    }
    return SM_OK;
}

static sm_status widen_needed(probe *p, const size_t *positions, sm_error *error)
{
    sm_inputs *inputs = p->inputs;
    for (size_t i = 0; i < inputs->offer.schema.count; i++) {
        if (!p->has_value[i])
            continue;
        const sm_field *offered = &inputs->offer.schema.fields[i];
        sm_field *needed = &p->needed.fields[positions[i]];
        sm_type before = needed->type;
        SM_TRY(sm_field_widen(p->needed.budget, needed, offered, error));
        needed->role = before == SM_TYPE_UNKNOWN ? offered->role : SM_ROLE_PLAIN;
        if (needed->type != before)
            SM_TRY(sm_merge_blame(&inputs->merge, positions[i], inputs->reader->path, error));
    }
    return SM_OK;
}

static sm_status probe_input(probe *p, sm_error *error)
{
    sm_inputs *inputs = p->inputs;
    sm_budget *budget = &inputs->job->budget;
    size_t *positions = sm_merge_match(&inputs->merge, &inputs->offer.schema),
           count = inputs->offer.schema.count;
    p->offered = sm_alloc_array(budget, count, sizeof *p->offered);
    p->has_value = sm_alloc_array(budget, count, sizeof *p->has_value);
    p->wanted = (sm_schema){ .budget = budget };
    sm_status status =
        positions && p->offered && p->has_value ? choose_wanted(p, positions, error) : sm_fail_memory(error);
    if (status == SM_OK && p->wanted.count)
        status = read_input(p, error);
    if (status == SM_OK)
        status = widen_needed(p, positions, error);
    sm_inputs_rest(inputs);
    sm_schema_free(&p->wanted);
    sm_free(budget, p->has_value);
    sm_free(budget, p->offered);
    sm_free(budget, positions);
    return status;
}

sm_status sm_probe_columns(sm_inputs *inputs, sm_input_opener *reopen, sm_error *error)
{
    sm_schema *merged = &inputs->merge.schema;
    probe p = { .inputs = inputs, .needed.budget = merged->budget };
    sm_status status = SM_OK;
    for (size_t i = 0; status == SM_OK && i < merged->count; i++)
        status = sm_schema_add(&p.needed, sm_span_of(""), SM_TYPE_UNKNOWN, error);
    const sm_schema *model = inputs->request.model; /* Its fields are the first of the merged ones. */
    for (size_t i = 0; status == SM_OK && model && i < SM_MIN(model->count, merged->count); i++) {
        status = sm_field_widen(merged->budget, &p.needed.fields[i], &model->fields[i], error);
        p.needed.fields[i].role = model->fields[i].role;
    }
    for (size_t i = 0; status == SM_OK && i < inputs->count && has_unsettled(&p); i++)
        if ((status = reopen(inputs, i, error)) == SM_OK)
            status = probe_input(&p, error);
    for (size_t i = 0; status == SM_OK && i < merged->count; i++) {
        const sm_field *needed = &p.needed.fields[i];
        if (!is_unsettled(&p, i) || needed->type == SM_TYPE_UNKNOWN)
            continue;
        sm_field_copy_type(needed, &merged->fields[i]);
        merged->fields[i].role = needed->role == SM_ROLE_GEOMETRY ? SM_ROLE_PLAIN : needed->role;
        sm_merge_facts(&inputs->merge, i)->is_narrowed = true;
        if (needed->members)
            status = sm_field_own_members(merged->budget, &merged->fields[i], error);
    }
    sm_schema_free(&p.needed);
    return status;
}
