/* What the Python package cannot do through ctypes alone: answer the library's progress calls without taking
 * the GIL, and release an Arrow stream when no Python code may run. _library.py is the other side. */
#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "run/arrow/abi.h"
#include "shapemill.h"

/* Part of Python's stable ABI, which the interpreter supplies. Declaring it spares the build Python's
 * headers. */
void *PyCapsule_GetPointer(void *capsule, const char *name);

/* Progress is passed on at least this often, and at every such step. Each time costs a wait for the GIL. */
#define PROGRESS_SECONDS 0.1
#define PROGRESS_STEP 0.02

enum { WARNING, PROGRESS, TRANSFORMATION, OUTCOME };

typedef struct watch watch;
typedef void listener(watch *from, int event, const void *subject, double number);

/* One call of the library. Python holds it, and so does a stream that the call opened. */
struct watch {
    atomic_int holds;
    atomic_bool is_cancelled;
    listener *tell; /* NULL once a stream is being released. */
    bool tells_progress;
    char phase[32];
    double told_at, told_fraction;
    sm_report report;
    struct ArrowArrayStream stream;
};

static void tell(watch *self, int event, const void *subject, double number)
{
    if (self->tell)
        self->tell(self, event, subject, number);
}

static void on_warning(void *context, const char *message)
{
    tell(context, WARNING, message, 0);
}

static void on_transformation(void *context, const char *name, double accuracy_m)
{
    tell(context, TRANSFORMATION, name, accuracy_m);
}

static void on_outcome(void *context, const sm_outcome *outcome)
{
    tell(context, OUTCOME, outcome, 0);
}

static bool is_news(watch *self, const sm_progress *progress)
{
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    double now = (double)clock.tv_sec + (double)clock.tv_nsec / 1e9;
    double step = fabs(progress->fraction - self->told_fraction);
    if (now - self->told_at < PROGRESS_SECONDS && step < PROGRESS_STEP &&
        !(step > 0 && progress->fraction >= 1) && strcmp(self->phase, progress->phase) == 0)
        return false;
    self->told_at = now;
    self->told_fraction = progress->fraction;
    snprintf(self->phase, sizeof self->phase, "%s", progress->phase);
    return true;
}

static bool on_progress(void *context, const sm_progress *progress)
{
    watch *self = context;
    if (self->tells_progress && is_news(self, progress))
        tell(self, PROGRESS, progress, 0);
    return !self->is_cancelled;
}

/* Points the callbacks of `options` at a new watch. NULL when out of memory. */
SM_API watch *smpy_watch(sm_options *options, listener *listen, bool tells_progress)
{
    watch *self = malloc(sizeof *self);
    if (!self)
        return NULL;
    *self = (watch){ .holds = 1, .tell = listen, .tells_progress = tells_progress, .report = SM_REPORT_INIT };
    options->context = self;
    options->on_warning = on_warning;
    options->on_progress = on_progress;
    options->on_transformation = on_transformation;
    options->on_outcome = on_outcome;
    return self;
}

SM_API void smpy_cancel(watch *self)
{
    self->is_cancelled = true;
}

SM_API sm_report *smpy_report(watch *self)
{
    return &self->report;
}

SM_API void smpy_drop(watch *self)
{
    if (atomic_fetch_sub(&self->holds, 1) == 1)
        free(self);
}

/* ---- The library's stream, wrapped so that it holds its watch ---- */

static struct ArrowArrayStream *inner(struct ArrowArrayStream *stream)
{
    return &((watch *)stream->private_data)->stream;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *into)
{
    return inner(stream)->get_schema(inner(stream), into);
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *into)
{
    return inner(stream)->get_next(inner(stream), into);
}

static const char *get_last_error(struct ArrowArrayStream *stream)
{
    return inner(stream)->get_last_error(inner(stream));
}

static void release(struct ArrowArrayStream *stream)
{
    watch *self = stream->private_data;
    self->tell = NULL; /* An exception may be under way, or the interpreter gone. */
    if (self->stream.release)
        self->stream.release(&self->stream);
    stream->release = NULL;
    smpy_drop(self);
}

/* For a capsule, which is made first so that an interruption cannot lose an open stream. NULL when out of
 * memory. */
SM_API struct ArrowArrayStream *smpy_new_stream(watch *self)
{
    struct ArrowArrayStream *stream = malloc(sizeof *stream);
    if (stream) {
        *stream = (struct ArrowArrayStream){ get_schema, get_next, get_last_error, release, self };
        self->holds++;
    }
    return stream;
}

SM_API sm_status smpy_open_stream(watch *self, const char *const *inputs, size_t count,
                                  const sm_options *options, sm_error *error)
{
    return sm_read_arrow(inputs, count, options, &self->stream, &self->report, error);
}

SM_API void smpy_destroy_capsule(void *capsule)
{
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, "arrow_array_stream");
    if (stream->release) /* No consumer took it. */
        stream->release(stream);
    free(stream);
}
