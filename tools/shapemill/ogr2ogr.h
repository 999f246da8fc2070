/* What to tell someone who types one of ogr2ogr's flags or names. */
#ifndef OGR2OGR_H
#define OGR2OGR_H

/* A phrase such as "use --to-crs CRS", or NULL. `flag` has no dashes. */
const char *advice_for_ogr2ogr_flag(const char *flag);

/* Likewise for a name that only GDAL can open, such as /vsizip/roads.zip. */
const char *advice_for_gdal_name(const char *name);

#endif
