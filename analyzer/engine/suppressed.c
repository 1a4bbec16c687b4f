#include "engine/suppressed.h"

#include "base/pool.h"

#include <tracecat/finding.h>

struct hidden {
	int64_t allocs, count, bytes; /* the last two are outstanding */
};

struct hidden_block {
	struct hidden *by;
	int64_t bytes;
};

struct tc_suppressed {
	const struct tc_owners *owners;
	const struct tc_suppressions *rules;
	struct tc_map by_frame, by_stack; /* of struct hidden */
	struct tc_map blocks;
	struct hidden by_pattern[]; /* and one more, which stands for no pattern */
};

struct tc_suppressed *tc_suppressed_create(const struct tc_owners *owners)
{
	const struct tc_suppressions *rules = owners->options->suppressions;
	struct tc_suppressed *self =
		tc_alloc(1, sizeof *self + (rules->patterns.count + 1) * sizeof *self->by_pattern);

	self->owners = owners;
	self->rules = rules;
	tc_map_init(&self->by_frame, 1);
	tc_map_init(&self->by_stack, 1);
	tc_map_init(&self->blocks, 1);
	return self;
}

void tc_suppressed_destroy(struct tc_suppressed *suppressed)
{
	if (!suppressed)
		return;
	tc_map_for(slot, &suppressed->blocks)
		free(slot->value);
	tc_map_deinit(&suppressed->blocks);
	tc_map_deinit(&suppressed->by_frame);
	tc_map_deinit(&suppressed->by_stack);
	free(suppressed);
}

static struct hidden *match_frame(struct tc_suppressed *self, const char *name)
{
	const uint64_t key = (uintptr_t)name;
	struct hidden *by = tc_map_get(&self->by_frame, &key);

	if (!by) {
		const struct tc_frame_facts facts = tc_owners_facts(self->owners, name);

		by = &self->by_pattern[tc_suppressions_match(self->rules, &facts)];
		tc_map_put(&self->by_frame, &key, by);
	}
	return by;
}

bool tc_suppressed_open(struct tc_suppressed *suppressed, const void *start,
			const struct tc_stack *stack, int64_t bytes)
{
	struct hidden *const none = &suppressed->by_pattern[suppressed->rules->patterns.count];
	const uint64_t key = (uintptr_t)stack;
	struct hidden *by = tc_map_get(&suppressed->by_stack, &key);

	if (!by) {
		by = none;
		for (uint32_t i = 0; by == none && i + stack->truncated < stack->depth; i++)
			by = match_frame(suppressed, tc_stack_frame(stack, i));
		tc_map_put(&suppressed->by_stack, &key, by);
	}
	if (by == none)
		return false;
	struct hidden_block *block = tc_alloc(1, sizeof *block);

	*block = (struct hidden_block){ by, bytes };
	by->allocs++;
	free(tc_map_put(&suppressed->blocks, &(uint64_t){ (uintptr_t)start }, block));
	return true;
}

void tc_suppressed_close(struct tc_suppressed *suppressed, const void *start, bool outstanding)
{
	TC_FREED struct hidden_block *block =
		tc_map_take(&suppressed->blocks, &(uint64_t){ (uintptr_t)start });

	if (!block || !outstanding)
		return;
	block->by->count++;
	block->by->bytes = tc_capped_sum(block->by->bytes, block->bytes);
}

void tc_suppressed_report(const struct tc_suppressed *suppressed, struct tc_analysis *analysis,
			  struct tc_table *first)
{
	static const struct tc_column columns[] = {
		{ "pattern", TC_KIND_TEXT, TC_ROLE_KEY },
		{ "bytes", TC_KIND_BYTES, TC_ROLE_SUM, TC_SHOW_IF_NONZERO },
		{ "count", TC_KIND_COUNT, TC_ROLE_SUM },
		{ "allocs", TC_KIND_COUNT, TC_ROLE_SUM, TC_SHOW_PICKS_ROWS },
	};
	struct tc_table *table = tc_analysis_table(
		analysis, &(struct tc_table_spec){ .suffix = "suppressed",
						   .summary = "what each pattern hid" });
	const struct hidden *hidden = suppressed->by_pattern;

	tc_table_add_columns(table, columns, TC_COUNT_OF(columns));
	tc_table_sort_by(table, "bytes,count");
	tc_vec_for(pattern, &suppressed->rules->patterns) {
		tc_table_add_row(table, NULL,
				 (union tc_value[]){ { .text = *pattern },
						     { .i = hidden->bytes },
						     { .i = hidden->count },
						     { .i = hidden->allocs } });
		tc_table_add_fact(first,
				  &(struct tc_fact){ "suppressed", TC_KIND_COUNT, TC_ROLE_SUM,
						     "{} leftovers suppressed",
						     "1 leftover suppressed" },
				  hidden->count);
		tc_table_add_fact(
			first,
			&(struct tc_fact){ "suppressed_bytes", TC_KIND_BYTES, TC_ROLE_SUM, "({})" },
			hidden->bytes);
		hidden++;
	}
}
