/* Esri File Geodatabases, which are only read. */
#ifndef SM_GDB_GDB_H
#define SM_GDB_GDB_H

#include "model/reader.h"

extern const sm_reader_ops sm_gdb_reader;

#endif
