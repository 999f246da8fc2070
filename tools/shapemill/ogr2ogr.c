#include "ogr2ogr.h"

#include <stddef.h>
#include <strings.h>

static const struct {
    const char *flag, *advice;
} flags[] = {
    { "a_srs", "use --crs CRS" },
    { "addfields", "use --if-exists append, which adds new columns" },
    { "append", "use --if-exists append" },
    { "clipdst", "use --clip FILE, which may be in any CRS" },
    { "clipsrc", "use --clip FILE, or --bbox W,S,E,N to keep whole rows" },
    { "ct", "use --transformation EPSG:N" },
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
      "use --if-exists replace-layer for one layer, or --if-exists overwrite for the whole file" },
    { "preserve_fid", "a GeoPackage's keys are kept unasked, and --row-id NAME numbers any input's rows" },
    { "progress", "leave it out, as progress is shown unless you pass --quiet" },
    { "q", "use --quiet" },
    { "resolveDomains", "use --domains labels" },
    { "s_srs", "use --crs CRS" },
    { "select", "use --columns A,B" },
    { "simplify", "use --simplify DISTANCE, in the units of the output's CRS" },
    { "skipfailures", "use --on-error skip" },
    { "spat", "use --bbox W,S,E,N" },
    { "spat_srs", "use --bbox-crs CRS" },
    { "sql", "use --where, --columns, --rename and --sort; there are no joins or aggregates" },
    { "t_srs", "use --to-crs CRS" },
    { "update", "use --if-exists append or --if-exists replace-layer" },
    { "where", "use --where CONDITION" },
    { "wrapdateline", "leave it out, as --to-crs cuts shapes at the antimeridian" },
    { "xyRes", "use --precision DIGITS" },
};

const char *advice_for_ogr2ogr_flag(const char *flag)
{
    for (size_t i = 0; i < sizeof flags / sizeof *flags; i++)
        if (strcasecmp(flag, flags[i].flag) == 0)
            return flags[i].advice;
    return NULL;
}
