/* Once a graph's edges meet only at their ends, those with the inside on just one side are kept, and are
 * traced into rings. */
#ifndef SM_MODEL_GEOMETRY_OUTLINE_H
#define SM_MODEL_GEOMETRY_OUTLINE_H

#include "model/geometry/graph.h"

typedef struct {
    void *context;
    bool (*is_inside)(void *context, int32_t winding);
    /* Optional: what the edges that were left out of the graph add to the winding number. */
    int32_t (*winding_of_others)(void *context, sm_ray ray);
} sm_outline_rule;

/* Links the edges of the outline to their nodes, with the inside on their left, and gives each itself as its
 * `next`. */
void sm_outline_find(const sm_graph *graph, const sm_outline_rule *rule);

/* Adds one more edge to the outline. False if memory runs out. */
bool sm_outline_add_edge(sm_graph *graph, uint32_t from, uint32_t to);

/* Makes `next` lead round rings that do not touch themselves. `stack` is scratch memory. */
sm_status sm_outline_trace(const sm_graph *graph, sm_buffer *stack, sm_error *error);

#endif
