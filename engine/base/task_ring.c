#include "base/task_ring.h"

sm_status sm_task_ring_open(sm_task_ring *ring, sm_budget *budget, sm_workers *workers, size_t capacity,
                            size_t slot_size, sm_task task, sm_error *error)
{
    uint8_t *slots = sm_alloc_array(budget, capacity, slot_size);
    if (!slots)
        return sm_fail_memory(error);
    *ring =
        (sm_task_ring){ .workers = workers, .slots = slots, .slot_size = slot_size, .capacity = capacity };
    for (size_t i = 0; i < capacity; i++)
        *(sm_task *)sm_task_ring_at(ring, i) = task;
    return SM_OK;
}

void sm_task_ring_push(sm_task_ring *ring, bool run)
{
    sm_task *task = sm_task_ring_at(ring, ring->count++);
    if (run)
        sm_workers_submit(ring->workers, task);
}

void *sm_task_ring_await(sm_task_ring *ring)
{
    sm_task *oldest = sm_task_ring_at(ring, 0);
    sm_workers_wait(ring->workers, oldest);
    return oldest;
}

void sm_task_ring_pop(sm_task_ring *ring)
{
    /* An emptied ring fills the same slot again, whose buffers are still in cache. */
    if (--ring->count)
        ring->head = (ring->head + 1) % ring->capacity;
}

void sm_task_ring_cancel(sm_task_ring *ring)
{
    while (ring->count)
        sm_workers_withdraw(ring->workers, sm_task_ring_at(ring, --ring->count));
}

void sm_task_ring_close(sm_task_ring *ring, sm_budget *budget)
{
    sm_free(budget, ring->slots);
    *ring = (sm_task_ring){ 0 };
}
