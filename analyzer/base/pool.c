/* The pool of interned values: its life, its texts, and the order of values. */
#include "base/cgroup_name.h"
#include "base/pool_state.h"

#include <tracecat/hist.h>
#include <xxhash.h>

struct tc_pool *tc_pool_create(void)
{
	struct tc_pool *pool = tc_alloc(1, sizeof *pool);

	tc_map_init(&pool->texts, 1);
	tc_stack_set_init(&pool->stacks);
	tc_map_init(&pool->cgroup_by_short_name, 1);
	return pool;
}

void tc_pool_destroy(struct tc_pool *pool)
{
	if (!pool)
		return;
	tc_map_deinit(&pool->texts);
	tc_stack_set_deinit(&pool->stacks);
	tc_map_deinit(&pool->cgroup_by_short_name);
	free(pool->scratch.at);
	tc_arena_deinit(&pool->arena);
	free(pool);
}

const char *tc_pool_short_cgroup(struct tc_pool *pool, const char *path)
{
	TC_FREED char *shortened = tc_cgroup_short_name(path);
	const char *name = tc_pool_text(pool, shortened);
	const uint64_t key = (uintptr_t)name;

	path = tc_pool_text(pool, path);
	if (!tc_map_get(&pool->cgroup_by_short_name, &key))
		tc_map_put(&pool->cgroup_by_short_name, &key, (void *)path);
	return tc_map_get(&pool->cgroup_by_short_name, &key) == path ? name : path;
}

const char *tc_pool_bytes(struct tc_pool *pool, const void *bytes, size_t size_bytes)
{
	const char *text = size_bytes ? bytes : "";
	const size_t length = strnlen(text, size_bytes);

	for (uint64_t hash = XXH3_64bits_withSeed(text, length, pool->texts.seed);; hash++) {
		struct tc_map_slot *slot = tc_map_seek_words(&pool->texts, &hash, 1);
		const char *kept = slot->value;

		if (!kept) {
			struct tc_pooled_text *copy =
				tc_arena_alloc(&pool->arena, sizeof *copy + length + 1);

			copy->frame_number = TC_NO_FRAME_NUMBER;
			tc_map_fill(&pool->texts, slot, &hash, memcpy(copy->bytes, text, length));
			return copy->bytes;
		}
		if (strncmp(kept, text, length) == 0 && !kept[length])
			return kept;
	}
}

const char *tc_pool_text(struct tc_pool *pool, const char *text)
{
	return tc_pool_bytes(pool, text, strlen(text));
}

const char *tc_pool_format(struct tc_pool *pool, const char *format, ...)
{
	TC_FREED char *text = TC_FORMAT_ARGS(format);

	return tc_pool_text(pool, text);
}

static int compare_stacks(const struct tc_stack *a, const struct tc_stack *b)
{
	for (uint32_t i = 0; i < a->depth && i < b->depth; i++)
		if (tc_stack_frame_number(a, i) != tc_stack_frame_number(b, i))
			return strcmp(tc_stack_frame(a, i), tc_stack_frame(b, i));
	return TC_COMPARE(a->depth, b->depth);
}

int tc_value_compare(enum tc_kind kind, union tc_value a, union tc_value b)
{
	if (a.u == b.u)
		return 0;
	if (kind == TC_KIND_TEXT)
		return strcmp(a.text, b.text);
	if (kind == TC_KIND_STACK || kind == TC_KIND_PATH)
		return compare_stacks(a.stack, b.stack);
	if (kind == TC_KIND_HIST)
		return TC_COMPARE(a.hist->count, b.hist->count);
	return tc_kind_is_unsigned(kind) ? TC_COMPARE(a.u, b.u) : TC_COMPARE(a.i, b.i);
}
