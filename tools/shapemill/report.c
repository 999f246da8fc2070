#include "report.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/system.h"

const char *result_word(const result *done)
{
    if (!done->error)
        return done->outcome->report->kept_existing ? "kept" : "done";
    return done->is_interrupted ? "interrupted" : "failed";
}

const char *result_input(const result *done, size_t index)
{
    const char *path = done->given ? done->given[index] : sm_outcome_input(done->outcome, index);
    return path ? path : "";
}

static void print_json_notes(FILE *stream, const result *done)
{
    fputs(", \"transformations\": [", stream);
    for (size_t i = 0; i < done->transformations.count; i++) {
        fputs(i ? ", {\"name\": " : "{\"name\": ", stream);
        print_json_string(stream, done->transformations.items[i]);
        fprintf(stream, done->accuracies[i] < 0 ? ", \"accuracy_m\": null}" : ", \"accuracy_m\": %g}",
                done->accuracies[i]);
    }
    fputs("], \"warnings\": [", stream);
    for (size_t i = 0; i < done->warnings.count; i++) {
        fputs(i ? ", " : "", stream);
        print_json_string(stream, done->warnings.items[i]);
    }
    fputc(']', stream);
}

void print_json_report(FILE *stream, command kind, const result *done)
{
    const sm_report *report = done->outcome->report;
    fprintf(stream, "{\"status\": \"%s\", \"%s\": ", result_word(done),
            kind == SM_CONVERT ? "output" : "file");
    print_json_string(stream, done->outcome->file);
    fprintf(stream, ", \"%s\": [", kind == SM_CONVERT ? "inputs" : "sources");
    for (size_t i = 0; i < done->outcome->input_count; i++) {
        fputs(i ? ", " : "", stream);
        print_json_string(stream, result_input(done, i));
    }
    fputc(']', stream);

    const struct {
        const char *key;
        uint64_t value;
    } counts[] = {
        { "rows_in", report->rows_in },
        { "rows_added", report->rows_added },
        { "rows_out", report->rows_out },
        { "rows_skipped", report->rows_skipped },
        { "rows_deleted", report->rows_deleted },
        { "rows_filtered", report->rows_filtered },
        { "rows_incomplete", report->rows_incomplete },
        { "other_relations", report->other_relations },
        { "resumed_from", report->resumed_from },
        { "bytes_out", report->bytes_out },
        { "files_out", report->files_out },
        { "bytes_fetched", report->bytes_fetched },
        { "requests", report->requests },
        { "peak_rss_bytes", sm_system_peak_memory() },
    };
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++)
        fprintf(stream, ", \"%s\": %" PRIu64, counts[i].key, counts[i].value);

    if (report->cpu_nanoseconds)
        fprintf(stream, ", \"cpu_seconds\": %.4f, \"chain_seconds\": %.4f",
                (double)report->cpu_nanoseconds / 1e9, (double)report->chain_nanoseconds / 1e9);
    fprintf(stream, ", \"seconds\": %.3f, \"repairs\": {", done->seconds);
    const char *separator = "";
    for (size_t i = 0; sm_repair_key(i); i++) {
        if (report->repairs[i]) {
            fprintf(stream, "%s\"%s\": %" PRIu64, separator, sm_repair_key(i), report->repairs[i]);
            separator = ", ";
        }
    }
    fputc('}', stream);
    for (size_t i = 0; i < report->zoom_count; i++)
        fprintf(stream,
                "%s{\"zoom\": %" PRIu64 ", \"features\": %" PRIu64 ", \"largest_tile_bytes\": %" PRIu64 "}%s",
                i ? ", " : ", \"zooms\": [", report->zooms[i].zoom, report->zooms[i].features,
                report->zooms[i].largest_tile_bytes, i + 1 < report->zoom_count ? "" : "]");
    if (*report->commonest_cause) {
        fputs(", \"commonest_cause\": ", stream);
        print_json_string(stream, report->commonest_cause);
    }
    print_json_notes(stream, done);
    if (done->error) {
        fputs(", \"error\": ", stream);
        print_json_string(stream, done->error);
    }
    fputs("}\n", stream);
    flush_output();
}

static void print_count_if_any(const char *before, uint64_t count, const char *after)
{
    if (count)
        fprintf(stderr, ", %s%s%s", before, count_figure(count).text, after);
}

void print_repairs(FILE *stream, const sm_report *report)
{
    for (size_t i = 0; sm_repair_key(i); i++) {
        if (report->repairs[i])
            fprintf(stream, "  repaired: %s (%s)\n", sm_repair_phrase(i),
                    count_figure(report->repairs[i]).text);
    }
}

static void print_transformations(const result *done)
{
    for (size_t i = 0; i < done->transformations.count; i++) {
        fputs("  reprojected: ", stderr);
        print_escaped(stderr, done->transformations.items[i]);
        double accuracy = done->accuracies[i];
        if (accuracy > 0)
            fprintf(stderr, " (accurate to %g m)\n", accuracy);
        else
            fputs(accuracy < 0 ? " (of unknown accuracy)\n" : " (exact)\n", stderr);
    }
}

/* `lead` comes before the first kind, if there is any. */
static void print_rows_left_out(const char *lead, const sm_report *report)
{
    const struct {
        uint64_t count;
        const char *words;
    } kinds[] = {
        { report->rows_skipped, "skipped" },
        { report->rows_deleted, "marked deleted" },
        { report->rows_filtered, "filtered out" },
        { report->rows_incomplete, "incomplete" },
        { report->other_relations, "other relations left out" },
    };
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        if (kinds[i].count) {
            fprintf(stderr, "%s%s %s", lead, count_figure(kinds[i].count).text, kinds[i].words);
            lead = ", ";
        }
    }
}

static void print_verdict(const result *done)
{
    bool has_source = done->outcome->input_count;
    fputs(has_source ? ", sound and equal to the source" : ", sound", stderr);
    print_rows_left_out(has_source ? " but for " : ", besides ", done->outcome->report);
    fprintf(stderr, ", in %s\n", duration_figure(done->seconds).text);
}

void print_summary(command kind, const result *done)
{
    const sm_report *report = done->outcome->report;
    print_escaped(stderr, strcmp(done->outcome->file, "-") == 0 ? "standard output" : done->outcome->file);
    if (report->kept_existing) {
        fputs(": kept as it is\n", stderr);
        return;
    }
    fprintf(stderr, ": %s %s", count_figure(report->rows_out).text, report->rows_out == 1 ? "row" : "rows");
    if (kind == SM_VERIFY) {
        print_verdict(done);
        return;
    }
    print_rows_left_out(", ", report);
    print_count_if_any("resumed from row ", report->resumed_from, "");
    print_count_if_any("", report->files_out > 1 ? report->files_out : 0, " files");
    if (report->requests)
        fprintf(stderr, ", %s fetched", size_figure(report->bytes_fetched).text);
    fprintf(stderr, ", %s in %s, peak memory %.1f MiB\n", size_figure(report->bytes_out).text,
            duration_figure(done->seconds).text, (double)sm_system_peak_memory() / (1 << 20));
    if (report->cpu_nanoseconds)
        fprintf(stderr, "  the longest chain of ordered work took %.0f%% of the CPU time\n",
                100 * (double)report->chain_nanoseconds / (double)report->cpu_nanoseconds);
    if (*report->commonest_cause) {
        fputs("  commonest cause of skipping: ", stderr);
        print_escaped(stderr, report->commonest_cause);
        fputc('\n', stderr);
    }
    if (report->zoom_count)
        fprintf(stderr, "  zooms %" PRIu64 " to %" PRIu64 "\n", report->zooms->zoom,
                report->zooms[report->zoom_count - 1].zoom);
    print_transformations(done);
    print_repairs(stderr, report);
}
