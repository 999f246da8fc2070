/* Tasks that are submitted in order, run on any thread, and taken back in the same order. For the job's own
 * thread. Each slot is a struct of the user's that starts with an sm_task, and is reused. */
#ifndef SM_BASE_TASK_QUEUE_H
#define SM_BASE_TASK_QUEUE_H

#include "base/workers.h"

/* A zeroed queue has no slots, and may be closed. */
typedef struct {
    sm_workers *workers;
    uint8_t *slots;
    size_t slot_size, capacity;
    size_t head, count; /* The slots in flight. */
} sm_task_queue;

/* The slots start zeroed, but for the task that each gets a copy of. */
sm_status sm_task_queue_open(sm_task_queue *queue, sm_budget *budget, sm_workers *workers, size_t capacity,
                             size_t slot_size, sm_task task, sm_error *error);

/* Position 0 is the oldest slot in flight, and position `count` the next one to fill. */
static inline void *sm_task_queue_at(const sm_task_queue *queue, size_t position)
{
    return queue->slots + (queue->head + position) % queue->capacity * queue->slot_size;
}

static inline bool sm_task_queue_is_full(const sm_task_queue *queue)
{
    return queue->count == queue->capacity;
}

/* Puts the next slot in flight. Unless it is to `run`, it counts as done. */
void sm_task_queue_push(sm_task_queue *queue, bool run);

/* For the end of every task of a queue, on its own thread: has `step` run on its slot once it has run on all
 * the slots before. Whichever thread is there last runs it, so none waits. By the time a slot and all before
 * it are done, it has had its turn. */
void sm_task_queue_take_turn(const sm_task_queue *queue, sm_task *task, void (*step)(sm_task *task));

/* Returns the oldest slot once its task is done. It stays in flight until it is popped. */
void *sm_task_queue_await(sm_task_queue *queue);
void sm_task_queue_pop(sm_task_queue *queue);

/* Leaves no task queued or running, and no slot in flight. */
void sm_task_queue_cancel(sm_task_queue *queue);

/* Cancel the queue, and free what its slots hold, first. */
void sm_task_queue_close(sm_task_queue *queue, sm_budget *budget);

#endif
