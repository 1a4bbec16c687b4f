/* The names that an expression can use on an event: payload fields, and built-ins. */
#include "expr/compile.h"
#include "expr/print_format.h"
#include "machine/sched/event.h"

#define SHORT_TEXT_BYTES 16

static union tc_value run_pid(const struct tc_op *op, const struct tc_event *event,
			      const uint64_t *saved)
{
	return (union tc_value){ .i = tc_machine_task_of(op->world->machine, event)->process->id };
}

static union tc_value run_comm(const struct tc_op *op, const struct tc_event *event,
			       const uint64_t *saved)
{
	return (union tc_value){ .text = tc_machine_task_of(op->world->machine, event)->comm };
}

static union tc_value run_cgroup(const struct tc_op *op, const struct tc_event *event,
				 const uint64_t *saved)
{
	return (union tc_value){ .text = tc_machine_task_of(op->world->machine, event)->cgroup };
}

static union tc_value run_stack(const struct tc_op *op, const struct tc_event *event,
				const uint64_t *saved)
{
	return (union tc_value){ .stack = tc_machine_stack(op->world->machine, event) };
}

static union tc_value run_code(const struct tc_op *op, const struct tc_event *event,
			       const uint64_t *saved)
{
	return (union tc_value){ .stack = tc_machine_code_stack(op->world->machine, event) };
}

static union tc_value run_detail(const struct tc_op *op, const struct tc_event *event,
				 const uint64_t *saved)
{
	union tc_value value;

	memcpy(&value, (const char *)tc_event_detail(event) + op->load.offset, sizeof value);
	return value;
}

static union tc_value run_page_size(const struct tc_op *op, const struct tc_event *event,
				    const uint64_t *saved)
{
	return (union tc_value){ .u = op->world->recording->page_bytes };
}

static union tc_value run_task_state(const struct tc_op *op, const struct tc_event *event,
				     const uint64_t *saved)
{
	static const char *const words[] = { "runnable", "sleeping", "uninterruptible", "stopped",
					     "dead" };
	const union tc_value value = tc_eval(op->operands[0], event, saved);
	const enum tc_task_state state = op->operands[0]->kind == TC_KIND_TEXT
						 ? tc_task_state_named(value.text)
					 : value.u ? TC_TASK_RUNNABLE
						   : TC_TASK_SLEEPING;

	return (union tc_value){ .text = tc_pool_text(op->world->pool, words[state]) };
}

/* Remembered by the field, so that a comparison with it is one look-up. */
static const struct tc_op *compile_task_state(struct tc_expr_world *world,
					      const struct tc_event_type *type)
{
	const struct tc_sched_format format = tc_sched_format_of(type);
	const struct tc_op *field =
		tc_compile_field(world, type, format.named ? format.named : format.preempt);
	const struct tc_op *source =
		format.named ? tc_print_label(world, type, format.named) : field;

	if (!source)
		return tc_op_missing(world, "name(prev_state)");
	return tc_op_memo(
		world,
		tc_op_create(world, (struct tc_op){ TC_OP_CALL, TC_KIND_TEXT, .run = run_task_state,
						    .operands = { source } }),
		&field, 1);
}

#define IN_EVENT(member)                                                                           \
	.offset = offsetof(struct tc_event, member),                                               \
	.size_bytes = sizeof(((struct tc_event *)0)->member)
#define IN_DETAIL(member)                                                                          \
	.run = run_detail, .detail = true, .offset = offsetof(struct tc_detail, member)

static const struct builtin_name {
	const char *name;
	enum tc_kind kind;
	uint32_t needs; /* enum tc_has */
	enum tc_identity identity;
	bool detail, of_switches;
	tc_op_run *run;
	uint32_t offset, size_bytes;
	const char *meaning; /* if it stands for another expression */
} builtins[] = {
	{ "tid", TC_KIND_INT, TC_HAS_TID, TC_IDENTITY_TASK, IN_EVENT(tid) },
	{ "pid", TC_KIND_INT, TC_HAS_TID, TC_IDENTITY_PROCESS, .run = run_pid },
	{ "image", TC_KIND_INT, TC_HAS_TID, TC_IDENTITY_IMAGE, .run = run_pid },
	{ "cpu", TC_KIND_INT, TC_HAS_CPU, TC_IDENTITY_CPU, IN_EVENT(cpu) },
	{ "comm", TC_KIND_TEXT, TC_HAS_TID, .run = run_comm },
	{ "cgroup", TC_KIND_TEXT, TC_HAS_CGROUP, .run = run_cgroup },
	{ "time", TC_KIND_TIME, TC_HAS_TIME, IN_EVENT(time_ns) },
	{ "position", TC_KIND_UINT, IN_EVENT(position) },
	{ "page_size", TC_KIND_BYTES, .run = run_page_size },
	{ "period", TC_KIND_INT, IN_DETAIL(period) },
	{ "stream_id", TC_KIND_UINT, TC_HAS_STREAM_ID, IN_DETAIL(stream_id) },
	{ "ip", TC_KIND_HEX, TC_HAS_IP, IN_DETAIL(ip) },
	{ "addr", TC_KIND_HEX, TC_HAS_ADDR, IN_DETAIL(addr) },
	{ "weight", TC_KIND_INT, TC_HAS_WEIGHT, IN_DETAIL(weight) },
	{ "data_src", TC_KIND_HEX, TC_HAS_DATA_SOURCE, IN_DETAIL(data_source) },
	{ "stack", TC_KIND_STACK, .run = run_stack, .detail = true },
	{ "code", TC_KIND_STACK, .run = run_code, .detail = true },
	{ "task_state", .of_switches = true },
	{ "site", .meaning = "first(caller(call_site), outside(_stack, ''))" },
	{ "symbol", .needs = TC_HAS_IP, .meaning = "sym(_ip)" },
	{ "cacheline", .needs = TC_HAS_ADDR, .meaning = "_addr & ~63" },
	{ "page", .needs = TC_HAS_ADDR, .meaning = "_addr & -_page_size" },
	{ "mapping", .needs = TC_HAS_ADDR, .meaning = "mapping(_addr)" },
};

static bool available(const struct builtin_name *builtin, const struct tc_event_type *type)
{
	if (builtin->of_switches) {
		const enum tc_sched_kind kind = tc_sched_format_of(type).kind;

		return kind == TC_SCHED_SWITCH || kind == TC_SCHED_SWITCH_RECORD;
	}
	return (type->has & builtin->needs) == builtin->needs;
}

static const struct builtin_name *find_builtin(const struct tc_event_type *type, const char *name)
{
	for (size_t i = 0; i < TC_COUNT_OF(builtins); i++)
		if (strcmp(builtins[i].name, name + (*name == '_')) == 0)
			return available(&builtins[i], type) ? &builtins[i] : NULL;
	return NULL;
}

/* A payload field hides a built-in, but "_pid" and the like always reach the built-in. */
static const struct tc_field *find_field(const struct tc_event_type *type, const char *name)
{
	return *name == '_' && find_builtin(type, name) ? NULL : tc_type_field(type, name);
}

bool tc_type_has_name(const struct tc_event_type *type, const char *name)
{
	return tc_type_field(type, name) || find_builtin(type, name);
}

void tc_type_offer_names(const struct tc_event_type *type, struct tc_nearest *nearest)
{
	for (uint32_t i = 0; i < type->field_count; i++)
		tc_nearest_offer(nearest, type->fields[i].name);
	for (size_t i = 0; i < TC_COUNT_OF(builtins); i++)
		if (available(&builtins[i], type))
			tc_nearest_offer(nearest, builtins[i].name);
}

bool tc_field_is_common(const struct tc_field *field)
{
	return tc_starts_with(field->name, "common_");
}

char *tc_type_list_fields(const struct tc_event_type *type, const struct tc_event_type *other)
{
	char *list = tc_alloc(1, 1);

	for (uint32_t i = 0; i < type->field_count; i++) {
		const struct tc_field *field = &type->fields[i];

		if (!tc_field_is_common(field) && (!other || tc_type_field(other, field->name)))
			tc_append(&list, "%s%s", *list ? " " : "", field->name);
	}
	return list;
}

static struct tc_error *compile_builtin(const struct tc_scope *scope,
					const struct builtin_name *builtin,
					const struct tc_op **out)
{
	struct tc_expr_world *world = scope->world;
	const struct tc_node *meaning = NULL;
	struct tc_op *op;

	if (builtin->of_switches) {
		*out = compile_task_state(world, scope->type);
		return NULL;
	}
	if (builtin->meaning) {
		TC_TRY(tc_parse(builtin->meaning, TC_DIALECT_USER, &world->arena, &meaning));
		return tc_compile(&(struct tc_scope){ world, scope->type, scope->detail }, meaning,
				  out);
	}
	if (builtin->run == run_cgroup)
		tc_machine_track_cgroups(world->machine);
	if (builtin->detail && scope->detail && !scope->detail->settled)
		scope->detail->wanted = true;
	if (builtin->detail && !(scope->detail && scope->detail->wanted))
		return NULL;
	if (builtin->run)
		op = tc_op_create(world, (struct tc_op){ TC_OP_CALL,
							 builtin->kind,
							 { .offset = builtin->offset },
							 builtin->run });
	else
		op = tc_op_load(world, builtin->kind, builtin->offset, builtin->size_bytes, true);
	op->identity = builtin->identity;
	*out = op;
	return NULL;
}

static TC_COLD const char *cache_text(struct tc_expr_world *world, struct tc_cached_text *cached,
				      uint64_t head, uint64_t tail)
{
	*cached = (struct tc_cached_text){ { head, tail } };
	return cached->text = tc_pool_bytes(world->pool, cached->words, sizeof cached->words);
}

TC_INLINE const char *short_text(struct tc_expr_world *world, const void *bytes)
{
	uint64_t head, tail;

	memcpy(&head, bytes, sizeof head);
	memcpy(&tail, (const char *)bytes + sizeof head, sizeof tail);
	struct tc_cached_text *cached =
		&world->texts[((head + 3 * tail) * 0x9e3779b97f4a7c15U >> 54) %
			      TC_TEXT_CACHE_SLOTS];

	return tc_likely(cached->words[0] == head && cached->words[1] == tail && cached->text)
		       ? cached->text
		       : cache_text(world, cached, head, tail);
}

static union tc_value run_comm_field(const struct tc_op *op, const struct tc_event *event,
				     const uint64_t *saved)
{
	return (union tc_value){ .text = short_text(op->world, event->payload + op->load.offset) };
}

static union tc_value run_chars(const struct tc_op *op, const struct tc_event *event,
				const uint64_t *saved)
{
	uint32_t size_bytes;
	const unsigned char *bytes = tc_field_bytes(op->data, event, &size_bytes);
	uint64_t words[2] = { 0 };

	if (size_bytes > sizeof words)
		return (union tc_value){ .text = tc_pool_bytes(op->world->pool, bytes,
							       size_bytes) };
	memcpy(words, bytes, size_bytes);
	return (union tc_value){ .text = short_text(op->world, words) };
}

static union tc_value run_array(const struct tc_op *op, const struct tc_event *event,
				const uint64_t *saved)
{
	const struct tc_field *field = op->data;
	uint32_t size_bytes;

	tc_field_bytes(field, event, &size_bytes);
	const uint32_t count = size_bytes / TC_MAX(field->element_bytes, 1);
	TC_FREED char *text = tc_alloc(count, sizeof " -9223372036854775808");
	char *end = text;

	for (uint32_t i = 0; i < count; i++)
		end += sprintf(end, "%s%" PRId64, i ? " " : "", tc_field_number(field, event, i));
	return (union tc_value){ .text = tc_pool_text(op->world->pool, text) };
}

static union tc_value run_element(const struct tc_op *op, const struct tc_event *event,
				  const uint64_t *saved)
{
	return (union tc_value){ .i = tc_field_number(op->data, event,
						      tc_eval(op->operands[0], event, saved).u) };
}

static enum tc_kind number_kind(const struct tc_field *field, uint32_t size_bytes, bool hex)
{
	if (hex || strchr(field->c_type, '*'))
		return TC_KIND_HEX;
	return size_bytes == 8 && !field->is_signed ? TC_KIND_UINT : TC_KIND_INT;
}

static const struct tc_op *compile_number(struct tc_expr_world *world,
					  const struct tc_event_type *type,
					  const struct tc_field *field)
{
	/* A system call's argument fills a register, whose upper half an int does not define. */
	const bool is_pid = strcmp(field->c_type, "pid_t") == 0;
	const bool is_int = is_pid || strcmp(field->c_type, "int") == 0;
	const bool halved =
		field->size_bytes == 8 && (is_int || strcmp(field->c_type, "unsigned int") == 0);
	const bool argument = tc_starts_with(type->name, "syscalls:");
	const bool hex =
		!argument && !field->is_signed && tc_print_style(type, field) != TC_PRINT_DECIMAL;
	const uint32_t size_bytes = halved ? 4 : field->size_bytes;
	const uint32_t skip = halved && __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 4 : 0;
	struct tc_op *op = tc_op_load(world, number_kind(field, size_bytes, hex),
				      offsetof(struct tc_event, payload) + field->offset + skip,
				      size_bytes, field->is_signed || is_int);

	if (is_pid || strcmp(field->name, "common_pid") == 0)
		op->identity = TC_IDENTITY_TASK;
	return op;
}

const struct tc_op *tc_compile_field(struct tc_expr_world *world, const struct tc_event_type *type,
				     const struct tc_field *field)
{
	const bool is_comm =
		field->place == TC_PLACE_FIXED && field->size_bytes == SHORT_TEXT_BYTES;
	tc_op_run *run = run_array;

	switch (field->layout) {
	case TC_FIELD_NUMBER:
		return compile_number(world, type, field);
	case TC_FIELD_VALUE:
		return tc_op_load(world, field->kind,
				  offsetof(struct tc_event, payload) + field->offset, 8, false);
	case TC_FIELD_CHARS:
		run = is_comm ? run_comm_field : run_chars;
		break;
	case TC_FIELD_ARRAY:
		break;
	}
	const struct tc_op *address = tc_print_address(world, type, field);

	if (address)
		return address;
	return tc_op_create(world, (struct tc_op){ TC_OP_CALL,
						   TC_KIND_TEXT,
						   { .offset = field->offset },
						   run,
						   .data = field });
}

static struct tc_error *compile_element(const struct tc_scope *scope, const struct tc_node *node,
					const struct tc_field *field, const struct tc_op **out)
{
	if (!field || (field->layout != TC_FIELD_ARRAY && field->layout != TC_FIELD_CHARS))
		return tc_fail_usage("'%s' is not an array", node->text);
	const uint32_t width = TC_MAX(field->element_bytes, 1);
	const enum tc_kind kind = number_kind(field, width, false);

	TC_TRY(tc_compile(scope, node->operands[0], out));
	const struct tc_op *index = *out;

	if (tc_op_is_missing(index))
		return NULL;
	if (!tc_kind_is_number(index->kind))
		return tc_fail_usage("the index into '%s' is not a number", node->text);
	if (!tc_op_is_constant(index) || field->place != TC_PLACE_FIXED) {
		*out = tc_op_create(scope->world,
				    (struct tc_op){ TC_OP_CALL, kind, .run = run_element,
						    .operands = { index }, .data = field });
		return NULL;
	}
	if (index->load.bias >= field->size_bytes / width)
		return tc_fail_usage("'%s' has only %u elements", node->text,
				     field->size_bytes / width);
	*out = tc_op_load(scope->world, kind,
			  offsetof(struct tc_event, payload) + field->offset +
				  (uint32_t)index->load.bias * width,
			  width, field->is_signed);
	return NULL;
}

struct tc_error *tc_compile_name(const struct tc_scope *scope, const struct tc_node *name,
				 const struct tc_op **out)
{
	*out = tc_op_missing(scope->world, name->text);
	if (!scope->type || !tc_type_has_name(scope->type, name->text))
		return NULL;
	const struct tc_field *field = find_field(scope->type, name->text);

	if (name->type == TC_NODE_ELEMENT)
		return compile_element(scope, name, field, out);
	if (!field)
		return compile_builtin(scope, find_builtin(scope->type, name->text), out);
	*out = tc_compile_field(scope->world, scope->type, field);
	return NULL;
}
