/* What an existing GeoPackage says of one of its layers. */
#ifndef SM_GPKG_LAYER_H
#define SM_GPKG_LAYER_H

#include "gpkg/database.h"
#include "model/reader.h"

/* A zeroed layer may be freed. */
typedef struct {
    char *table;
    char *key;      /* The INTEGER PRIMARY KEY, or NULL, as in a view. */
    char *geometry; /* NULL in a plain table. */
    char *index;    /* The R-tree, or NULL. */
    uint32_t kind;  /* As declared; 0 for any. */
    int64_t z, m;   /* 0: forbidden, 1: required, 2: optional. */
    int64_t srs_id;
    sm_box box;       /* As declared; empty if it is not. */
    sm_schema fields; /* Indexed by `origin`. */
} sm_gpkg_layer;

/* Fills in the reader's schema, recorded options and row count too. */
sm_status sm_gpkg_layer_load(sm_gpkg_layer *layer, sm_db *db, sm_reader *reader,
                             const sm_read_request *request, sm_error *error);
void sm_gpkg_layer_free(sm_gpkg_layer *layer, sm_budget *budget);

/* The sm_wkb_type_bit set that the layer's declaration allows. */
uint32_t sm_gpkg_layer_types(const sm_gpkg_layer *layer);

#endif
