/* The names of functions as people write them, in C, C++ and Rust. */
#ifndef TC_RECORD_FUNCTION_NAME_H
#define TC_RECORD_FUNCTION_NAME_H

#include "base/base.h"

/* The colon of "FILE:NAME", which is none of a name's own; or NULL. */
char *tc_file_colon(char *text);
/* As strsep at commas, but for those among parameters and template arguments. */
char *tc_next_function_name(char **names);
/* Demangled, with no template arguments or trait; from malloc. NULL if it is not mangled. */
char *tc_function_simple_name(const char *symbol);
/* The glob may leave out leading scopes, template arguments, parameters, and a method's trait. */
bool tc_function_name_matches(const char *glob, const char *symbol);

#endif
