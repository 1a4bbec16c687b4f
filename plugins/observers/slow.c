/* For `report`: learns how long each thing usually takes, and explains every pair that is long. */
#include "slow.h"

/* Waits for a CPU add up however short each is, but shorter ones are wakeup latency and skew. */
#define LEAST_CPU_WAIT_NS TC_MAX_CLOCK_SKEW_NS

/* perf turns events on and off CPU by CPU, so a start this brief with no end means nothing. */
#define RAGGED_EDGE_NS 20000000

/* So that a recording full of stalls costs no more than this for each long pair. */
#define MAX_STALLS_IN_PAIR 1000

enum slow_want {
	WANT_COMM,
	WANT_TID,
	WANT_FUNCTION,
	WANT_STACK,
	WANT_PREEMPTED,
	WANT_REMARK,
	WANT_ACTIVITY,
	WANT_IDLE,
	WANT_IGNORE,
	WANTS,
};

#define ACTIVITY_KEY_WORDS 3

/* What tells one activity from another. */
struct activity_key {
	union {
		struct {
			const struct tc_row *row;
			const char *comm;
			union tc_value place; /* a function, or else the stack of a sleep */
		};
		uint64_t words[ACTIVITY_KEY_WORDS];
	};
	bool in_function;
};

/* All that is learnt of the pairs. Until `report` it is another thread's. */
struct pair_file {
	struct tc_analysis *analysis;
	const struct tc_policy *policy;
	struct tc_map habits, activities;
	struct tc_path_times times; /* of the long pair at hand */
	struct root_sums roots;
	struct tc_map by_likeness;
	TC_VEC(struct long_pairs *) all;
	size_t kept_spans;
	struct tc_arena arena;
};

/* One long pair on its way there, as the only one of its kind. */
struct long_pair {
	struct pair_file *file;
	struct activity_key key;
	struct long_pairs alone;
	bool has_thread;
	struct tc_path_times *usual_times; /* NULL unless cases are drawn */
};

/* Pairs of any length on their way there, as many as one call takes. */
struct timed_pairs {
	struct pair_file *file;
	size_t count;
	struct timed_pair {
		struct activity_key key;
		int64_t length_ns;
		bool was_preempted;
	} at[10];
};

_Static_assert(sizeof(struct timed_pairs) <= TC_MAX_LATER_BYTES, "they fit in one call");

struct slow {
	struct tc_analysis *analysis;
	const struct tc_policy *policy;
	const char *none; /* "" */
	bool follows_threads, explains, hit_by_stall, draws;
	int64_t least_ns, judged;
	struct tc_want wants[WANTS];
	struct pair_file *file;
	struct timed_pairs unsent;
	/* For evidence, by activity: the time of the pairs that are in no long_pairs. */
	struct tc_map usual_times;
	struct tc_arena arena;
};

static struct tc_error *begin(void *state, struct tc_analysis *analysis)
{
	struct slow *slow = state;
	const struct tc_policy *policy = tc_analysis_policy(analysis);
	const struct tc_key_shape key = tc_analysis_key_shape(analysis);
	const bool cpu_wait = policy->measures == TC_MEASURES_CPU_WAIT;
	const bool off_cpu = policy->measures == TC_MEASURES_OFF_CPU;
	/* An interrupt's host is a bystander. */
	const bool has_victim =
		!key.has_cpu && (key.has_thread || tc_analysis_groups_by(analysis, "comm"));
	const char *const expressions[WANTS] = {
		has_victim ? "subject.comm" : NULL,
		key.has_cpu ? NULL : "subject.tid",
		key.of_calls ? "start._stem" : NULL,
		off_cpu ? "start._stack" : NULL,
		cpu_wait || off_cpu ? "start.task_state == 'runnable'" : NULL,
		"remark",
		"activity",
		policy->idle,
		policy->ignore,
	};

	*slow = (struct slow){ analysis, policy, tc_pool_text(tc_analysis_pool(analysis), "") };
	slow->least_ns = !policy->tail_ns ? INT64_MAX
			 : cpu_wait	  ? TC_MIN(policy->tail_ns, LEAST_CPU_WAIT_NS)
					  : policy->tail_ns;
	slow->unsent.file = slow->file = tc_alloc(1, sizeof *slow->file);
	*slow->file = (struct pair_file){ analysis, policy };
	root_sums_init(&slow->file->roots, tc_analysis_pool(analysis));
	tc_map_init(&slow->usual_times, ACTIVITY_KEY_WORDS);
	tc_map_init(&slow->file->habits, 1);
	tc_map_init(&slow->file->activities, ACTIVITY_KEY_WORDS);
	tc_map_init(&slow->file->by_likeness, 3);
	for (size_t i = 0; i < WANTS; i++)
		if (expressions[i])
			TC_TRY((i < WANT_IDLE ? tc_analysis_want : tc_analysis_need)(
				analysis, expressions[i], &slow->wants[i]));
	slow->follows_threads = tc_analysis_sees_switches(analysis);
	slow->explains =
		slow->follows_threads && !key.has_cpu && tc_analysis_measures_time(analysis);
	slow->draws = slow->explains && tc_analysis_wants_evidence(analysis);
	return slow->follows_threads ? tc_analysis_follow_threads(analysis) : NULL;
}

static uint64_t get(const struct slow *slow, const struct tc_pair *pair, enum slow_want want)
{
	return slow->wants[want].found ? tc_pair_get(pair, slow->wants[want]).u : 0;
}

static const char *get_text(const struct slow *slow, const struct tc_pair *pair,
			    enum slow_want want)
{
	return slow->wants[want].found && slow->wants[want].kind == TC_KIND_TEXT
		       ? tc_pair_get(pair, slow->wants[want]).text
		       : slow->none;
}

static struct activity_key key_of(const struct slow *slow, const struct tc_pair *pair)
{
	const char *function = get_text(slow, pair, WANT_FUNCTION);

	/* A thread's sleeps are alike only if they are in one place. */
	const union tc_value place = *function ? (union tc_value){ .text = function }
					       : (union tc_value){ get(slow, pair, WANT_STACK) };

	return (struct activity_key){ .row = pair->row,
				      .comm = get_text(slow, pair, WANT_COMM),
				      .place = place,
				      .in_function = *function };
}

static struct activity *activity_of(struct pair_file *file, const struct activity_key *key)
{
	struct activity *activity =
		tc_map_ensure(&file->activities, key->words, &file->arena, sizeof *activity);

	if (!activity->row)
		*activity = (struct activity){
			key->row, key->comm, key->in_function ? key->place.text : file->roots.none,
			.habit = tc_map_ensure(&file->habits, &(uint64_t){ (uintptr_t)key->comm },
					       &file->arena, sizeof(struct habit))
		};
	return activity;
}

static struct tc_path_times *usual_times_of(struct slow *slow, const struct activity_key *key)
{
	struct tc_path_times *times = tc_map_get(&slow->usual_times, key->words);

	if (times)
		return times;
	times = TC_NEW(&slow->arena, struct tc_path_times);
	/* That makes few paths, so it cannot crowd out those of the long pairs. */
	times->causes_only = true;
	tc_map_put(&slow->usual_times, key->words, times);
	return times;
}

static void count_pairs(const void *arguments)
{
	const struct timed_pairs *pairs = arguments;

	for (const struct timed_pair *pair = pairs->at; pair < pairs->at + pairs->count; pair++) {
		struct activity *activity = activity_of(pairs->file, &pair->key);

		tc_hist_add(&activity->durations, pair->length_ns);
		activity->habit->waits++;
		activity->habit->preemptions += pair->was_preempted;
	}
}

/* Whether a stall of the whole machine, which is told once, takes up most of the pair. */
static bool is_mostly_stall(const struct slow *slow, const struct tc_pair *pair)
{
	/* A value such as lateness is the time just before the end. */
	const uint64_t begin_ns = pair->end_ns - TC_MIN((uint64_t)pair->value, pair->end_ns);
	uint64_t stalled_ns = 0;
	int left = MAX_STALLS_IN_PAIR;

	for (const struct tc_stall *stall = tc_analysis_stalls(slow->analysis);
	     stall && stall->end_ns > begin_ns && left--; stall = stall->earlier)
		if (stall->begin_ns < pair->end_ns)
			stalled_ns += TC_MIN(stall->end_ns, pair->end_ns) -
				      TC_MAX(stall->begin_ns, begin_ns);
	return stalled_ns > (uint64_t)pair->value / 3 * 2;
}

static bool is_all_interrupt(const struct tc_path_times *times)
{
	tc_vec_for(time, times)
		if (time->path->cause != TC_CAUSE_INTERRUPTED && !time->path->stack)
			return false;
	return times->at->path->cause == TC_CAUSE_INTERRUPTED;
}

/* The pairs that it has joined, or NULL if it is passed over. */
static struct long_pairs *join_alike(const struct long_pair *pair)
{
	struct pair_file *file = pair->file;
	const struct long_pairs *alone = &pair->alone;
	struct activity *activity = activity_of(file, &pair->key);

	file->times.count = pair->has_thread ? file->times.count : 0;
	/* Handlers that were paired by thread: their harm shows in their victims' pairs. */
	if (file->policy->measures == TC_MEASURES_OTHER && file->times.count &&
	    is_all_interrupt(&file->times))
		return NULL;
	const struct tc_root root = root_of(&file->roots, &file->times, NULL).is;
	const uint64_t key[] = { (uintptr_t)activity, (uintptr_t)root.who,
				 (uint64_t)alone->octave << 32 | root.cause << 16 |
					 alone->kind << 8 | alone->surely_open << 1 |
					 alone->may_be_idle };
	struct long_pairs *pairs =
		tc_map_ensure(&file->by_likeness, key, &file->arena, sizeof *pairs);

	if (!pairs->count) {
		*pairs = *alone;
		pairs->activity = activity;
		tc_vec_push(&file->all, pairs);
	}
	pairs->count++;
	pairs->total_ns = tc_capped_sum(pairs->total_ns, alone->worst.length_ns);
	tc_path_times_add(file->analysis, &pairs->times, &file->times);
	/* Open starts come in no fixed order, so ties must not depend on it. */
	if (alone->worst.length_ns != pairs->worst.length_ns
		    ? alone->worst.length_ns > pairs->worst.length_ns
		    : alone->worst.start_ns <= pairs->worst.start_ns)
		pairs->worst = alone->worst;
	return pairs;
}

static void file_long_pair(const void *arguments)
{
	const struct long_pair *pair = arguments;
	const struct worst_case *own = &pair->alone.worst;
	struct pair_file *file = pair->file;
	struct long_pairs *pairs = join_alike(pair);

	/* What never ended is no part of the usual. */
	if (pair->usual_times && !pairs && pair->alone.kind == TC_FINDING_TAIL)
		tc_path_times_add(file->analysis, pair->usual_times, &file->times);
	if (pair->usual_times && pairs && pairs->worst.start_ns == own->start_ns &&
	    pairs->worst.length_ns == own->length_ns)
		slow_note_worst(&file->kept_spans, file->analysis, pairs);
	file->times.count = file->times.merged = 0;
}

/* False if it is passed over at once. */
static bool keep_long_pair(struct slow *slow, const struct tc_pair *pair, struct activity_key key,
			   struct long_pairs alone)
{
	if (get(slow, pair, WANT_IGNORE))
		return false;
	if (slow->follows_threads && is_mostly_stall(slow, pair)) {
		slow->hit_by_stall = true;
		return false;
	}
	alone.may_be_idle = get(slow, pair, WANT_IDLE);
	alone.label = get_text(slow, pair, WANT_ACTIVITY);
	alone.octave = 63 - __builtin_clzll((uint64_t)pair->value);
	alone.worst = (struct worst_case){ pair->value, pair->start_ns,
					   (int32_t)get(slow, pair, WANT_TID),
					   get_text(slow, pair, WANT_REMARK) };
	struct long_pair filed = { slow->file, key, alone };

	filed.has_thread =
		slow->explains && tc_pair_explain_later(slow->analysis, pair, &slow->file->times);
	if (slow->draws) {
		filed.usual_times = usual_times_of(slow, &filed.key);
		tc_pair_keep_later(slow->analysis, pair);
	}
	tc_analysis_call_later(slow->analysis, file_long_pair, &filed, sizeof filed);
	return true;
}

static void two(void *state, const struct tc_pair *pair)
{
	struct slow *slow = state;
	struct timed_pairs *unsent = &slow->unsent;
	struct timed_pair *timed = &unsent->at[unsent->count];

	timed->key = key_of(slow, pair);
	timed->length_ns = pair->value;
	timed->was_preempted = get(slow, pair, WANT_PREEMPTED);
	if (!slow->judged)
		slow->judged = slow->follows_threads || !get(slow, pair, WANT_IDLE);
	const bool is_kept = pair->value >= slow->least_ns &&
			     keep_long_pair(slow, pair, timed->key,
					    (struct long_pairs){ .kind = TC_FINDING_TAIL });

	if (slow->draws && !is_kept)
		tc_pair_explain_later(slow->analysis, pair, usual_times_of(slow, &timed->key));
	if (++unsent->count == TC_COUNT_OF(unsent->at)) {
		tc_analysis_call_later(slow->analysis, count_pairs, unsent, sizeof *unsent);
		unsent->count = 0;
	}
}

static void remaining(void *state, const struct tc_pair *start, enum tc_fate why)
{
	struct slow *slow = state;
	const struct tc_policy *policy = slow->policy;
	/* A wait for a CPU is replaced only if clock skew misplaced its start. */
	const bool lacks_end = why == TC_FATE_REPLACED && policy->measures != TC_MEASURES_CPU_WAIT;
	const bool is_long =
		(policy->hang_ns && start->value >= policy->hang_ns) ||
		(policy->tail_ns && start->value >= TC_MAX(policy->tail_ns, RAGGED_EDGE_NS));

	if ((why == TC_FATE_OPEN || why == TC_FATE_EXITED || lacks_end) && is_long &&
	    tc_analysis_measures_time(slow->analysis))
		keep_long_pair(
			slow, start, key_of(slow, start),
			(struct long_pairs){ .kind = TC_FINDING_HANG,
					     why == TC_FATE_OPEN && !start->lossy &&
						     !tc_analysis_missing_ends(slow->analysis) });
}

static void add_stalls(struct tc_analysis *analysis)
{
	struct tc_lane_span worst;
	struct tc_evidence evidence = { &worst };
	struct tc_finding finding = { TC_FINDING_STALL, .evidence = &evidence };

	for (const struct tc_stall *stall = tc_analysis_stalls(analysis); stall;
	     stall = stall->earlier) {
		const int64_t length_ns = (int64_t)(stall->end_ns - stall->begin_ns);

		finding.count++;
		finding.cost = tc_capped_sum(finding.cost, length_ns);
		if (length_ns >= finding.worst_ns) {
			finding.worst_ns = length_ns;
			finding.time_ns = stall->begin_ns;
			worst = (struct tc_lane_span){ stall->begin_ns, stall->end_ns, length_ns,
						       "every CPU", TC_STALLED_CPU };
			evidence.span_count = 1;
		}
	}
	tc_analysis_found(analysis, &finding);
}

static void sum_activities(struct slow *slow)
{
	tc_map_for(slot, &slow->usual_times) {
		struct activity *activity = tc_map_get(&slow->file->activities, slot->key);

		tc_path_times_settle(slow->analysis, slot->value);
		slow_add_causes(&activity->all, slot->value);
	}
	tc_vec_for(pairs, &slow->file->all)
		if ((*pairs)->kind == TC_FINDING_TAIL)
			slow_add_causes(&(*pairs)->activity->all, &(*pairs)->times);
}

static struct tc_error *report(void *state, struct tc_analysis *analysis)
{
	struct slow *slow = state;

	if (tc_analysis_unit(analysis) != TC_KIND_DURATION)
		return NULL;
	count_pairs(&slow->unsent);
	tc_analysis_searched(analysis, TC_FINDING_HANG);
	if (slow->judged)
		tc_analysis_searched(analysis, TC_FINDING_TAIL);
	if (slow->hit_by_stall)
		add_stalls(analysis);
	tc_vec_for(pairs, &slow->file->all)
		if (slow->follows_threads)
			tc_path_times_settle(analysis, &(*pairs)->times);
	if (slow->draws)
		sum_activities(slow);
	slow_add_findings(analysis, &slow->file->roots, slow->file->all.at, slow->file->all.count);
	return NULL;
}

static void end(void *state, struct tc_analysis *analysis)
{
	struct slow *slow = state;
	struct pair_file *file = slow->file;

	if (!file)
		return;
	tc_map_for(slot, &slow->usual_times)
		free(((struct tc_path_times *)slot->value)->at);
	tc_map_for(slot, &file->activities)
		tc_hist_deinit(&((struct activity *)slot->value)->durations);
	tc_vec_for(pairs, &file->all) {
		free((*pairs)->times.at);
		free((*pairs)->worst_spans.at);
	}
	free(file->all.at);
	free(file->times.at);
	root_sums_deinit(&file->roots);
	tc_map_deinit(&file->habits);
	tc_map_deinit(&file->activities);
	tc_map_deinit(&file->by_likeness);
	tc_arena_deinit(&file->arena);
	free(file);
	tc_map_deinit(&slow->usual_times);
	tc_arena_deinit(&slow->arena);
}

const struct tc_impl tc_slow_observer = {
	TC_IMPL_HEADER,	  .name = "slow", .state_bytes = sizeof(struct slow),
	.begin = begin,	  .two = two,	  .remaining = remaining,
	.report = report, .end = end,
};
