/* What every stage needs that gives a row's geometry another size. */
#ifndef SM_RUN_STAGES_REWRITE_H
#define SM_RUN_STAGES_REWRITE_H

#include "model/rewrite.h"

/* For a stage's `bind`: a single geometry of this kind may come out as a multi. */
static inline void sm_schema_allow_splits(sm_schema *schema, uint32_t kind)
{
    if (schema->geometry_types & SM_WKB_EVERY_DIMENSION << kind)
        schema->geometry_types = 0;
}

#endif
