/* The formats that cannot be read, so that a message can call each by its name. */
#include "model/format.h"

struct sm_foreign_format {
    const char *extensions, *name, *remedy;
};

#define BY_GDAL "export it as a GeoPackage, with QGIS or with ogr2ogr new.gpkg FILE"
#define AS_CSV "save each sheet as CSV"
#define UNPACK "unpack it first"

static const sm_foreign_format foreign_formats[] = {
    { ".mdb,.accdb", "an Access database", BY_GDAL },
    { ".kml,.kmz", "KML", BY_GDAL },
    { ".tab", "a MapInfo table", BY_GDAL "; if it is text with tabs, name it .tsv" },
    { ".mif", "a MapInfo interchange file", BY_GDAL },
    { ".gml", "GML", BY_GDAL },
    { ".gpx", "GPX", BY_GDAL },
    { ".dxf,.dgn", "a CAD drawing", BY_GDAL },
    { ".dwg", "an AutoCAD drawing", "save it as DXF, and " BY_GDAL },
    { ".e00", "an ArcInfo export file", BY_GDAL },
    { ".sqlite", "an SQLite or SpatiaLite database", BY_GDAL },
    { ".topojson", "TopoJSON", BY_GDAL },
    { ".osm,.osm.gz,.osm.bz2,.osm.xml,.o5m,.opl", "OpenStreetMap as XML or text",
      "make PBF of it with osmium cat FILE -o FILE.osm.pbf" },
    { ".xls,.xlsx", "an Excel workbook", AS_CSV },
    { ".ods", "an OpenDocument spreadsheet", AS_CSV },
    { ".7z", "a 7-Zip archive", UNPACK },
    { ".rar", "a RAR archive", UNPACK },
    { ".tar,.tgz,.tar.gz", "a tar archive", UNPACK },
    { ".bz2", "packed with bzip2", UNPACK },
    { ".xz", "packed with xz", UNPACK },
};

const sm_foreign_format *sm_foreign_format_of(sm_span name)
{
    for (size_t i = 0; i < SM_COUNT(foreign_formats); i++)
        if (sm_name_ends_in(name, foreign_formats[i].extensions))
            return &foreign_formats[i];
    return NULL;
}

sm_status sm_foreign_format_refuse(const sm_foreign_format *format, const char *path, sm_error *error)
{
    return sm_fail(error, SM_ERROR_UNSUPPORTED, path, "it is %s, which shapemill cannot read; %s",
                   format->name, format->remedy);
}
