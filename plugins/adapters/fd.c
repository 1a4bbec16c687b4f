/*
 * File descriptors, from raw or per-call system call events. An open is dated at its exit and a
 * close at its entry, so that reuse of the number by another thread is in order.
 */
#include "common/resource.h"
#include "fd_table.h"
#include "stack_copy.h"
#include "syscall_input.h"

#define BAD_DESCRIPTOR (-9) /* EBADF */

struct fd_syscall {
	const struct tc_fd_call *is;
	const char *name; /* from the pool */
	bool has_entry, has_exit;
	int64_t hidden, maybe_hidden;
};

enum moment {
	ENTRY,
	EXIT,
	PATH, /* a probe on the kernel's getname, as perf trace uses */
};

struct fd_input {
	struct tc_syscall_input is;
	enum moment moment;
	struct fd_syscall *call; /* NULL for the raw events */
	const struct tc_field *path;
};

/* The call that a thread is in. */
struct fd_thread {
	const struct fd_syscall *call;
	uint32_t arguments[TC_FD_ARGUMENTS];
	uint64_t out; /* where it stores descriptors */
	const char *path;
	bool closed; /* at its entry */
};

struct fd_state {
	struct tc_host *host;
	struct tc_machine *machine;
	const struct tc_fd_abi *abi;
	const char *no_path;
	bool has_rings;
	TC_VEC(struct fd_syscall) calls;
	TC_VEC(struct fd_input) inputs;
	struct tc_map call_by_name, threads;
	struct tc_fd_tables tables;
	struct tc_arena arena;
};

static struct fd_syscall *call_named(const struct fd_state *state, const char *pooled_name)
{
	return tc_map_get(&state->call_by_name, &(uint64_t){ (uintptr_t)pooled_name });
}

static const struct tc_field *first_text(const struct tc_event_type *type)
{
	for (uint32_t i = 0; i < type->field_count; i++)
		if (type->fields[i].layout == TC_FIELD_CHARS)
			return &type->fields[i];
	return NULL;
}

static bool read_type(const struct fd_state *state, const struct tc_event_type *type,
		      struct fd_input *input)
{
	*input = (struct fd_input){ .moment = PATH, .path = first_text(type) };
	if (!tc_syscall_input_init(&input->is, type, tc_host_pool(state->host)))
		return input->path && strstr(type->name, "getname");
	input->moment = input->is.is_entry ? ENTRY : EXIT;
	input->call = input->is.name ? call_named(state, input->is.name) : NULL;
	return input->call || input->is.id;
}

/* Each call is taken from one event only, though the recording may have it raw and by name. */
static bool claim(struct fd_state *state, const struct fd_input *input)
{
	bool claimed = input->moment == PATH;

	tc_vec_for(call, &state->calls) {
		bool *has = input->moment == ENTRY ? &call->has_entry : &call->has_exit;

		if (input->moment != PATH && (!input->call || input->call == call) && !*has)
			claimed = *has = true;
	}
	return claimed;
}

static void choose_inputs(struct fd_state *state, bool raw)
{
	const struct tc_recording *recording = tc_host_recording(state->host);
	struct fd_input input;

	for (uint32_t i = 0; i < recording->type_count; i++)
		if (read_type(state, recording->types[i], &input) && (input.is.id != NULL) == raw &&
		    claim(state, &input))
			tc_vec_push(&state->inputs, input);
}

static void bind(void *opaque, struct tc_host *host)
{
	struct fd_state *state = opaque;
	bool opens = false, closes = false;

	state->host = host;
	state->machine = tc_host_machine(host);
	state->abi = tc_fd_abi_of(tc_host_recording(host)->arch);
	state->no_path = tc_pool_text(tc_host_pool(host), "");
	tc_map_init(&state->call_by_name, 1);
	for (size_t i = 0; tc_fd_call_at(i); i++)
		tc_vec_push(&state->calls,
			    (struct fd_syscall){
				    tc_fd_call_at(i),
				    tc_pool_text(tc_host_pool(host), tc_fd_call_at(i)->name) });
	tc_vec_for(call, &state->calls)
		tc_map_put(&state->call_by_name, &(uint64_t){ (uintptr_t)call->name }, call);
	choose_inputs(state, true);
	choose_inputs(state, false);
	tc_vec_for(call, &state->calls) {
		const enum tc_fd_effect effect = call->is->outcome.effect;

		opens |= call->has_exit &&
			 (tc_fd_returns_one(effect) ||
			  (call->has_entry && (call->is->decide || effect == TC_FD_STORES_TWO)));
		closes |= call->has_entry && effect == TC_FD_CLOSES;
	}
	if (!opens || !closes)
		return;
	tc_vec_for(input, &state->inputs)
		tc_host_listen(host, input->is.type, input,
			       input->moment != PATH && tc_syscall_has_stack(input->is.type));
	tc_map_init(&state->threads, 1);
	tc_fd_tables_init(&state->tables, host);
}

static const char *path_in(const struct fd_state *state, const struct fd_input *input,
			   const struct tc_event *event)
{
	uint32_t size_bytes = 0;
	const unsigned char *bytes =
		input->path ? tc_field_bytes(input->path, event, &size_bytes) : NULL;

	return size_bytes ? tc_pool_bytes(tc_host_pool(state->host), bytes, size_bytes)
			  : state->no_path;
}

static void enter(struct fd_state *state, struct fd_thread *thread, const struct fd_input *input,
		  const struct tc_event *event, const struct fd_syscall *call)
{
	*thread = (struct fd_thread){ call, .path = path_in(state, input, event) };
	for (size_t i = 0; i < TC_FD_ARGUMENTS; i++) {
		const uint64_t argument = tc_syscall_argument(&input->is, event, i);

		thread->arguments[i] = (uint32_t)argument;
		if (i == call->is->out_argument)
			thread->out = argument;
	}
	const uint32_t *arguments = thread->arguments;
	const enum tc_fd_effect effect = tc_fd_call_outcome(state->abi, call->is, arguments).effect;

	if (effect == TC_FD_CLOSES_RANGE || effect == TC_FD_FLAGS_RANGE)
		tc_fd_close_range(&state->tables, event, arguments[0], arguments[1],
				  effect == TC_FD_FLAGS_RANGE);
	if (effect != TC_FD_CLOSES || arguments[0] > INT32_MAX)
		return;
	const struct tc_descriptor *known = tc_fd_find(&state->tables, event, arguments[0]);

	/* Of a number that is not known to be open, only the result says what the call meant. */
	thread->closed = (known && known->open) || !call->has_exit;
	if (thread->closed)
		tc_fd_close(&state->tables, event, arguments[0], false);
}

static void finish_close(struct fd_state *state, const struct tc_event *event, uint32_t number,
			 int64_t result)
{
	const struct tc_descriptor *known = tc_fd_find(&state->tables, event, number);

	/* If it is open now, another thread has got the number since. */
	if (!known || !known->open)
		tc_fd_close(&state->tables, event, number, result == BAD_DESCRIPTOR);
}

/* `entry` is NULL if that was not recorded. */
static void finish_open(struct fd_state *state, const struct fd_thread *entry, const char *path,
			const struct tc_event *event, const struct fd_syscall *call,
			uint32_t number)
{
	const struct tc_fd_outcome outcome =
		tc_fd_call_outcome(state->abi, call->is, entry ? entry->arguments : NULL);
	struct tc_descriptor opened = { number, true, outcome.on_exec, path };

	if (outcome.effect != TC_FD_OPENS && entry) {
		const struct tc_descriptor *source =
			tc_fd_find(&state->tables, event, entry->arguments[0]);

		if (outcome.effect == TC_FD_OVERWRITES && entry->arguments[0] == number)
			return;
		opened.path = source && source->open ? source->path : state->no_path;
	}
	const struct tc_descriptor *target = tc_fd_find(&state->tables, event, number);

	if (outcome.effect == TC_FD_OVERWRITES && target && target->open)
		tc_fd_close(&state->tables, event, number, false);
	tc_fd_open(&state->tables, event, call->name, opened);
}

/* False if their numbers are not in the stack that was copied at the call's exit. */
static bool open_stored(struct fd_state *state, const struct fd_thread *entry,
			const struct tc_event *event, enum tc_fd_on_exec on_exec)
{
	uint64_t numbers[2];

	for (size_t i = 0; i < TC_COUNT_OF(numbers); i++)
		if (!tc_read_stack_variable(tc_host_recording(state->host), event,
					    entry->out + i * sizeof(int32_t), sizeof(int32_t),
					    &numbers[i]) ||
		    numbers[i] > INT32_MAX)
			return false;
	for (size_t i = 0; i < TC_COUNT_OF(numbers); i++)
		tc_fd_open(&state->tables, event, entry->call->name,
			   (struct tc_descriptor){ (uint32_t)numbers[i], true, on_exec,
						   state->no_path });
	return true;
}

static void leave(struct fd_state *state, const struct fd_thread *thread,
		  const struct tc_event *event, struct fd_syscall *call, int64_t result)
{
	const struct fd_thread *entry = thread->call == call ? thread : NULL;
	const struct tc_fd_outcome outcome =
		tc_fd_call_outcome(state->abi, call->is, entry ? entry->arguments : NULL);

	if (outcome.effect == TC_FD_CLOSES && entry && !entry->closed)
		finish_close(state, event, entry->arguments[0], result);
	if (result < 0 || result > INT32_MAX)
		return;
	/* Where pipe returns more than 0, as on MIPS, the numbers come in registers. */
	if (outcome.effect == TC_FD_HIDES ||
	    (outcome.effect == TC_FD_STORES_TWO &&
	     (!entry || result || !open_stored(state, entry, event, outcome.on_exec)))) {
		call->hidden++;
		tc_fd_open_unread(&state->tables, event, call->name);
	}
	call->maybe_hidden += outcome.effect == TC_FD_MAY_HIDE;
	if (tc_fd_returns_one(outcome.effect))
		finish_open(state, entry, thread->path, event, call, (uint32_t)result);
	if (outcome.effect == TC_FD_FLAGS && entry) {
		struct tc_descriptor *known =
			tc_fd_find(&state->tables, event, entry->arguments[0]);

		if (known)
			known->on_exec = outcome.on_exec;
	}
}

static struct fd_thread *thread_of(struct fd_state *state, const struct tc_event *event)
{
	const uint64_t serial = tc_machine_task_of(state->machine, event)->life.serial;
	struct fd_thread *thread =
		tc_map_ensure(&state->threads, &serial, &state->arena, sizeof *thread);

	if (!thread->path)
		thread->path = state->no_path;
	return thread;
}

/* A kernel thread may poll the ring, so setting one up is enough. Being refused one is not. */
static void see_ring(struct fd_state *state, const struct fd_input *input,
		     const struct tc_event *event, const struct fd_syscall *call)
{
	if (input->moment == EXIT ? tc_field_number(input->is.value, event, 0) < 0
				  : call->has_exit && call->is->outcome.effect == TC_FD_OPENS)
		return;
	state->has_rings = true;
	tc_host_doubt(state->host, tc_machine_task_of(state->machine, event)->process);
}

static void sample(void *opaque, const struct tc_event *event, void *tag)
{
	struct fd_state *state = opaque;
	const struct fd_input *input = tag;
	struct fd_syscall *call = input->call;

	if (input->moment == PATH) {
		struct fd_thread *thread = thread_of(state, event);

		/* Without an entry, the name may be one that some other call looked up. */
		if (thread->call && !*thread->path)
			thread->path = path_in(state, input, event);
		return;
	}
	if (!call)
		call = call_named(state, tc_syscall_name(&input->is, state->machine, event));
	if (!call)
		return;
	struct fd_thread *thread = thread_of(state, event);

	if (call->is->hides_closes)
		see_ring(state, input, event, call);
	if (input->moment == ENTRY) {
		enter(state, thread, input, event, call);
		return;
	}
	if (thread->call != call)
		thread->path = state->no_path;
	leave(state, thread, event, call, tc_field_number(input->is.value, event, 0));
	thread->call = NULL;
}

static void exec(void *opaque, const struct tc_event *at, const struct tc_task *task)
{
	tc_fd_exec(&((struct fd_state *)opaque)->tables, at);
}

static void note_hidden(const struct fd_state *state, bool surely)
{
	char *list = NULL;

	tc_vec_for(call, &state->calls) {
		const int64_t count = surely ? call->hidden : call->maybe_hidden;

		if (count)
			tc_append(&list, "%s%s (%s)", list ? ", " : "", call->name,
				  tc_human_count(tc_host_pool(state->host), count));
	}
	if (list)
		tc_host_note(
			state->host,
			"fd: these calls %s descriptors whose numbers are not in the recording, "
			"so leaks of those do not show: %s%s",
			surely ? "made" : "may have made", list,
			surely ? ". The table fd-unread says who made them" : "");
	free(list);
}

static void note_frame_pointers(const struct fd_state *state)
{
	tc_vec_for(input, &state->inputs) {
		if ((input->is.type->has & (TC_HAS_CHAIN | TC_HAS_USER_STACK)) == TC_HAS_CHAIN) {
			tc_host_note(state->host,
				     "fd: frame pointers skip the function that called libc. "
				     "Unless the code shows a direct call to it, site is its "
				     "caller; record with --call-graph dwarf");
			return;
		}
	}
}

static void settle(void *opaque)
{
	const struct fd_state *state = opaque;

	note_frame_pointers(state);
	note_hidden(state, true);
	note_hidden(state, false);
	if (state->has_rings)
		tc_host_note(state->host,
			     "fd: io_uring can close a descriptor with no event, so what its users "
			     "have left is uncertain; /proc/PID/fd shows what is open");
	if (state->tables.forgotten)
		tc_host_note(
			state->host,
			"fd: left out %s that an exec may have closed, as the recording does not "
			"have the flags that they were opened with",
			tc_human_count(tc_host_pool(state->host), state->tables.forgotten));
	tc_vec_for(input, &state->inputs) {
		const struct fd_syscall *call = input->call;
		const enum tc_fd_effect effect = call ? call->is->outcome.effect : TC_FD_NOTHING;

		if (call && !call->has_exit && input->is.type->samples && effect != TC_FD_NOTHING &&
		    effect != TC_FD_CLOSES)
			tc_host_note(state->host,
				     "fd: what %s opens does not show without syscalls:sys_exit_%s",
				     call->name, call->name);
	}
}

static void end(void *opaque)
{
	struct fd_state *state = opaque;

	free(state->calls.at);
	free(state->inputs.at);
	tc_map_deinit(&state->call_by_name);
	tc_map_deinit(&state->threads);
	tc_fd_tables_deinit(&state->tables);
	tc_arena_deinit(&state->arena);
}

const struct tc_adapter tc_fd_adapter = {
	TC_ADAPTER_HEADER, .name = "fd",     .state_bytes = sizeof(struct fd_state),
	.bind = bind,	   .sample = sample, .exec = exec,
	.settle = settle,  .end = end,
};
