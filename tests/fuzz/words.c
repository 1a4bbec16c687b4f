/*
 * What people type: moments, cgroups, functions and suppressions. The input's last line is the name
 * that they are matched with.
 */
#include "base/cgroup_name.h"
#include "base/number.h"
#include "record/function_name.h"
#include "support/fuzz.h"
#include "symbols/suppressions.h"

#include <tracecat/option.h>

static void read_moments(const char *text)
{
	static const struct tc_recording recording = { .path = "perf.data",
						       .first_ns = TC_NS_PER_SECOND,
						       .last_ns = 100000 * TC_NS_PER_SECOND,
						       .has_wall_clock = true,
						       .wall_offset_ns =
							       1709251200 * TC_NS_PER_SECOND };
	uint64_t times_ns[2];
	size_t count;
	TC_AUTO(tc_error)
	struct tc_error *err = tc_parse_moments(text, &recording, times_ns, &count);

	if (!err && (times_ns[0] < recording.first_ns || times_ns[count - 1] > recording.last_ns))
		abort();
}

static void suppress(const char *patterns, const char *name)
{
	MEMORY_FILE(file, patterns, strlen(patterns));
	TC_DEFER(tc_suppressions_deinit) struct tc_suppressions suppressions = { 0 };

	tc_error_destroy(tc_suppressions_read(&suppressions, file.path));
	tc_suppressions_match(&suppressions, &(struct tc_frame_facts){ name });
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size_bytes)
{
	TC_FREED char *typed = tc_format("%.*s", (int)size_bytes, (const char *)bytes);
	char *newline = strrchr(typed, '\n');
	TC_FREED char *name = tc_format("%s", newline ? newline + 1 : "");

	if (newline)
		*newline = '\0';
	read_moments(typed);
	suppress(typed, name);
	free(tc_cgroup_short_name(name));
	tc_cgroup_is_within(name, typed);
	free(tc_function_simple_name(name));
	tc_file_colon(typed);
	for (char *rest = typed; rest;)
		tc_function_name_matches(tc_next_function_name(&rest), name);
	return 0;
}
