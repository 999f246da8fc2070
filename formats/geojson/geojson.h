/* GeoJSON: a sequence of features, or a FeatureCollection, as a stream. */
#ifndef SM_GEOJSON_H
#define SM_GEOJSON_H

#include "model/reader.h"
#include "model/writer.h"

#define SM_GEOJSON_RECORD_SEPARATOR 0x1E

extern const sm_reader_ops sm_geojson_reader;
extern const sm_writer_ops sm_geojson_writer;

/* Whether a box can be longitude and latitude. Some data runs from 0 to 360, or a hair past a pole. */
static inline bool sm_geojson_in_degrees(const sm_box *box)
{
    return box->xmin >= -361 && box->xmax <= 361 && box->ymin >= -91 && box->ymax <= 91;
}

#endif
