#include "support/opened.h"

#include <inttypes.h>

#define NUMBER_AT 8

void tc_opened_deinit(struct tc_opened *opened)
{
	tc_traces_deinit(&opened->traces);
	tc_notes_deinit(&opened->notes);
	tc_arena_deinit(&opened->arena);
}

struct tc_error *tc_open(struct tc_opened *opened, const char *const *paths)
{
	const struct tc_trace_options options = { opened->formats_from, &opened->notes, NULL, -1 };
	size_t count = 0;

	while (paths[count])
		count++;
	tc_opened_deinit(opened);
	TC_TRY(tc_traces_open(&opened->traces, paths, count, &options));
	opened->recording = tc_trace_recording(opened->traces.list.at[0]);
	return NULL;
}

struct tc_error *tc_opened_visit(const struct tc_opened *opened, tc_readout_visit *visit,
				 void *context)
{
	TC_FREED uint8_t *delivery = tc_alloc(opened->recording->type_count, sizeof *delivery);

	memset(delivery, TC_DELIVER_DETAIL, opened->recording->type_count);
	return tc_read_out(opened->traces.list.at[0], &(struct tc_read_plan){ delivery }, visit,
			   context);
}

const char *tc_opened_gaps(struct tc_opened *opened)
{
	const char *text = "";

	for (size_t i = 0; i < opened->recording->gap_count; i++) {
		const struct tc_gap *gap = &opened->recording->gaps[i];

		text = tc_arena_format(&opened->arena, "%s%s%" PRIu64 "-%" PRIu64 "@%d", text,
				       i ? " " : "", gap->begin_ns, gap->end_ns, gap->cpu);
	}
	return text;
}

bool tc_opened_noted(const struct tc_opened *opened, const char *words)
{
	return tc_vec_any(text, &opened->notes.texts, strstr(*text, words));
}

struct tc_recorder *tc_tick_recorder(const struct tc_recorder_options *options)
{
	struct tc_recorder *recorder = tc_recorder_create(options);

	tc_recorder_tracepoint(recorder, "test:tick", "s64 number");
	return recorder;
}

void tc_write_tick(struct tc_recorder *recorder, uint64_t time_ns, int32_t cpu, int64_t number)
{
	TC_WRITE(recorder, 0, .time_ns = time_ns, .cpu = cpu, .tid = 7, .values = { number });
}

int64_t tc_tick_number(const struct tc_event *event)
{
	int64_t number;

	memcpy(&number, event->payload + NUMBER_AT, sizeof number);
	return number;
}

static void print_tick(void *out, const struct tc_event *event)
{
	if (event->type_index == TC_RECORD_COMM)
		fprintf(out, " %s", ((const struct tc_comm_record *)event->payload)->comm);
	else if (event->type_index == 0)
		fprintf(out, " %" PRId64, tc_tick_number(event));
}

const char *tc_opened_ticks(struct tc_opened *opened, const struct tc_window *windows,
			    size_t window_count)
{
	TC_FREED uint8_t *delivery = tc_alloc(opened->recording->type_count, sizeof *delivery);
	TC_FREED char *text = NULL;
	size_t size_bytes;
	FILE *out = open_memstream(&text, &size_bytes);

	delivery[0] = TC_DELIVER_EVENT;
	TC_AUTO(tc_error)
	struct tc_error *err = tc_read_out(
		opened->traces.list.at[0],
		&(struct tc_read_plan){ delivery, windows, window_count }, print_tick, out);

	fclose(out);
	return tc_arena_format(&opened->arena, "%s",
			       err ? tc_error_message(err) : text + !!size_bytes);
}
