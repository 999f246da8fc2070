#include "base/workers.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>

/* The default of 8 MiB would count against a limit on address space. */
#define STACK_BYTES (512 * SM_KIB)

enum { TASK_DONE, TASK_QUEUED, TASK_RUNNING };

typedef struct {
    sm_workers *workers;
    size_t index;
    pthread_t id;
} worker;

struct sm_workers {
    sm_budget *budget;
    pthread_mutex_t lock;
    pthread_cond_t queued, finished;
    sm_task *head, **tail;
    bool stopping;
    size_t started;
    worker threads[];
};

/* Needs the lock. */
static void unqueue(sm_workers *workers, const sm_task *task)
{
    sm_task **link = &workers->head;
    while (*link != task)
        link = &(*link)->next;
    *link = task->next;
    if (!*link)
        workers->tail = link;
}

/* Needs the lock, and lets go of it meanwhile. */
static void run_queued(sm_workers *workers, sm_task *task, size_t thread)
{
    unqueue(workers, task);
    task->state = TASK_RUNNING;
    pthread_mutex_unlock(&workers->lock);
    task->run(task, thread);
    pthread_mutex_lock(&workers->lock);
    task->state = TASK_DONE;
    pthread_cond_signal(&workers->finished);
}

/* Needs the lock. Data that stays on one core stays in its cache, so the caller prefers the tasks that feed
 * it. The others leave those till last, and then take the one that it will need last. */
static sm_task *choose(const sm_workers *workers, bool for_caller)
{
    sm_task *last = NULL;
    for (sm_task *task = workers->head; task; last = task, task = task->next)
        if (task->feeds_caller == for_caller)
            return task;
    return for_caller ? workers->head : last;
}

static void *serve(void *argument)
{
    const worker *self = argument;
    sm_workers *workers = self->workers;
    pthread_mutex_lock(&workers->lock);
    while (!workers->stopping) {
        if (workers->head)
            run_queued(workers, choose(workers, false), self->index);
        else
            pthread_cond_wait(&workers->queued, &workers->lock);
    }
    pthread_mutex_unlock(&workers->lock);
    return NULL;
}

static int start_threads(sm_workers *workers, size_t count)
{
    pthread_attr_t attributes;
    int failure = pthread_attr_init(&attributes);
    if (failure)
        return failure;
    pthread_attr_setstacksize(&attributes, STACK_BYTES);

    /* Signals sent to the process should interrupt the caller's thread, which may be blocked on a pipe. */
    sigset_t blocked, before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGSEGV);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    while (workers->started < count && !failure) {
        worker *next = &workers->threads[workers->started];
        *next = (worker){ .workers = workers, .index = workers->started + 1 };
        failure = pthread_create(&next->id, &attributes, serve, next);
        workers->started += !failure;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return failure;
}

sm_status sm_workers_start(sm_budget *budget, size_t threads, sm_workers **started, sm_error *error)
{
    sm_workers *workers = *started = sm_alloc(budget, sizeof *workers + threads * sizeof(worker));
    if (!workers)
        return sm_fail_memory(error);
    workers->budget = budget;
    workers->tail = &workers->head;
    pthread_mutex_init(&workers->lock, NULL);
    pthread_cond_init(&workers->queued, NULL);
    pthread_cond_init(&workers->finished, NULL);
    int failure = start_threads(workers, threads - 1);
    if (!failure)
        return SM_OK;
    sm_workers_stop(workers);
    *started = NULL;
    errno = failure;
    return sm_fail_errno(error, NULL, "start a thread (try a lower --threads)");
}

void sm_workers_stop(sm_workers *workers)
{
    if (!workers)
        return;
    pthread_mutex_lock(&workers->lock);
    workers->stopping = true;
    pthread_cond_broadcast(&workers->queued);
    pthread_mutex_unlock(&workers->lock);
    for (size_t i = 0; i < workers->started; i++)
        pthread_join(workers->threads[i].id, NULL);
    pthread_cond_destroy(&workers->finished);
    pthread_cond_destroy(&workers->queued);
    pthread_mutex_destroy(&workers->lock);
    sm_free(workers->budget, workers);
}

void sm_workers_submit(sm_workers *workers, sm_task *task)
{
    pthread_mutex_lock(&workers->lock);
    task->state = TASK_QUEUED;
    task->next = NULL;
    *workers->tail = task;
    workers->tail = &task->next;
    pthread_mutex_unlock(&workers->lock);
    pthread_cond_signal(&workers->queued);
}

void sm_workers_wait(sm_workers *workers, sm_task *task)
{
    if (sm_task_done(task))
        return;
    pthread_mutex_lock(&workers->lock);
    while (task->state != TASK_DONE) {
        sm_task *next = task->state == TASK_QUEUED ? task : choose(workers, true);
        if (next)
            run_queued(workers, next, 0);
        else
            pthread_cond_wait(&workers->finished, &workers->lock);
    }
    pthread_mutex_unlock(&workers->lock);
}

void sm_workers_withdraw(sm_workers *workers, sm_task *task)
{
    if (sm_task_done(task))
        return;
    pthread_mutex_lock(&workers->lock);
    if (task->state == TASK_QUEUED) {
        unqueue(workers, task);
        task->state = TASK_DONE;
    }
    while (task->state != TASK_DONE)
        pthread_cond_wait(&workers->finished, &workers->lock);
    pthread_mutex_unlock(&workers->lock);
}

bool sm_task_done(const sm_task *task)
{
    return task->state == TASK_DONE;
}
