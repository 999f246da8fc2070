/* Finds the edges at which rings meet or nearly meet. Between those, a ring runs on its own, or vertex for
 * vertex together with others, and so the same regions lie on its two sides all the way. */
#ifndef SM_MODEL_GEOMETRY_CONTACTS_H
#define SM_MODEL_GEOMETRY_CONTACTS_H

#include "model/geometry/edge_index.h"

/* Gives a bit for each edge of a chain of `index`, which is one of `both`. It is set if the edge crosses
 * another or comes within `margin` of it, or if it ends where rings part, turn back or start. So every ring
 * has a contact. */
uint8_t sm_chain_find_contacts(const sm_edge_index *index, const sm_edge_chain *chain,
                               const sm_edge_index *const both[2], double margin);

#endif
