/* sm_verify: works out which tables a path holds, and which of the sources each one is to equal. */
#include "run/verify/verify.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/number.h"
#include "io/path.h"
#include "model/manifest.h"
#include "run/inputs/admission.h"
#include "run/inputs/find.h"
#include "run/inputs/names.h"
#include "run/verify/check.h"

typedef struct {
    sm_job *job;
    const sm_options *given;
    const char *path;
    sm_verified *totals;
    sm_input_list layers; /* Of the file at `path`. Empty for a folder, a pipe, or if one layer is named. */
} audit;

/* `source` may be NULL. */
static sm_verification check_of(const audit *all, sm_input output, const sm_source_request *source)
{
    return (sm_verification){ .job = all->job,
                              .given = *all->given,
                              .path = output.path,
                              .output = output,
                              .is_one_layer = all->layers.count > 1,
                              .has_source = source != NULL,
                              .source = source ? *source : (sm_source_request){ 0 } };
}

static sm_status run_check(const audit *all, sm_verification *check, sm_error *error)
{
    sm_status status = sm_verify_check(check, error);
    sm_counts_add(&all->totals->counts, &check->counts[check->has_source ? SM_SIDE_SOURCE : SM_SIDE_OUTPUT]);
    if (check->is_one_layer && all->totals->files) /* Its file has been counted. */
        return status;
    all->totals->files += check->files;
    all->totals->bytes += check->bytes;
    return status;
}

static sm_status verify_table(const audit *all, sm_input output, const sm_source_request *source,
                              sm_error *error)
{
    sm_verification check = check_of(all, output, source);
    sm_status status = sm_verify_prepare(&check, error);
    if (status == SM_OK)
        status = run_check(all, &check, error);
    sm_verify_free(&check);
    if (status != SM_OK && check.is_one_layer && output.layer) {
        sm_error alone = *error;
        (void)snprintf(error->cause, sizeof error->cause, "layer %s: %.400s",
                       SM_EXCERPT(sm_span_of(output.layer)), alone.cause);
    }
    return status;
}

/* ---- The tables of one file ---- */

static sm_status list_layers(audit *all, const char *format_name, sm_error *error)
{
    sm_input_query query = { .paths = &all->path, .count = 1, .from = format_name, .all_layers = true };
    const sm_container *root = sm_job_root_of(all->job, all->path);
    sm_member_facts facts;
    SM_TRY(root->ops->inspect(root, all->path, &facts, error));
    if (!facts.exists || sm_path_is_pipe(all->path) || sm_format_to_inspect(all->path, format_name))
        return SM_OK;
    return sm_input_list_find(&all->layers, all->job, &query, error);
}

static sm_status get_layer(const audit *all, size_t index, sm_buffer *storage, sm_input *layer,
                           sm_error *error)
{
    *layer = (sm_input){ .path = all->path };
    return all->layers.count ? sm_input_list_get(&all->layers, index, storage, layer, error) : SM_OK;
}

/* Both sides are mostly in the same order, so the search starts at `next`, after the last one found. */
static sm_status find_table(const audit *all, const char *name, size_t *next, sm_buffer *storage,
                            sm_input *table, sm_error *error)
{
    for (size_t tried = 0; tried < all->layers.count; tried++) {
        SM_TRY(get_layer(all, (*next)++ % all->layers.count, storage, table, error));
        if (table->failure || (table->table && sm_span_is(sm_span_of(table->table), name)))
            return SM_OK;
    }
    return sm_fail(
        error, SM_ERROR_MISMATCH, all->path,
        "it lacks the source's layer %s; if that has another name here, give it with --output-layer", name);
}

static sm_status match_each_table(const audit *all, sm_source_request source, sm_outputs *tables,
                                  sm_buffer *storage, sm_error *error)
{
    const sm_input_list *list = source.list;
    SM_TRY(sm_outputs_open_tables(tables, list, all->layers.format_count ? all->layers.formats[0] : NULL,
                                  error));
    for (size_t i = 0, next = 0; i < list->count; i++) {
        sm_input table;
        SM_TRY(sm_outputs_move(tables, i, all->given, error));
        SM_TRY(find_table(all, tables->output, &next, storage, &table, error));
        source.list = NULL;
        source.input = tables->input;
        source.is_one_of_many = true;
        SM_TRY(verify_table(all, table, &source, error));
    }
    if (all->layers.count > list->count &&
        !(all->given->layer && all->given->if_exists != SM_IF_EXISTS_VERIFY))
        return sm_fail(
            error, SM_ERROR_MISMATCH, all->path,
            "it has %zu layers, but the source has %zu; to check only some, name each with --layer",
            all->layers.count, list->count);
    return SM_OK;
}

static sm_status match_tables(const audit *all, const sm_source_request *source, sm_error *error)
{
    sm_buffer storage = sm_buffer_on(&all->job->budget);
    sm_outputs tables = { 0 };
    sm_status status = match_each_table(all, *source, &tables, &storage, error);
    sm_outputs_close(&tables);
    sm_buffer_free(&storage);
    return status;
}

sm_status sm_verify_against(sm_job *job, const sm_options *options, const char *path,
                            const sm_source_request *source, bool has_tables, sm_verified *verified,
                            sm_error *error)
{
    audit all = { .job = job, .given = options, .path = path, .totals = verified };
    if (!has_tables || sm_format_to_inspect(path, options->to))
        return verify_table(&all, (sm_input){ .path = path }, source, error);
    sm_status status = list_layers(&all, options->to, error);
    if (status == SM_OK)
        status = match_tables(&all, source, error);
    sm_input_list_free(&all.layers);
    return status;
}

/* ---- A folder with an output for each input ---- */

/* Sets the shard of `naming`, if the name ends as in "-K-of-N.parquet". */
static void read_shard(const char *path, sm_options *naming)
{
    const char *name = sm_path_name(path), *of = NULL;
    for (const char *at = name; (at = strstr(at, "-of-")); at++)
        of = at;
    if (!of)
        return;
    const char *start = of;
    while (start > name && start[-1] != '-')
        start--;
    int64_t index = 0, count = 0;
    if (sm_parse_int64(sm_span_of(start), &index) &&
        sm_parse_int64(sm_span_of(of + strlen("-of-")), &count) && index >= 0 && index < count &&
        count <= UINT32_MAX) {
        naming->shard_index = (uint32_t)index;
        naming->shard_count = (uint32_t)count;
    }
}

/* The outputs that a folder is to hold: for each input in a range, one for each shard in a range. */
typedef struct {
    size_t first, end;
    uint32_t first_shard, end_shard;
    sm_options naming; /* Its `shard_count` is 0 if the inputs were converted whole. */
    char extension[32];
} expected_outputs;

static sm_status find_output(const audit *all, sm_outputs *outputs, size_t index, const sm_options *naming,
                             bool *exists, sm_error *error)
{
    const sm_container *root = sm_job_root_of(all->job, all->path);
    sm_member_facts facts;
    SM_TRY(sm_outputs_move(outputs, index, naming, error));
    SM_TRY(root->ops->inspect(root, outputs->output, &facts, error));
    *exists = facts.exists;
    return SM_OK;
}

static sm_status find_any_output(const audit *all, sm_outputs *outputs, const sm_options *naming,
                                 bool *exists, sm_error *error)
{
    for (size_t i = 0; i < outputs->list->count && !*exists; i++)
        SM_TRY(find_output(all, outputs, i, naming, exists, error));
    return SM_OK;
}

/* As convert does, --shard takes a share of each input if it can, and else of the list of them. */
static sm_status expect_outputs(const audit *all, const sm_verification *first, sm_outputs *outputs,
                                expected_outputs *expected, bool *is_each_apart, sm_error *error)
{
    const sm_options *given = all->given;
    *expected = (expected_outputs){ .end = outputs->list->count, .end_shard = 1 };
    sm_input file;
    size_t stem;
    SM_TRY(sm_input_list_get(&first->files_in_folder, 0, &outputs->storage, &file, error));
    /* A format can have several extensions, and the outputs have the one that --to spelled. */
    expected->naming.to = given->to ? given->to : first->format->name;
    if (!given->to && sm_format_by_extension(file.path, &stem)) {
        (void)snprintf(expected->extension, sizeof expected->extension, "%s", file.path + stem + 1);
        expected->naming.to = expected->extension;
    }
    SM_TRY(find_any_output(all, outputs, &expected->naming, is_each_apart, error));
    if (*is_each_apart && given->shard_count && outputs->list->count > 1)
        return sm_input_list_shard(outputs->list, given, &expected->first, &expected->end, error);
    if (*is_each_apart)
        return SM_OK;
    SM_TRY(sm_input_list_get(&first->files_in_folder, 0, &outputs->storage, &file, error));
    read_shard(file.path, &expected->naming);
    if (expected->naming.shard_count)
        SM_TRY(find_any_output(all, outputs, &expected->naming, is_each_apart, error));
    expected->naming.shard_count = given->shard_count ? given->shard_count : expected->naming.shard_count;
    expected->first_shard = given->shard_index;
    expected->end_shard = given->shard_count ? given->shard_index + 1 : expected->naming.shard_count;
    return SM_OK;
}

static sm_status match_output(const audit *all, sm_outputs *outputs, size_t index, const sm_options *naming,
                              sm_error *error)
{
    bool exists;
    SM_TRY(find_output(all, outputs, index, naming, &exists, error));
    if (!exists) {
        bool may_be_shard = !all->given->shard_count && (naming->shard_count || !outputs->list->all_shard);
        return sm_fail(error, SM_ERROR_MISMATCH, outputs->output, "this output of %s is missing%s",
                       outputs->input.path,
                       may_be_shard ? "; if the folder is to hold only one shard, pass its --shard K/N" : "");
    }
    sm_options options = *all->given;
    if (naming->shard_count || outputs->list->count > 1) {
        options.shard_index = naming->shard_index;
        options.shard_count = naming->shard_count;
    }
    audit one = *all;
    one.given = &options;
    return verify_table(&one, (sm_input){ .path = outputs->output },
                        &(sm_source_request){ .input = outputs->input, .is_one_of_many = true }, error);
}

/* Leaves `is_each_apart` false, and checks nothing, unless some file in the folder is named after an input.
 */
static sm_status match_outputs(const audit *all, const sm_verification *first, sm_outputs *outputs,
                               bool *is_each_apart, sm_error *error)
{
    expected_outputs expected;
    SM_TRY(sm_outputs_open(outputs, first->source.list, all->path, error));
    SM_TRY(expect_outputs(all, first, outputs, &expected, is_each_apart, error));
    if (!*is_each_apart)
        return SM_OK;
    uint64_t files = first->files_in_folder.count, matched = 0;
    for (size_t i = expected.first; i < expected.end; i++)
        for (uint32_t shard = expected.first_shard; shard < expected.end_shard; shard++, matched++) {
            expected.naming.shard_index = shard;
            SM_TRY(match_output(all, outputs, i, &expected.naming, error));
        }
    if (files > matched && !all->given->shard_count) /* Other shards may share the folder. */
        return sm_fail(error, SM_ERROR_MISMATCH, all->path,
                       "it holds %" PRIu64 " %s files, but the sources account for %" PRIu64, files,
                       first->format->name, matched);
    return SM_OK;
}

/* ---- With sources ---- */

/* `first` is prepared, and has the list of sources. */
static sm_status compare(const audit *all, sm_verification *first, sm_error *error)
{
    sm_source_request *source = &first->source;
    if (first->is_one_layer)
        return match_tables(all, &(sm_source_request){ .list = source->list }, error);
    bool has_manifest = true, is_each_apart = false;
    if (first->is_dataset)
        SM_TRY(sm_manifest_exists(all->job, all->path, &has_manifest, error));
    sm_outputs outputs = { 0 };
    sm_buffer storage = sm_buffer_on(&all->job->budget);
    sm_status status = has_manifest ? SM_OK : match_outputs(all, first, &outputs, &is_each_apart, error);
    if (status == SM_OK && first->recorded.source_name && !first->is_dataset && source->list->count == 1) {
        status = sm_input_list_get(source->list, 0, &storage, &source->input, error);
        source->input.label = first->recorded.source_name;
        source->list = NULL;
    }
    if (status == SM_OK && !is_each_apart)
        status = run_check(all, first, error);
    sm_outputs_close(&outputs);
    sm_buffer_free(&storage);
    return status;
}

typedef struct {
    const char *const *paths;
    size_t count;
    sm_verification first; /* Of the first table, whose recorded options say how to list the sources. */
    sm_job job;
    sm_input_list list;
} sources;

/* Readers know the option that names a layer only as --layer. */
static sm_status blame_output_layer(const audit *all, sm_status status, sm_error *error)
{
    sm_error said = *error;
    const char *option = all->given->output_layer ? strstr(said.cause, "--layer ") : NULL;
    if (option)
        (void)snprintf(error->cause, sizeof error->cause, "%.*s--output%.400s",
                       (int)SM_MIN(option - said.cause, 100), said.cause, option + 1);
    return status;
}

static sm_status list_sources(const audit *all, sources *given, const sm_input_query *query, sm_error *error)
{
    sm_status status = sm_input_list_find(&given->list, &given->job, query, error);
    if (status == SM_ERROR_DATA && all->layers.count > 1 && all->given->layer) {
        sm_error said = *error;
        (void)snprintf(error->cause, sizeof error->cause,
                       "%.400s; --layer is for the source, and --output-layer names the layer to verify",
                       said.cause);
    }
    return status;
}

static sm_status list_and_compare(const audit *all, sources *given, sm_input output, sm_error *error)
{
    sm_verification *first = &given->first;
    *first = check_of(all, output, &(sm_source_request){ .list = &given->list });
    sm_status status = sm_verify_prepare(first, error);
    if (status != SM_OK)
        return blame_output_layer(all, status, error);
    sm_options *options = &first->options[SM_SIDE_SOURCE];
    bool has_layers = first->is_one_layer || first->tables > 1;
    if (has_layers && !(options->layer && strchr(options->layer, '\n')))
        options->flags |= SM_ALL_LAYERS;
    if (first->recorded.source_layer && !has_layers && !first->is_dataset && !all->given->layer) {
        options->layer = first->recorded.source_layer; /* It is one output of several. */
        options->flags &= ~(uint32_t)SM_ALL_LAYERS;
    }
    SM_TRY(sm_job_begin_parent(&given->job, options, all->job->file, false, error));
    given->job.parent = all->job;
    SM_TRY(sm_admit_paths(all->job, &given->paths, given->count, options->from, error));
    sm_input_query query = sm_input_query_of(&given->job, given->paths, given->count);
    query.output = all->path;
    query.output_format = first->format;
    SM_TRY(list_sources(all, given, &query, error));
    SM_TRY(compare(all, first, error));
    /* The report counts the other rows that are left out, but these are never read. */
    if (options->limit && all->totals->counts.rows_out >= options->limit)
        sm_job_warn(all->job,
                    "%s was made with --limit %" PRIu64 ", so any later rows of the source are left out",
                    all->path, options->limit);
    if (options->shard_count > 1)
        sm_job_warn(all->job, "%s is shard %" PRIu32 "/%" PRIu32 ", so the other shards' rows are left out",
                    all->path, options->shard_index, options->shard_count);
    return SM_OK;
}

static sm_status verify(audit *all, sources *given, sm_buffer *storage, sm_error *error)
{
    const sm_options *options = all->given;
    if (!all->path || (given->count && !given->paths))
        return sm_fail(error, SM_ERROR_USAGE, NULL, "there is no file to verify");
    const char *format_name = given->count || options->to ? options->to : options->from;
    SM_TRY(sm_admit_path(all->job, &all->path, format_name, error));
    bool names_one =
        given->count ? options->output_layer != NULL : options->layer && !strchr(options->layer, '\n');
    if (!names_one)
        SM_TRY(list_layers(all, format_name, error));
    for (size_t i = 0; i < SM_MAX(all->layers.count, 1); i++) {
        sm_input layer;
        SM_TRY(get_layer(all, i, storage, &layer, error));
        if (given->count)
            return list_and_compare(all, given, layer, error);
        SM_TRY(verify_table(all, layer, NULL, error));
    }
    return SM_OK;
}

sm_status sm_verify(const char *path, const char *const *source_paths, size_t source_count,
                    const sm_options *options, sm_report *report, sm_error *error)
{
    sm_error unread;
    error = error ? error : &unread;
    sm_options taken;
    SM_TRY(sm_report_check(report, error));
    SM_TRY(sm_options_take(&taken, options, error));
    if (!source_count && !taken.layer) /* With only one file, both options mean its layer. */
        taken.layer = taken.output_layer;
    sm_job job;
    sm_verified totals = { 0 };
    sources given = { .paths = source_paths, .count = source_count, .first.job = &job };
    audit all = { .job = &job, .given = &taken, .path = path, .totals = &totals };
    sm_buffer storage = sm_buffer_on(&job.budget);
    sm_status status = sm_job_begin_parent(&job, &taken, sm_is_url(path) ? NULL : path, false, error);
    if (status == SM_OK)
        status = verify(&all, &given, &storage, error);
    if (status == SM_OK)
        *error = (sm_error){ .offset = SM_NO_OFFSET };
    sm_report whole = SM_REPORT_INIT;
    sm_report_deliver(&whole, (sm_report){ .bytes_out = totals.bytes, .files_out = totals.files },
                      &totals.counts);
    sm_report_traffic(&job, &whole);
    sm_report_deliver(report, whole, &totals.counts);
    if (given.list.count || (path && !source_count && job.temp_dir))
        sm_outcome_deliver(&job, (sm_outcome){ .file = all.path, .report = &whole, .error = error },
                           &given.list, NULL);
    sm_input_list_free(&given.list);
    status = sm_job_end(&given.job, status, error);
    sm_verify_free(&given.first);
    sm_buffer_free(&storage);
    sm_input_list_free(&all.layers);
    return sm_job_end(&job, status, error);
}
