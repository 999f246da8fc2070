/* A GeoPackage that is open for reading. SQLite parses every table's definition when it connects, so the
 * layers share one connection. */
#ifndef SM_GPKG_DATASET_H
#define SM_GPKG_DATASET_H

#include "gpkg/database.h"
#include "model/dataset.h"

/* A lent connection has this table of our own notes, whose `kind` is their URI, and of the JSON columns,
 * whose `kind` is their media type and whose `table_name` is in lower case. */
#define SM_GPKG_NOTES "gpkg_indexed_notes"

/* Makes that table for any other connection, so that it can load layers. */
sm_status sm_gpkg_index_notes(sm_db *db, sm_error *error);

/* And this one of each table's `name` and `rootpage`. */
#define SM_GPKG_ROOTS "gpkg_indexed_roots"

/* And this one of each trigger's `name` and `tbl_name`, if it `has_rtree_module`. */
#define SM_GPKG_TRIGGERS "gpkg_indexed_triggers"

typedef struct {
    sm_member member;
    sm_db_mode mode;
    sm_db idle;            /* Closed while the connection is lent. */
    size_t schema_memory;  /* Of that connection, once the dataset's budget counts it in place of a job's. */
    bool has_views;        /* Or virtual tables that are no spatial index. */
    bool has_rtree_module; /* Otherwise the connection cannot search a spatial index. */
    bool has_checked_pages;
} sm_gpkg_dataset;

/* Opens the dataset if no earlier layer has, and lends its connection. Give that back whatever the result. */
sm_status sm_gpkg_borrow(sm_dataset *dataset, sm_job *job, sm_db *db, sm_error *error);
void sm_gpkg_give_back(sm_dataset *dataset, sm_db *db);

/* Checks the pages of the whole file, unless that was done for an earlier layer. */
sm_status sm_gpkg_check_pages(sm_dataset *dataset, sm_job *job, sm_error *error);

/* As sm_reader_ops has them. */
sm_status sm_gpkg_list_files(sm_job *job, const sm_dataset *dataset, sm_file_visitor *visit, void *context,
                             sm_error *error);
void sm_gpkg_close_dataset(sm_dataset *dataset);

#endif
