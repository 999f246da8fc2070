/* GeoPackage in and out. Both are defined only in a build with SM_HAVE_SQLITE. */
#ifndef SM_GPKG_H
#define SM_GPKG_H

#include "model/reader.h"
#include "model/writer.h"

#define SM_GPKG_SIDECARS "-journal,-wal,-shm"

extern const sm_reader_ops sm_gpkg_reader;
extern const sm_writer_ops sm_gpkg_writer;

#endif
