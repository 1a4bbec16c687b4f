/* The impls that take samples one by one: mem and flame. */
#define TC_SUITE "samples"
#include "support/analyse.h"
#include "support/suite.h"
#include "support/writer.h"

#define LOAD PERF_MEM_S(OP, LOAD)
#define LEVEL(name) PERF_MEM_S(LVL, name)
#define NUMBER(name) PERF_MEM_S(LVLNUM, name)
#define REMOTE PERF_MEM_S(REMOTE, REMOTE)

static int mem_event(struct tc_writer *writer)
{
	return tc_writer_event(writer, &(struct tc_writer_event){
					       .name = "cpu/mem-loads/",
					       .with = PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT |
						       PERF_SAMPLE_DATA_SRC,
				       });
}

static const struct {
	uint64_t source;
	const char *row;
} sources[] = {
	{ 0, "unknown,unknown,unknown" },
	{ LOAD | LEVEL(NA) | NUMBER(NA), "load,unknown,unknown" },
	{ LOAD | LEVEL(L1), "load,L1,unknown" },
	{ LOAD | LEVEL(LFB) | LEVEL(HIT), "load,LFB,hit" },
	{ PERF_MEM_S(OP, STORE) | LEVEL(L1) | LEVEL(MISS), "store,L1,miss" },
	{ LOAD | LEVEL(LOC_RAM) | LEVEL(HIT), "load,RAM,hit" },
	{ LOAD | LEVEL(REM_RAM2) | LEVEL(HIT), "load,remote RAM,hit" },
	{ LOAD | LEVEL(L3) | LEVEL(REM_CCE1) | LEVEL(HIT), "load,cache,hit" },
	{ LOAD | LEVEL(NA) | NUMBER(L2), "load,L2,hit" },
	{ LOAD | LEVEL(L3) | LEVEL(HIT) | NUMBER(L4), "load,L4,hit" },
	{ LOAD | LEVEL(HIT) | NUMBER(RAM) | REMOTE, "load,remote RAM,hit" },
	{ LOAD | LEVEL(HIT) | NUMBER(PMEM), "load,PMEM,hit" },
};

TEST_LOOP(levels_come_from_numbers_or_from_bits, TC_COUNT_OF(sources))
{
	TC_AUTO(tc_writer) struct tc_writer *writer = tc_writer_create(NULL);
	const int event = mem_event(writer);
	TEST_RESULT(result);

	TC_WRITE(writer, event, .time_ns = 1, .tid = 1, .data_source = sources[_i].source);
	assert_ok(TC_ANALYSE(tc_writer_finish(writer), result, "mem"));
	ck_assert_str_eq(tc_test_rows(result, "op,level,result"), sources[_i].row);
}

TEST(flags_and_latencies_count_only_where_they_are_known)
{
	const uint64_t l3 = LOAD | LEVEL(L3) | LEVEL(HIT);
	TC_AUTO(tc_writer) struct tc_writer *writer = tc_writer_create(NULL);
	const int event = mem_event(writer);
	TEST_RESULT(result);

	TC_WRITE(writer, event, .time_ns = 1, .tid = 1, .addr = 0x1000, .weight = 40,
		 .data_source = l3 | PERF_MEM_S(TLB, MISS) | PERF_MEM_S(SNOOP, HITM));
	TC_WRITE(writer, event, .time_ns = 2, .tid = 1, .addr = 0x103f, .weight = 60,
		 .data_source = l3 | PERF_MEM_S(TLB, HIT) | PERF_MEM_S(LOCK, LOCKED));
	TC_WRITE(writer, event, .time_ns = 3, .tid = 1, .addr = 0x1008,
		 .data_source = l3 | PERF_MEM_S(TLB, NA) | PERF_MEM_S(SNOOP, NA));
	TC_WRITE(writer, event, .time_ns = 4, .tid = 1, .addr = 0x1040, .weight = 7,
		 .data_source = l3 | PERF_MEM_S(SNOOP, HIT));
	assert_ok(TC_ANALYSE(tc_writer_finish(writer), result, "mem", "--by", "cacheline"));
	ck_assert_str_eq(tc_test_rows(result, "samples,weight,mean,p50,max"),
			 "3,100,50,40,60 1,7,7,7,7");
	ck_assert_str_eq(tc_test_rows(result, "tlb_hits,tlb_misses,snoop_hits,hitm,locked"),
			 "1,1,0,1,1 0,0,1,0,0");
}

TEST(flame_adds_up_a_hybrid_cpus_twins_and_nothing_else)
{
	static const char *const names[] = { "cpu_core/cycles/", "cpu_atom/cycles/",
					     "cpu_atom/instructions/" };
	TC_AUTO(tc_writer) struct tc_writer *writer = tc_writer_create(NULL);
	TEST_RESULT(result);

	for (size_t i = 0; i < TC_COUNT_OF(names); i++)
		tc_writer_event(writer, &(struct tc_writer_event){ .name = names[i] });
	for (int i = 0; i < (int)TC_COUNT_OF(names); i++)
		TC_WRITE(writer, i, .time_ns = 1 + i, .tid = 1, .ip = 0x1000, .period = 10 << i);
	assert_ok(TC_ANALYSE(tc_writer_finish(writer), result, "flame"));
	ck_assert_str_eq(tc_test_rows(result, "samples,weight"), "2,30");
}
