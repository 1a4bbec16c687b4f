/* Reading a small file of text that the user wrote. */
#ifndef TC_BASE_TEXT_FILE_H
#define TC_BASE_TEXT_FILE_H

#include "base/base.h"

/* `*text` is from the arena. `sort`, as in "recipe", is for the error on a longer file. */
struct tc_error *tc_text_file_read(const char *path, const char *sort, size_t max_bytes,
				   struct tc_arena *arena, char **text);

#endif
