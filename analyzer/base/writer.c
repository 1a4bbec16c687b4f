#include "base/writer.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#define STREAM_BYTES ((size_t)128 << 10)
#define FIRST_MEMORY_BYTES ((size_t)256)

void tc_writer_deinit(struct tc_writer *out)
{
	free(out->start);
	*out = (struct tc_writer){ 0 };
}

static void drain(struct tc_writer *out)
{
	for (const char *at = out->start; at != out->next && !out->failure;) {
		const ssize_t written = write(out->fd, at, (size_t)(out->next - at));

		if (written >= 0)
			at += written;
		else if (errno == EAGAIN)
			poll(&(struct pollfd){ .fd = out->fd, .events = POLLOUT }, 1, -1);
		else if (errno != EINTR)
			out->failure = errno;
	}
	tc_writer_clear(out);
}

void tc_writer_make_room(struct tc_writer *out, size_t size_bytes)
{
	if (out->streams)
		drain(out);
	if (size_bytes < out->left_bytes)
		return;
	const size_t held_bytes = tc_writer_held_bytes(out);
	const size_t room_bytes =
		held_bytes + size_bytes + (out->streams ? STREAM_BYTES : FIRST_MEMORY_BYTES);

	out->start = tc_resize(out->start, held_bytes + room_bytes, 1);
	out->next = out->start + held_bytes;
	out->left_bytes = room_bytes;
}

struct tc_error *tc_writer_flush(struct tc_writer *out, const char *what)
{
	drain(out);
	if (out->failure && out->failure != EPIPE)
		return tc_fail("cannot write %s: %s", what, strerror(out->failure));
	return NULL;
}

const char *tc_writer_text(struct tc_writer *out)
{
	*tc_writer_reserve(out, 1) = '\0';
	return out->start;
}

struct tc_writer *tc_writer_create(void)
{
	return tc_alloc(1, sizeof(struct tc_writer));
}

char *tc_writer_finish(struct tc_writer *out)
{
	tc_write_char(out, '\0');
	char *text = tc_resize(out->start, tc_writer_held_bytes(out), 1);

	free(out);
	return text;
}

void tc_write_raw(struct tc_writer *out, const char *bytes, size_t size_bytes)
{
	tc_write_bytes(out, bytes, size_bytes);
}

void tc_writer_move(struct tc_writer *out, struct tc_writer *from)
{
	tc_write_bytes(out, tc_writer_text(from), tc_writer_held_bytes(from));
	tc_writer_clear(from);
}

char *tc_put_digits(char *at, uint64_t value, unsigned digits)
{
	static const char pairs[] = "00010203040506070809101112131415161718192021222324"
				    "25262728293031323334353637383940414243444546474849"
				    "50515253545556575859606162636465666768697071727374"
				    "75767778798081828384858687888990919293949596979899";
	unsigned left = digits;

	for (; left >= 2; left -= 2, value /= 100)
		memcpy(at + left - 2, pairs + value % 100 * 2, 2);
	if (left)
		*at = (char)('0' + value % 10);
	return at + digits;
}

char *tc_put_u64(char *at, uint64_t value)
{
	static const uint64_t powers[] = {
		0,    1e1,  1e2,  1e3,	1e4,  1e5,  1e6,  1e7,	1e8,  1e9,
		1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19,
	};
	/* 1233 / 4096 is just under log10(2). */
	const unsigned guess = (unsigned)(64 - __builtin_clzll(value | 1)) * 1233 >> 12;

	return tc_put_digits(at, value, guess + (value >= powers[guess]));
}

char *tc_put_i64(char *at, int64_t value)
{
	if (value >= 0)
		return tc_put_u64(at, (uint64_t)value);
	*at = '-';
	return tc_put_u64(at + 1, -(uint64_t)value);
}

char *tc_put_hex(char *at, uint64_t value)
{
	*at++ = '0';
	*at++ = 'x';
	for (int shift = (63 - __builtin_clzll(value | 1)) & ~3; shift >= 0; shift -= 4)
		*at++ = "0123456789abcdef"[value >> shift & 15];
	return at;
}

void tc_write_repeat(struct tc_writer *out, const char *text, size_t times)
{
	while (times--)
		tc_write(out, text);
}

void tc_write_format(struct tc_writer *out, const char *format, ...)
{
	TC_FREED char *text = TC_FORMAT_ARGS(format);

	tc_write(out, text);
}
