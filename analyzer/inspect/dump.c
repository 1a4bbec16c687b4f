#include "inspect/dump.h"

#include "engine/analysis.h"
#include "render/screen.h"

struct kept_line {
	uint64_t sequence; /* first, to sort by */
	char *text;
};

/* The last lines of one CPU. */
struct ring {
	TC_VEC(struct kept_line) lines;
	uint64_t seen;
};

struct dump {
	struct tc_dump_output *to;
	struct tc_run *run;
	struct tc_writer *out;
	struct tc_line_maker maker;
	struct tc_map ring_by_cpu;
	struct tc_writer scratch;
	uint64_t sequence;
};

static struct tc_error *write_heading(struct dump *dump)
{
	struct tc_dump_output *to = dump->to;
	TC_DEFER(tc_writer_deinit) struct tc_writer heading = { 0 };

	tc_write_csv_heading(&dump->maker, &heading);
	if (!to->csv_heading) {
		to->csv_heading = tc_format("%s", tc_writer_text(&heading));
		tc_write(dump->out, to->csv_heading);
	}
	return strcmp(to->csv_heading, tc_writer_text(&heading)) == 0
		       ? NULL
		       : tc_fail("%s has other fields than the recordings before it, so they "
				 "cannot share one CSV",
				 dump->run->recording->path);
}

static struct tc_error *begin(void *state, struct tc_analysis *analysis)
{
	struct dump *dump = state;
	struct tc_dump_output *to = dump->to;

	tc_map_init(&dump->ring_by_cpu, 1);
	if (!to->file)
		TC_TRY(tc_outfile_create(to->path, &to->file));
	dump->run = analysis->run;
	dump->out = tc_outfile_writer(to->file);
	dump->maker = (struct tc_line_maker){
		to->format,
		tc_screen_detect(dump->out).utf8 ? TC_ESCAPE_TERMINAL : TC_ESCAPE_ASCII,
		to->stacks || to->last,
		dump->run->world,
	};
	for (size_t i = 0; tc_analysis_event_type(analysis, i); i++) {
		const struct tc_event_type *type = tc_analysis_event_type(analysis, i);

		tc_line_maker_add(&dump->maker,
				  &(struct tc_scope){ dump->run->world, type,
						      dump->run->routes.at[type->index].detail });
		if (type->format_missing && type->has & TC_HAS_PAYLOAD)
			tc_analysis_note(analysis,
					 "the recording has lost its tracepoint formats, so "
					 "fields are not shown; give --formats-from FILE");
	}
	return to->format == TC_LINE_CSV ? write_heading(dump) : NULL;
}

static void keep_line(struct dump *dump, const struct tc_event *event)
{
	const uint64_t cpu = (uint32_t)event->cpu;
	struct ring *ring =
		tc_map_ensure(&dump->ring_by_cpu, &cpu, &dump->run->world->arena, sizeof *ring);

	if (ring->lines.count < dump->to->last)
		tc_vec_push(&ring->lines, (struct kept_line){ 0 });
	struct kept_line *line = &ring->lines.at[ring->seen++ % dump->to->last];

	tc_writer_clear(&dump->scratch);
	tc_write_event_line(&dump->maker, event, &dump->scratch);
	const size_t size_bytes = tc_writer_held_bytes(&dump->scratch) + 1;

	line->sequence = dump->sequence;
	line->text = memcpy(tc_resize(line->text, size_bytes, 1), tc_writer_text(&dump->scratch),
			    size_bytes);
}

static void sample(void *state, const struct tc_pair *pair)
{
	struct dump *dump = state;

	dump->sequence++;
	if (dump->to->last)
		keep_line(dump, pair->event);
	else
		tc_write_event_line(&dump->maker, pair->event, dump->out);
	dump->run->stopped = dump->out->failure;
}

static struct tc_error *report(void *state, struct tc_analysis *analysis)
{
	struct dump *dump = state;
	TC_FREED TC_VEC(struct kept_line) lines = { 0 };

	tc_map_for(slot, &dump->ring_by_cpu)
		tc_vec_append(&lines, &((struct ring *)slot->value)->lines);
	tc_vec_sort(&lines, tc_by_first_word);
	tc_vec_for(line, &lines)
		tc_write(dump->out, line->text);
	return NULL;
}

static void end(void *state, struct tc_analysis *analysis)
{
	struct dump *dump = state;

	tc_map_for(slot, &dump->ring_by_cpu) {
		struct ring *ring = slot->value;

		tc_vec_for(line, &ring->lines)
			free(line->text);
		free(ring->lines.at);
	}
	tc_map_deinit(&dump->ring_by_cpu);
	tc_writer_deinit(&dump->scratch);
	tc_line_maker_deinit(&dump->maker);
}

const void *tc_dump_state(struct tc_dump_output *to, struct tc_arena *arena)
{
	return tc_arena_copy(arena, &(struct dump){ to }, sizeof(struct dump));
}

const struct tc_impl tc_dump_impl = {
	TC_IMPL_HEADER,
	.name = "dump",
	.takes = TC_TAKES_SAMPLES,
	.state_bytes = sizeof(struct dump),
	.begin = begin,
	.sample = sample,
	.report = report,
	.end = end,
};
