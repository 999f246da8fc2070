#include "ogr2ogr.h"

#include <stddef.h>
#include <string.h>
#include <strings.h>

static const struct {
    const char *flag, *advice;
} flags[] = {
    { "a_srs", "use --crs CRS" },
    { "addfields", "use --if-exists append, which adds new columns to a GeoPackage" },
    { "append",
      "use --if-exists append, for a GeoPackage or PostGIS, and name the table with --output-layer" },
    { "clipdst", "use --clip FILE, which may be in any CRS" },
    { "clipsrc", "use --clip FILE, or --clip W,S,E,N" },
    { "config", "leave it out, as GDAL's settings do not apply" },
    { "ct", "use --transformation EPSG:N, which takes a code and not a pipeline" },
    { "dialect", "leave it out, and use --where, --columns, --rename and --sort in place of SQL" },
    { "dim", "use --force-2d or --drop-m" },
    { "dsco", "see --help for each format's options" },
    { "explodecollections", "use --explode" },
    { "f", "the output's extension gives its format, or use --to FORMAT" },
    { "fieldTypeToString", "use --column-type NAME=text" },
    { "gt", "leave it out, as there are no transactions to tune" },
    { "if", "the input's extension gives its format, or use --from FORMAT" },
    { "lco", "see --help for each format's options, such as --compression and --no-index" },
    { "limit", "use --limit N" },
    { "makevalid", "use --make-valid" },
    { "mapFieldType", "use --column-type NAME=TYPE" },
    { "nln", "use --output-layer NAME" },
    { "nlt", "multi types and arcs need no option; --no-geometry writes a plain table" },
    { "of", "the output's extension gives its format, or use --to FORMAT" },
    { "oo", "see --help for the input's options, such as --x-column, --y-column and --encoding" },
    { "overwrite",
      "use --if-exists replace-layer with --output-layer NAME for one table of a GeoPackage or PostGIS, "
      "or --if-exists overwrite for a whole file" },
    { "preserve_fid", "a GeoPackage's keys are kept unasked, and --row-id NAME numbers any input's rows" },
    { "progress", "leave it out, as progress is shown unless you pass --quiet" },
    { "q", "use --quiet" },
    { "resolveDomains", "use --domains labels" },
    { "s_srs", "use --crs CRS" },
    { "segmentize",
      "nothing adds vertices to straight lines; --arc-tolerance sets how closely arcs are followed" },
    { "select", "use --columns A,B" },
    { "simplify", "use --simplify DISTANCE, in the units of the output's CRS" },
    { "skipfailures", "use --on-error skip" },
    { "spat", "use --bbox W,S,E,N, which tests envelopes, or --intersects FILE" },
    { "spat_srs", "use --bbox-crs CRS" },
    { "sql", "use --where, --columns, --rename and --sort; there are no joins or aggregates" },
    { "t_srs", "use --to-crs CRS" },
    { "unsetFid", "name the key's column in --exclude" },
    { "update", "use --if-exists append or --if-exists replace-layer, with --output-layer NAME" },
    { "upsert", "rows cannot be updated, so write the whole layer again with --if-exists replace-layer" },
    { "where", "use --where CONDITION" },
    { "wrapdateline", "--to-crs cuts the shapes that it brings across the antimeridian, but coordinates that "
                      "are already in the output's CRS stay as they are" },
    { "xyRes", "use --precision DIGITS, such as 2 for a resolution of 0.01" },
};

const char *advice_for_ogr2ogr_flag(const char *flag)
{
    for (size_t i = 0; i < sizeof flags / sizeof *flags; i++)
        if (strcasecmp(flag, flags[i].flag) == 0)
            return flags[i].advice;
    return NULL;
}

static const struct {
    const char *prefix, *advice;
} names[] = {
    { "/vsicurl/", "leave out /vsicurl/, and give the URL itself" },
    { "/vsigzip/", "leave out /vsigzip/, as .gz files are read and written as they are" },
    { "/vsis3/", "write s3://BUCKET/KEY in place of /vsis3/BUCKET/KEY" },
    { "/vsistdin/", "write - in place of /vsistdin/, and pass --from FORMAT" },
    { "/vsistdout/", "write - in place of /vsistdout/, and pass --to FORMAT" },
    { "/vsizip/", "leave out /vsizip/, name the zip itself, and choose within it by --layer" },
    { "PG:", "no database is opened; to load PostGIS, write to - with --to postgis, and pipe that to psql" },
};

const char *advice_for_gdal_name(const char *name)
{
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (strncmp(name, names[i].prefix, strlen(names[i].prefix)) == 0)
            return names[i].advice;
    return NULL;
}
