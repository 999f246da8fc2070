/* Reading a plain table's rows without SQLite, whose cost for each value would be most of the job. */
#ifndef SM_GPKG_DIRECT_H
#define SM_GPKG_DIRECT_H

#include "gpkg/layer.h"
#include "gpkg/walk.h"

/* A zeroed one is closed. */
typedef struct {
    sm_walk walk;
    size_t
        *positions; /* In a record: the geometry if it is read, then the wanted fields. NULL while closed. */
    size_t count;   /* How many of a record's values have to be read. */
    size_t key;     /* The key's position, or SIZE_MAX if it is not wanted. */
    size_t *reals, real_count; /* Positions whose whole numbers SQLite stores as integers. */
} sm_gpkg_direct;

/* Stays closed unless a table's records are all that there is to its rows. Close it whatever the result. */
sm_status sm_gpkg_direct_open(sm_gpkg_direct *direct, sm_db *db, const sm_file *file,
                              const sm_gpkg_layer *layer, const sm_reader *reader, sm_error *error);
void sm_gpkg_direct_close(sm_gpkg_direct *direct, sm_budget *budget);

/* Appends the walk's current row. */
sm_status sm_gpkg_direct_pack(sm_gpkg_direct *direct, sm_buffer *rows, sm_error *error);

/* On any thread: moves past a packed row, and fills `count` cells. Returns false if the record is damaged. */
bool sm_gpkg_direct_unpack(const sm_gpkg_direct *direct, const uint8_t **at, sm_cell *cells);

#endif
