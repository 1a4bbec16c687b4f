#include "fd_table.h"

#include "syscall_input.h"

static const struct tc_derived_field open_fields[] = {
	{ "fd", TC_KIND_INT },	  { "site", TC_KIND_TEXT }, { "stack", TC_KIND_STACK },
	{ "call", TC_KIND_TEXT }, { "path", TC_KIND_TEXT },
};

static const struct tc_derived_field close_fields[] = {
	{ "fd", TC_KIND_INT },
	{ "site", TC_KIND_TEXT },
	{ "stack", TC_KIND_STACK },
	{ "unseen_until", TC_KIND_TIME },
};

void tc_fd_tables_init(struct tc_fd_tables *tables, struct tc_host *host)
{
	*tables = (struct tc_fd_tables){ host };
	tables->open = tc_host_declare(host, "fd:open", open_fields, TC_COUNT_OF(open_fields));
	tables->close = tc_host_declare(host, "fd:close", close_fields, TC_COUNT_OF(close_fields));
	tables->forget = tc_host_declare(host, "fd:forget", close_fields, 1);
	tc_map_init(&tables->by_process, 1);
	tc_map_init(&tables->user_stacks, TC_SYSCALL_STACK_KEY_WORDS);
}

void tc_fd_tables_deinit(struct tc_fd_tables *tables)
{
	tc_map_for(slot, &tables->by_process)
		tc_map_deinit(slot->value);
	tc_map_deinit(&tables->by_process);
	tc_map_deinit(&tables->user_stacks);
	tc_arena_deinit(&tables->arena);
}

static struct tc_map *table_of(struct tc_fd_tables *tables, const struct tc_event *event)
{
	const uint64_t process =
		tc_machine_task_of(tc_host_machine(tables->host), event)->process->serial;
	struct tc_map *table = tc_map_get(&tables->by_process, &process);

	if (!table) {
		table = TC_NEW(&tables->arena, struct tc_map);
		tc_map_init(table, 1);
		tc_map_put(&tables->by_process, &process, table);
	}
	return table;
}

struct tc_descriptor *tc_fd_find(struct tc_fd_tables *tables, const struct tc_event *event,
				 uint32_t number)
{
	return tc_map_get(table_of(tables, event), &(uint64_t){ number });
}

void tc_fd_open(struct tc_fd_tables *tables, const struct tc_event *event, const char *call,
		struct tc_descriptor descriptor)
{
	const struct tc_stack *stack = tc_syscall_stack(tables->host, &tables->user_stacks, event);
	struct tc_descriptor *kept =
		tc_map_ensure(table_of(tables, event), &(uint64_t){ descriptor.number },
			      &tables->arena, sizeof *kept);

	*kept = descriptor;
	tc_host_emit(tables->host, tables->open, event,
		     (union tc_value[]){ { descriptor.number },
					 { .text = tc_syscall_site(stack, call) },
					 { .stack = stack },
					 { .text = call },
					 { .text = descriptor.path } });
}

void tc_fd_open_unread(struct tc_fd_tables *tables, const struct tc_event *event, const char *call)
{
	const struct tc_stack *stack = tc_syscall_stack(tables->host, &tables->user_stacks, event);

	tc_host_emit_unread(
		tables->host, tables->open, event, call,
		(union tc_value[]){ { .i = -1 },
				    { .text = tc_syscall_site(stack, call) },
				    { .stack = stack },
				    { .text = call },
				    { .text = tc_pool_text(tc_host_pool(tables->host), "") } });
}

/* A close that the kernel accepts proves that the number was open, even if that went unseen. */
static void emit_close(struct tc_fd_tables *tables, const struct tc_event *event, uint32_t number,
		       const struct tc_stack *stack, bool refused)
{
	const char *site = tc_syscall_site(stack, NULL);

	tc_host_emit(
		tables->host, tables->close, event,
		(union tc_value[]){
			{ number },
			{ .text = site ? site : tc_pool_text(tc_host_pool(tables->host), "close") },
			{ .stack = stack },
			{ refused ? 0 : event->time_ns } });
}

void tc_fd_close(struct tc_fd_tables *tables, const struct tc_event *event, uint32_t number,
		 bool refused)
{
	struct tc_descriptor *known = tc_fd_find(tables, event, number);

	if (known)
		known->open = false;
	if (known || !refused)
		emit_close(tables, event, number,
			   tc_syscall_stack(tables->host, &tables->user_stacks, event), refused);
}

void tc_fd_close_range(struct tc_fd_tables *tables, const struct tc_event *event, uint32_t first,
		       uint32_t last, bool on_exec)
{
	const struct tc_map *table = table_of(tables, event);

	tc_map_for(slot, table) {
		struct tc_descriptor *each = slot->value;

		if (!each->open || each->number < first || each->number > last)
			continue;
		if (on_exec)
			each->on_exec = TC_FD_CLOSED;
		else
			tc_fd_close(tables, event, each->number, false);
	}
}

void tc_fd_exec(struct tc_fd_tables *tables, const struct tc_event *event)
{
	struct tc_pool *pool = tc_host_pool(tables->host);
	const char *exec = tc_pool_text(pool, "execve");
	const struct tc_map *table = table_of(tables, event);

	tc_map_for(slot, table) {
		struct tc_descriptor *each = slot->value;

		if (!each->open || each->on_exec == TC_FD_KEPT)
			continue;
		each->open = false;
		tables->forgotten += each->on_exec == TC_FD_UNKNOWN;
		if (each->on_exec == TC_FD_UNKNOWN)
			tc_host_emit(tables->host, tables->forget, event,
				     &(union tc_value){ each->number });
		else
			emit_close(tables, event, each->number,
				   tc_pool_frames(pool, (struct tc_frames){ &exec, 1 }), false);
	}
}
