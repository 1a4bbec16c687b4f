#include "render/outfile.h"
#define tc_file_check_for_perf tc_outfile_check_for_perf
