/* Delimited text, with geometry as WKT, hex WKB or two coordinate columns. */
#ifndef SM_CSV_H
#define SM_CSV_H

#include "model/reader.h"
#include "model/writer.h"

extern const sm_reader_ops sm_csv_reader;
extern const sm_writer_ops sm_csv_writer;

/* The character that --delimiter names, or 0 if the option is not given. */
sm_status sm_csv_delimiter_option(const sm_options *options, uint8_t *delimiter, sm_error *error);

/* Warns that the output drops its CRS, or fails if a .prj beside it would give it another. */
sm_status sm_csv_check_output_crs(const sm_writer *writer, sm_error *error);

#endif
