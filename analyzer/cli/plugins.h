/* Loading outside impls and adapters, before the commands are listed. */
#ifndef TC_CLI_PLUGINS_H
#define TC_CLI_PLUGINS_H

#include "base/base.h"

/*
 * Takes each --plugin before "--" out of the command line and loads it, then loads those in the
 * plugin directory. A fault in one of those is a note, and no error.
 */
struct tc_error *tc_plugins_load(int *argc, char **argv);

#endif
