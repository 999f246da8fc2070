/* The check of one table, which is a file, a layer or a dataset.
 *
 * Each side is read once. Every row's hash is added to a bucket by the source and taken away again by the
 * output, so row order does not matter and memory is flat. Only a difference costs further passes. */
#ifndef SM_RUN_VERIFY_CHECK_H
#define SM_RUN_VERIFY_CHECK_H

#include "run/recorded.h"
#include "run/source/source.h"
#include "run/verify/digest.h"

#define SM_VERIFY_BUCKETS 16384

typedef enum { SM_SIDE_SOURCE, SM_SIDE_OUTPUT } sm_side;

typedef struct {
    uint64_t sum;
    int64_t surplus; /* Of the source's rows over the output's. */
} sm_verify_bucket;

typedef struct {
    /* Set by the caller. */
    sm_job *job; /* Each pass is a child of it. */
    sm_options given;
    const char *path;
    sm_input output;   /* At `path`. It has no more than that, unless the caller has listed the file. */
    bool is_one_layer; /* Of a file that has several. */
    bool has_source;
    sm_source_request source; /* Its inputs are needed only after sm_verify_prepare. */

    bool is_dataset;
    sm_input_list files_in_folder; /* If it is one. */
    const sm_format *format;
    sm_format_losses losses;
    sm_recorded recorded;
    size_t tables; /* For a format with an inspector: as in sm_provenance. */

    /* By side. */
    sm_options options[2];
    sm_widenings widenings[2];
    sm_schema schemas[2]; /* The output's is that of its first file. */
    sm_counts counts[2];
    uint64_t files, bytes; /* Of the output. */

    sm_digest digest; /* Its fields are those of the source's schema. */
    sm_verify_bucket *buckets;
    uint64_t *column_sums; /* Like the buckets, for each cell of the digest. */
} sm_verification;

static inline size_t sm_verify_bucket_of(uint64_t hash)
{
    return (size_t)(hash % SM_VERIFY_BUCKETS);
}

/* One pass over a side. Put it first in the struct that holds the pass's state. */
typedef struct sm_verify_pass sm_verify_pass;
struct sm_verify_pass {
    /* `hashes` is as sm_digest_batch leaves it. */
    sm_status (*visit)(sm_verify_pass *pass, const sm_batch *batch, const uint64_t *hashes, sm_error *error);
    sm_verification *check;
    sm_side side;
    sm_job *job;      /* With that side's options. */
    const char *path; /* Of the file that the batch came from. */
    uint64_t rows;    /* Before the batch. */
    bool is_done;     /* Set it to end the pass early. */
};

/* Fills `format`, `losses`, `recorded`, both sides' options and the output's schema from its first file.
 * Call sm_verify_free whatever the result. */
sm_status sm_verify_prepare(sm_verification *check, sm_error *error);
sm_status sm_verify_check(sm_verification *check, sm_error *error);
void sm_verify_free(sm_verification *check);

/* sm_verify_check for a format that has an inspector. It takes all of the file's tables at once. */
sm_status sm_verify_inspect(sm_verification *check, sm_error *error);

/* Reads a side, and holds each of the output's files to what it declares and to the source's schema.
 * SM_REDO means that the side's widenings have widened, and that the pass must start again. */
sm_status sm_verify_run_pass(sm_verify_pass *pass, sm_error *error);

/* After the source is opened: keeps its schema, and settles how each field is hashed. */
sm_status sm_verify_adopt_source(sm_verification *check, const sm_schema *schema, sm_error *error);

/* After a file of the output is opened: compares its schema, and points the digest at its columns. */
sm_status sm_verify_adopt_file(sm_verification *check, const char *path, const sm_schema *schema,
                               sm_span partition, sm_error *error);

/* For buckets that differ: returns SM_ERROR_MISMATCH with the first difference that it can name. */
sm_status sm_verify_explain(sm_verification *check, sm_error *error);

#endif
