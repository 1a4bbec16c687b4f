/* pair and kmemprof on slab objects and pages: verdicts, doubts, traps and the peak. */
#define TC_SUITE "leaks_kernel"
#include "support/plot.h"
#include "support/suite.h"

#define ALLOC_FIELDS                                                                               \
	"unsigned long call_site; const void * ptr; size_t bytes_req; size_t bytes_alloc"
#define FREE_FIELDS "unsigned long call_site; const void * ptr"
#define PAGE_FIELDS "unsigned long pfn; unsigned int order"
#define MS ((int64_t)PLOT_STEP_NS)

enum {
	KMALLOC,
	KMALLOC_NODE,
	CACHE_ALLOC,
	CACHE_ALLOC_NODE,
	KFREE,
	CACHE_FREE
};
static const char *const slab[] = {
	"kmem:kmalloc",
	ALLOC_FIELDS,
	"kmem:kmalloc_node",
	ALLOC_FIELDS,
	"kmem:kmem_cache_alloc",
	ALLOC_FIELDS,
	"kmem:kmem_cache_alloc_node",
	ALLOC_FIELDS,
	"kmem:kfree",
	FREE_FIELDS,
	"kmem:kmem_cache_free",
	FREE_FIELDS,
	NULL,
};

enum {
	PAGE_ALLOC,
	PAGE_FREE,
	PAGE_BATCHED
};
static const char *const pages[] = {
	"kmem:mm_page_alloc",
	PAGE_FIELDS,
	"kmem:mm_page_free",
	PAGE_FIELDS,
	"kmem:mm_page_free_batched",
	"unsigned long pfn",
	NULL,
};

/* Sites and objects are small numbers, made into kernel addresses. */
static int64_t address(int64_t number)
{
	return -(INT64_C(1) << 40) + number * 64;
}

static void take(struct tc_plot *plot, int site, int object, int64_t bytes)
{
	HAPPENS(plot, KMALLOC, site, address(object), bytes, bytes);
}

static void give(struct tc_plot *plot, int site, int object)
{
	HAPPENS(plot, KFREE, site, address(object));
}

#define BY_SITE "--by id=int(call_site)"

TEST(null_failed_and_empty_allocations_are_nothing)
{
	PLOT(plot, NULL, slab);
	HAPPENS(&plot, KMALLOC, 1, 0, 64, 64);
	HAPPENS(&plot, KMALLOC, 1, 16, 0, 0);
	HAPPENS(&plot, KFREE, 2, 0);
	HAPPENS(&plot, KFREE, 2, 16);
	take(&plot, 1, 1, 32);
	assert_answer(tc_plot_path(&plot), "pair --table slab", "; starts ends open bytes",
		      "; 1 0 1 32");
}

TEST(either_free_releases_either_allocation_and_node_events_count)
{
	PLOT(plot, NULL, slab);
	HAPPENS(&plot, CACHE_ALLOC, 1, address(1), 100, 128);
	HAPPENS(&plot, KMALLOC_NODE, 2, address(2), 20, 32);
	HAPPENS(&plot, CACHE_ALLOC_NODE, 3, address(3), 60, 64);
	HAPPENS(&plot, CACHE_ALLOC_NODE, 3, address(4), 60, 64);
	plot.pid = plot.tid = 7;
	give(&plot, 9, 1);
	HAPPENS(&plot, CACHE_FREE, 9, address(3));
	assert_answer(tc_plot_path(&plot), "pair " BY_SITE " --table slab",
		      "id count bytes released_ppm", "3 1 64 500000, 2 1 32 0, 1 0 0 1000000");
	assert_answer(tc_plot_path(&plot), "kmemprof " BY_SITE " --table slab", "id wasted_bytes",
		      "3 8, 1 28, 2 12");
}

TEST(a_load_ends_by_time_whatever_the_order_of_the_rows)
{
	PLOT(plot, NULL, slab);
	for (int i = 0; i < 45; i++)
		take(&plot, 9, i, 64);
	for (int i = 0; i < 28; i++) {
		take(&plot, 1, 100, 64);
		give(&plot, 2, 100);
	}
	assert_answer(tc_plot_path(&plot), "pair " BY_SITE " --table slab", "id verdict",
		      "9 growing, 1 released");
}

enum {
	STEADY = 1,
	ONCE,
	CACHE,
	FILLS,
	BACKLOG,
	LATE,
	CHURN,
	REALLOCATED
};

static void play_every_shape(struct tc_plot *plot)
{
	take(plot, ONCE, 1, 1 << 20);
	for (int i = 0; i < 200; i++) {
		take(plot, STEADY, 1000 + i, 8);
		if (i >= 20)
			give(plot, 9, 2000 + i % 20);
		take(plot, CACHE, 2000 + i % 20, 4096);
		if (i < 80)
			take(plot, FILLS, 3000 + i, 4096);
		take(plot, BACKLOG, 4000 + i, 4096);
		if (i % 4)
			give(plot, 9, 4000 + i - 1 - i / 4);
		take(plot, CHURN, 5000, 1 << 20);
		give(plot, 9, 5000);
		take(plot, REALLOCATED, 6001 + i, 100 + 100 * i);
		if (i)
			give(plot, 9, 6000 + i);
	}
	take(plot, LATE, 2, 1 << 24);
}

TEST(steady_growth_outranks_more_bytes)
{
	PLOT(plot, NULL, slab);
	play_every_shape(&plot);
	assert_answer(
		tc_plot_path(&plot), "pair " BY_SITE " --table slab", "id verdict count",
		"1 growing 200, 5 may be growing 50, 8 may be growing 1, 4 stopped growing 80, "
		"2 one-off 1, 3 levelled off 20, 6 recent 1, 7 released 0");
}

TEST(older_than_hides_the_young_and_keeps_the_verdict)
{
	PLOT(plot, NULL, slab);
	for (int i = 0; i < 100; i++)
		take(&plot, 1, i, 8);
	assert_answer(tc_plot_path(&plot), "pair --older-than 70ms --table slab",
		      "verdict count bytes oldest_ns", "growing 30 240 99000000");
	assert_answer(tc_plot_path(&plot), "pair --older-than 70ms --table slab", "; too_young",
		      "; 70");
	assert_answer(tc_plot_path(&plot), "pair --older-than 98ms --list --table slab-list",
		      "start_ns tid key",
		      "1000000 100 0xffffff0000000000, 2000000 100 0xffffff0000000040");
}

TEST(growth_is_judged_within_the_selected_time)
{
	PLOT(plot, NULL, slab);
	for (int i = 0; i < 400; i++)
		take(&plot, 1, i, 8);
	give(&plot, 9, 0);
	assert_answer(tc_plot_path(&plot), "pair --time 0,0.0405 --table slab", "verdict count",
		      "growing 39");
}

TEST(ups_and_downs_are_not_growth)
{
	PLOT(plot, NULL, slab);
	for (int round = 0; round < 40; round++) {
		for (int i = 0; i < 25; i++)
			take(&plot, 1, i, 64);
		for (int i = 0; i < 25 && round < 39; i++)
			give(&plot, 9, i);
	}
	assert_answer(tc_plot_path(&plot), "pair --table slab", "verdict count", "levelled off 25");
}

TEST(a_leak_shows_beside_a_batch_that_is_released_at_the_end)
{
	PLOT(plot, NULL, slab);
	for (int i = 0; i < 200; i++)
		take(&plot, 1, i, 8);
	for (int i = 0; i < 200; i++)
		if (i % 4)
			give(&plot, 9, i);
	assert_answer(tc_plot_path(&plot), "pair --table slab", "verdict count", "growing 50");
}

TEST(a_full_cache_that_replaces_entries_at_random_is_no_leak)
{
	PLOT(plot, NULL, slab);
	for (int i = 0; i < 40; i++)
		take(&plot, 1, i, 8);
	for (int i = 0; i < 200; i++) {
		const int entry = i % 10 ? 0 : i / 10;

		give(&plot, 9, entry);
		take(&plot, 1, entry, 8);
	}
	assert_answer(tc_plot_path(&plot), "pair --table slab", "verdict count", "levelled off 40");
}

TEST(what_a_loss_takes_out_of_a_queue_is_uncertain_and_not_released)
{
	PLOT(plot, NULL, slab);
	take(&plot, 1, 1, 8);
	take(&plot, 1, 1, 16);
	take(&plot, 1, 1, 32);
	tc_recorder_lost(plot.recorder, tc_plot_next(&plot).time_ns, 0, 5);
	give(&plot, 9, 1);
	take(&plot, 1, 1, 64);
	take(&plot, 1, 2, 128);
	assert_answer(tc_plot_path(&plot), "pair -r slab --dup queue --table slab",
		      "count bytes uncertain frees oldest_ns", "4 240 2 1 5000000");
	assert_answer(tc_plot_path(&plot), "kmemprof -r slab --dup queue --table slab",
		      "frees live_bytes peak_bytes", "1 240 240");
}

TEST(a_kind_of_object_whose_free_was_not_recorded_is_uncertain)
{
	static const char *const no_cache_free[] = {
		"kmem:kmalloc", ALLOC_FIELDS, "kmem:kmem_cache_alloc", ALLOC_FIELDS, "kmem:kfree",
		FREE_FIELDS,	NULL
	};

	for (int event = 0; event < 2; event++) {
		PLOT(plot, NULL, no_cache_free);
		for (int i = 0; i < 50; i++)
			HAPPENS(&plot, event, 1, address(i), 8, 8);
		assert_answer(tc_plot_path(&plot), "pair --table slab", "verdict uncertain",
			      event ? "may be growing 50" : "growing 0");
		if (event)
			assert_noted(tc_plot_path(&plot), "kmemprof",
				     "kmem:kmem_cache_free was not recorded");
	}
}

TEST(an_address_handed_out_again_casts_doubt_on_its_whole_site)
{
	PLOT(plot, NULL, slab);
	take(&plot, 1, 1, 64);
	take(&plot, 1, 2, 32);
	plot.tid = 101;
	take(&plot, 1, 3, 16);
	take(&plot, 2, 1, 8);
	assert_answer(tc_plot_path(&plot), "pair --by site,tid --table slab",
		      "tid bytes uncertain unseen_frees", "101 8 0 0, 100 32 1 1, 101 16 1 0");
	assert_answer(tc_plot_path(&plot), "kmemprof " BY_SITE " --table slab",
		      "allocs frees live_bytes unseen_frees", "3 0 48 1, 1 0 8 0");
}

TEST(a_loss_casts_doubt_on_what_came_before_it)
{
	PLOT(plot, NULL, slab);
	take(&plot, 1, 1, 8);
	take(&plot, 1, 2, 8);
	take(&plot, 1, 3, 8);
	tc_recorder_lost(plot.recorder, tc_plot_next(&plot).time_ns, 0, 5);
	give(&plot, 9, 2);
	take(&plot, 1, 3, 8);
	assert_answer(tc_plot_path(&plot), "pair --table slab", "count uncertain frees", "2 1 1");
	assert_answer(tc_plot_path(&plot), "pair --list --table slab-list", "uncertain", "yes, ");
	assert_answer(tc_plot_path(&plot), "kmemprof --table slab", "frees live_bytes", "1 16");
}

TEST_LOOP(a_partial_recording_makes_all_uncertain, 3)
{
	static const struct tc_recorder_options partial[] = {
		{ .per_task = true },
		{ .command_line = "perf record -C 0 -e kmem:*" },
		{ .command_line = "perf record -a -e kmem:kmalloc -e kmem:kfree --filter ptr>5" },
	};

	PLOT(plot, &partial[_i], slab);
	for (int i = 0; i < 50; i++)
		take(&plot, 1, i, 8);
	give(&plot, 9, 0);
	give(&plot, 9, 0);
	assert_answer(tc_plot_path(&plot), "pair --table slab", "verdict count uncertain",
		      "may be growing 49 49");
	assert_answer(tc_plot_path(&plot), "pair --table slab-double-frees", "count", "none");
	assert_noted(tc_plot_path(&plot), "pair", "uncertain, because");
}

TEST(a_double_free_has_both_stacks)
{
	static const char *const none[] = { NULL };

	PLOT(plot, NULL, none);
	for (const char *const *event = slab; *event; event += 2)
		tc_recorder_event(plot.recorder,
				  &(struct tc_recorder_event){ event[0], event[1],
							       .with = PERF_SAMPLE_CALLCHAIN });
	take(&plot, 1, 1, 8);
	for (uint64_t caller = 0xa0; caller <= 0xb0; caller += 0x10)
		tc_plot_sample(&plot,
			       (struct tc_recorder_sample){
				       KFREE, .ip = 0xf0, .values = { 7, address(1) },
				       .chain = TC_WORDS(PERF_CONTEXT_KERNEL, 0xf0, caller) });
	assert_answer(tc_plot_path(&plot), "pair --table slab-double-frees",
		      "count time_ns first_free second_free", "1 3000000 0xf0>0xa0 0xf0>0xb0");
}

TEST(bulk_allocation_and_losses_are_no_double_free)
{
	PLOT(plot, NULL, slab);
	take(&plot, 1, 1, 8);
	give(&plot, 7, 1);
	give(&plot, 7, 1);
	give(&plot, 7, 2);
	take(&plot, 1, 3, 8);
	give(&plot, 8, 3);
	tc_recorder_lost(plot.recorder, tc_plot_next(&plot).time_ns, 0, 5);
	give(&plot, 8, 3);
	assert_answer(tc_plot_path(&plot), "pair --table slab-double-frees", "count", "");
	assert_answer(tc_plot_path(&plot), "pair --table slab", "; orphan_ends", "; 3");
}

static void play_a_peak(struct tc_plot *plot)
{
	take(plot, 1, 1, 500);
	give(plot, 9, 1);
	take(plot, 1, 1, 100);
	take(plot, 2, 2, 700);
	give(plot, 9, 2);
	plot->pid = plot->tid = 200;
	take(plot, 3, 3, 50);
	give(plot, 9, 1);
}

TEST(each_row_has_its_part_of_the_overall_peak)
{
	PLOT(plot, NULL, slab);
	play_a_peak(&plot);
	assert_answer(
		tc_plot_path(&plot), "kmemprof " BY_SITE " --table slab",
		"id allocs frees alloc_bytes freed_bytes live_bytes peak_bytes max_live_bytes",
		"2 1 1 700 700 0 700 700, 1 2 2 600 600 0 100 500, 3 1 0 50 0 50 0 50");
	assert_answer(tc_plot_path(&plot), "kmemprof " BY_SITE " --table slab",
		      "size_max_bytes life_max_ns", "700 1000000, 500 4000000, 50 0");
	assert_answer(tc_plot_path(&plot), "kmemprof --table slab", "; peak_bytes peak_time_ns",
		      "; 800 4000000");
}

TEST(intervals_charge_a_free_to_the_process_that_allocated)
{
	PLOT(plot, NULL, slab);
	play_a_peak(&plot);
	assert_answer(tc_plot_path(&plot),
		      "kmemprof --interval 3ms " BY_SITE " --table slab-intervals",
		      "time_ns pid id alloc_bytes freed_bytes change_bytes",
		      "1000000 100 1 600 500 100, 4000000 200 3 50 0 50, 4000000 100 2 700 700 0, "
		      "7000000 100 1 0 100 -100");
}

TEST(the_chart_shows_a_peak_shorter_than_its_step)
{
	PLOT(plot, NULL, slab);
	take(&plot, 1, 1, 5);
	plot.now_ns += 5000 * MS;
	take(&plot, 1, 2, 900);
	give(&plot, 9, 2);
	plot.now_ns += 5000 * MS;
	give(&plot, 9, 1);
	assert_answer_has(tc_plot_path(&plot), "kmemprof --chart --table slab-live", "total",
			  ", 5, 905, ");
}

TEST(typed_events_pair_with_and_without_a_size)
{
	PLOT(plot, NULL, slab);
	take(&plot, 1, 1, 8);
	take(&plot, 1, 2, 24);
	give(&plot, 9, 1);
	assert_answer(tc_plot_path(&plot),
		      "pair -e kmalloc/size=bytes_req/ -e kfree -k ptr --table pair", "count bytes",
		      "1 24");
	assert_answer(tc_plot_path(&plot), "pair -e kmalloc -e kfree -k ptr --table pair",
		      "count bytes", "1 0");
	assert_answer(tc_plot_path(&plot), "kmemprof -e kmalloc -e kfree -k ptr --table kmemprof",
		      "live max_live", "1 2");
}

TEST(batched_frees_and_failures_are_not_counted)
{
	PLOT(plot, NULL, pages);
	HAPPENS(&plot, PAGE_ALLOC, -1, 3);
	HAPPENS(&plot, PAGE_ALLOC, 5, 0);
	HAPPENS(&plot, PAGE_FREE, 5, 0);
	HAPPENS(&plot, PAGE_ALLOC, 5, 0);
	HAPPENS(&plot, PAGE_BATCHED, 5);
	HAPPENS(&plot, PAGE_FREE, 64, 2);
	assert_answer(tc_plot_path(&plot), "pair --table page", "; starts paired orphan_ends bytes",
		      "; 2 1 1 4096");
}

TEST(a_split_block_lasts_until_its_last_page)
{
	PLOT(plot, NULL, pages);
	HAPPENS(&plot, PAGE_ALLOC, 512, 9);
	HAPPENS(&plot, PAGE_ALLOC, 8, 1);
	HAPPENS(&plot, PAGE_FREE, 512, 0);
	HAPPENS(&plot, PAGE_FREE, 768, 8);
	HAPPENS(&plot, PAGE_ALLOC, 512, 0);
	HAPPENS(&plot, PAGE_FREE, 9, 0);
	HAPPENS(&plot, PAGE_FREE, 8, 0);
	assert_answer(tc_plot_path(&plot), "pair --by order --table page",
		      "order count bytes frees unseen_frees",
		      "9 1 1044480 0 0, 0 1 4096 0 0, 1 0 0 1 0");
	assert_answer(tc_plot_path(&plot), "kmemprof --by order --table page",
		      "order freed_bytes live_bytes", "9 1052672 1044480, 1 8192 0, 0 0 4096");
}

TEST(huge_and_misaligned_blocks_pair_whole)
{
	PLOT(plot, NULL, pages);
	HAPPENS(&plot, PAGE_ALLOC, 0, 30);
	HAPPENS(&plot, PAGE_ALLOC, 100, 3);
	HAPPENS(&plot, PAGE_FREE, 0, 30);
	assert_answer(tc_plot_path(&plot), "pair --table page", "; paired bytes", "; 1 32768");
}

TEST(a_block_over_live_pages_proves_their_free)
{
	PLOT(plot, NULL, pages);
	HAPPENS(&plot, PAGE_ALLOC, 17, 0);
	HAPPENS(&plot, PAGE_ALLOC, 18, 1);
	HAPPENS(&plot, PAGE_ALLOC, 16, 2);
	HAPPENS(&plot, PAGE_ALLOC, 32, 0);
	HAPPENS(&plot, PAGE_ALLOC, 33, 0);
	HAPPENS(&plot, PAGE_FREE, 32, 1);
	assert_answer(tc_plot_path(&plot), "pair --table page", "; paired replaced open bytes",
		      "; 2 2 1 16384");
}
