#include "task.h"

#include "progress.h"
#include "signals.h"
#include "table.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef struct {
    const arguments *parsed;
    char *file; /* The output, or the file to verify or describe, without a URL's secrets. */
    progress_meter meter;
    bool shows_progress, shows_messages;
    double began;
    result next; /* Gathers the warnings until its outcome comes. */
    outcome_table table;
    bool has_failed, has_bad_options;
    bool cannot_print; /* What `head` or `info` gives. */
} watcher;

static double steady_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void on_warning(void *context, const char *message)
{
    watcher *watch = context;
    text_list_add(&watch->next.warnings, new_text("%s", message));
    progress_clear(&watch->meter);
    if (watch->shows_messages)
        complain("warning: %s", message);
}

static void on_transformation(void *context, const char *name, double accuracy_m)
{
    result *next = &((watcher *)context)->next;
    /* Each layer of an output reports its own. */
    for (size_t i = 0; i < next->transformations.count; i++)
        if (strcmp(next->transformations.items[i], name) == 0)
            return;
    text_list_add(&next->transformations, new_text("%s", name));
    next->accuracies = resize(next->accuracies, next->transformations.count, sizeof *next->accuracies);
    next->accuracies[next->transformations.count - 1] = accuracy_m;
}

static bool on_progress(void *context, const sm_progress *progress)
{
    watcher *watch = context;
    watch->meter.label = progress->file ? progress->file : watch->file;
    if (watch->shows_progress)
        progress_update(&watch->meter, progress, steady_seconds());
    return !stop_requested() && !watch->cannot_print;
}

static void print_text(void *context, const char *text, size_t size)
{
    watcher *watch = context;
    progress_clear(&watch->meter);
    fwrite(text, 1, size, stdout);
    watch->cannot_print = !flush_output();
}

/* COLUMNS, or else the terminal's. A file or a pipe gets every column. */
static size_t line_width(void)
{
    const char *named = getenv("COLUMNS");
    long columns = named ? strtol(named, NULL, 10) : 0;
    return (size_t)(columns > 0 ? columns : terminal_columns(stdout));
}

/* A reader that leaves early, as head(1) does, has seen all that it wants. */
static bool needs_no_message(const watcher *watch, const sm_outcome *outcome)
{
    const char *path = outcome->error->path;
    bool is_output = strcmp(path, outcome->file) == 0 || strcmp(path, "standard output") == 0;
    return watch->cannot_print || (outcome->error->os_errno == EPIPE && is_output);
}

static bool uses_pipe(const arguments *parsed)
{
    for (size_t i = 0; i < parsed->path_count; i++) {
        if (strcmp(parsed->paths[i], "-") == 0)
            return true;
    }
    return false;
}

static void record_failure(const arguments *parsed, const sm_error *error, result *done)
{
    char message[4 * sizeof *error];
    /* An interrupted system call fails in its own words, which would hide the cause. */
    done->is_interrupted = stop_requested();
    if (done->is_interrupted)
        done->error = new_text("interrupted%s", parsed->command == SM_CONVERT && !uses_pipe(parsed)
                                                    ? "; run the same command again to resume"
                                                    : "");
    else
        done->error = new_text("%s", sm_error_message(error, message, sizeof message));
}

static void free_result(result *done)
{
    free(done->error);
    free(done->accuracies);
    text_list_free(&done->warnings);
    text_list_free(&done->transformations);
    *done = (result){ 0 };
}

static void on_outcome(void *context, const sm_outcome *outcome)
{
    watcher *watch = context;
    const arguments *parsed = watch->parsed;
    result *done = &watch->next;
    done->outcome = outcome;
    done->seconds = steady_seconds() - watch->began;
    progress_clear(&watch->meter);
    if (outcome->error->status != SM_OK)
        record_failure(parsed, outcome->error, done);
    watch->has_failed |= done->error != NULL;
    watch->has_bad_options |=
        outcome->in_batch ? outcome->ends_batch : outcome->error->status == SM_ERROR_USAGE;
    if (done->error && watch->shows_messages && !needs_no_message(watch, outcome))
        complain("%s", done->error);
    if (parsed->json && parsed->command != SM_INFO)
        print_json_report(watch->shows_messages ? stdout : stderr, parsed->command, done);
    if (!done->error && watch->shows_progress)
        print_summary(parsed->command, done);
    if (outcome->in_batch && !parsed->quiet)
        add_to_table(&watch->table, done);
    free_result(done);
    watch->began = steady_seconds();
    watch->meter = progress_begin(stderr, watch->file, watch->began);
}

static sm_status call_library(watcher *watch, sm_error *error)
{
    const arguments *parsed = watch->parsed;
    const char *file = parsed->paths[parsed->path_count - 1];
    sm_options options = parsed->options;
    options.context = watch;
    options.on_warning = on_warning;
    options.on_progress = on_progress;
    options.on_transformation = on_transformation;
    options.on_outcome = on_outcome;
    if (parsed->command == SM_CONVERT)
        return sm_convert((const char *const *)parsed->paths, parsed->path_count - 1, file, &options, NULL,
                          error);
    if (parsed->command == SM_VERIFY)
        return sm_verify(file, (const char *const *)parsed->sources.items, parsed->sources.count, &options,
                         NULL, error);
    if (parsed->command == SM_INDEX)
        return sm_index(file, &options, error);
    if (parsed->command == SM_INFO)
        return sm_describe(file, parsed->json, &options, print_text, error);
    options.width = options.width ? options.width : line_width();
    return sm_head((const char *const *)parsed->paths, parsed->path_count, &options, print_text, error);
}

int run_task(const arguments *parsed)
{
    watcher watch = { .parsed = parsed,
                      .file = new_text("%s", parsed->paths[parsed->path_count - 1]),
                      .began = steady_seconds() };
    sm_hide_secrets(watch.file);
    watch.meter = progress_begin(stderr, watch.file, watch.began);
    /* Standard error holds the JSON alone when the data has standard output. */
    watch.shows_messages = !(parsed->json && parsed->command == SM_CONVERT && strcmp(watch.file, "-") == 0);
    watch.shows_progress = watch.shows_messages && !parsed->quiet;

    sm_error error = { 0 };
    sm_status status = call_library(&watch, &error);
    progress_clear(&watch.meter);
    if (status != SM_OK && !watch.has_failed) { /* It failed before it came to any output. */
        bool converts = parsed->command == SM_CONVERT;
        watch.next.given = converts ? parsed->paths : parsed->sources.items;
        size_t count = converts ? parsed->path_count - 1 : parsed->sources.count;
        for (size_t i = 0; i < count; i++)
            sm_hide_secrets(watch.next.given[i]);
        error.status = (int32_t)status;
        on_outcome(&watch, &(sm_outcome){ .file = watch.file,
                                          .input_count = count,
                                          .report = &(sm_report)SM_REPORT_INIT,
                                          .error = &error });
    }
    end_table(&watch.table, !watch.has_bad_options);
    free_result(&watch.next);
    free(watch.file);
    if (status == SM_OK)
        return EXIT_SUCCESS;
    return watch.has_bad_options ? EXIT_USAGE : EXIT_FAILURE;
}
