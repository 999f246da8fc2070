/* As much of XML as the definitions in GDB_Items need. They are written by programs, and no element that we
 * look for holds another of its own name. */
#ifndef SM_GDB_XML_H
#define SM_GDB_XML_H

#include "base/buffer.h"

/* Finds the next element called `name`, at any depth, and moves `rest` past it. */
bool sm_xml_next(sm_span *rest, const char *name, sm_span *content);

/* The content of the first such element, which is empty if there is none. */
sm_span sm_xml_get(sm_span xml, const char *name);

/* Appends an element's content as plain text, and a NUL. Returns where that starts in `into`. */
size_t sm_xml_add_text(sm_span content, sm_buffer *into);

#endif
