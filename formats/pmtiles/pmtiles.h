/* Vector tiles (MVT 2.1) in a PMTiles 3 archive. */
#ifndef SM_PMTILES_PMTILES_H
#define SM_PMTILES_PMTILES_H

#include "model/inspector.h"

extern const sm_writer_ops sm_pmtiles_writer;
extern const sm_inspector_ops sm_pmtiles_inspector;

#endif
