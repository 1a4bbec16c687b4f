/* Cutting lists of expressions apart, before they are parsed. */
#include "expr/syntax.h"

#include <ctype.h>

static const char *part_end(const char *at, char separator)
{
	size_t depth = 0;

	for (char quote = 0; *at && (quote || depth || *at != separator); at++) {
		if (quote && *at == '\\' && at[1])
			at++;
		else if (quote)
			quote = *at == quote ? 0 : quote;
		else if (*at == '"' || *at == '\'')
			quote = *at;
		else if (*at == '(' || *at == '[' || *at == '{')
			depth++;
		else if (depth && (*at == ')' || *at == ']' || *at == '}'))
			depth--;
	}
	return at;
}

static const char *trimmed(const char *begin, const char *end, struct tc_arena *arena)
{
	while (begin < end && isspace((unsigned char)*begin))
		begin++;
	while (begin < end && isspace((unsigned char)end[-1]))
		end--;
	return tc_arena_copy(arena, begin, (size_t)(end - begin));
}

struct tc_texts tc_split(const char *text, char separator, struct tc_arena *arena)
{
	TC_FREED TC_VEC(const char *) parts = { 0 };

	for (const char *end = text; !parts.count || *end; text = end + 1) {
		end = part_end(text, separator);
		tc_vec_push(&parts, trimmed(text, end, arena));
	}
	return (struct tc_texts){ tc_arena_copy(arena, parts.at, parts.count * sizeof *parts.at),
				  parts.count };
}

const char *tc_split_assignment(const char *text, struct tc_arena *arena, const char **value)
{
	const char *end = text;

	while (isalnum((unsigned char)*end) || *end == '_')
		end++;
	const char *sign = end + strspn(end, " \t");

	if (end == text || sign[0] != '=' || sign[1] == '=')
		return NULL;
	*value = sign + 1 + strspn(sign + 1, " \t");
	return trimmed(text, end, arena);
}
