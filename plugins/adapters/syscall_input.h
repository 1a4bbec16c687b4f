/* System calls as an adapter's input, from raw_syscalls or from the events of single calls. */
#ifndef TC_PLUGINS_SYSCALL_INPUT_H
#define TC_PLUGINS_SYSCALL_INPUT_H

#include <tracecat/tracecat.h>

#define TC_SYSCALL_STACK_KEY_WORDS 2

struct tc_syscall_input {
	const struct tc_event_type *type;
	bool is_entry;
	const char *name; /* from the pool; NULL for the raw events, with an `id` */
	const struct tc_field *id, *value; /* `value` is the result, or the first argument */
};

/* Whether the type is the entry or the exit of a system call, with its values. */
bool tc_syscall_input_init(struct tc_syscall_input *input, const struct tc_event_type *type,
			   struct tc_pool *pool);
/* From the pool. */
const char *tc_syscall_name(const struct tc_syscall_input *input, struct tc_machine *machine,
			    const struct tc_event *event);
/* At an entry. 0 past the last. */
uint64_t tc_syscall_argument(const struct tc_syscall_input *input, const struct tc_event *event,
			     size_t index);

/* False if its samples have no frame but the kernel's own address. They then need no detail. */
bool tc_syscall_has_stack(const struct tc_event_type *type);
/* The event's stack without the kernel's frames. `known` is a cache with such keys. */
const struct tc_stack *tc_syscall_stack(struct tc_host *host, struct tc_map *known,
					const struct tc_event *event);
/* The first frame outside libc, or else `call`. */
const char *tc_syscall_site(const struct tc_stack *stack, const char *call);

#endif
