/* Tests on strings. */
#ifndef TC_BASE_TEXT_H
#define TC_BASE_TEXT_H

#include <fnmatch.h>
#include <stdbool.h>
#include <string.h>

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
static inline bool tc_glob_matches(const char *pattern, const char *text)
{
	/* fnmatch is slow even to refuse. */
	return strncmp(pattern, text, strcspn(pattern, "*?[\\@+!")) == 0 &&
	       fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

#endif
