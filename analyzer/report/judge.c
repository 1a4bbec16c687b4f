/* Which findings are worth telling, by their recipe's policy and the tables, and in what words. */
#include "base/shell.h"
#include "report/report.h"
#include "table/words.h"

#include <inttypes.h>

#define WAY_FRAMES 7
#define PLACE_FRAMES 3

struct judge {
	struct tc_report *report;
	struct tc_pool *pool;
	struct tc_search *search;
	const struct tc_table *totals;
};

static const union tc_value *row_behind(const struct tc_table *table,
					const struct tc_finding *finding)
{
	if (!table || finding->key_count > table->columns.count)
		return NULL;
	tc_vec_for(row, &table->rows) {
		size_t same = 0;

		while (same < finding->key_count &&
		       tc_table_cell(table, *row, same).u == finding->key[same].u)
			same++;
		if (same == finding->key_count)
			return *row;
	}
	return NULL;
}

bool tc_report_can_paste(const char *name)
{
	for (const char *at = name; *at; at++)
		if (*at < ' ' || *at > '~' || strchr("\\,*?[", *at))
			return false;
	return *name;
}

/* `more` follows the options in the command that digs further. */
static void add_item(const struct judge *judge, const struct tc_finding *finding, int64_t weight,
		     const char *text, const char *options, const char *more)
{
	static const enum tc_rank ranks[] = { [TC_FINDING_DOUBLE_FREE] = TC_RANK_DOUBLE_FREE,
					      [TC_FINDING_LEAK] = TC_RANK_LEAK,
					      [TC_FINDING_GRAVE_ERROR] = TC_RANK_GRAVE_ERROR,
					      [TC_FINDING_ERROR] = TC_RANK_ERROR };
	struct tc_search *search = judge->search;

	tc_vec_push(
		&judge->report->items,
		(struct tc_item){ ranks[finding->kind], weight,
				  tc_pool_format(judge->pool, "%s%s", judge->totals->name, text),
				  tc_pool_format(judge->pool, "tracecat %s%s%s%s", search->command,
						 options, search->arguments, more),
				  search, finding });
}

/* Those that may not be hangs at all only count against an all-clear. */
static void weigh_hangs(const struct judge *judge)
{
	const struct tc_policy *policy = &judge->search->policy;
	int64_t count = 0, longest_ns = 0;

	tc_vec_for(hang, &judge->search->found) {
		if (hang->kind != TC_FINDING_HANG ||
		    (hang->certainty == TC_CERTAIN && policy->hang_ns &&
		     hang->worst_ns >= policy->hang_ns))
			continue;
		hang->certainty = TC_HARMLESS;
		if (policy->quorum || hang->by_choice)
			continue;
		count += hang->count;
		longest_ns = TC_MAX(longest_ns, hang->worst_ns);
	}
	tc_report_set_aside(
		judge->report, judge->totals, count,
		tc_pool_format(judge->pool, "not seen to end, for up to %s",
			       tc_words_number(judge->pool, TC_KIND_DURATION, longest_ns)));
}

/* The frames between the allocator and the owner: the first few, and the one that it called. */
static void append_way(char **text, const struct tc_stack *stack)
{
	const struct tc_frames frames = tc_stack_frames(stack);

	for (uint32_t i = 0; i < frames.count; i++)
		if (i < WAY_FRAMES || i + 1 == frames.count)
			tc_append(text, "%s%s", i ? " < " : " It allocates through ",
				  tc_frame(frames, i));
		else if (i == WAY_FRAMES)
			tc_append(text, " < ...");
	tc_append(text, "%s", frames.count ? "." : "");
}

static void judge_leak(const struct judge *judge, const struct tc_finding *leak)
{
	TC_FREED char *text = tc_format(
		": %s at %s", leak->freed_at_exit ? "Steady growth" : "A growing leak", leak->name);

	if (leak->pid)
		tc_append(&text, " in process %" PRId32, leak->pid);
	tc_append(&text, ": %s %s", tc_words_number(judge->pool, TC_KIND_COUNT, leak->count),
		  leak->freed_at_exit ? "released only as it exited" : "never released");
	if (leak->cost)
		tc_append(&text, ", holding %s",
			  tc_words_number(judge->pool, TC_KIND_BYTES, leak->cost));
	if (leak->per_second)
		tc_append(&text, ", and %s more each second",
			  tc_words_number(judge->pool, leak->cost ? TC_KIND_BYTES : TC_KIND_COUNT,
					  leak->per_second));
	tc_append(&text, ".");
	append_way(&text, leak->stack);
	add_item(judge, leak, leak->cost ? leak->cost : leak->count, text,
		 judge->report->options->with_selection, "");
}

/* Several frames, as the first is often just free, or a wrapper. Nothing if there are none. */
static void append_place(char **text, const char *lead, const struct tc_stack *stack)
{
	const struct tc_frames frames = tc_stack_frames(stack);

	for (size_t i = 0; i < TC_MIN(frames.count - frames.truncated, PLACE_FRAMES); i++)
		tc_append(text, "%s%s", i ? " < " : lead, tc_frame(frames, i));
}

static void judge_double_free(const struct judge *judge, const struct tc_finding *finding)
{
	TC_FREED char *text =
		tc_format(": %s of what was already released, with no allocation seen between",
			  tc_words_count(judge->pool, (uint64_t)finding->count, "release"));

	append_place(&text, ", at ", finding->stack);
	append_place(&text, ". It came from ", finding->origin);
	tc_append(&text, ".");
	add_item(judge, finding, finding->count, text, judge->report->options->with_selection, "");
}

/* Most errors count only where they are the rule. */
static void judge_error(const struct judge *judge, const struct tc_finding *error)
{
	const union tc_value *row = row_behind(judge->totals, error);
	const int64_t calls = row ? tc_table_cell_named(judge->totals, row, "count").i : 0;
	TC_FREED char *more = NULL;

	if (error->kind == TC_FINDING_ERROR &&
	    (error->count < error->least_count || error->count < calls / 2))
		return;
	if (judge->totals->group_count && tc_report_can_paste(error->name) &&
	    !strchr(error->name, '"')) {
		tc_append(&more, " --where");
		tc_append_word(&more,
			       tc_pool_format(judge->pool, "%s == \"%s\"",
					      judge->totals->columns.at->is.name, error->name));
	}
	tc_append(&more, " --by comm");
	add_item(judge, error, error->count,
		 tc_pool_format(judge->pool, ": %s failed with %s in %s of %s.", error->name,
				error->error,
				tc_words_number(judge->pool, TC_KIND_COUNT, error->count),
				tc_words_count(judge->pool, (uint64_t)calls, "call")),
		 judge->report->options->with_selection, more);
}

static int compare_victims(const struct tc_finding *a, const struct tc_finding *b)
{
	if (a->comm != b->comm)
		return strcmp(a->comm, b->comm);
	if (a->certainty != b->certainty || a->root.cause != b->root.cause)
		return a->certainty != b->certainty ? TC_COMPARE(a->certainty, b->certainty)
						    : TC_COMPARE(a->root.cause, b->root.cause);
	return strcmp(a->root.who ? a->root.who : "", b->root.who ? b->root.who : "");
}

/* 0 for findings that are told as one: like delays of one victim, leaks of one site, one error of a
 * call. */
static int compare_subjects(const struct tc_finding *a, const struct tc_finding *b)
{
	if (a->kind != b->kind)
		return TC_COMPARE(a->kind, b->kind);
	if (tc_finding_is_delay(a->kind) && compare_victims(a, b))
		return compare_victims(a, b);
	if (a->freed_at_exit != b->freed_at_exit)
		return TC_COMPARE(a->freed_at_exit, b->freed_at_exit);
	if (a->name != b->name)
		return strcmp(a->name, b->name);
	return a->pid != b->pid ? TC_COMPARE(a->pid, b->pid) : strcmp(a->error, b->error);
}

/* Within a subject, the costliest and then the earliest comes first. */
static int compare_findings(const void *left, const void *right)
{
	const struct tc_finding *a = left, *b = right;
	const int order = compare_subjects(a, b);

	if (order)
		return order;
	return a->cost != b->cost ? TC_COMPARE(b->cost, a->cost)
				  : TC_COMPARE(a->time_ns, b->time_ns);
}

static void join(struct tc_search *search)
{
	struct tc_finding *last = NULL;

	tc_vec_sort(&search->found, compare_findings);
	tc_vec_for(finding, &search->found) {
		if (!last || compare_subjects(last, finding)) {
			last = last ? last + 1 : search->found.at;
			*last = *finding;
		} else if (finding->kind != TC_FINDING_DOUBLE_FREE) {
			tc_evidence_join(last, finding);
			last->out_of += finding->out_of;
			if (finding->worst_ns > last->worst_ns) {
				last->worst_ns = finding->worst_ns;
				last->time_ns = finding->time_ns;
				last->moment = finding->moment;
				last->tid = finding->tid;
				last->remark = finding->remark;
			}
			last->count += finding->count;
			last->per_second = tc_capped_sum(last->per_second, finding->per_second);
			last->cost = tc_capped_sum(last->cost, finding->cost);
		}
	}
	search->found.count = last ? (size_t)(last + 1 - search->found.at) : 0;
}

/* Any start that got no time may have been the longest. */
static void account_for_tails(const struct judge *judge)
{
	struct tc_report *report = judge->report;
	const struct tc_policy *policy = &judge->search->policy;
	const struct tc_table *totals = judge->totals;
	/* None was judged if all may be waits for work, and nothing shows which. */
	const bool any = judge->search->kinds & 1U << TC_FINDING_TAIL;

	if (any && policy->tail_ns)
		tc_report_examined(report, totals, "long tails");
	if (any && policy->hang_ns)
		tc_report_examined(report, totals, "hangs");
	report->sought_tails |= any;
	tc_report_set_aside(report, totals, tc_table_fact_value(totals, "across_loss"),
			    "set aside for missing records");
	tc_report_set_aside(report, totals, tc_table_fact_value(totals, "skewed"),
			    "set aside for clock skew");
	tc_report_set_aside(report, totals, tc_table_fact_value(totals, "abandoned"),
			    "of unknown length, for want of an end");
}

void tc_report_judge(struct tc_report *report, struct tc_search *search)
{
	static void (*const judges[])(const struct judge *, const struct tc_finding *) = {
		[TC_FINDING_DOUBLE_FREE] = judge_double_free,
		[TC_FINDING_LEAK] = judge_leak,
		[TC_FINDING_GRAVE_ERROR] = judge_error,
		[TC_FINDING_ERROR] = judge_error,
	};
	const struct judge judge = { report, report->pool, search,
				     tc_result_table(report->result, search->table) };

	if (!judge.totals)
		return;
	if (search->kinds & 1U << TC_FINDING_HANG && !search->policy.quorum &&
	    (search->policy.tail_ns || search->policy.hang_ns))
		account_for_tails(&judge);
	if (search->kinds & 1U << TC_FINDING_LEAK)
		tc_report_examined(report, judge.totals, "leftovers that grow");
	if (search->kinds & 1U << TC_FINDING_DOUBLE_FREE)
		tc_report_examined(report, judge.totals, "repeated releases");
	if (search->kinds & 1U << TC_FINDING_ERROR)
		tc_report_examined(report, judge.totals, "failing calls");
	if (search->kinds & 1U << TC_FINDING_HOT_SPOT)
		tc_report_hot_spot(report, search);
	tc_report_set_aside(report, judge.totals, tc_table_fact_value(judge.totals, "undecided"),
			    "left over, of which the recording cannot tell whether they leak");
	join(search);
	weigh_hangs(&judge);
	tc_vec_for(finding, &search->found) {
		if (finding->kind < TC_COUNT_OF(judges) && judges[finding->kind] &&
		    finding->certainty != TC_HARMLESS)
			judges[finding->kind](&judge, finding);
	}
}
