#ifdef SM_HAVE_SQLITE

#include "gpkg/direct.h"

#include "gpkg/dataset.h"
#include "gpkg/record.h"

#define ROW_HEADER                                                                                           \
    (sizeof(int64_t) + sizeof(uint32_t)) /* A packed row's key, and the size of its record.                  \
                                          */

/* Gives 0 unless the text is UTF-8, the key is the row id, and no value is computed. An older row lacks the
 * columns that were added since, and takes their defaults. */
static sm_status find_root(sm_db *db, const char *table, int64_t *root, sm_error *error)
{
    int64_t is_plain;
    SM_TRY(sm_db_integer(
        db, &is_plain, error,
        "SELECT 1 FROM pragma_encoding WHERE encoding = 'UTF-8'"
        " AND NOT EXISTS (SELECT 1 FROM pragma_index_list(%Q) WHERE origin = 'pk')"
        " AND NOT EXISTS (SELECT 1 FROM pragma_table_xinfo(%Q) WHERE hidden OR dflt_value NOT NULL)",
        table, table));
    *root = 0;
    return is_plain ? sm_db_integer(db, root, error, "SELECT rootpage FROM " SM_GPKG_ROOTS " WHERE name = %Q",
                                    table)
                    : SM_OK;
}

static bool contains(const char *declared, const char *pattern)
{
    return sqlite3_strlike(pattern, declared, 0) == 0;
}

/* SQLite's rules for the affinity of a column, in their order. */
static bool has_real_affinity(const char *declared)
{
    if (contains(declared, "%INT%") || contains(declared, "%CHAR%") || contains(declared, "%CLOB%") ||
        contains(declared, "%TEXT%") || contains(declared, "%BLOB%"))
        return false;
    return contains(declared, "%REAL%") || contains(declared, "%FLOA%") || contains(declared, "%DOUB%");
}

static void add_column(sm_gpkg_direct *direct, sqlite3_stmt *all, size_t index, int position)
{
    const char *declared = sqlite3_column_decltype(all, position);
    direct->positions[index] = (size_t)position;
    direct->count = SM_MAX(direct->count, (size_t)position + 1);
    if (declared && has_real_affinity(declared))
        direct->reals[direct->real_count++] = (size_t)position;
}

/* The layer's fields are the table's columns, less the geometry. */
static sm_status find_columns(sm_gpkg_direct *direct, sm_db *db, const sm_gpkg_layer *layer,
                              const sm_reader *reader, sm_error *error)
{
    int64_t geometry = INT32_MAX;
    if (layer->geometry)
        SM_TRY(sm_db_integer(db, &geometry, error,
                             "SELECT cid FROM pragma_table_info(%Q) WHERE name = %Q COLLATE NOCASE",
                             layer->table, layer->geometry));
    sqlite3_stmt *all;
    SM_TRY(sm_db_prepare(db, &all, error, "SELECT * FROM \"%w\"", layer->table));
    size_t index = 0;
    if (reader->schema.has_geometry)
        add_column(direct, all, index++, (int)geometry);
    for (size_t i = 0; i < reader->wanted->count; i++, index++) {
        int32_t origin = reader->wanted->fields[i].origin;
        add_column(direct, all, index, origin + (origin >= geometry));
        if (layer->fields.fields[origin].role == SM_ROLE_PRIMARY_KEY)
            direct->key = direct->positions[index];
    }
    sqlite3_finalize(all);
    return SM_OK;
}

sm_status sm_gpkg_direct_open(sm_gpkg_direct *direct, sm_db *db, const sm_file *file,
                              const sm_gpkg_layer *layer, const sm_reader *reader, sm_error *error)
{
    sm_budget *budget = &db->job->budget;
    int64_t root = 0;
    if (layer->key)
        SM_TRY(find_root(db, layer->table, &root, error));
    if (root <= 0 || root > UINT32_MAX)
        return SM_OK;
    size_t most = reader->wanted->count + 1;
    if (!(direct->positions = sm_alloc_array(budget, 2 * most, sizeof *direct->positions)))
        return sm_fail_memory(error);
    direct->reals = direct->positions + most;
    direct->key = SIZE_MAX;
    SM_TRY(find_columns(direct, db, layer, reader, error));
    return sm_walk_open(&direct->walk, budget, file, db->path, (uint32_t)root, error);
}

void sm_gpkg_direct_close(sm_gpkg_direct *direct, sm_budget *budget)
{
    sm_walk_close(&direct->walk);
    sm_free(budget, direct->positions);
    direct->positions = NULL;
}

sm_status sm_gpkg_direct_pack(sm_gpkg_direct *direct, sm_buffer *rows, sm_error *error)
{
    uint8_t *to = sm_buffer_reserve(rows, ROW_HEADER + (size_t)direct->walk.size);
    if (!to)
        return sm_fail_memory(error);
    sm_store_i64(to, direct->walk.key);
    sm_store_u32(to + sizeof(int64_t), (uint32_t)direct->walk.size);
    rows->size += ROW_HEADER;
    return sm_walk_read(&direct->walk, rows, error);
}

bool sm_gpkg_direct_unpack(const sm_gpkg_direct *direct, const uint8_t **at, sm_cell *cells)
{
    int64_t key = sm_load_i64(*at);
    sm_span record = { *at + ROW_HEADER, sm_load_u32(*at + sizeof key) };
    *at = record.data + record.size;
    if (!sm_db_record_read(record, cells, direct->count))
        return false;
    if (direct->key != SIZE_MAX)
        cells[direct->key] = (sm_cell){ .tag = SM_CELL_INTEGER, .integer = key };
    for (size_t i = 0; i < direct->real_count; i++) {
        sm_cell *cell = &cells[direct->reals[i]];
        if (cell->tag == SM_CELL_INTEGER) {
            cell->tag = SM_CELL_REAL;
            cell->real = (double)cell->integer;
        }
    }
    return true;
}

#endif
