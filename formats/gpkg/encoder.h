/* Turns batches into a table's pages. Idle threads share the encoding of a batch's records, and one then
 * packs and writes them while the job's thread takes the next batch. */
#ifndef SM_GPKG_ENCODER_H
#define SM_GPKG_ENCODER_H

#include "gpkg/btree.h"
#include "model/batch.h"

#define SM_GPKG_MOST_SLICES 8

typedef struct {
    sm_buffer records, text;
    sm_buffer ranges; /* Where each record starts and ends. */
    uint64_t bytes, nans;
    sm_status status;
    sm_error error;
} sm_gpkg_slice;

/* One batch's records. */
typedef struct {
    sm_task task;
    sm_btree *tree;
    sm_buffer keys;
    sm_gpkg_slice slices[SM_GPKG_MOST_SLICES];
    size_t slice_count;
    sm_status status;
    sm_error error;
} sm_gpkg_load;

/* A zeroed encoder may be closed. */
typedef struct {
    sm_job *job;
    sm_gpkg_load loads[2]; /* One is filled while the other is written. */
    size_t filling;
} sm_gpkg_encoder;

typedef struct {
    const sm_batch *batch;
    size_t first, count;
    const int64_t *keys;       /* From that of `first` on. */
    const sm_field *key_field; /* In `schema`, or NULL. It has no place in a record. */
    const sm_schema *schema;
    int32_t srs_id;
    bool promote;
} sm_gpkg_rows;

/* From sm_gpkg_encode until sm_gpkg_encoder_wait, the tree and its output belong to the encoder. */
void sm_gpkg_encoder_open(sm_gpkg_encoder *encoder, sm_job *job, sm_btree *tree);
void sm_gpkg_encoder_close(sm_gpkg_encoder *encoder);

/* Adds the size of the rows' records to `bytes`, and the NaNs that became null to `nans`. */
sm_status sm_gpkg_encode(sm_gpkg_encoder *encoder, const sm_gpkg_rows *rows, uint64_t *bytes, uint64_t *nans,
                         sm_error *error);

/* Returns once the tree has every row. */
sm_status sm_gpkg_encoder_wait(sm_gpkg_encoder *encoder, sm_error *error);

#endif
