/* mem and flame on synthetic samples. The data sources are spelled out as the ABI numbers them. */
#define TC_SUITE "mem"
#include "support/answers.h"
#include "support/recorder.h"

#define LOAD PERF_MEM_S(OP, LOAD)
#define STORE PERF_MEM_S(OP, STORE)
#define LEVEL(name) PERF_MEM_S(LVL, name)
#define NUMBER(number) ((uint64_t)(number) << 33)
#define REMOTE ((uint64_t)1 << 37)

static void declare_accesses(struct tc_recorder *recorder)
{
	tc_recorder_event(recorder,
			  &(struct tc_recorder_event){ "mem-loads", .with = PERF_SAMPLE_ADDR |
									    PERF_SAMPLE_WEIGHT |
									    PERF_SAMPLE_DATA_SRC });
}

#define ACCESS(recorder, source, latency, address)                                                 \
	TC_WRITE(recorder, 0, .time_ns = 1, .tid = 1, .data_source = (source),                     \
		 .weight = (latency), .addr = (address))

static const struct {
	uint64_t source;
	const char *row;
} sources[] = {
	{ LOAD | LEVEL(L1) | LEVEL(HIT), "load L1 hit" },
	{ STORE | LEVEL(L1) | LEVEL(MISS), "store L1 miss" },
	{ STORE | LEVEL(L1), "store L1 unknown" },
	{ LOAD | LEVEL(REM_RAM2) | LEVEL(HIT), "load remote RAM hit" },
	{ LOAD | LEVEL(L2) | LEVEL(L3) | LEVEL(HIT), "load cache hit" },
	{ LOAD | LEVEL(L3) | LEVEL(HIT) | NUMBER(4), "load L4 hit" },
	{ LOAD | LEVEL(NA) | NUMBER(0xd) | REMOTE, "load remote RAM hit" },
	{ LOAD | NUMBER(9), "load CXL hit" },
	{ LOAD | LEVEL(NA) | NUMBER(0xf), "load unknown unknown" },
	{ 0, "unknown unknown unknown" },
};

TEST_LOOP(levels_come_from_numbers_or_from_the_older_bits, TC_COUNT_OF(sources))
{
	RECORDER(rec, 0);
	declare_accesses(rec);
	ACCESS(rec, sources[_i].source, 0, 0);
	assert_answer(tc_recorder_finish(rec), "mem", "op level result", sources[_i].row);
}

TEST(marks_are_counted_and_untimed_accesses_do_not_lower_latencies)
{
	const uint64_t hit = LOAD | LEVEL(L3) | LEVEL(HIT);
	RECORDER(rec, 0);
	declare_accesses(rec);
	ACCESS(rec, hit | PERF_MEM_S(TLB, HIT) | PERF_MEM_S(SNOOP, HITM), 10, 0x1000);
	ACCESS(rec, hit | PERF_MEM_S(TLB, MISS) | PERF_MEM_S(SNOOP, HIT), 30, 0x103f);
	ACCESS(rec, hit | PERF_MEM_S(TLB, NA) | PERF_MEM_S(LOCK, LOCKED), 0, 0x1040);
	const char *path = tc_recorder_finish(rec);

	assert_answer(path, "mem", "samples weight mean max", "3 40 20 30");
	assert_answer(path, "mem", "tlb_hits tlb_misses snoop_hits hitm locked", "1 1 1 1 1");
	assert_sorted_answer(path, "mem --by cacheline", "samples hitm", "1 0, 2 1");
	assert_answer(path, "mem --by page", "samples hitm", "3 1");
}

TEST(a_negative_weight_takes_nothing_from_a_stack)
{
	RECORDER(rec, 0);
	tc_recorder_tracepoint(rec, "test:read", "long ret");
	HIT(rec, 0, 1, 1, 5);
	HIT(rec, 0, 2, 1, -11);
	const char *path = tc_recorder_finish(rec);

	assert_answer(path, "flame --weight ret", "weight samples", "5 2");
	assert_noted(path, "flame --weight ret", "negative in 1 ");
}
