#ifdef SM_HAVE_SQLITE

#include "gpkg/search.h"

#include "gpkg/dataset.h"

#define SORTER_MEMORY (512 * SM_KIB)
#define FEW_ROWS 10000   /* So many are worth looking up, however small the table. */
#define MOST_SHARE 4     /* Past one row in this many, a scan is as quick. */
#define LEAST_TRIGGERS 6 /* As in GeoPackage 1.0. Later versions have more. */

/* Only its triggers keep an R-tree true. One with no entry may never have been filled. */
static sm_status can_trust(sm_db *db, const sm_gpkg_layer *layer, bool *answer, sm_error *error)
{
    int64_t triggers, has_entry;
    SM_TRY(sm_db_integer(db, &triggers, error,
                         "SELECT count(*) FROM " SM_GPKG_TRIGGERS " WHERE tbl_name = %Q "
                         "AND instr(lower(name), lower(%Q || '_')) = 1",
                         layer->table, layer->index));
    SM_TRY(sm_db_integer(db, &has_entry, error, "SELECT 1 FROM \"%w\" LIMIT 1", layer->index));
    *answer = triggers >= LEAST_TRIGGERS && has_entry;
    return SM_OK;
}

/* Stops once `room` is used up. */
static sm_status add_keys(sm_gpkg_search *search, sqlite3_stmt *query, const sm_box *box, uint64_t *room,
                          sm_error *error)
{
    const double sides[] = { box->xmin, box->ymin, box->xmax, box->ymax };
    sqlite3_reset(query);
    for (size_t i = 0; i < SM_COUNT(sides); i++)
        sqlite3_bind_double(query, (int)i + 1, sides[i]);
    for (; *room && !sm_box_is_empty(box); --*room) {
        bool has_row;
        SM_TRY(sm_db_step(search->db, query, &has_row, error));
        if (!has_row)
            break;
        int64_t key = sqlite3_column_int64(query, 0);
        uint64_t order = __builtin_bswap64((uint64_t)key ^ (uint64_t)1 << 63);
        SM_TRY(sm_sorter_add(search->keys, (sm_span){ (const uint8_t *)&order, sizeof order },
                             (sm_span){ (const uint8_t *)&key, sizeof key }, error));
    }
    return SM_OK;
}

static sm_status find_keys(sm_gpkg_search *search, const sm_gpkg_layer *layer, const sm_region *region,
                           bool *has_all, sm_error *error)
{
    sm_job *job = search->db->job;
    bool is_trusted;
    SM_TRY(can_trust(search->db, layer, &is_trusted, error));
    if (!is_trusted)
        return SM_OK;
    sm_sorter_request request = { .budget = &job->budget,
                                  .workers = job->workers,
                                  .threads = job->plan.threads,
                                  .memory = SORTER_MEMORY,
                                  .folder = job->temp_dir };
    SM_TRY(sm_sorter_open(&request, &search->keys, error));
    sqlite3_stmt *query;
    SM_TRY(sm_db_prepare(search->db, &query, error,
                         "SELECT id FROM \"%w\" WHERE maxx >= ? AND maxy >= ? AND minx <= ? AND miny <= ?",
                         layer->index));
    uint64_t room = SM_MAX(((uint64_t)search->last_key - (uint64_t)search->next_key) / MOST_SHARE, FEW_ROWS);
    sm_status status = add_keys(search, query, &region->first, &room, error);
    if (status == SM_OK)
        status = add_keys(search, query, &region->second, &room, error);
    sqlite3_finalize(query);
    *has_all = status == SM_OK && room > 0;
    return *has_all ? sm_sorter_finish(search->keys, SORTER_MEMORY, NULL, error) : status;
}

sm_status sm_gpkg_search_open(sm_gpkg_search *search, sm_db *db, const sm_gpkg_layer *layer,
                              const sm_region *region, bool has_no_gaps, sm_error *error)
{
    search->db = db;
    if (!layer->index || !layer->key ||
        (!sm_box_is_empty(&layer->box) && sm_box_holds(&region->first, &layer->box)))
        return SM_OK;
    SM_TRY(sm_db_integer(db, &search->next_key, error, "SELECT min(\"%w\") FROM \"%w\"", layer->key,
                         layer->table));
    SM_TRY(sm_db_integer(db, &search->last_key, error, "SELECT max(\"%w\") FROM \"%w\"", layer->key,
                         layer->table));
    bool has_all = false;
    /* At the greatest key of all, `next_key` would overflow. */
    sm_status status =
        search->last_key < INT64_MAX ? find_keys(search, layer, region, &has_all, error) : SM_OK;
    if (!has_all) {
        sm_gpkg_search_close(search);
        return status == SM_ERROR_DATA ? SM_OK : status; /* The rows can be read without a damaged R-tree. */
    }
    if (has_no_gaps)
        return SM_OK;
    return sm_db_prepare(db, &search->counter, error,
                         "SELECT count(*) FROM \"%w\" WHERE \"%w\" >= ? AND \"%w\" < ?", layer->table,
                         layer->key, layer->key);
}

static sm_status count_rows_before(sm_gpkg_search *search, int64_t key, uint64_t *count, sm_error *error)
{
    *count = (uint64_t)key - (uint64_t)search->next_key;
    if (!search->counter || !*count)
        return SM_OK;
    bool has_row;
    sqlite3_reset(search->counter);
    sqlite3_bind_int64(search->counter, 1, search->next_key);
    sqlite3_bind_int64(search->counter, 2, key);
    SM_TRY(sm_db_step(search->db, search->counter, &has_row, error));
    *count = (uint64_t)sqlite3_column_int64(search->counter, 0);
    return SM_OK;
}

sm_status sm_gpkg_search_next(sm_gpkg_search *search, int64_t *key, uint64_t *passed, sm_error *error)
{
    size_t size;
    do { /* A row that meets both halves of the region is there twice. */
        *key = search->last_key + 1;
        if (sm_sorter_peek(search->keys, &size))
            SM_TRY(sm_sorter_take(search->keys, key, error));
    } while (*key < search->next_key);
    search->at_end = *key > search->last_key;
    SM_TRY(count_rows_before(search, search->at_end ? search->last_key + 1 : *key, passed, error));
    if (!search->at_end)
        search->next_key = *key + 1;
    return SM_OK;
}

void sm_gpkg_search_close(sm_gpkg_search *search)
{
    sqlite3_finalize(search->counter);
    sm_sorter_close(search->keys, false);
    *search = (sm_gpkg_search){ 0 };
}

#endif
