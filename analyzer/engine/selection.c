#include "engine/selection.h"

#include "base/cgroup_name.h"
#include "base/nearest.h"
#include "base/number.h"
#include "base/wall_clock.h"

#define WHOLE_PPM 1000000

const char *const tc_selection_inputs[TC_SELECTORS] = {
	"subject.pid", "subject.tid", "subject.cpu", "_time", "subject.comm", "subject.cgroup",
};

static bool skip(const char **at, char sign)
{
	if (**at != sign)
		return false;
	++*at;
	return true;
}

static struct tc_error *read_ids(struct tc_selection *selection, enum tc_selector selector,
				 const char *text)
{
	for (const char *at = text; at;) {
		struct tc_range range = { 0 };

		at += strspn(at, " ");
		bool good = tc_scan_decimal(&at, 1, &range.first);

		range.last = range.first;
		if (good && skip(&at, '-'))
			good = tc_scan_decimal(&at, 1, &range.last);
		if (!good || range.last < range.first || strchr(text, '.') || (*at && *at != ','))
			return tc_fail_usage("'%s' is not a list of numbers, such as 1,4-7", text);
		tc_vec_push(&selection->ranges[selector], range);
		at = *at ? at + 1 : NULL;
	}
	return NULL;
}

static bool scan_percent(const char **at, uint64_t *ppm)
{
	return tc_scan_decimal(at, WHOLE_PPM / 100, ppm) && skip(at, '%') && *ppm <= WHOLE_PPM;
}

/* "10%/2" is the second tenth, "0%-10%" the first, and so is "10%". */
static bool scan_share(const char **at, struct tc_range span, struct tc_range *range)
{
	uint64_t from = 0, to = 0, slice = 1;

	if (!scan_percent(at, &to))
		return false;
	if (skip(at, '-')) {
		from = to;
		if (!scan_percent(at, &to))
			return false;
	} else if (skip(at, '/')) {
		if (!tc_scan_decimal(at, 1, &slice) || !slice || slice > WHOLE_PPM)
			return false;
		from = to * (slice - 1);
		to *= slice;
	}
	const __uint128_t length_ns = span.last - span.first;

	/* Neighbouring slices do not overlap. */
	range->first = span.first + (uint64_t)(length_ns * from / WHOLE_PPM) + (from > 0);
	range->last = span.first + (uint64_t)(length_ns * to / WHOLE_PPM);
	return from < to && to <= WHOLE_PPM;
}

/* "START,STOP" in seconds, where either may be left out. */
static bool scan_seconds(const char **at, struct tc_range *range)
{
	*range = (struct tc_range){ 0, UINT64_MAX };
	if (**at != ',' && !tc_scan_decimal(at, TC_NS_PER_SECOND, &range->first))
		return false;
	if (skip(at, ',') && **at && **at != ' ' &&
	    !tc_scan_decimal(at, TC_NS_PER_SECOND, &range->last))
		return false;
	return range->first <= range->last;
}

static uint64_t recorded_time(const struct tc_recording *recording, int64_t wall_ns)
{
	return wall_ns > recording->wall_offset_ns
		       ? (uint64_t)wall_ns - (uint64_t)recording->wall_offset_ns
		       : 0;
}

/* The same in times of day. A zone that only one of the two has is that of both. */
static bool scan_wall_times(const char **at, const struct tc_recording *recording,
			    struct tc_range *range)
{
	const uint64_t middle_ns =
		recording->first_ns + (recording->last_ns - recording->first_ns) / 2;
	int64_t start_ns = (int64_t)(middle_ns + (uint64_t)recording->wall_offset_ns);
	struct tc_wall_time start = { 0 }, stop = { 0 };
	const bool has_start = **at != ',';

	if (has_start && !tc_scan_wall_time(at, &start))
		return false;
	const bool has_stop = skip(at, ',') && tc_scan_wall_time(at, &stop);

	if (!start.has_zone)
		start.zone_seconds = stop.zone_seconds;
	if (!stop.has_zone)
		stop.zone_seconds = start.zone_seconds;
	if (has_start)
		start_ns = tc_wall_time_ns(&start, start_ns);
	const int64_t stop_ns = tc_wall_time_ns(&stop, start_ns);

	range->first = has_start ? recorded_time(recording, start_ns) : 0;
	range->last = has_stop ? recorded_time(recording, stop_ns) : UINT64_MAX;
	/* Which day is meant, and so which comes first, may depend on the recording. */
	return !has_start || !has_stop || start_ns <= stop_ns || !recording->has_wall_clock;
}

static struct tc_error *read_times(struct tc_selection *selection, const char *text,
				   const struct tc_recording *recording)
{
	const struct tc_range span = { recording->first_ns, recording->last_ns };
	const bool shares = strchr(text, '%'), of_day = strchr(text, ':');
	const char *between = shares ? ", " : " ";

	for (const char *at = text + strspn(text, " "); *at || at == text;
	     at += strspn(at, between)) {
		struct tc_range range;

		if (!(shares   ? scan_share(&at, span, &range)
		      : of_day ? scan_wall_times(&at, recording, &range)
			       : scan_seconds(&at, &range)) ||
		    !strchr(between, *at))
			return tc_fail_usage("--time: '%s' is not START,STOP in seconds or in "
					     "times of day such as 17:46:50.4 or "
					     "2024-03-01T18:46:50+01:00, nor a share such as "
					     "0%%-10%% or 10%%/2",
					     text);
		tc_vec_push(&selection->ranges[TC_SELECT_TIME], range);
	}
	return NULL;
}

static struct tc_error *no_clock(const struct tc_recording *recording)
{
	return tc_fail("%s has no clock data, so give seconds as dump shows them; "
		       "for times of day, record with -k monotonic",
		       recording->path);
}

static bool scan_shares(const char **at, const struct tc_recording *recording,
			struct tc_range *range)
{
	const __uint128_t length_ns = recording->last_ns - recording->first_ns;
	uint64_t from = 0, to = 0;

	if (!scan_percent(at, &from) ||
	    ((skip(at, ',') || skip(at, '-')) && !scan_percent(at, &to)))
		return false;
	*range = (struct tc_range){ recording->first_ns + (uint64_t)(length_ns * from / WHOLE_PPM),
				    recording->first_ns + (uint64_t)(length_ns * to / WHOLE_PPM) };
	return true;
}

struct tc_error *tc_parse_moments(const char *text, const struct tc_recording *recording,
				  uint64_t times_ns[2], size_t *count)
{
	const bool shares = strchr(text, '%'), of_day = strchr(text, ':');
	const char *at = text;
	struct tc_range range;

	if (!(shares   ? scan_shares(&at, recording, &range)
	      : of_day ? scan_wall_times(&at, recording, &range)
		       : scan_seconds(&at, &range)) ||
	    *at)
		return tc_fail_usage(
			"'%s' is not one moment or two in order, such as 50%%, 89.9155, "
			"17:46:50.4 or 25%%,75%%",
			text);
	if (of_day && !recording->has_wall_clock)
		return no_clock(recording);
	*count = strpbrk(text, shares ? ",-" : ",") ? 2 : 1;
	times_ns[0] = *text == ',' ? recording->first_ns : range.first;
	times_ns[1] = at[-1] == ',' ? recording->last_ns : range.last;
	if (*count == 2 && times_ns[0] > times_ns[1])
		return tc_fail_usage("'%s' has the later moment first", text);
	if (times_ns[0] < recording->first_ns || times_ns[*count - 1] > recording->last_ns)
		return tc_fail("'%s' lies outside %s, which runs from %.6f to %.6f", text,
			       recording->path, (double)recording->first_ns / TC_NS_PER_SECOND,
			       (double)recording->last_ns / TC_NS_PER_SECOND);
	return NULL;
}

/* A name may hold any byte, so only a comma that no backslash precedes is special. */
static void read_names(struct tc_texts *names, const char *text, struct tc_arena *arena)
{
	if (!text)
		return;
	char *out = tc_arena_alloc(arena, strlen(text) + 1);

	names->at = tc_arena_alloc(arena, (strlen(text) + 1) * sizeof *names->at);
	names->at[names->count++] = out;
	for (; *text; text++, out++) {
		if (*text == ',') {
			names->at[names->count++] = out + 1;
			continue;
		}
		text += text[0] == '\\' && text[1] == ',';
		*out = *text;
	}
}

struct tc_error *tc_selection_init(struct tc_selection *selection,
				   const struct tc_selection_request *request,
				   const struct tc_recording *recording)
{
	*selection = (struct tc_selection){ .uses = { request->pids, request->tids, request->cpus,
						      request->times, request->comms,
						      request->cgroups } };
	tc_map_init(&selection->verdicts, 2);
	TC_TRY(tc_error_context(read_ids(selection, TC_SELECT_PID, request->pids), "--pid"));
	TC_TRY(tc_error_context(read_ids(selection, TC_SELECT_TID, request->tids), "--tid"));
	TC_TRY(tc_error_context(read_ids(selection, TC_SELECT_CPU, request->cpus), "--cpu"));
	read_names(&selection->comms, request->comms, &selection->arena);
	read_names(&selection->cgroups, request->cgroups, &selection->arena);
	for (size_t i = 0; i < selection->cgroups.count; i++)
		if (!*selection->cgroups.at[i])
			return tc_fail_usage("--cgroup: a path is empty; the root is /");
	return request->times ? read_times(selection, request->times,
					   recording ? recording : &(struct tc_recording){ 0 })
			      : NULL;
}

void tc_selection_deinit(struct tc_selection *selection)
{
	for (size_t i = 0; i < TC_COUNT_OF(selection->ranges); i++)
		free(selection->ranges[i].at);
	tc_map_deinit(&selection->verdicts);
	tc_arena_deinit(&selection->arena);
}

/* Says so if no cgroup is the one typed, with one that is spelt nearly so or has it as a part. */
static void check_cgroup(const char *typed, const struct tc_trace *trace, struct tc_notes *notes)
{
	const struct tc_trace_extras *extras = tc_trace_extras(trace);
	TC_DEFER(tc_arena_deinit) struct tc_arena arena = { 0 };
	struct tc_nearest nearest = { .word = typed };
	const char *last = strrchr(typed, '/'), *holder = NULL;

	last = last && last[1] ? last + 1 : typed;
	for (size_t i = 0; i < extras->cgroup_count; i++) {
		const char *path = extras->cgroups[i].path;
		TC_FREED char *name = tc_cgroup_short_name(path);

		if (tc_cgroup_is_within(path, typed))
			return;
		tc_nearest_offer(&nearest, path);
		tc_nearest_offer(&nearest, tc_arena_format(&arena, "%s", name));
		if (strstr(path, last) && (!holder || strlen(path) < strlen(holder)))
			holder = path;
	}
	if (holder || nearest.best)
		tc_note(notes, "%s has no cgroup '%s'; the nearest is '%s'",
			tc_trace_recording(trace)->path, typed, holder ? holder : nearest.best);
	else
		tc_note(notes, "%s has no cgroup '%s'; --by cgroup shows those that it has",
			tc_trace_recording(trace)->path, typed);
}

static struct tc_error *check_times_of_day(const struct tc_selection *selection,
					   const struct tc_recording *recording,
					   struct tc_notes *notes)
{
	const uint64_t offset_ns = (uint64_t)recording->wall_offset_ns;
	char first[64], last[64];

	if (!recording->has_wall_clock)
		return tc_error_context(no_clock(recording), "--time");
	tc_vec_for(range, &selection->ranges[TC_SELECT_TIME])
		if (range->last < recording->first_ns || range->first > recording->last_ns)
			tc_note(notes,
				"--time: a range lies outside %s, which runs from %s to %s UTC; "
				"a time without a zone is in UTC",
				recording->path,
				tc_wall_time_text(recording->first_ns + offset_ns, first),
				tc_wall_time_text(recording->last_ns + offset_ns, last));
	return NULL;
}

struct tc_error *tc_selection_check(const struct tc_selection_request *request,
				    const struct tc_trace *trace, struct tc_notes *notes)
{
	const struct tc_recording *recording = tc_trace_recording(trace);
	TC_DEFER(tc_selection_deinit) struct tc_selection selection;

	TC_TRY(tc_selection_init(&selection, request, recording));
	if (request->cgroups && !recording->has_cgroups)
		return tc_fail("--cgroup: %s has no cgroups; record with --all-cgroups",
			       recording->path);
	for (size_t i = 0; i < selection.cgroups.count; i++)
		check_cgroup(selection.cgroups.at[i], trace, notes);
	return request->times && strchr(request->times, ':')
		       ? check_times_of_day(&selection, recording, notes)
		       : NULL;
}

static bool takes_text(struct tc_selection *selection, enum tc_selector selector,
		       union tc_value value)
{
	static const bool verdicts[] = { false, true };
	const uint64_t key[] = { selector, value.u };
	const bool *verdict = tc_map_seek_words(&selection->verdicts, key, 2)->value;
	bool taken = false;

	if (verdict)
		return *verdict;
	for (size_t i = 0; selector == TC_SELECT_COMM && i < selection->comms.count; i++)
		taken |= strcmp(selection->comms.at[i], value.text) == 0 ||
			 fnmatch(selection->comms.at[i], value.text, 0) == 0;
	for (size_t i = 0; selector == TC_SELECT_CGROUP && i < selection->cgroups.count; i++)
		taken |= tc_cgroup_is_within(value.text, selection->cgroups.at[i]);
	tc_map_put(&selection->verdicts, key, (void *)&verdicts[taken]);
	return taken;
}

bool tc_selection_takes(struct tc_selection *selection, enum tc_selector selector,
			union tc_value value)
{
	if (!selection->uses[selector])
		return true;
	if (selector >= TC_SELECT_COMM)
		return takes_text(selection, selector, value);
	return tc_vec_any(range, &selection->ranges[selector],
			  value.u >= range->first && value.u <= range->last);
}

bool tc_selection_takes_thread(struct tc_selection *selection, int32_t pid, int32_t tid,
			       const char *comm, const char *cgroup)
{
	return tc_selection_takes(selection, TC_SELECT_PID, (union tc_value){ .i = pid }) &&
	       tc_selection_takes(selection, TC_SELECT_TID, (union tc_value){ .i = tid }) &&
	       tc_selection_takes(selection, TC_SELECT_COMM, (union tc_value){ .text = comm }) &&
	       tc_selection_takes(selection, TC_SELECT_CGROUP, (union tc_value){ .text = cgroup });
}
