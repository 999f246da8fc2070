/* Any text as --where. One that binds must run, and never rule out by its statistics a row that it keeps. */
#include <stdlib.h>

#include "model/condition.h"

#define ROWS 3

static void require(bool holds)
{
    if (!holds)
        abort();
}

/* A column's first letter gives its type. */
static sm_field field_for(sm_span name)
{
    sm_type type = (sm_type)(SM_TYPE_BOOL + (name.size ? name.data[0] : 0) % SM_TYPE_MAP);
    bool has_scale = type >= SM_TYPE_TIME && type <= SM_TYPE_DECIMAL;
    return (sm_field){
        .name = "c", .type = type, .scale = has_scale ? 6 : 0, .precision = type == SM_TYPE_DECIMAL ? 20 : 0
    };
}

static void run(sm_job *job, const sm_condition *condition, const sm_schema *schema)
{
    static const uint8_t one[16] = { 1 };
    size_t *positions = calloc(schema->count + 1, sizeof *positions);
    sm_value_range *ranges = calloc(schema->count + 1, sizeof *ranges);
    sm_batch batch = { 0 };
    sm_error error;
    require(sm_batch_init(&batch, job, schema, &error) == SM_OK &&
            sm_batch_resize(&batch, ROWS, &error) == SM_OK);
    for (size_t i = 0; i < schema->count; i++) {
        sm_column *column = &batch.columns[i];
        sm_span value = column->width ? (sm_span){ one, column->width }
                                      : sm_span_of(schema->fields[i].type == SM_TYPE_MAP ? "" : "aé%");
        sm_column_set_null(column, 0);
        for (size_t row = 1; row < ROWS; row++)
            sm_column_set(column, row, value);
        positions[i] = i;
        ranges[i] = (sm_value_range){ .has_bounds = schema->fields[i].type <= SM_TYPE_TEXT,
                                      .least = value,
                                      .most = value };
    }
    sm_filter_rows(&(sm_filter){ condition, positions }, &batch);
    require(batch.fates[1] == batch.fates[2]);
    require(sm_condition_may_match(condition, ranges) || !memchr(batch.fates, SM_ROW_KEPT, ROWS));
    sm_batch_free(&batch);
    free(positions);
    free(ranges);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    sm_job job = { .plan.piece_bytes = SM_MIB };
    sm_schema schema = { .budget = &job.budget };
    sm_condition *condition = NULL;
    sm_error error;
    char *text = sm_copy_text(&job.budget, (sm_span){ data, size });
    sm_status status = sm_condition_parse(&job.budget, text, &condition, &error);
    for (size_t i = 0; status == SM_OK && i < sm_condition_column_count(condition); i++) {
        sm_field field = field_for(sm_condition_column_name(condition, i));
        sm_condition_set_type(condition, i, &field);
        status = sm_schema_append(&schema, &field, &error);
    }
    if (status == SM_OK && sm_condition_bind(condition, &error) == SM_OK)
        run(&job, condition, &schema);
    sm_condition_free(condition);
    sm_schema_free(&schema);
    sm_free(&job.budget, text);
    require(job.budget.used == 0);
    return 0;
}
