/* The header and the features of a new file. */
#ifndef SM_FGB_ENCODE_H
#define SM_FGB_ENCODE_H

#include "fgb/layout.h"
#include "model/writer.h"

/* The header's size depends only on whether the box is empty. */
typedef struct {
    uint32_t code; /* WKB's. Its kind is 0 if each feature names its own. */
    sm_box box;
    uint64_t features; /* 0 if unknown. */
    uint16_t fanout;   /* 0 for no index. */
} sm_fgb_facts;

sm_fgb_type sm_fgb_type_for(const sm_field *field);

/* With the magic number before it. */
sm_status sm_fgb_put_header(const sm_writer *writer, const sm_fgb_facts *facts, sm_buffer *into,
                            sm_error *error);

/* An empty geometry is left out, as a null one is. Only under a header that has no type of geometry does
 * a feature have to state its own. For any thread. */
void sm_fgb_put_feature(const sm_schema *schema, const sm_batch *batch, size_t row, bool states_type,
                        sm_buffer *into);

#endif
