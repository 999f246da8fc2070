/* What the Python package cannot do through ctypes alone: answer the library's progress calls without taking
 * the GIL, notice a Ctrl-C that lands in a callback, and release an Arrow stream when no Python code may run.
 * _library.py is the other side. */
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "run/arrow/abi.h"
#include "shapemill.h"

/* Part of Python's stable ABI, which the interpreter supplies. Declaring it spares the build Python's
 * headers. */
void *PyCapsule_GetPointer(void *capsule, const char *name);
int PyGILState_Ensure(void);
void PyGILState_Release(int state);
void *PyObject_CallFunction(void *callable, const char *format, ...);
void Py_DecRef(void *object);
int PyErr_ExceptionMatches(void *type);
void PyErr_Clear(void);
void PyErr_WriteUnraisable(void *source);
extern void *PyExc_KeyboardInterrupt;

/* Progress is passed on at least this often, and at every such step. Each time costs a wait for the GIL. */
#define PROGRESS_SECONDS 0.1
#define PROGRESS_STEP 0.02

enum { WARNING, PROGRESS, TRANSFORMATION, OUTCOME };

typedef struct watch watch;

/* One call of the library. Python holds it, and so does a stream that the call opened. */
struct watch {
    atomic_int holds;
    atomic_bool is_cancelled;
    void *listener; /* A Python function. NULL once a stream is being released. */
    pid_t process;
    pthread_t caller;
    bool tells_progress;
    char phase[32];
    double told_at, told_fraction;
    sm_settings *settings;
    sm_report report;
    struct ArrowArrayStream stream;
};

/* An exception cannot pass through the library. So it cancels the job, which a stream's consumer then raises.
 */
static void tell(watch *self, int event, const void *subject, double number)
{
    if (!self->listener)
        return;
    int state = PyGILState_Ensure();
    void *result = PyObject_CallFunction(self->listener, "KiKd", (unsigned long long)(uintptr_t)self, event,
                                         (unsigned long long)(uintptr_t)subject, number);
    if (result) {
        Py_DecRef(result);
    } else {
        self->is_cancelled = true;
        if (!PyErr_ExceptionMatches(PyExc_KeyboardInterrupt))
            PyErr_WriteUnraisable(self->listener);
        PyErr_Clear();
    }
    PyGILState_Release(state);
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
    /* Only a stream runs on the caller's thread, where Python must get a turn to see a Ctrl-C. */
    if ((self->tells_progress || pthread_equal(pthread_self(), self->caller)) && is_news(self, progress))
        tell(self, PROGRESS, progress, 0);
    return !self->is_cancelled;
}

/* With settings whose callbacks lead to it. NULL when out of memory. */
SM_API watch *smpy_watch(void *listener, bool tells_progress)
{
    watch *self = malloc(sizeof *self);
    sm_settings *settings = self ? sm_settings_new() : NULL;
    if (!settings) {
        free(self);
        return NULL;
    }
    *self = (watch){ .holds = 1,
                     .listener = listener,
                     .process = getpid(),
                     .caller = pthread_self(),
                     .tells_progress = tells_progress,
                     .settings = settings,
                     .report = SM_REPORT_INIT };
    sm_options *options = sm_settings_options(settings);
    options->context = self;
    options->on_warning = on_warning;
    options->on_progress = on_progress;
    options->on_transformation = on_transformation;
    options->on_outcome = on_outcome;
    return self;
}

SM_API sm_settings *smpy_settings(watch *self)
{
    return self->settings;
}

SM_API void smpy_cancel(watch *self)
{
    self->is_cancelled = true;
}

SM_API sm_report *smpy_report(watch *self)
{
    return &self->report;
}

static void drop(watch *self)
{
    if (atomic_fetch_sub(&self->holds, 1) > 1)
        return;
    sm_settings_free(self->settings);
    free(self);
}

/* Python's hold is a capsule, since a __del__ method would swallow a Ctrl-C. */
SM_API void smpy_destroy_hold(void *capsule)
{
    drop(PyCapsule_GetPointer(capsule, NULL));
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
    self->listener = NULL; /* An exception may be under way, or the interpreter gone. */
    if (self->stream.release && self->process == getpid()) /* After a fork it would wait for lost threads. */
        self->stream.release(&self->stream);
    stream->release = NULL;
    drop(self);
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
