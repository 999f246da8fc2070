/* Copies the rows of a GeoPackage that we have just written into a table of another, through SQLite. */
#ifndef SM_GPKG_COPY_H
#define SM_GPKG_COPY_H

#include "gpkg/layer.h"
#include "gpkg/rtree.h"

#define SM_GPKG_USE_ANOTHER_LAYER "write another layer with --output-layer"

typedef struct {
    const sm_field *from; /* One of the source layer's own. */
    sm_field to;          /* Borrowed. Unset unless the column existed. */
    bool converts;
    uint64_t limit; /* As sm_gpkg_limit_declared_as gives it. */
} sm_gpkg_column;

typedef struct {
    /* The source. */
    const sm_file *from_file;
    const sm_gpkg_layer *from;
    uint32_t root;
    uint64_t total_rows;
    bool is_one_to_n; /* Its keys. */

    /* The target. */
    sm_db *db;
    const sm_file *file; /* The same file, to start its writeback. */
    const char *table, *key;
    const char *geometry; /* NULL if the source has none. */
    const char *index;    /* An R-tree to pack again with the new rows, or NULL. */
    int32_t srs_id;
    uint32_t types; /* Of sm_wkb_type_bit: those that it holds. */
    bool promote;
    bool renumbers; /* The rows get the keys that follow `last_key`. */
    int64_t last_key;
    sm_buffer columns, names;
} sm_gpkg_copy;

/* Has a field copied into the column called `name`. A failure is left for sm_gpkg_copy_rows to report. */
void sm_gpkg_copy_column(sm_gpkg_copy *copy, sm_gpkg_column column, const char *name);

sm_status sm_gpkg_copy_rows(const sm_gpkg_copy *copy, sm_error *error);

#endif
