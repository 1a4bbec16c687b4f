/*
 * Allocation, arenas and growable arrays. None of these returns NULL: when memory runs out the
 * program ends with a message, which loses nothing since outputs are written whole or not at all.
 */
#ifndef TRACECAT_MEMORY_H
#define TRACECAT_MEMORY_H

#include <stdlib.h>
#include <tracecat/api.h>

#define TC_ALLOCATES __attribute__((returns_nonnull, warn_unused_result))

/* Zeroed. Release these two with free(). */
TC_EXPORT void *tc_alloc(size_t count, size_t each_bytes) TC_ALLOCATES;
TC_EXPORT char *tc_format(const char *format, ...) TC_PRINTF(1, 2) TC_ALLOCATES;
/* Adds to the end of a short text from malloc, which may move. NULL counts as empty. */
TC_EXPORT void tc_append(char **text, const char *format, ...) TC_PRINTF(2, 3);

/* Many small objects that die together. All zeros is an empty arena. */
struct tc_arena {
	struct tc_arena_block *blocks;
	char *next;
	size_t left_bytes;
	size_t held_bytes;
};

/* Zeroed, and aligned to 8 bytes. */
TC_EXPORT void *tc_arena_alloc(struct tc_arena *arena, size_t size_bytes) TC_ALLOCATES;
/* The copy is followed by a NUL. */
TC_EXPORT void *tc_arena_copy(struct tc_arena *arena, const void *bytes,
			      size_t size_bytes) TC_ALLOCATES;
TC_EXPORT char *tc_arena_format(struct tc_arena *arena, const char *format, ...)
	TC_PRINTF(2, 3) TC_ALLOCATES;
TC_EXPORT void tc_arena_deinit(struct tc_arena *arena);
#define TC_NEW(arena, type) ((type *)tc_arena_alloc(arena, sizeof(type)))

/* A growable array. All zeros is empty; release it with free(vec.at). */
#define TC_VEC(type)                                                                               \
	struct {                                                                                   \
		type *at;                                                                          \
		size_t count, capacity;                                                            \
	}

/* Makes room for `wanted` elements. New elements are zero. */
TC_EXPORT void *tc_vec_grow(void *at, size_t *capacity, size_t wanted,
			    size_t each_bytes) TC_ALLOCATES;

#define tc_vec_reserve(vec, wanted)                                                                \
	((wanted) > (vec)->capacity || !(vec)->at                                                  \
		 ? (void)((vec)->at = tc_vec_grow((vec)->at, &(vec)->capacity, wanted,             \
						  sizeof *(vec)->at))                              \
		 : (void)0)
#define tc_vec_push(vec, ...)                                                                      \
	(tc_vec_reserve(vec, (vec)->count + 1), (vec)->at[(vec)->count] = (__VA_ARGS__),           \
	 (void)(vec)->count++)
/* `item` points at each element in turn. */
#define tc_vec_for(item, vec)                                                                      \
	for (__typeof__(*(vec)->at) *item = (vec)->at; item && item < (vec)->at + (vec)->count;    \
	     item++)
/* Whether the condition holds as `item` points at some element. Stops at the first. */
#define tc_vec_any(item, vec, condition)                                                           \
	__extension__({                                                                            \
		bool tc_holds = false;                                                             \
		tc_vec_for(item, vec)                                                              \
			if ((tc_holds = (condition)))                                              \
				break;                                                             \
		tc_holds;                                                                          \
	})
#define tc_vec_sort(vec, compare)                                                                  \
	((vec)->count ? qsort((vec)->at, (vec)->count, sizeof *(vec)->at, compare) : (void)0)

#endif
