/* Coordinates that cannot be degrees, though their CRS says that they are. */
#ifndef SM_RUN_DEGREES_H
#define SM_RUN_DEGREES_H

#include "model/reader.h"

typedef struct {
    uint64_t record; /* 0 if there is none. */
    sm_box box;
} sm_stray_row;

/* The first such row of a batch that no stage has changed yet. It may compute the batch's boxes. */
sm_stray_row sm_find_row_beyond_degrees(const sm_reader *reader, sm_batch *batch);

void sm_warn_of_row_beyond_degrees(const sm_reader *reader, const sm_stray_row *row);

#endif
