/* GeoJSON: a sequence of features, or a FeatureCollection, as a stream. */
#ifndef SM_GEOJSON_H
#define SM_GEOJSON_H

#include "model/reader.h"
#include "model/writer.h"

#define SM_GEOJSON_RECORD_SEPARATOR 0x1E

extern const sm_reader_ops sm_geojson_reader;
extern const sm_writer_ops sm_geojson_writer;

/* Origins by which the reader tells the writer what a column was, when GeoJSON is both input and output. */
enum {
    SM_GEOJSON_ORIGIN_ID = INT32_MAX,        /* The feature's id. */
    SM_GEOJSON_ORIGIN_NESTED = INT32_MAX - 1 /* Arrays and objects, as JSON text. */
};

/* Whether a box can be longitude and latitude. Some data runs from 0 to 360, or a hair past a pole. */
static inline bool sm_geojson_in_degrees(const sm_box *box)
{
    return box->xmin >= -361 && box->xmax <= 361 && box->ymin >= -91 && box->ymax <= 91;
}

#endif
