/* What events and their types hold, in each byte order and container. */
#define TC_SUITE "samples"
#include "perfdata/format/formats.h"
#include "support/opened.h"
#include "support/suite.h"

#include <sys/resource.h>

#define FORMS 8
#define ANY_RECORDER(name)                                                                         \
	RECORDER(name, .big_endian = _i & 1, .pipe = _i & 2, .compressed = _i & 4)

struct kept {
	struct tc_opened opened;
	const struct tc_event *events[8];
	size_t count;
};

static void kept_deinit(struct kept *kept)
{
	tc_opened_deinit(&kept->opened);
}

static void keep(void *context, const struct tc_event *event)
{
	struct kept *kept = context;
	struct tc_event *copy = tc_arena_copy(&kept->opened.arena, event, event->size_bytes);

	ck_assert_uint_lt(kept->count, TC_COUNT_OF(kept->events));
	kept->events[kept->count++] = copy;
	if (event->type_index >= TC_RECORD_FIRST)
		return;
	struct tc_detail *detail = (struct tc_detail *)tc_event_detail(copy);

#define MOVE(member)                                                                               \
	(detail->member = detail->member ? (void *)((char *)copy + ((const char *)detail->member - \
								    (const char *)event))          \
					 : NULL)
	MOVE(branches);
	MOVE(user_regs);
	MOVE(counters);
	if (detail->chain)
		detail->chain = (void *)tc_arena_copy(&kept->opened.arena, detail->chain,
						      detail->chain_depth * sizeof *detail->chain);
	if (detail->user_stack)
		detail->user_stack = (void *)tc_arena_copy(&kept->opened.arena, detail->user_stack,
							   detail->user_stack_bytes);
}

#define KEEP_ALL(name, recorder)                                                                   \
	TC_DEFER(kept_deinit) struct kept name = { 0 };                                            \
	assert_ok(TC_OPEN(&name.opened, tc_recorder_finish(recorder)));                            \
	assert_ok(tc_opened_visit(&name.opened, keep, &name))

static const struct tc_field *field_of(const struct kept *kept, size_t index, const char *name)
{
	return tc_type_field(kept->opened.recording->types[kept->events[index]->type_index], name);
}

static int64_t number(const struct kept *kept, size_t index, const char *name, uint64_t element)
{
	return tc_field_number(field_of(kept, index, name), kept->events[index], element);
}

static const char *text(const struct kept *kept, const char *name)
{
	uint32_t size_bytes;

	return (const char *)tc_field_bytes(field_of(kept, 0, name), kept->events[0], &size_bytes);
}

TEST_LOOP(fields_arrive_in_host_order, FORMS)
{
	ANY_RECORDER(recorder);

	tc_recorder_event(recorder,
			  &(struct tc_recorder_event){
				  "a:b",
				  "char comm[16]; short small; u32 wide; long args[2]; __data_loc "
				  "char[] name; __rel_loc char[] near; void *where",
				  "\"%s\", REC->comm" });
	TC_WRITE(recorder, 0, .time_ns = 9, .cpu = 2, .pid = 3, .tid = 4, .common_pid = 900,
		 .texts = { "sh", "far", "close" },
		 .values = { -2, 0xfffffffe, 5, -6, INT64_MIN + 1 });
	KEEP_ALL(kept, recorder);
	const struct tc_event *event = kept.events[0];

	ck_assert(event->time_ns == 9 && event->cpu == 2 && event->tid == 900);
	ck_assert(event->sampled_pid == 3 && event->sampled_tid == 4);
	ck_assert(kept.opened.recording->pid_namespace);
	ck_assert_int_eq(kept.opened.recording->big_endian, _i & 1);
	ck_assert_int_eq(number(&kept, 0, "small", 0), -2);
	ck_assert_int_eq(number(&kept, 0, "wide", 0), 0xfffffffe);
	ck_assert_int_eq(number(&kept, 0, "args", 1), -6);
	ck_assert_int_eq(number(&kept, 0, "where", 0), INT64_MIN + 1);
	ck_assert_str_eq(text(&kept, "comm"), "sh");
	ck_assert_str_eq(text(&kept, "name"), "far");
	ck_assert_str_eq(text(&kept, "near"), "close");
	ck_assert_str_eq(kept.opened.recording->types[0]->print_format, "\"%s\", REC->comm");
}

TEST_LOOP(every_part_of_a_sample_is_found, FORMS)
{
	enum {
		LOST = 1 << 4,
		INDEX = 1 << 17,
		BRANCH_COUNTERS = 1 << 19
	};
	ANY_RECORDER(recorder);

	tc_recorder_event(
		recorder,
		&(struct tc_recorder_event){
			"a:b", "int n",
			.with = PERF_SAMPLE_ADDR | PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN |
				PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_REGS_USER |
				PERF_SAMPLE_STACK_USER | PERF_SAMPLE_WEIGHT_STRUCT |
				PERF_SAMPLE_DATA_SRC,
			.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED |
				       PERF_FORMAT_ID | LOST,
			.branch_sample_type = INDEX | BRANCH_COUNTERS, .user_regs_mask = 0x11 });
	tc_recorder_event(recorder, &(struct tc_recorder_event){ "cpu-clock", .period = 250,
								 .without = PERF_SAMPLE_PERIOD |
									    PERF_SAMPLE_CPU });
	TC_WRITE(recorder, 0, .time_ns = 1, .ip = 11, .addr = 12, .period = 13, .values = { 14 },
		 .weight = 0x700000015, .data_source = 22,
		 .before_chain = TC_WORDS(2, 999, 30, 77, 0, 31, tc_recorder_id(recorder, 1, 0), 0),
		 .chain = TC_WORDS(PERF_CONTEXT_USER, 40),
		 .after_payload = TC_WORDS(1, 999, 50, 51, 0, 999, PERF_SAMPLE_REGS_ABI_64, 60, 61,
					   16, UINT64_MAX, 0, 8));
	TC_WRITE(recorder, 1, .time_ns = 2, .tid = 5, .in_user = true);
	KEEP_ALL(kept, recorder);
	const struct tc_detail *all = tc_event_detail(kept.events[0]),
			       *few = tc_event_detail(kept.events[1]);

	ck_assert(all->ip == 11 && all->addr == 12 && all->period == 13 &&
		  number(&kept, 0, "n", 0) == 14);
	ck_assert(all->weight == 0x15 && all->data_source == 22);
	ck_assert(all->counter_count == 2 && all->counters[0].type_index == UINT16_MAX);
	ck_assert(all->counters[1].value == 31 && all->counters[1].type_index == 1);
	ck_assert(all->chain_depth == 2 && all->chain[1] == 40);
	ck_assert(all->branch_count == 1 && all->branches[0].from == 50 &&
		  all->branches[0].to == 51);
	ck_assert(all->user_regs[1] == 61 && all->user_stack_bytes == 8 &&
		  all->user_stack[7] == 0xff);
	ck_assert(few->period == 250 && !few->chain_depth &&
		  few->cpu_mode == PERF_RECORD_MISC_USER);
	ck_assert(kept.events[1]->cpu == -1 && kept.events[1]->tid == 5);
}

TEST_LOOP(deferred_user_frames_join_their_samples, FORMS)
{
	const uint64_t deferred = (uint64_t)-640;
	ANY_RECORDER(recorder);

	tc_recorder_event(recorder, &(struct tc_recorder_event){ "cpu-clock",
								 .with = PERF_SAMPLE_CALLCHAIN });
	tc_recorder_record(recorder, TC_AT(900, 0, 7, 7), 22, 0,
			   (struct tc_recorder_words)TC_WORDS(0xc00c1e, 2, 70, 71));
	TC_WRITE(recorder, 0, .time_ns = 1, .cpu = 1, .tid = 7,
		 .chain = TC_WORDS(PERF_CONTEXT_KERNEL, 5, deferred, 0xc00c1e));
	TC_WRITE(recorder, 0, .time_ns = 2, .cpu = 1, .tid = 8,
		 .chain = TC_WORDS(PERF_CONTEXT_KERNEL, 6, deferred, 0xc00c1e));
	KEEP_ALL(kept, recorder);
	const uint64_t joined[] = { PERF_CONTEXT_KERNEL, 5, PERF_CONTEXT_USER, 70, 71 };

	ck_assert_uint_eq(tc_event_detail(kept.events[0])->chain_depth, TC_COUNT_OF(joined));
	ck_assert_mem_eq(tc_event_detail(kept.events[0])->chain, joined, sizeof joined);
	ck_assert_uint_eq(tc_event_detail(kept.events[1])->chain_depth, 2);
}

#define LONG_CHAIN_FRAMES 8000

static void check_long_chain(void *context, const struct tc_event *event)
{
	const struct tc_detail *detail = tc_event_detail(event);

	if (event->type_index >= TC_RECORD_FIRST)
		return;
	ck_assert_uint_eq(detail->chain_depth, 2 + LONG_CHAIN_FRAMES);
	ck_assert_uint_eq(detail->chain[0], ++*(uint64_t *)context);
	ck_assert_uint_eq(detail->chain[1 + LONG_CHAIN_FRAMES], 99);
}

TEST(samples_that_share_a_long_deferred_chain_take_little_memory)
{
	static const uint64_t body[2 + LONG_CHAIN_FRAMES] = { 0xc00c1e, LONG_CHAIN_FRAMES,
							      [1 + LONG_CHAIN_FRAMES] = 99 };
	RECORDER(recorder, 0);
	struct rusage before, after;
	uint64_t seen = 0;
	OPENED(opened);

	tc_recorder_event(recorder, &(struct tc_recorder_event){ "cpu-clock",
								 .with = PERF_SAMPLE_CALLCHAIN });
	for (uint64_t i = 1; i <= 2000; i++)
		TC_WRITE(recorder, 0, .time_ns = i, .tid = 7,
			 .chain = TC_WORDS(i, (uint64_t)-640, 0xc00c1e));
	tc_recorder_record(recorder, TC_AT(9000, 0, 7, 7), 22, 0,
			   (struct tc_recorder_words){ body, TC_COUNT_OF(body) });
	assert_ok(TC_OPEN(&opened, tc_recorder_finish(recorder)));
	getrusage(RUSAGE_SELF, &before);
	assert_ok(tc_opened_visit(&opened, check_long_chain, &seen));
	getrusage(RUSAGE_SELF, &after);
	ck_assert_uint_eq(seen, 2000);
	ck_assert_int_lt(after.ru_maxrss - before.ru_maxrss, 32 << 10);
}

TEST_LOOP(task_and_switch_records_are_delivered, FORMS)
{
	ANY_RECORDER(recorder);

	tc_recorder_tracepoint(recorder, "a:b", "");
	tc_recorder_fork(recorder, TC_AT(0, 0, 20, 21), 10, 11);
	tc_recorder_mmap(
		recorder, TC_AT(5, 1, 20, 21),
		&(struct tc_recorder_mapping){ "/bin/sh", 0x1000, 0x2000, 0x30, 44, 8, 1 });
	tc_recorder_record(recorder, TC_AT(6, 3, 20, 21), PERF_RECORD_SWITCH,
			   PERF_RECORD_MISC_SWITCH_OUT, (struct tc_recorder_words){ 0 });
	tc_recorder_record(recorder, TC_AT(7, 0, 1, 1), PERF_RECORD_MMAP,
			   PERF_RECORD_MISC_GUEST_KERNEL,
			   (struct tc_recorder_words)TC_WORDS(0, 0, 0, 0, 0));
	tc_recorder_exit(recorder, TC_AT(8, 0, 20, 21));
	KEEP_ALL(kept, recorder);
	const struct tc_task_record *fork = (const void *)kept.events[0]->payload;
	const struct tc_mmap_record *map = (const void *)kept.events[1]->payload;

	ck_assert_uint_eq(kept.count, 4);
	ck_assert(fork->synthesized && fork->pid == 20 && fork->tid == 21 &&
		  fork->parent_pid == 10 && fork->parent_tid == 11);
	ck_assert(map->start == 0x1000 && map->file_offset == 0x30 && map->inode == 44 &&
		  map->major == 8);
	ck_assert_str_eq(map->path, "/bin/sh");
	ck_assert_str_eq(kept.opened.recording->types[kept.events[2]->type_index]->name,
			 "perf:switch");
	ck_assert(kept.events[2]->tid == 21 && kept.events[2]->cpu == 3);
	ck_assert(number(&kept, 2, "out", 0) == 1 && number(&kept, 2, "preempt", 0) == 0);
	ck_assert_uint_eq(kept.events[3]->type_index, TC_RECORD_EXIT);
	ck_assert_uint_eq(kept.opened.recording->samples, 0);
}

TEST(only_a_period_that_skips_hits_thins)
{
	TICK_RECORDER(recorder, 0);

	tc_recorder_event(recorder, &(struct tc_recorder_event){ "a:counted", .period = 100 });
	tc_recorder_event(recorder, &(struct tc_recorder_event){ "a:skipping", .period = 100,
								 .without = PERF_SAMPLE_PERIOD });
	tc_recorder_event(recorder, &(struct tc_recorder_event){ "a:rate", .frequency_hz = 99 });
	KEEP_ALL(kept, recorder);
	for (uint32_t i = 0; i < 4; i++)
		ck_assert_int_eq(kept.opened.recording->types[i]->thinned, i >= 2);
}

TEST_LOOP(the_command_line_shows_what_was_left_out, 7)
{
	static const struct {
		const char *line;
		bool all_tasks, all_cpus, tick_filtered, other_filtered;
	} cases[] = {
		{ "perf record -ag -- ls -C -G --filter", true, true },
		{ "perf record -gC0,1", true, false },
		{ "perf record -a -e test:tick -G web", false, true },
		{ "perf record -a -o -C ls -u", true, true },
		{ "perf record -e test:tick -e a:oth* --filter n>1", true, true, false, true },
		{ "perf record --event=test:tick:k --filter=n>1 -e a:other", true, true, true,
		  false },
		{ "perf sched record --filter n>1", true, true, true, true },
	};
	TICK_RECORDER(recorder, .command_line = cases[_i].line);

	tc_recorder_tracepoint(recorder, "a:other", "int n");
	KEEP_ALL(kept, recorder);
	const struct tc_recording *recording = kept.opened.recording;

	ck_assert_int_eq(recording->all_tasks, cases[_i].all_tasks);
	ck_assert_int_eq(recording->all_cpus, cases[_i].all_cpus);
	ck_assert_int_eq(recording->types[0]->filtered, cases[_i].tick_filtered);
	ck_assert_int_eq(recording->types[1]->filtered, cases[_i].other_filtered);
}

TEST_LOOP(declarations_are_read_as_kernels_write_them, 14)
{
	static const struct {
		const char *declaration;
		uint32_t size_bytes, element_bytes;
		enum tc_field_layout layout;
		enum tc_field_place place;
	} cases[] = {
		{ "char it[TASK_COMM_LEN]", 16, 1, TC_FIELD_CHARS },
		{ "char it[32 + 2]", 34, 1, TC_FIELD_CHARS },
		{ "unsigned char it[6]", 6, 1, TC_FIELD_ARRAY },
		{ "__u8 it[sizeof(struct sockaddr_in6)]", 28, 1, TC_FIELD_ARRAY },
		{ "unsigned long it[NR_ARGS]", 24, 4, TC_FIELD_ARRAY },
		{ "u16 it[2][3]", 12, 2, TC_FIELD_ARRAY },
		{ "const char __attribute__((user)) *const __attribute__((user)) * it", 4, 4,
		  TC_FIELD_NUMBER },
		{ "char * it[2]", 8, 4, TC_FIELD_ARRAY },
		{ "struct pair it", 12, 1, TC_FIELD_ARRAY },
		{ "__data_loc u64[] it", 4, 8, TC_FIELD_ARRAY, TC_PLACE_DATA_LOC },
		{ "__data_loc cpumask_t it", 4, 4, TC_FIELD_ARRAY, TC_PLACE_DATA_LOC },
		{ "__rel_loc char[] it", 4, 1, TC_FIELD_CHARS, TC_PLACE_REL_LOC },
		{ "__data_loc it", 2, 1, TC_FIELD_ARRAY },
		{ "char it[]", 0, 1, TC_FIELD_CHARS, TC_PLACE_TAIL },
	};
	TC_FREED char *line = tc_format("\tfield:%s;\toffset:8;\tsize:%u;\tsigned:0;\n",
					cases[_i].declaration, cases[_i].size_bytes);
	TC_DEFER(tc_arena_deinit) struct tc_arena arena = { 0 };
	struct tc_format format = { 0 };

	assert_ok(tc_format_parse_fields(&format, line, 4, &arena));
	ck_assert_uint_eq(format.field_count, 1);
	ck_assert_str_eq(format.fields->name, "it");
	ck_assert_uint_eq(format.fields->element_bytes, cases[_i].element_bytes);
	ck_assert_int_eq(format.fields->layout, cases[_i].layout);
	ck_assert_int_eq(format.fields->place, cases[_i].place);
}
