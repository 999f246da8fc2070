/* The shapemill command. It knows the library only through shapemill.h. */
#include "batch.h"
#include "inputs.h"
#include "report.h"
#include "signals.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static int run_single(const arguments *parsed)
{
    const char *file = parsed->paths[parsed->path_count - 1];
    input_filter filter = { .from = parsed->options.from, .output = file };
    input_list inputs = parsed->command == SM_CONVERT
                            ? find_inputs(parsed->paths, parsed->path_count - 1, filter)
                            : find_inputs(parsed->sources.items, parsed->sources.count, filter);
    task job = { .inputs = (const char *const *)inputs.paths.items,
                 .input_count = inputs.paths.count,
                 .file = file };
    run_task(parsed, &job);
    if (job.status == SM_OK && parsed->command != SM_INFO && !parsed->quiet && !json_has_stderr(parsed, &job))
        print_summary(parsed->command, &job);

    int status = job.status == SM_OK            ? EXIT_SUCCESS
                 : job.status == SM_ERROR_USAGE ? EXIT_USAGE
                                                : EXIT_FAILURE;
    free_task(&job);
    free_inputs(&inputs);
    return status;
}

int main(int argc, char **argv)
{
    /* Whole lines, so that commands sharing a log do not interleave within one. */
    static char error_buffer[BUFSIZ];
    setvbuf(stderr, error_buffer, _IOLBF, sizeof error_buffer);

    arguments parsed;
    parse_arguments(argc, argv, &parsed);
    catch_signals();
    int status = is_batch(&parsed) ? run_batch(&parsed) : run_single(&parsed);
    free_arguments(&parsed);

    if (fflush(stdout) != 0 || ferror(stdout)) {
        if (errno != EPIPE)
            complain("cannot write to standard output: %s", strerror(errno));
        status = EXIT_FAILURE;
    }
    obey_stop_request();
    return status;
}
