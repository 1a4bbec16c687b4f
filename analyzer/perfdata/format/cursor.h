/* Reading untrusted bytes, at any alignment and in either byte order. */
#ifndef TC_PERFDATA_FORMAT_CURSOR_H
#define TC_PERFDATA_FORMAT_CURSOR_H

#include "base/base.h"

#define TC_HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

#define TC_DEFINE_LOAD(bits)                                                                       \
	TC_INLINE uint##bits##_t tc_load##bits(const unsigned char *bytes, bool swap)              \
	{                                                                                          \
		uint##bits##_t word;                                                               \
                                                                                                   \
		memcpy(&word, bytes, sizeof word);                                                 \
		return swap ? __builtin_bswap##bits(word) : word;                                  \
	}
TC_DEFINE_LOAD(16)
TC_DEFINE_LOAD(32)
TC_DEFINE_LOAD(64)

/* A read past the end gives zero and sets `overrun` for good, so a parser checks once. */
struct tc_cursor {
	const unsigned char *at, *end;
	bool swap, overrun;
};

TC_INLINE struct tc_cursor tc_cursor_over(const void *bytes, size_t size_bytes, bool swap)
{
	return (struct tc_cursor){ bytes, (const unsigned char *)bytes + size_bytes, swap, false };
}

TC_INLINE size_t tc_cursor_left(const struct tc_cursor *cursor)
{
	return cursor->end - cursor->at;
}

/* Steps over an array and returns its start, or NULL if it does not fit. */
TC_INLINE const unsigned char *tc_cursor_take(struct tc_cursor *cursor, uint64_t count,
					      size_t each_bytes)
{
	const unsigned char *start = cursor->at;

	if (tc_unlikely(count > tc_cursor_left(cursor) / each_bytes)) {
		cursor->at = cursor->end;
		cursor->overrun = true;
		return NULL;
	}
	cursor->at += count * each_bytes;
	return start;
}

#define TC_DEFINE_READ(bits)                                                                       \
	TC_INLINE uint##bits##_t tc_cursor_u##bits(struct tc_cursor *cursor)                       \
	{                                                                                          \
		const unsigned char *bytes = tc_cursor_take(cursor, 1, (bits) / 8);                \
                                                                                                   \
		return bytes ? tc_load##bits(bytes, cursor->swap) : 0;                             \
	}
TC_DEFINE_READ(16)
TC_DEFINE_READ(32)
TC_DEFINE_READ(64)

/* The next bytes as a cursor of their own, which is empty if they do not fit. */
TC_INLINE struct tc_cursor tc_cursor_split(struct tc_cursor *cursor, uint64_t size_bytes)
{
	const unsigned char *start = tc_cursor_take(cursor, size_bytes, 1);

	return (struct tc_cursor){ start ? start : cursor->at, cursor->at, cursor->swap, !start };
}

/* A string that ends with a NUL, in place. */
static inline const char *tc_cursor_string(struct tc_cursor *cursor)
{
	const size_t length = strnlen((const char *)cursor->at, tc_cursor_left(cursor));
	const unsigned char *start = tc_cursor_take(cursor, length + 1, 1);

	return start ? (const char *)start : "";
}

/* A copy of what is left, as a string. */
static inline char *tc_cursor_text(struct tc_cursor cursor, struct tc_arena *arena)
{
	const size_t length =
		cursor.overrun ? 0 : strnlen((const char *)cursor.at, tc_cursor_left(&cursor));

	return tc_arena_copy(arena, cursor.at, length);
}

#endif
