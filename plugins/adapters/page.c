/*
 * Pages. A block of 2^order pages may be split and freed in pieces, so this keeps, for each page in
 * use, the order of its block. Blocks are aligned to their size, which gives the block's first
 * page. mm_page_free_batched is not read: it repeats a free that mm_page_free has reported.
 */
#include <tracecat/tracecat.h>

#define LARGEST_ORDER 13 /* of any architecture's page allocator */
#define IMPOSSIBLE_ORDER 32
#define CHUNK_BITS 6
#define CHUNK_PAGES (1U << CHUNK_BITS)

struct page_input {
	const struct tc_field *pfn, *order, *migratetype;
};

struct page_block {
	uint64_t pfn;
	uint32_t order;
	int64_t migratetype; /* 0, unmovable, but in an allocation */
};

struct page_state {
	struct tc_host *host;
	struct page_input alloc_input, free_input;
	const struct tc_event_type *alloc, *free, *trim, *overlap;
	uint64_t page_bytes, failed_pfn;
	int64_t movable, reclaimable; /* as migratetypes */
	struct tc_map chunks;	      /* a byte for each page: 0, or its block's order plus 1 */
	struct tc_map split;	      /* by block, how many pages a split one still has */
	struct tc_arena arena;
};

static const struct tc_derived_field fields[] = {
	{ "pfn", TC_KIND_HEX },
	{ "order", TC_KIND_INT },
	{ "bytes", TC_KIND_BYTES },
	{ "movable", TC_KIND_INT },
	{ "reclaimable_slab", TC_KIND_INT },
};

static bool listen_to(struct tc_host *host, const char *name, struct page_input *input)
{
	const struct tc_recording *recording = tc_host_recording(host);

	for (uint32_t i = 0; i < recording->type_count; i++) {
		const struct tc_event_type *type = recording->types[i];

		if (strcmp(type->name, name) != 0)
			continue;
		*input = (struct page_input){ tc_type_field(type, "pfn"),
					      tc_type_field(type, "order"),
					      tc_type_field(type, "migratetype") };
		if (!input->pfn || !input->order)
			continue;
		tc_host_listen(host, type, input, false);
		return true;
	}
	return false;
}

static void bind(void *opaque, struct tc_host *host)
{
	struct page_state *state = opaque;

	if (!listen_to(host, "kmem:mm_page_alloc", &state->alloc_input) ||
	    !listen_to(host, "kmem:mm_page_free", &state->free_input))
		return;
	state->host = host;
	state->page_bytes = tc_host_recording(host)->page_bytes;
	state->failed_pfn = state->alloc_input.pfn->size_bytes == 4 ? UINT32_MAX : UINT64_MAX;
	const char *release = tc_host_recording(host)->kernel_release;
	const bool swapped = *release && strverscmp(release, "4.4") < 0;

	state->movable = swapped ? 2 : 1;
	state->reclaimable = swapped ? 1 : 2;
	state->alloc = tc_host_declare(host, "page:alloc", fields, TC_COUNT_OF(fields));
	state->free = tc_host_declare(host, "page:free", fields, TC_COUNT_OF(fields));
	state->trim = tc_host_declare(host, "page:trim", fields, TC_COUNT_OF(fields));
	state->overlap = tc_host_declare(host, "page:overlap", fields, TC_COUNT_OF(fields));
	tc_map_init(&state->chunks, 1);
	tc_map_init(&state->split, 2);
}

static void emit(const struct page_state *state, const struct tc_event_type *type,
		 const struct tc_event *event, struct page_block block, uint64_t pages)
{
	tc_host_emit(state->host, type, event,
		     (union tc_value[]){ { block.pfn },
					 { block.order },
					 { pages * state->page_bytes },
					 { block.migratetype == state->movable },
					 { block.migratetype == state->reclaimable } });
}

static uint64_t pages_of(struct page_block block)
{
	return UINT64_C(1) << block.order;
}

static uint8_t *mark_of(struct page_state *state, uint64_t pfn)
{
	const uint64_t index = pfn >> CHUNK_BITS;
	uint8_t *chunk = tc_map_ensure(&state->chunks, &index, &state->arena, CHUNK_PAGES);

	return chunk + pfn % CHUNK_PAGES;
}

/* Gives the pages of `range` that have the mark `from` the mark `to`, and counts them. */
static uint64_t remark(struct page_state *state, struct page_block range, uint32_t from,
		       uint32_t to)
{
	uint64_t count = 0;

	for (uint64_t done = 0; done < pages_of(range); done += CHUNK_PAGES) {
		uint8_t *marks = mark_of(state, range.pfn + done);

		for (uint64_t i = 0; i < TC_MIN(pages_of(range), CHUNK_PAGES); i++) {
			count += marks[i] == from;
			marks[i] = marks[i] == from ? (uint8_t)to : marks[i];
		}
	}
	return count;
}

/* Takes `range`, which holds the block or lies within it, from the block. */
static void take_from(struct page_state *state, const struct tc_event *event,
		      struct page_block block, struct page_block range,
		      const struct tc_event_type *ending)
{
	const uint64_t key[] = { block.pfn, block.order };
	const uint64_t taken =
		remark(state, range.order < block.order ? range : block, block.order + 1, 0);
	uint64_t *left = tc_map_get(&state->split, key);

	if (taken == (left ? *left : pages_of(block))) {
		free(tc_map_take(&state->split, key));
		emit(state, ending, event, block, taken);
		return;
	}
	if (!left) {
		left = tc_alloc(1, sizeof *left);
		*left = pages_of(block);
		tc_map_put(&state->split, key, left);
	}
	*left -= taken;
	emit(state, state->trim, event, block, taken);
}

/* Takes the range from every block that has some of it. Returns whether any had. */
static bool vacate(struct page_state *state, const struct tc_event *event, struct page_block range,
		   const struct tc_event_type *ending)
{
	const uint8_t *mark = NULL;
	bool any = false;

	for (uint64_t i = 0; i < pages_of(range); i++) {
		mark = i % CHUNK_PAGES ? mark + 1 : mark_of(state, range.pfn + i);
		if (!*mark)
			continue;
		struct page_block block = { .order = *mark - 1U };

		block.pfn = (range.pfn + i) & -pages_of(block);
		take_from(state, event, block, range, ending);
		any = true;
	}
	return any;
}

static void sample(void *opaque, const struct tc_event *event, void *tag)
{
	struct page_state *state = opaque;
	const struct page_input *input = tag;
	const struct page_block range = { (uint64_t)tc_field_number(input->pfn, event, 0),
					  (uint32_t)tc_field_number(input->order, event, 0),
					  input->migratetype
						  ? tc_field_number(input->migratetype, event, 0)
						  : 0 };

	if (range.pfn == state->failed_pfn || range.order >= IMPOSSIBLE_ORDER)
		return;
	/* A block that breaks the allocator's rules can still pair with its own free. */
	if (range.order > LARGEST_ORDER || range.pfn % pages_of(range)) {
		emit(state, input == &state->alloc_input ? state->alloc : state->free, event, range,
		     pages_of(range));
	} else if (input == &state->alloc_input) {
		vacate(state, event, range, state->overlap);
		remark(state, range, 0, range.order + 1);
		emit(state, state->alloc, event, range, pages_of(range));
	} else if (!vacate(state, event, range, state->free)) {
		emit(state, state->free, event, range, pages_of(range));
	}
}

static void settle(void *opaque)
{
	tc_host_note(((struct page_state *)opaque)->host,
		     "page: vmalloc and network receive buffers get most of their pages with no "
		     "event, so leaks of those do not show; see /proc/vmallocinfo");
}

static void end(void *opaque)
{
	struct page_state *state = opaque;

	tc_map_for(slot, &state->split)
		free(slot->value);
	tc_map_deinit(&state->split);
	tc_map_deinit(&state->chunks);
	tc_arena_deinit(&state->arena);
}

const struct tc_adapter tc_page_adapter = {
	TC_ADAPTER_HEADER, .name = "page",   .state_bytes = sizeof(struct page_state),
	.bind = bind,	   .sample = sample, .settle = settle,
	.end = end,
};
