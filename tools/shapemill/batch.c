#include "batch.h"

#include "names.h"
#include "report.h"
#include "signals.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

bool is_batch(const arguments *parsed)
{
    const char *output = parsed->paths[parsed->path_count - 1];
    bool partitioned = parsed->options.partition_by || parsed->options.partition_size;
    return parsed->command == SM_CONVERT && !partitioned &&
           (ends_with_any_case(output, "/") || is_folder(output));
}

/* The shards of one input can share a folder. */
static char *new_output_path(const char *folder, const char *name, const sm_options *options)
{
    char shard[32] = "";
    if (options->shard_count)
        snprintf(shard, sizeof shard, "-%" PRIu32 "-of-%" PRIu32, options->shard_index, options->shard_count);
    return new_text("%s%s%s%s.%s", folder, ends_with_any_case(folder, "/") ? "" : "/", name, shard,
                    strcasecmp(options->to, "geojsonseq") == 0 ? "geojsonl" : options->to);
}

/* Each input has its own list: for roads, bad.csv becomes bad.roads.csv. */
static char *new_rejects_path(const char *rejects, const char *name)
{
    const char *dot = strrchr(rejects, '.');
    if (!dot || strchr(dot, '/'))
        dot = rejects + strlen(rejects);
    char *path = new_text("%.*s.%s%s", (int)(dot - rejects), rejects, name, dot);
    for (char *slash = path + (dot - rejects); (slash = strchr(slash, '/'));)
        *slash = '.';
    return path;
}

static void make_parent_folders(char *path)
{
    for (char *slash = path + 1; (slash = strchr(slash, '/')); slash++) {
        *slash = '\0';
        if (!is_folder(path) && mkdir(path, 0777) != 0 && errno != EEXIST)
            quit(EXIT_FAILURE, "%s: cannot make the folder: %s", path, strerror(errno));
        *slash = '/';
    }
}

static void convert_one(arguments settings, const char *name, task *job)
{
    char *rejects = settings.options.rejects ? new_rejects_path(settings.options.rejects, name) : NULL;
    settings.options.rejects = rejects;
    run_task(&settings, job);
    if (job->status == SM_OK && !settings.quiet)
        print_summary(SM_CONVERT, job);
    free(rejects);
}

int run_batch(const arguments *parsed)
{
    arguments settings = *parsed;
    const char *folder = parsed->paths[parsed->path_count - 1];
    if (!settings.options.to)
        settings.options.to = "parquet";
    if (!format_called(settings.options.to))
        quit(EXIT_USAGE, "--to takes parquet, gpkg, csv or geojsonseq, not '%s'", settings.options.to);
    for (size_t i = 0; i + 1 < parsed->path_count; i++) {
        if (strcmp(parsed->paths[i], "-") == 0)
            quit(EXIT_USAGE, "standard input has no name to give its output; make OUTPUT a file");
    }

    input_filter filter = { settings.options.from, folder, settings.options.to };
    input_list inputs = find_inputs(parsed->paths, parsed->path_count - 1, filter);
    text_list names = name_outputs(&inputs), outputs = { 0 };
    task *jobs = resize(NULL, names.count, sizeof *jobs);

    int status = EXIT_SUCCESS;
    for (size_t i = 0; i < names.count && status != EXIT_USAGE && !stop_requested(); i++) {
        text_list_add(&outputs, new_output_path(folder, names.items[i], &settings.options));
        make_parent_folders(outputs.items[i]);
        jobs[i] = (task){ .inputs = (const char *const *)&inputs.paths.items[i],
                          .input_count = 1,
                          .file = outputs.items[i] };
        convert_one(settings, names.items[i], &jobs[i]);
        if (jobs[i].status != SM_OK)
            status = jobs[i].bad_options ? EXIT_USAGE : EXIT_FAILURE;
    }
    if (!parsed->quiet && status != EXIT_USAGE)
        print_batch_table(jobs, outputs.count);

    for (size_t i = 0; i < outputs.count; i++)
        free_task(&jobs[i]);
    free(jobs);
    text_list_free(&outputs);
    text_list_free(&names);
    free_inputs(&inputs);
    return status;
}
