/* What to tell someone who types one of ogr2ogr's flags. */
#ifndef OGR2OGR_H
#define OGR2OGR_H

/* A phrase such as "use --to-crs CRS", or NULL. `flag` has no dashes. */
const char *advice_for_ogr2ogr_flag(const char *flag);

#endif
