/* Reading a small file of text that the user wrote. */
#ifndef TC_BASE_TEXT_FILE_H
#define TC_BASE_TEXT_FILE_H

#include "base/base.h"

#define TC_BYTE_ORDER_MARK "\xef\xbb\xbf"

/* `*text` is from the arena, without that mark. `sort`, as in "recipe", is for errors. */
struct tc_error *tc_text_file_read(const char *path, const char *sort, size_t max_bytes,
				   struct tc_arena *arena, char **text);

#endif
