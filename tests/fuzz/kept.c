/* A recording's state.json, threads.json and list of pauses, with zero bytes between them. */
#include "perfdata/kept.h"
#include "cli/command.h"
#include "perfdata/pack.h"
#include "support/fuzz.h"

extern const struct tc_command tc_report_command;

static struct tc_unpacked unpacked;

static void put_beside(const char *suffix, const char *text)
{
	TC_FREED char *path = tc_format("%s%s", unpacked.recordings.at[0], suffix);
	FILE *file = fopen(path, "we");

	if (!file || fputs(text, file) < 0 || fclose(file))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size_bytes)
{
	static const char *const suffixes[] = { TC_KEPT_FOLDER "/" TC_KEPT_STATE,
						TC_KEPT_FOLDER "/" TC_KEPT_THREADS, ".pauses" };
	TC_DEFER(tc_arena_deinit) struct tc_arena arena = { 0 };
	TC_DEFER(tc_args_deinit) struct tc_args args = { 0 };
	const char *text = tc_arena_copy(&arena, bytes, size_bytes), *end = text + size_bytes;
	enum tc_help help = TC_HELP_NONE;

	if (!unpacked.folder &&
	    (tc_unpacked_init(&unpacked, tc_arena_format(&arena, "%s/kept-quota.tar.zst",
							 getenv("TC_TEST_DATA"))) ||
	     !unpacked.folder))
		abort();
	for (size_t i = 0; i < TC_COUNT_OF(suffixes); i++) {
		put_beside(suffixes[i], text);
		text = TC_MIN(text + strlen(text) + 1, end);
	}
	const char *words[] = { "report", "-i", unpacked.recordings.at[0], NULL };

	if (tc_args_parse(&tc_report_command, 3, (char **)words, &args, &help))
		abort();
	tc_error_destroy(tc_report_command.run(&args));
	return 0;
}
