#include "syscall_input.h"

static const char *after(const char *name, const char *prefix)
{
	return tc_starts_with(name, prefix) ? name + strlen(prefix) : NULL;
}

bool tc_syscall_input_init(struct tc_syscall_input *input, const struct tc_event_type *type,
			   struct tc_pool *pool)
{
	const char *entered = after(type->name, "syscalls:sys_enter_"),
		   *left = after(type->name, "syscalls:sys_exit_");
	const bool raw_entry = strcmp(type->name, "raw_syscalls:sys_enter") == 0;

	*input = (struct tc_syscall_input){ type, entered || raw_entry };
	if (raw_entry || strcmp(type->name, "raw_syscalls:sys_exit") == 0) {
		input->id = tc_type_field(type, "id");
		input->value = tc_type_field(type, raw_entry ? "args" : "ret");
		return input->id && input->value;
	}
	if (!entered && !left)
		return false;
	const struct tc_field *number = tc_type_field(type, "__syscall_nr");

	number = number ? number : tc_type_field(type, "nr");
	input->name = tc_pool_text(pool, entered ? entered : left);
	input->value = left ? tc_type_field(type, "ret") : number ? number + 1 : NULL;
	return input->value;
}

bool tc_syscall_has_stack(const struct tc_event_type *type)
{
	return type->has & TC_HAS_STACKS || !tc_starts_with(type->name, "raw_syscalls:");
}

const char *tc_syscall_name(const struct tc_syscall_input *input, struct tc_machine *machine,
			    const struct tc_event *event)
{
	return input->name
		       ? input->name
		       : tc_machine_syscall(machine, event, tc_field_number(input->id, event, 0));
}

uint64_t tc_syscall_argument(const struct tc_syscall_input *input, const struct tc_event *event,
			     size_t index)
{
	const struct tc_field *end = input->type->fields + input->type->field_count;

	if (input->id)
		return (uint64_t)tc_field_number(input->value, event, index);
	return index < (size_t)(end - input->value)
		       ? (uint64_t)tc_field_number(input->value + index, event, 0)
		       : 0;
}

const struct tc_stack *tc_syscall_stack(struct tc_host *host, struct tc_map *known,
					const struct tc_event *event)
{
	if (!tc_syscall_has_stack(tc_host_recording(host)->types[event->type_index]))
		return tc_pool_frames(tc_host_pool(host), (struct tc_frames){ 0 });
	const struct tc_stack *whole = tc_machine_stack(tc_host_machine(host), event);
	const char *skipped = tc_machine_skipped_frame(tc_host_machine(host), event);
	const uint64_t key[TC_SYSCALL_STACK_KEY_WORDS] = { (uintptr_t)whole, (uintptr_t)skipped };
	const struct tc_stack *user = tc_map_get(known, key);

	if (user)
		return user;
	const struct tc_frames all = tc_stack_frames(whole);
	TC_VEC(const char *) kept = { 0 };

	for (uint32_t i = all.in_kernel; i < all.count; i++) {
		if (skipped && i == all.in_kernel + all.in_runtime)
			tc_vec_push(&kept, skipped);
		tc_vec_push(&kept, tc_frame(all, i));
	}
	user = tc_pool_frames(tc_host_pool(host),
			      (struct tc_frames){ kept.at, (uint32_t)kept.count, 0, all.in_runtime,
						  all.truncated });
	free(kept.at);
	tc_map_put(known, key, (void *)user);
	return user;
}

const char *tc_syscall_site(const struct tc_stack *stack, const char *call)
{
	const struct tc_frames frames = tc_stack_frames(stack);

	return frames.in_runtime + frames.truncated < frames.count
		       ? tc_frame(frames, frames.in_runtime)
		       : call;
}
