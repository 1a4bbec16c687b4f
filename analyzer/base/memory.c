#include "base/base.h"

#include <limits.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#define FIRST_BLOCK_BYTES ((size_t)1024)
#define USUAL_BLOCK_BYTES ((size_t)64 << 10)
#define LARGE_ARENA_BYTES ((size_t)32 << 20)
#define HUGE_PAGE_BYTES ((size_t)2 << 20)
#define FIRST_HEAP_BYTES ((size_t)96 << 20)
#define USUAL_MMAP_MAX 65536
#define HEAP_STEP_BYTES (8 << 20)

struct tc_arena_block {
	struct tc_arena_block *previous;
	char bytes[];
};

void tc_out_of_memory(void)
{
	fputs("tracecat: out of memory\n", stderr);
	_exit(TC_EXIT_CANNOT_ANALYSE);
}

static void *checked(void *memory)
{
	if (!memory)
		tc_out_of_memory();
	return memory;
}

void *tc_alloc(size_t count, size_t each_bytes)
{
	return checked(calloc(TC_MAX(count, 1), TC_MAX(each_bytes, 1)));
}

static void prefer_huge_pages(char *memory, size_t size_bytes)
{
	const size_t skipped_bytes = -(uintptr_t)memory % HUGE_PAGE_BYTES;

	if (size_bytes >= skipped_bytes + HUGE_PAGE_BYTES)
		madvise(memory + skipped_bytes, (size_bytes - skipped_bytes) & -HUGE_PAGE_BYTES,
			MADV_HUGEPAGE);
}

void tc_prepare_heap(void)
{
	/* One heap that grows in large steps: each change of a mapping stalls the other threads. */
	mallopt(M_ARENA_MAX, 1);
	mallopt(M_TOP_PAD, HEAP_STEP_BYTES);
	mallopt(M_TRIM_THRESHOLD, INT_MAX);
	/* What is freed here stays in the heap, so its small objects come to share huge pages. */
	mallopt(M_MMAP_MAX, 0);
	char *first = malloc(FIRST_HEAP_BYTES);

	if (first)
		prefer_huge_pages(first, FIRST_HEAP_BYTES);
	free(first);
	mallopt(M_MMAP_MAX, USUAL_MMAP_MAX);
}

void *tc_alloc_huge_pages(size_t size_bytes)
{
	void *memory = tc_alloc(1, size_bytes);

	prefer_huge_pages(memory, size_bytes);
	return memory;
}

void *tc_resize(void *old, size_t count, size_t each_bytes)
{
	return checked(reallocarray(old, TC_MAX(count, 1), TC_MAX(each_bytes, 1)));
}

void tc_free_first_pointer(void *holder)
{
	void *memory;

	memcpy(&memory, holder, sizeof memory);
	free(memory);
}

void tc_close(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

char *tc_vformat(const char *format, va_list args)
{
	char *text;

	return checked(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *tc_format(const char *format, ...)
{
	return TC_FORMAT_ARGS(format);
}

void tc_append(char **text, const char *format, ...)
{
	TC_FREED char *head = *text;
	TC_FREED char *tail = TC_FORMAT_ARGS(format);

	*text = tc_format("%s%s", head ? head : "", tail);
}

void *tc_vec_grow(void *at, size_t *capacity, size_t wanted, size_t each_bytes)
{
	const size_t grown = TC_MAX(wanted, *capacity + *capacity / 2 + 4);
	char *bytes = tc_resize(at, grown, each_bytes);

	memset(bytes + *capacity * each_bytes, 0, (grown - *capacity) * each_bytes);
	*capacity = grown;
	return bytes;
}

void *tc_arena_alloc(struct tc_arena *arena, size_t size_bytes)
{
	if (size_bytes > SIZE_MAX / 2)
		tc_out_of_memory();
	size_bytes = (size_bytes + 7) & ~(size_t)7;
	if (size_bytes > arena->left_bytes || !arena->next) {
		/* A large arena outgrows the first heap, and needs blocks that hold huge pages. */
		const size_t usual =
			arena->held_bytes < LARGE_ARENA_BYTES
				? TC_MIN(arena->held_bytes + FIRST_BLOCK_BYTES, USUAL_BLOCK_BYTES)
				: arena->held_bytes / 4;
		const size_t block_bytes =
			sizeof(struct tc_arena_block) + TC_MAX(size_bytes, usual);
		struct tc_arena_block *block = tc_alloc_huge_pages(block_bytes);

		block->previous = arena->blocks;
		*arena = (struct tc_arena){ block, block->bytes, block_bytes - sizeof *block,
					    arena->held_bytes + block_bytes };
	}
	arena->next += size_bytes;
	arena->left_bytes -= size_bytes;
	return arena->next - size_bytes;
}

void *tc_arena_copy(struct tc_arena *arena, const void *bytes, size_t size_bytes)
{
	void *copy = tc_arena_alloc(arena, size_bytes + 1);

	return size_bytes ? memcpy(copy, bytes, size_bytes) : copy;
}

char *tc_arena_format(struct tc_arena *arena, const char *format, ...)
{
	TC_FREED char *text = TC_FORMAT_ARGS(format);

	return tc_arena_copy(arena, text, strlen(text));
}

void tc_arena_adopt(struct tc_arena *arena, struct tc_arena *other)
{
	struct tc_arena_block **oldest = &arena->blocks;

	while (*oldest)
		oldest = &(*oldest)->previous;
	*oldest = other->blocks;
	*other = (struct tc_arena){ 0 };
}

void tc_arena_deinit(struct tc_arena *arena)
{
	while (arena->blocks) {
		struct tc_arena_block *block = arena->blocks;

		arena->blocks = block->previous;
		free(block);
	}
	*arena = (struct tc_arena){ 0 };
}
