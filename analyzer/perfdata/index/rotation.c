#include "perfdata/index/rotation.h"

#include "perfdata/format/command_line.h"
#include "perfdata/format/paths.h"

#include <dirent.h>
#include <time.h>

/* With no other sign of rotation, parts may overlap by one in this many of their length. */
#define SLIGHT_OVERLAP 100

uint64_t tc_part_finished_ns(const struct tc_part *part)
{
	const char *stamp = tc_path_stamp(part->path);
	struct tm local = { 0 };
	const char *hundredths = stamp ? strptime(stamp, "%Y%m%d%H%M%S", &local) : NULL;

	if (!hundredths || hundredths != stamp + TC_STAMP_DIGITS - 2)
		return 0;
	return ((uint64_t)timegm(&local) * 100 + strtoul(hundredths, NULL, 10)) * 10000000;
}

/* Recent perf leaves its arguments out of the header, so the name may be the only sign. */
bool tc_part_is_rotated(const struct tc_part *part)
{
	return tc_path_stamp(part->path) || tc_command_has(&part->header, 0, "switch-output") ||
	       tc_command_has(&part->header, 0, "switch-output-event");
}

static bool same_command(const struct tc_recording *a, const struct tc_recording *b)
{
	if (strcmp(a->host, b->host) != 0 || a->command_line_words != b->command_line_words)
		return false;
	for (uint32_t i = 0; i < a->command_line_words; i++)
		if (strcmp(a->command_line[i], b->command_line[i]) != 0)
			return false;
	return true;
}

bool tc_parts_match(const struct tc_part *a, const struct tc_part *b)
{
	const struct tc_header *ours = &a->header, *theirs = &b->header;

	if (ours->swap != theirs->swap || !tc_attrs_equal(&ours->attrs, &theirs->attrs) ||
	    (ours->kernel_address && theirs->kernel_address &&
	     ours->kernel_address != theirs->kernel_address))
		return false;
	/* The part that perf was writing when it was killed has no host or command line. */
	if (tc_header_is_bare(ours) != tc_header_is_bare(theirs))
		return tc_part_is_rotated(tc_header_is_bare(ours) ? b : a);
	return same_command(&ours->facts, &theirs->facts);
}

bool tc_part_follows(const struct tc_part *earlier, const struct tc_part *later)
{
	const struct tc_scan *a = &earlier->scan, *b = &later->scan;

	if (!a->last_ns || !b->last_ns || a->last_ns <= b->first_ns)
		return true;
	/* While perf copies one buffer the others fill, so real parts overlap a little. */
	return a->last_ns < b->last_ns &&
	       (tc_part_is_rotated(earlier) ||
		a->last_ns - b->first_ns <
			TC_MIN(a->last_ns - a->first_ns, b->last_ns - b->first_ns) /
				SLIGHT_OVERLAP);
}

int tc_part_compare_names(const void *left, const void *right)
{
	const char *a = (*(struct tc_part *const *)left)->path,
		   *b = (*(struct tc_part *const *)right)->path;

	/* A part gets its stamp when it is finished. */
	return !tc_path_stamp(a) != !tc_path_stamp(b) ? (tc_path_stamp(a) ? -1 : 1)
						      : strverscmp(a, b);
}

static void close_folder(DIR **folder)
{
	if (*folder)
		closedir(*folder);
}

static bool is_given(const char *stamp, struct tc_part *const *given, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const char *other = tc_path_stamp(given[i]->path);

		if (other && strncmp(stamp, other, TC_STAMP_DIGITS) == 0)
			return true;
	}
	return false;
}

char *tc_part_between(const struct tc_part *earlier, const struct tc_part *later,
		      struct tc_part *const *given, size_t count)
{
	const char *from = tc_path_stamp(earlier->path), *to = tc_path_stamp(later->path);
	const char *slash = strrchr(earlier->path, '/'), *name = slash ? slash + 1 : earlier->path;
	TC_FREED char *prefix = tc_format("%.*s", (int)(name - earlier->path), earlier->path);
	TC_DEFER(close_folder) DIR *folder = from && to ? opendir(slash ? prefix : ".") : NULL;

	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		const char *stamp = tc_path_stamp(entry->d_name);

		if (stamp && strncmp(entry->d_name, name, from - name) == 0 &&
		    strncmp(from, stamp, TC_STAMP_DIGITS) < 0 &&
		    strncmp(stamp, to, TC_STAMP_DIGITS) < 0 && !is_given(stamp, given, count))
			return tc_format("%s%s", prefix, entry->d_name);
	}
	return NULL;
}
