/* Work that is shared among threads is all done, once, and in order where it has one. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/task_queue.h"
#include "random.h"

enum { TASKS = 3000 };

typedef struct {
    sm_task task;
    const sm_task_queue *queue;
    size_t number, effort, turn;
    size_t *turns_taken;
} numbered_task;

static void spin(size_t effort)
{
    for (volatile size_t i = 0; i < effort; i++)
        continue;
}

static void note_turn(sm_task *task)
{
    numbered_task *self = (numbered_task *)task;
    self->turn = (*self->turns_taken)++;
}

static void run_numbered(sm_task *task, size_t thread)
{
    (void)thread;
    numbered_task *self = (numbered_task *)task;
    spin(self->effort);
    sm_task_queue_take_turn(self->queue, task, note_turn);
}

static void take_turns(sm_budget *budget, sm_workers *workers, size_t capacity)
{
    sm_task_queue queue;
    sm_error error;
    uint64_t seed = capacity;
    size_t turns_taken = 0;
    assert_int_equal(sm_task_queue_open(&queue, budget, workers, capacity, sizeof(numbered_task),
                                        (sm_task){ .run = run_numbered }, &error),
                     SM_OK);
    for (size_t pushed = 0; pushed < TASKS || queue.count;) {
        if (pushed < TASKS && !sm_task_queue_is_full(&queue) && (!queue.count || random_below(&seed, 3))) {
            numbered_task *next = sm_task_queue_at(&queue, queue.count);
            next->queue = &queue;
            next->number = pushed++;
            next->effort = (size_t)random_below(&seed, 20000);
            next->turn = SIZE_MAX;
            next->turns_taken = &turns_taken;
            sm_task_queue_push(&queue, true);
        } else {
            const numbered_task *oldest = sm_task_queue_await(&queue);
            assert_int_equal(oldest->turn, oldest->number);
            sm_task_queue_pop(&queue);
        }
    }
    sm_task_queue_close(&queue, budget);
}

static void count_item(void *counts, size_t item, size_t thread)
{
    (void)thread;
    spin(2000);
    ((size_t *)counts)[item]++;
}

static void slots_take_their_turns_in_order_and_items_are_run_once(void **state)
{
    (void)state;
    for (size_t threads = 1; threads <= 5; threads += 2) {
        sm_budget budget = { 0 };
        sm_workers *workers;
        sm_error error;
        assert_int_equal(sm_workers_start(&budget, threads, &workers, &error), SM_OK);
        take_turns(&budget, workers, 1);
        take_turns(&budget, workers, 6);
        size_t counts[100] = { 0 };
        for (size_t items = 0; items <= SM_COUNT(counts); items++)
            sm_workers_for_each(workers, items, count_item, counts);
        for (size_t item = 0; item < SM_COUNT(counts); item++)
            assert_int_equal(counts[item], SM_COUNT(counts) - item);
        sm_workers_stop(workers);
        assert_int_equal(budget.used, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(
        slots_take_their_turns_in_order_and_items_are_run_once) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
