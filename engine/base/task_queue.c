#include "base/task_queue.h"

sm_status sm_task_queue_open(sm_task_queue *queue, sm_budget *budget, sm_workers *workers, size_t capacity,
                             size_t slot_size, sm_task task, sm_error *error)
{
    uint8_t *slots = sm_alloc_array(budget, capacity, slot_size);
    if (!slots)
        return sm_fail_memory(error);
    *queue =
        (sm_task_queue){ .workers = workers, .slots = slots, .slot_size = slot_size, .capacity = capacity };
    for (size_t i = 0; i < capacity; i++)
        *(sm_task *)sm_task_queue_at(queue, i) = task;
    ((sm_task *)slots)->arrivals = 1;
    return SM_OK;
}

void sm_task_queue_push(sm_task_queue *queue, bool run)
{
    sm_task *task = sm_task_queue_at(queue, queue->count++);
    if (run)
        sm_workers_submit(queue->workers, task);
}

static sm_task *slot_after(const sm_task_queue *queue, sm_task *task)
{
    uint8_t *next = (uint8_t *)task + queue->slot_size;
    return (sm_task *)(next == queue->slots + queue->capacity * queue->slot_size ? queue->slots : next);
}

/* Two things arrive at a slot: the end of its task, and the turn. */
void sm_task_queue_take_turn(const sm_task_queue *queue, sm_task *task, void (*step)(sm_task *task))
{
    uint64_t began = sm_workers_clock(queue->workers);
    for (; task->arrivals++ == 1; task = slot_after(queue, task)) {
        task->arrivals = 0;
        step(task);
    }
    sm_workers_add_ordered(queue->workers, began);
}

void *sm_task_queue_await(sm_task_queue *queue)
{
    sm_task *oldest = sm_task_queue_at(queue, 0);
    sm_workers_wait(queue->workers, oldest);
    return oldest;
}

void sm_task_queue_pop(sm_task_queue *queue)
{
    /* An emptied queue fills the same slot again, whose buffers are still in cache. */
    if (--queue->count) {
        queue->head = (queue->head + 1) % queue->capacity;
        return;
    }
    sm_task *head = sm_task_queue_at(queue, 0);
    slot_after(queue, head)->arrivals = 0;
    head->arrivals = 1;
}

void sm_task_queue_cancel(sm_task_queue *queue)
{
    while (queue->count)
        sm_workers_withdraw(queue->workers, sm_task_queue_at(queue, --queue->count));
}

void sm_task_queue_close(sm_task_queue *queue, sm_budget *budget)
{
    sm_free(budget, queue->slots);
    *queue = (sm_task_queue){ 0 };
}
