#include "perfdata/format/sample.h"

#define WORD sizeof(uint64_t)
#define BRANCH_HAS_INDEX (1U << 17)
#define BRANCH_HAS_COUNTERS (1U << 19)

static void find_branches(const struct tc_attr *attr, struct tc_cursor *rest,
			  struct tc_sample_tail *tail)
{
	const uint64_t count = tc_cursor_u64(rest);

	if (attr->branch_sample_type & BRANCH_HAS_INDEX)
		tc_cursor_u64(rest);
	tail->branches = tc_cursor_take(rest, count, TC_BRANCH_BYTES);
	tail->branch_count = count;
	if (attr->branch_sample_type & BRANCH_HAS_COUNTERS)
		tc_cursor_take(rest, count, WORD);
}

static void find_user_stack(struct tc_cursor *rest, struct tc_sample_tail *tail)
{
	const uint64_t size_bytes = tc_cursor_u64(rest);

	tail->user_stack = tc_cursor_take(rest, size_bytes, 1);
	const uint64_t used_bytes = size_bytes ? tc_cursor_u64(rest) : 0;

	tail->user_stack_bytes = TC_MIN(used_bytes, size_bytes);
}

static void skip_to_cgroup(const struct tc_attr *attr, struct tc_cursor *rest)
{
	const uint64_t has = attr->sample_type;

	if (has & PERF_SAMPLE_TRANSACTION)
		tc_cursor_u64(rest);
	if (has & PERF_SAMPLE_REGS_INTR && tc_cursor_u64(rest))
		tc_cursor_take(rest, __builtin_popcountll(attr->interrupt_regs_mask), WORD);
	if (has & PERF_SAMPLE_PHYS_ADDR)
		tc_cursor_u64(rest);
}

const char *tc_sample_parse_tail(const struct tc_attr *attr, struct tc_cursor *rest,
				 struct tc_sample_tail *tail)
{
	const uint64_t has = attr->sample_type;

	*tail = (struct tc_sample_tail){ 0 };
	if (has & PERF_SAMPLE_BRANCH_STACK)
		find_branches(attr, rest, tail);
	if (rest->overrun)
		return "branch stack";
	if (has & PERF_SAMPLE_REGS_USER) {
		tail->user_regs_abi = tc_cursor_u64(rest);
		tail->user_reg_count =
			tail->user_regs_abi ? __builtin_popcountll(attr->user_regs_mask) : 0;
		tail->user_regs = tc_cursor_take(rest, tail->user_reg_count, WORD);
	}
	if (has & PERF_SAMPLE_STACK_USER)
		find_user_stack(rest, tail);
	if (rest->overrun)
		return "user stack";
	if (has & PERF_SAMPLE_WEIGHT_TYPE)
		tail->weight =
			tc_cursor_u64(rest) & (has & PERF_SAMPLE_WEIGHT ? UINT64_MAX : UINT32_MAX);
	if (has & PERF_SAMPLE_DATA_SRC)
		tail->data_source = tc_cursor_u64(rest);
	if (rest->overrun)
		return "weight or data source";
	if (has & PERF_SAMPLE_CGROUP)
		skip_to_cgroup(attr, rest);
	return rest->overrun ? "cgroup" : NULL;
}
