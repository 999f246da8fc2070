#include "gdb/rows.h"

#define INDEX_HEADER 16
#define WIDEST_OFFSET 6
#define LARGEST_BITMAP SM_MIB /* Four times what 32-bit ids need. */

#define LONGEST_RUN (64 * SM_KIB)
#define WIDEST_GAP                                                                                           \
    (8 * SM_KIB) /* Between two offsets of one run. Reading more would cost more than a call. */
#define LIKELY_ROW 512

static sm_status fail_damaged(const sm_gdb_rows *rows, const char *what, sm_error *error)
{
    return sm_fail(error, SM_ERROR_DATA, rows->index.path, "the file is damaged, as %s; " SM_GDB_REMEDY,
                   what);
}

static sm_status read_bitmap(sm_gdb_rows *rows, uint64_t offset, uint64_t size, sm_error *error)
{
    if (size > LARGEST_BITMAP)
        return fail_damaged(rows, "its map of blocks has an impossible size", error);
    if (!size)
        return SM_OK;
    if (!sm_buffer_reserve(&rows->bitmap, (size_t)size))
        return sm_fail_memory(error);
    rows->bitmap.size = (size_t)size;
    return sm_member_read(&rows->index, offset, rows->bitmap.data, rows->bitmap.size, error);
}

static bool bitmap_fits(const sm_gdb_rows *rows)
{
    uint64_t blocks = 0;
    for (size_t i = 0; i < rows->bitmap.size; i++)
        blocks += (uint64_t)__builtin_popcount(rows->bitmap.data[i]);
    return !rows->bitmap.size || blocks == rows->stored_blocks;
}

static sm_status read_trailer_3(sm_gdb_rows *rows, uint64_t offset, sm_error *error)
{
    uint8_t trailer[16];
    SM_TRY(sm_member_read(&rows->index, offset, trailer, sizeof trailer, error));
    SM_TRY(read_bitmap(rows, offset + sizeof trailer, 4 * (uint64_t)sm_load_u32(trailer), error));
    return bitmap_fits(rows) ? SM_OK : fail_damaged(rows, "its map does not match its blocks", error);
}

/* Of the ways in which 64-bit ids can be sparse, only the one for ids below 2^28 is understood. */
static sm_status read_trailer_4(sm_gdb_rows *rows, uint64_t offset, sm_error *error)
{
    enum { SECTION_SIZE = 32842, BITMAP_SIZE = 32768 };
    static const uint8_t known_start[6] = { 1, 0, 1 }, known_end[12] = { 1 };
    uint8_t trailer[12], start[22], end[sizeof known_end];
    SM_TRY(sm_member_read(&rows->index, offset, trailer, sizeof trailer, error));
    rows->highest_id = sm_load_u64(trailer);
    uint32_t size = sm_load_u32(trailer + 8);
    rows->lacks_ids = size != 0;
    if (size == SECTION_SIZE) {
        offset += sizeof trailer;
        SM_TRY(sm_member_read(&rows->index, offset, start, sizeof start, error));
        SM_TRY(read_bitmap(rows, offset + sizeof start, BITMAP_SIZE, error));
        SM_TRY(sm_member_read(&rows->index, offset + sizeof start + BITMAP_SIZE, end, sizeof end, error));
        rows->lacks_ids = memcmp(start, known_start, sizeof known_start) != 0 ||
                          memcmp(end, known_end, sizeof end) != 0 || !bitmap_fits(rows);
    }
    if (rows->lacks_ids)
        rows->bitmap.size = 0;
    return SM_OK;
}

static sm_status read_layout(sm_gdb_rows *rows, sm_error *error)
{
    uint8_t header[INDEX_HEADER];
    SM_TRY(sm_member_read(&rows->index, 0, header, sizeof header, error));
    uint32_t version = sm_load_u32(header), width = sm_load_u32(header + 12);
    rows->stored_blocks = version == 4 ? sm_load_u64(header + 4) : sm_load_u32(header + 4);
    rows->highest_id = sm_load_u32(header + 8);
    rows->offset_width = width;
    if ((version != 3 && version != 4) || width < 4 || width > WIDEST_OFFSET)
        return fail_damaged(rows, "its header is not that of a .gdbtablx", error);
    if (!rows->stored_blocks)
        return SM_OK;
    uint64_t trailer =
        INDEX_HEADER + SM_MIN(rows->stored_blocks, rows->index.size) * SM_GDB_BLOCK_SLOTS * width;
    SM_TRY(version == 3 ? read_trailer_3(rows, trailer, error) : read_trailer_4(rows, trailer, error));
    sm_member_rewind(&rows->index);
    return SM_OK;
}

sm_status sm_gdb_rows_open(sm_gdb_rows *rows, sm_job *job, sm_gdb_table *table, const sm_container *container,
                           const char *index, sm_error *error)
{
    sm_buffer empty = sm_buffer_on(&job->budget);
    *rows = (sm_gdb_rows){ .job = job, .table = table, .bitmap = empty, .run = empty };
    if (!index && table->live_rows)
        return sm_fail(error, SM_ERROR_DATA, table->data.path,
                       "its .gdbtablx is missing, and only that says which rows are live; " SM_GDB_REMEDY);
    if (!index)
        return SM_OK;
    if (!(rows->places = sm_alloc_array(&job->budget, SM_GDB_BLOCK_SLOTS, sizeof *rows->places)))
        return sm_fail_memory(error);
    SM_TRY(sm_container_open(container, index, table->data.space, &rows->index, error));
    return read_layout(rows, error);
}

static sm_status read_block(sm_gdb_rows *rows, sm_error *error)
{
    uint8_t offsets[SM_GDB_BLOCK_SLOTS * WIDEST_OFFSET + sizeof(uint64_t)] = { 0 };
    size_t width = rows->offset_width, size = SM_GDB_BLOCK_SLOTS * width, count = 0;
    SM_TRY(sm_member_read(&rows->index, INDEX_HEADER + rows->blocks_read++ * size, offsets, size, error));
    while (rows->bitmap.size && !(rows->bitmap.data[rows->next_block / 8] >> rows->next_block % 8 & 1))
        rows->next_block++;
    uint64_t id = rows->next_block++ * SM_GDB_BLOCK_SLOTS + 1, mask = ((uint64_t)1 << 8 * width) - 1;
    for (size_t at = 0; at < size && id <= rows->highest_id; at += width, id++) {
        rows->places[count] = (sm_gdb_place){ .offset = sm_load_u64(offsets + at) & mask, .id = id };
        count += rows->places[count].offset != 0;
    }
    rows->place_count = count;
    rows->next_place = 0;
    return SM_OK;
}

/* Leaves no place to take only after the last row. */
static sm_status find_places(sm_gdb_rows *rows, sm_error *error)
{
    while (rows->next_place == rows->place_count && rows->blocks_read < rows->stored_blocks)
        SM_TRY(read_block(rows, error));
    return SM_OK;
}

sm_status sm_gdb_rows_skip_to(sm_gdb_rows *rows, uint64_t count, sm_error *error)
{
    for (size_t step = 1; step && rows->count < count; rows->count += step) {
        SM_TRY(find_places(rows, error));
        step = (size_t)SM_MIN(rows->place_count - rows->next_place, count - rows->count);
        rows->next_place += step;
    }
    return SM_OK;
}

/* Where the rows are likely to end that closely follow the one at `offset`. */
static uint64_t end_of_run(const sm_gdb_rows *rows, uint64_t offset)
{
    uint64_t last = offset;
    for (size_t i = rows->next_place; i < rows->place_count && last - offset < LONGEST_RUN; i++) {
        if (rows->places[i].offset - last > WIDEST_GAP)
            break;
        last = rows->places[i].offset;
    }
    return last + LIKELY_ROW;
}

/* What has been read already is kept, so that rows in order never make a packed member go backwards. */
static sm_status read_run(sm_gdb_rows *rows, uint64_t offset, size_t size, sm_error *error)
{
    sm_buffer *run = &rows->run;
    uint64_t passed = offset - rows->run_offset;
    size_t kept = passed < run->size ? run->size - (size_t)passed : 0;
    if (kept)
        memmove(run->data, run->data + passed, kept);
    else
        sm_buffer_reset(run, 4 * LONGEST_RUN);
    run->size = kept;
    rows->run_offset = offset;
    uint64_t end = SM_MIN(SM_MAX(offset + size, end_of_run(rows, offset)), rows->table->data.size);
    size_t more = (size_t)(end - offset) - kept;
    uint8_t *to = sm_buffer_reserve(run, more);
    if (!to)
        return sm_fail_memory(error);
    SM_TRY(sm_member_read(&rows->table->data, offset + kept, to, more, error));
    run->size += more;
    return SM_OK;
}

/* The bytes must lie within the file. */
static inline sm_status view(sm_gdb_rows *rows, uint64_t offset, size_t size, const uint8_t **bytes,
                             sm_error *error)
{
    if (offset < rows->run_offset || offset + size > rows->run_offset + rows->run.size)
        SM_TRY(read_run(rows, offset, size, error));
    *bytes = rows->run.data + (offset - rows->run_offset);
    return SM_OK;
}

sm_status sm_gdb_rows_next(sm_gdb_rows *rows, sm_gdb_row *row, sm_error *error)
{
    const char *past_end = "the row lies past the table's end, so that is truncated or damaged";
    const uint64_t file_size = rows->table->data.size;
    const uint8_t *bytes;
    *row = (sm_gdb_row){ 0 };
    SM_TRY(find_places(rows, error));
    if (rows->next_place == rows->place_count)
        return SM_OK;
    row->place = rows->places[rows->next_place++];
    rows->count++;
    uint64_t offset = row->place.offset;
    if (offset + 4 > file_size) {
        row->fault = past_end;
        return SM_OK;
    }
    SM_TRY(view(rows, offset, 4, &bytes, error));
    uint32_t size = sm_load_u32(bytes);
    if (size > INT32_MAX || offset + 4 + size > file_size) {
        row->fault =
            size > INT32_MAX ? "the row is listed but marked deleted, so the table is damaged" : past_end;
        return SM_OK;
    }
    if ((rows->row_bytes += size) > 2 * file_size)
        return fail_damaged(rows, "its rows overlap", error);
    if (size > LONGEST_RUN)
        sm_job_note_feature(rows->job, size, rows->count);
    SM_TRY(view(rows, offset, 4 + (size_t)size, &bytes, error));
    row->bytes = (sm_span){ bytes + 4, size };
    return SM_OK;
}

void sm_gdb_rows_close(sm_gdb_rows *rows)
{
    sm_member_close(&rows->index);
    sm_buffer_free(&rows->bitmap);
    sm_buffer_free(&rows->run);
    if (rows->places)
        sm_free(&rows->job->budget, rows->places);
    *rows = (sm_gdb_rows){ 0 };
}
