/* The one external sorter. A record is a key and a payload, both bytes. Keys compare as memcmp does, a
 * prefix first, and records with equal keys stay in the order they were added.
 *
 * Add every record, finish, then peek and take until none is left. All calls are for the job's own
 * thread. After a failure the sorter can only be closed. */
#ifndef SM_IO_SORTER_H
#define SM_IO_SORTER_H

#include "base/buffer.h"
#include "base/workers.h"
#include "io/journal.h"

typedef struct sm_sorter sm_sorter;

/* What the pointers lead to must outlive the sorter. */
typedef struct {
    sm_budget *budget;
    sm_workers *workers;
    size_t threads;
    size_t memory;      /* To hold at most, until sm_sorter_finish returns. At least 256 KiB. */
    const char *folder; /* For the spill file, which is made only if the records outgrow `memory`. */

    /* Optional: called often during long merges. Any status but SM_OK stops the sorter. */
    sm_status (*progress)(void *context, uint64_t records, double fraction, sm_error *error);
    /* Optional, for keys that depend on all the records: rewrites each key once, on any thread, during
     * sm_sorter_finish. This costs one more pass over the spill file. */
    void (*complete_key)(void *context, uint8_t *key, size_t size);
    void *context;

    /* Optional, for resuming: the spill file takes this path, and the journal vouches for its contents. */
    const char *spill_path;
    sm_journal *journal;
    size_t bookmark_size; /* See sm_sorter_add_packed. */
} sm_sorter_request;

/* A `spill_path` in `folder` that is the same each time for one output, and differs between outputs.
 * A new string, or NULL when out of memory. */
char *sm_sorter_spill_path(sm_budget *budget, const char *output, const char *folder);

/* Keeps what the journal vouches for. On failure `sorter` is NULL. */
sm_status sm_sorter_open(const sm_sorter_request *request, sm_sorter **sorter, sm_error *error);

/* Removes the spill file, unless `keep` is set and a later run can use it. `sorter` may be NULL. */
void sm_sorter_close(sm_sorter *sorter, bool keep);

/* Replaces the request's `memory`, before the first record is added. */
void sm_sorter_set_memory(sm_sorter *sorter, size_t memory);

/* For a sorter with no journal. */
sm_status sm_sorter_add(sm_sorter *sorter, sm_span key, sm_span payload, sm_error *error);

/* A packed record is the key's size and the payload's, each a u32, then the key and the payload. */
#define SM_RECORD_HEADER 8

/* Adds `count` records that were packed back to back, on any thread. `bookmark` is what the caller needs
 * to go on after them in a later run; NULL without a journal. */
sm_status sm_sorter_add_packed(sm_sorter *sorter, sm_span records, size_t count, const void *bookmark,
                               sm_error *error);

/* How many records are safe in the spill file. Unless that is 0, `bookmark` (which may be NULL)
 * receives the one that came with the last of them. */
uint64_t sm_sorter_saved(const sm_sorter *sorter, void *bookmark);

/* Ends the adding. From its return on, the sorter holds at most `memory`. A `bookmark` that is not NULL
 * replaces the last one. */
sm_status sm_sorter_finish(sm_sorter *sorter, size_t memory, const void *bookmark, sm_error *error);

/* Whether a record is left, and if so the size of its payload. */
bool sm_sorter_peek(const sm_sorter *sorter, size_t *payload_size);

/* The key of that record, which must be there. It lasts until the record is taken. */
sm_span sm_sorter_key(const sm_sorter *sorter);

/* Moves past that record, copying its payload to `into` unless that is NULL. */
sm_status sm_sorter_take(sm_sorter *sorter, void *into, sm_error *error);

/* Makes the next payload the content of `into`, which is left empty after the last. */
static inline sm_status sm_sorter_take_next(sm_sorter *sorter, sm_buffer *into, sm_error *error)
{
    size_t size;
    into->size = 0;
    if (!sm_sorter_peek(sorter, &size))
        return SM_OK;
    if (!sm_buffer_reserve(into, size))
        return sm_fail_memory(error);
    into->size = size;
    return sm_sorter_take(sorter, into->data, error);
}

#endif
