/* GeoParquet, or plain Parquet for a table with no geometry. */
#ifndef SM_PARQUET_WRITE_WRITER_H
#define SM_PARQUET_WRITE_WRITER_H

#include "model/writer.h"

extern const sm_writer_ops sm_parquet_writer;

#endif
