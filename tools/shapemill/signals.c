#include "signals.h"

#include "shapemill.h"

#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

/* A thread blocked on a silent pipe may never see the request. Dying is as safe as SIGKILL: it resumes. */
enum { GRACE_SECONDS = 2 };

static atomic_int stop_signal;

static void request_stop(int number)
{
    if (atomic_exchange(&stop_signal, number) == 0)
        alarm(GRACE_SECONDS);
}

static void end_grace(int number)
{
    if (!stop_signal) /* The alarm is someone else's. */
        stop_signal = number;
    obey_stop_request();
}

static void handle(int number, void (*handler)(int))
{
    struct sigaction action = { .sa_handler = handler }; /* Without SA_RESTART, to wake a blocked call. */
    sigaction(number, &action, NULL);
}

void catch_signals(void)
{
    handle(SIGINT, request_stop);
    handle(SIGTERM, request_stop);
    handle(SIGALRM, end_grace);
    /* A closed pipe and a file size limit become write errors, with a message. */
    handle(SIGPIPE, SIG_IGN);
    handle(SIGXFSZ, SIG_IGN);
    sm_catch_shrinking_inputs();
}

bool stop_requested(void)
{
    return stop_signal != 0;
}

void obey_stop_request(void)
{
    int number = stop_signal;
    if (number == 0)
        return;
    handle(number, SIG_DFL);
    raise(number);
    _exit(128 + number); /* A container's first process is not killed by its own signals. */
}
