/* Domains, which are the sets of values that fields allow, and the labels of their codes. */
#ifndef SM_GDB_DOMAINS_H
#define SM_GDB_DOMAINS_H

#include "gdb/catalog.h"

/* The labels of one layer. Codes are compared as text, spelled as sm_value_format spells them. */
typedef struct {
    sm_buffer texts;
    sm_buffer labels;     /* Sorted by code within each domain. */
    sm_buffer domains;    /* Each once for each type of field that uses it. */
    sm_buffer uses;       /* Sorted: which domain a field has, in the rows of one subtype or in all others. */
    size_t subtype_field; /* The one that gives a row's subtype, or SM_GDB_NO_FIELD. */
    size_t longest;
} sm_gdb_labels;

#define SM_GDB_NO_SUBTYPE INT64_MIN

/* `definition` is the layer's XML. Free the labels whatever the result; zeroed ones may be freed. */
sm_status sm_gdb_labels_load(sm_gdb_labels *labels, sm_job *job, const sm_gdb_catalog *catalog,
                             const sm_gdb_table *table, sm_span definition, sm_error *error);
void sm_gdb_labels_free(sm_gdb_labels *labels);

/* Whether the field has labels in any row. */
bool sm_gdb_has_labels(const sm_gdb_labels *labels, size_t field);

/* Puts the label in place of `text`, which is a code. False if the row's domain lacks that code. */
bool sm_gdb_find_label(const sm_gdb_labels *labels, size_t field, int64_t subtype, sm_span *text);

#endif
