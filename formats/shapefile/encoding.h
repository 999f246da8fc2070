/* What encoding a table's text is in, and that text as UTF-8. */
#ifndef SM_SHAPEFILE_ENCODING_H
#define SM_SHAPEFILE_ENCODING_H

#include "base/codepage.h"
#include "model/job.h"

/* In order of precedence. */
typedef enum {
    SM_DBF_BY_OPTION,
    SM_DBF_BY_CPG,
    SM_DBF_BY_DRIVER,
    SM_DBF_BY_FALLBACK,
    SM_DBF_UNDECLARED
} sm_dbf_authority;

typedef struct {
    char name[SM_CODEPAGE_NAME_MAX];
    sm_dbf_authority authority;
    bool is_utf8;
} sm_dbf_encoding;

/* `cpg` is the text of the .cpg, and `driver` the language driver byte of the .dbf. */
sm_status sm_dbf_choose_encoding(sm_job *job, sm_span cpg, uint8_t driver, sm_dbf_encoding *encoding,
                                 sm_error *error);

/* "--encoding", ".cpg", "language driver" or "default". */
const char *sm_dbf_authority_name(sm_dbf_authority authority);

/* For one thread at a time. Set `encoding` in a zeroed one; close `codepage` at the end. */
typedef struct {
    const sm_dbf_encoding *encoding;
    sm_codepage codepage; /* Opened for the first text that needs it. */
    unsigned text_kinds;  /* A bit for each sm_text_kind among the texts that the code page has decoded. */
} sm_dbf_decoder;

/* Appends trimmed `text` as UTF-8, less any cut character. It appends nothing if the text is invalid.
 * `fills_field` says that the text reached the end of its field. */
sm_status sm_dbf_decode_text(sm_dbf_decoder *decoder, sm_span text, bool fills_field, sm_buffer *into,
                             sm_decoded *outcome, sm_error *error);

/* Fails if what was decoded from another encoding is plainly UTF-8, by the decoders' `text_kinds`. */
sm_status sm_dbf_check_encoding(const sm_dbf_encoding *encoding, unsigned name_kinds, unsigned cell_kinds,
                                const char *path, sm_error *error);

/* The error for invalid `text`, found in `where`. */
sm_status sm_dbf_fail_text(const sm_dbf_encoding *encoding, const char *where, sm_span text, sm_error *error);

#endif
