#include "task.h"

#include "progress.h"
#include "report.h"
#include "signals.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef struct {
    task *job;
    progress_meter meter;
    bool shows_progress, shows_messages;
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
    text_list_add(&watch->job->warnings, new_text("%s", message));
    progress_clear(&watch->meter);
    if (watch->shows_messages)
        complain("warning: %s", message);
}

static bool on_progress(void *context, const sm_progress *progress)
{
    watcher *watch = context;
    if (watch->shows_progress)
        progress_update(&watch->meter, progress, steady_seconds());
    return !stop_requested();
}

static void print_description(void *context, const char *text, size_t size)
{
    watcher *watch = context;
    progress_clear(&watch->meter);
    fwrite(text, 1, size, stdout);
}

static sm_status call_library(const arguments *parsed, const sm_options *options, task *job, sm_error *error)
{
    if (parsed->command == SM_CONVERT)
        return sm_convert(job->inputs, job->input_count, job->file, options, &job->report, error);
    if (parsed->command == SM_VERIFY)
        return sm_verify(job->file, job->inputs, job->input_count, options, &job->report, error);
    return sm_describe(job->file, parsed->json, options, print_description, error);
}

static bool uses_pipe(const task *job)
{
    for (size_t i = 0; i < job->input_count; i++) {
        if (strcmp(job->inputs[i], "-") == 0)
            return true;
    }
    return strcmp(job->file, "-") == 0;
}

static void record_failure(const arguments *parsed, const sm_error *error, task *job)
{
    /* An interrupted system call fails in its own words, which would hide the cause. */
    if (stop_requested()) {
        bool resumable = parsed->command == SM_CONVERT && !uses_pipe(job);
        job->status = SM_CANCELLED;
        job->error = new_text("interrupted%s", resumable ? "; run the same command again to resume" : "");
        return;
    }
    char message[4 * sizeof *error];
    job->error = new_text("%s", sm_error_message(error, message, sizeof message));
    job->bad_options = job->status == SM_ERROR_USAGE && (!*error->path || !strcmp(error->path, job->file));
}

bool json_has_stderr(const arguments *parsed, const task *job)
{
    return parsed->json && parsed->command == SM_CONVERT && strcmp(job->file, "-") == 0;
}

void run_task(const arguments *parsed, task *job)
{
    double began = steady_seconds();
    watcher watch = { .job = job, .meter = progress_begin(stderr, job->file, began) };
    watch.shows_messages = !json_has_stderr(parsed, job);
    watch.shows_progress = watch.shows_messages && !parsed->quiet;

    sm_options options = parsed->options;
    options.context = &watch;
    options.on_warning = on_warning;
    options.on_progress = on_progress;

    sm_error error = { 0 };
    job->report = (sm_report)SM_REPORT_INIT;
    job->status = call_library(parsed, &options, job, &error);
    job->seconds = steady_seconds() - began;
    progress_clear(&watch.meter);

    if (job->status != SM_OK)
        record_failure(parsed, &error, job);
    if (job->error && watch.shows_messages)
        complain("%s", job->error);
    if (parsed->json && parsed->command != SM_INFO)
        print_json_report(watch.shows_messages ? stdout : stderr, parsed->command, job);
}

void free_task(task *job)
{
    free(job->error);
    text_list_free(&job->warnings);
}
