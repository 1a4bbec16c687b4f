/*
 * Anonymous memory, from mmap, munmap, mremap and brk. A call takes effect at its exit, where its
 * result is known, but spares what other threads have mapped since its entry.
 */
#include "common/resource.h"
#include "heap_probe.h"
#include "mmap_ranges.h"
#include "syscall_input.h"

#define LAST_ERRNO 4095
#define REMAP_FIXED 2
#define REMAP_DONT_UNMAP 4
#define ALLOCATOR_FRAMES                                                                           \
	"@(?(__libc_|__GI___libc_|je_|_rjem_|tc_|mi_)@(malloc|calloc|realloc|memalign|mallocx|"    \
	"rallocx|aligned_alloc|posix_memalign)|sysmalloc*|_int_malloc|__default_morecore)"

enum mmap_call {
	NO_CALL,
	MAP,
	UNMAP,
	REMAP,
	BREAK,
	/* These tell who started a thread, and on which stack. */
	MASK_SIGNALS,
	CLONE,
	SET_ROBUST_LIST,
};

static const struct mmap_syscall {
	const char *name;
	enum mmap_call call;
} syscalls[] = {
	{ "mmap", MAP },       { "mmap2", MAP },
	{ "mmap_pgoff", MAP }, { "munmap", UNMAP },
	{ "mremap", REMAP },   { "brk", BREAK },
	{ "clone", CLONE },    { "rt_sigprocmask", MASK_SIGNALS },
	{ "clone3", CLONE },   { "set_robust_list", SET_ROBUST_LIST },
};

/* The recorded kernel's constants. On some, the call named mmap has its arguments in memory. */
static const struct mmap_abi {
	const char *arch; /* a glob */
	uint32_t fixed, anonymous, stack;
	bool old_mmap;
} abis[] = {
	{ "@(mips|xtensa)*", 0x10, 0x800, 0x40000 },
	{ "alpha*", 0x100, 0x10, 0x80000 },
	{ "parisc*", 0x4, 0x10, 0x40000 },
	{ "@(s390*|i?86)", 0x10, 0x20, 0x20000, true },
	{ "*", 0x10, 0x20, 0x20000 },
};

struct mmap_input {
	struct tc_syscall_input syscall;
	bool is_probe, enters_allocator;
};

struct mmap_space {
	uint64_t program_break; /* 0 until it is seen */
	uint32_t unmapping;	/* threads that are in a call which may unmap */
};

struct mmap_thread {
	const struct tc_life *image;
	struct mmap_space *space;
	enum mmap_call call; /* that it is in */
	uint64_t arguments[4];
	uint64_t last_serial;		/* of mappings, at the entry */
	struct tc_anon_origin remapped; /* with no kind if that is not a known mapping */
	const struct tc_stack *stack;	/* at the entry of its latest call */
	const struct tc_stack *creator;
	bool in_allocator;
};

struct mmap_state {
	struct tc_host *host;
	struct tc_machine *machine;
	const struct mmap_abi *abi;
	uint64_t page_bytes, long_mask;
	bool beside_heap, sees_remaps;
	const char *anonymous, *reserved, *thread_stack, *allocator, *program_break, *clone;
	TC_VEC(struct mmap_input) inputs;
	struct tc_map syscall_by_name, threads, spaces, user_stacks;
	struct tc_map allocator_stacks; /* whether each is one, as a kind */
	struct tc_map file_maps;	/* by image and address; only without `sees_remaps` */
	struct tc_anon_ranges ranges;
	int64_t unread, unknown_remaps;
	struct tc_arena arena;
};

static enum mmap_call call_named(const struct mmap_state *state, const char *pooled_name)
{
	const struct mmap_syscall *syscall =
		tc_map_get(&state->syscall_by_name, &(uint64_t){ (uintptr_t)pooled_name });

	return syscall ? syscall->call : NO_CALL;
}

static bool has_input(const struct mmap_state *state, bool is_entry, enum mmap_call call)
{
	return tc_vec_any(
		input, &state->inputs,
		input->syscall.is_entry == is_entry &&
			(input->syscall.id || call_named(state, input->syscall.name) == call));
}

/* Each call is taken from one event only, though the recording may have it raw and by name. */
static void choose_syscalls(struct mmap_state *state, bool raw)
{
	const struct tc_recording *recording = tc_host_recording(state->host);
	struct tc_syscall_input found;

	for (uint32_t i = 0; i < recording->type_count; i++)
		if (tc_syscall_input_init(&found, recording->types[i], tc_host_pool(state->host)) &&
		    (raw ? found.id != NULL : call_named(state, found.name) != NO_CALL) &&
		    !tc_vec_any(input, &state->inputs,
				input->syscall.is_entry == found.is_entry &&
					(input->syscall.id || input->syscall.name == found.name)))
			tc_vec_push(&state->inputs, (struct mmap_input){ found });
}

static void choose_probes(struct mmap_state *state)
{
	const struct tc_recording *recording = tc_host_recording(state->host);
	TC_VEC(struct tc_heap_probe) probes = { 0 };
	struct tc_heap_probe found;
	bool allocates = false, frees = false;

	for (uint32_t i = 0; i < recording->type_count; i++)
		if (tc_heap_probe_init(&found, recording->types[i]))
			tc_vec_push(&probes, found);
	tc_vec_for(probe, &probes) {
		frees |= probe->function->action >= TC_HEAP_FREES;
		if (!tc_vec_any(other, &probes,
				other->function == probe->function &&
					other->is_return != probe->is_return))
			continue;
		allocates |= probe->type->samples > 0;
		tc_vec_push(&state->inputs,
			    (struct mmap_input){ { probe->type }, true, !probe->is_return });
	}
	state->beside_heap = allocates && frees;
	free(probes.at);
}

static void bind(void *opaque, struct tc_host *host)
{
	struct mmap_state *state = opaque;
	const struct tc_recording *recording = tc_host_recording(host);
	struct tc_pool *pool = tc_host_pool(host);

	state->host = host;
	tc_map_init(&state->syscall_by_name, 1);
	for (size_t i = 0; i < TC_COUNT_OF(syscalls); i++)
		tc_map_put(&state->syscall_by_name,
			   &(uint64_t){ (uintptr_t)tc_pool_text(pool, syscalls[i].name) },
			   (void *)&syscalls[i]);
	choose_syscalls(state, true);
	choose_syscalls(state, false);
	if (!has_input(state, true, MAP) || !has_input(state, false, MAP) ||
	    !has_input(state, true, UNMAP) || !has_input(state, false, UNMAP))
		return;
	state->sees_remaps = has_input(state, true, REMAP) && has_input(state, false, REMAP);
	choose_probes(state);
	tc_vec_for(input, &state->inputs)
		tc_host_listen(host, input->syscall.type, input,
			       !input->is_probe && tc_syscall_has_stack(input->syscall.type));
	state->machine = tc_host_machine(host);
	for (state->abi = abis; !tc_glob_matches(state->abi->arch, recording->arch);)
		state->abi++;
	state->page_bytes = recording->page_bytes;
	state->long_mask = recording->long_bytes == 4 ? UINT32_MAX : UINT64_MAX;
	state->anonymous = tc_pool_text(pool, "anonymous");
	state->reserved = tc_pool_text(pool, "reserved");
	state->thread_stack = tc_pool_text(pool, "thread stack");
	state->allocator = tc_pool_text(pool, "allocator");
	state->program_break = tc_pool_text(pool, "brk");
	state->clone = tc_pool_text(pool, "clone");
	tc_map_init(&state->threads, 1);
	tc_map_init(&state->spaces, 1);
	tc_map_init(&state->user_stacks, TC_SYSCALL_STACK_KEY_WORDS);
	tc_map_init(&state->allocator_stacks, 1);
	tc_map_init(&state->file_maps, 2);
	tc_anon_ranges_init(&state->ranges, host);
}

static bool may_unmap(enum mmap_call call)
{
	return call == UNMAP || call == REMAP;
}

static void set_call(struct mmap_thread *thread, enum mmap_call call)
{
	thread->space->unmapping += (uint32_t)(may_unmap(call) - may_unmap(thread->call));
	thread->call = call;
}

static struct mmap_thread *thread_of(struct mmap_state *state, const struct tc_task *task)
{
	struct mmap_thread *thread = tc_map_ensure(
		&state->threads, &(uint64_t){ task->life.serial }, &state->arena, sizeof *thread);

	if (thread->image != task->image)
		*thread =
			(struct mmap_thread){ task->image,
					      tc_map_ensure(&state->spaces,
							    &(uint64_t){ task->image->serial },
							    &state->arena, sizeof *thread->space) };
	return thread;
}

/* The first page boundary at or after the end of these bytes; `start` if there is none. */
static uint64_t end_of(const struct mmap_state *state, uint64_t start, uint64_t bytes)
{
	const uint64_t end = (start + bytes + state->page_bytes - 1) & -state->page_bytes;

	return bytes > INT64_MAX || end < start ? start : end;
}

static bool has_frame(const struct tc_stack *stack, const char *glob)
{
	const struct tc_frames frames = tc_stack_frames(stack);

	for (size_t i = 0; i < frames.count; i++)
		if (tc_glob_matches(glob, tc_frame(frames, i)))
			return true;
	return false;
}

static bool names_allocator(struct mmap_state *state, const struct tc_stack *stack)
{
	const uint64_t id = (uintptr_t)stack;
	const char *kind = tc_map_get(&state->allocator_stacks, &id);

	if (!kind) {
		kind = has_frame(stack, ALLOCATOR_FRAMES) ? state->allocator : state->anonymous;
		tc_map_put(&state->allocator_stacks, &id, (void *)kind);
	}
	return kind == state->allocator;
}

/* An allocator maps for all of its callers, so the one that happened to be there is not named. */
static struct tc_anon_origin origin_of(struct mmap_state *state, const struct mmap_thread *thread,
				       const struct tc_event *event, const char *kind,
				       const char *call)
{
	const struct tc_stack *stack = tc_syscall_stack(state->host, &state->user_stacks, event);
	struct tc_pool *pool = tc_host_pool(state->host);

	if (!thread->in_allocator && kind != state->allocator && !names_allocator(state, stack))
		return (struct tc_anon_origin){ kind, tc_syscall_site(stack, call), stack };
	const char *site = tc_pool_text(pool, "[allocator]");

	return (struct tc_anon_origin){ state->allocator, site,
					tc_pool_frames(pool, (struct tc_frames){ &site, 1 }),
					state->beside_heap };
}

/* The kernel picks only vacant addresses, so what was there is gone, or on its way. */
static void vacate(struct mmap_state *state, const struct mmap_thread *thread,
		   const struct tc_event *event, uint64_t start, uint64_t end, bool fixed)
{
	tc_anon_unmap(&state->ranges, event, start, end, UINT64_MAX,
		      !fixed && !thread->space->unmapping);
}

static void finish_map(struct mmap_state *state, const struct mmap_thread *thread,
		       const struct tc_event *event, const char *name, uint64_t start)
{
	const uint64_t end = end_of(state, start, thread->arguments[1]);
	const uint64_t flags = thread->arguments[3];
	const bool fixed = flags & state->abi->fixed, usable = (uint32_t)thread->arguments[2];
	const char *kind = flags & state->abi->stack ? state->thread_stack
			   : usable		     ? state->anonymous
						     : state->reserved;

	if (state->abi->old_mmap && strcmp(name, "mmap") == 0) {
		state->unread++;
		return;
	}
	vacate(state, thread, event, start, end, fixed);
	if (!state->sees_remaps && !(flags & state->abi->anonymous))
		tc_map_put(&state->file_maps, (uint64_t[]){ thread->image->serial, start }, state);
	/* Runtimes give memory back by mapping PROT_NONE over it. */
	if (start < end && flags & state->abi->anonymous && !(fixed && kind == state->reserved))
		tc_anon_map(&state->ranges, event, start, end,
			    origin_of(state, thread, event, kind, name));
}

static void finish_remap(struct mmap_state *state, const struct mmap_thread *thread,
			 const struct tc_event *event, const char *name, uint64_t start)
{
	const uint64_t old = thread->arguments[0], flags = thread->arguments[3];
	const uint64_t old_end = end_of(state, old, thread->arguments[1]);
	const uint64_t end = end_of(state, start, thread->arguments[2]);
	const bool shrinks = start == old && end <= old_end;

	if (!(flags & REMAP_DONT_UNMAP))
		tc_anon_unmap(&state->ranges, event, shrinks ? end : old, old_end,
			      thread->last_serial, false);
	if (shrinks || start == end)
		return;
	vacate(state, thread, event, start, end, flags & REMAP_FIXED);
	if (thread->remapped.kind)
		tc_anon_map(&state->ranges, event, start, end,
			    origin_of(state, thread, event, thread->remapped.kind, name));
	else
		state->unknown_remaps++;
}

/* brk returns the break as it now is, whether or not it could move it. */
static void finish_break(struct mmap_state *state, const struct mmap_thread *thread,
			 const struct tc_event *event, const char *name, uint64_t program_break)
{
	const uint64_t old_end = end_of(state, thread->space->program_break, 0);
	const uint64_t end = end_of(state, program_break, 0);

	thread->space->program_break = program_break;
	if (!old_end || end == old_end)
		return;
	vacate(state, thread, event, TC_MIN(old_end, end), TC_MAX(old_end, end), true);
	if (old_end < end)
		tc_anon_map(&state->ranges, event, old_end, end,
			    origin_of(state, thread, event, state->program_break, name));
}

/*
 * glibc keeps the stacks of joined threads for later ones, so whoever mapped a stack may be
 * blameless. A new thread's robust list lies at the top of its stack, and shows which it got.
 */
static void take_over_stack(struct mmap_state *state, const struct mmap_thread *thread,
			    const struct tc_event *event, uint64_t address)
{
	const struct tc_anon_range *found = tc_anon_find(&state->ranges, event, address);

	if (!found || !thread->creator || found->mapping->origin.kind != state->thread_stack)
		return;
	const struct tc_anon_range range = *found;
	struct tc_anon_mapping *mapping = range.mapping;

	if (mapping->had_thread) {
		vacate(state, thread, event, range.start, range.end, true);
		mapping = tc_anon_map(
			&state->ranges, event, range.start, range.end,
			(struct tc_anon_origin){ state->thread_stack,
						 tc_syscall_site(thread->creator, state->clone),
						 thread->creator });
	}
	mapping->had_thread = true;
}

/* What is unmapped and was never seen mapped may be a leftover that mremap had moved. */
static void check_for_move(struct mmap_state *state, const struct mmap_thread *thread,
			   const struct tc_event *event, uint64_t address)
{
	if (!tc_map_take(&state->file_maps, (uint64_t[]){ thread->image->serial, address }) &&
	    !tc_anon_find(&state->ranges, event, address))
		tc_host_doubt(state->host, thread->image);
}

static void enter(struct mmap_state *state, struct mmap_thread *thread,
		  const struct tc_syscall_input *input, const struct tc_event *event)
{
	for (size_t i = 0; i < TC_COUNT_OF(thread->arguments); i++)
		thread->arguments[i] = tc_syscall_argument(input, event, i) & state->long_mask;
	thread->last_serial = state->ranges.last_serial;
	if (thread->call == REMAP) {
		const struct tc_anon_range *old =
			tc_anon_find(&state->ranges, event, thread->arguments[0]);

		thread->remapped = old ? old->mapping->origin : (struct tc_anon_origin){ 0 };
	} else if (thread->call == UNMAP && !state->sees_remaps) {
		check_for_move(state, thread, event, thread->arguments[0]);
	} else if (thread->call == SET_ROBUST_LIST) {
		take_over_stack(state, thread, event, thread->arguments[0]);
		thread->creator = NULL;
	} else if (thread->call == MASK_SIGNALS || thread->call == CLONE) {
		/* clone has no unwind rules, but pthread_create blocks signals just before it. */
		if (thread->call == MASK_SIGNALS || !has_frame(thread->stack, "*pthread_create*"))
			thread->stack = tc_syscall_stack(state->host, &state->user_stacks, event);
	}
}

static void leave(struct mmap_state *state, struct mmap_thread *thread, enum mmap_call call,
		  const struct tc_event *event, const char *name, int64_t result)
{
	const uint64_t address = (uint64_t)result & state->long_mask;
	const uint64_t *arguments = thread->arguments;
	const bool entered = thread->call == call;

	set_call(thread, NO_CALL);
	if (call > BREAK || (result < 0 && result >= -LAST_ERRNO))
		return;
	if (call == BREAK)
		finish_break(state, thread, event, name, address);
	else if (!entered)
		state->unread++;
	else if (call == MAP)
		finish_map(state, thread, event, name, address);
	else if (call == REMAP)
		finish_remap(state, thread, event, name, address);
	else
		tc_anon_unmap(&state->ranges, event, arguments[0],
			      end_of(state, arguments[0], arguments[1]), thread->last_serial,
			      false);
}

static void sample(void *opaque, const struct tc_event *event, void *tag)
{
	struct mmap_state *state = opaque;
	const struct mmap_input *input = tag;
	const char *name =
		input->is_probe ? NULL : tc_syscall_name(&input->syscall, state->machine, event);
	const enum mmap_call call = name ? call_named(state, name) : NO_CALL;

	if (name && !call)
		return;
	struct mmap_thread *thread = thread_of(state, tc_machine_task_of(state->machine, event));

	if (input->is_probe) {
		thread->in_allocator = input->enters_allocator;
	} else if (input->syscall.is_entry) {
		set_call(thread, call);
		enter(state, thread, &input->syscall, event);
	} else {
		leave(state, thread, call, event, name,
		      tc_field_number(input->syscall.value, event, 0));
	}
}

static void inherit_break(void *state, const struct tc_event *at, const struct tc_task *parent,
			  const struct tc_task *child)
{
	thread_of(state, child)->space->program_break =
		thread_of(state, parent)->space->program_break;
}

static void note_creator(void *state, const struct tc_event *at, const struct tc_task *parent,
			 const struct tc_task *child)
{
	struct mmap_thread *creator = thread_of(state, parent);

	thread_of(state, child)->creator = creator->stack;
	creator->stack = NULL;
}

static const char *bytes_text(const struct mmap_state *state, uint64_t bytes)
{
	return tc_pool_human(tc_host_pool(state->host), TC_KIND_BYTES, (union tc_value){ bytes });
}

static void settle(void *opaque)
{
	const struct mmap_state *state = opaque;
	struct tc_pool *pool = tc_host_pool(state->host);

	if (state->ranges.most_in_heap_bytes)
		tc_host_note(state->host,
			     "mmap: the allocator itself mapped %s at most, and never unmapped %s; "
			     "that is left out, as heap counts the blocks in it",
			     bytes_text(state, state->ranges.most_in_heap_bytes),
			     bytes_text(state, state->ranges.in_heap_bytes));
	if (state->unread)
		tc_host_note(
			state->host,
			"mmap: left out the calls whose arguments are not in the recording (%s)",
			tc_human_count(pool, state->unread));
	if (state->unknown_remaps)
		tc_host_note(state->host,
			     "mmap: left out what mremap made of files, or of mappings from before "
			     "the recording (%s)",
			     tc_human_count(pool, state->unknown_remaps));
	if (!state->sees_remaps)
		tc_host_note(
			state->host,
			"mmap: mremap was not recorded, so mappings keep their first sizes, and "
			"one that is left may have been moved and then unmapped");
}

static void end(void *opaque)
{
	struct mmap_state *state = opaque;

	free(state->inputs.at);
	tc_map_deinit(&state->syscall_by_name);
	tc_map_deinit(&state->threads);
	tc_map_deinit(&state->spaces);
	tc_map_deinit(&state->user_stacks);
	tc_map_deinit(&state->allocator_stacks);
	tc_map_deinit(&state->file_maps);
	tc_anon_ranges_deinit(&state->ranges);
	tc_arena_deinit(&state->arena);
}

const struct tc_adapter tc_mmap_adapter = {
	TC_ADAPTER_HEADER, .name = "mmap",   .state_bytes = sizeof(struct mmap_state),
	.bind = bind,	   .sample = sample, .fork = inherit_break,
	.settle = settle,  .end = end,	     .thread = note_creator,
};
