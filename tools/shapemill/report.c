#include "report.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

/* getrusage comes second because it counts the memory of the parent that we were forked from. */
static uint64_t peak_rss_bytes(void)
{
    uint64_t kib = 0;
    FILE *status = fopen("/proc/self/status", "r");
    if (status) {
        char line[128];
        while (kib == 0 && fgets(line, sizeof line, status)) {
            if (strncmp(line, "VmHWM:", 6) == 0)
                kib = strtoull(line + 6, NULL, 10);
        }
        fclose(status);
    }
    struct rusage usage;
    if (kib == 0 && getrusage(RUSAGE_SELF, &usage) == 0)
        kib = (uint64_t)usage.ru_maxrss;
    return kib * 1024;
}

static const char *outcome(const task *job)
{
    if (job->status == SM_OK)
        return job->report.kept_existing ? "kept" : "done";
    return job->status == SM_CANCELLED ? "interrupted" : "failed";
}

static void print_json_list(FILE *stream, const char *key, const char *const *items, size_t count)
{
    fprintf(stream, ", \"%s\": [", key);
    for (size_t i = 0; i < count; i++) {
        fputs(i ? ", " : "", stream);
        print_json_string(stream, items[i]);
    }
    fputc(']', stream);
}

void print_json_report(FILE *stream, command kind, const task *job)
{
    const sm_report *report = &job->report;
    fprintf(stream, "{\"status\": \"%s\", \"%s\": ", outcome(job), kind == SM_CONVERT ? "output" : "file");
    print_json_string(stream, job->file);
    print_json_list(stream, kind == SM_CONVERT ? "inputs" : "sources", job->inputs, job->input_count);

    const struct {
        const char *key;
        uint64_t value;
    } counts[] = {
        { "rows_in", report->rows_in },
        { "rows_out", report->rows_out },
        { "rows_skipped", report->rows_skipped },
        { "rows_deleted", report->rows_deleted },
        { "rows_filtered", report->rows_filtered },
        { "rows_incomplete", report->rows_incomplete },
        { "resumed_from", report->resumed_from },
        { "bytes_out", report->bytes_out },
        { "files_out", report->files_out },
        { "peak_rss_bytes", peak_rss_bytes() },
    };
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++)
        fprintf(stream, ", \"%s\": %" PRIu64, counts[i].key, counts[i].value);

    fprintf(stream, ", \"seconds\": %.3f, \"repairs\": {", job->seconds);
    const char *separator = "";
    for (size_t i = 0; sm_repair_key(i); i++) {
        if (report->repairs[i]) {
            fprintf(stream, "%s\"%s\": %" PRIu64, separator, sm_repair_key(i), report->repairs[i]);
            separator = ", ";
        }
    }
    fputc('}', stream);
    print_json_list(stream, "warnings", (const char *const *)job->warnings.items, job->warnings.count);
    if (job->error) {
        fputs(", \"error\": ", stream);
        print_json_string(stream, job->error);
    }
    fputs("}\n", stream);
    fflush(stream);
}

static void print_count_if_any(const char *before, uint64_t count, const char *after)
{
    if (count)
        fprintf(stderr, ", %s%s%s", before, count_figure(count).text, after);
}

static void print_repairs(const sm_report *report)
{
    for (size_t i = 0; sm_repair_key(i); i++) {
        if (report->repairs[i])
            fprintf(stderr, "  repaired: %s (%s)\n", sm_repair_phrase(i),
                    count_figure(report->repairs[i]).text);
    }
}

void print_summary(command kind, const task *job)
{
    const sm_report *report = &job->report;
    print_escaped(stderr, strcmp(job->file, "-") == 0 ? "standard output" : job->file);
    if (report->kept_existing) {
        fputs(": kept as it is\n", stderr);
        return;
    }
    fprintf(stderr, ": %s %s", count_figure(report->rows_out).text, report->rows_out == 1 ? "row" : "rows");
    if (kind == SM_VERIFY) {
        fprintf(stderr, ", %s, in %s\n", job->input_count ? "sound and equal to the source" : "sound",
                duration_figure(job->seconds).text);
        return;
    }
    print_count_if_any("", report->rows_skipped, " skipped");
    print_count_if_any("", report->rows_deleted, " marked deleted");
    print_count_if_any("", report->rows_filtered, " filtered out");
    print_count_if_any("", report->rows_incomplete, " incomplete");
    print_count_if_any("resumed from row ", report->resumed_from, "");
    print_count_if_any("", report->files_out > 1 ? report->files_out : 0, " files");
    fprintf(stderr, ", %s in %s, peak memory %.1f MiB\n", size_figure(report->bytes_out).text,
            duration_figure(job->seconds).text, (double)peak_rss_bytes() / (1 << 20));
    print_repairs(report);
}

static void print_row(int width, const char *name, const char *rows_in, const char *rows_out,
                      const char *skipped, const char *result)
{
    int padding = width - print_escaped(stderr, name);
    fprintf(stderr, "%*s %14s %14s %10s  %s\n", padding, "", rows_in, rows_out, skipped, result);
}

static void print_counts(int width, const char *name, const sm_report *report, const char *result)
{
    print_row(width, name, count_figure(report->rows_in).text, count_figure(report->rows_out).text,
              count_figure(report->rows_skipped).text, result);
}

static void print_note(const char *kind, const char *text)
{
    fprintf(stderr, "  %s: ", kind);
    print_escaped(stderr, text);
    fputc('\n', stderr);
}

static void print_notes(const task *job)
{
    bool repaired = false;
    for (size_t i = 0; i < SM_REPAIR_SLOTS; i++)
        repaired |= job->report.repairs[i] != 0;
    if (!repaired && !job->warnings.count && !job->error)
        return;
    fputc('\n', stderr);
    print_escaped(stderr, job->inputs[0]);
    fputc('\n', stderr);
    for (size_t i = 0; i < job->warnings.count; i++)
        print_note("warning", job->warnings.items[i]);
    if (job->error)
        print_note("error", job->error);
    else
        print_repairs(&job->report);
}

void print_batch_table(const task *jobs, size_t count)
{
    int width = (int)strlen("input");
    for (const task *job = jobs; job < jobs + count; job++) {
        int needed = print_escaped(NULL, job->inputs[0]);
        width = needed > width ? needed : width;
    }
    fputc('\n', stderr);
    print_row(width, "input", "rows in", "rows out", "skipped", "result");

    sm_report total = SM_REPORT_INIT;
    size_t kept = 0, failed = 0;
    for (const task *job = jobs; job < jobs + count; job++) {
        if (job->error || job->report.kept_existing) {
            print_row(width, job->inputs[0], "-", "-", "-", outcome(job));
            failed += job->error != NULL;
            kept += job->error == NULL;
            continue;
        }
        print_counts(width, job->inputs[0], &job->report, outcome(job));
        total.rows_in += job->report.rows_in;
        total.rows_out += job->report.rows_out;
        total.rows_skipped += job->report.rows_skipped;
    }
    char *result = new_text("%zu done, %zu kept, %zu failed", count - kept - failed, kept, failed);
    print_counts(width, "total", &total, result);
    free(result);
    for (const task *job = jobs; job < jobs + count; job++)
        print_notes(job);
}
