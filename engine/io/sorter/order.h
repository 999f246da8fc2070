/* Sorting packed records that are all in memory. */
#ifndef SM_IO_SORTER_ORDER_H
#define SM_IO_SORTER_ORDER_H

#include "io/sorter/spill.h"

/* Bytes of `index` for each record. */
#define SM_ORDER_COST (2 * sizeof(uint64_t))

/* Hands `writer` the `count` records, which take under 4 GiB, in order. Does not flush it. */
sm_status sm_order_records(const uint8_t *records, size_t count, uint64_t *index, sm_run_writer *writer,
                           sm_error *error);

#endif
