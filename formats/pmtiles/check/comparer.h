#ifndef SM_PMTILES_CHECK_COMPARER_H
#define SM_PMTILES_CHECK_COMPARER_H

#include "model/writer.h"

extern const sm_writer_ops sm_pmtiles_comparer;

#endif
