/* Reads the rows of a caller's Arrow stream, which is the request's `rows`. */
#ifndef SM_RUN_ARROW_IMPORT_READER_H
#define SM_RUN_ARROW_IMPORT_READER_H

#include "model/format.h"

/* Opening its reader takes the stream over, and leaves the caller's marked as released. */
extern const sm_format sm_arrow_input;

#endif
