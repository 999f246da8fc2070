/* A script for psql that loads the rows into PostGIS. It is only written. */
#ifndef SM_POSTGIS_H
#define SM_POSTGIS_H

#include "model/writer.h"

extern const sm_writer_ops sm_postgis_writer;

#endif
