/* WKT without a tree: a node is its keyword and the text between its brackets. */
#ifndef SM_MODEL_CRS_NODE_H
#define SM_MODEL_CRS_NODE_H

#include "base/span.h"

/* A quoted string, a number or a bare word is a node with no `inside`. A zeroed node is a missing one. */
typedef struct {
    sm_span word; /* Without its quotes. */
    sm_span inside;
} sm_crs_node;

/* Splits off the next node. False at the end, and if a quote or a bracket is never closed. */
bool sm_crs_node_next(sm_span *rest, sm_crs_node *node);

/* Whether the node has brackets, and one of the comma-separated keywords in any letter case. */
bool sm_crs_node_is(sm_crs_node node, const char *keywords);

/* The first child that has one of these keywords. */
sm_crs_node sm_crs_node_child(sm_crs_node node, const char *keywords);

/* The child at `index`, from 0. */
sm_crs_node sm_crs_node_at(sm_crs_node node, size_t index);

bool sm_crs_node_number(sm_crs_node node, size_t index, double *number);

#endif
