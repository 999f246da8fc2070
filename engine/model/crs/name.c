#include "model/crs/name.h"

const char *sm_crs_name_key(sm_span name, char key[SM_CRS_KEY_SIZE])
{
    size_t size = 0;
    for (size_t i = 0; i < name.size && size < SM_CRS_KEY_SIZE - 1; i++) {
        int byte = name.data[i], lower = byte | 0x20;
        if (byte == '\\' && i + 1 < name.size && name.data[i + 1] == 'u')
            i += 5; /* JSON's way with a letter outside ASCII. */
        else if ((byte >= '0' && byte <= '9') || (lower >= 'a' && lower <= 'z'))
            key[size++] = (char)lower;
    }
    key[size] = 0;
    return key;
}

bool sm_crs_name_is(sm_span name, const char *key)
{
    return strcmp(SM_CRS_KEY(name), key) == 0;
}

bool sm_crs_name_holds(sm_span name, const char *key)
{
    return strstr(SM_CRS_KEY(name), key) != NULL;
}

bool sm_crs_names_agree(sm_span a, sm_span b)
{
    return sm_crs_name_is(a, SM_CRS_KEY(b));
}

bool sm_crs_name_ends_in_plus(sm_span name)
{
    return name.size && name.data[name.size - 1] == '+';
}

sm_span sm_crs_unquoted(sm_span value)
{
    if (value.size >= 2 && value.data[0] == '"' && value.data[value.size - 1] == '"')
        return (sm_span){ value.data + 1, value.size - 2 };
    return value;
}
