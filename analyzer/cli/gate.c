#include "cli/gate.h"

#include "expr/compile.h"
#include "render/words.h"

#define MOST_NAMED_ROWS 20
#define MOST_NAMED_FRAMES 3

/* A name that the condition reads, and its value for the row at hand. */
struct input {
	const char *name;
	enum tc_kind kind;
	size_t column; /* TC_NO_COLUMN for what is the same in every row */
	union tc_value value;
};

/* One condition, compiled for one table. */
struct gate {
	const struct tc_result *result;
	const struct tc_table *table;
	TC_VEC(struct input *) inputs;
	const struct tc_op *op;
	bool reads_rows;
};

static void gate_deinit(struct gate *gate)
{
	free(gate->inputs.at);
}

static const struct tc_table_fact *find_fact(const struct tc_table *table, const char *name)
{
	const struct tc_table_fact *fact = tc_table_fact(table, name);

	return fact ? fact : tc_table_fact(table, tc_pool_format(table->pool, "%s_ns", name));
}

static const char *const result_names[] = { "table", "recordings", "lost", "span", "span_ns" };

static bool find_input(const struct gate *gate, struct input *input)
{
	const struct tc_provenance *trace = &gate->result->trace;
	const struct tc_table *table = gate->table;
	const struct tc_table_fact *fact = find_fact(table, input->name);
	const struct input of_result[TC_COUNT_OF(result_names)] = {
		{ .kind = TC_KIND_TEXT, .value.text = table->name },
		{ .kind = TC_KIND_COUNT, .value.u = trace->recordings },
		{ .kind = TC_KIND_COUNT, .value.u = trace->lost },
		{ .kind = TC_KIND_DURATION, .value.i = trace->span_ns },
		{ .kind = TC_KIND_DURATION, .value.i = trace->span_ns },
	};

	input->column = tc_table_find_typed(table, input->name);
	if (input->column != TC_NO_COLUMN) {
		const struct tc_column *is = &table->columns.at[input->column].is;

		input->kind = is->labels || tc_kind_is_stack(is->kind) ? TC_KIND_TEXT : is->kind;
		return true;
	}
	if (fact) {
		input->kind = fact->is.kind;
		input->value.i = fact->value;
		return true;
	}
	for (size_t i = 0; i < TC_COUNT_OF(result_names); i++) {
		if (strcmp(input->name, result_names[i]) == 0) {
			input->kind = of_result[i].kind;
			input->value = of_result[i].value;
			return true;
		}
	}
	return false;
}

/* "share > 5" would ask for 5 parts in a million, and "bytes > 5ms" is a slip. */
static struct tc_error *check_unit(const struct gate *gate, const struct tc_node *name,
				   const struct tc_node *number)
{
	struct input input = { name->text };

	if (name->type != TC_NODE_NAME || number->type != TC_NODE_NUMBER || !number->number ||
	    !find_input(gate, &input))
		return NULL;
	if (input.kind == TC_KIND_SHARE && number->kind != TC_KIND_SHARE &&
	    !strstr(name->text, "_ppm"))
		return tc_fail_usage("'%s' is a share: compare it with one such as 5%%",
				     name->text);
	if ((number->kind == TC_KIND_SHARE && input.kind != TC_KIND_SHARE) ||
	    (number->kind == TC_KIND_BYTES && input.kind == TC_KIND_DURATION) ||
	    (number->kind == TC_KIND_DURATION &&
	     (input.kind == TC_KIND_BYTES || input.kind == TC_KIND_COUNT)))
		return tc_fail_usage("'%s' is in another unit (%s) than the number (%s)",
				     name->text, tc_kind_names[input.kind],
				     tc_kind_names[number->kind]);
	return NULL;
}

/* After "--by max", "max > 5ms" would compare the key, and pass whatever the latencies are. */
static struct tc_error *check_one_meaning(const struct tc_table *table, const struct input *input)
{
	const size_t other = tc_table_find_with_unit(table, input->name);

	if (input->column == TC_NO_COLUMN || other == TC_NO_COLUMN || other == input->column ||
	    !tc_kind_is_number(input->kind) ||
	    table->columns.at[input->column].is.role != TC_ROLE_KEY)
		return NULL;
	return tc_fail_usage("'%s' is a group column and also short for '%s'; spell that out, or "
			     "rename the group with --by NAME=EXPR",
			     input->name, table->columns.at[other].is.name);
}

static struct tc_error *compile_name(const struct tc_scope *scope, const struct tc_node *node,
				     const struct tc_op **out)
{
	struct gate *gate = *(struct gate *const *)scope->context;

	if (node->type == TC_NODE_BINARY && node->operation >= TC_EQUAL &&
	    node->operation <= TC_GREATER_OR_EQUAL) {
		TC_TRY(check_unit(gate, node->operands[0], node->operands[1]));
		return check_unit(gate, node->operands[1], node->operands[0]);
	}
	if (node->type == TC_NODE_CALL || node->type == TC_NODE_ELEMENT || node->side)
		return tc_fail_usage("a gate reads columns and facts by their plain names, and has "
				     "no functions");
	if (node->type != TC_NODE_NAME)
		return NULL;
	struct input *input = TC_NEW(&scope->world->arena, struct input);

	input->name = node->text;
	if (!find_input(gate, input)) {
		*out = tc_op_missing(scope->world, node->text);
		return NULL;
	}
	if (input->kind == TC_KIND_HIST)
		return tc_fail_usage("'%s' is not one number; try p99 or max", node->text);
	TC_TRY(check_one_meaning(gate->table, input));
	gate->reads_rows |= input->column != TC_NO_COLUMN;
	tc_vec_push(&gate->inputs, input);
	*out = tc_op_variable(scope->world, input->kind, &input->value.u);
	return NULL;
}

static bool holds(const struct gate *gate, const union tc_value *row)
{
	const struct tc_table *table = gate->table;

	tc_vec_for(each, &gate->inputs) {
		struct input *input = *each;

		if (input->column == TC_NO_COLUMN)
			continue;
		if (input->kind == TC_KIND_TEXT)
			input->value.text = tc_pool_text(table->pool,
							 tc_table_human(table, row, input->column));
		else
			input->value = tc_table_cell(table, row, input->column);
	}
	return tc_eval(gate->op, &(struct tc_event){ 0 }, NULL).u;
}

static void append_key(char **line, const struct tc_table *table, const union tc_value *row,
		       size_t column)
{
	const struct tc_column *is = &table->columns.at[column].is;
	union tc_value cell = tc_table_cell(table, row, column);

	if (is->kind != TC_KIND_STACK || cell.stack->depth <= MOST_NAMED_FRAMES) {
		tc_append(line, " %s=%s", is->name, tc_table_human(table, row, column));
		return;
	}
	cell.stack = tc_pool_stack(table->pool, cell.stack->frames, MOST_NAMED_FRAMES);
	tc_append(line, " %s=%s < ...", is->name, tc_pool_human(table->pool, is->kind, cell));
}

/* The row by its keys, or the table for NULL, and the numbers that the condition read. */
static void name_row(const struct gate *gate, const union tc_value *row, char **report)
{
	const struct tc_table *table = gate->table;
	TC_FREED char *line = tc_format("%s", table->name);
	const char *between = ":";

	for (size_t i = 0; row && i < table->columns.count; i++)
		if (table->columns.at[i].is.role == TC_ROLE_KEY)
			append_key(&line, table, row, i);
	tc_vec_for(each, &gate->inputs) {
		const struct input *input = *each;
		bool wanted = input->kind != TC_KIND_TEXT;

		for (struct input *const *other = gate->inputs.at; other < each; other++)
			wanted &= strcmp((*other)->name, input->name) != 0;
		if (!wanted)
			continue;
		tc_append(&line, "%s %s is %s", between, input->name,
			  tc_pool_human(table->pool, input->kind, input->value));
		between = ",";
	}
	/* A name from a recording must not start a line of its own. */
	for (char *at = line; (at = strchr(at, '\n'));)
		*at = ' ';
	tc_append(report, "\n  %s", line);
}

int64_t tc_table_selected_starts(const struct tc_table *table)
{
	const struct tc_table_fact *starts = tc_table_fact(table, "starts");
	const struct tc_table_fact *unselected = tc_table_fact(table, "unselected");

	if (!starts)
		return -1;
	/* Samples are counted after the selection, and starts before it. */
	const int64_t left_out =
		unselected && tc_table_fact(table, "ends") ? TC_MAX(unselected->value, 0) : 0;

	return starts->value > left_out ? starts->value - left_out : 0;
}

bool tc_table_measured_nothing(const struct tc_table *table)
{
	tc_vec_for(column, &table->columns)
		if (column->is.role == TC_ROLE_PERCENTILE_OF)
			return !table->rows.count;
	return false;
}

static bool any_saw_starts(const struct tc_result *result)
{
	tc_vec_for(table, &result->tables)
		if (tc_table_selected_starts(*table) > 0)
			return true;
	return false;
}

/* Why the table proves nothing, or NULL. No leaks is an answer; no latencies is not. */
static const char *blindness(const struct gate *gate)
{
	const struct tc_table *table = gate->table;
	const struct tc_table_fact *unselected = tc_table_fact(table, "unselected");
	const int64_t starts = tc_table_selected_starts(table);

	if (!starts)
		return unselected && unselected->value ? "the selection matched nothing"
						       : "the analysis saw no starts";
	if (table->rows.count || !gate->reads_rows)
		return NULL;
	if (starts < 0 && !any_saw_starts(gate->result))
		return "the table is empty";
	return tc_table_measured_nothing(table) ? "no start found its end, so nothing was measured"
						: NULL;
}

static void judge_table(const struct gate *gate, char **report)
{
	const struct tc_table *table = gate->table;
	const char *blind = blindness(gate);
	size_t held = 0;

	if (!gate->reads_rows && holds(gate, NULL))
		name_row(gate, NULL, report);
	for (size_t i = 0; gate->reads_rows && i < table->rows.count; i++)
		if (holds(gate, table->rows.at[i]) && held++ < MOST_NAMED_ROWS)
			name_row(gate, table->rows.at[i], report);
	if (held > MOST_NAMED_ROWS)
		tc_append(report, "\n  %s: ...and %s", table->name,
			  tc_words_count(table->pool, held - MOST_NAMED_ROWS, "more row"));
	if (blind)
		tc_append(report, "\n  %s: %s", table->name, blind);
}

/* The error for the first name in the tree that no table has, if there is one. */
static struct tc_error *check_names(const struct tc_result *result, const struct tc_node *node)
{
	struct tc_nearest nearest = { .word = node->text };

	for (uint32_t i = 0; i < node->operand_count; i++)
		TC_TRY(check_names(result, node->operands[i]));
	if (node->type != TC_NODE_NAME)
		return NULL;
	tc_vec_for(table, &result->tables) {
		if (find_input(&(struct gate){ .result = result, .table = *table },
			       &(struct input){ node->text }))
			return NULL;
		tc_vec_for(column, &(*table)->columns)
			tc_table_offer_name(*table, column->is.name, &nearest);
		tc_vec_for(fact, &(*table)->facts)
			tc_table_offer_name(*table, fact->is.name, &nearest);
	}
	for (size_t i = 0; i < TC_COUNT_OF(result_names); i++)
		tc_nearest_offer(&nearest, result_names[i]);
	struct tc_error *err = tc_fail_usage("no column or fact is named '%s'", node->text);

	return tc_table_list_columns(result->tables.at[0], tc_nearest_hint(&nearest, "", err));
}

static struct tc_error *judge(const char *text, const struct tc_result *result,
			      struct tc_expr_world *world, char **report)
{
	const struct tc_node *tree = NULL;
	bool applied = false;

	TC_TRY(tc_parse(text, TC_DIALECT_USER, &world->arena, &tree));
	if (!result->tables.count) {
		tc_append(report, "\n  the result has no tables");
		return NULL;
	}
	tc_vec_for(table, &result->tables) {
		TC_DEFER(gate_deinit) struct gate gate = { result, *table };
		struct gate *const context = &gate;
		const struct tc_scope scope = { world, .hook = compile_name, .context = &context };

		TC_TRY(tc_compile(&scope, tree, &gate.op));
		if (tc_op_is_missing(gate.op))
			continue;
		if (!tc_kind_is_number(gate.op->kind))
			return tc_fail_usage("this is a text, not a condition");
		judge_table(&gate, report);
		applied = true;
	}
	if (applied)
		return NULL;
	TC_TRY(check_names(result, tree));
	return tc_fail_usage("no one table has all of these names");
}

static bool is_gate(const struct tc_arg *arg)
{
	return strcmp(arg->option->name, "fail-if") == 0;
}

struct tc_error *tc_gates_check(const struct tc_args *args)
{
	TC_DEFER(tc_arena_deinit) struct tc_arena arena = { 0 };
	const struct tc_node *tree;

	tc_vec_for(arg, &args->options)
		if (is_gate(arg))
			TC_TRY(tc_error_context(tc_parse(arg->text, TC_DIALECT_USER, &arena, &tree),
						"--fail-if"));
	return NULL;
}

struct tc_error *tc_gates_judge(const struct tc_args *args, const struct tc_result *result,
				struct tc_error **verdict)
{
	TC_FREED char *message = NULL;

	tc_vec_for(arg, &args->options) {
		if (!is_gate(arg))
			continue;
		TC_FREED char *report = NULL;
		struct tc_expr_world world = { .pool = result->pool };
		struct tc_error *err = judge(arg->text, result, &world, &report);

		tc_arena_deinit(&world.arena);
		TC_TRY(tc_error_context(err, "--fail-if '%s'", arg->text));
		if (report)
			tc_append(&message, "%sthe gate '%s' does not pass:%s", message ? "\n" : "",
				  arg->text, report);
	}
	if (message)
		*verdict = tc_error_with_status(tc_fail("%s", message), TC_EXIT_GATE_HELD);
	return NULL;
}
