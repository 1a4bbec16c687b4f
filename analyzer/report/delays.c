/* Findings of lost time: which are worth an alarm, which are one incident, and their words. */
#include "base/shell.h"
#include "report/report.h"
#include "table/words.h"

#include <ctype.h>
#include <tracecat/map.h>

/* People notice one delay of this length. For what should be brief, so many times its `tail`. */
#define NOTICEABLE_NS 100000000
#define NOTICEABLE_TAILS 20
/* Half of it is a fault already in what usually takes a tenth of that, as it leaves no room. */
#define FAR_OVER_USUAL 10
/* A shorter delay is within one tick of the slowest kernel, and not worth a word. */
#define NOTABLE_NS 10000000
/* Throttling, a freeze or a real-time hog has no innocent form, once it outlasts a time slice. */
#define ABNORMAL_NS 20000000
/* Shorter delays are an incident if they recur, and add up to a share of the recording. */
#define RECURRING_COUNT 3
#define RECURRING_NS 50000000
#define RECURRING_PERCENT 1
/* Batch work shares CPUs, virtual CPUs pause and brief work varies, so those must cost more. */
#define EXPECTED_PERCENT 10
/* A broader view of an incident tells it if it has at least this part of the cost. */
#define LEAST_PART_TO_TELL 5
#define OTHERS_NAMED 3

/* A finding with the search that made it. */
struct delay {
	struct tc_finding *is;
	struct tc_search *search;
	bool joined;
};

struct delays {
	struct tc_report *report;
	struct tc_pool *pool;
	bool follows_threads;
	TC_VEC(struct delay) list; /* the most pressing first */
};

static const char *duration(const struct delays *delays, int64_t duration_ns)
{
	return tc_words_number(delays->pool, TC_KIND_DURATION, duration_ns);
}

/* Work varies, so many turns that each ran a little long are seldom what went wrong. */
static bool is_brief_work(const struct tc_finding *finding)
{
	return finding->is_own_work && finding->cost / finding->count < ABNORMAL_NS &&
	       finding->worst_ns < NOTICEABLE_NS / 2;
}

/* The worst case, as far as the cause answers for it. */
static int64_t blip_of(const struct tc_finding *finding)
{
	return TC_MIN(finding->worst_ns, tc_capped_sum(finding->cost, finding->usual_ns));
}

/* Where threads are followed, a delay that leads to none of them may have harmed nobody. */
static bool is_expected(const struct delays *delays, const struct tc_finding *finding)
{
	return finding->kind == TC_FINDING_STALL || finding->root.is_stall || finding->by_choice ||
	       is_brief_work(finding) ||
	       (delays->follows_threads && !finding->root.who && !*finding->remark);
}

static bool is_alarming(const struct delays *delays, const struct delay *delay)
{
	const struct tc_finding *finding = delay->is;
	const int64_t tail_ns = delay->search->policy.tail_ns;
	const int64_t percent_ns = delays->report->result->trace.span_ns / 100;
	const int64_t noticeable_ns = tail_ns && !is_expected(delays, finding) &&
						      tail_ns < NOTICEABLE_NS / NOTICEABLE_TAILS
					      ? tail_ns * NOTICEABLE_TAILS
					      : TC_MAX(tail_ns, NOTICEABLE_NS);
	const int64_t blip_ns = blip_of(finding);
	const bool is_far_out = finding->usual_ns && !is_expected(delays, finding) &&
				finding->worst_ns / FAR_OVER_USUAL >= finding->usual_ns;

	if (finding->kind == TC_FINDING_HANG)
		return !finding->by_choice || delays->report->options->names_victim;
	if ((blip_ns >= (is_far_out ? noticeable_ns / 2 : noticeable_ns) && !finding->by_choice) ||
	    (finding->is_abnormal && blip_ns >= TC_MAX(tail_ns, ABNORMAL_NS)))
		return true;
	/* Handlers and devices that held up a thread are told by that thread's own finding. */
	if (delays->follows_threads && finding->kind == TC_FINDING_TAIL && !*finding->comm &&
	    finding->cost / finding->count < NOTABLE_NS)
		return false;
	return finding->count >= RECURRING_COUNT &&
	       finding->cost >= TC_MAX(RECURRING_NS, tail_ns) &&
	       finding->cost / (is_expected(delays, finding) ? EXPECTED_PERCENT
							     : RECURRING_PERCENT) >=
		       percent_ns;
}

static enum tc_rank rank_of(const struct tc_finding *finding)
{
	if (finding->certainty != TC_CERTAIN || finding->by_choice)
		return TC_RANK_DOUBTFUL_DELAY;
	if (finding->root.is_stall || is_brief_work(finding))
		return TC_RANK_UNEXPLAINED_DELAY;
	return finding->root.who || finding->kind != TC_FINDING_TAIL || *finding->remark
		       ? TC_RANK_DELAY
		       : TC_RANK_UNEXPLAINED_DELAY;
}

/* Of two like costs, the one whose cause is sure comes first. */
static int64_t weight_of(const struct tc_finding *finding)
{
	return *finding->doubt && !finding->is_abnormal ? finding->cost / 2 : finding->cost;
}

static bool names_culprit(const struct tc_finding *row, const struct tc_finding *other)
{
	for (size_t i = 0; !row->root.who && other->root.who && i < row->key_count; i++)
		if (row->key[i].text == other->root.who)
			return true;
	return false;
}

/* A thread's own work is not its wait for another of its name. */
static bool share_root(const struct tc_finding *a, const struct tc_finding *b)
{
	return a->root.who && a->root.who == b->root.who && a->root.cause == b->root.cause &&
	       (a->comm != b->comm || a->is_own_work == b->is_own_work);
}

/* Whether each waited for a CPU that the other held. */
static bool take_turns(const struct tc_finding *a, const struct tc_finding *b)
{
	return a->root.cause == TC_CAUSE_RUNNABLE && b->root.cause == TC_CAUSE_RUNNABLE &&
	       a->comm != b->comm && a->root.who == b->comm && b->root.who == a->comm;
}

/*
 * One root cause; or two rivals for a CPU; or one thread at one time; or a device's own delay, and
 * a wait for that device.
 */
static bool is_same_incident(const struct tc_finding *a, const struct tc_finding *b)
{
	if (a->kind == TC_FINDING_STALL || b->kind == TC_FINDING_STALL)
		return a->kind == b->kind;
	if (share_root(a, b) || take_turns(a, b))
		return true;
	/* A sleep that ended in the unknown is like the others in that place. */
	if (a->stack && a->stack == b->stack && a->comm == b->comm &&
	    (a->root.cause == TC_CAUSE_BLOCKED || b->root.cause == TC_CAUSE_BLOCKED))
		return true;
	if (a->tid > 0 && a->tid == b->tid && a->time_ns < b->time_ns + (uint64_t)b->worst_ns &&
	    b->time_ns < a->time_ns + (uint64_t)a->worst_ns)
		return TC_MIN(a->worst_ns, b->worst_ns) >= TC_MAX(a->worst_ns, b->worst_ns) / 2;
	return names_culprit(a, b) || names_culprit(b, a);
}

/* A remark is the recipe's own knowledge, which beats a walk that ends in the unknown. */
static int32_t worth_of(const struct tc_finding *finding)
{
	if (*finding->remark)
		return INT32_MAX;
	return finding->root.who ? finding->breadth : finding->breadth - INT16_MAX;
}

static const char *how_often(const struct delays *delays, const struct tc_finding *finding)
{
	const char *times =
		finding->count == 1 ? "once"
		: finding->count == 2
			? "twice"
			: tc_words_count(delays->pool, (uint64_t)finding->count, "time");

	return finding->out_of > finding->count
		       ? tc_pool_format(
				 delays->pool, "%s in %s", times,
				 tc_words_number(delays->pool, TC_KIND_COUNT, finding->out_of))
		       : times;
}

/* "in read", "in its event loop"; nothing for time off a CPU, whose cause says it all. */
static const char *where(const struct delays *delays, const struct delay *delay)
{
	const enum tc_measure measures = delay->search->policy.measures;
	const char *name = delay->is->name;

	if (measures == TC_MEASURES_OFF_CPU || measures == TC_MEASURES_CPU_WAIT)
		return *delay->is->cause ? "" : " off its CPU";
	if (delay->is->cause_has_name)
		return "";
	if (*delay->is->activity)
		return tc_pool_format(delays->pool, *name ? " in %s (%s)" : " in %s%s",
				      delay->is->activity, name);
	if (measures == TC_MEASURES_CALL && *name)
		return tc_pool_format(delays->pool, " in %s", name);
	return tc_pool_format(delays->pool, *name ? " in %s (%s)" : " in %s%s",
			      delay->search->table, name);
}

static char *tell_stall(const struct delays *delays, const struct tc_finding *stall)
{
	char *text = tc_format("Every CPU stood still at once, for %s at %s",
			       duration(delays, stall->worst_ns), stall->moment);

	if (stall->count > 1)
		tc_append(&text, "; it happened %s, for %s in all", how_often(delays, stall),
			  duration(delays, stall->cost));
	tc_append(&text, ". No task here is to blame: look at the host of a virtual machine, or at "
			 "firmware.");
	return text;
}

static char *tell_cost(const struct delays *delays, const struct delay *delay)
{
	const struct tc_finding *is = delay->is;
	const char *who = *is->comm ? is->comm : *is->name ? is->name : "it";
	const char *place = *is->comm ? where(delays, delay) : "";
	char *text = tc_format("%s: ", delay->search->table);

	if (is->kind == TC_FINDING_HANG)
		tc_append(&text, "Possibly hung: %s had been%s for %s when the recording stopped",
			  who,
			  *place      ? place
			  : *is->comm ? " held up"
				      : " under way",
			  duration(delays, is->worst_ns));
	else if (!*is->comm)
		tc_append(&text, "%s took %s%s%s, %s", who, duration(delays, is->cost),
			  is->is_usual || !is->usual_ns ? "" : " longer than usual",
			  is->count > 1 ? " in all" : "", how_often(delays, is));
	else
		tc_append(&text, "%s %s %s%s, %s", who, is->is_usual ? "spent" : "lost",
			  duration(delays, is->cost), place, how_often(delays, is));
	if (*is->cause)
		tc_append(&text, ": it %s", is->cause);
	else if (*is->remark)
		tc_append(&text, ": %c%.*s", tolower((unsigned char)*is->remark),
			  (int)strlen(is->remark + 1) - tc_ends_with(is->remark + 1, "."),
			  is->remark + 1);
	if (is->grave_count > 1)
		tc_append(&text, ". Just %s of them cost %s",
			  tc_words_number(delays->pool, TC_KIND_COUNT, is->grave_count),
			  duration(delays, is->grave_ns));
	if (is->kind == TC_FINDING_HANG)
		tc_append(&text, ". That began at %s", is->moment);
	else
		tc_append(&text, ". %s took %s, at %s", is->count > 1 ? "The worst" : "That",
			  duration(delays, is->worst_ns), is->moment);
	if (is->usual_ns)
		tc_append(&text, "; the usual is %s", duration(delays, is->usual_ns));
	tc_append(&text, *is->cause && *is->remark ? ". %s" : ".", is->remark);
	return text;
}

static void tell_next_steps(const struct tc_finding *finding, char **text)
{
	if (finding->certainty != TC_CERTAIN)
		tc_append(
			text,
			" Unsure: it may only have been waiting for work. To tell, probe the "
			"function that serves a request (`tracecat record why --function NAME`).");
	else if (*finding->doubt)
		tc_append(text, " Not sure. %s.", finding->doubt);
	else if (finding->root.who || *finding->remark)
		tc_append(text, " Sure: the recording shows each step.");
	else if (*finding->comm)
		tc_append(text, " The cause is not in this recording; `tracecat record why` would "
				"show it.");
	else
		tc_append(text, " The times are sure, but no thread leads to their cause.");
	if (*finding->remedy)
		tc_append(text, " Remedy: %s.", finding->remedy);
}

/* Whether nothing else that the victim did in that table took longer. */
static bool is_victims_worst(const struct delay *delay, bool names_victim)
{
	return !tc_vec_any(other, &delay->search->found,
			   (names_victim || other->comm == delay->is->comm) &&
				   other->worst_ns > delay->is->worst_ns);
}

/* The shortest way to the rest of the evidence. */
static const char *command_for(const struct delays *delays, const struct delay *delay)
{
	const struct tc_report_options *options = delays->report->options;
	const struct tc_finding *is = delay->is;
	const uint64_t start_us = is->time_ns / 1000;
	uint64_t end_us = start_us + 1;
	TC_FREED char *command = NULL;

	if (is->kind == TC_FINDING_STALL) {
		tc_append(&command, "tracecat dump%s", options->with_symbols);
		end_us += (uint64_t)is->worst_ns / 1000 + 1000;
	} else if (is->kind == TC_FINDING_TAIL && is->root.who &&
		   *delay->search->recipe_arguments &&
		   (options->names_victim || tc_report_can_paste(is->comm))) {
		tc_append(&command, "tracecat why%s%s", options->with_selection,
			  delay->search->recipe_arguments);
		if (!options->names_victim)
			tc_append_option(&command, "--comm", is->comm);
		tc_append(&command, " --worst 1");
		/* A second --time would add to the user's. */
		if (is_victims_worst(delay, options->names_victim) ||
		    strstr(options->with_selection, " --time "))
			return tc_pool_text(delays->pool, command);
	} else {
		tc_append(&command, "tracecat %s%s%s --worst 1 --detail", delay->search->command,
			  options->with_symbols, delay->search->arguments);
	}
	return tc_pool_format(
		delays->pool, "%s --time %" PRIu64 ".%06" PRIu64 ",%" PRIu64 ".%06" PRIu64, command,
		start_us / 1000000, start_us % 1000000, end_us / 1000000, end_us % 1000000);
}

static bool is_joinable(const struct delays *delays, const struct delay *first,
			const struct delay *other)
{
	return !other->joined && is_same_incident(first->is, other->is) &&
	       (other->is->certainty == TC_CERTAIN || delays->report->options->names_victim);
}

/* The broadest view of the incident of which `first` is the costliest finding. */
static const struct delay *choose_teller(const struct delays *delays, const struct delay *first)
{
	const struct delay *teller = first;

	tc_vec_for(other, &delays->list)
		if (is_joinable(delays, first, other) && other->is->kind == first->is->kind &&
		    rank_of(other->is) <= rank_of(first->is) &&
		    other->is->cost >= first->is->cost / LEAST_PART_TO_TELL &&
		    worth_of(other->is) > worth_of(teller->is))
			teller = other;
	return teller;
}

/* What the incident's other findings add: the victim's whole loss, and who else suffered. */
static void tell_the_rest(const struct delays *delays, const struct delay *first,
			  const struct tc_finding *told, char **text)
{
	const struct tc_finding *whole = told, *others[OTHERS_NAMED];
	size_t count = 0;

	tc_vec_for(delay, &delays->list) {
		const struct tc_finding *other = delay->is;

		if (!share_root(told, other) || !is_joinable(delays, first, delay) || !*other->comm)
			continue;
		if (other->comm == told->comm && other->cost > whole->cost)
			whole = other;
		bool is_new = other->comm != told->comm && other->comm != told->root.who &&
			      other->cost >= first->is->cost / LEAST_PART_TO_TELL;

		for (size_t i = 0; i < count; i++)
			is_new &= others[i]->comm != other->comm;
		if (is_new && count < OTHERS_NAMED)
			others[count++] = other;
	}
	if (whole->cost - told->cost > told->cost / 2)
		tc_append(text, " Counting the rest of its time, it lost %s that way.",
			  duration(delays, whole->cost));
	for (size_t i = 0; i < count; i++)
		tc_append(text, "%s %s (%s)%s", i ? "," : " The same held up", others[i]->comm,
			  duration(delays, others[i]->cost), i + 1 == count ? "." : "");
	tc_vec_for(delay, &delays->list) {
		if (take_turns(told, delay->is) && is_alarming(delays, delay)) {
			tc_append(text, " In turn, %s waited %s for it.", delay->is->comm,
				  duration(delays, delay->is->cost));
			break;
		}
	}
}

/* Tells the incident, and takes its findings off the list. */
static void add_incident(struct delays *delays, const struct delay *first)
{
	const struct delay *teller = choose_teller(delays, first);
	const bool is_stall = teller->is->kind == TC_FINDING_STALL;
	TC_FREED char *text = is_stall ? tell_stall(delays, teller->is) : tell_cost(delays, teller);

	if (!is_stall) {
		tell_the_rest(delays, first, teller->is, &text);
		tell_next_steps(teller->is, &text);
	}
	tc_vec_for(other, &delays->list)
		other->joined |= other == first || is_same_incident(first->is, other->is) ||
				 is_same_incident(teller->is, other->is);
	tc_vec_push(&delays->report->items,
		    (struct tc_item){ rank_of(first->is), weight_of(first->is),
				      tc_pool_text(delays->pool, text), command_for(delays, teller),
				      teller->search, teller->is });
}

static int compare_delays(const void *left, const void *right)
{
	const struct delay *a = left, *b = right;
	const enum tc_rank a_rank = rank_of(a->is), b_rank = rank_of(b->is);

	if (a_rank != b_rank)
		return TC_COMPARE(a_rank, b_rank);
	if (weight_of(a->is) != weight_of(b->is))
		return TC_COMPARE(weight_of(b->is), weight_of(a->is));
	return a->search != b->search ? TC_COMPARE(a->search, b->search) : TC_COMPARE(a->is, b->is);
}

/* What raised no alarm is still worth a line beside the verdict. */
static void add_asides(struct delays *delays)
{
	struct tc_report *report = delays->report;

	tc_vec_for(delay, &delays->list) {
		const bool is_stall = delay->is->kind == TC_FINDING_STALL;
		const char **aside = is_stall ? &report->brief_stall : &report->largest_delay;

		if (delay->joined || *aside || delay->is->certainty != TC_CERTAIN ||
		    blip_of(delay->is) < NOTABLE_NS ||
		    (!is_stall && delays->follows_threads && !delay->is->root.who))
			continue;
		TC_FREED char *text =
			is_stall ? tell_stall(delays, delay->is) : tell_cost(delays, delay);

		*aside = tc_pool_text(delays->pool, text);
	}
}

/* Throttled batch work is a victim too, unless its quota is what protects another. */
static void weigh_quotas(struct delays *delays)
{
	TC_DEFER(tc_map_deinit) struct tc_map culprits;

	tc_map_init(&culprits, 1);
	tc_vec_for(delay, &delays->list)
		if (delay->is->root.cause == TC_CAUSE_RUNNABLE &&
		    rank_of(delay->is) == TC_RANK_DELAY && is_alarming(delays, delay))
			tc_map_put(&culprits, &(uint64_t){ (uintptr_t)delay->is->root.who }, delay);
	tc_vec_for(delay, &delays->list)
		if (delay->is->root.cause == TC_CAUSE_THROTTLED &&
		    !tc_map_get(&culprits, &(uint64_t){ (uintptr_t)delay->is->comm }))
			delay->is->by_choice = false;
}

void tc_report_delays(struct tc_report *report, struct tc_findings *findings)
{
	struct delays delays = { report, report->pool };
	size_t told = 0;

	tc_vec_for(search, &findings->searches)
		tc_vec_for(finding, &search->found)
			if (tc_finding_is_delay(finding->kind) && finding->certainty != TC_HARMLESS)
				tc_vec_push(&delays.list, (struct delay){ finding, search });
	delays.follows_threads = tc_vec_any(search, &findings->searches, search->follows_threads);
	weigh_quotas(&delays);
	tc_vec_sort(&delays.list, compare_delays);
	tc_vec_for(delay, &delays.list) {
		if (delay->joined || told == TC_MAX_FINDINGS || !is_alarming(&delays, delay) ||
		    (delay->is->certainty != TC_CERTAIN && !report->options->names_victim))
			continue;
		add_incident(&delays, delay);
		told++;
	}
	add_asides(&delays);
	free(delays.list.at);
}
