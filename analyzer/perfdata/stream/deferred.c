#include "perfdata/stream/deferred.h"

#include "perfdata/stream/chain_hash.h"
#include "perfdata/stream/decode.h"

#define WORD sizeof(uint64_t)
#define BATCH_WORDS ((256U << 10) / WORD)
/* A sample's chain and the deferred one each fit a record. */
#define MOST_CHAIN_WORDS (2 * (TC_MAX_RECORD_BYTES / WORD))

struct tc_joiner {
	const struct tc_trace *trace;
	const uint8_t *delivery;
	size_t used_words;
	uint64_t chains[BATCH_WORDS + MOST_CHAIN_WORDS];
};

struct tc_joiner *tc_joiner_create(const struct tc_trace *trace, const struct tc_read_plan *plan)
{
	if (!trace->scan.deferred.count)
		return NULL;
	struct tc_joiner *joiner = tc_alloc(1, sizeof *joiner);

	joiner->trace = trace;
	joiner->delivery = plan->delivery;
	return joiner;
}

void tc_joiner_destroy(struct tc_joiner *joiner)
{
	free(joiner);
}

/* Puts the user frames, if they were written, in place of the marker and the cookie. */
static struct tc_error *join(struct tc_joiner *joiner, int32_t tid, struct tc_detail *detail)
{
	const struct tc_trace *trace = joiner->trace;
	const uint64_t key = tc_deferred_key(detail->chain[detail->chain_depth - 1], tid);
	const struct tc_deferred *found =
		bsearch(&key, trace->scan.deferred.at, trace->scan.deferred.count, sizeof *found,
			tc_by_first_word);

	if (!found || found->tid != tid) {
		detail->chain_depth -= 2;
		return NULL;
	}
	const struct tc_segment *segment = tc_trace_segment_at(trace, found->position);
	uint64_t *const chain = joiner->chains + joiner->used_words;
	uint64_t *const frames = mempcpy(chain, detail->chain, (detail->chain_depth - 1) * WORD);

	frames[-1] = PERF_CONTEXT_USER;
	TC_TRY(tc_error_context(tc_file_read(&segment->file, found->position - segment->position,
					     frames, found->depth * WORD),
				"%s", segment->part_label));
	for (size_t i = 0; trace->header->swap && i < found->depth; i++)
		frames[i] = __builtin_bswap64(frames[i]);
	detail->chain = chain;
	detail->chain_depth = frames + found->depth - chain;
	joiner->used_words += detail->chain_depth;
	return NULL;
}

struct tc_error *tc_joiner_take(struct tc_joiner *joiner, struct tc_batch *read,
				struct tc_batch *joined)
{
	*joined = (struct tc_batch){ read->events };
	for (joiner->used_words = 0; read->count && joiner->used_words < BATCH_WORDS;
	     read->count--, joined->count++) {
		const struct tc_event *event = *read->events++;
		struct tc_detail *detail = (struct tc_detail *)tc_event_detail(event);

		if (event->type_index >= TC_RECORD_FIRST ||
		    joiner->delivery[event->type_index] != TC_DELIVER_DETAIL ||
		    !tc_ends_in_cookie(detail))
			continue;
		TC_TRY(join(joiner, event->sampled_tid, detail));
		tc_hash_chain(detail->chain, detail->chain_depth, detail->chain_hash);
		detail->chain = detail->chain_depth ? detail->chain : NULL;
	}
	return NULL;
}
