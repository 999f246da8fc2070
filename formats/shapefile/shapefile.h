/* ESRI shapefiles: a set on disk, in a folder or in a zip archive; or a .dbf alone. */
#ifndef SM_SHAPEFILE_SHAPEFILE_H
#define SM_SHAPEFILE_SHAPEFILE_H

#include "model/reader.h"
#include "model/writer.h"

#define SM_DBASE_TEXT_BYTES 254
#define SM_SHP_SIDECARS ".shx,.dbf,.prj,.cpg" /* Those that are written. */

extern const sm_reader_ops sm_shapefile_reader;
extern const sm_writer_ops sm_shapefile_writer;

#endif
