/* Makes a machine whose addresses have names, and keeps the names in step with its mappings. */
#ifndef TC_SYMBOLS_SYMBOLIZER_H
#define TC_SYMBOLS_SYMBOLIZER_H

#include "machine/machine.h"

#endif
