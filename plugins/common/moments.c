#include "moments.h"

struct held_tally {
	struct tc_held held;
	uint64_t peaks; /* that it was counted for */
};

static struct tc_error *read_part(struct tc_analysis *analysis, const char *text,
				  struct tc_held_at *moment)
{
	moment->is_peak = strcmp(text, "peak") == 0;
	if (moment->is_peak)
		return NULL;
	uint64_t times_ns[2];
	size_t count;

	TC_TRY(tc_parse_moments(text, tc_analysis_recording(analysis), times_ns, &count));
	moment->time_ns = times_ns[0];
	return count == 1 ? NULL : tc_fail_usage("it takes two moments at most");
}

static struct tc_error *read_moments(struct tc_moments *moments, struct tc_analysis *analysis,
				     const char *text)
{
	moments->needs_peak = strstr(text, "peak");
	if (!moments->needs_peak) {
		uint64_t times_ns[2];

		TC_TRY(tc_parse_moments(text, tc_analysis_recording(analysis), times_ns,
					&moments->count));
		for (size_t i = 0; i < moments->count; i++)
			moments->at[i].time_ns = times_ns[i];
		return NULL;
	}
	char *rest = tc_arena_format(&moments->arena, "%s", text);
	const char *first = strsep(&rest, ",");

	moments->count = rest ? 2 : 1;
	TC_TRY(read_part(analysis, first, &moments->at[0]));
	return rest ? read_part(analysis, rest, &moments->at[1]) : NULL;
}

struct tc_error *tc_moments_init(struct tc_moments *moments, struct tc_analysis *analysis,
				 const char *text)
{
	if (!text)
		return NULL;
	tc_map_init(&moments->tallies, 2);
	return tc_error_context(read_moments(moments, analysis, text), "--at");
}

void tc_moments_deinit(struct tc_moments *moments)
{
	tc_map_deinit(&moments->tallies);
	tc_arena_deinit(&moments->arena);
}

uint64_t tc_moments_begin_block(struct tc_moments *moments, const struct tc_peak *peak)
{
	moments->last_serial++;
	for (size_t i = 0; i < moments->count; i++)
		if (moments->at[i].is_peak && moments->at[i].peaks != peak->peaks)
			moments->at[i] = (struct tc_held_at){ true, peak->time_ns, peak->peaks,
							      moments->last_serial };
	return moments->last_serial;
}

/* Many events can share the peak's time, so it goes by their order. An exit is told late. */
static bool spans(const struct tc_held_at *moment, const struct tc_block_end *ending)
{
	const struct tc_pair *pair = ending->pair;

	if (moment->is_peak)
		return ending->serial <= moment->last_serial && pair->end_ns >= moment->time_ns;
	return pair->start_ns <= moment->time_ns &&
	       (ending->never_ends || pair->end_ns > moment->time_ns);
}

static struct tc_held *tally_of(struct tc_moments *moments, uint64_t sort, uint64_t what,
				const struct tc_held_at *moment)
{
	struct held_tally *tally = tc_map_ensure(&moments->tallies, (uint64_t[]){ sort, what },
						 &moments->arena, sizeof *tally);

	if (tally->peaks != moment->peaks)
		*tally = (struct held_tally){ .peaks = moment->peaks };
	return &tally->held;
}

static struct tc_held tallied(const struct tc_moments *moments, uint64_t sort, uint64_t what,
			      const struct tc_held_at *moment)
{
	const struct held_tally *tally = tc_map_get(&moments->tallies, (uint64_t[]){ sort, what });

	return tally && tally->peaks == moment->peaks ? tally->held : (struct tc_held){ 0 };
}

int64_t tc_moments_end_block(struct tc_moments *moments, const struct tc_block_end *ending)
{
	const struct tc_held_at *last = &moments->at[moments->count - 1];
	const uint64_t trimmed = TC_COUNT_OF(moments->at); /* the sort of tally that is a block's */
	size_t spanned = 0;
	bool spans_last = false;

	for (size_t i = 0; i < moments->count; i++) {
		const int64_t age_ns = (int64_t)(moments->at[i].time_ns - ending->pair->start_ns);

		if (!spans(&moments->at[i], ending) || age_ns < moments->least_age_ns)
			continue;
		struct tc_held *held =
			tally_of(moments, i, (uintptr_t)ending->row, &moments->at[i]);

		held->count += !ending->is_part;
		held->uncertain += !ending->is_part && ending->uncertain;
		held->bytes = tc_capped_sum(held->bytes, ending->bytes);
		if (ending->reclaimable)
			held->reclaimable_bytes =
				tc_capped_sum(held->reclaimable_bytes, ending->bytes);
		held->oldest_ns = TC_MAX(held->oldest_ns, age_ns);
		spanned++;
		spans_last = &moments->at[i] == last;
	}
	if (!spans_last || spanned > 1)
		return -1;
	if (!ending->is_part)
		return ending->bytes + tallied(moments, trimmed, ending->serial, last).bytes;
	tally_of(moments, trimmed, ending->serial, last)->bytes += ending->bytes;
	return -1;
}

struct tc_held tc_moments_held(const struct tc_moments *moments, const void *row)
{
	const size_t last = moments->count - 1;
	struct tc_held held = tallied(moments, last, (uintptr_t)row, &moments->at[last]);

	if (last) {
		const struct tc_held before = tallied(moments, 0, (uintptr_t)row, moments->at);

		held.count -= before.count;
		held.bytes -= before.bytes;
		held.reclaimable_bytes -= before.reclaimable_bytes;
	}
	return held;
}

void tc_moments_add_facts(const struct tc_moments *moments, const char *name, int64_t bytes,
			  struct tc_table *table)
{
	const bool two = moments->count == 2;

	if (two)
		tc_table_add_fact(
			table, &(struct tc_fact){ "from_ns", TC_KIND_TIME, TC_ROLE_MIN, "from {}" },
			(int64_t)moments->at[0].time_ns);
	tc_table_add_fact(
		table,
		&(struct tc_fact){ "at_ns", TC_KIND_TIME, TC_ROLE_MAX, two ? "until {}" : "at {}" },
		(int64_t)moments->at[two].time_ns);
	tc_add_total(table, name, TC_KIND_BYTES, two ? "a change of {}" : "{} held", bytes);
}
