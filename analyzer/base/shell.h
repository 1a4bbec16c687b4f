/* Commands that are printed for people to paste. */
#ifndef TC_BASE_SHELL_H
#define TC_BASE_SHELL_H

#include "base/base.h"

/* Appends the word, after a space if need be, and quoted if a shell would act on it. */
void tc_append_word(char **command, const char *word);
/* Appends both words, or neither if the value is NULL. */
void tc_append_option(char **command, const char *name, const char *value);

#endif
