#include "base/text_file.h"

struct tc_error *tc_text_file_read(const char *path, const char *sort, size_t max_bytes,
				   struct tc_arena *arena, char **text)
{
	TC_FREED char *bytes = tc_alloc(max_bytes + 2, 1);
	FILE *file = fopen(path, "re");

	if (!file)
		return tc_fail("%m");
	const size_t size_bytes = fread(bytes, 1, max_bytes + 1, file);
	struct tc_error *err = ferror(file) ? tc_fail("%m") : NULL;

	fclose(file);
	TC_TRY(err);
	if (size_bytes > max_bytes)
		return tc_fail_usage("a %s file has at most %zu bytes", sort, max_bytes);
	if (strlen(bytes) != size_bytes)
		return tc_fail_usage("not UTF-8 text: it has NUL bytes, as UTF-16 does");
	*text = tc_arena_copy(arena, bytes, size_bytes);
	*text += tc_starts_with(*text, TC_BYTE_ORDER_MARK) ? strlen(TC_BYTE_ORDER_MARK) : 0;
	return NULL;
}
