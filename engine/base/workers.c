#include "base/workers.h"

#include <errno.h>
#include <time.h>

#include "base/thread.h"

enum { TASK_DONE, TASK_QUEUED, TASK_RUNNING };

/* One call of sm_workers_for_each. */
typedef struct {
    sm_workers *workers;
    void (*run)(void *context, size_t item, size_t thread);
    void *context;
    size_t count;
    _Atomic size_t next;
} item_list;

/* One thread's share of that. */
typedef struct {
    sm_task task;
    item_list *items;
    uint64_t longest; /* The time of one item. */
} item_share;

typedef struct {
    sm_workers *workers;
    size_t index;
    pthread_t id;
    item_share share;
} worker;

struct sm_workers {
    sm_budget *budget;
    pthread_mutex_t lock;
    pthread_cond_t queued, finished;
    sm_task *head, **tail;
    bool stopping;
    size_t started;
    _Atomic size_t idle;

    bool is_timed;
    uint64_t began;         /* By the caller's clock. */
    uint64_t caller_spared; /* The caller's time on what other threads could have done. */
    _Atomic uint64_t others_time, ordered_time;
    worker threads[];
};

uint64_t sm_workers_clock(const sm_workers *workers)
{
    struct timespec now = { 0 };
    if (workers->is_timed)
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (uint64_t)now.tv_sec * 1000000000u + (uint64_t)now.tv_nsec;
}

void sm_workers_add_ordered(sm_workers *workers, uint64_t since)
{
    if (workers->is_timed)
        workers->ordered_time += sm_workers_clock(workers) - since;
}

void sm_workers_start_timing(sm_workers *workers)
{
    workers->is_timed = true;
    workers->began = sm_workers_clock(workers);
}

sm_cpu_times sm_workers_times(const sm_workers *workers)
{
    uint64_t caller = sm_workers_clock(workers) - workers->began;
    return (sm_cpu_times){ caller + workers->others_time,
                           SM_MAX(caller - workers->caller_spared, workers->ordered_time) };
}

static void run_timed(sm_workers *workers, sm_task *task, size_t thread)
{
    uint64_t began = sm_workers_clock(workers);
    task->run(task, thread);
    uint64_t time = sm_workers_clock(workers) - began;
    if (thread)
        workers->others_time += time;
    else
        workers->caller_spared += time;
    workers->ordered_time += task->is_ordered ? time : 0;
}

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
    run_timed(workers, task, thread);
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
        if (workers->head) {
            run_queued(workers, choose(workers, false), self->index);
            continue;
        }
        workers->idle++;
        pthread_cond_wait(&workers->queued, &workers->lock);
        workers->idle--;
    }
    pthread_mutex_unlock(&workers->lock);
    return NULL;
}

static int start_threads(sm_workers *workers, size_t count)
{
    int failure = 0;
    while (workers->started < count && !failure) {
        worker *next = &workers->threads[workers->started];
        *next = (worker){ .workers = workers, .index = workers->started + 1 };
        failure = sm_thread_start(&next->id, serve, next);
        workers->started += !failure;
    }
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

static void run_share(sm_task *task, size_t thread)
{
    item_share *share = (item_share *)task;
    item_list *items = share->items;
    uint64_t before = sm_workers_clock(items->workers);
    for (size_t item; (item = items->next++) < items->count;) {
        items->run(items->context, item, thread);
        uint64_t now = sm_workers_clock(items->workers);
        share->longest = SM_MAX(share->longest, now - before);
        before = now;
    }
}

void sm_workers_for_each(sm_workers *workers, size_t count,
                         void (*run)(void *context, size_t item, size_t thread), void *context)
{
    item_list items = { .workers = workers, .run = run, .context = context, .count = count };
    item_share own = { .task.run = run_share, .items = &items };
    size_t idle = workers->idle, helpers = count ? SM_MIN(idle, count - 1) : 0;
    for (size_t i = 0; i < helpers; i++) {
        workers->threads[i].share = own;
        sm_workers_submit(workers, &workers->threads[i].share.task);
    }
    run_timed(workers, &own.task, 0);
    for (size_t i = 0; i < helpers; i++) {
        sm_workers_withdraw(workers, &workers->threads[i].share.task);
        own.longest = SM_MAX(own.longest, workers->threads[i].share.longest);
    }
    workers->caller_spared -= own.longest; /* The caller has to wait that long, whoever runs it. */
}

bool sm_task_done(const sm_task *task)
{
    return task->state == TASK_DONE;
}
