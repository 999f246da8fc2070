/* The job's threads. All that is ordered happens on the calling thread, in plain sequential code. It
 * hands pure work to the others as tasks, and takes the results back in the order it needs them. */
#ifndef SM_BASE_WORKERS_H
#define SM_BASE_WORKERS_H

#include "base/budget.h"

typedef struct sm_workers sm_workers;

/* Put one first in the struct that holds the task's input and result. A zeroed task counts as done. */
typedef struct sm_task sm_task;
struct sm_task {
    /* `thread` is below the job's thread count, for picking per-thread scratch. Must not wait on a task. */
    void (*run)(sm_task *task, size_t thread);
    bool feeds_caller;    /* The calling thread goes over all of its result. */
    bool is_ordered;      /* Such tasks run one after another, as a chain beside the calling thread. */
    _Atomic int arrivals; /* For sm_task_queue_take_turn. */
    sm_task *next;
    _Atomic int state;
};

/* `threads` includes the caller. With 1, each task runs when it is waited for. */
sm_status sm_workers_start(sm_budget *budget, size_t threads, sm_workers **workers, sm_error *error);

/* Every submitted task must have been waited for or withdrawn. `workers` may be NULL. */
void sm_workers_stop(sm_workers *workers);

/* Where work is timed: the thread's CPU clock, and a way to add the time since then to the chain of ordered
 * tasks. For any thread. */
uint64_t sm_workers_clock(const sm_workers *workers);
void sm_workers_add_ordered(sm_workers *workers, uint64_t since);

/* The rest are for the calling thread only. */
void sm_workers_submit(sm_workers *workers, sm_task *task);

/* Returns once `task` is done, running it or other queued tasks meanwhile. */
void sm_workers_wait(sm_workers *workers, sm_task *task);

/* For cleaning up: drops `task` if it has not started, else waits for it. */
void sm_workers_withdraw(sm_workers *workers, sm_task *task);

/* Calls `run` once for each item below `count`, sharing them with the threads that are idle. */
void sm_workers_for_each(sm_workers *workers, size_t count,
                         void (*run)(void *context, size_t item, size_t thread), void *context);

/* In nanoseconds. The chain is the longest work that has an order, which no number of cores would shorten. */
typedef struct {
    uint64_t total, chain;
} sm_cpu_times;

/* Times the work from here on, before any task is submitted. Each reading of a clock is a system call. */
void sm_workers_start_timing(sm_workers *workers);
sm_cpu_times sm_workers_times(const sm_workers *workers); /* Zeros if it is not timed. */

bool sm_task_done(const sm_task *task);

#endif
