/* sm_convert and sm_write_arrow: find the inputs, and decide how many outputs they make. */
#include <xxhash.h>

#include "io/path.h"
#include "run/arrow/abi.h"
#include "run/arrow/import/reader.h"
#include "run/boundaries.h"
#include "run/convert/conversion.h"
#include "run/inputs/admission.h"
#include "run/inputs/agreement.h"
#include "run/inputs/find.h"
#include "run/partition/partition.h"
#include "run/sort/sort.h"

typedef struct {
    const char *const *paths;
    size_t path_count;
    bool fills_folder;
    sm_job job;
    sm_input_list list;
    sm_conversion run;
} command;

static sm_status pick_format(command *asked, sm_error *error)
{
    sm_conversion *run = &asked->run;
    const char *output = run->reading.output;
    if (sm_has_scheme(output))
        return sm_refuse_url(
            output,
            "a URL cannot be written; write to - with --to, and pipe that into a program that uploads it",
            error);
    run->partitioned = sm_partition_wanted(&run->options);
    if (run->partitioned)
        return sm_partition_format(&run->options, output, &run->reading.target, error);
    asked->fills_folder = output[strlen(output) - 1] == '/' ||
                          (strcmp(output, "-") != 0 && sm_path_inspect(output, NULL) == SM_PATH_FOLDER);
    if (asked->fills_folder && !run->options.to)
        run->options.to = SM_DEFAULT_FORMAT;
    return sm_format_for_output(output, run->options.to, &run->reading.target, error);
}

static sm_status check_paths(const command *asked, sm_error *error)
{
    for (size_t i = 0; i < asked->path_count; i++) {
        const char *path = asked->paths[i];
        const sm_format *format;
        if (!sm_path_is_pipe(path) && sm_path_same_file(path, asked->run.reading.output))
            return sm_fail(error, SM_ERROR_USAGE, path, "is both read and written; choose another name");
        sm_path_kind kind = sm_path_inspect(path, NULL);
        bool is_local_file = kind != SM_PATH_MISSING && kind != SM_PATH_FOLDER;
        if (asked->path_count == 1 && (is_local_file || sm_path_is_pipe(path)))
            SM_TRY(sm_format_for_input(path, asked->run.options.from, &format, error));
    }
    return SM_OK;
}

static sm_status begin_job(command *asked, sm_error *error)
{
    const sm_conversion *run = &asked->run;
    const char *output = run->reading.output;
    if (run->options.page && (run->partitioned || asked->fills_folder))
        return sm_fail(error, SM_ERROR_USAGE, output,
                       "--page shows one archive, so the output cannot be a folder");
    bool heavy = run->reading.target->needs_more_memory || sm_sort_wanted(&run->options);
    bool has_place =
        !sm_path_is_pipe(output) && (!asked->fills_folder || sm_path_inspect(output, NULL) == SM_PATH_FOLDER);
    return sm_job_begin_parent(&asked->job, &run->options, has_place ? output : NULL, heavy, error);
}

static sm_status find_inputs(command *asked, sm_error *error)
{
    const sm_conversion *run = &asked->run;
    const char *output = run->reading.output;
    SM_TRY(begin_job(asked, error));
    SM_TRY(sm_admit_paths(&asked->job, &asked->paths, asked->path_count, run->options.from, error));
    if (!asked->fills_folder)
        SM_TRY(check_paths(asked, error));
    sm_input_query query = sm_input_query_of(&asked->job, asked->paths, asked->path_count);
    query.output = output;
    query.output_format = asked->fills_folder ? run->reading.target : NULL;
    SM_TRY(sm_input_list_find(&asked->list, &asked->job, &query, error));
    asked->job.heavy |= asked->list.is_heavy;
    return SM_OK;
}

static uint64_t identify(const command *asked)
{
    uint64_t hash = sm_options_identity(&asked->run.options, asked->run.options.if_exists);
    for (size_t i = 0; i < asked->path_count; i++)
        hash = XXH3_64bits_withSeed(asked->paths[i], strlen(asked->paths[i]), hash);
    return hash;
}

static bool holds_tables(const sm_format *format)
{
    return format->holds_tables;
}

/* As in --output-layer gis. */
static bool names_only_schema(const sm_conversion *run)
{
    const char *dot = strchr(run->options.output_layer, '.');
    return run->reading.target->is_script && dot && !dot[1];
}

static void warn_of_single_output(command *asked)
{
    const sm_conversion *run = &asked->run;
    if (run->options.flags & SM_ONE_SCHEMA)
        sm_job_warn(&asked->job,
                    "--one-schema has no effect here; it is for an output in a folder for each input");
    if (run->has_tables && run->options.output_layer && !names_only_schema(run))
        sm_job_warn(&asked->job, "--output-layer has no effect here, as each table takes its layer's name");
    if (asked->list.has_layers && asked->list.count > 1 && !run->has_tables)
        sm_job_warn(
            &asked->job,
            "the %zu layers are merged into one table; to keep them apart, write to a folder, or to %s",
            asked->list.count, sm_format_names(holds_tables, (char[SM_FORMAT_NAMES_SIZE]){ 0 }));
}

static sm_status make_single_output(command *asked, sm_error *error)
{
    sm_conversion *run = &asked->run;
    run->has_tables = asked->list.has_layers && run->reading.target->holds_tables && !run->partitioned &&
                      (asked->list.count > 1 || !run->options.output_layer || names_only_schema(run));
    warn_of_single_output(asked);
    sm_status status = sm_conversion_run(run, &asked->job, error);
    if (status == SM_ERROR_MEMORY && asked->list.count == 1) /* The message names a record, so say whose. */
        sm_error_locate(error, sm_input_label(asked->paths[0]), 0);
    sm_report report = sm_conversion_report(run);
    sm_outcome_deliver(&asked->job,
                       (sm_outcome){ .file = run->reading.output, .report = &report, .error = error },
                       &asked->list, NULL);
    return status;
}

static sm_status convert(command *asked, const sm_options *options, sm_error *error)
{
    sm_conversion *run = &asked->run;
    SM_TRY(sm_options_take(&run->options, options, error));
    if (!asked->path_count || !run->reading.output || !*run->reading.output)
        return sm_fail(error, SM_ERROR_USAGE, NULL, "a conversion needs an input and an output");
    SM_TRY(pick_format(asked, error));
    SM_TRY(find_inputs(asked, error));
    run->reading.list = &asked->list;
    sm_warn_of_idle_options(&asked->list, &run->options, run->reading.target);
    if (!asked->fills_folder)
        return make_single_output(asked, error);
    uint64_t identity = identify(asked);
    SM_TRY(sm_boundaries_add_fingerprint(&asked->job, &identity, error));
    return sm_conversion_fill_folder(run, &asked->job, identity, error);
}

sm_status sm_convert(const char *const *inputs, size_t input_count, const char *output,
                     const sm_options *options, sm_report *report, sm_error *error)
{
    sm_error unread;
    error = error ? error : &unread;
    SM_TRY(sm_report_check(report, error));
    command asked = { .paths = inputs, .path_count = input_count, .run.reading.output = output };
    sm_status status = convert(&asked, options, error);
    sm_report_traffic(&asked.job, &asked.run.report);
    sm_report_deliver(report, asked.run.report, &asked.run.counts);
    sm_input_list_free(&asked.list);
    return sm_job_end(&asked.job, status, error);
}

static sm_status write_rows(command *asked, const sm_options *options, sm_error *error)
{
    sm_conversion *run = &asked->run;
    const char *output = run->reading.output;
    SM_TRY(sm_options_take(&run->options, options, error));
    if (!run->reading.rows || !output || !*output)
        return sm_fail(error, SM_ERROR_USAGE, NULL, "writing needs a stream and an output");
    if (run->options.layer || run->options.from || run->options.flags & SM_ALL_LAYERS)
        return sm_fail(
            error, SM_ERROR_USAGE, NULL,
            "--from, --layer and --all-layers are for reading files; to name the output's format or "
            "layer, pass --to or --output-layer");
    SM_TRY(pick_format(asked, error));
    if (asked->fills_folder)
        return sm_fail(
            error, SM_ERROR_USAGE, output,
            "is a folder; name a file in it, or split the rows with --partition-by or --partition-size");
    SM_TRY(begin_job(asked, error));
    SM_TRY(sm_input_list_begin(&asked->list, &asked->job, error));
    asked->list.formats[asked->list.format_count++] = &sm_arrow_input;
    sm_warn_of_idle_options(&asked->list, &run->options, run->reading.target);
    return make_single_output(asked, error);
}

sm_status sm_write_arrow(struct ArrowArrayStream *stream, const char *output, const sm_options *options,
                         sm_report *report, sm_error *error)
{
    sm_error unread;
    error = error ? error : &unread;
    command asked = { .run.reading = { .rows = stream,
                                       .rows_format = &sm_arrow_input,
                                       .input = { .path = "the rows", .label = "rows" },
                                       .output = output } };
    sm_status status = sm_report_check(report, error);
    if (status == SM_OK) {
        status = write_rows(&asked, options, error);
        sm_report_deliver(report, asked.run.report, &asked.run.counts);
    }
    if (stream && stream->release) /* No reader took it over. */
        stream->release(stream);
    sm_input_list_free(&asked.list);
    return sm_job_end(&asked.job, status, error);
}
