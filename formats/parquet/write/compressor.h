/* Turns a page's body into one ordinary zstd frame. The only user of zstd's experimental API for writing. */
#ifndef SM_PARQUET_WRITE_COMPRESSOR_H
#define SM_PARQUET_WRITE_COMPRESSOR_H

#include "model/job.h"
#include "parquet/write/matcher.h"

#define SM_MAX_CUTS 9

/* For one thread at a time. It must not move once used. */
typedef struct {
    sm_job *job;
    struct ZSTD_CCtx_s *zstd;
    void *workspace; /* zstd's one large block. */
    size_t workspace_size;
    bool is_lent;
    size_t counted; /* What the budget was told of zstd's memory, where zstd cannot use the budget itself. */
    sm_matcher *matcher;
    sm_buffer spare;   /* For a frame that may not be used. */
    bool is_thorough;  /* As the body that the matcher has. */
    bool met_patterns; /* What the matcher left of its last page was not just noise. */
} sm_compressor;

typedef struct {
    sm_span bytes;            /* In a buffer. */
    size_t cuts[SM_MAX_CUTS]; /* Where one kind of bytes gives way to another, in rising order. */
    size_t cut_count;
    bool has_lengths; /* From its last cut on, each value follows its length, as in a PLAIN page. */
    size_t code_size; /* If not 0, those values are all of this size. */
    bool is_plain_real, is_covering;
    bool is_thorough; /* The whole file is small, so a harder try costs nothing that anyone would notice. */
} sm_body;

sm_compressor sm_compressor_on(sm_job *job);
void sm_compressor_free(sm_compressor *compressor);

/* Each replaces what `frame` held. */
sm_status sm_compress(sm_compressor *compressor, const sm_body *body, sm_buffer *frame, sm_error *error);

/* For a body that is WKB from its last cut on. Uses our own matches, unless zstd's search does better. */
sm_status sm_compress_geometry(sm_compressor *compressor, const sm_body *body, sm_buffer *frame,
                               sm_error *error);

/* One of those two, or zstd at --compression-level. From level 3 up, it is whichever is smaller. */
sm_status sm_compress_as_asked(sm_compressor *compressor, const sm_body *body, bool is_geometry,
                               sm_buffer *frame, sm_error *error);

/* The ways that sm_compress_geometry chooses from. */
typedef enum { SM_MATCHED, SM_SEARCHED } sm_geometry_method;

sm_status sm_compress_geometry_by(sm_compressor *compressor, const sm_body *body, sm_geometry_method method,
                                  sm_buffer *frame, sm_error *error);

#endif
