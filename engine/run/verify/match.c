/* What it means for an output to match its source: the options to read each with, and their columns. */
#include "base/utf8.h"
#include "model/manifest.h"
#include "model/nested.h"
#include "run/inputs/admission.h"
#include "run/inputs/find.h"
#include "run/verify/check.h"

static sm_status peek_with(sm_verification *check, sm_job *job, const sm_input *file, sm_error *error)
{
    sm_source *source;
    sm_source_request request = {
        .input = *file, .from = check->format->name, .is_verifying = true, .skips_file_check = true
    };
    SM_TRY(sm_source_open(job, &request, &source, error));
    const sm_schema *schema = sm_source_iterator(source)->schema;
    const char *recorded = sm_source_reader(source)->recorded;
    sm_status status = sm_schema_copy(schema, schema->count, &check->schemas[SM_SIDE_OUTPUT], error);
    if (status == SM_OK && recorded)
        status = sm_recorded_read(&check->job->budget, recorded, file->path, &check->recorded,
                                  &check->widenings[SM_SIDE_SOURCE], error);
    sm_source_close(source);
    return status;
}

static sm_status read_provenance(sm_verification *check, sm_error *error)
{
    sm_budget *budget = &check->job->budget;
    sm_provenance provenance = { 0 };
    sm_status status = check->format->inspector->read_provenance(check->job, check->path, &provenance, error);
    if (status == SM_OK && provenance.recorded)
        status = sm_recorded_read(budget, provenance.recorded, check->path, &check->recorded,
                                  &check->widenings[SM_SIDE_SOURCE], error);
    check->tables = provenance.tables;
    sm_free(budget, provenance.recorded);
    return status;
}

static sm_status peek(sm_verification *check, const sm_input *file, sm_error *error)
{
    if (check->format->inspector)
        return read_provenance(check, error);
    sm_job job;
    sm_status status =
        sm_job_begin_child(&job, check->job, &check->options[SM_SIDE_OUTPUT], check->job->file, false, error);
    job.warns_for = check->job;
    return sm_job_end(&job, status == SM_OK ? peek_with(check, &job, file, error) : status, error);
}

/* The options that select and shape rows are for the source. Without one, those that say how to read a
 * file are for the file itself. */
static sm_options output_options(const sm_verification *check, const sm_options *given)
{
    sm_options options = *given;
    if (check->has_source) {
        sm_recorded_unset(&options);
        options.layer = given->output_layer;
        options.null_text = given->null_text;
        options.on_warning = NULL;
    }
    options.rejects = NULL;
    options.partition_size = 0;
    sm_options_unset_effect(&options, SM_SELECTS_ROWS | SM_CHANGES_GEOMETRY);
    options.flags = check->has_source ? SM_KEEP_STRUCTS : 0; /* Until it is known how the source was read. */
    return options;
}

/* The option that named a file for the source's CRS, unless it is given again; or NULL. */
static const char *missing_crs_option(const sm_verification *check)
{
    if (!check->has_source || check->given.crs)
        return NULL;
    if (check->recorded.crs_from_file)
        return "--crs";
    return check->recorded.default_crs_from_file && !check->given.default_crs ? "--default-crs" : NULL;
}

/* What 0.1.0 did unasked, which its recorded options do not say. */
static void translate_version_1(sm_verification *check)
{
    sm_source_request *source = &check->source;
    source->shards_each_input = source->reads_keys_as_text = source->takes_any_vertex =
        check->recorded.version == 1;
}

static void replay(sm_verification *check, bool is_one_run)
{
    const sm_recorded *recorded = &check->recorded;
    const sm_options *given = &check->given;
    sm_options *options = &check->options[SM_SIDE_SOURCE];
    sm_recorded_replay(recorded, options);
    if (!is_one_run && !given->shard_count) /* A folder of shards stands for the whole source. */
        options->shard_index = options->shard_count = 0;
    /* The size of a partition is not recorded, but only that there was one bears on the rows. */
    if (check->is_dataset && is_one_run && recorded->version && !options->partition_by)
        options->partition_size = SM_MIB;
    translate_version_1(check);
    check->source.is_one_of_many |= !given->exclude;
    check->source.model = recorded->model.count ? &recorded->model : NULL;
    check->source.is_replay = true;
    if (missing_crs_option(check)) {
        check->losses.loses_crs = true;
        sm_job_warn(check->job, "%s: the CRS came from a file, and is compared only if %s names that again",
                    check->path, missing_crs_option(check));
    }
}

static sm_status settle_source_options(sm_verification *check, bool is_one_run, sm_error *error)
{
    sm_options *options = &check->options[SM_SIDE_SOURCE];
    *options = check->given;
    /* For --if-exists verify the question is whether the output is what this run would write. */
    if (options->if_exists != SM_IF_EXISTS_VERIFY)
        replay(check, is_one_run);
    /* The output itself has the CRS that it was brought into. */
    if (check->recorded.to_crs_from_file && !options->to_crs && options->if_exists != SM_IF_EXISTS_VERIFY)
        options->to_crs = check->schemas[SM_SIDE_OUTPUT].crs.projjson;
    bool replays_source = check->has_source && options->if_exists != SM_IF_EXISTS_VERIFY;
    if (replays_source && check->recorded.bbox_crs_from_file && !options->bbox_crs)
        return sm_fail(error, SM_ERROR_USAGE, check->path,
                       "the CRS of its --bbox came from a file; name that again with --bbox-crs");
    const char *withheld = sm_recorded_find_withheld(options);
    if (replays_source && withheld)
        return sm_fail(error, SM_ERROR_USAGE, check->path,
                       "its --%s held a URL, and so is not recorded; give that option again", withheld);
    bool lacks_clip = check->recorded.clip_from_file && !options->clip;
    if (replays_source && (lacks_clip || (check->recorded.intersects_from_file && !options->intersects)))
        return sm_fail(
            error, SM_ERROR_USAGE, check->path,
            "its rows were selected by a boundary, whose path is not recorded; name that again with %s",
            lacks_clip ? "--clip" : "--intersects");
    if (replays_source && missing_crs_option(check) && (options->to_crs || options->bbox_crs))
        return sm_fail(error, SM_ERROR_USAGE, check->path,
                       "it was reprojected from a CRS that came from a file; name that again with %s",
                       missing_crs_option(check));
    check->options[SM_SIDE_OUTPUT].flags &= options->flags;
    options->rejects = NULL;
    options->on_warning = NULL; /* The conversion has said all that there is to say about the source. */
    return SM_OK;
}

static sm_status find_first_file(sm_verification *check, const char *format_name, sm_buffer *storage,
                                 sm_input *first, sm_error *error)
{
    check->format = first->format ? first->format : sm_format_to_inspect(check->path, format_name);
    if (!check->is_dataset)
        return check->format ? SM_OK : sm_format_for_input(check->path, format_name, &check->format, error);
    SM_TRY(sm_input_list_find_outputs(&check->files_in_folder, check->job, check->path, format_name,
                                      &check->format, error));
    return sm_input_list_get(&check->files_in_folder, 0, storage, first, error);
}

sm_status sm_verify_prepare(sm_verification *check, sm_error *error)
{
    const sm_options given = check->given;
    const char *format_name = check->has_source || given.to ? given.to : given.from;
    sm_budget *budget = &check->job->budget;
    for (size_t side = 0; side < 2; side++)
        check->widenings[side].fields.budget = check->schemas[side].budget = budget;
    check->is_dataset = sm_is_folder(check->path) && !check->output.opener;
    check->options[SM_SIDE_OUTPUT] = output_options(check, &given);
    sm_buffer storage = sm_buffer_on(budget);
    sm_input first = check->output;
    sm_status status = find_first_file(check, format_name, &storage, &first, error);
    if (status == SM_OK)
        check->losses = check->format->losses;
    if (status == SM_OK && !check->format->is_text)
        status = peek(check, &first, error);
    sm_buffer_free(&storage);
    SM_TRY(status);
    /* Other writers promote as they please, or not at all. */
    check->digest.single_is_multi =
        check->losses.promotes_to_multi || (!check->recorded.version && !check->format->is_text);
    check->digest.infinity_is_null = check->losses.loses_infinity;
    check->digest.z_needs_a_value = check->losses.loses_missing_z;
    check->digest.m_needs_a_value = check->losses.loses_missing_m;
    check->digest.empty_is_null = check->losses.loses_empty;
    bool is_one_run = true;
    if (check->is_dataset)
        SM_TRY(sm_manifest_exists(check->job, check->path, &is_one_run, error));
    return settle_source_options(check, is_one_run, error);
}

static bool is_number(sm_type type)
{
    return type >= SM_TYPE_BOOL && type <= SM_TYPE_DOUBLE;
}

/* `stored` is NULL for a field that only the names of folders hold. */
static sm_digest_form choose_form(const sm_format_losses *losses, const sm_field *field,
                                  const sm_field *stored)
{
    if (losses->spells_values)
        return (is_number(field->type) && field->type != SM_TYPE_BOOL) || field->type == SM_TYPE_DECIMAL
                   ? SM_DIGEST_SPELLED_NUMBER
                   : SM_DIGEST_PADDED_TEXT;
    if (sm_field_is_json(field) && losses->loses_types && !losses->loses_nesting)
        return SM_DIGEST_JSON;
    if (stored && field->type == SM_TYPE_DECIMAL && (stored->type == SM_TYPE_DOUBLE || losses->loses_types))
        return SM_DIGEST_SPELLED_NUMBER;
    if (!stored || (losses->loses_types && field->type == SM_TYPE_FLOAT))
        return SM_DIGEST_TEXT;
    bool is_real = field->type == SM_TYPE_FLOAT || field->type == SM_TYPE_DOUBLE;
    if (sm_type_is_nested(field->type))
        return sm_field_same_type(field, stored) ? SM_DIGEST_BYTES : SM_DIGEST_TEXT;
    if (field->type == stored->type && field->scale == stored->scale && field->is_utc == stored->is_utc)
        return is_real && losses->loses_nan ? SM_DIGEST_NUMBER : SM_DIGEST_BYTES;
    return is_number(field->type) && is_number(stored->type) ? SM_DIGEST_NUMBER : SM_DIGEST_TEXT;
}

/* The type to read a field of a text file as, so that no guess changes a value. */
static sm_type type_in_text(const sm_format_losses *losses, sm_type type)
{
    if (losses->loses_number_types || !is_number(type))
        return SM_TYPE_TEXT;
    if (type == SM_TYPE_FLOAT)
        return SM_TYPE_DOUBLE;
    return type == SM_TYPE_INT32 ? SM_TYPE_INT64 : type;
}

sm_status sm_verify_adopt_source(sm_verification *check, const sm_schema *schema, sm_error *error)
{
    sm_digest *digest = &check->digest;
    const sm_format_losses *losses = &check->losses;
    sm_schema_free(&check->schemas[SM_SIDE_SOURCE]);
    SM_TRY(sm_schema_copy(schema, schema->count, &check->schemas[SM_SIDE_SOURCE], error));
    sm_free(&check->job->budget, digest->fields);
    if (!(digest->fields = sm_alloc_array(&check->job->budget, schema->count + 1, sizeof *digest->fields)))
        return sm_fail_memory(error);
    digest->count = schema->count;
    for (size_t i = 0; i < schema->count; i++) {
        const sm_field *field = &schema->fields[i], as_read = { .type = type_in_text(losses, field->type) };
        sm_span name = sm_span_of(field->name);
        const sm_field *stored = sm_schema_lookup(&check->schemas[SM_SIDE_OUTPUT], name);
        if (stored && stored->role == SM_ROLE_PRIMARY_KEY && check->options[SM_SIDE_SOURCE].partition_by)
            stored = NULL; /* The writer made that key up, as the source's column is in the folders' names. */
        if (losses->loses_types) {
            stored = check->is_dataset ? NULL : &as_read; /* Any field might be a folder's. */
            SM_TRY(sm_schema_widen(&check->widenings[SM_SIDE_OUTPUT].fields, name, as_read.type, error));
        }
        digest->fields[i] =
            (sm_digest_field){ .form = choose_form(losses, field, stored),
                               .longest_text = losses->longest_text,
                               .empty_is_null = losses->loses_null_rows && !i && !schema->has_geometry,
                               .column = i };
    }
    return SM_OK;
}

static const char *crs_name(const sm_crs *crs)
{
    if (crs->name)
        return crs->name;
    return crs->projjson ? "an unnamed one" : "unknown";
}

static sm_status compare_crs(sm_verification *check, const char *path, const sm_crs *crs, sm_error *error)
{
    const sm_crs *expected = &check->schemas[SM_SIDE_SOURCE].crs;
    if (check->losses.loses_crs || sm_crs_equal(crs, expected))
        return SM_OK;
    /* A format that stores WKT may give back less than it was given, or nothing if WKT cannot say it. */
    char *wkt = NULL;
    bool is_absent = !crs->wkt && !crs->projjson && !expected->code[0];
    if (check->losses.store_crs)
        SM_TRY(check->losses.store_crs(check->job, expected, &wkt, error));
    else
        SM_TRY((is_absent ? sm_crs_to_wkt2 : sm_crs_to_wkt)(check->job, expected, &wkt, error));
    bool could_not_be_stored = !wkt && is_absent && expected->projjson && check->losses.loses_geo_metadata;
    bool is_same = could_not_be_stored || (wkt && crs->wkt && strcmp(wkt, crs->wkt) == 0);
    sm_free(&check->job->budget, wkt);
    if (is_same)
        return SM_OK;
    bool differ_by_name = strcmp(crs_name(crs), crs_name(expected)) != 0;
    return sm_fail(error, SM_ERROR_MISMATCH, path, "its CRS is %s, but the source's is %s",
                   SM_EXCERPT(sm_span_of(crs_name(crs))),
                   differ_by_name ? SM_EXCERPT(sm_span_of(crs_name(expected))) : "another of that name");
}

static bool find_in_partition(sm_span partition, sm_span name, sm_span *value)
{
    for (sm_span key; sm_map_next(&partition, &key, value);)
        if (sm_span_equal(key, name))
            return true;
    return false;
}

/* Takes the next letter or digit off the front, or gives an empty span. */
static sm_span take_alphanumeric(sm_span *text)
{
    for (sm_span next; sm_span_take(text, SM_MAX(sm_utf8_character(*text), 1), 1, &next);)
        if (sm_utf8_is_alphanumeric(next))
            return next;
    return sm_span_of("");
}

/* Such names are cut, lose their punctuation, and may end in a number that keeps them apart, so the
 * fields go by their order. */
static const sm_field *find_cut_name(const sm_schema *schema, size_t position, sm_span name)
{
    if (position >= schema->count)
        return NULL;
    sm_span kept = sm_span_of(schema->fields[position].name), stem = kept;
    while (stem.size && (unsigned)stem.data[stem.size - 1] - '0' < 10)
        stem.size--;
    stem.size =
        stem.size && stem.size < kept.size && stem.data[stem.size - 1] == '_' ? stem.size - 1 : kept.size;
    for (sm_span letter; (letter = take_alphanumeric(&stem)).size;)
        if (!sm_span_equal_any_case(letter, take_alphanumeric(&name)))
            return NULL;
    return &schema->fields[position];
}

/* `bound` counts the file's fields that have been taken. */
static sm_status bind_field(sm_verification *check, size_t index, const char *path, const sm_schema *schema,
                            sm_span partition, size_t *bound, sm_error *error)
{
    const sm_field *field = &check->schemas[SM_SIDE_SOURCE].fields[index];
    sm_digest_field *how = &check->digest.fields[index];
    sm_span name = sm_span_of(field->name);
    const sm_field *stored = sm_schema_lookup(schema, name);
    how->column = SM_DIGEST_NO_COLUMN;
    if (how->form >= SM_DIGEST_TEXT && find_in_partition(partition, name, &how->constant))
        return SM_OK;
    if (check->losses.loses_names && find_cut_name(schema, *bound, name))
        stored = &schema->fields[*bound];
    ++*bound;
    if (!stored)
        return sm_fail(error, SM_ERROR_MISMATCH, path, "it lacks the source's column %s%s", SM_EXCERPT(name),
                       check->recorded.settings.options.partition_by && !check->is_dataset
                           ? "; it is part of a dataset, so verify the whole folder"
                           : "");
    how->column = (size_t)(stored - schema->fields);
    bool is_comparable =
        how->form == SM_DIGEST_TEXT || how->form == choose_form(&check->losses, field, stored);
    bool needs_same_type =
        check->given.if_exists == SM_IF_EXISTS_VERIFY && !check->losses.loses_types &&
        how->form <= SM_DIGEST_TEXT && !(check->losses.loses_decimals && field->type == SM_TYPE_DECIMAL) &&
        field->type != SM_TYPE_UNKNOWN && !(check->losses.loses_nesting && sm_type_is_nested(field->type));
    if (needs_same_type ? stored->type == field->type : is_comparable)
        return SM_OK;
    return sm_fail(error, SM_ERROR_MISMATCH, path, "column %s is %s, but is %s in the source",
                   SM_EXCERPT(name), sm_type_name(stored->type), sm_type_name(field->type));
}

sm_status sm_verify_adopt_file(sm_verification *check, const char *path, const sm_schema *schema,
                               sm_span partition, sm_error *error)
{
    const sm_schema *expected = &check->schemas[SM_SIDE_SOURCE];
    if (!check->has_source) {
        char difference[256];
        if (check->given.flags & SM_ALL_LAYERS || check->losses.loses_types || check->losses.spells_values ||
            sm_schema_agrees(schema, &check->schemas[SM_SIDE_OUTPUT], difference, sizeof difference))
            return SM_OK;
        return sm_fail(error, SM_ERROR_MISMATCH, path,
                       "it does not agree with another file in the folder: %s; if they are separate layers, "
                       "pass --all-layers",
                       difference);
    }
    /* The rows will show whether such geometries are all null. */
    bool may_be_nulls = check->losses.loses_empty ||
                        (check->format->is_text && check->options[SM_SIDE_SOURCE].flags & SM_NO_GEOMETRY);
    if (schema->has_geometry != expected->has_geometry && !(schema->has_geometry && may_be_nulls))
        return sm_fail(error, SM_ERROR_MISMATCH, path, "it has %s geometry, but the source has %s",
                       schema->has_geometry ? "a" : "no", expected->has_geometry ? "one" : "none");
    size_t bound = 0;
    if (expected->has_geometry)
        SM_TRY(compare_crs(check, path, &schema->crs, error));
    for (size_t i = 0; i < expected->count; i++)
        SM_TRY(bind_field(check, i, path, schema, partition, &bound, error));
    for (size_t i = check->losses.needs_a_column ? SM_MAX(bound, 1) : 0; i < schema->count; i++)
        if (schema->fields[i].role != SM_ROLE_PRIMARY_KEY &&
            !sm_schema_lookup(expected, sm_span_of(schema->fields[i].name)))
            return sm_fail(error, SM_ERROR_MISMATCH, path, "it has a column %s, which the source lacks",
                           SM_EXCERPT(sm_span_of(schema->fields[i].name)));
    return SM_OK;
}
