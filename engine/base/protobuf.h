/* Protocol Buffers' wire format. A read past the end marks the message as damaged, and gives zero. */
#ifndef SM_BASE_PROTOBUF_H
#define SM_BASE_PROTOBUF_H

#include "base/span.h"

enum { SM_WIRE_VARINT, SM_WIRE_EIGHT_BYTES, SM_WIRE_SIZED, SM_WIRE_FOUR_BYTES = 5 };

typedef struct {
    const uint8_t *at, *end;
    bool is_damaged;
} sm_message;

typedef struct {
    uint64_t number;
    uint64_t value; /* Of a varint. */
    sm_span bytes;  /* A varint's too, so that a lone value reads as a packed list of one. */
} sm_message_field;

static inline sm_message sm_message_of(sm_span bytes)
{
    return (sm_message){ bytes.data, bytes.size ? bytes.data + bytes.size : bytes.data, false };
}

static inline bool sm_message_has_more(const sm_message *message)
{
    return message->at != message->end;
}

static inline uint64_t sm_message_varint(sm_message *message)
{
    if (message->at != message->end && *message->at < 0x80)
        return *message->at++;
    uint64_t value = 0;
    for (unsigned shift = 0; message->at != message->end && shift < 64; shift += 7) {
        uint8_t byte = *message->at++;
        value |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80)
            return value;
    }
    *message = (sm_message){ message->end, message->end, true };
    return 0;
}

static inline int64_t sm_unzigzag(uint64_t value)
{
    return (int64_t)(value >> 1 ^ (0 - (value & 1)));
}

/* The next of a list of differences. */
static inline int64_t sm_message_step(sm_message *message, int64_t before)
{
    return (int64_t)((uint64_t)before + (uint64_t)sm_unzigzag(sm_message_varint(message)));
}

/* Reads a field's key, and its value if that is a varint. Returns the size of what else it has, which is
 * UINT64_MAX for an unknown kind. */
static inline uint64_t sm_message_head(sm_message *message, sm_message_field *field)
{
    uint64_t key = sm_message_varint(message), wire = key & 7, size = 0;
    *field = (sm_message_field){ .number = key >> 3, .bytes.data = message->at };
    if (wire == SM_WIRE_SIZED) {
        size = sm_message_varint(message);
        field->bytes.data = message->at;
    } else if (wire == SM_WIRE_VARINT) {
        field->value = sm_message_varint(message);
    } else if (wire == SM_WIRE_EIGHT_BYTES) {
        size = 8;
    } else {
        size = wire == SM_WIRE_FOUR_BYTES ? 4 : UINT64_MAX;
    }
    return size;
}

/* False at the end, or at damage. */
static inline bool sm_message_next(sm_message *message, sm_message_field *field)
{
    if (!sm_message_has_more(message))
        return false;
    uint64_t size = sm_message_head(message, field);
    if (size > (uint64_t)(message->end - message->at))
        *message = (sm_message){ message->end, message->end, true };
    else
        message->at += size;
    field->bytes.size = (size_t)(message->at - field->bytes.data);
    return !message->is_damaged;
}

/* ---- Writing. Each returns the end of what it wrote. ---- */

#define SM_VARINT_BYTES ((size_t)10)                                      /* At most. */
#define SM_PROTOBUF_KEY(number, wire) ((uint8_t)((number) << 3 | (wire))) /* For numbers below 16. */

static inline uint64_t sm_zigzag(int64_t value)
{
    return (uint64_t)value << 1 ^ (0 - (uint64_t)(value < 0));
}

static inline size_t sm_varint_size(uint64_t value)
{
    return (size_t)(70 - __builtin_clzll(value | 1)) / 7;
}

static inline uint8_t *sm_put_varint(uint8_t *at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at = (uint8_t)value;
    return at + 1;
}

static inline uint8_t *sm_put_varint_field(uint8_t *at, uint32_t number, uint64_t value)
{
    *at = SM_PROTOBUF_KEY(number, SM_WIRE_VARINT);
    return sm_put_varint(at + 1, value);
}

/* What comes before a field of `size` bytes. */
static inline uint8_t *sm_put_sized_head(uint8_t *at, uint32_t number, uint64_t size)
{
    *at = SM_PROTOBUF_KEY(number, SM_WIRE_SIZED);
    return sm_put_varint(at + 1, size);
}

#endif
