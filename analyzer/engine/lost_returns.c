#include "engine/lost_returns.h"

#include "engine/starts.h"
#include "engine/unpaired.h"

/* The kernel's MAX_URETPROBE_DEPTH: a deeper call gets no return probe. */
#define RETURN_PROBE_DEPTH 64
/* How many unreturned calls to look through for a true caller. */
#define MOST_SUSPECTS 64
/* Without symbols, an address this far past a function's entry is taken to be outside it. */
#define LONG_FUNCTION_BYTES 4096

struct function {
	const char *name;
	int64_t unreturned; /* entries less returns */
	bool in_user;
	bool limited; /* by RETURN_PROBE_DEPTH, as probes on return instructions are not */
	bool returns, recursive; /* in a call that returned */
	bool noted;
	size_t open;
	const struct hit *last_entry;
};

struct probe {
	struct function *function; /* NULL if this type is no probe */
	const struct tc_field *address;
	bool is_return;
};

struct hit {
	uint64_t position, time_ns;
	uint64_t address; /* of an entry, its own; of a return, where it leads */
	struct function *function;
	/* Of an entry: the call that seemed open at the time, and its return if it has one. */
	struct hit *caller, *end;
	uint32_t level, depth; /* the calls open with it: all, and the limited ones */
	bool is_return, abandoned, too_deep;
};

struct probed_thread {
	TC_VEC(struct hit) hits;
};

enum repair_cause {
	TOO_DEEP,
	DEPTH_UNKNOWN,
	JUMP,
};

/* What to do before one event. */
struct repair {
	enum repair_cause cause;
	const struct hit *call; /* the outermost that is over; for a jump, the one being entered */
	const struct hit *at;
};

struct tc_lost_returns {
	struct tc_analysis *analysis;
	const struct tc_binding *binding;
	struct probe *probes; /* by type */
	TC_VEC(struct probed_thread *) threads;
	struct tc_map threads_by_tid;
	struct tc_map repairs; /* by position */
	/* Return addresses, each with a function in whose returning calls it was seen. */
	struct tc_map sites;
};

/* Where a return leads. tracecat record fetches that itself at a return instruction. */
static const struct tc_field *return_site(const struct tc_event_type *type)
{
	const struct tc_field *site = tc_type_field(type, "__probe_ret_ip");

	return site ? site : tc_type_field(type, "returns_to");
}

static void add_probe(struct tc_lost_returns *lost, const struct tc_event_type *type,
		      const char *name, struct tc_map *functions)
{
	const uint64_t key = (uintptr_t)name;
	struct probe *probe = &lost->probes[type->index];
	const struct tc_field *site = return_site(type);

	if (probe->function)
		return;
	struct function *function =
		tc_map_ensure(functions, &key, &lost->analysis->matcher.arena, sizeof *function);
	function->name = name;
	*probe = (struct probe){ function, site ? site : tc_type_field(type, "__probe_ip"), site };
	function->unreturned += site ? -(int64_t)type->samples : (int64_t)type->samples;
	function->in_user |= site && !tc_glob_matches("@(probe|kprobes|fprobes):*", type->name);
	function->limited |= function->in_user && tc_type_field(type, "__probe_ret_ip");
}

/* Whether the analysis pairs probes in each thread, and some user-space function lacks returns. */
static bool find_probes(struct tc_lost_returns *lost)
{
	const struct tc_analysis *analysis = lost->analysis;
	const struct tc_recording *recording = analysis->run->recording;
	TC_DEFER(tc_map_deinit) struct tc_map functions = { 0 };

	tc_map_init(&functions, 1);
	tc_vec_for(each, &analysis->plan.bindings) {
		const struct tc_binding *binding = *each;
		const struct tc_event_type *type = binding->event.type;
		const bool is_return = return_site(type);

		if (type->index >= recording->type_count || !binding->match ||
		    binding->event.rule->match ||
		    is_return != (binding->effect == TC_EFFECT_CLOSE) ||
		    binding->key[0]->load.offset >= offsetof(struct tc_event, payload))
			return false;
		add_probe(lost, type, binding->event.stem, &functions);
	}
	/* Functions that the analysis leaves out use up the same return probes. */
	for (uint32_t i = 0; i < recording->type_count; i++) {
		const struct tc_event_type *entry = recording->types[i];
		const struct tc_event_type *end =
			lost->probes[i].function ? NULL
						 : tc_partner_type(&analysis->run->catalog, entry,
								   "", TC_RETURN_SUFFIX);

		if (end && end->index < recording->type_count) {
			add_probe(lost, entry, tc_short_name(entry), &functions);
			add_probe(lost, end, tc_short_name(entry), &functions);
		}
	}
	tc_map_for(slot, &functions) {
		const struct function *function = slot->value;

		if (function->in_user && function->unreturned)
			return true;
	}
	return false;
}

static bool add_event(void *context, const struct tc_event *event)
{
	struct tc_lost_returns *lost = context;
	struct tc_map *by_tid = &lost->threads_by_tid;
	const struct tc_task_record *task = (const void *)event->payload;
	const struct tc_comm_record *comm = (const void *)event->payload;

	if (event->type_index == TC_RECORD_FORK && !task->synthesized)
		tc_map_take(by_tid, &(uint64_t){ (uint32_t)task->tid });
	if (event->type_index == TC_RECORD_COMM && comm->exec)
		tc_map_take(by_tid, &(uint64_t){ (uint32_t)comm->tid });
	if (event->type_index >= TC_RECORD_FIRST || event->tid <= 0)
		return true;
	const struct probe *probe = &lost->probes[event->type_index];
	const uint64_t tid = (uint32_t)event->tid;
	struct probed_thread *thread =
		tc_map_ensure(by_tid, &tid, &lost->analysis->matcher.arena, sizeof *thread);
	if (!thread->hits.count)
		tc_vec_push(&lost->threads, thread);
	tc_vec_push(&thread->hits,
		    (struct hit){ event->position, event->time_ns,
				  probe->address ? tc_field_number(probe->address, event, 0) : 0,
				  probe->function, .is_return = probe->is_return });
	return true;
}

static struct tc_error *read_hits(struct tc_lost_returns *lost)
{
	const struct tc_run *run = lost->analysis->run;
	TC_FREED uint8_t *delivery = tc_alloc(run->recording->type_count, sizeof *delivery);

	for (uint32_t i = 0; i < run->recording->type_count; i++)
		delivery[i] = lost->probes[i].function ? TC_DELIVER_EVENT : TC_DELIVER_NONE;
	return tc_trace_visit(run->trace, &(struct tc_read_plan){ delivery }, add_event, lost);
}

static struct hit *push(struct hit *top, struct hit *entry)
{
	entry->caller = top;
	entry->level = (top ? top->level : 0) + 1;
	entry->depth = (top ? top->depth : 0) + entry->function->limited;
	return entry;
}

/* Pairs as the matcher does, and returns the call that is innermost afterwards. */
static struct hit *follow(struct hit *top, struct hit *hit)
{
	struct function *function = hit->function;

	if (!hit->is_return) {
		hit->end = NULL;
		hit->abandoned = false;
		function->open++;
		function->last_entry = hit;
		return push(top, hit);
	}
	for (; top && function->open; top = top->caller) {
		top->function->open--;
		if (top->function == function) {
			top->end = hit;
			function->returns = true;
			function->recursive |= function->last_entry != top;
			return top->caller;
		}
		top->abandoned = true;
	}
	return top;
}

static void forget_open_calls(const struct hit *top)
{
	for (; top; top = top->caller)
		top->function->open--;
}

static void find_recursion(struct probed_thread *thread)
{
	struct hit *top = NULL;

	tc_vec_for(hit, &thread->hits)
		top = follow(top, hit);
	forget_open_calls(top);
}

static bool is_past_limit(const struct hit *top, const struct hit *hit)
{
	return top && top->depth >= RETURN_PROBE_DEPTH && !hit->is_return && hit->function->limited;
}

/*
 * A stack that seems full may instead hold calls that were left by longjmp, whose return probes the
 * kernel has freed. The verdict on which it is holds for a stretch of a thread's hits.
 */
struct depth_verdict {
	enum {
		HAS_ROOM,
		FULL,
		EITHER
	} stack;
	const struct hit *outermost; /* of the recursion */
	const struct hit *until;
};

/* It was full if, with the deeper entries left out, returns unwind the recursion exactly. */
static struct depth_verdict judge_depth(struct hit *top, struct hit *hit, const struct hit *end)
{
	const struct hit *outermost = NULL;

	/* The second test bounds the search where calls in the kernel have piled up. */
	if (top->depth > RETURN_PROBE_DEPTH || top->level > 16 * RETURN_PROBE_DEPTH)
		return (struct depth_verdict){ HAS_ROOM, NULL, hit };
	for (const struct hit *call = top; call; call = call->caller)
		if (call->function->recursive && call->function->in_user)
			outermost = call;
	if (!outermost)
		return (struct depth_verdict){ HAS_ROOM, NULL, hit };
	for (; hit < end; hit++) {
		if (is_past_limit(top, hit))
			continue;
		if (!hit->is_return) {
			top = push(top, hit);
			continue;
		}
		if (!hit->function->in_user && hit->function != top->function)
			continue;
		while (top != outermost && !top->function->in_user && hit->function->in_user)
			top = top->caller;
		if (hit->function != top->function) {
			const bool deeper_returned = top->depth == RETURN_PROBE_DEPTH &&
						     hit[-1].function == hit->function;

			return (struct depth_verdict){ deeper_returned ? HAS_ROOM : EITHER,
						       outermost, hit };
		}
		if (top == outermost)
			return (struct depth_verdict){ FULL, outermost, hit };
		top = top->caller;
	}
	return (struct depth_verdict){ EITHER, outermost, end };
}

static void add_repair(struct tc_lost_returns *lost, struct repair repair)
{
	if (!tc_map_get(&lost->repairs, &repair.at->position))
		tc_map_put(&lost->repairs, &repair.at->position,
			   tc_arena_copy(&lost->analysis->matcher.arena, &repair, sizeof repair));
}

static void find_deep_calls(struct tc_lost_returns *lost, struct probed_thread *thread)
{
	const struct hit *const end = thread->hits.at + thread->hits.count;
	struct depth_verdict verdict = { .until = thread->hits.at };
	const struct hit *in_doubt = NULL;
	struct hit *top = NULL;

	tc_vec_for(hit, &thread->hits) {
		if (is_past_limit(top, hit) && hit >= verdict.until)
			verdict = judge_depth(top, hit, end);
		hit->too_deep = is_past_limit(top, hit) && verdict.stack != HAS_ROOM;
		if (!hit->too_deep)
			top = follow(top, hit);
		else if (verdict.stack == FULL)
			add_repair(lost, (struct repair){ TOO_DEEP, hit, hit + 1 });
		else
			in_doubt = verdict.outermost;
		/* Not sooner, so that a recursion which hangs stays open. */
		if (in_doubt && hit->is_return && hit->function->in_user)
			add_repair(lost, (struct repair){ DEPTH_UNKNOWN, TC_TAKE(in_doubt), hit });
	}
	forget_open_calls(top);
}

static bool has_site(const struct hit *hit)
{
	return !hit->is_return && !hit->too_deep && hit->function->in_user && hit->caller &&
	       hit->end && hit->end->address;
}

static void learn_sites(struct tc_lost_returns *lost, const struct probed_thread *thread)
{
	tc_vec_for(hit, &thread->hits)
		if (has_site(hit) && hit->caller->end)
			tc_map_put(
				&lost->sites,
				(uint64_t[]){ hit->end->address, (uintptr_t)hit->caller->function },
				lost);
}

static bool is_known_site(const struct tc_lost_returns *lost, uint64_t site, const struct hit *in)
{
	return tc_map_get(&lost->sites, (uint64_t[]){ site, (uintptr_t)in->function });
}

/* Steps through the calls that may have made `call`: those that never return, and the next one. */
static const struct hit *next_suspect(const struct hit *call, const struct hit *suspect)
{
	const struct hit *next = suspect->end ? NULL : suspect->caller;

	return next && call->level - next->level <= MOST_SUSPECTS ? next : NULL;
}

/* The one whose entry is nearest below the return address, if any is near. */
static const struct hit *caller_by_address(const struct hit *call)
{
	const uint64_t site = call->end->address;
	uint64_t least_bytes = TC_MIN(site - call->address, LONG_FUNCTION_BYTES);
	const struct hit *nearest = NULL;

	for (const struct hit *caller = call->caller; caller; caller = next_suspect(call, caller)) {
		const uint64_t bytes = site - caller->address;

		if (bytes < least_bytes || (bytes == least_bytes && !nearest)) {
			least_bytes = bytes;
			nearest = caller;
		}
	}
	return nearest;
}

static void find_jumps(struct tc_lost_returns *lost, const struct probed_thread *thread)
{
	tc_vec_for(hit, &thread->hits)
		if (has_site(hit) && !hit->caller->end && hit->caller->caller &&
		    !is_known_site(lost, hit->end->address, hit->caller) &&
		    caller_by_address(hit) != hit->caller)
			add_repair(lost, (struct repair){ JUMP, hit, hit });
}

/* Compilers move the unlikely parts of f, such as its handlers, to "f.cold". */
static bool is_part_of(const char *part, const char *function)
{
	const size_t bytes = strlen(function);

	return strncmp(part, function, bytes) == 0 &&
	       (!part[bytes] || (strchr(". ", part[bytes]) && strstr(part + bytes, ".cold")));
}

/* The call that made this one, or NULL. `sure` is false if another reading fits too. */
static const struct hit *true_caller(const struct tc_lost_returns *lost, const struct hit *call,
				     const struct tc_event *event, bool *sure)
{
	struct tc_machine *machine = lost->analysis->run->machine;
	const uint64_t site = call->end->address;
	/* Signs weaker than symbols must not end a call that may be running still. */
	const bool over = call->caller->abandoned;
	const struct hit *nearest = over ? caller_by_address(call) : NULL;

	*sure = true;
	if (nearest && is_known_site(lost, site, nearest))
		return nearest;
	const char *name = tc_machine_symbol(machine, event, site, TC_ADDRESS_RETURN);
	const bool named = !strstr(name, "+0x") && !tc_starts_with(name, "0x");

	for (const struct hit *caller = call->caller; caller; caller = next_suspect(call, caller))
		if (named && is_part_of(name, tc_machine_symbol(machine, event, caller->address,
								TC_ADDRESS_CODE)))
			return caller;
	*sure = false;
	if (nearest && !named)
		return nearest;
	if (!over || !call->caller->function->returns)
		return NULL;
	for (const struct hit *caller = call->caller; caller; caller = next_suspect(call, caller))
		if (is_known_site(lost, site, caller))
			return caller;
	return NULL;
}

/* Abandons the starts from `outermost` on. Some of those calls may never have been starts. */
static bool abandon(const struct tc_lost_returns *lost, const struct tc_event *event,
		    const struct hit *outermost, size_t most)
{
	struct tc_task_slot *slot = tc_slot_of_task(lost->binding, event);
	const struct tc_start *const first = slot->starts;

	for (struct tc_start *top = slot->starts;
	     top && most-- && top->saved[0] >= outermost->time_ns; top = slot->starts) {
		slot->starts = top->next;
		tc_retire(lost->analysis, lost->binding->leg, top, TC_FATE_ABANDONED, event,
			  event->time_ns);
	}
	return slot->starts != first;
}

static void repair_jump(const struct tc_lost_returns *lost, const struct hit *call,
			const struct tc_event *event)
{
	bool sure;
	const struct hit *caller = true_caller(lost, call, event, &sure), *outermost = call;
	size_t count = 0;

	for (; caller && outermost->caller != caller; count++)
		outermost = outermost->caller;
	if (caller && abandon(lost, event, outermost, count) && !sure)
		tc_analysis_note(lost->analysis,
				 "%s was left without a return: by their return addresses, some "
				 "calls came after that, from %s, but they could have been inside "
				 "it",
				 call->caller->function->name, caller->function->name);
}

static void repair_before(const void *context, const struct tc_event *event)
{
	const struct tc_lost_returns *lost = context;
	const struct repair *repair = tc_map_get(&lost->repairs, &event->position);

	if (!repair)
		return;
	if (repair->cause == JUMP) {
		repair_jump(lost, repair->call, event);
		return;
	}
	struct function *function = repair->call->function;

	if (!abandon(lost, event, repair->call, (size_t)(repair->at - repair->call)))
		return;
	if (repair->cause == DEPTH_UNKNOWN)
		tc_analysis_note(
			lost->analysis,
			"%s either recursed past the %d levels for which the kernel probes "
			"returns, or was often left by longjmp; calls whose times depend "
			"on which are set aside as abandoned",
			function->name, RETURN_PROBE_DEPTH);
	else if (!function->noted)
		tc_analysis_note(lost->analysis,
				 "%s was called past the %d levels for which the kernel probes "
				 "returns; those calls have no times, and count as abandoned",
				 function->name, RETURN_PROBE_DEPTH);
	function->noted |= repair->cause == TOO_DEEP;
}

struct tc_error *tc_lost_returns_connect(struct tc_analysis *analysis, struct tc_lost_returns **out)
{
	struct tc_run *run = analysis->run;

	if (analysis->plan.dup != TC_DUP_STACK || analysis->plan.leg_count != 1 ||
	    analysis->matcher.legs->key.form != TC_KEY_TASK)
		return NULL;
	struct tc_lost_returns *lost = TC_NEW(&analysis->matcher.arena, struct tc_lost_returns);

	*lost = (struct tc_lost_returns){ analysis, analysis->plan.bindings.at[0] };
	lost->probes = tc_arena_alloc(&analysis->matcher.arena,
				      run->recording->type_count * sizeof *lost->probes);
	if (!find_probes(lost))
		return NULL;
	*out = lost;
	tc_map_init(&lost->threads_by_tid, 1);
	tc_map_init(&lost->repairs, 1);
	tc_map_init(&lost->sites, 2);
	TC_TRY(read_hits(lost));
	tc_vec_for(thread, &lost->threads)
		find_recursion(*thread);
	tc_vec_for(thread, &lost->threads) {
		find_deep_calls(lost, *thread);
		learn_sites(lost, *thread);
	}
	tc_vec_for(thread, &lost->threads)
		find_jumps(lost, *thread);
	for (uint32_t i = 0; lost->repairs.count && i < run->recording->type_count; i++)
		if (lost->probes[i].function)
			tc_vec_push(&run->routes.at[i].actions,
				    (struct tc_action){ repair_before, lost });
	return NULL;
}

void tc_lost_returns_destroy(struct tc_lost_returns *lost)
{
	if (!lost)
		return;
	tc_vec_for(thread, &lost->threads)
		free((*thread)->hits.at);
	free(lost->threads.at);
	tc_map_deinit(&lost->threads_by_tid);
	tc_map_deinit(&lost->repairs);
	tc_map_deinit(&lost->sites);
}
