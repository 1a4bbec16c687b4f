#include "base/pool.h"
#include "base/cgroup_name.h"
#include "base/map.h"

#include <tracecat/hist.h>
#include <xxhash.h>

/* Both maps are keyed by a hash of the content. Unequal content under one hash takes the next. */
struct tc_pool {
	struct tc_map texts, stacks;
	struct tc_map cgroup_by_short_name;
	struct tc_arena arena;
};

struct tc_pool *tc_pool_create(void)
{
	struct tc_pool *pool = tc_alloc(1, sizeof *pool);

	tc_map_init(&pool->texts, 1);
	tc_map_init(&pool->stacks, 1);
	tc_map_init(&pool->cgroup_by_short_name, 1);
	return pool;
}

void tc_pool_destroy(struct tc_pool *pool)
{
	if (!pool)
		return;
	tc_map_deinit(&pool->texts);
	tc_map_deinit(&pool->stacks);
	tc_map_deinit(&pool->cgroup_by_short_name);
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
		char *kept = slot->value;

		if (!kept) {
			kept = tc_arena_copy(&pool->arena, text, length);
			tc_map_fill(&pool->texts, slot, &hash, kept);
			return kept;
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

uint64_t tc_pool_hash_stack(const struct tc_pool *pool, const char *const *frames, uint32_t depth)
{
	return XXH3_64bits_withSeed(frames, depth * sizeof *frames, pool->stacks.seed);
}

void tc_pool_prefetch_slot(const struct tc_pool *pool, uint64_t hash)
{
	tc_map_prefetch(&pool->stacks, &hash);
}

const struct tc_stack *tc_pool_likely_stack(const struct tc_pool *pool, uint64_t hash)
{
	return tc_map_seek_words(&pool->stacks, &hash, 1)->value;
}

/* The stack's slot, or else the empty one where it would go under `hash`, which may move on. */
static struct tc_map_slot *seek_stack(const struct tc_pool *pool, const char *const *frames,
				      uint32_t depth, uint64_t *hash)
{
	for (;; ++*hash) {
		struct tc_map_slot *slot = tc_map_seek_words(&pool->stacks, hash, 1);
		const struct tc_stack *stack = slot->value;

		if (!stack || (stack->depth == depth &&
			       (!depth || !memcmp(stack->frames, frames, depth * sizeof *frames))))
			return slot;
	}
}

struct tc_stack *tc_pool_stack(struct tc_pool *pool, const char *const *frames, uint32_t depth)
{
	uint64_t hash = tc_pool_hash_stack(pool, frames, depth);
	struct tc_map_slot *slot = seek_stack(pool, frames, depth, &hash);
	struct tc_stack *stack = slot->value;

	if (stack)
		return stack;
	stack = tc_arena_alloc(&pool->arena, sizeof *stack + depth * sizeof *frames);
	stack->id = (uint32_t)pool->stacks.count;
	stack->depth = depth;
	if (depth)
		memcpy(stack->frames, frames, depth * sizeof *frames);
	tc_map_fill(&pool->stacks, slot, &hash, stack);
	return stack;
}

size_t tc_pool_stack_count(const struct tc_pool *pool)
{
	return pool->stacks.count;
}

struct tc_stack *tc_pool_known_stack(const struct tc_pool *pool, const char *const *frames,
				     uint32_t depth, uint64_t hash)
{
	return seek_stack(pool, frames, depth, &hash)->value;
}

const struct tc_stack *tc_pool_frames(struct tc_pool *pool, struct tc_frames frames)
{
	struct tc_stack *stack = tc_pool_stack(pool, frames.names, frames.count);

	/* A caller that gives only names leaves what is known of them as it is. */
	stack->kernel_frames = TC_MAX(stack->kernel_frames, frames.in_kernel);
	stack->runtime_frames = TC_MAX(stack->runtime_frames, frames.in_runtime);
	stack->truncated |= frames.truncated;
	return stack;
}

struct tc_frames tc_stack_frames(const struct tc_stack *stack)
{
	return stack ? (struct tc_frames){ stack->frames, stack->depth, stack->kernel_frames,
					   stack->runtime_frames, stack->truncated }
		     : (struct tc_frames){ 0 };
}

static int compare_stacks(const struct tc_stack *a, const struct tc_stack *b)
{
	for (uint32_t i = 0; i < a->depth && i < b->depth; i++)
		if (a->frames[i] != b->frames[i])
			return strcmp(a->frames[i], b->frames[i]);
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
