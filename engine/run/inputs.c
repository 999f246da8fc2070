#include "run/inputs.h"

#include <xxhash.h>

#include "io/path.h"
#include "io/window.h"
#include "model/hive.h"
#include "model/map.h"

void sm_inputs_rest(sm_inputs *inputs)
{
    if (!inputs->is_resting)
        inputs->reader->ops->close(inputs->reader);
    inputs->is_resting = true;
}

static void close_reader(sm_inputs *inputs)
{
    sm_reader *reader = inputs->reader;
    if (!reader)
        return;
    sm_inputs_rest(inputs);
    inputs->is_resting = false;
    sm_schema_free(&reader->schema);
    sm_free(&inputs->job->budget, reader->recorded);
    sm_free(&inputs->job->budget, reader);
    inputs->reader = NULL;
}

static sm_status open_unshaped(void *context, sm_error *error)
{
    sm_inputs *inputs = context;
    const sm_source_request *request = &inputs->request;
    const char *path = request->inputs[inputs->index];
    const sm_format *format;
    const sm_options *options = inputs->shape.options;
    SM_TRY(sm_format_for_input(path, request->from, &format, error));
    if (options->shard_count && !format->shards)
        return sm_fail(error, SM_ERROR_USAGE, path, "--shard works on shapefiles only");
    if (options->rejects && !sm_path_is_pipe(path) && sm_path_same_file(path, options->rejects))
        return sm_fail(error, SM_ERROR_USAGE, path, "is both an input and --rejects; choose another name");
    sm_reader *reader = inputs->reader = sm_alloc(&inputs->job->budget, format->reader->reader_size);
    if (!reader)
        return sm_fail_memory(error);
    *reader = (sm_reader){
        .ops = format->reader, .job = inputs->job, .path = path, .schema.budget = &inputs->job->budget
    };
    sm_read_request read = { .path = path,
                             .output = request->output,
                             .widenings = &inputs->widenings,
                             .verbatim = format == request->target,
                             .checking = request->checking };
    return reader->ops->open(reader, &read, error);
}

static sm_status open_started(void *context, sm_error *error)
{
    sm_inputs *inputs = context;
    SM_TRY(open_unshaped(inputs, error));
    sm_reader *reader = inputs->reader;
    bool is_all_text = reader->keeps_text && inputs->request.input_count == 1;
    inputs->may_widen |= (reader->retypable || reader->open_schema) && !is_all_text;
    SM_TRY(sm_shape_schema(&inputs->shape, reader, error));
    return reader->ops->start ? reader->ops->start(reader, error) : SM_OK;
}

static sm_status reopen(sm_inputs *inputs, size_t index, sm_status (*open)(void *, sm_error *),
                        sm_error *error)
{
    close_reader(inputs);
    inputs->index = index;
    sm_status status = sm_window_guard(open, inputs, error);
    if (status != SM_OK && status != SM_ERROR_USAGE)
        sm_error_locate(error, sm_input_label(inputs->request.inputs[index]), 0);
    return status;
}

sm_status sm_inputs_switch(sm_inputs *inputs, size_t index, sm_error *error)
{
    SM_TRY(reopen(inputs, index, open_started, error));
    sm_schema visible = inputs->reader->schema;
    visible.count = inputs->shape.visible;
    char difference[256];
    if (!sm_schema_agrees(&inputs->schema, &visible, difference, sizeof difference))
        return sm_fail(error, SM_ERROR_DATA, inputs->reader->path, "cannot be merged with %s: %s",
                       inputs->request.inputs[0], difference);
    return SM_OK;
}

/* Lists the open input's new fields, and takes from it the types that earlier inputs left unknown. */
static sm_status add_to_merged(sm_inputs *inputs, sm_error *error)
{
    const sm_schema *schema = &inputs->reader->schema;
    sm_schema *merged = &inputs->merged;
    for (size_t i = 0; i < schema->count; i++) {
        sm_span name = sm_span_of(schema->fields[i].name);
        sm_field *field =
            inputs->index ? sm_schema_find(merged, name) : NULL; /* The first may repeat a name. */
        if (!field) {
            SM_TRY(sm_schema_add(merged, name, SM_TYPE_UNKNOWN, error));
            field = &merged->fields[merged->count - 1];
        }
        if (field->type == SM_TYPE_UNKNOWN)
            sm_field_copy_type(&schema->fields[i], field);
    }
    return SM_OK;
}

/* Types that are guessed or merely declared may differ from file to file, so take the widest of each. */
static sm_status join_types(sm_inputs *inputs, sm_error *error)
{
    for (size_t i = 0; i < inputs->request.input_count; i++) {
        const char *path = inputs->request.inputs[i];
        if (sm_path_is_pipe(path))
            return sm_fail(error, SM_ERROR_USAGE, path, "a pipe cannot be merged with other inputs");
        SM_TRY(reopen(inputs, i, open_unshaped, error));
        SM_TRY(add_to_merged(inputs, error));
        const sm_schema *schema = &inputs->reader->schema;
        for (size_t f = 0; inputs->reader->retypable && f < schema->count; f++)
            SM_TRY(sm_schema_widen(&inputs->widenings.fields,
                                   sm_span_of(sm_field_source_name(&schema->fields[f])),
                                   schema->fields[f].type, error));
    }
    return SM_OK;
}

static void add_to_stamp(sm_inputs *inputs)
{
    const sm_reader *reader = inputs->reader;
    const char *parts[] = { sm_path_name(reader->path), reader->schema.crs.projjson };
    inputs->stamp = XXH3_64bits_withSeed(&reader->stamp, sizeof reader->stamp, inputs->stamp);
    for (size_t i = 0; i < SM_COUNT(parts); i++)
        if (parts[i])
            inputs->stamp = XXH3_64bits_withSeed(parts[i], strlen(parts[i]), inputs->stamp);
}

/* Only Parquet's reader makes columns of a dataset's folders. */
static sm_status warn_of_folder_columns(const sm_inputs *inputs, sm_error *error)
{
    sm_buffer levels = sm_buffer_on(&inputs->job->budget);
    sm_hive_read_new_levels(inputs->reader->path, inputs->request.output, &levels);
    sm_span rest = sm_buffer_span(&levels);
    for (sm_span name, value; !levels.failed && sm_map_next(&rest, &name, &value);)
        if (!sm_schema_lookup(&inputs->reader->schema, name))
            sm_job_warn(inputs->job,
                        "%s: the values of \"%s\" are only in the folders' names, and are not copied",
                        inputs->reader->path, SM_EXCERPT(name));
    sm_status status = sm_buffer_status(&levels, error);
    sm_buffer_free(&levels);
    return status;
}

sm_status sm_inputs_open(sm_inputs *inputs, sm_job *job, const sm_source_request *request, sm_error *error)
{
    *inputs = (sm_inputs){ .job = job,
                           .request = *request,
                           .widenings.fields.budget = &job->budget,
                           .merged.budget = &job->budget };
    sm_shape *shape = &inputs->shape;
    shape->options = request->plain ? &inputs->plain_options : &job->options;
    shape->reserved = request->target ? request->target->reserved_columns : NULL;
    shape->widenings = &inputs->widenings;
    shape->merged = &inputs->merged;
    if (shape->options->flags & SM_MAKE_VALID)
        SM_TRY(sm_validator_open(job, &shape->validator, error));
    if (request->input_count > 1)
        SM_TRY(join_types(inputs, error));
    if (request->widenings)
        SM_TRY(sm_widenings_merge(&inputs->widenings, request->widenings, error));

    SM_TRY(reopen(inputs, 0, open_started, error));
    sm_schema *schema = &inputs->schema;
    SM_TRY(sm_schema_copy(&inputs->reader->schema, shape->visible, schema, error));
    for (size_t i = 0; i < schema->count; i++)
        if (schema->fields[i].type == SM_TYPE_UNKNOWN)
            schema->fields[i].type = SM_TYPE_TEXT;
    add_to_stamp(inputs);
    if (request->input_count > 1 && !shape->options->columns)
        SM_TRY(warn_of_folder_columns(inputs, error));

    /* Finding a stranger among the inputs now is better than finding it in an hour. */
    for (size_t i = 1; i < request->input_count; i++) {
        SM_TRY(sm_inputs_switch(inputs, i, error));
        uint32_t types = inputs->reader->schema.geometry_types;
        schema->geometry_types = schema->geometry_types && types ? schema->geometry_types | types : 0;
        add_to_stamp(inputs);
    }
    return inputs->index ? sm_inputs_switch(inputs, 0, error) : SM_OK;
}

void sm_inputs_close(sm_inputs *inputs)
{
    close_reader(inputs);
    if (inputs->shape.validator)
        sm_validator_close(inputs->shape.validator);
    sm_schema_free(&inputs->schema);
    sm_schema_free(&inputs->merged);
    sm_schema_free(&inputs->widenings.fields);
}
