/* pair on stacks with names: memory that the kernel can reclaim, and stacks that end in junk. */
#define TC_SUITE "leaks_caches"
#include "support/plot.h"
#include "support/suite.h"

#include <inttypes.h>
#include <unistd.h>

#define KERNEL UINT64_C(0xffffffff81000000)
#define ROUNDS 40

enum function {
	ALLOCATOR,
	D_ALLOC,
	D_ALLOC_PSEUDO,
	SOCK_ALLOC_INODE,
	ALLOCATE_SLAB,
	GET_FOLIO,
	FAULT,
	SHMEM,
	DRIVER
};
static const char *const functions[] = {
	"__alloc_pages",    "__d_alloc",	 "d_alloc_pseudo",
	"sock_alloc_inode", "allocate_slab",	 "__filemap_get_folio",
	"handle_mm_fault",  "shmem_alloc_folio", "driver_probe",
};

enum {
	UNMOVABLE,
	MOVABLE,
	RECLAIMABLE
};

static uint64_t inside(size_t function)
{
	return KERNEL + 0x100 * (function + 1) + 8;
}

static struct tc_plot begin(const char *alloc, const char *free, const char *fields)
{
	struct tc_plot plot =
		tc_plot_begin(&(struct tc_recorder_options){ .kernel_address = KERNEL },
			      (const char *[]){ NULL });

	tc_recorder_event(plot.recorder, &(struct tc_recorder_event){
						 alloc, fields, .with = PERF_SAMPLE_CALLCHAIN });
	tc_recorder_tracepoint(plot.recorder, free, fields);
	return plot;
}

#define PAGES(plot)                                                                                \
	TC_DEFER(tc_plot_deinit)                                                                   \
	struct tc_plot plot = begin("kmem:mm_page_alloc", "kmem:mm_page_free",                     \
				    "unsigned long pfn; unsigned int order; int migratetype")
#define SLAB(plot, more)                                                                           \
	TC_DEFER(tc_plot_deinit)                                                                   \
	struct tc_plot plot =                                                                      \
		begin("kmem:kmem_cache_alloc", "kmem:kmem_cache_free",                             \
		      "unsigned long call_site; void * ptr; size_t bytes_alloc" more)

/* Asks with the kernel's names. */
static char *named_answer(struct tc_plot *plot, const char *options, const char *question)
{
	TC_FREED char *path = tc_format("%s.names", tc_plot_path(plot));
	TC_FREED char *command = tc_format("pair --kallsyms %s %s", path, options);
	FILE *file = fopen(path, "we");

	ck_assert_ptr_nonnull(file);
	fprintf(file, "%" PRIx64 " T _text\n", KERNEL);
	for (size_t i = 0; i < TC_COUNT_OF(functions); i++)
		fprintf(file, "%" PRIx64 " T %s\n", inside(i) - 8, functions[i]);
	fprintf(file, "%" PRIx64 " T _etext\n", KERNEL + (16 << 20));
	fclose(file);
	char *answer = tc_test_answer(tc_plot_path(plot), command, question, TC_ROWS_SORTED);

	unlink(path);
	return answer;
}

#define assert_named(plot, options, question, wanted)                                              \
	assert_text(ck_assert_str_eq, named_answer(plot, options, question), wanted)

static void take_page(struct tc_plot *plot, enum function site, int migratetype)
{
	tc_plot_sample(plot, (struct tc_recorder_sample){
				     .values = { (int64_t)plot->now_ns, 0, migratetype },
				     .chain = TC_WORDS(PERF_CONTEXT_KERNEL, inside(ALLOCATOR),
						       inside(site)) });
}

static void take_object(struct tc_plot *plot, enum function site, enum function caller,
			const char *cache)
{
	tc_plot_sample(
		plot,
		(struct tc_recorder_sample){
			.values = { (int64_t)inside(site), (int64_t)plot->now_ns + 64, 64 },
			.texts = { cache },
			.chain = TC_WORDS(PERF_CONTEXT_KERNEL, inside(site), inside(caller)) });
}

TEST(the_page_cache_and_reclaimable_slabs_are_no_leak)
{
	PAGES(plot);
	for (int i = 0; i < ROUNDS; i++) {
		take_page(&plot, GET_FOLIO, MOVABLE);
		take_page(&plot, ALLOCATE_SLAB, RECLAIMABLE);
		take_page(&plot, SHMEM, MOVABLE);
		take_page(&plot, FAULT, MOVABLE);
		take_page(&plot, DRIVER, UNMOVABLE);
	}
	assert_named(
		&plot, "--table page", "site verdict ; reclaimable_bytes",
		"__filemap_get_folio reclaimable, allocate_slab reclaimable, driver_probe growing, "
		"handle_mm_fault growing, shmem_alloc_folio may be growing ; 327680");
	assert_sorted_answer(
		tc_plot_path(&plot), "pair --table page", "verdict",
		"growing, may be growing, may be growing, may be growing, reclaimable");
	assert_noted(tc_plot_path(&plot), "pair", "--kallsyms)\n");
	assert_noted(tc_plot_path(&plot), "pair", "vmalloc");
}

TEST_LOOP(a_row_with_cache_in_it_is_judged_by_the_rest, 2)
{
	PAGES(plot);
	take_page(&plot, DRIVER, UNMOVABLE);
	for (int i = 0; i < 10 * ROUNDS; i++) {
		take_page(&plot, GET_FOLIO, MOVABLE);
		if (_i && i % 10 == 0)
			take_page(&plot, DRIVER, UNMOVABLE);
	}
	assert_named(&plot, "--by pid --table page", "verdict", _i ? "growing" : "reclaimable");
}

TEST(dentries_and_inodes_are_no_leak_unless_a_descriptor_holds_them)
{
	SLAB(plot, "");
	for (int i = 0; i < ROUNDS; i++) {
		take_object(&plot, D_ALLOC, DRIVER, NULL);
		take_object(&plot, D_ALLOC, D_ALLOC_PSEUDO, NULL);
		take_object(&plot, SOCK_ALLOC_INODE, DRIVER, NULL);
	}
	assert_named(&plot, "--table slab", "stack verdict",
		     "__d_alloc>d_alloc_pseudo growing, __d_alloc>driver_probe reclaimable, "
		     "sock_alloc_inode>driver_probe growing");
	assert_answer(tc_plot_path(&plot), "pair --table slab", "verdict",
		      "may be growing, may be growing, may be growing");
}

TEST(a_cache_that_the_event_names_needs_no_symbols)
{
	SLAB(plot, "; __data_loc char[] name");
	for (int i = 0; i < ROUNDS; i++) {
		take_object(&plot, D_ALLOC, DRIVER, "dentry");
		take_object(&plot, DRIVER, DRIVER, "filp");
	}
	assert_answer(tc_plot_path(&plot), "pair --by start.name --table slab", "verdict",
		      "growing, reclaimable");
}

TEST(a_junk_tail_does_not_split_a_path)
{
	PAGES(plot);
	tc_recorder_mmap(plot.recorder, tc_plot_next(&plot),
			 &(struct tc_recorder_mapping){ "/bin/app", 0x400000, 0x1000 });
	for (uint64_t i = 0; i < ROUNDS; i++)
		tc_plot_sample(&plot, (struct tc_recorder_sample){
					      .values = { (int64_t)i },
					      .chain = TC_WORDS(PERF_CONTEXT_KERNEL, inside(DRIVER),
								PERF_CONTEXT_USER, 0x400100,
								i % 20 ? 0 : 0x7000 + i) });
	assert_named(&plot, "--table page", "verdict count", "growing 40");
}
