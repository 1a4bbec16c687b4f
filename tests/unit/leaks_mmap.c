/* The adapter for anonymous mappings, on raw system calls of x86-64. */
#define TC_SUITE "leaks_mmap"
#include "support/events.h"
#include "support/plot.h"
#include "support/suite.h"

enum {
	MMAP = 9,
	MUNMAP = 11,
	BRK = 12,
	MREMAP = 25,
	SET_ROBUST_LIST = 273,
	CLONE3 = 435,
	MREMAP_TO = 3,
	MREMAP_KEEP_OLD = 5,
	READ_WRITE = 3,
	OF_FILE = 0x2,
	FIXED = 0x10,
	ANONYMOUS = 0x22,
	STACK = 0x20000,
	NO_MEMORY = -12,
	INVALID = -22,
	PAGE = 4096,
	BASE = 0x100000,
};

static const char *const raw[] = { RAW_SYSCALLS, NULL };

#define LEFT(plot, expected)                                                                       \
	assert_answer(tc_plot_path(plot), "pair -r mmap --list --table mmap-list",                 \
		      "key bytes kind", expected)

static void maps(struct tc_plot *plot, int64_t address, int64_t bytes)
{
	CALLS(plot, address, MMAP, 0, bytes, READ_WRITE, ANONYMOUS);
}

#define MODEL_PAGES 96
#define MODEL_CALLS 400

/* Page by page: 0 if vacant, -1 for a file, or the number of its mapping. */
struct model {
	int pages[MODEL_PAGES];
	int64_t addresses[MODEL_CALLS + 1];
	int made;
};

static int64_t address_of(int page)
{
	return BASE + (int64_t)page * PAGE;
}

static void paint(struct model *model, int first, int count, int with)
{
	for (int i = first; i < first + count; i++)
		model->pages[i] = with;
}

static void paint_new(struct model *model, int first, int count)
{
	model->addresses[++model->made] = address_of(first);
	paint(model, first, count, model->made);
}

static bool is_all(const struct model *model, int first, int count, int what)
{
	for (int i = first; i < first + count; i++)
		if (model->pages[i] != what)
			return false;
	return true;
}

static void remap_at_random(struct tc_plot *plot, struct model *model, uint64_t *seed, int old,
			    int old_count)
{
	const int count = 1 + (int)(tc_test_random(seed) % 8), was = model->pages[old];
	const bool stays = tc_test_random(seed) % 2, keeps = !stays && count == old_count;
	const int first = stays ? old : (int)(tc_test_random(seed) % (MODEL_PAGES - 8));
	const bool possible = was && is_all(model, old, old_count, was) &&
			      (stays ? is_all(model, old + old_count, count - old_count, 0)
				     : first >= old + old_count || first + count <= old);
	const int flags = keeps ? MREMAP_KEEP_OLD | MREMAP_TO : stays ? 0 : MREMAP_TO;

	CALLS(plot, possible ? address_of(first) : NO_MEMORY, MREMAP, address_of(old),
	      (int64_t)old_count * PAGE, (int64_t)count * PAGE, flags);
	if (!possible)
		return;
	if (stays && count <= old_count) {
		paint(model, old + count, old_count - count, 0);
		return;
	}
	paint(model, old, keeps ? 0 : old_count, 0);
	if (was > 0)
		paint_new(model, first, count);
	else
		paint(model, first, count, was);
}

static void call_at_random(struct tc_plot *plot, struct model *model, uint64_t *seed)
{
	const int first = (int)(tc_test_random(seed) % (MODEL_PAGES - 16));
	const int count = 1 + (int)(tc_test_random(seed) % (tc_test_random(seed) % 2 ? 16 : 3));
	const int64_t bytes = (int64_t)count * PAGE - (int64_t)(tc_test_random(seed) % PAGE);
	const int64_t address = address_of(first);
	const int fixed = is_all(model, first, count, 0) ? 0 : FIXED;

	switch (tc_test_random(seed) % 8) {
	case 0:
	case 1:
		CALLS(plot, address, MMAP, address, bytes, READ_WRITE, ANONYMOUS | fixed);
		paint_new(model, first, count);
		break;
	case 2:
		CALLS(plot, address, MMAP, address, bytes, READ_WRITE, OF_FILE | fixed);
		paint(model, first, count, -1);
		break;
	case 3:
		CALLS(plot, 0, MUNMAP, address, bytes);
		paint(model, first, count, 0);
		break;
	case 4:
		CALLS(plot, INVALID, MUNMAP, address + 1, bytes);
		break;
	default:
		remap_at_random(plot, model, seed, first, count);
	}
}

TEST_LOOP(random_calls_leave_what_a_model_of_pages_does, 40)
{
	PLOT(plot, NULL, raw);
	struct model model = { 0 };
	uint64_t seed = (uint64_t)_i + 1;
	TC_FREED char *left = NULL;
	int64_t left_bytes = 0, left_count = 0;

	for (int i = 0; i < MODEL_CALLS; i++)
		call_at_random(&plot, &model, &seed);
	for (int mapping = 1; mapping <= model.made; mapping++) {
		int64_t bytes = 0;

		for (int i = 0; i < MODEL_PAGES; i++)
			bytes += model.pages[i] == mapping ? PAGE : 0;
		if (bytes)
			tc_append(&left, "%s0x%" PRIx64 " %" PRId64 " anonymous", left ? ", " : "",
				  model.addresses[mapping], bytes);
		left_bytes += bytes;
		left_count += bytes > 0;
	}
	TC_FREED char *totals = tc_format("; %d %" PRId64 " 0 %" PRId64, model.made,
					  model.made - left_count, left_bytes);

	ck_assert_int_gt(left_count, 0);
	LEFT(&plot, left);
	assert_answer(tc_plot_path(&plot), "kmemprof -r mmap",
		      "; starts paired replaced live_bytes", totals);
}

TEST(brk_grows_and_shrinks_in_whole_pages_and_a_child_inherits_the_break)
{
	PLOT(plot, NULL, raw);
	CALLS(&plot, BASE + 10, BRK, 0);
	CALLS(&plot, BASE + 3 * PAGE, BRK, BASE + 3 * PAGE);
	CALLS(&plot, BASE + 3 * PAGE, BRK, BASE + 1000 * PAGE);
	CALLS(&plot, BASE + 9 * PAGE, BRK, BASE + 9 * PAGE);
	CALLS(&plot, BASE + PAGE + 1, BRK, BASE + PAGE + 1);
	tc_plot_fork(&plot, 200);
	CALLS(&plot, BASE + 4 * PAGE, BRK, BASE + 4 * PAGE);
	CALLS(&plot, 0, MUNMAP, BASE + PAGE, PAGE);
	LEFT(&plot, "0x101000 4096 brk, 0x102000 8192 brk");
}

TEST(an_address_reused_before_munmap_returns_stays_mapped)
{
	PLOT(plot, NULL, raw);
	maps(&plot, BASE, PAGE);
	HAPPENS(&plot, 0, MUNMAP, BASE, PAGE);
	plot.tid++;
	maps(&plot, BASE, 2 * PAGE);
	plot.tid--;
	HAPPENS(&plot, 1, MUNMAP, 0);
	LEFT(&plot, "0x100000 8192 anonymous");
	assert_answer(tc_plot_path(&plot), "pair -r mmap", PAIR_FACTS, "; 2 1 0 0");
}

TEST(an_address_handed_out_again_proves_an_unseen_munmap)
{
	PLOT(plot, NULL, raw);
	maps(&plot, BASE, PAGE);
	maps(&plot, BASE, PAGE);
	assert_answer(tc_plot_path(&plot), "pair -r mmap", "count unseen_frees", "1 1");
}

TEST(a_runtime_commits_and_gives_back_parts_of_a_reservation)
{
	PLOT(plot, NULL, raw);
	CALLS(&plot, BASE, MMAP, 0, 8 * PAGE, 0, ANONYMOUS);
	CALLS(&plot, BASE, MMAP, BASE, 3 * PAGE, READ_WRITE, ANONYMOUS | FIXED);
	CALLS(&plot, BASE, MMAP, BASE, PAGE, 0, ANONYMOUS | FIXED);
	LEFT(&plot, "0x100000 20480 reserved, 0x100000 8192 anonymous");
}

TEST(what_a_probed_allocator_maps_is_left_to_heap)
{
	static const char *const events[] = { RAW_SYSCALLS, MALLOC_AND_FREE_PROBES, NULL };
	PLOT(plot, NULL, events);

	HAPPENS(&plot, 2, 0x10, 1000000);
	maps(&plot, 2 * BASE, 1 << 20);
	HAPPENS(&plot, 3, 0x10, 0x20, 2 * BASE + 16);
	maps(&plot, BASE, PAGE);
	LEFT(&plot, "0x100000 4096 anonymous");
	assert_answer(tc_plot_path(&plot), "pair --table heap", "bytes", "1000000");
	assert_noted(tc_plot_path(&plot), "pair", "the allocator itself mapped 1.00 MiB at most");
}

TEST(arguments_in_memory_are_not_guessed)
{
	PLOT(plot, &(struct tc_recorder_options){ .arch = "s390x" }, raw);
	CALLS(&plot, BASE, 90, 0x7000, PAGE, READ_WRITE, ANONYMOUS);
	assert_answer(tc_plot_path(&plot), "pair -r mmap", "; starts", "; 0");
	assert_noted(tc_plot_path(&plot), "pair -r mmap", "arguments are not in the recording (1)");
}

TEST(a_moment_has_the_pages_that_were_unmapped_later)
{
	PLOT(plot, NULL, raw);
	maps(&plot, BASE, 8 * PAGE);
	CALLS(&plot, 0, MUNMAP, BASE, PAGE);
	CALLS(&plot, 0, MUNMAP, BASE + PAGE, 2 * PAGE);
	assert_answer(tc_plot_path(&plot), "pair -r mmap --at 0.004 --list --table mmap-list",
		      "bytes", "28672");
	assert_answer(tc_plot_path(&plot), "kmemprof -r mmap --at peak", "live live_bytes",
		      "1 32768");
}

static void calls_from(struct tc_plot *plot, uint64_t site, int event, int64_t id, int64_t value)
{
	tc_plot_sample(plot,
		       (struct tc_recorder_sample){ .event = event,
						    .values = { id, value },
						    .in_user = true,
						    .chain = TC_WORDS(PERF_CONTEXT_USER, site) });
}

static void starts_thread(struct tc_plot *plot, uint64_t site, int32_t tid)
{
	calls_from(plot, site, 0, CLONE3, 0);
	plot->tid = tid;
	tc_recorder_fork(plot->recorder, tc_plot_next(plot), PLOT_PID, PLOT_PID);
	calls_from(plot, 0x9000, 0, SET_ROBUST_LIST, BASE + PAGE - 64);
	plot->tid = PLOT_PID;
}

TEST_LOOP(a_cached_stack_belongs_to_whoever_started_its_latest_thread, 2)
{
	PLOT(plot, NULL, (const char *[]){ NULL });

	tc_recorder_event(plot.recorder, &(struct tc_recorder_event){
						 raw[0], raw[1], .with = PERF_SAMPLE_CALLCHAIN });
	tc_recorder_event(plot.recorder, &(struct tc_recorder_event){
						 raw[2], raw[3], .with = PERF_SAMPLE_CALLCHAIN });
	HAPPENS(&plot, 0, MMAP, 0, PAGE, 0, ANONYMOUS | STACK);
	calls_from(&plot, 0x1000, 1, MMAP, BASE);
	starts_thread(&plot, 0x2000, 101);
	if (_i)
		starts_thread(&plot, 0x3000, 102);
	assert_answer(tc_plot_path(&plot), "pair -r mmap --list --table mmap-list",
		      "site kind bytes",
		      _i ? "0x3000 thread stack 4096" : "0x1000 thread stack 4096");
}

TEST_LOOP(without_mremap_an_unmap_of_the_unknown_may_be_of_a_leftover, 2)
{
	static const char *const named[] = {
		"syscalls:sys_enter_mmap",
		"s32 __syscall_nr; u64 addr; u64 len; u64 prot; u64 flags",
		"syscalls:sys_exit_mmap",
		"s32 __syscall_nr; long ret",
		"syscalls:sys_enter_munmap",
		"s32 __syscall_nr; u64 addr; u64 len",
		"syscalls:sys_exit_munmap",
		"s32 __syscall_nr; long ret",
		NULL,
	};

	PLOT(plot, NULL, named);
	maps(&plot, BASE, PAGE);
	CALLS(&plot, address_of(4), MMAP, 0, PAGE, READ_WRITE, OF_FILE);
	HAPPENS(&plot, 2, MUNMAP, address_of(_i ? 8 : 4), PAGE);
	HAPPENS(&plot, 3, MUNMAP, 0);
	assert_answer(tc_plot_path(&plot), "pair -r mmap", "count uncertain", _i ? "1 1" : "1 0");
}
