/*
 * Buffered output with fast numbers. A failed write is remembered and later ones are dropped, so
 * callers check once, when they flush.
 */
#ifndef TC_BASE_WRITER_H
#define TC_BASE_WRITER_H

#include "base/base.h"

#include <tracecat/export.h>

/* The longest number: 20 digits, or a sign and 19. */
#define TC_NUMBER_BYTES 20

/* All zeros gathers text in memory, at `start`; tc_writer_to gives one that writes it out. */
struct tc_writer {
	char *start, *next;
	size_t left_bytes;
	bool streams;
	int fd;
	int failure; /* the errno of the first failed write. Long loops should stop on it */
};

/* The descriptor is borrowed. */
static inline struct tc_writer tc_writer_to(int fd)
{
	return (struct tc_writer){ .streams = true, .fd = fd };
}

/* Does not flush. */
void tc_writer_deinit(struct tc_writer *out);
/* Fails, naming `what`, if any write did. A reader that went away is no failure. */
struct tc_error *tc_writer_flush(struct tc_writer *out, const char *what);
/* For a writer in memory: its text so far, valid until the next write. */
const char *tc_writer_text(struct tc_writer *out);

static inline size_t tc_writer_held_bytes(const struct tc_writer *out)
{
	return (size_t)((uintptr_t)out->next - (uintptr_t)out->start);
}

static inline void tc_writer_clear(struct tc_writer *out)
{
	out->left_bytes += tc_writer_held_bytes(out);
	out->next = out->start;
}

/* Writes what a writer in memory holds, and clears that. */
void tc_writer_move(struct tc_writer *out, struct tc_writer *from);

void tc_writer_make_room(struct tc_writer *out, size_t size_bytes);

/* Room for `size_bytes`. Fill some of it, and give the end to tc_writer_advance. */
TC_INLINE char *tc_writer_reserve(struct tc_writer *out, size_t size_bytes)
{
	if (tc_unlikely(size_bytes >= out->left_bytes))
		tc_writer_make_room(out, size_bytes);
	return out->next;
}

TC_INLINE void tc_writer_advance(struct tc_writer *out, char *end)
{
	out->left_bytes -= (size_t)(end - out->next);
	out->next = end;
}

/* These fill reserved room, and return the end. Hex has "0x" before it. */
char *tc_put_u64(char *at, uint64_t value);
char *tc_put_i64(char *at, int64_t value);
char *tc_put_hex(char *at, uint64_t value);
/* Exactly `digits` of them, with zeros in front. */
char *tc_put_digits(char *at, uint64_t value, unsigned digits);

TC_INLINE void tc_write_bytes(struct tc_writer *out, const void *bytes, size_t size_bytes)
{
	char *at = tc_writer_reserve(out, size_bytes);

	memcpy(at, bytes, size_bytes);
	tc_writer_advance(out, at + size_bytes);
}

/* As it is. Text from a recording goes through base/escape.h. */
TC_INLINE void tc_write(struct tc_writer *out, const char *text)
{
	tc_write_bytes(out, text, strlen(text));
}

TC_INLINE void tc_write_char(struct tc_writer *out, char byte)
{
	tc_write_bytes(out, &byte, 1);
}

TC_INLINE void tc_write_u64(struct tc_writer *out, uint64_t value)
{
	tc_writer_advance(out, tc_put_u64(tc_writer_reserve(out, TC_NUMBER_BYTES), value));
}

TC_INLINE void tc_write_i64(struct tc_writer *out, int64_t value)
{
	tc_writer_advance(out, tc_put_i64(tc_writer_reserve(out, TC_NUMBER_BYTES), value));
}

TC_INLINE void tc_write_hex(struct tc_writer *out, uint64_t value)
{
	tc_writer_advance(out, tc_put_hex(tc_writer_reserve(out, TC_NUMBER_BYTES), value));
}

void tc_write_repeat(struct tc_writer *out, const char *text, size_t times);
/* Slow; not for each of a million rows. */
void tc_write_format(struct tc_writer *out, const char *format, ...) TC_PRINTF(2, 3);

#endif
