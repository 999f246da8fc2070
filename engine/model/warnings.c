/* Says each thing once: a few examples of each kind of warning, and then how many more there were. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <xxhash.h>

#include "model/job.h"

#define LONGEST_WARNING 1024

static void deliver(const sm_job *job, const char *message)
{
    char safe[LONGEST_WARNING];
    if (job->options.on_warning)
        job->options.on_warning(job->options.context, sm_printable(sm_span_of(message), safe, sizeof safe));
}

/* Kinds past the last slot share it. */
static sm_warning_kind *kind_of(sm_job *job, const char *format)
{
    sm_warning_kind *kind = job->warnings;
    while (kind->format && kind->format != format && kind + 1 < job->warnings + SM_WARNING_KINDS)
        kind++;
    kind->format = format;
    return kind;
}

/* An input is opened several times, and warns each time. After some thousands, a few go uncounted. */
static bool is_first_time(sm_job *job, uint64_t hash)
{
    bool is_new = false;
    for (int probe = 0; probe < 3; probe++, hash >>= 21) {
        uint8_t *byte = &job->counted[hash / 8 % sizeof job->counted], bit = (uint8_t)(1 << hash % 8);
        is_new |= !(*byte & bit);
        *byte |= bit;
    }
    return is_new;
}

void sm_job_warn(sm_job *job, const char *format, ...)
{
    if (job->is_quiet || !job->options.on_warning)
        return;
    while (job->warns_for)
        job = job->warns_for;
    char message[LONGEST_WARNING];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    uint64_t hash = XXH3_64bits(message, strlen(message));
    sm_warning_kind *kind = kind_of(job, format);
    for (size_t i = 0; i < SM_MIN(kind->count, SM_WARNING_EXAMPLES); i++)
        if (kind->examples[i] == hash)
            return;
    if (kind->count < SM_WARNING_EXAMPLES) {
        kind->examples[kind->count++] = hash;
        deliver(job, message);
    } else if (is_first_time(job, hash)) {
        kind->count++;
        sm_printable(sm_span_of(message), kind->last, sizeof kind->last);
    }
}

void sm_job_sum_up_warnings(sm_job *job)
{
    enum { COUNTED_EXACTLY = 1000 };
    for (sm_warning_kind *kind = job->warnings; kind < job->warnings + SM_WARNING_KINDS; kind++) {
        if (kind->count <= SM_WARNING_EXAMPLES)
            continue;
        char message[LONGEST_WARNING];
        snprintf(message, sizeof message, "and %s%" PRIu64 " more like this: %s",
                 kind->count > COUNTED_EXACTLY ? "at least " : "", kind->count - SM_WARNING_EXAMPLES,
                 kind->last);
        deliver(job, message);
        kind->count = SM_WARNING_EXAMPLES;
    }
}
