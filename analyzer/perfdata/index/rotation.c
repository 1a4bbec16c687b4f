#include "perfdata/index/rotation.h"

#include "perfdata/format/command_line.h"

#include <dirent.h>
#include <time.h>
#include <unistd.h>

/* perf ends a part's name with the date and time, to a hundredth of a second. */
#define STAMP_DIGITS 16
/* With no other sign of rotation, parts may overlap by one in this many of their length. */
#define SLIGHT_OVERLAP 100

/* The digits in "perf.data.2027010212321590" or "perf.data.2027010212321590.zst", or NULL. */
static const char *stamp_of(const char *path)
{
	const char *slash = strrchr(path, '/');

	for (const char *dot = slash ? slash : path; (dot = strchr(dot, '.')); dot++)
		if (strspn(dot + 1, "0123456789") == STAMP_DIGITS)
			return dot + 1;
	return NULL;
}

uint64_t tc_part_finished_ns(const struct tc_part *part)
{
	const char *stamp = stamp_of(part->path);
	struct tm local = { 0 };
	const char *hundredths = stamp ? strptime(stamp, "%Y%m%d%H%M%S", &local) : NULL;

	if (!hundredths || hundredths != stamp + STAMP_DIGITS - 2)
		return 0;
	return ((uint64_t)timegm(&local) * 100 + strtoul(hundredths, NULL, 10)) * 10000000;
}

char *tc_kept_path(const char *recording, const char *suffix)
{
	const char *stamp = stamp_of(recording);
	int length = (int)strlen(recording);

	if (strcmp(recording, "-") == 0)
		return NULL;
	while (length > 1 && recording[length - 1] == '/')
		length--;
	TC_FREED char *own = tc_format("%.*s%s", length, recording, suffix);

	if (access(own, F_OK) == 0)
		return TC_TAKE(own);
	TC_FREED char *shared =
		stamp ? tc_format("%.*s%s", (int)(stamp - 1 - recording), recording, suffix) : NULL;

	return shared && access(shared, F_OK) == 0 ? TC_TAKE(shared) : NULL;
}

/* Recent perf leaves its arguments out of the header, so the name may be the only sign. */
bool tc_part_is_rotated(const struct tc_part *part)
{
	return stamp_of(part->path) || tc_command_has(&part->header, 0, "switch-output") ||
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
	return !stamp_of(a) != !stamp_of(b) ? (stamp_of(a) ? -1 : 1) : strverscmp(a, b);
}

static void close_folder(DIR **folder)
{
	if (*folder)
		closedir(*folder);
}

static bool is_given(const char *stamp, struct tc_part *const *given, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const char *other = stamp_of(given[i]->path);

		if (other && strncmp(stamp, other, STAMP_DIGITS) == 0)
			return true;
	}
	return false;
}

char *tc_part_between(const struct tc_part *earlier, const struct tc_part *later,
		      struct tc_part *const *given, size_t count)
{
	const char *from = stamp_of(earlier->path), *to = stamp_of(later->path);
	const char *slash = strrchr(earlier->path, '/'), *name = slash ? slash + 1 : earlier->path;
	TC_FREED char *prefix = tc_format("%.*s", (int)(name - earlier->path), earlier->path);
	TC_DEFER(close_folder) DIR *folder = from && to ? opendir(slash ? prefix : ".") : NULL;

	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		const char *stamp = stamp_of(entry->d_name);

		if (stamp && strncmp(entry->d_name, name, from - name) == 0 &&
		    strncmp(from, stamp, STAMP_DIGITS) < 0 &&
		    strncmp(stamp, to, STAMP_DIGITS) < 0 && !is_given(stamp, given, count))
			return tc_format("%s%s", prefix, entry->d_name);
	}
	return NULL;
}
