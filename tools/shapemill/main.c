/* The shapemill command. It knows the library only through shapemill.h. */
#include "signals.h"
#include "task.h"

#include <stdlib.h>

int main(int argc, char **argv)
{
    /* Whole lines, so that commands sharing a log do not interleave within one. */
    static char error_buffer[BUFSIZ];
    setvbuf(stderr, error_buffer, _IOLBF, sizeof error_buffer);

    arguments parsed;
    parse_arguments(argc, argv, &parsed);
    catch_signals();
    int status = run_task(&parsed);
    free_arguments(&parsed);

    if (!flush_output())
        status = EXIT_FAILURE;
    obey_stop_request();
    return status;
}
