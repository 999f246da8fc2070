/* What the tiler keeps on disk until the archive is whole: each layer's rows and description, and then the
 * directory entries and summary of each finished zoom. It is a journal of its own, as the layers of one
 * archive are written by separate jobs, and a later run goes on from whatever is sound in it. */
#ifndef SM_PMTILES_WRITE_STORE_H
#define SM_PMTILES_WRITE_STORE_H

#include "io/journal.h"
#include "pmtiles/row.h"

/* Each entry's payload starts with one of these structs, and so with its tag. */
enum { SM_STORED_STAMP = 1, SM_STORED_ROWS, SM_STORED_LAYER, SM_STORED_ENTRIES, SM_STORED_ZOOM };

/* The archive's file starts with the same stamp until it is whole, which shows that the two belong together.
 */
typedef struct {
    uint64_t tag;
    int64_t stamp;
} sm_stored_stamp;

/* The rows follow. */
typedef struct {
    uint64_t tag, layer;
    sm_checkpoint checkpoint;      /* Of their batch. */
    uint64_t checkpoint_rows;      /* How many of the layer come before that. */
    sm_tile_statistics statistics; /* Of the layer so far. */
} sm_stored_rows;

/* Follows a layer's last rows. Then come its name, its `fields` for the metadata, its recorded options and
 * the name of each field, all of which end in a NUL. */
typedef struct {
    uint64_t tag;
    sm_tile_statistics statistics;
    uint64_t field_count;
} sm_stored_layer;

/* The sm_pmtiles_entry structs follow. */
typedef struct {
    uint64_t tag;
} sm_stored_entries;

/* The archive's tiles so far. */
typedef struct {
    uint64_t size, tiles, entries, blobs;
    uint64_t crc; /* Of their bytes. */
} sm_tile_totals;

typedef struct {
    uint64_t tag;
    sm_zoom summary;
    uint64_t level, is_highest;
    sm_tile_totals totals;
} sm_stored_zoom;

typedef struct {
    sm_tile_statistics statistics;
    char *name; /* It owns the text of the next three. */
    const char *fields_json, *recorded;
    const char **keys;
    size_t key_count;
} sm_tile_layer;

typedef struct {
    sm_budget *budget;
    sm_journal *journal;

    /* Set by sm_tile_store_load. */
    int64_t stamp;
    sm_buffer layer_list;
    size_t layer_count;
    sm_stored_rows last_rows;
    uint64_t stamp_end, layers_end, rows_end; /* Positions in the journal. */
    sm_stored_zoom zooms[SM_ZOOM_SLOTS];
    uint64_t zoom_ends[SM_ZOOM_SLOTS];
    size_t zoom_count;
} sm_tile_store;

static inline const sm_tile_layer *sm_tile_store_layer(const sm_tile_store *store, size_t index)
{
    return (const sm_tile_layer *)(const void *)store->layer_list.data + index;
}

/* Reads all of the journal, in place of what was loaded before. */
sm_status sm_tile_store_load(sm_tile_store *store, sm_error *error);

sm_status sm_tile_store_append(sm_tile_store *store, const void *payload, size_t size, sm_error *error);

/* Moves to the next entry with this tag, and gives what follows its struct; or NULL data after the last. */
sm_status sm_tile_store_next(const sm_tile_store *store, uint64_t tag, sm_journal_entry *entry, sm_span *rest,
                             sm_error *error);

void sm_tile_store_close(sm_tile_store *store, bool remove); /* A zeroed store may be closed. */

#endif
