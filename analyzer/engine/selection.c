#include "engine/selection.h"

#include "base/number.h"

#define WHOLE_PPM 1000000

const char *const tc_selection_inputs[TC_SELECTORS] = {
	"subject.pid", "subject.tid", "subject.cpu", "_time", "subject.comm",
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

static struct tc_error *read_times(struct tc_selection *selection, const char *text,
				   struct tc_range span)
{
	const bool shares = strchr(text, '%');
	const char *between = shares ? ", " : " ";

	for (const char *at = text + strspn(text, " "); *at || at == text;
	     at += strspn(at, between)) {
		struct tc_range range;

		if (!(shares ? scan_share(&at, span, &range) : scan_seconds(&at, &range)) ||
		    !strchr(between, *at))
			return tc_fail_usage(
				"--time: '%s' is not START,STOP in seconds, or a share "
				"such as 0%%-10%% or 10%%/2",
				text);
		tc_vec_push(&selection->ranges[TC_SELECT_TIME], range);
	}
	return NULL;
}

/* A name may hold any byte, so only a comma that no backslash precedes is special. */
static void read_comms(struct tc_selection *selection, const char *text)
{
	char *out = tc_arena_alloc(&selection->arena, strlen(text) + 1);
	struct tc_texts *comms = &selection->comms;

	comms->at = tc_arena_alloc(&selection->arena, (strlen(text) + 1) * sizeof *comms->at);
	comms->at[comms->count++] = out;
	for (; *text; text++, out++) {
		if (*text == ',') {
			comms->at[comms->count++] = out + 1;
			continue;
		}
		text += text[0] == '\\' && text[1] == ',';
		*out = *text;
	}
}

struct tc_error *tc_selection_init(struct tc_selection *selection,
				   const struct tc_selection_request *request, uint64_t first_ns,
				   uint64_t last_ns)
{
	*selection = (struct tc_selection){ .uses = { request->pids, request->tids, request->cpus,
						      request->times, request->comms } };
	tc_map_init(&selection->verdict_by_comm, 1);
	TC_TRY(tc_error_context(read_ids(selection, TC_SELECT_PID, request->pids), "--pid"));
	TC_TRY(tc_error_context(read_ids(selection, TC_SELECT_TID, request->tids), "--tid"));
	TC_TRY(tc_error_context(read_ids(selection, TC_SELECT_CPU, request->cpus), "--cpu"));
	if (request->comms)
		read_comms(selection, request->comms);
	return request->times ? read_times(selection, request->times,
					   (struct tc_range){ first_ns, last_ns })
			      : NULL;
}

void tc_selection_deinit(struct tc_selection *selection)
{
	for (size_t i = 0; i < TC_COUNT_OF(selection->ranges); i++)
		free(selection->ranges[i].at);
	tc_map_deinit(&selection->verdict_by_comm);
	tc_arena_deinit(&selection->arena);
}

static bool takes_comm(struct tc_selection *selection, union tc_value comm)
{
	static const bool verdicts[] = { false, true };
	const bool *verdict = tc_map_get(&selection->verdict_by_comm, &comm.u);
	bool taken = false;

	if (verdict)
		return *verdict;
	for (size_t i = 0; i < selection->comms.count; i++)
		taken |= strcmp(selection->comms.at[i], comm.text) == 0 ||
			 fnmatch(selection->comms.at[i], comm.text, 0) == 0;
	tc_map_put(&selection->verdict_by_comm, &comm.u, (void *)&verdicts[taken]);
	return taken;
}

bool tc_selection_takes(struct tc_selection *selection, enum tc_selector selector,
			union tc_value value)
{
	if (selector == TC_SELECT_COMM)
		return takes_comm(selection, value);
	return tc_vec_any(range, &selection->ranges[selector],
			  value.u >= range->first && value.u <= range->last);
}
