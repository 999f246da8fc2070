/* Tasks that are submitted in order, run on any thread, and taken back in the same order. For the job's own
 * thread. Each slot is a struct of the user's that starts with an sm_task, and is reused. */
#ifndef SM_BASE_TASK_RING_H
#define SM_BASE_TASK_RING_H

#include "base/workers.h"

/* A zeroed ring has no slots, and may be closed. */
typedef struct {
    sm_workers *workers;
    uint8_t *slots;
    size_t slot_size, capacity;
    size_t head, count; /* The slots in flight. */
} sm_task_ring;

/* The slots start zeroed, but for the task that each gets a copy of. */
sm_status sm_task_ring_open(sm_task_ring *ring, sm_budget *budget, sm_workers *workers, size_t capacity,
                            size_t slot_size, sm_task task, sm_error *error);

/* Place 0 is the oldest slot in flight, and place `count` the next one to fill. */
static inline void *sm_task_ring_at(const sm_task_ring *ring, size_t place)
{
    return ring->slots + (ring->head + place) % ring->capacity * ring->slot_size;
}

static inline bool sm_task_ring_is_full(const sm_task_ring *ring)
{
    return ring->count == ring->capacity;
}

/* Puts the next slot in flight. Unless it is to `run`, it counts as done. */
void sm_task_ring_push(sm_task_ring *ring, bool run);

/* For the end of every task of a ring, on its own thread: has `step` run on its slot once it has run on all
 * the slots before. Whichever thread is there last runs it, so none waits. By the time a slot and all before
 * it are done, it has had its turn. */
void sm_task_ring_take_turn(const sm_task_ring *ring, sm_task *task, void (*step)(sm_task *task));

/* Returns the oldest slot once its task is done. It stays in flight until it is popped. */
void *sm_task_ring_await(sm_task_ring *ring);
void sm_task_ring_pop(sm_task_ring *ring);

/* Leaves no task queued or running, and no slot in flight. */
void sm_task_ring_cancel(sm_task_ring *ring);

/* Cancel the ring, and free what its slots hold, first. */
void sm_task_ring_close(sm_task_ring *ring, sm_budget *budget);

#endif
