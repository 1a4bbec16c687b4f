#include "base/base.h"

bool tc_glob_matches(const char *pattern, const char *text)
{
	/* fnmatch is slow even to refuse. */
	return strncmp(pattern, text, strcspn(pattern, "*?[\\@+!")) == 0 &&
	       fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}
