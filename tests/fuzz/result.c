/* libFuzzer target: saved results, through everything that merge and diff do with them. */
#include "base/pool.h"
#include "render/render.h"
#include "render/stacks.h"
#include "support/fuzz.h"
#include "table/causes.h"
#include "table/compare.h"
#include "table/gate.h"
#include "table/saved.h"

/* Adds to `*sum`. */
static bool read_into(const void *bytes, size_t size_bytes, struct tc_pool *pool,
		      struct tc_result **sum)
{
	FILE *in = fmemopen((void *)bytes, size_bytes, "r");
	TC_AUTO(tc_error) struct tc_error *err = tc_saved_read(in, false, pool, sum);

	fclose(in);
	if (!err)
		err = tc_result_finish(*sum, NULL);
	return !err;
}

static void show(struct tc_result *result)
{
	static const struct tc_option fail_if = { "fail-if" };
	struct tc_arg gate = { &fail_if, "count > 1 && max > 1ns" };
	TC_DEFER(tc_writer_deinit) struct tc_writer out = { 0 };
	TC_AUTO(tc_error) struct tc_error *verdict = NULL;
	struct tc_screen screen = tc_screen_detect(&out);
	struct tc_profile profile;

	tc_render_text(&screen, result, &(struct tc_text_options){ 0 });
	tc_render_csv(&out, result);
	tc_saved_write(&out, result);
	tc_error_destroy(tc_render_page(&out, result));
	tc_error_destroy(tc_gates_judge(&(struct tc_args){ { &gate, 1 } }, result, true, &verdict));
	TC_AUTO(tc_error) struct tc_error *no_stacks = tc_profile_choose(result, NULL, &profile);

	if (!no_stacks) {
		tc_render_folded(&out, &profile);
		tc_error_destroy(tc_render_pprof(&out, &profile, result->trace.span_ns));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size_bytes)
{
	TC_AUTO(tc_pool) struct tc_pool *pool = tc_pool_create();
	TC_AUTO(tc_result) struct tc_result *once = NULL;
	TC_AUTO(tc_result) struct tc_result *twice = NULL;
	TC_AUTO(tc_result) struct tc_result *change = tc_result_create("diff", pool);

	if (!size_bytes || !read_into(bytes, size_bytes, pool, &once))
		return 0;
	show(once);
	for (int i = 0; i < 2; i++) {
		if (!read_into(bytes, size_bytes, pool, &twice))
			return 0;
		/* As if from another recording. */
		twice->sources.count = 0;
	}
	TC_AUTO(tc_error)
	struct tc_error *err = tc_compare(&(struct tc_compared){ once, "once" },
					  &(struct tc_compared){ twice, "twice" }, false, change);

	if (!err)
		err = tc_result_finish(change, NULL);
	if (!err)
		show(change);
	tc_error_destroy(tc_result_fold_causes(once, 0));
	show(once);
	return 0;
}
