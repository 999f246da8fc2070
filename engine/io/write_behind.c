#include "io/write_behind.h"

#include <unistd.h>

#include "base/system.h"
#include "base/thread.h"

/* The queue is one huge page where the system has them, which a disk takes in one transfer. */
#define QUEUE_BYTES SM_HUGE_PAGE
#define BLOCK_BYTES (QUEUE_BYTES / 4)
#define MOST_AT_ONCE (QUEUE_BYTES / 2) /* The other half is filled meanwhile. */
#define LEAST_BUDGET (24 * SM_MIB)     /* A smaller one is shared out to the last byte. */

struct sm_write_behind {
    const sm_file *file;
    int direct_fd;
    uint8_t *queue; /* A byte lies at its offset in the file, modulo the queue's size. */
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    uint64_t written, queued; /* Offsets in the file. */
    bool is_stopping;
    sm_status status;
    sm_error error;
};

static uint64_t round_down(uint64_t offset, size_t step)
{
    return offset - offset % step;
}

/* Direct I/O takes only whole blocks. If it fails, the ordinary way either works or tells why not. */
static sm_status write_range(sm_write_behind *behind, uint64_t start, size_t size, bool is_direct)
{
    sm_span bytes = { behind->queue + start % QUEUE_BYTES, size };
    if (is_direct && start % BLOCK_BYTES == 0 && size % BLOCK_BYTES == 0 &&
        pwrite(behind->direct_fd, bytes.data, size, (off_t)start) == (ssize_t)size)
        return SM_OK;
    SM_TRY(sm_file_write_at(behind->file, start, bytes, &behind->error));
    sm_file_start_writeback(behind->file, start, size);
    return SM_OK;
}

static void *serve(void *argument)
{
    sm_write_behind *behind = argument;
    pthread_mutex_lock(&behind->lock);
    while (behind->status == SM_OK && !(behind->is_stopping && behind->written == behind->queued)) {
        uint64_t start = behind->written;
        uint64_t end = behind->is_stopping ? behind->queued : round_down(behind->queued, BLOCK_BYTES);
        if (end <= start) {
            pthread_cond_wait(&behind->changed, &behind->lock);
            continue;
        }
        end = SM_MIN(end, round_down(start, MOST_AT_ONCE) + MOST_AT_ONCE);
        /* A full queue holds the job up, so then the page cache takes the excess. */
        bool is_direct = behind->queued - start < QUEUE_BYTES;
        pthread_mutex_unlock(&behind->lock);
        sm_status status = write_range(behind, start, (size_t)(end - start), is_direct);
        pthread_mutex_lock(&behind->lock);
        behind->status = status;
        behind->written = end;
        pthread_cond_broadcast(&behind->changed);
    }
    pthread_mutex_unlock(&behind->lock);
    return NULL;
}

static void release(sm_write_behind *behind)
{
    sm_budget *budget = behind->file->budget;
    if (behind->queue)
        sm_system_free(behind->queue, QUEUE_BYTES);
    pthread_cond_destroy(&behind->changed);
    pthread_mutex_destroy(&behind->lock);
    sm_free(budget, behind);
    sm_budget_give(budget, QUEUE_BYTES);
}

sm_write_behind *sm_write_behind_start(const sm_file *file, int direct_fd, uint64_t offset)
{
    sm_budget *budget = file->budget;
    bool has_room = !budget->limit || budget->limit >= SM_MAX(LEAST_BUDGET, budget->used + 2 * QUEUE_BYTES);
    if (!has_room || !sm_budget_take(budget, QUEUE_BYTES))
        return NULL;
    sm_write_behind *behind = sm_alloc(budget, sizeof *behind);
    if (!behind) {
        sm_budget_give(budget, QUEUE_BYTES);
        return NULL;
    }
    *behind = (sm_write_behind){ .file = file, .direct_fd = direct_fd, .written = offset, .queued = offset };
    pthread_mutex_init(&behind->lock, NULL);
    pthread_cond_init(&behind->changed, NULL);
    behind->queue = sm_system_allocate_huge(QUEUE_BYTES);
    if (behind->queue && sm_thread_start(&behind->thread, serve, behind) == 0)
        return behind;
    release(behind);
    return NULL;
}

sm_status sm_write_behind_add(sm_write_behind *behind, sm_span bytes, sm_error *error)
{
    pthread_mutex_lock(&behind->lock);
    while (bytes.size && behind->status == SM_OK) {
        uint64_t start = behind->queued;
        size_t room = QUEUE_BYTES - (size_t)(start - behind->written);
        if (!room) {
            pthread_cond_wait(&behind->changed, &behind->lock);
            continue;
        }
        size_t size = SM_MIN(SM_MIN(bytes.size, room), BLOCK_BYTES - (size_t)(start % BLOCK_BYTES));
        pthread_mutex_unlock(&behind->lock);
        memcpy(behind->queue + start % QUEUE_BYTES, bytes.data, size);
        bytes = (sm_span){ bytes.data + size, bytes.size - size };
        pthread_mutex_lock(&behind->lock);
        behind->queued += size;
        if (behind->queued % BLOCK_BYTES == 0)
            pthread_cond_broadcast(&behind->changed);
    }
    sm_status status = behind->status;
    pthread_mutex_unlock(&behind->lock);
    if (status != SM_OK)
        *error = behind->error;
    return status;
}

sm_status sm_write_behind_stop(sm_write_behind *behind, sm_error *error)
{
    if (!behind)
        return SM_OK;
    pthread_mutex_lock(&behind->lock);
    behind->is_stopping = true;
    pthread_cond_broadcast(&behind->changed);
    pthread_mutex_unlock(&behind->lock);
    pthread_join(behind->thread, NULL);
    sm_status status = behind->status;
    if (status != SM_OK)
        *error = behind->error;
    release(behind);
    return status;
}
