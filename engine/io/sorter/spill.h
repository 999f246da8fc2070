/* The sorter's spill file: runs of packed records, and the journal entries that vouch for them. */
#ifndef SM_IO_SORTER_SPILL_H
#define SM_IO_SORTER_SPILL_H

#include "io/file.h"
#include "io/sorter.h"

/* Runs are written, and hashed, in blocks of this size. */
#define SM_RUN_BLOCK (64 * SM_KIB)

/* Stored in journals. */
typedef struct {
    uint64_t offset, room; /* Its part of the file, which is at least `size` long. */
    uint64_t size, hash;
    uint64_t first, count; /* Which records it holds, counted in the order they were added. */
    uint32_t longest_key;
    uint32_t sorted; /* 0 while its keys wait to be completed. */
} sm_run;

typedef struct {
    const sm_sorter_request *request;
    sm_file file;    /* Closed until there is something to spill. */
    sm_buffer table; /* The live runs, ordered by `first`. */
    uint64_t end;
    sm_buffer bookmark; /* The last one saved. */
    sm_buffer entry;
} sm_spill;

static inline size_t sm_record_size(const uint8_t *record)
{
    return SM_RECORD_HEADER + (size_t)sm_load_u32(record) + sm_load_u32(record + 4);
}

static inline sm_span sm_record_key(const uint8_t *record)
{
    return (sm_span){ record + SM_RECORD_HEADER, sm_load_u32(record) };
}

static inline int sm_key_compare(sm_span a, sm_span b)
{
    int order = memcmp(a.data, b.data, SM_MIN(a.size, b.size));
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

/* The eight bytes of `key` from `from` on, as a number that orders as they do. Zeros follow its end. */
static inline uint64_t sm_key_digits(sm_span key, size_t from)
{
    if (key.size >= from + 8)
        return __builtin_bswap64(sm_load_u64(key.data + from));
    uint64_t digits = 0;
    for (size_t i = from; i < key.size; i++)
        digits |= (uint64_t)key.data[i] << (56 - 8 * (i - from));
    return digits;
}

static inline sm_run *sm_spill_runs(const sm_spill *spill)
{
    return (sm_run *)(void *)spill->table.data;
}

static inline size_t sm_spill_count(const sm_spill *spill)
{
    return spill->table.size / sizeof(sm_run);
}

uint64_t sm_spill_records(const sm_spill *spill);

/* Keeps the runs that the journal vouches for and that are still sound. Close it whatever the result. */
sm_status sm_spill_open(sm_spill *spill, const sm_sorter_request *request, sm_error *error);
void sm_spill_close(sm_spill *spill, bool keep);

/* Gives `run` the next `room` bytes of the file. */
sm_status sm_spill_reserve(sm_spill *spill, sm_run *run, uint64_t room, sm_error *error);

/* Lists a run that has been written: after the others, or in place of those that held its records.
 * `bookmark` may be NULL. A run of no records saves only the bookmark. */
sm_status sm_spill_commit(sm_spill *spill, const sm_run *run, const void *bookmark, sm_error *error);

/* Gives the room of a run that was replaced back to the file system, if that can take it. */
void sm_spill_release(const sm_spill *spill, const sm_run *run);

/* Writes one run from front to back, on any thread. */
typedef struct {
    const sm_spill *spill;
    sm_run *run;
    uint8_t *block;
    size_t capacity, filled;
    uint64_t written;
} sm_run_writer;

/* Writes bytes that need no gathering: whole blocks, or the end of the run. */
sm_status sm_run_write_blocks(sm_run_writer *writer, sm_span bytes, sm_error *error);
sm_status sm_run_flush(sm_run_writer *writer, sm_error *error);

static inline sm_status sm_run_write(sm_run_writer *writer, const uint8_t *data, size_t size, sm_error *error)
{
    while (size > writer->capacity - writer->filled) {
        size_t amount = writer->capacity - writer->filled;
        memcpy(writer->block + writer->filled, data, amount);
        writer->filled += amount;
        SM_TRY(sm_run_flush(writer, error));
        data += amount;
        size -= amount;
    }
    memcpy(writer->block + writer->filled, data, size);
    writer->filled += size;
    return SM_OK;
}

#endif
