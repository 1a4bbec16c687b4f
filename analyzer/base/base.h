/* What all of the analyzer uses, and plugins do not get: scoped clean-up, texts, errors in full. */
#ifndef TC_BASE_BASE_H
#define TC_BASE_BASE_H

#include <fnmatch.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <tracecat/error.h>
#include <tracecat/memory.h>
#include <tracecat/text.h>

_Static_assert(sizeof(void *) == sizeof(uint64_t), "a value is one word, pointer or number");

/* For <xxhash.h>, which is used without its library. */
#define XXH_INLINE_ALL

#define TC_INLINE static inline __attribute__((always_inline))
#define TC_COLD __attribute__((cold, noinline))
#define tc_likely(condition) __builtin_expect(!!(condition), 1)
#define tc_unlikely(condition) __builtin_expect(!!(condition), 0)

/* TC_AUTO(tc_thing) struct tc_thing *thing = ...; calls tc_thing_destroy as the scope ends. */
#define TC_AUTO(name) __attribute__((cleanup(name##_release)))
#define TC_DEFINE_AUTO(name)                                                                       \
	static inline void name##_release(struct name **object)                                    \
	{                                                                                          \
		name##_destroy(*object);                                                           \
	}
/* For objects held in place: TC_DEFER(tc_arena_deinit) struct tc_arena arena = { 0 }; */
#define TC_DEFER(deinit) __attribute__((cleanup(deinit)))
/* For a pointer from malloc, or for a TC_VEC. */
#define TC_FREED TC_DEFER(tc_free_first_pointer)
/* Hands an object out of its scope. */
#define TC_TAKE(pointer)                                                                           \
	__extension__({                                                                            \
		__typeof__(pointer) tc_taken = (pointer);                                          \
		(pointer) = NULL;                                                                  \
		tc_taken;                                                                          \
	})

#define tc_vec_append(vec, more)                                                                   \
	tc_vec_for(tc_item, more)                                                                  \
	tc_vec_push(vec, *tc_item)

#define TC_LINE_BYTES ((size_t)64) /* of the cache */

TC_INLINE void tc_prefetch_bytes(const void *start, size_t size_bytes)
{
	for (const char *at = (const char *)start - (uintptr_t)start % TC_LINE_BYTES;
	     at < (const char *)start + size_bytes; at += TC_LINE_BYTES)
		__builtin_prefetch(at);
}

/* For qsort and bsearch, on elements that start with the word to order them by. */
static inline int tc_by_first_word(const void *a, const void *b)
{
	return TC_COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* Of ascending words that lie `stride_bytes` apart, how many are at most `key`. */
TC_INLINE size_t tc_count_at_most(const uint64_t *words, size_t count, size_t stride_bytes,
				  uint64_t key)
{
	size_t low = 0;

	while (low < count) {
		const size_t middle = low + (count - low) / 2;

		if (words[middle * (stride_bytes / sizeof *words)] <= key)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

/* Stable, and much faster than qsort. An item is a whole number of 64-bit words. */
void tc_sort_by_first_word(void *items, size_t count, size_t each_bytes);

void *tc_resize(void *old, size_t count, size_t each_bytes) TC_ALLOCATES;
void tc_free_first_pointer(void *holder);
/* For TC_DEFER on a descriptor; accepts -1. */
void tc_close(const int *fd);

/* For hashes that a recording must not be able to predict. */
uint64_t tc_random_seed(void);

/* Tunes malloc for a short run that touches much memory. For main, before anything else. */
void tc_prepare_heap(void);
/* Takes over what the other holds, which is left empty. */
void tc_arena_adopt(struct tc_arena *arena, struct tc_arena *other);
/* As tc_alloc, for memory that is read at random or soon filled. */
void *tc_alloc_huge_pages(size_t size_bytes) TC_ALLOCATES;
_Noreturn void tc_out_of_memory(void);
char *tc_vformat(const char *format, va_list args) TC_PRINTF(1, 0) TC_ALLOCATES;
/* In a printf-like function: the formatted text, from malloc. */
#define TC_FORMAT_ARGS(format)                                                                     \
	__extension__({                                                                            \
		va_list tc_args;                                                                   \
		va_start(tc_args, format);                                                         \
		char *tc_text = tc_vformat(format, tc_args);                                       \
		va_end(tc_args);                                                                   \
		tc_text;                                                                           \
	})

enum tc_exit {
	TC_EXIT_DONE,
	TC_EXIT_CANNOT_ANALYSE,
	TC_EXIT_USAGE,
	TC_EXIT_GATE_HELD,
};

const char *tc_error_message(const struct tc_error *err);
void tc_error_destroy(struct tc_error *err);
enum tc_exit tc_error_status(const struct tc_error *err);
/* Changes the exit status and returns the error. NULL passes through. */
struct tc_error *tc_error_with_status(struct tc_error *err, enum tc_exit status);
/* Adds text to the end of the message and returns the error. NULL passes through. */
struct tc_error *tc_error_append(struct tc_error *err, const char *format, ...) TC_PRINTF(2, 3);
TC_DEFINE_AUTO(tc_error)

#endif
