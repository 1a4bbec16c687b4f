#include "base/base.h"

#define SPECIAL "*?[\\@+!|()"

/* Whether the text has the first plain characters of this pattern, where they would have to be. */
static bool has_first_word(const char *pattern, const char *text)
{
	const size_t wildcards = strspn(pattern, "*?");
	const char *word = pattern + wildcards;
	const size_t word_bytes = strcspn(word, SPECIAL);

	return wildcards ? memmem(text, strlen(text), word, word_bytes) != NULL
			 : strncmp(text, word, word_bytes) == 0;
}

/* fnmatch takes thousands of instructions to refuse. This refuses most texts, and never wrongly. */
static bool may_match(const char *pattern, const char *text)
{
	const size_t plain_bytes = strcspn(pattern, SPECIAL);

	if (strncmp(pattern, text, plain_bytes) != 0)
		return false;
	pattern += plain_bytes;
	text += plain_bytes;
	/* A list that is never closed stands for itself. */
	if (!tc_starts_with(pattern, "@(") || *text == '@')
		return has_first_word(pattern, text);
	for (const char *before = pattern + 1; before; before = strchr(before + 1, '|'))
		if (has_first_word(before + 1, text))
			return true;
	return false;
}

bool tc_glob_matches(const char *pattern, const char *text)
{
	return may_match(pattern, text) && fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}
