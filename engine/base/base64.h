/* Base64, with the standard alphabet and padding. */
#ifndef SM_BASE_BASE64_H
#define SM_BASE_BASE64_H

#include "base/buffer.h"

void sm_base64_encode(sm_span bytes, sm_buffer *into);

/* Appends what `text` stands for. False if it is not base64. */
bool sm_base64_decode(sm_span text, sm_buffer *into);

#endif
