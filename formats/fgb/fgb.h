/* FlatGeobuf: a header, an optional packed Hilbert R-tree, and features, each a FlatBuffer after its size. */
#ifndef SM_FGB_H
#define SM_FGB_H

#include "model/reader.h"
#include "model/writer.h"

extern const sm_reader_ops sm_fgb_reader;
extern const sm_writer_ops sm_fgb_writer;

#endif
