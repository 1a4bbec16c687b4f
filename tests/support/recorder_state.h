/* What the two halves of the recorder share: its state, and putting bytes in either order. */
#ifndef TC_TESTS_RECORDER_STATE_H
#define TC_TESTS_RECORDER_STATE_H

#include "support/recorder.h"

#include <string.h>
#include <unistd.h>
#include <zstd.h>

#define REQUIRE(condition) ((condition) ? (void)0 : give_up(#condition))
#define FILE_HEADER_BYTES 104
#define ATTR_BYTES PERF_ATTR_SIZE_VER5
#define FLUSH_BYTES (256 << 10)
#define COMMON_BYTES 8
#define FIRST_FORMAT_ID 300
#define USUAL_BITS                                                                                 \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |            \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD)

enum {
	ATTR = 64,
	TRACING_DATA = 66,
	ROUND = 68,
	THREAD_MAP = 73,
	FEATURE = 80,
	COMPRESSED = 81
};

struct bytes {
	unsigned char *at;
	size_t count, capacity;
	bool big_endian;
};

struct field {
	const char *declaration;
	uint32_t offset, each_bytes, count;
	bool is_signed, is_text, is_located, is_relative;
};

struct event {
	struct tc_recorder_event asked;
	uint64_t sample_type;
	bool is_tracepoint;
	TC_VEC(struct field) fields;
	uint32_t fixed_bytes;
};

struct tc_recorder {
	struct tc_recorder_options options;
	struct tc_arena arena;
	const char *path;
	FILE *file;
	TC_VEC(struct event) events;
	struct bytes out;
	bool begun;
	uint64_t attrs_at, data_at;
	ZSTD_CCtx *zstd; /* once the records are being compressed */
};

/* Where the next record goes. The first call writes the header. */
struct bytes *tc_recorder_ready(struct tc_recorder *recorder);

static inline _Noreturn void give_up(const char *condition)
{
	fprintf(stderr, "perf.data recorder: this does not hold: %s (%m)\n", condition);
	abort();
}

TC_INLINE void store(const struct bytes *out, size_t at, uint64_t value, size_t size_bytes)
{
	const uint64_t word =
		out->big_endian ? htobe64(value << (64 - 8 * size_bytes)) : htole64(value);

	memcpy(out->at + at, &word, size_bytes);
}

TC_INLINE size_t grow(struct bytes *out, size_t size_bytes)
{
	tc_vec_reserve(out, out->count + size_bytes);
	out->count += size_bytes;
	return out->count - size_bytes;
}

TC_INLINE void put(struct bytes *out, uint64_t value, size_t size_bytes)
{
	store(out, grow(out, size_bytes), value, size_bytes);
}

static inline size_t put_zeros(struct bytes *out, size_t size_bytes)
{
	const size_t at = grow(out, size_bytes);

	memset(out->at + at, 0, size_bytes);
	return at;
}

static inline void put_bytes(struct bytes *out, const void *bytes, size_t size_bytes)
{
	const size_t at = grow(out, size_bytes);

	memcpy(out->at + at, bytes, size_bytes);
}

static inline void put_words(struct bytes *out, struct tc_recorder_words words)
{
	for (size_t i = 0; i < words.count; i++)
		put(out, words.at[i], 8);
}

static inline void put_padded(struct bytes *out, const char *text, size_t length)
{
	put_bytes(out, text, length);
	put_zeros(out, 8 - length % 8);
}

static inline void put_string(struct bytes *out, const char *text, size_t length)
{
	put(out, length + 8 - length % 8, 4);
	put_padded(out, text, length);
}

static inline void put_sized(struct bytes *out, const char *text)
{
	put(out, strlen(text), 8);
	put_bytes(out, text, strlen(text));
}

static inline size_t open_record(struct bytes *out, uint32_t type, uint16_t misc)
{
	put(out, type, 4);
	put(out, misc, 2);
	put(out, 0, 2);
	return out->count - 8;
}

static inline void close_record(struct bytes *out, size_t start)
{
	REQUIRE(out->count - start <= UINT16_MAX);
	store(out, start + 6, out->count - start, 2);
}

#endif
