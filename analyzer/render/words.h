#include "table/words.h"
