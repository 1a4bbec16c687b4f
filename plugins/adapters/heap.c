/*
 * The heap of a process: entry and return probes on allocators become heap:alloc and heap:free. An
 * allocation is dated at its return and a free at its entry, so reuse by another thread is in
 * order.
 */
#include "common/resource.h"
#include "heap_probe.h"
#include "stack_copy.h"

#define DEEPEST_CALL 8
#define REGS_ABI_32 1
#define FIRST_PAGE_BYTES 4096
#define RECENT_BLOCKS 251

struct probe_place {
	const struct tc_heap_probe *probe;
	uint64_t address;
};

/* The probes that one call by the program has passed, outermost first. */
struct chain {
	struct probe_place places[DEEPEST_CALL];
	uint32_t depth;
};

struct heap_thread {
	const struct tc_life *image;
	struct chain calls, frees;
	/* Of the outermost call. `old` is the block that realloc has yet to give up. */
	uint64_t size, old, out, inner_result;
	uint64_t arguments[2];
	uint64_t entered_ns;
	uint64_t call_site;  /* or 0, if its return will tell */
	uint64_t returns_to; /* if it is probed at its return instructions; else 0 */
	/* Of a new that is probed only at its entry, and has yet to call the allocator. */
	uint64_t new_caller, new_ns;
	/* Of the latest free. */
	uint64_t last_freed, freed_ns, call_mark;
	uint64_t free_count;
	bool saw_glibc_repeat;
	bool ends_in_doubt; /* its latest event is glibc's own repeat, or else a double free */
};

struct heap_state {
	struct tc_host *host;
	struct tc_machine *machine;
	const struct tc_event_type *alloc, *free;
	TC_VEC(struct tc_heap_probe) probes;
	struct tc_map threads;
	struct tc_map in_realloc;   /* by image and old block, the thread that is in realloc */
	struct tc_map unseen_until; /* by image, the time of its last allocation with no address */
	struct tc_map impostors;    /* by probe and address, the places that are no allocator */
	struct recent_block {
		uint64_t pointer, time_ns;
	} recent[RECENT_BLOCKS];
	int64_t addressless, unreturned, unentered;
	bool sizeless;
	bool unprobed;	   /* calloc or realloc can hand out a block with no event */
	bool moves_unseen; /* realloc can */
	struct tc_arena arena;
};

static const struct tc_derived_field alloc_fields[] = {
	{ "ptr", TC_KIND_HEX },
	{ "size", TC_KIND_BYTES },
	{ "call_site", TC_KIND_HEX },
};

static const struct tc_derived_field free_fields[] = {
	{ "ptr", TC_KIND_HEX },
	{ "unseen_until", TC_KIND_TIME },
	{ "unprobed", TC_KIND_INT },
	{ "may_have_moved", TC_KIND_INT },
};

static bool is_free(const struct tc_heap_probe *probe)
{
	return probe->function->action >= TC_HEAP_FREES;
}

/* An exception must not pass a return probe, so a new may just tell malloc's block its caller. */
static bool only_names_caller(const struct tc_heap_probe *probe)
{
	return probe->function->throws && !probe->is_return && probe->caller;
}

/* Whether both halves of its function were recorded, or it needs only one. */
static bool is_complete(const struct heap_state *state, const struct tc_heap_probe *probe)
{
	tc_vec_for(other, &state->probes)
		if (other->function == probe->function && other->is_return != probe->is_return &&
		    !other->call_site == !probe->call_site && !only_names_caller(other))
			return true;
	return is_free(probe) || only_names_caller(probe);
}

static bool follows(const struct heap_state *state, const char *function)
{
	tc_vec_for(probe, &state->probes)
		if (strcmp(probe->function->name, function) == 0 && is_complete(state, probe))
			return true;
	return false;
}

static void bind(void *opaque, struct tc_host *host)
{
	struct heap_state *state = opaque;
	const struct tc_recording *recording = tc_host_recording(host);
	bool allocates = false, needs_free = false, frees = false, deletes = false;

	for (uint32_t i = 0; i < recording->type_count; i++) {
		struct tc_heap_probe probe;

		if (tc_heap_probe_init(&probe, recording->types[i]))
			tc_vec_push(&state->probes, probe);
	}
	tc_vec_for(probe, &state->probes) {
		probe->is_left_out = !is_complete(state, probe);
		tc_host_listen(host, probe->type, probe, probe->status || is_free(probe));
		if (probe->is_left_out)
			continue;
		allocates |= !is_free(probe) && !only_names_caller(probe);
		needs_free |= !is_free(probe) && !probe->function->throws;
		frees |= probe->function->action == TC_HEAP_FREES;
		deletes |= probe->function->action == TC_HEAP_DELETES;
		state->sizeless |= !is_free(probe) && !probe->is_return && !probe->size;
	}
	/* A delete stands in for free only where all blocks come from new. */
	if (!allocates || !(frees || (deletes && !needs_free)))
		return;
	state->moves_unseen = follows(state, "malloc") && !follows(state, "realloc");
	state->unprobed =
		state->moves_unseen || (follows(state, "malloc") && !follows(state, "calloc"));
	state->host = host;
	state->machine = tc_host_machine(host);
	state->alloc = tc_host_declare(host, "heap:alloc", alloc_fields, TC_COUNT_OF(alloc_fields));
	state->free = tc_host_declare(host, "heap:free", free_fields, TC_COUNT_OF(free_fields));
	tc_map_init(&state->threads, 1);
	tc_map_init(&state->in_realloc, 2);
	tc_map_init(&state->unseen_until, 1);
	tc_map_init(&state->impostors, 2);
}

static uint64_t value_of(const struct tc_field *field, const struct tc_event *event)
{
	const uint64_t value = field ? (uint64_t)tc_field_number(field, event, 0) : 0;

	return field && field->size_bytes == 4 ? (uint32_t)value : value;
}

static void emit_free(struct heap_state *state, const struct heap_thread *thread,
		      const struct tc_event *event, uint64_t pointer, bool glibc_repeat)
{
	const uint64_t *unseen_ns = glibc_repeat ? &event->time_ns
						 : tc_map_get(&state->unseen_until,
							      &(uint64_t){ thread->image->serial });

	tc_host_emit(state->host, state->free, event,
		     (union tc_value[]){ { pointer },
					 { unseen_ns ? *unseen_ns : 0 },
					 { state->unprobed },
					 { state->moves_unseen } });
}

static void mark_unseen(struct heap_state *state, const struct heap_thread *thread, uint64_t now_ns)
{
	const uint64_t image = thread->image->serial;
	uint64_t *unseen_ns =
		tc_map_ensure(&state->unseen_until, &image, &state->arena, sizeof *unseen_ns);

	*unseen_ns = now_ns;
}

/* Returns the block that the thread's realloc had, or 0. */
static uint64_t end_realloc(struct heap_state *state, struct heap_thread *thread)
{
	const uint64_t old = thread->old;

	if (old)
		tc_map_take(&state->in_realloc, (uint64_t[]){ thread->image->serial, old });
	thread->old = 0;
	return old;
}

static bool has_passed(const struct chain *chain, struct probe_place place)
{
	for (uint32_t i = 0; i < chain->depth; i++)
		if (chain->places[i].probe == place.probe &&
		    chain->places[i].address == place.address)
			return true;
	return chain->depth == DEEPEST_CALL;
}

/*
 * Since 2.42, glibc sets up a thread's cache at its first free of a small block, and then jumps to
 * free again. With no return address to go by, only the very first free can be taken for that.
 */
static bool is_glibc_repeat(struct heap_state *state, struct heap_thread *thread,
			    const struct tc_event *event, const struct tc_heap_probe *probe,
			    bool repeats)
{
	const uint64_t earlier_mark = thread->call_mark;

	if (thread->saw_glibc_repeat)
		return false;
	const bool exact =
		tc_heap_mark_call(tc_host_recording(state->host), probe, event, &thread->call_mark);

	thread->saw_glibc_repeat =
		repeats && thread->call_mark == earlier_mark && (exact || thread->free_count == 1);
	thread->ends_in_doubt = thread->saw_glibc_repeat && !exact;
	return thread->saw_glibc_repeat;
}

/* Whether another thread has been given the block since this one freed it. */
static bool is_reused(const struct heap_state *state, const struct heap_thread *thread)
{
	const struct recent_block *block = &state->recent[thread->last_freed % RECENT_BLOCKS];

	return block->pointer == thread->last_freed && block->time_ns > thread->freed_ns;
}

/* A delete calls other deletes and then free; a free may pass a probe on its stub first. */
static void enter_free(struct heap_state *state, struct heap_thread *thread,
		       const struct tc_event *event, struct probe_place place)
{
	const uint64_t pointer = value_of(place.probe->pointer, event);
	struct chain *frees = &thread->frees;

	if (!pointer || (thread->calls.depth && pointer == thread->old))
		return;
	const bool same_block =
		frees->depth && pointer == thread->last_freed && !is_reused(state, thread);
	const bool repeats = same_block && has_passed(frees, place);
	const bool glibc_repeat = is_glibc_repeat(state, thread, event, place.probe, repeats);

	if (!same_block || repeats ||
	    place.probe->function->action >
		    frees->places[frees->depth - 1].probe->function->action) {
		frees->depth = 0;
		thread->free_count++;
		emit_free(state, thread, event, pointer, glibc_repeat);
	}
	frees->places[frees->depth++] = place;
	thread->last_freed = pointer;
	thread->freed_ns = event->time_ns;
}

static uint64_t argument_of(const struct tc_heap_probe *probe, const struct tc_event *event,
			    size_t index)
{
	const char letter = probe->function->arguments[index];

	return value_of(letter == 'p'	? probe->pointer
			: letter == 'n' ? probe->count
			: letter == 's' ? probe->size
					: NULL,
			event);
}

/*
 * Whether the thread's outermost call is over though no return was seen: it threw, or the record
 * was lost. A call within another asks for at least as much, and only until one has succeeded.
 */
static bool has_left(struct heap_state *state, const struct heap_thread *thread,
		     struct probe_place place, uint64_t size, uint64_t now_ns)
{
	const bool throws = thread->calls.places[0].probe->function->throws;

	return thread->inner_result || has_passed(&thread->calls, place) ||
	       (throws && place.probe->size && size < thread->size) ||
	       tc_machine_lost_until_ns(state->machine, now_ns) > thread->entered_ns;
}

static bool is_impostor(const struct heap_state *state, const struct tc_heap_probe *probe,
			const struct tc_event *event)
{
	return state->impostors.count &&
	       tc_map_get(&state->impostors, (uint64_t[]){ (uintptr_t)probe->function,
							   value_of(probe->place, event) });
}

/*
 * perf probe can give an allocator's name to the linker's stub of a function such as strnlen. Its
 * result gives it away: no block is both misaligned and in the first page.
 */
static bool unmask(struct heap_state *state, const struct tc_heap_probe *probe,
		   const struct tc_event *event, uint64_t result)
{
	if (result >= FIRST_PAGE_BYTES || result % 8 == 0)
		return false;
	tc_map_put(&state->impostors,
		   (uint64_t[]){ (uintptr_t)probe->function, value_of(probe->place, event) },
		   state);
	return true;
}

static uint64_t new_caller_of(const struct heap_state *state, const struct heap_thread *thread,
			      uint64_t now_ns)
{
	return thread->new_caller &&
			       tc_machine_lost_until_ns(state->machine, now_ns) <= thread->new_ns
		       ? thread->new_caller
		       : 0;
}

/* One new may call another, as the nothrow one does. The first has the program's address. */
static void enter_new(const struct heap_state *state, struct heap_thread *thread,
		      const struct tc_event *event, const struct tc_heap_probe *probe)
{
	if (new_caller_of(state, thread, event->time_ns))
		return;
	thread->new_caller = value_of(probe->caller, event);
	thread->new_ns = event->time_ns;
}

static void enter_allocator(struct heap_state *state, struct heap_thread *thread,
			    const struct tc_event *event, struct probe_place place)
{
	const struct tc_heap_probe *probe = place.probe;
	const uint64_t arguments[] = { argument_of(probe, event, 0), argument_of(probe, event, 1) };
	struct chain *calls = &thread->calls;
	uint64_t size = value_of(probe->size, event);

	if (probe->count && __builtin_mul_overflow(size, value_of(probe->count, event), &size))
		size = UINT64_MAX;
	/* perf probe also probes linker stubs, and can take one for another function's. */
	const bool after_stub = calls->depth == 1 && calls->places[0].probe != probe &&
				memcmp(arguments, thread->arguments, sizeof arguments) == 0;

	if (calls->depth && !after_stub && has_left(state, thread, place, size, event->time_ns)) {
		state->unreturned++;
		mark_unseen(state, thread, event->time_ns);
		calls->depth = 0;
	}
	if (!calls->depth)
		thread->returns_to = value_of(probe->call_site, event);
	if (!calls->depth || after_stub) {
		end_realloc(state, thread);
		memcpy(thread->arguments, arguments, sizeof arguments);
		thread->entered_ns = event->time_ns;
		thread->call_site = new_caller_of(state, thread, event->time_ns);
		thread->size = size;
		thread->old = value_of(probe->pointer, event);
		thread->out = value_of(probe->out, event);
		thread->inner_result = 0;
		if (thread->old)
			tc_map_put(&state->in_realloc,
				   (uint64_t[]){ thread->image->serial, thread->old }, thread);
	}
	calls->places[calls->depth++] = place;
	thread->frees.depth = 0;
	thread->new_caller = 0;
}

/* The block that a call gave; 0 if it failed, or if the address is not to be had. */
static uint64_t result_of(struct heap_state *state, const struct heap_thread *thread,
			  const struct tc_event *event, const struct tc_heap_probe *probe)
{
	if (probe->status && (uint32_t)value_of(probe->status, event))
		return 0;
	if (probe->pointer)
		return value_of(probe->pointer, event);
	if (thread->inner_result || thread->calls.depth)
		return thread->inner_result;
	uint64_t stored = 0;

	if (!tc_read_stack_variable(tc_host_recording(state->host), event, thread->out,
				    tc_event_detail(event)->user_regs_abi == REGS_ABI_32 ? 4 : 8,
				    &stored)) {
		state->addressless++;
		mark_unseen(state, thread, event->time_ns);
		tc_host_emit_unread(state->host, state->alloc, event, probe->function->name,
				    (union tc_value[]){ { 0 },
							{ thread->size },
							{ value_of(probe->address, event) } });
	}
	return stored;
}

static void leave_allocator(struct heap_state *state, struct heap_thread *thread,
			    const struct tc_event *event, struct probe_place place)
{
	struct chain *calls = &thread->calls;
	uint32_t depth = calls->depth;

	while (depth && calls->places[depth - 1].probe->function != place.probe->function)
		depth--;
	/* Whatever a new has jumped to returns for it. That code also serves other callers. */
	if (calls->depth && thread->returns_to && place.address == thread->returns_to)
		depth = 1;
	else if (place.probe->call_site &&
		 (depth < 2 || !calls->places[depth - 1].probe->call_site))
		return;
	if (!depth) {
		state->unentered++;
		mark_unseen(state, thread, event->time_ns);
		return;
	}
	calls->depth = depth - 1;
	const uint64_t pointer = result_of(state, thread, event, place.probe);

	if (unmask(state, place.probe, event, pointer)) {
		if (!calls->depth)
			end_realloc(state, thread);
		return;
	}
	/* A new with a header of its own hides the block that its delete will pass to free. */
	if (thread->inner_result && thread->inner_result != pointer)
		mark_unseen(state, thread, event->time_ns);
	thread->inner_result = pointer;
	if (calls->depth)
		return;
	const uint64_t old = end_realloc(state, thread);

	/* A realloc that fails keeps its block; one to no bytes frees it, and may return NULL. */
	if (old && (pointer || !thread->size))
		emit_free(state, thread, event, old, false);
	if (!pointer)
		return;
	struct heap_thread *mover =
		tc_map_get(&state->in_realloc, (uint64_t[]){ thread->image->serial, pointer });

	/* Another thread's realloc has given this block up, and has yet to return. */
	if (mover)
		emit_free(state, thread, event, end_realloc(state, mover), false);
	state->recent[pointer % RECENT_BLOCKS] = (struct recent_block){ pointer, event->time_ns };
	tc_host_emit(
		state->host, state->alloc, event,
		(union tc_value[]){ { pointer },
				    { thread->size },
				    { thread->call_site ? thread->call_site : place.address } });
}

static void sample(void *opaque, const struct tc_event *event, void *tag)
{
	struct heap_state *state = opaque;
	const struct tc_heap_probe *probe = tag;
	const struct probe_place place = { probe, value_of(probe->address, event) };
	const struct tc_task *task = tc_machine_task_of(state->machine, event);
	const uint64_t serial = task->life.serial;
	struct heap_thread *thread =
		tc_map_ensure(&state->threads, &serial, &state->arena, sizeof *thread);

	if (thread->image != task->image) {
		end_realloc(state, thread);
		*thread = (struct heap_thread){ task->image };
	}
	if (is_impostor(state, probe, event))
		return;
	thread->ends_in_doubt = false;
	if (probe->is_left_out)
		mark_unseen(state, thread, event->time_ns);
	else if (is_free(probe))
		enter_free(state, thread, event, place);
	else if (probe->is_return)
		leave_allocator(state, thread, event, place);
	else if (only_names_caller(probe))
		enter_new(state, thread, event, probe);
	else
		enter_allocator(state, thread, event, place);
}

static void note_calls(const struct heap_state *state, int64_t count, const char *what)
{
	if (count)
		tc_host_note(state->host, "heap: left out %s call%s %s",
			     tc_human_count(tc_host_pool(state->host), count),
			     count == 1 ? "" : "s", what);
}

static void settle(void *opaque)
{
	const struct heap_state *state = opaque;

	note_calls(state, state->addressless,
		   "of posix_memalign, which returns its address in memory; with --call-graph "
		   "dwarf, the recording has it when it is on the stack. The table heap-unread "
		   "says who made them");
	note_calls(state, state->unreturned, "with no return: it threw, or the record was lost");
	note_calls(state, state->unentered, "with no entry");
	tc_map_for(slot, &state->threads) {
		const struct heap_thread *thread = slot->value;

		if (thread->ends_in_doubt && thread->image->end_ns)
			tc_host_note(state->host,
				     "heap: a thread's last event repeats its first free: a double "
				     "free if the program aborted, or else glibc setting up its "
				     "cache; the probes of tracecat record heap tell them apart");
	}
	if (state->moves_unseen)
		tc_host_note(
			state->host,
			"heap: realloc was not recorded, so blocks keep their first sizes, and "
			"one that is left may have been moved and then freed");
	if (state->sizeless)
		tc_host_note(state->host, "heap: some probes do not record the size, so their "
					  "blocks count as 0 bytes");
	tc_vec_for(probe, &state->probes)
		if (probe->is_left_out && (probe->type->samples || !probe->call_site))
			tc_host_note(
				state->host,
				"heap: left out %s, as its %s was not recorded with its values",
				probe->type->name, probe->is_return ? "entry" : "return");
}

static void end(void *opaque)
{
	struct heap_state *state = opaque;

	free(state->probes.at);
	tc_map_deinit(&state->threads);
	tc_map_deinit(&state->in_realloc);
	tc_map_deinit(&state->unseen_until);
	tc_map_deinit(&state->impostors);
	tc_arena_deinit(&state->arena);
}

const struct tc_adapter tc_heap_adapter = {
	TC_ADAPTER_HEADER, .name = "heap",   .state_bytes = sizeof(struct heap_state),
	.bind = bind,	   .sample = sample, .settle = settle,
	.end = end,
};
