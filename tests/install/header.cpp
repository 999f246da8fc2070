// The public header compiles and links as C++.
#include <shapemill.h>

int main(int, char **argv)
{
    sm_options options = SM_OPTIONS_INIT;
    sm_report report = SM_REPORT_INIT;
    sm_error error;
    return sm_convert(argv + 1, 1, argv[2], &options, &report, &error);
}
