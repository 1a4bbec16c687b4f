/* Gives a trace its formats: its own, or those of --formats-from if they can be its boot's. */
#include "perfdata/index/timeline.h"

/* A struct's padding, and then the record's. */
#define MAX_PADDING_BYTES 14

static bool texts_differ(const char *a, const char *b)
{
	return *a && *b && strcmp(a, b) != 0;
}

/* Returns what shows that two recordings are not from one boot, or NULL. */
static const char *other_boot(const struct tc_header *ours, const struct tc_header *theirs)
{
	const struct tc_build_id *our_id = &ours->kernel_build_id,
				 *their_id = &theirs->kernel_build_id;

	if (ours->swap != theirs->swap || texts_differ(ours->facts.host, theirs->facts.host))
		return "the machines differ";
	if (texts_differ(ours->facts.kernel_release, theirs->facts.kernel_release) ||
	    (our_id->size_bytes && their_id->size_bytes &&
	     memcmp(our_id->bytes, their_id->bytes, TC_BUILD_ID_BYTES) != 0))
		return "the kernels differ";
	if (ours->kernel_address && theirs->kernel_address &&
	    ours->kernel_address != theirs->kernel_address)
		return "the kernel is at another address";
	/* A boot never gives out an event id twice. */
	if (tc_attrs_id(&theirs->attrs, ours->attrs.list.at[0].first_id) &&
	    !tc_attrs_equal(&ours->attrs, &theirs->attrs))
		return "they give one event id to different events";
	return NULL;
}

static struct tc_error *check_borrowed(const struct tc_trace *trace)
{
	bool any = false;

	tc_vec_for(attr, &trace->header->attrs.list) {
		const struct tc_format *format = tc_formats_find(&trace->formats, attr);
		const struct tc_type_tally *tally = &trace->scan.types.at[attr->index];

		any |= format != NULL;
		if (!format || !tally->samples || !(attr->sample_type & PERF_SAMPLE_RAW))
			continue;
		if (tally->shortest_bytes < format->fixed_bytes ||
		    (!format->varies &&
		     tally->shortest_bytes > format->fixed_bytes + MAX_PADDING_BYTES))
			return tc_fail("it is not from the same boot: its %s has %u bytes, and the "
				       "samples with that ID have %u",
				       format->name, format->fixed_bytes, tally->shortest_bytes);
	}
	return any ? NULL
		   : tc_fail("it has the format of none of the recording's tracepoints; "
			     "record the same events, on the same boot");
}

static struct tc_error *borrow(struct tc_trace *trace, const struct tc_header *lender)
{
	const char *evidence = other_boot(trace->header, lender);
	struct tc_recording *recording = &trace->recording;

	if (evidence)
		return tc_fail("it is not from the same boot: %s, so its tracepoint IDs may mean "
			       "other events",
			       evidence);
	tc_formats_deinit(&trace->formats);
	TC_TRY(tc_error_context(
		tc_formats_init(&trace->formats, &lender->tracing_data, &trace->header->attrs),
		"its tracing data is damaged"));
	TC_TRY(check_borrowed(trace));
	/* Ids may have been given to other tasks since. */
	trace->formats.saved_comms.count = 0;
	if (!*recording->arch)
		recording->arch = tc_arena_format(&trace->arena, "%s", lender->facts.arch);
	if (!*recording->kernel_release)
		recording->kernel_release =
			tc_arena_format(&trace->arena, "%s", lender->facts.kernel_release);
	return NULL;
}

static struct tc_error *fail_short_payload(const struct tc_trace *trace,
					   const struct tc_format *format,
					   const struct tc_type_tally *tally)
{
	struct tc_error *err =
		tc_fail("the sample's payload has %u bytes, and the format of %s needs %u",
			tally->shortest_bytes, format->name, format->fixed_bytes);
	size_t index = tally->shortest_segment;
	struct tc_part *const *part = trace->parts.at;

	for (; index >= (*part)->segments.count; part++)
		index -= (*part)->segments.count;
	return tc_error_context(tc_error_at(err, &(*part)->segments.at[index], tally->shortest_at),
				"%s", tc_part_label(*part));
}

struct tc_error *tc_trace_load_formats(struct tc_trace *trace,
				       const struct tc_trace_options *options)
{
	struct tc_header *header = trace->header;
	TC_AUTO(tc_error)
	struct tc_error *damage =
		tc_formats_init(&trace->formats, &header->tracing_data, &header->attrs);

	if (damage)
		tc_note(options->notes, "%s: the tracing data is damaged: %s",
			tc_part_label(trace->parts.at[0]), tc_error_message(damage));
	if (options->formats_from &&
	    tc_vec_any(attr, &header->attrs.list,
		       attr->is_tracepoint && !tc_formats_find(&trace->formats, attr))) {
		TC_AUTO(tc_part) struct tc_part *lender = NULL;

		TC_TRY(tc_error_context(tc_part_create(options->formats_from, options, &lender),
					"--formats-from"));
		TC_TRY(tc_error_context(borrow(trace, &lender->header), "--formats-from: %s",
					options->formats_from));
		tc_vec_for(path, &lender->files)
			tc_vec_push(&trace->paths, tc_arena_format(&trace->arena, "%s", *path));
	}
	tc_vec_for(attr, &header->attrs.list) {
		const struct tc_format *format = tc_formats_find(&trace->formats, attr);
		const struct tc_type_tally *tally = &trace->scan.types.at[attr->index];

		if (!format || !(attr->sample_type & PERF_SAMPLE_RAW))
			continue;
		if (tally->shortest_bytes < format->fixed_bytes)
			return fail_short_payload(trace, format, tally);
		attr->format_bytes = format->fixed_bytes;
	}
	return NULL;
}
