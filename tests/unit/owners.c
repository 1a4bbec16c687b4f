/* Whose code a frame is, by its name and its files. */
#define TC_SUITE "owners"
#include "base/pool.h"
#include "support/suite.h"
#include "symbols/suppressions.h"

#define PROGRAM "server"

static const struct {
	const char *function, *binary, *file;
	bool owns;
} frames[] = {
	{ "app::Cache::put", PROGRAM, "/src/cache.cc", true },
	{ "construct<Local>", PROGRAM, "/usr/include/c++/12/bits/alloc_traits.h" },
	{ "absl::flat_hash_map<int, int>::insert", PROGRAM },
	{ "operator()", PROGRAM, "/src/cache.cc" },
	{ "__rdl_alloc", PROGRAM },
	{ "alloc::raw_vec::finish_grow", PROGRAM },
	{ "<alloc::string::String as core::clone::Clone>::clone", PROGRAM },
	{ "<&mut std::io::Stdout as app::Sink>::put", PROGRAM },
	{ "<T as alloc::string::ToString>::to_string", PROGRAM },
	{ "<app::Request as core::clone::Clone>::clone", PROGRAM, .owns = true },
	{ "<str>::repeat", PROGRAM, "/rustc/0123/library/alloc/src/str.rs" },
	{ "zmalloc_usable", PROGRAM },
	{ "leak_malloc", PROGRAM, .owns = true },
	{ "db_prepare", "libdb.so.5.3" },
	{ "hook", "module.so" },
	{ "solve", "my.solver", .owns = true },
	{ "mine_open", "libmine.so.1", .owns = true },
};

TEST_LOOP(a_frame_owns_only_if_it_is_the_programs_own, TC_COUNT_OF(frames))
{
	TC_AUTO(tc_pool) struct tc_pool *pool = tc_pool_create();
	const struct tc_symbol_options options = { .own_libraries = "libother*\nlibmine*\n" };
	const char *names[] = { tc_pool_text(pool, frames[_i].function),
				tc_pool_text(pool, "main") };
	TC_DEFER(tc_owners_deinit) struct tc_owners owners;

	tc_owners_init(&owners, &options, pool);
	tc_owners_add_frame(&owners, names[0], names[0],
			    &(struct tc_binary){ .name = frames[_i].binary }, frames[_i].file);
	tc_owners_add_frame(&owners, names[1], names[1], &(struct tc_binary){ .name = PROGRAM },
			    NULL);
	ck_assert_str_eq(tc_owners_name(&owners, tc_pool_stack(pool, names, 2), ""),
			 names[!frames[_i].owns]);
}

TEST(the_kernels_owner_is_past_its_site_only_if_that_is_a_wrapper)
{
	TC_AUTO(tc_pool) struct tc_pool *pool = tc_pool_create();
	const char *names[] = { tc_pool_text(pool, "slab_hook"), tc_pool_text(pool, "kstrdup"),
				tc_pool_text(pool, "add_device") };
	const struct tc_stack *stack = tc_pool_frames(pool, (struct tc_frames){ names, 3, 3 });
	const struct tc_symbol_options options = { 0 };
	TC_DEFER(tc_owners_deinit) struct tc_owners owners;

	tc_owners_init(&owners, &options, pool);
	ck_assert_str_eq(tc_owners_name(&owners, stack, names[1]), "add_device");
	ck_assert_str_eq(tc_owners_name(&owners, stack, names[0]), "slab_hook");
	ck_assert_str_eq(tc_owners_name(&owners, stack, "tail_caller"), "tail_caller");
}

static const struct {
	const char *pattern;
	bool matches;
} patterns[] = {
	{ "ache_pu", true }, { "^cache", true },  { "^ache" },	   { "put$", true },
	{ "cache$" },	     { "^c*_*t$", true }, { "put*cache" }, { "^cache_put$", true },
	{ "*", true },	     { "cache_put*t$" },  { "c?che" },
};

TEST_LOOP(a_suppression_matches_a_part_unless_it_is_tied, TC_COUNT_OF(patterns))
{
	TC_DEFER(tc_suppressions_deinit) struct tc_suppressions rules = { 0 };

	tc_vec_push(&rules.patterns, patterns[_i].pattern);
	ck_assert_uint_eq(tc_suppressions_match(&rules, &(struct tc_frame_facts){ "cache_put" }),
			  !patterns[_i].matches);
}
