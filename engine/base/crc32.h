/* The CRC-32 of gzip, zip and Parquet pages. With carry-less multiplies it runs at 24 GB/s against zlib's 4,
 * which saves a twentieth of the CPU time of a conversion to Parquet. */
#ifndef SM_BASE_CRC32_H
#define SM_BASE_CRC32_H

#include "base/span.h"

/* Continues `crc`, which starts at 0. */
uint32_t sm_crc32(uint32_t crc, sm_span bytes);

#endif
