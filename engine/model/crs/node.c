#include "model/crs/node.h"

#include "base/number.h"
#include "model/crs/name.h"

static bool opens(uint8_t byte)
{
    return byte == '[' || byte == '(';
}

static bool closes(uint8_t byte)
{
    return byte == ']' || byte == ')';
}

/* Where the word at `at` ends, or 0 if its quote is left open. A doubled quote stays within the word. */
static size_t end_of_word(sm_span text, size_t at)
{
    bool quoted = false;
    for (; at < text.size; at++) {
        uint8_t byte = text.data[at];
        quoted ^= byte == '"';
        if (!quoted && (byte <= ' ' || byte == ',' || opens(byte) || closes(byte)))
            break;
    }
    return quoted ? 0 : at;
}

/* Where the bracket that opens at `at` closes, or 0. */
static size_t closing_bracket(sm_span text, size_t at)
{
    bool quoted = false;
    for (size_t depth = 0; at < text.size; at++) {
        uint8_t byte = text.data[at];
        quoted ^= byte == '"';
        if (!quoted && opens(byte))
            depth++;
        else if (!quoted && closes(byte) && --depth == 0)
            return at;
    }
    return 0;
}

bool sm_crs_node_next(sm_span *rest, sm_crs_node *node)
{
    size_t start = 0;
    while (start < rest->size && (rest->data[start] <= ' ' || rest->data[start] == ','))
        start++;
    size_t end = end_of_word(*rest, start);
    *node = (sm_crs_node){ 0 };
    if (end <= start)
        return false;
    sm_span word = sm_crs_unquoted((sm_span){ rest->data + start, end - start }), inside = { NULL, 0 };
    while (end < rest->size && rest->data[end] <= ' ')
        end++;
    if (end < rest->size && opens(rest->data[end])) {
        size_t close = closing_bracket(*rest, end);
        if (!close)
            return false;
        inside = (sm_span){ rest->data + end + 1, close - end - 1 };
        end = close + 1;
    }
    *node = (sm_crs_node){ word, inside };
    *rest = (sm_span){ rest->data + end, rest->size - end };
    return true;
}

bool sm_crs_node_is(sm_crs_node node, const char *keywords)
{
    for (sm_span keyword; node.inside.data && sm_list_next(&keywords, &keyword);) {
        if (keyword.size == node.word.size && sm_crs_names_agree(keyword, node.word))
            return true;
    }
    return false;
}

sm_crs_node sm_crs_node_child(sm_crs_node node, const char *keywords)
{
    sm_crs_node child;
    while (sm_crs_node_next(&node.inside, &child) && !sm_crs_node_is(child, keywords))
        continue;
    return child;
}

sm_crs_node sm_crs_node_at(sm_crs_node node, size_t index)
{
    sm_crs_node child;
    while (sm_crs_node_next(&node.inside, &child) && index > 0)
        index--;
    return child;
}

bool sm_crs_node_number(sm_crs_node node, size_t index, double *number)
{
    sm_span word = sm_crs_node_at(node, index).word;
    return word.size && sm_parse_double(word, '.', number) == word.size;
}
