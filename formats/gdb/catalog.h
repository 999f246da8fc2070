/* What a geodatabase holds. Its first table lists the others, and GDB_Items defines them and the domains.
 * This is read once, and kept as the dataset's `shared` from one layer to the next. */
#ifndef SM_GDB_CATALOG_H
#define SM_GDB_CATALOG_H

#include "gdb/rows.h"
#include "model/reader.h"

typedef enum {
    SM_GDB_LAYER_ITEM,
    SM_GDB_CODED_DOMAIN,
    SM_GDB_RANGE_DOMAIN,
    SM_GDB_RELATIONSHIP,
    SM_GDB_ATTACHMENTS, /* The relationship between a layer and its table of attached files. */
    SM_GDB_RASTER_ITEM
} sm_gdb_item_kind;

typedef struct {
    size_t name; /* In the catalog's `texts`. */
    sm_gdb_item_kind kind;
    bool has_aliases, has_subtypes;
    uint64_t offset; /* Of its definition, in the file of GDB_Items. */
    size_t size;
} sm_gdb_item;

typedef struct {
    size_t name;
    uint64_t number; /* In the names of its files. */
    bool is_layer, is_compressed;
} sm_gdb_entry;

typedef struct {
    const sm_dataset *dataset;
    char separator; /* Between the folder and a file's name: a zip from Windows may have a backslash. */
    sm_buffer texts, entries, items;
    sm_file definitions;
    unsigned warned_of;   /* The kinds of loss that a job of all layers has named, as bits. */
    bool has_old_domains; /* ArcGIS 9 keeps them in a form that we do not read. */
} sm_gdb_catalog;

static inline const char *sm_gdb_catalog_text(const sm_gdb_catalog *catalog, size_t at)
{
    return (const char *)catalog->texts.data + at;
}

static inline const sm_gdb_item *sm_gdb_items(const sm_gdb_catalog *catalog, size_t *count)
{
    *count = catalog->items.size / sizeof(sm_gdb_item);
    return (const void *)catalog->items.data;
}

sm_status sm_gdb_catalog_get(sm_job *job, sm_dataset *dataset, sm_gdb_catalog **catalog, sm_error *error);

/* The layer that `wanted` means, or the only one if that is NULL. Fails if it is compressed. */
sm_status sm_gdb_choose_layer(sm_job *job, const sm_gdb_catalog *catalog, const char *wanted,
                              const sm_gdb_entry **layer, sm_error *error);

/* Close both whatever the result. */
sm_status sm_gdb_open_entry(sm_job *job, const sm_gdb_catalog *catalog, const sm_gdb_entry *entry,
                            sm_gdb_table *table, sm_gdb_rows *rows, sm_error *error);

/* Leaves an item's XML in `into`, or leaves that empty if there is no such item. */
sm_status sm_gdb_read_definition(const sm_gdb_catalog *catalog, sm_gdb_item_kind kind, const char *name,
                                 sm_buffer *into, sm_error *error);

/* These are as in sm_reader_ops. */
sm_status sm_gdb_identify(sm_job *job, const sm_container *container, const char *member,
                          sm_identity *identity, sm_error *error);
sm_status sm_gdb_list_layers(sm_job *job, sm_dataset *dataset, sm_layer_visitor *visit, void *context,
                             sm_error *error);
sm_status sm_gdb_list_layer_files(sm_job *job, sm_dataset *dataset, const char *layer, sm_file_visitor *visit,
                                  void *context, sm_error *error);
sm_status sm_gdb_check_layer(sm_job *job, sm_dataset *dataset, const char *layer, sm_error *error);
void sm_gdb_close_dataset(sm_dataset *dataset);

#endif
