#include "fgb/tree.h"

#define HELD_NODES 1024

_Static_assert(sizeof(sm_fgb_node) == 40, "nodes are read and written as they are");

void sm_fgb_tree_begin(sm_fgb_tree *tree, const sm_file *file, uint64_t offset, uint64_t features,
                       uint64_t fanout)
{
    *tree = (sm_fgb_tree){ .file = file, .offset = offset, .fanout = fanout, .most_leaves = HELD_NODES };
    uint64_t count = features, total = 0;
    for (bool is_root = false; !is_root; count = (count + fanout - 1) / fanout) {
        is_root = count == 1 && tree->level_count; /* Even one leaf has a root above it. */
        tree->levels[tree->level_count++].end = count;
    }
    for (size_t i = tree->level_count; i--;) {
        sm_fgb_level *level = &tree->levels[i];
        level->first = level->next = level->stop = level->held_from = total;
        level->end = total += level->end;
    }
    tree->depth = tree->level_count - 1;
    tree->levels[tree->depth].stop = 1;
    tree->size = total * sizeof(sm_fgb_node);
}

void sm_fgb_tree_close(sm_fgb_tree *tree)
{
    for (size_t i = 0; i < tree->level_count; i++)
        sm_free(tree->file->budget, tree->levels[i].nodes);
    tree->level_count = 0;
}

static sm_status make_room(const sm_fgb_tree *tree, sm_fgb_level *level, size_t most, sm_error *error)
{
    if (!level->nodes)
        level->nodes = sm_alloc_array(tree->file->budget, (size_t)SM_MIN(most, level->end - level->first),
                                      sizeof *level->nodes);
    return level->nodes ? SM_OK : sm_fail_memory(error);
}

sm_status sm_fgb_tree_add(sm_fgb_tree *tree, sm_output *output, sm_fgb_node leaf, sm_error *error)
{
    sm_fgb_node node = leaf;
    for (sm_fgb_level *level = tree->levels; level < tree->levels + tree->level_count;
         node = level++->parent) {
        size_t most = level == tree->levels ? tree->most_leaves : HELD_NODES;
        SM_TRY(make_room(tree, level, most, error));
        if ((level->next - level->first) % tree->fanout == 0)
            level->parent = (sm_fgb_node){ node.box, level->next };
        sm_box_extend(&level->parent.box, &node.box);
        level->nodes[level->held++] = node;
        if (++level->next == level->end || level->held == most) {
            SM_TRY(sm_output_patch(output, tree->offset + (level->next - level->held) * sizeof node,
                                   (sm_span){ (const uint8_t *)level->nodes, level->held * sizeof node },
                                   error));
            level->held = 0;
        }
        if (level->next != level->end && (level->next - level->first) % tree->fanout)
            break;
    }
    return SM_OK;
}

static sm_status take_node(const sm_fgb_tree *tree, sm_fgb_level *level, sm_fgb_node *node, sm_error *error)
{
    if (level->next - level->held_from >= level->held) {
        SM_TRY(make_room(tree, level, HELD_NODES, error));
        level->held_from = level->next;
        level->held = (size_t)SM_MIN(HELD_NODES, level->end - level->next);
        SM_TRY(sm_file_read_at(tree->file, tree->offset + level->next * sizeof *node, level->nodes,
                               level->held * sizeof *node, error));
    }
    *node = level->nodes[level->next++ - level->held_from];
    return SM_OK;
}

/* A node's children follow from its own number, so no offset above the leaves has to be trusted. */
sm_status sm_fgb_tree_search(sm_fgb_tree *tree, const sm_region *region, sm_fgb_node *leaf, uint64_t *number,
                             sm_error *error)
{
    while (tree->depth < tree->level_count) {
        sm_fgb_level *level = &tree->levels[tree->depth];
        if (level->next == level->stop) {
            tree->depth++;
            continue;
        }
        *number = level->next - level->first;
        SM_TRY(take_node(tree, level, leaf, error));
        if (region && !sm_region_intersects(region, &leaf->box))
            continue;
        uint64_t first_child = tree->depth ? level[-1].first + *number * tree->fanout : leaf->offset;
        bool is_root = tree->depth + 1 == tree->level_count;
        if (!region &&
            (leaf->offset != first_child || (!is_root && !sm_box_holds(&level->parent.box, &leaf->box))))
            return sm_fail(error, SM_ERROR_MISMATCH, NULL,
                           "a node of its index does not fit the one above it");
        if (!tree->depth)
            return SM_OK;
        level = &tree->levels[--tree->depth];
        level->parent = *leaf;
        level->next = first_child;
        level->stop = SM_MIN(first_child + tree->fanout, level->end);
    }
    *number = tree->levels[0].end - tree->levels[0].first;
    return SM_OK;
}
