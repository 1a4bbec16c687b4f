#include "inspect/event_line.h"

#include "base/number.h"

#define COMM_COLUMNS 16
#define TID_COLUMNS 7

struct text_run {
	const char *bytes;
	size_t size_bytes;
};

struct line_field {
	struct tc_shown_field shown;
	struct text_run lead;	     /* what comes before the value, escaped already */
	size_t column, label_column; /* of CSV */
};

struct tc_line_type {
	const struct tc_event_type *type;
	struct text_run name;
	struct line_field *fields;
	size_t field_count;
	bool counters;
};

static const char *const fixed_columns[] = { "time_ns", "wall_time", "cpu",   "pid",
					     "tid",	"comm",	     "event", "stack" };

void tc_line_maker_deinit(struct tc_line_maker *maker)
{
	free(maker->types.at);
	free(maker->columns.at);
}

static void write_text(const struct tc_line_maker *maker, const char *text, struct tc_writer *out)
{
	if (maker->format == TC_LINE_TEXT)
		tc_write_escaped(out, text, maker->text_escape);
	else if (maker->format == TC_LINE_JSON)
		tc_write_json_text(out, text);
	else
		tc_write_csv_text(out, text);
}

static struct text_run make_piece(const struct tc_line_maker *maker, const char *before,
				  const char *name, const char *after)
{
	TC_DEFER(tc_writer_deinit) struct tc_writer out = { 0 };

	tc_write(&out, before);
	write_text(maker, name, &out);
	tc_write(&out, after);
	return (struct text_run){ tc_arena_format(&maker->world->arena, "%s", tc_writer_text(&out)),
				  tc_writer_held_bytes(&out) };
}

/* Fields of one name share a column. */
static size_t column_for(struct tc_line_maker *maker, const char *name, const char *suffix)
{
	const char *prefix = "";
	size_t at = 0;

	for (size_t i = 0; !*suffix && i < TC_COUNT_OF(fixed_columns); i++)
		if (strcmp(fixed_columns[i], name) == 0)
			prefix = "field_";
	name = tc_pool_format(maker->world->pool, "%s%s%s", prefix, name, suffix);
	while (at < maker->columns.count && maker->columns.at[at] != name)
		at++;
	if (at == maker->columns.count)
		tc_vec_push(&maker->columns, name);
	return at;
}

void tc_line_maker_add(struct tc_line_maker *maker, const struct tc_scope *scope)
{
	const struct tc_description description = tc_describe_type(scope);
	const bool json = maker->format == TC_LINE_JSON;
	struct tc_arena *arena = &maker->world->arena;
	struct tc_line_type *type = TC_NEW(arena, struct tc_line_type);

	*type = (struct tc_line_type){
		scope->type,
		make_piece(maker, "", scope->type->name, ""),
		tc_arena_alloc(arena, description.count * sizeof *type->fields),
		description.count,
		scope->type->has & TC_HAS_COUNTERS && maker->format != TC_LINE_CSV,
	};
	scope->detail->wanted |= type->counters || maker->stacks;
	for (size_t i = 0; i < description.count; i++) {
		struct line_field *field = &type->fields[i];

		field->shown = description.fields[i];
		field->lead =
			make_piece(maker, json ? "," : " ", field->shown.name, json ? ":" : "=");
		if (maker->format != TC_LINE_CSV)
			continue;
		field->column = column_for(maker, field->shown.name, "");
		field->label_column = field->shown.label
					      ? column_for(maker, field->shown.name, "_name")
					      : SIZE_MAX;
	}
	tc_vec_reserve(&maker->types, scope->type->index + 1U);
	maker->types.at[scope->type->index] = type;
}

void tc_write_csv_heading(const struct tc_line_maker *maker, struct tc_writer *out)
{
	for (size_t i = 0; i < TC_COUNT_OF(fixed_columns); i++)
		tc_write_format(out, "%s%s", i ? "," : "", fixed_columns[i]);
	tc_vec_for(column, &maker->columns)
		tc_write_csv_field(out, TC_KIND_TEXT, (union tc_value){ .text = *column });
	tc_write_char(out, '\n');
}

static void write_piece(struct text_run piece, struct tc_writer *out)
{
	tc_write_bytes(out, piece.bytes, piece.size_bytes);
}

static void write_nanoseconds(uint64_t time_ns, struct tc_writer *out)
{
	char *at = tc_writer_reserve(out, TC_NUMBER_BYTES);

	*at++ = '.';
	tc_writer_advance(out, tc_put_digits(at, time_ns % TC_NS_PER_SECOND, 9));
}

static void write_wall_time(struct tc_line_maker *maker, uint64_t time_ns, struct tc_writer *out)
{
	const uint64_t wall_ns = time_ns + (uint64_t)maker->world->recording->wall_offset_ns;
	const time_t second = (time_t)(wall_ns / TC_NS_PER_SECOND);
	struct tm parts;

	if (second != maker->wall_second || !*maker->wall_text)
		strftime(maker->wall_text, sizeof maker->wall_text, "%FT%T",
			 gmtime_r(&second, &parts));
	maker->wall_second = second;
	tc_write(out, maker->wall_text);
	write_nanoseconds(wall_ns, out);
	tc_write_char(out, 'Z');
}

/* Only text shows numbers in hex: a word of an array may be a pointer as well as a count. */
static void write_array(const struct tc_line_maker *maker, const struct tc_field *field,
			const struct tc_event *event, struct tc_writer *out)
{
	const bool csv = maker->format == TC_LINE_CSV;
	uint32_t size_bytes;

	tc_field_bytes(field, event, &size_bytes);
	tc_write_char(out, '[');
	for (uint32_t i = 0; i < size_bytes / TC_MAX(field->element_bytes, 1); i++) {
		const int64_t value = tc_field_number(field, event, i);

		if (i)
			tc_write_char(out, csv ? ' ' : ',');
		if (field->is_signed)
			tc_write_i64(out, value);
		else if (maker->format == TC_LINE_TEXT && (uint64_t)value > 9)
			tc_write_hex(out, (uint64_t)value);
		else
			tc_write_u64(out, (uint64_t)value);
	}
	tc_write_char(out, ']');
}

/* Strings are written from the payload, since the pool would keep every one that it saw. */
static void write_chars(const struct tc_line_maker *maker, const struct tc_field *field,
			const struct tc_event *event, struct tc_writer *out)
{
	uint32_t size_bytes;
	const char *bytes = (const char *)tc_field_bytes(field, event, &size_bytes);

	if (maker->format == TC_LINE_TEXT) {
		tc_write_escaped_bytes(out, bytes, size_bytes, maker->text_escape);
		return;
	}
	char text[UINT16_MAX + 1];

	*(char *)mempcpy(text, bytes, size_bytes) = 0;
	write_text(maker, text, out);
}

TC_INLINE void write_value(const struct tc_line_maker *maker, const struct tc_shown_field *field,
			   const struct tc_event *event, struct tc_writer *out)
{
	const enum tc_field_layout layout = field->source ? field->source->layout : TC_FIELD_NUMBER;
	const enum tc_kind kind = field->value->kind;

	if (layout == TC_FIELD_ARRAY)
		write_array(maker, field->source, event, out);
	else if (layout == TC_FIELD_CHARS)
		write_chars(maker, field->source, event, out);
	else if (kind == TC_KIND_INT)
		tc_write_i64(out, tc_eval(field->value, event, NULL).i);
	else if (maker->format == TC_LINE_JSON)
		tc_write_json_value(out, kind, tc_eval(field->value, event, NULL));
	else
		tc_write_csv_value(out, kind, tc_eval(field->value, event, NULL));
}

/* NULL if the value has no name. */
static const char *label_of(const struct tc_shown_field *field, const struct tc_event *event)
{
	const char *label = field->label ? tc_eval(field->label, event, NULL).text : "";

	return tc_label_adds_something(label) ? label : NULL;
}

/* The values that were read with the sample, as in a group with :S. */
static void write_counters(const struct tc_line_maker *maker, const struct tc_event *event,
			   struct tc_writer *out)
{
	const struct tc_recording *recording = maker->world->recording;
	const struct tc_detail *detail = tc_event_detail(event);
	const bool json = maker->format == TC_LINE_JSON;

	for (uint32_t i = 0; i < detail->counter_count; i++) {
		const uint16_t index = detail->counters[i].type_index;

		tc_write(out, !json ? " read:" : i ? "," : "");
		write_text(maker,
			   index < recording->type_count ? recording->types[index]->name
							 : "unknown",
			   out);
		tc_write_char(out, json ? ':' : '=');
		tc_write_u64(out, detail->counters[i].value);
	}
}

static void pad_to(size_t columns, size_t used, struct tc_writer *out)
{
	char *at = tc_writer_reserve(out, COMM_COLUMNS);

	memset(at, ' ', COMM_COLUMNS);
	tc_writer_advance(out, at + (used < columns ? columns - used : 0));
}

static void write_text_line(struct tc_line_maker *maker, const struct tc_line_type *type,
			    const struct tc_task *task, const struct tc_event *event,
			    struct tc_writer *out)
{
	char tid[TC_NUMBER_BYTES];
	const size_t tid_bytes = (size_t)(tc_put_i64(tid, event->tid) - tid);

	pad_to(COMM_COLUMNS, strlen(task->comm), out);
	tc_write_escaped(out, task->comm, maker->text_escape);
	pad_to(TID_COLUMNS + 1, TC_MIN(tid_bytes, TID_COLUMNS), out);
	tc_write_bytes(out, tid, tid_bytes);
	if (event->cpu >= 0) {
		tc_write(out, event->cpu < 10 ? " [00" : event->cpu < 100 ? " [0" : " [");
		tc_write_i64(out, event->cpu);
		tc_write_char(out, ']');
	}
	tc_write_char(out, ' ');
	if (type->type->has & TC_HAS_TIME) {
		tc_write_u64(out, event->time_ns / TC_NS_PER_SECOND);
		write_nanoseconds(event->time_ns, out);
		tc_write_char(out, ' ');
		if (maker->world->recording->has_wall_clock) {
			write_wall_time(maker, event->time_ns, out);
			tc_write_char(out, ' ');
		}
	}
	write_piece(type->name, out);
	tc_write_char(out, ':');
	for (const struct line_field *field = type->fields;
	     field < type->fields + type->field_count; field++) {
		const char *label = label_of(&field->shown, event);

		write_piece(field->lead, out);
		write_value(maker, &field->shown, event, out);
		if (label) {
			tc_write_char(out, '(');
			tc_write_escaped(out, label, maker->text_escape);
			tc_write_char(out, ')');
		}
	}
	if (type->counters)
		write_counters(maker, event, out);
	const struct tc_stack *stack =
		maker->stacks ? tc_machine_stack(maker->world->machine, event) : NULL;

	for (uint32_t i = 0; stack && i < stack->depth; i++) {
		tc_write(out, "\n\t");
		tc_write_escaped(out, tc_stack_frame(stack, i), maker->text_escape);
	}
}

/* Without the comma that leads a member, if it is the first. */
static void write_member(struct text_run lead, bool first, struct tc_writer *out)
{
	tc_write_bytes(out, lead.bytes + first, lead.size_bytes - first);
}

static void write_json_fields(const struct tc_line_maker *maker, const struct tc_line_type *type,
			      const struct tc_event *event, struct tc_writer *out)
{
	bool named = false;

	tc_write(out, ",\"fields\":{");
	for (size_t i = 0; i < type->field_count; i++) {
		write_member(type->fields[i].lead, i == 0, out);
		write_value(maker, &type->fields[i].shown, event, out);
	}
	for (size_t i = 0; i < type->field_count; i++) {
		const char *label = label_of(&type->fields[i].shown, event);

		if (!label)
			continue;
		if (!named)
			tc_write(out, "},\"names\":{");
		write_member(type->fields[i].lead, !named, out);
		tc_write_json_text(out, label);
		named = true;
	}
	if (type->counters) {
		tc_write(out, "},\"counters\":{");
		write_counters(maker, event, out);
	}
	tc_write_char(out, '}');
}

static void write_json_line(struct tc_line_maker *maker, const struct tc_line_type *type,
			    const struct tc_task *task, const struct tc_event *event,
			    struct tc_writer *out)
{
	tc_write(out, "{\"time_ns\":");
	tc_write_u64(out, event->time_ns);
	if (maker->world->recording->has_wall_clock) {
		tc_write(out, ",\"wall_time\":\"");
		write_wall_time(maker, event->time_ns, out);
		tc_write_char(out, '"');
	}
	tc_write(out, ",\"cpu\":");
	tc_write_i64(out, event->cpu);
	tc_write(out, ",\"pid\":");
	tc_write_i64(out, task->process->id);
	tc_write(out, ",\"tid\":");
	tc_write_i64(out, event->tid);
	tc_write(out, ",\"comm\":");
	tc_write_json_text(out, task->comm);
	tc_write(out, ",\"event\":");
	write_piece(type->name, out);
	write_json_fields(maker, type, event, out);
	if (maker->stacks) {
		tc_write(out, ",\"stack\":");
		tc_write_json_value(out, TC_KIND_STACK,
				    (union tc_value){ .stack = tc_machine_stack(
							      maker->world->machine, event) });
	}
	tc_write_char(out, '}');
}

static void write_csv_cell(const struct tc_line_maker *maker, const struct tc_line_type *type,
			   size_t column, const struct tc_event *event, struct tc_writer *out)
{
	for (const struct line_field *field = type->fields;
	     field < type->fields + type->field_count; field++) {
		if (field->column == column) {
			write_value(maker, &field->shown, event, out);
			return;
		}
		const char *label =
			field->label_column == column ? label_of(&field->shown, event) : NULL;

		if (label) {
			tc_write_csv_text(out, label);
			return;
		}
	}
}

static void write_csv_line(struct tc_line_maker *maker, const struct tc_line_type *type,
			   const struct tc_task *task, const struct tc_event *event,
			   struct tc_writer *out)
{
	const int32_t ids[] = { event->cpu, task->process->id, event->tid };

	tc_write_u64(out, event->time_ns);
	tc_write_char(out, ',');
	if (maker->world->recording->has_wall_clock)
		write_wall_time(maker, event->time_ns, out);
	for (size_t i = 0; i < TC_COUNT_OF(ids); i++)
		tc_write_csv_field(out, TC_KIND_INT, (union tc_value){ .i = ids[i] });
	tc_write_char(out, ',');
	tc_write_csv_text(out, task->comm);
	tc_write_char(out, ',');
	write_piece(type->name, out);
	tc_write_char(out, ',');
	if (maker->stacks)
		tc_write_csv_value(out, TC_KIND_STACK,
				   (union tc_value){ .stack = tc_machine_stack(
							     maker->world->machine, event) });
	for (size_t column = 0; column < maker->columns.count; column++) {
		tc_write_char(out, ',');
		write_csv_cell(maker, type, column, event, out);
	}
}

void tc_write_event_line(struct tc_line_maker *maker, const struct tc_event *event,
			 struct tc_writer *out)
{
	const struct tc_line_type *type = maker->types.at[event->type_index];
	const struct tc_task *task = tc_machine_task_of(maker->world->machine, event);

	if (maker->format == TC_LINE_TEXT)
		write_text_line(maker, type, task, event, out);
	else if (maker->format == TC_LINE_JSON)
		write_json_line(maker, type, task, event, out);
	else
		write_csv_line(maker, type, task, event, out);
	tc_write_char(out, '\n');
}
