#include "run/inputs/inputs.h"

#include <xxhash.h>

#include "base/utf8.h"
#include "io/path.h"
#include "io/window.h"
#include "run/inputs/agreement.h"
#include "run/inputs/find.h"
#include "run/inputs/keys.h"
#include "run/inputs/names.h"
#include "run/inputs/probe.h"

sm_status sm_inputs_finish(sm_inputs *inputs, sm_error *error)
{
    sm_reader *reader = inputs->reader;
    return reader->ops->finish && !inputs->is_resting ? reader->ops->finish(reader, error) : SM_OK;
}

static void close_reader(sm_inputs *inputs)
{
    sm_reader *reader = inputs->reader;
    if (!reader)
        return;
    sm_inputs_rest(inputs);
    inputs->is_resting = false;
    sm_binding_free(&inputs->binding);
    sm_schema_free(&inputs->offer.schema);
    sm_schema_free(&inputs->offer.keys);
    sm_schema_free(&inputs->geometry);
    sm_schema_free(&reader->schema);
    sm_buffer_free(&reader->metadata);
    sm_free(&inputs->job->budget, reader->recorded);
    sm_free(&inputs->job->budget, reader);
    inputs->reader = NULL;
}

static bool shards_the_list(const sm_inputs *inputs)
{
    return inputs->job->options.shard_count && inputs->count > 1 && !inputs->request.shards_each_input;
}

static bool reads_shards(const sm_format *format)
{
    return format->reads_shards;
}

static bool target_holds_key(const sm_inputs *inputs)
{
    return inputs->request.target && inputs->request.target->holds_primary_key &&
           !inputs->request.gets_new_keys;
}

static sm_status open_reader(sm_inputs *inputs, sm_error *error)
{
    sm_dataset *dataset = NULL;
    if (!inputs->request.rows)
        SM_TRY(sm_input_open_dataset(&inputs->input, inputs->job, &dataset, error));
    const sm_format *format = inputs->input.format;
    const sm_source_request *request = &inputs->request;
    const sm_options *options = &inputs->job->options;
    const char *path = inputs->input.path;
    bool shards_records = options->shard_count && !shards_the_list(inputs);
    if (shards_records && !format->reads_shards)
        return sm_fail(error, SM_ERROR_USAGE, path, "--shard works on %s only, or on several inputs",
                       sm_format_names(reads_shards, (char[SM_FORMAT_NAMES_SIZE]){ 0 }));
    if (inputs->count > 1 && sm_path_is_pipe(path))
        return sm_fail(error, SM_ERROR_USAGE, path,
                       "a pipe cannot be merged with other inputs; save it to a file first");
    if (options->rejects && !sm_path_is_pipe(path) && sm_path_same_file(path, options->rejects))
        return sm_fail(error, SM_ERROR_USAGE, path, "is both an input and --rejects; choose another name");
    sm_reader *reader = inputs->reader = sm_alloc(&inputs->job->budget, format->reader->reader_size);
    if (!reader)
        return sm_fail_memory(error);
    *reader = (sm_reader){ .ops = format->reader,
                           .job = inputs->job,
                           .path = (const char *)inputs->location.data,
                           .schema.budget = &inputs->job->budget,
                           .metadata = sm_buffer_on(&inputs->job->budget) };
    bool has_one_format = !request->list || request->list->format_count == 1;
    sm_read_request read = { .dataset = dataset,
                             .layer = inputs->input.table,
                             .rows = request->rows,
                             .names = inputs->mentions.names,
                             .name_count = inputs->mentions.count,
                             .shard_index = shards_records ? options->shard_index : 0,
                             .shard_count = shards_records ? options->shard_count : 1,
                             .has_measures = inputs->widenings.measures,
                             .copies_text = format == request->target && has_one_format,
                             .has_output = request->target && request->target->writer && !request->is_replay,
                             .is_verifying = request->is_verifying,
                             .skips_file_check = request->skips_file_check,
                             .wants_primary_key = request->is_verifying || target_holds_key(inputs) };
    inputs->job->handles_text |= format->is_text || (request->target && request->target->is_text);
    return reader->ops->open(reader, &read, error);
}

static sm_status open_input(void *context, sm_error *error)
{
    sm_inputs *inputs = context;
    const sm_source_request *request = &inputs->request;
    SM_TRY(open_reader(inputs, error));
    sm_reader *reader = inputs->reader;
    const char *label = sm_input_label(reader->path);
    if (!request->is_verifying && (!request->reads_keys_as_text || inputs->input.format->splits_tables))
        SM_TRY(sm_keys_read(inputs->job, reader->path, request->output, !request->reads_keys_as_text,
                            &inputs->offer.keys, error));
    inputs->offer.leaves_text = request->is_verifying;
    SM_TRY(sm_derivation_find(&inputs->offer.derivation, reader, error));
    SM_TRY(sm_offer_make(&inputs->offer, reader, &inputs->mentions, &inputs->widenings, error));
    sm_crs_survey *crs_survey = request->crs_survey ? request->crs_survey : &inputs->crs_survey;
    SM_TRY(sm_apply_crs_options(reader, request->is_replay ? NULL : crs_survey, error));
    SM_TRY(sm_schema_copy_geometry(&reader->schema, &inputs->geometry, error));
    inputs->geometry.has_geometry |= reader->is_geometry_replaced;
    inputs->extent = reader->declares_extent ? reader->declared_extent.box : SM_EMPTY_BOX;
    return sm_stages_bind(inputs->stages, &inputs->geometry, label, inputs->input.table, error);
}

static sm_status start_input(void *context, sm_error *error)
{
    sm_inputs *inputs = context;
    sm_reader *reader = inputs->reader;
    const sm_input_list *list = inputs->request.list;
    char safe[512];
    sm_names_put(&inputs->input, inputs->index, list ? list->label_styles : NULL, false, &inputs->label);
    SM_TRY(sm_buffer_status(&inputs->label, error));
    const char *label = inputs->input.label ? inputs->input.label : (const char *)inputs->label.data;
    if (sm_utf8_prefix(sm_span_of(label)) != strlen(label))
        label = sm_printable(sm_span_of(label), safe, sizeof safe);
    SM_TRY(sm_binding_make(&inputs->binding, reader, &inputs->offer, &inputs->merge, &inputs->selection,
                           label, error));
    bool has_region = sm_options_have_effect(&inputs->job->options, SM_SELECTS_BY_PLACE);
    reader->region = has_region && !reader->is_geometry_replaced ? &inputs->region : NULL;
    return reader->ops->start ? reader->ops->start(reader, error) : SM_OK;
}

static sm_status locate(const sm_inputs *inputs, sm_status status, sm_error *error)
{
    if (status != SM_OK && status != SM_ERROR_USAGE)
        sm_error_locate(error, sm_input_label((const char *)inputs->location.data), 0);
    return status;
}

static sm_status reopen(sm_inputs *inputs, size_t index, sm_error *error)
{
    close_reader(inputs);
    inputs->index = index;
    if (inputs->request.list)
        SM_TRY(sm_input_list_get(inputs->request.list, index, &inputs->storage, &inputs->input, error));
    inputs->location.size = 0;
    sm_input_put_location(&inputs->input, &inputs->location);
    SM_TRY(sm_buffer_status(&inputs->location, error));
    return locate(inputs, sm_window_guard(open_input, inputs, error), error);
}

sm_status sm_inputs_switch(sm_inputs *inputs, size_t index, sm_error *error)
{
    SM_TRY(reopen(inputs, index, error));
    return locate(inputs, sm_window_guard(start_input, inputs, error), error);
}

static void hash_text(sm_inputs *inputs, const char *text)
{
    if (text)
        inputs->fingerprint = XXH3_64bits_withSeed(text, strlen(text), inputs->fingerprint);
}

static void hash_fields(sm_inputs *inputs, const sm_schema *schema)
{
    for (const sm_field *field = schema->fields; schema->count && field < schema->fields + schema->count;
         field++) {
        inputs->fingerprint += (uint64_t)field->type << 8 | field->scale;
        hash_text(inputs, field->name);
        hash_text(inputs, field->detail);
    }
}

/* How such text is read may depend on a later value. */
static bool parses_text(const sm_inputs *inputs)
{
    const sm_schema *own = &inputs->reader->schema, *offered = &inputs->offer.schema;
    for (size_t i = 0; i < offered->count; i++)
        if (offered->fields[i].pinned && sm_type_width(offered->fields[i].type) &&
            (i >= own->count || !sm_type_width(own->fields[i].type)))
            return true;
    return false;
}

static sm_status survey_input(sm_inputs *inputs, sm_error *error)
{
    const sm_reader *reader = inputs->reader;
    inputs->fingerprint = XXH3_64bits_withSeed(&inputs->input.fingerprint, sizeof inputs->input.fingerprint,
                                               inputs->fingerprint);
    hash_text(inputs, sm_path_name(reader->path));
    hash_text(inputs, inputs->input.layer);
    hash_text(inputs, reader->schema.crs.projjson);
    hash_text(inputs, inputs->geometry.crs.projjson);
    hash_fields(inputs, &inputs->offer.keys);
    inputs->prefers_text = reader->prefers_text;
    inputs->may_widen |=
        reader->typing != SM_TYPES_STORED && (!reader->prefers_text || inputs->job->options.where);
    inputs->may_widen |= parses_text(inputs);
    SM_TRY(sm_merge_add(&inputs->merge, &inputs->offer.schema, error));
    if (inputs->request.target && inputs->request.target->holds_metadata)
        SM_TRY(sm_join_metadata(inputs->job, sm_buffer_span(&reader->metadata), &inputs->metadata, error));
    inputs->job->most_columns = inputs->merge.schema.count;
    if (!inputs->index)
        return sm_schema_copy_geometry(&inputs->geometry, &inputs->merge.schema, error);
    inputs->merge.schema.has_geometry |= inputs->request.wants_only_columns && inputs->geometry.has_geometry;
    return inputs->request.wants_only_columns
               ? SM_OK
               : sm_join_geometry(inputs->request.list, inputs->input.layer, &inputs->geometry,
                                  &inputs->merge.schema, error);
}

/* Where the inputs disagree on a type, only those with a value count. A widening names the input that it is
 * for. */
static sm_status settle_disagreements(sm_inputs *inputs, sm_error *error)
{
    const sm_source_request *request = &inputs->request;
    sm_merge *merge = &inputs->merge;
    if (merge->types_differ && (inputs->count > 1 || request->model) && !inputs->prefers_text &&
        !inputs->reader->is_stream && !inputs->offer.leaves_text) {
        SM_TRY(sm_probe_columns(inputs, reopen, error));
        if (inputs->is_resting && inputs->count == 1)
            SM_TRY(reopen(inputs, 0, error));
    }
    for (size_t i = 0; i < merge->schema.count; i++) {
        const sm_field *field = &merge->schema.fields[i];
        const sm_field *wider =
            sm_schema_find(&inputs->widenings.fields, sm_span_of(sm_field_source_name(field)));
        if (wider && wider->detail && wider->type == field->type)
            SM_TRY(sm_merge_blame(merge, i, wider->detail, error));
    }
    return SM_OK;
}

/* Finding a stranger among the inputs now is better than finding it in an hour. */
static sm_status survey(sm_inputs *inputs, sm_error *error)
{
    const sm_source_request *request = &inputs->request;
    if (request->model) {
        SM_TRY(sm_merge_add(&inputs->merge, request->model, error));
        hash_fields(inputs, request->model);
    }
    for (size_t i = 0; i < inputs->count; i++) {
        SM_TRY(reopen(inputs, i, error));
        SM_TRY(locate(inputs, survey_input(inputs, error), error));
        if (inputs->count > 1)
            SM_TRY(
                sm_job_progress(inputs->job, "reading columns", 0, (double)i / (double)inputs->count, error));
    }
    SM_TRY(settle_disagreements(inputs, error));
    inputs->may_widen |= inputs->merge.types_differ && !inputs->prefers_text;
    if (inputs->widenings.geometry_types)
        inputs->merge.schema.geometry_types = inputs->widenings.geometry_types;
    for (size_t i = 0; request->is_one_of_many && i < inputs->mentions.count; i++)
        inputs->mentions.mentions[i].is_met |=
            request->model || inputs->mentions.mentions[i].option == SM_NAMED_BY_RENAME;
    return SM_OK;
}

static sm_status select_columns(sm_inputs *inputs, sm_error *error)
{
    const sm_source_request *request = &inputs->request;
    if (sm_job_has(inputs->job, SM_NO_GEOMETRY) && request->target && request->target->needs_geometry)
        return sm_fail(error, SM_ERROR_USAGE, NULL,
                       "%s always has a geometry; for --no-geometry, write a format such as csv or parquet",
                       request->target->name);
    bool is_portable = !sm_job_has(inputs->job, SM_COMPACT_ENCODINGS) && !request->is_replay;
    sm_selection_rules rules = { .reserved = request->target ? request->target->reserved_columns : NULL,
                                 .prefers_text = inputs->prefers_text,
                                 .is_one_of_many = request->is_one_of_many,
                                 .is_geometry_only = request->is_geometry_only,
                                 .is_merge = inputs->count > 1,
                                 .holds_primary_key = target_holds_key(inputs),
                                 .prefers_microseconds = request->target &&
                                                         request->target->prefers_microseconds &&
                                                         is_portable };
    sm_status status =
        sm_selection_make(&inputs->selection, inputs->job, &inputs->merge, &inputs->mentions, rules, error);
    inputs->may_widen |= inputs->selection.narrows_times;
    if (inputs->count == 1)
        return locate(inputs, status, error);
    return status != SM_OK || request->wants_only_columns
               ? status
               : sm_warn_of_lacks(inputs->job, request->list, &inputs->merge, error);
}

static sm_status find_input(sm_inputs *inputs, sm_error *error)
{
    sm_input_query query = sm_input_query_of(inputs->job, &inputs->request.input.path, 1);
    query.from = inputs->request.from;
    query.all_layers = false;
    SM_TRY(sm_input_list_find(&inputs->own_list, inputs->job, &query, error));
    return sm_input_list_get(&inputs->own_list, 0, &inputs->storage, &inputs->input, error);
}

sm_status sm_inputs_open(sm_inputs *inputs, sm_job *job, const sm_source_request *request, sm_error *error)
{
    sm_buffer empty = sm_buffer_on(&job->budget);
    sm_schema none = { .budget = &job->budget };
    *inputs = (sm_inputs){ .job = job,
                           .request = *request,
                           .count = request->list ? request->list->count : 1,
                           .fingerprint = request->boundaries ? request->boundaries->fingerprint : 0,
                           .widenings.fields = none,
                           .merge = { .schema = none, .facts = empty, .causes = empty },
                           .crs_survey.budget = &job->budget,
                           .notes = empty,
                           .metadata = empty,
                           .input = request->input,
                           .storage = empty,
                           .label = empty,
                           .location = empty,
                           .offer = { .schema = none, .keys = none },
                           .geometry = none };
    inputs->end = inputs->count;
    if (request->rows)
        inputs->input.format = request->rows_format;
    else if (!request->list && !request->input.opener)
        SM_TRY(find_input(inputs, error));
    job->has_several_inputs = inputs->count > 1 || request->is_one_of_many;
    if (shards_the_list(inputs))
        SM_TRY(sm_input_list_shard(request->list, &job->options, &inputs->first, &inputs->end, error));
    if (request->widenings)
        SM_TRY(sm_widenings_merge(&inputs->widenings, request->widenings, error));
    SM_TRY(sm_mentions_parse(&inputs->mentions, job, error));
    SM_TRY(sm_stages_open(
        &inputs->stages,
        (sm_stage){ .job = job,
                    .filter = &inputs->selection.filter,
                    .notes = &inputs->notes,
                    .target = request->target,
                    .boundaries = request->boundaries,
                    .extent = &inputs->extent,
                    .region = &inputs->region,
                    .passes_plain_tables = sm_options_want_layers(&job->options) || request->is_replay,
                    .only_selects = request->wants_only_columns,
                    .takes_any_vertex = request->takes_any_vertex },
        error));
    SM_TRY(survey(inputs, error));
    SM_TRY(select_columns(inputs, error));
    if (inputs->count > 1) /* An empty shard still needs a reader to speak for it. */
        return sm_inputs_switch(inputs, SM_MIN(inputs->first, inputs->count - 1), error);
    return locate(inputs, sm_window_guard(start_input, inputs, error), error);
}

void sm_inputs_close(sm_inputs *inputs)
{
    close_reader(inputs);
    sm_stages_close(inputs->stages);
    sm_crs_survey_free(&inputs->crs_survey);
    sm_selection_free(&inputs->selection);
    sm_mentions_free(&inputs->mentions, &inputs->job->budget);
    sm_schema_free(&inputs->merge.schema);
    sm_schema_free(&inputs->widenings.fields);
    sm_buffer_free(&inputs->merge.facts);
    sm_buffer_free(&inputs->merge.causes);
    sm_buffer_free(&inputs->notes);
    sm_buffer_free(&inputs->metadata);
    sm_buffer_free(&inputs->storage);
    sm_buffer_free(&inputs->label);
    sm_buffer_free(&inputs->location);
    sm_input_list_free(&inputs->own_list);
}
