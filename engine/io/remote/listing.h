/* The keys under a prefix in S3, as the files and folders that they stand for. */
#ifndef SM_IO_REMOTE_LISTING_H
#define SM_IO_REMOTE_LISTING_H

#include "io/remote/objects.h"

/* `prefix` is a URL that ends in a slash. All its objects are in the catalog before the first is visited. */
sm_status sm_listing_visit(sm_objects *objects, sm_budget *budget, const char *prefix,
                           sm_entry_visitor *visit, void *context, sm_error *error);

sm_status sm_listing_has_keys(sm_objects *objects, sm_budget *budget, const char *prefix, bool *has_keys,
                              sm_error *error);

#endif
