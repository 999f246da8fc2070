/* The first byte picks the options. */
#include "text_input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    sm_options options = SM_OPTIONS_INIT;
    options.from = "geojsonseq";
    options.flags = data[0] & 1 ? SM_SKIP_BAD_ROWS : 0;
    options.rest_as_map = data[0] & 2 ? "rest" : NULL;
    options.columns = data[0] & 4 ? "a,b" : NULL;
    options.column_types = data[0] & 8 ? "a=int32,b=date" : NULL;
    read_text(data + 1, size - 1, &options);
    return 0;
}
