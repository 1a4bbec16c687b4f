#include "machine/tasks.h"

#include <inttypes.h>

struct tc_machine {
	struct tc_tasks tasks;
	struct tc_pool *pool;
};

struct tc_error *tc_machine_create(const struct tc_trace *trace,
				   const struct tc_symbol_options *options, struct tc_pool *pool,
				   struct tc_notes *notes, struct tc_machine **machine)
{
	(void)options;
	(void)notes;
	*machine = tc_alloc(1, sizeof **machine);
	(*machine)->pool = pool;
	tc_tasks_init(&(*machine)->tasks, tc_trace_recording(trace), tc_trace_extras(trace), pool);
	return NULL;
}

void tc_machine_destroy(struct tc_machine *machine)
{
	if (machine)
		tc_tasks_deinit(&machine->tasks);
	free(machine);
}

struct tc_task_change tc_machine_apply(struct tc_machine *machine, const struct tc_event *record)
{
	if (record->type_index >= TC_RECORD_COMM && record->type_index <= TC_RECORD_EXIT)
		return tc_tasks_apply(&machine->tasks, record);
	return (struct tc_task_change){ 0 };
}

void tc_machine_settle(struct tc_machine *machine)
{
	(void)machine;
}

const struct tc_task_cache *tc_machine_task_cache(const struct tc_machine *machine)
{
	return &machine->tasks.cache;
}

const struct tc_task *tc_machine_task(struct tc_machine *machine, int32_t tid, int32_t cpu)
{
	return &tc_tasks_get(&machine->tasks, tid ? tid : tc_idle_id(cpu))->task;
}

const struct tc_task *tc_machine_task_of(struct tc_machine *machine, const struct tc_event *event)
{
	return &tc_tasks_of(&machine->tasks, event)->task;
}

const struct tc_stack *tc_machine_stack(struct tc_machine *machine, const struct tc_event *event)
{
	const char *leaf =
		tc_machine_symbol(machine, event, tc_event_detail(event)->ip, TC_ADDRESS_CODE);

	return tc_pool_stack(machine->pool, &leaf, 1);
}

const char *tc_machine_symbol(struct tc_machine *machine, const struct tc_event *event,
			      uint64_t address, enum tc_address_use use)
{
	(void)event;
	(void)use;
	return tc_pool_format(machine->pool, "0x%" PRIx64, address);
}

const char *tc_machine_mapping(struct tc_machine *machine, const struct tc_event *event,
			       uint64_t address)
{
	(void)event;
	(void)address;
	return tc_pool_text(machine->pool, "[unknown]");
}

const char *tc_machine_syscall(struct tc_machine *machine, const struct tc_event *event,
			       int64_t number)
{
	(void)event;
	return tc_pool_format(machine->pool, "%" PRId64, number);
}
