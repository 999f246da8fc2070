/* Converts one file, with progress and warnings.
 *
 *     cc convert.c $(pkg-config --cflags --libs shapemill) -o convert
 *     ./convert roads.shp roads.parquet
 */
#include <inttypes.h>
#include <stdio.h>

#include <shapemill.h>

static void show_warning(void *context, const char *message)
{
    fprintf(context, "warning: %s\n", message);
}

static bool show_progress(void *context, const sm_progress *progress)
{
    fprintf(context, "%s: %" PRIu64 " rows\r", progress->phase, progress->rows);
    return true; /* False would cancel. */
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fprintf(stderr, "usage: %s INPUT OUTPUT\n", argv[0]);
        return 2;
    }
    sm_options options = SM_OPTIONS_INIT;
    options.memory = (uint64_t)32 << 20;
    options.context = stderr;
    options.on_warning = show_warning;
    options.on_progress = show_progress;

    const char *inputs[] = { argv[1] };
    sm_report report = SM_REPORT_INIT;
    sm_error error;
    if (sm_convert(inputs, 1, argv[2], &options, &report, &error) != SM_OK) {
        char message[1024];
        fprintf(stderr, "%s\n", sm_error_message(&error, message, sizeof message));
        return 1;
    }
    printf("%" PRIu64 " rows in %" PRIu64 " bytes\n", report.rows_out, report.bytes_out);
    for (size_t i = 0; sm_repair_phrase(i); i++) {
        if (report.repairs[i])
            printf("%" PRIu64 " %s\n", report.repairs[i], sm_repair_phrase(i));
    }
    return 0;
}
