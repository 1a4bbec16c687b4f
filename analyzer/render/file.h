#include "render/outfile.h"
