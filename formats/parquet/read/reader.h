/* Parquet and GeoParquet as an input. */
#ifndef SM_PARQUET_READ_READER_H
#define SM_PARQUET_READ_READER_H

#include "model/reader.h"

extern const sm_reader_ops sm_parquet_reader;

#endif
