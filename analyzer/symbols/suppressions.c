#include "symbols/suppressions.h"

#include "base/text_file.h"

#define MAX_FILE_BYTES ((size_t)1 << 20)
#define BLANKS " \t"

static struct tc_error *add_line(struct tc_suppressions *suppressions, char *line)
{
	line += strspn(line, BLANKS);
	for (size_t end = strlen(line); end && strchr(BLANKS, line[end - 1]);)
		line[--end] = '\0';
	if (!*line || *line == '#')
		return NULL;
	if (!tc_starts_with(line, "leak:"))
		return tc_fail("expected leak:PATTERN, as in LeakSanitizer's files");
	line += strlen("leak:");
	if (!line[strspn(line, "^$")])
		return tc_fail("the pattern is empty");
	tc_vec_push(&suppressions->patterns, line);
	return NULL;
}

struct tc_error *tc_suppressions_read(struct tc_suppressions *suppressions, const char *path)
{
	char *text = NULL;

	TC_TRY(tc_error_context(
		tc_text_file_read(path, "suppression", MAX_FILE_BYTES, &suppressions->arena, &text),
		"%s", path));
	for (char *end = text; (end = strchr(end, '\r')); end++)
		*end = end[1] == '\n' ? ' ' : '\n';
	for (size_t number = 1; text; number++)
		TC_TRY(tc_error_context(add_line(suppressions, strsep(&text, "\n")), "%s:%zu", path,
					number));
	return NULL;
}

void tc_suppressions_deinit(struct tc_suppressions *suppressions)
{
	free(suppressions->patterns.at);
	tc_arena_deinit(&suppressions->arena);
}

/* A pattern may match any part of the text, unless ^ or $ tie it to an end. * is any run. */
static bool matches(const char *pattern, const char *text)
{
	bool tied = *pattern == '^';

	for (pattern += tied; text; pattern++, tied = false) {
		const size_t length = strcspn(pattern, "*$"), left = strlen(text);

		if (pattern[length] == '$')
			return (tied ? left == length : left >= length) &&
			       memcmp(text + left - length, pattern, length) == 0;
		text = memmem(text, tied ? TC_MIN(left, length) : left, pattern, length);
		pattern += length;
		if (!text || !*pattern)
			break;
		text += length;
	}
	return text;
}

size_t tc_suppressions_match(const struct tc_suppressions *suppressions,
			     const struct tc_frame_facts *frame)
{
	size_t index = 0;

	tc_vec_for(pattern, &suppressions->patterns) {
		if (matches(*pattern, frame->function) || matches(*pattern, frame->file) ||
		    matches(*pattern, frame->module))
			break;
		index++;
	}
	return index;
}
