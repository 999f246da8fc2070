/* The pages of an SQLite file, walked from the root that its last byte names. Each record that can be read
 * must come back the same once it has been written again. */
#include <stdlib.h>

#include "gpkg/record.h"
#include "gpkg/walk.h"

#define COLUMNS 6

static void require(bool holds)
{
    if (!holds)
        abort();
}

static double number_of(const sm_cell *cell)
{
    return cell->tag == SM_CELL_REAL ? cell->real : (double)cell->integer;
}

static void try_record(sm_span stored, sm_budget *budget)
{
    sm_cell cells[COLUMNS], again[COLUMNS];
    if (!sm_db_record_read(stored, cells, COLUMNS))
        return;
    sm_buffer bytes = sm_buffer_on(budget);
    sm_db_record_writer record;
    require(sm_db_record_begin(&record, &bytes, SM_DB_RECORD_SIZE_ROOM + COLUMNS * SM_DB_RECORD_TYPE_ROOM));
    for (size_t i = 0; i < COLUMNS; i++)
        sm_db_record_add_cell(&record, &cells[i]);
    size_t start = sm_db_record_end(&record);
    require(sm_db_record_read((sm_span){ bytes.data + start, bytes.size - start }, again, COLUMNS));
    for (size_t i = 0; i < COLUMNS; i++) {
        if (cells[i].tag == SM_CELL_REAL)
            require(number_of(&again[i]) == cells[i].real);
        else
            require(again[i].tag == cells[i].tag && sm_span_equal(again[i].bytes, cells[i].bytes));
        require(cells[i].tag != SM_CELL_INTEGER || again[i].integer == cells[i].integer);
    }
    sm_buffer_free(&bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    sm_budget budget = { 0 };
    sm_error error;
    sm_file file;
    require(sm_file_open_temporary(&file, &budget, "/tmp", &error) == SM_OK);
    require(sm_file_write_at(&file, 0, (sm_span){ data, size }, &error) == SM_OK);
    require(sm_file_inspect_again(&file, &error) == SM_OK);
    sm_walk walk;
    sm_buffer record = sm_buffer_on(&budget);
    bool has_row = sm_walk_open(&walk, &budget, &file, "in", data[size - 1], &error) == SM_OK;
    while (has_row && sm_walk_next(&walk, &has_row, &error) == SM_OK && has_row &&
           sm_walk_read(&walk, &record, &error) == SM_OK) {
        try_record(sm_buffer_span(&record), &budget);
        record.size = 0;
    }
    sm_buffer_free(&record);
    sm_walk_close(&walk);
    sm_file_close(&file);
    require(budget.used == 0);
    return 0;
}
