/* Protocol Buffers' wire format. A read past the end marks the message as damaged, and gives zero. */
#ifndef SM_OSM_PROTOBUF_H
#define SM_OSM_PROTOBUF_H

#include "base/span.h"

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

/* False at the end, or at damage. */
static inline bool sm_message_next(sm_message *message, sm_message_field *field)
{
    enum { VARINT, EIGHT_BYTES, SIZED, FOUR_BYTES = 5 };
    if (!sm_message_has_more(message))
        return false;
    uint64_t key = sm_message_varint(message), wire = key & 7;
    const uint8_t *start = message->at;
    *field = (sm_message_field){ .number = key >> 3 };
    if (wire == VARINT) {
        field->value = sm_message_varint(message);
    } else {
        uint64_t size = wire == SIZED         ? sm_message_varint(message)
                        : wire == EIGHT_BYTES ? 8
                        : wire == FOUR_BYTES  ? 4
                                              : UINT64_MAX;
        start = message->at;
        if (size > (uint64_t)(message->end - start))
            *message = (sm_message){ message->end, message->end, true };
        else
            message->at += size;
    }
    field->bytes = (sm_span){ start, (size_t)(message->at - start) };
    return !message->is_damaged;
}

#endif
