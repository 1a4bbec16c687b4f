#include "support/readout.h"

#include "support/fuzz.h"

#define PROMISE(condition) ((condition) ? (void)0 : broken(#condition))

static _Noreturn void broken(const char *promise)
{
	fprintf(stderr, "the reader broke a promise: %s\n", promise);
	abort();
}

static bool lies_in(const struct tc_event *event, const void *array, size_t size_bytes)
{
	const uintptr_t start = (uintptr_t)array, event_start = (uintptr_t)event;

	return !size_bytes ||
	       (start > event_start && start + size_bytes <= event_start + event->size_bytes);
}

/* For what may lie outside its event, where only a sanitizer knows the bounds. */
static void read_through(const volatile void *array, size_t size_bytes)
{
	for (size_t i = 0; i < size_bytes; i++)
		(void)((const volatile char *)array)[i];
}

static void check_detail(const struct tc_event_type *type, const struct tc_event *event)
{
	const struct tc_detail *detail = tc_event_detail(event);
	const size_t registers =
		detail->user_regs_abi ? __builtin_popcountll(type->user_regs_mask) : 0;

	PROMISE(lies_in(event, detail, sizeof *detail));
	PROMISE(lies_in(event, detail->branches, detail->branch_count * sizeof *detail->branches));
	PROMISE(lies_in(event, detail->counters, detail->counter_count * sizeof *detail->counters));
	PROMISE(lies_in(event, detail->user_regs, registers * sizeof *detail->user_regs));
	read_through(detail->chain, detail->chain_depth * sizeof *detail->chain);
	read_through(detail->user_stack, detail->user_stack_bytes);
}

static void check_event(const struct tc_recording *recording, const struct tc_read_plan *plan,
			const struct tc_event *event)
{
	PROMISE(event->size_bytes % 8 == 0 && lies_in(event, event->payload, event->payload_bytes));
	PROMISE(event->cpu >= -1 && event->cpu < (int32_t)recording->cpu_count);
	if (event->type_index >= TC_RECORD_FIRST)
		return;
	PROMISE(event->type_index < recording->type_count && plan->delivery[event->type_index]);
	const struct tc_event_type *type = recording->types[event->type_index];

	for (uint32_t i = 0; i < type->field_count; i++) {
		PROMISE(type->fields[i].offset + type->fields[i].size_bytes <=
			event->payload_bytes);
		tc_field_number(&type->fields[i], event, 0);
	}
	if (plan->delivery[event->type_index] == TC_DELIVER_DETAIL)
		check_detail(type, event);
}

struct tc_error *tc_read_out(const struct tc_trace *trace, const struct tc_read_plan *plan,
			     tc_readout_visit *visit, void *context)
{
	TC_AUTO(tc_reader) struct tc_reader *reader = tc_reader_create(trace, plan);
	uint64_t previous_ns = 0;
	struct tc_batch batch;

	do {
		TC_TRY(tc_reader_next(reader, &batch));
		for (size_t i = 0; i < batch.count; i++) {
			const struct tc_event *event = batch.events[i];

			PROMISE(event->size_bytes >= sizeof *event + event->payload_bytes);
			PROMISE((uintptr_t)event % sizeof(uint64_t) == 0);
			PROMISE(event->time_ns >= previous_ns);
			check_event(tc_trace_recording(trace), plan, event);
			if (visit)
				visit(context, event);
			previous_ns = event->time_ns;
		}
	} while (batch.count);
	return NULL;
}

static void count_event(void *counts, const struct tc_event *event)
{
	if (event->type_index < TC_RECORD_FIRST)
		((uint64_t *)counts)[event->type_index]++;
}

/* Whatever pass one accepted, pass two must deliver. */
static void read_all(const struct tc_trace *trace, enum tc_delivery how)
{
	const struct tc_recording *recording = tc_trace_recording(trace);
	const bool may_drop = strstr(tc_trace_extras(trace)->container, "overwritten");
	TC_FREED uint8_t *delivery = tc_alloc(recording->type_count, sizeof *delivery);
	TC_FREED uint64_t *counts = tc_alloc(recording->type_count, sizeof *counts);

	memset(delivery, how, recording->type_count);
	PROMISE(!tc_read_out(trace, &(struct tc_read_plan){ delivery }, count_event, counts));
	for (uint32_t i = 0; i < recording->type_count; i++)
		PROMISE(may_drop || counts[i] == recording->types[i]->samples);
	for (size_t i = 0; i < recording->gap_count; i++)
		PROMISE(recording->gaps[i].begin_ns <= recording->gaps[i].end_ns &&
			recording->gaps[i].cpu < (int32_t)recording->cpu_count);
}

bool tc_read_out_bytes(const void *bytes, size_t size_bytes)
{
	MEMORY_FILE(file, bytes, size_bytes);
	TC_DEFER(tc_notes_deinit) struct tc_notes notes = { 0 };
	TC_DEFER(tc_traces_deinit) struct tc_traces traces = { 0 };

	TC_AUTO(tc_error)
	struct tc_error *err =
		tc_traces_open(&traces, (const char *[]){ file.path }, 1,
			       &(struct tc_trace_options){ .notes = &notes, .stop_fd = -1 });

	if (err)
		return false;
	read_all(traces.list.at[0], TC_DELIVER_EVENT);
	read_all(traces.list.at[0], TC_DELIVER_DETAIL);
	return true;
}
