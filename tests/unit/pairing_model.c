/* Random traces must give what a naive model gives: sort everything, then pair with plain lists. */
#define TC_SUITE "pairing model"
#include "support/answers.h"
#include "support/recorder.h"
#include "support/suite.h"

#include <inttypes.h>

#define SEEDS 12
#define MAX_CPUS 40
#define KEYS 7
#define RECORDS 3000

enum kind {
	START,
	END,
	CANCEL,
	LOST,
};

enum policy {
	LAST,
	FIRST,
	QUEUE,
	STACK,
	POLICIES,
};

struct record {
	enum kind kind;
	uint64_t time_ns, gap_begin_ns;
	int32_t cpu, key;
	size_t written; /* its place in the file */
};

struct model {
	struct record records[RECORDS];
	struct {
		uint64_t open_ns[RECORDS];
		size_t open;
		int64_t count, total_ns, max_ns;
	} keys[KEYS];
	int64_t paired, replaced, ignored, cancelled, across_loss, orphan_ends;
};

/* Time often stands still, and a record is now and then late on its own CPU. */
static void invent(struct record *records, uint64_t *seed, int32_t cpus, bool losses)
{
	uint64_t now_ns = 1000, previous_ns[MAX_CPUS] = { 0 };
	bool settled[MAX_CPUS] = { 0 };

	for (struct record *record = records; record < records + RECORDS; record++) {
		const uint64_t roll = tc_test_random(seed) % 1000;
		const int32_t cpu = (int32_t)(tc_test_random(seed) % (uint64_t)cpus);

		now_ns += tc_test_random(seed) % 3 * (tc_test_random(seed) % 50);
		*record = (struct record){ roll < 480	? START
					   : roll < 950 ? END
							: CANCEL,
					   now_ns, previous_ns[cpu], cpu,
					   (int32_t)(tc_test_random(seed) % KEYS) };
		if (losses && roll % 150 == 0 && settled[cpu])
			record->kind = LOST;
		else if (roll % 50 == 1)
			record->time_ns -= tc_test_random(seed) % 500;
		settled[cpu] = record->kind != LOST && record->time_ns == now_ns;
		previous_ns[cpu] = record->time_ns;
	}
}

/* Drains the CPUs' buffers by random amounts in random order, with meaningless round markers. */
static void write_shuffled(struct tc_recorder *recorder, struct record *records, uint64_t *seed,
			   int32_t cpus)
{
	size_t next[MAX_CPUS] = { 0 };

	for (size_t written = 0; written < RECORDS;) {
		const int32_t cpu = (int32_t)(tc_test_random(seed) % (uint64_t)cpus);

		for (uint64_t left = tc_test_random(seed) % 60; left && next[cpu] < RECORDS;
		     next[cpu]++) {
			struct record *record = &records[next[cpu]];

			if (record->cpu != cpu)
				continue;
			record->written = written++;
			left--;
			if (record->kind == LOST)
				tc_recorder_lost(recorder, record->time_ns, cpu, 1);
			else
				TC_WRITE(recorder, record->kind, .time_ns = record->time_ns,
					 .cpu = cpu, .tid = record->key + 1,
					 .values = { record->key + 1 });
		}
		if (tc_test_random(seed) % 4 == 0)
			tc_recorder_round(recorder);
	}
}

static int by_time(const void *left, const void *right)
{
	const struct record *a = left, *b = right;

	return a->time_ns != b->time_ns ? TC_COMPARE(a->time_ns, b->time_ns)
					: TC_COMPARE(a->written, b->written);
}

static bool spans_gap(const struct model *model, uint64_t start_ns, uint64_t end_ns)
{
	for (const struct record *lost = model->records; lost < model->records + RECORDS; lost++)
		if (lost->kind == LOST && lost->gap_begin_ns < end_ns && lost->time_ns > start_ns)
			return true;
	return false;
}

static void step(struct model *model, const struct record *record, enum policy policy)
{
	__typeof__(&model->keys[0]) key = &model->keys[record->key];

	if (record->kind == START) {
		if (key->open && policy == FIRST) {
			model->ignored++;
			return;
		}
		if (key->open && policy == LAST) {
			model->replaced++;
			key->open = 0;
		}
		while (key->open && policy == QUEUE &&
		       spans_gap(model, key->open_ns[0], record->time_ns)) {
			model->across_loss++;
			memmove(key->open_ns, key->open_ns + 1, --key->open * sizeof *key->open_ns);
		}
		key->open_ns[key->open++] = record->time_ns;
		return;
	}
	if (!key->open) {
		model->orphan_ends += record->kind == END;
		return;
	}
	const uint64_t start_ns = key->open_ns[policy == QUEUE ? 0 : key->open - 1];

	key->open--;
	if (policy == QUEUE)
		memmove(key->open_ns, key->open_ns + 1, key->open * sizeof *key->open_ns);
	if (record->kind == CANCEL) {
		model->cancelled++;
	} else if (spans_gap(model, start_ns, record->time_ns)) {
		model->across_loss++;
	} else {
		model->paired++;
		key->count++;
		key->total_ns += (int64_t)(record->time_ns - start_ns);
		key->max_ns = TC_MAX(key->max_ns, (int64_t)(record->time_ns - start_ns));
	}
}

static void compare(const struct model *model, struct tc_result *result)
{
	TC_FREED char *rows = tc_alloc(1, 1);
	int64_t open = 0;

	for (int32_t i = 0; i < KEYS; i++) {
		open += (int64_t)model->keys[i].open;
		if (model->keys[i].count)
			tc_append(&rows, "%s%d %" PRId64 " %" PRId64 " %" PRId64, *rows ? ", " : "",
				  i + 1, model->keys[i].count, model->keys[i].total_ns,
				  model->keys[i].max_ns);
	}
	assert_ok(tc_result_finish(result, "+k"));
	ck_assert_int_gt(model->paired, 0);
	assert_rows(result, "k count total_ns max_ns", rows);
	assert_fact(result, "paired", model->paired);
	assert_fact(result, "replaced", model->replaced);
	assert_fact(result, "ignored", model->ignored);
	assert_fact(result, "cancelled", model->cancelled);
	assert_fact(result, "across_loss", model->across_loss);
	assert_fact(result, "orphan_ends", model->orphan_ends);
	assert_fact(result, "open", open);
}

TEST_LOOP(random_traces_agree_with_sort_and_pair, SEEDS *POLICIES)
{
	static const char *const policies[] = { "last", "first", "queue", "stack" };
	static const char *const keys[] = { "tid", "k", "k,tid" };
	const int trial = _i / POLICIES;
	const int32_t cpus = (int32_t[]){ 1, 3, 8, MAX_CPUS }[trial % 4];
	uint64_t seed = (uint64_t)_i;
	TC_FREED struct model *model = tc_alloc(1, sizeof *model);
	RECORDER(recorder, .cpu_count = (uint32_t)cpus, .pipe = trial % 5 == 1,
		 .big_endian = trial % 5 == 2, .compressed = trial % 5 == 3);
	TEST_RESULT(result);

	tc_recorder_tracepoint(recorder, "t:start", "int k");
	tc_recorder_tracepoint(recorder, "t:end", "u64 k");
	tc_recorder_tracepoint(recorder, "t:cancel", "u16 k");
	invent(model->records, &seed, cpus, trial >= 4);
	write_shuffled(recorder, model->records, &seed, cpus);
	qsort(model->records, RECORDS, sizeof *model->records, by_time);
	for (size_t i = 0; i < RECORDS; i++)
		if (model->records[i].kind != LOST)
			step(model, &model->records[i], (enum policy)(_i % POLICIES));
	assert_ok(TC_ANALYSE(tc_recorder_finish(recorder), result, "delay", "-e", "t:start", "-e",
			     "t:end", "--cancel", "t:cancel", "-k", keys[trial % 3], "--dup",
			     policies[_i % POLICIES], "--by", "k"));
	compare(model, result);
}
