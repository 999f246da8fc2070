/* The keys of a column's metadata that streams both out and in have. */
#ifndef SM_RUN_ARROW_METADATA_H
#define SM_RUN_ARROW_METADATA_H

#include "model/schema.h"

#define SM_ARROW_EXTENSION_NAME "ARROW:extension:name"
#define SM_ARROW_EXTENSION_METADATA "ARROW:extension:metadata"
#define SM_ARROW_PRJ_KEY "shapemill:prj" /* The WKT of a CRS that could not be translated. */

/* A role has a key of our own and no extension type, so that other libraries see an ordinary column. */
#define SM_ARROW_ROLE_KEY "shapemill:role"

/* NULL for a role that a stream does not carry. */
static inline const char *sm_arrow_role_name(sm_role role)
{
    static const char *const names[] = {
        [SM_ROLE_FEATURE_ID] = "feature_id", [SM_ROLE_JSON] = "json", [SM_ROLE_STRICT_JSON] = "strict_json"
    };
    return role < SM_COUNT(names) ? names[role] : NULL;
}

#endif
