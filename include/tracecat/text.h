/* Tests on strings. */
#ifndef TRACECAT_TEXT_H
#define TRACECAT_TEXT_H

#include <string.h>
#include <tracecat/api.h>

static inline bool tc_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool tc_ends_with(const char *text, const char *ending)
{
	return strlen(text) >= strlen(ending) &&
	       strcmp(strchr(text, 0) - strlen(ending), ending) == 0;
}

/* For qsort, on pointers to texts. */
static inline int tc_by_text(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* A shell pattern, in which @(a|b) and the like also work. */
TC_EXPORT bool tc_glob_matches(const char *pattern, const char *text);

#endif
