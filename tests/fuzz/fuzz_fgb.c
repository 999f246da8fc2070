/* The first byte picks the options. */
#include "text_input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const double box[] = { 0, 0, 5, 5 };
    if (!size)
        return 0;
    sm_options options = SM_OPTIONS_INIT;
    options.from = "fgb";
    options.flags = data[0] & 1 ? SM_SKIP_BAD_ROWS : 0;
    options.bbox = data[0] & 2 ? box : NULL;
    options.column_types = data[0] & 4 ? "n=text,day=timestamp" : NULL;
    read_text(data + 1, size - 1, &options);
    return 0;
}
