/* `why` on random schedules, against a walk that keeps everything and remembers nothing. */
#define TC_SUITE "why_model"
#include "support/answers.h"
#include "support/kernel.h"
#include "table/table.h"

#include <inttypes.h>
#include <tracecat/cause.h>

#define CPUS 4
#define BYSTANDER_CPU CPUS /* it serves interrupts, and nobody queues for it */
#define BYSTANDER_TID 9
#define FIRST_TID 10
#define SEATS 24      /* each holds one thread at a time, and gives it its name */
#define FIRST_RARE 14 /* from here on they sleep for long, and mostly wake each other */
#define REQUEST_IDS 16
#define FIRST_LONG_ID 10

/* After the seats, which are named by a letter from 'A'. */
enum name {
	NO_NAME = SEATS,
	IDLE,
	HANDLER,
	HANDLER_AS_HOLDER,
	NAMES,
};

struct stretch {
	uint64_t end_ns;
	enum tc_cause cause;
	int name; /* the culprit; in a CPU's track, the holder */
	const struct track *behind;
};

struct track {
	TC_VEC(struct stretch) stretches;
	int seat;
};

struct seat {
	struct track *track; /* NULL if the seat is empty */
	int32_t tid;
	bool sleeps, wants_lock;
	uint64_t since_ns; /* in a queue */
	int queue;	   /* a CPU, or -1 */
};

struct request {
	const struct track *track; /* of the thread that replied */
	uint64_t begin_ns, end_ns;
};

struct world {
	struct kernel kernel;
	uint64_t seed;
	bool alike; /* the threads that use the lock all have the first seat's name */
	struct seat seats[SEATS], *running[CPUS + 1], *lock_holder;
	struct track cpus[CPUS + 1];
	TC_VEC(struct track *) threads;
	uint64_t requested_ns[REQUEST_IDS];
	TC_VEC(struct request) requests;
	int64_t total_ns[SEATS][TC_CAUSES][NAMES];
};

static int below(struct world *world, int limit)
{
	return (int)(tc_test_random(&world->seed) % (uint64_t)limit);
}

static void extend(const struct world *world, struct track *track, struct stretch stretch)
{
	stretch.end_ns = world->kernel.now_ns;
	tc_vec_push(&track->stretches, stretch);
}

/* Lets a moment pass on the CPU, and brings it and its thread up to now. */
static void pass_time(struct world *world, int cpu)
{
	const struct seat *seat = world->running[cpu];
	const bool served = world->kernel.cpus[cpu].flags;
	const int holder = seat ? seat->track->seat : IDLE;

	world->kernel.now_ns += 1 + (uint64_t)below(world, 2000);
	extend(world, &world->cpus[cpu],
	       (struct stretch){ .name = served ? HANDLER_AS_HOLDER : holder });
	if (seat)
		extend(world, seat->track,
		       served ? (struct stretch){ 0, TC_CAUSE_INTERRUPTED, HANDLER }
			      : (struct stretch){ 0, TC_CAUSE_RUNNING, NO_NAME });
}

static void enqueue(const struct world *world, struct seat *seat, int cpu)
{
	seat->sleeps = false;
	seat->queue = cpu;
	seat->since_ns = world->kernel.now_ns;
}

static void wake(struct world *world, int cpu, struct seat *seat)
{
	const struct seat *waker = world->kernel.cpus[cpu].flags ? NULL : world->running[cpu];

	extend(world, seat->track,
	       (struct stretch){ 0, TC_CAUSE_BLOCKED, HANDLER, waker ? waker->track : NULL });
	enqueue(world, seat, below(world, CPUS));
	kernel_wake(&world->kernel, cpu, seat->tid, seat->queue);
}

static void wake_someone(struct world *world, int cpu)
{
	struct seat *seat = &world->seats[below(world, SEATS)];
	const bool by_rare =
		world->running[cpu] && world->running[cpu] >= world->seats + FIRST_RARE;

	if (seat->sleeps && !seat->wants_lock &&
	    (seat < world->seats + FIRST_RARE || !below(world, by_rare ? 2 : 1500)))
		wake(world, cpu, seat);
}

/* The first in the CPU's queue, or for -1 in the lock's. */
static struct seat *first_in_queue(struct world *world, int cpu)
{
	struct seat *first = NULL;

	for (struct seat *seat = world->seats; seat < world->seats + SEATS; seat++)
		if (seat->track && (cpu < 0 ? seat->wants_lock : seat->queue == cpu) &&
		    (!first || seat->since_ns < first->since_ns))
			first = seat;
	return first;
}

static void switch_away(struct world *world, int cpu, enum kernel_state state)
{
	struct seat *prev = world->running[cpu], *next = first_in_queue(world, cpu);
	const int busy_cpu = below(world, CPUS);

	if (!next && world->running[busy_cpu])
		next = first_in_queue(world, busy_cpu);
	if (!next && state == PREEMPTED)
		return;
	if (next) {
		const struct track *queue = &world->cpus[next->queue];

		extend(world, next->track, (struct stretch){ 0, TC_CAUSE_RUNNABLE, 0, queue });
		next->queue = -1;
	}
	kernel_switch(&world->kernel, cpu, state, next ? next->tid : 0);
	world->running[cpu] = next;
	if (prev && state == PREEMPTED)
		enqueue(world, prev, cpu);
	else if (prev && state == DEAD)
		*prev = (struct seat){ .queue = -1 };
	else if (prev)
		prev->sleeps = true;
}

static void use_lock(struct world *world, int cpu)
{
	struct seat *seat = world->running[cpu];

	if (!world->lock_holder) {
		world->lock_holder = seat;
	} else if (world->lock_holder != seat) {
		seat->wants_lock = true;
		seat->since_ns = world->kernel.now_ns;
		switch_away(world, cpu, ASLEEP);
	} else if ((world->lock_holder = first_in_queue(world, -1))) {
		world->lock_holder->wants_lock = false;
		wake(world, cpu, world->lock_holder);
	}
}

static void fill_seat(struct world *world, int cpu, struct seat *seat)
{
	const struct seat *parent = world->running[cpu];
	const int number = (int)(seat - world->seats);
	const int named_for = world->alike && number < FIRST_RARE ? 0 : number;
	const char name[] = { (char)('A' + named_for), 0 };

	seat->tid = FIRST_TID + (int32_t)world->threads.count;
	seat->track = tc_alloc(1, sizeof *seat->track);
	seat->track->seat = named_for;
	tc_vec_push(&world->threads, seat->track);
	extend(world, seat->track,
	       (struct stretch){ 0, TC_CAUSE_UNKNOWN, NO_NAME, parent ? parent->track : NULL });
	enqueue(world, seat, below(world, CPUS));
	if (!world->kernel.cpus[cpu].is_losing)
		tc_recorder_comm(world->kernel.recorder,
				 TC_AT(world->kernel.now_ns + world->kernel.cpus[cpu].skew_ns, cpu,
				       seat->tid, seat->tid),
				 name, false);
	FIRE(&world->kernel, cpu, WAKEUP_NEW, .values = { seat->tid, seat->queue });
}

/* Any thread may answer a request. Number 0 is never answered. */
static void request_or_reply(struct world *world, int cpu)
{
	const int id = below(world, REQUEST_IDS);
	const struct track *track = world->running[cpu]->track;
	uint64_t *begin_ns = &world->requested_ns[id];

	if (*begin_ns && (!id || (id >= FIRST_LONG_ID && track->seat < FIRST_RARE) ||
			  (id >= FIRST_LONG_ID && below(world, 40))))
		return;
	FIRE(&world->kernel, cpu, *begin_ns ? REPLY : REQUEST, .values = { id });
	if (*begin_ns)
		tc_vec_push(&world->requests,
			    (struct request){ track, *begin_ns, world->kernel.now_ns });
	*begin_ns = *begin_ns ? 0 : world->kernel.now_ns;
}

static void interrupt(struct world *world, int cpu)
{
	kernel_enter(&world->kernel, cpu, DEVICE_IRQ, "dev");
	pass_time(world, cpu);
	wake_someone(world, cpu);
	pass_time(world, cpu);
	kernel_leave(&world->kernel, cpu, DEVICE_IRQ);
}

static void step(struct world *world)
{
	const int cpu = below(world, CPUS + 1), roll = below(world, 100);
	const struct seat *seat = world->running[cpu];
	struct seat *other = &world->seats[below(world, SEATS)];

	pass_time(world, cpu);
	if (cpu == BYSTANDER_CPU || roll < 8)
		interrupt(world, cpu);
	else if (!seat || roll < 18)
		switch_away(world, cpu, PREEMPTED);
	else if (roll < 48)
		wake_someone(world, cpu);
	else if (roll < 65)
		request_or_reply(world, cpu);
	else if (seat < world->seats + FIRST_RARE && (roll < 78 || seat == world->lock_holder))
		use_lock(world, cpu);
	else if (!other->track)
		fill_seat(world, cpu, other);
	else
		switch_away(world, cpu, seat > world->seats && !below(world, 200) ? DEAD : ASLEEP);
}

static void lose_or_recover(struct world *world)
{
	const int cpu = below(world, CPUS + 1);
	struct kernel_cpu *state = &world->kernel.cpus[cpu];

	if (below(world, state->is_losing ? 10 : 300))
		return;
	if (state->is_losing)
		tc_recorder_lost(world->kernel.recorder, world->kernel.now_ns + state->skew_ns, cpu,
				 1);
	state->is_losing = !state->is_losing;
}

static void simulate(struct world *world, int steps, bool loses)
{
	world->kernel.now_ns = 1000000;
	tc_recorder_comm(world->kernel.recorder, TC_AT(0, 0, BYSTANDER_TID, BYSTANDER_TID),
			 "bystander", false);
	kernel_switch(&world->kernel, BYSTANDER_CPU, PREEMPTED, BYSTANDER_TID);
	for (int cpu = 0; cpu < CPUS; cpu++)
		kernel_switch(&world->kernel, cpu, PREEMPTED, 0);
	pass_time(world, 0);
	for (int i = 0; i < SEATS; i++)
		fill_seat(world, 0, &world->seats[i]);
	for (int i = 0; i < steps; i++) {
		step(world);
		if (loses)
			lose_or_recover(world);
	}
	for (int cpu = 0; cpu <= CPUS; cpu++)
		pass_time(world, cpu);
}

/* `waiter` is the seat that queued, if the track is a CPU's; else -1. */
static void explain(struct world *world, const struct track *track, int waiter, uint64_t begin_ns,
		    uint64_t end_ns)
{
	const struct stretch *at = track->stretches.at;

	for (size_t leap = track->stretches.count; leap; leap /= 2)
		while (at + leap < track->stretches.at + track->stretches.count &&
		       at[leap].end_ns <= begin_ns)
			at += leap;
	for (; begin_ns < end_ns; at++) {
		const uint64_t until_ns = TC_MAX(begin_ns, TC_MIN(at->end_ns, end_ns));
		const int64_t length_ns = (int64_t)(until_ns - begin_ns);

		if (at->behind)
			explain(world, at->behind,
				at->cause == TC_CAUSE_RUNNABLE ? track->seat : -1, begin_ns,
				until_ns);
		else if (waiter >= 0)
			world->total_ns[waiter][TC_CAUSE_RUNNABLE][at->name] += length_ns;
		else
			world->total_ns[track->seat][at->cause][at->name] += length_ns;
		begin_ns = until_ns;
	}
}

static void world_deinit(struct world *world)
{
	tc_vec_for(track, &world->threads) {
		free((*track)->stretches.at);
		free(*track);
	}
	for (int cpu = 0; cpu <= CPUS; cpu++)
		free(world->cpus[cpu].stretches.at);
	free(world->threads.at);
	free(world->requests.at);
}

static int name_of(const char *text)
{
	static const char *const others[] = { "", "[idle]", "dev", "[dev]" };

	for (size_t i = 0; i < TC_COUNT_OF(others); i++)
		if (strcmp(text, others[i]) == 0)
			return NO_NAME + (int)i;
	ck_assert_msg(!text[1] && *text >= 'A' && *text < 'A' + SEATS, "%s is named", text);
	return *text - 'A';
}

static union tc_value cell(const struct tc_table *table, const union tc_value *row,
			   const char *column)
{
	return tc_table_cell(table, row, tc_table_find(table, column));
}

#define ANALYSE(path, result, impl, table)                                                         \
	assert_ok(TC_ANALYSE(path, result, impl, "-e", "app:request", "-e", "app:reply", "-k",     \
			     "id", "--keep-lossy", "--table", table))

/* The last seeds are long enough for the history to be compacted several times. */
TEST_LOOP(every_nanosecond_goes_where_a_naive_walk_puts_it, 22)
{
	RECORDER(recorder, .cpu_count = CPUS + 1);
	TC_DEFER(world_deinit)
	struct world world = { kernel_boot(recorder, 0), (uint64_t)_i, _i % 2 };
	TEST_RESULT(result);

	simulate(&world, _i < 20 ? 5000 : 600000, false);
	ck_assert_uint_gt(world.requests.count, 50);
	tc_vec_for(request, &world.requests)
		explain(&world, request->track, -1, request->begin_ns, request->end_ns);
	ANALYSE(tc_recorder_finish(recorder), result, "why", "why");
	const struct tc_table *table = result->tables.at[0];

	tc_vec_for(row, &table->rows) {
		enum tc_cause cause = TC_CAUSE_RUNNING;

		while (strcmp(tc_cause_name(cause), cell(table, *row, "cause").text) != 0)
			cause++;
		world.total_ns[name_of(cell(table, *row, "thread").text)][cause]
			      [name_of(cell(table, *row, "culprit").text)] -=
			cell(table, *row, "total_ns").i;
	}
	for (int i = 0; i < SEATS * TC_CAUSES * NAMES; i++) {
		const int seat = i / NAMES / TC_CAUSES, cause = i / NAMES % TC_CAUSES;
		const int64_t missing_ns = world.total_ns[seat][cause][i % NAMES];

		ck_assert_msg(!missing_ns, "%c, %s, culprit %d: %" PRId64 " ns short", 'A' + seat,
			      tc_cause_name((enum tc_cause)cause), i % NAMES, missing_ns);
	}
}

TEST_LOOP(under_skew_and_losses_the_parts_sum_and_no_bystander_is_blamed, 32)
{
	RECORDER(recorder, .cpu_count = CPUS + 1);
	TC_DEFER(world_deinit)
	struct world world = { kernel_boot(recorder, 0), (uint64_t)_i, _i % 2 };
	TEST_RESULT(why);
	TEST_RESULT(delay);
	int64_t total_ns = 0, known_ns = 0;

	for (int cpu = 0; cpu <= CPUS && _i % 3 != 1; cpu++)
		world.kernel.cpus[cpu].skew_ns = (uint64_t)below(&world, 30000);
	simulate(&world, _i < 30 ? 5000 : 400000, _i % 3 != 2);
	const char *path = tc_recorder_finish(recorder);

	ANALYSE(path, why, "why", "why");
	ANALYSE(path, delay, "delay", "delay");
	const struct tc_table *table = why->tables.at[0], *pairs = delay->tables.at[0];

	tc_vec_for(row, &table->rows) {
		const struct tc_frames via = tc_stack_frames(cell(table, *row, "via").stack);
		const int64_t part_ns = cell(table, *row, "total_ns").i;

		for (uint32_t i = 0; i < via.count; i++)
			ck_assert_str_ne(tc_frame(via, i), "bystander");
		ck_assert_str_ne(cell(table, *row, "culprit").text, "bystander");
		ck_assert_str_ne(cell(table, *row, "cause").text, "throttled");
		ck_assert_int_gt(part_ns, 0);
		total_ns += part_ns;
		known_ns += strcmp(cell(table, *row, "cause").text, "unknown") != 0 ? part_ns : 0;
	}
	ck_assert_int_eq(total_ns, cell(pairs, pairs->rows.at[0], "total_ns").i);
	ck_assert_int_gt(known_ns, 0);
}

/* An impl that holds the spans of each pair against its sums, and the schedule against totals. */
struct span_check {
	struct tc_analysis *analysis;
	int64_t pairs, sums, wakeups, running_ns, busy_ns;
};

static void watch_span(void *state, const struct tc_span *span)
{
	struct span_check *check = state;

	if (span->task && span->hop->cause == TC_CAUSE_RUNNING)
		check->running_ns += span->total_ns;
	if (!span->task && *span->other && strcmp(span->other, "[idle]") != 0)
		check->busy_ns += span->total_ns;
	if (span->is_handed_on && !span->waker)
		ck_abort_msg("a wakeup of %d has no waker", span->tid);
}

static struct tc_error *begin_check(void *state, struct tc_analysis *analysis)
{
	((struct span_check *)state)->analysis = analysis;
	tc_analysis_watch_schedule(analysis, (struct tc_schedule_watcher){ watch_span, state });
	return tc_analysis_follow_threads(analysis);
}

static void check_pair(void *state, const struct tc_pair *pair)
{
	struct span_check *check = state;
	const size_t most = (size_t)TC_CAUSES << check->pairs++ % 8;
	TC_FREED struct tc_path_times times = { 0 };
	TC_FREED struct tc_spans spans = { 0 };
	int64_t missing_ns[TC_CAUSES] = { 0 };
	uint64_t at_ns = pair->start_ns;
	bool follows_on = true;

	if (!tc_pair_explain(check->analysis, pair, &times))
		return;
	tc_pair_spans(check->analysis, pair, most, &spans);
	tc_vec_for(time, &times)
		missing_ns[tc_last_hop(time->path)->cause] += time->total_ns;
	tc_vec_for(span, &spans) {
		check->sums += span->is_summed;
		check->wakeups += span->waker != NULL;
		if (span->is_handed_on)
			continue;
		follows_on &= span->is_summed ? span->begin_ns <= at_ns && at_ns < span->end_ns
					      : span->begin_ns == at_ns;
		at_ns += (uint64_t)span->total_ns;
		missing_ns[tc_last_hop(span->hop)->cause] -= span->total_ns;
	}
	ck_assert(follows_on && at_ns == pair->end_ns && spans.count <= most);
	ck_assert_mem_eq(missing_ns, (int64_t[TC_CAUSES]){ 0 }, sizeof missing_ns);
}

static struct tc_error *check_schedule(void *state, struct tc_analysis *analysis)
{
	struct span_check *check = state;
	const struct tc_thread_totals *thread;
	const struct tc_cpu_totals *cpu;

	ck_assert(check->sums > 50 && check->wakeups > 50 && check->running_ns && check->busy_ns);
	for (size_t cursor = 0; (thread = tc_analysis_next_thread(analysis, &cursor));)
		check->running_ns -= thread->state_ns[TC_THREAD_RUNNING];
	for (size_t cursor = 0; (cpu = tc_analysis_next_cpu(analysis, &cursor));)
		check->busy_ns -= cpu->busy_ns;
	ck_assert_int_eq(check->running_ns, 0);
	ck_assert_int_eq(check->busy_ns, 0);
	tc_analysis_table(analysis, &(struct tc_table_spec){ .accounted = true });
	return NULL;
}

/* The last seeds are long enough to be folded, and some have skew or losses. */
TEST_LOOP(spans_are_in_order_and_add_up_to_the_sums_however_few_they_may_be, 16)
{
	static const struct tc_impl impl = {
		TC_IMPL_HEADER,	      .name = "spans",	 .state_bytes = sizeof(struct span_check),
		.begin = begin_check, .two = check_pair, .report = check_schedule,
	};
	RECORDER(recorder, .cpu_count = CPUS + 1);
	TC_DEFER(world_deinit)
	struct world world = { kernel_boot(recorder, 0), (uint64_t)_i, _i % 2 };
	TEST_RESULT(result);

	for (int cpu = 0; cpu <= CPUS && _i % 6 == 4; cpu++)
		world.kernel.cpus[cpu].skew_ns = (uint64_t)below(&world, 30000);
	simulate(&world, _i < 14 ? 5000 : 400000, _i % 6 == 5);
	assert_ok(
		tc_test_run_impl(&impl, tc_recorder_finish(recorder),
				 (const char *[]){ "spans", "-e", "app:request", "-e", "app:reply",
						   "-k", "id", "--keep-lossy", NULL },
				 result));
	ck_assert_int_gt(tc_test_fact(result, "paired"), 50);
}
