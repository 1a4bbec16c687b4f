#include "base/shell.h"

#define PLAIN "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-+=:,./@%"

void tc_append_word(char **command, const char *word)
{
	const char *space = *command && **command ? " " : "";

	if (*word && !word[strspn(word, PLAIN)]) {
		tc_append(command, "%s%s", space, word);
		return;
	}
	TC_FREED char *quoted = tc_alloc(strlen(word) + 1, strlen("'\\''"));

	for (char *end = quoted; *word; word++)
		end = *word == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, word, 1);
	tc_append(command, "%s'%s'", space, quoted);
}

void tc_append_option(char **command, const char *name, const char *value)
{
	if (!value)
		return;
	tc_append_word(command, name);
	tc_append_word(command, value);
}
