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
    ((sm_task *)slots)->arrivals = 1;
    return SM_OK;
}

void sm_task_ring_push(sm_task_ring *ring, bool run)
{
    sm_task *task = sm_task_ring_at(ring, ring->count++);
    if (run)
        sm_workers_submit(ring->workers, task);
}

static sm_task *slot_after(const sm_task_ring *ring, sm_task *task)
{
    uint8_t *next = (uint8_t *)task + ring->slot_size;
    return (sm_task *)(next == ring->slots + ring->capacity * ring->slot_size ? ring->slots : next);
}

/* Two things arrive at a slot: the end of its task, and the turn. */
void sm_task_ring_take_turn(const sm_task_ring *ring, sm_task *task, void (*step)(sm_task *task))
{
    uint64_t began = sm_workers_clock(ring->workers);
    for (; task->arrivals++ == 1; task = slot_after(ring, task)) {
        task->arrivals = 0;
        step(task);
    }
    sm_workers_add_ordered(ring->workers, began);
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
    if (--ring->count) {
        ring->head = (ring->head + 1) % ring->capacity;
        return;
    }
    sm_task *head = sm_task_ring_at(ring, 0);
    slot_after(ring, head)->arrivals = 0;
    head->arrivals = 1;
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
