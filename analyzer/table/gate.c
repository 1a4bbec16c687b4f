#include "table/gate.h"

#include "expr/compile.h"
#include "recipe/recipe.h"
#include "table/words.h"

#include <tracecat/map.h>

#define MOST_NAMED_ROWS 20
#define MOST_NAMED_FRAMES 3
/* Longer than any recording, with room for a condition's arithmetic. */
#define VERY_LONG_NS (INT64_C(1) << 50)

/* A name that the condition reads, and its value for the row at hand. */
struct gate_input {
	const char *name;
	enum tc_kind kind;
	bool is_timing; /* a figure of the row's durations */
	size_t column;	/* TC_NO_COLUMN for what is the same in every row */
	union tc_value value;
};

/* One condition, compiled for one table. */
struct gate {
	const struct tc_result *result;
	const struct tc_table *table;
	TC_VEC(struct gate_input *) inputs;
	const struct tc_op *op;
	bool reads_rows, reads_timings, saw_starts;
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

/* In a comparison, a change as a share follows the difference that it is a share of. */
static bool is_timing(const struct tc_table *table, size_t column)
{
	const struct tc_column *is = &table->columns.at[column].is;

	if (is->is_change && is->kind == TC_KIND_SHARE && column)
		is = &table->columns.at[column - 1].is;
	return is->kind == TC_KIND_DURATION && (is->is_change || !tc_role_is_stored(is->role));
}

static bool find_input(const struct gate *gate, struct gate_input *input)
{
	const struct tc_provenance *trace = &gate->result->trace;
	const struct tc_table *table = gate->table;
	const struct tc_table_fact *fact = find_fact(table, input->name);
	const struct gate_input of_result[TC_COUNT_OF(result_names)] = {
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
		input->is_timing = is_timing(table, input->column);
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
	struct gate_input input = { name->text };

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
static struct tc_error *check_one_meaning(const struct tc_table *table,
					  const struct gate_input *input)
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
	struct gate_input *input = TC_NEW(&scope->world->arena, struct gate_input);

	input->name = node->text;
	if (!find_input(gate, input)) {
		*out = tc_op_missing(scope->world, node->text);
		return NULL;
	}
	if (input->kind == TC_KIND_HIST)
		return tc_fail_usage("'%s' is not one number; try p99 or max", node->text);
	TC_TRY(check_one_meaning(gate->table, input));
	gate->reads_rows |= input->column != TC_NO_COLUMN;
	gate->reads_timings |= input->is_timing;
	tc_vec_push(&gate->inputs, input);
	*out = tc_op_variable(scope->world, input->kind, &input->value.u);
	return NULL;
}

static struct tc_error *compile(struct gate *gate, struct tc_expr_world *world,
				const struct tc_node *tree)
{
	const struct tc_scope scope = { world, .hook = compile_name, .context = &gate };

	return tc_compile(&scope, tree, &gate->op);
}

static bool holds(const struct gate *gate, const union tc_value *row)
{
	const struct tc_table *table = gate->table;

	tc_vec_for(each, &gate->inputs) {
		struct gate_input *input = *each;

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

static bool holds_with_timings(const struct gate *gate, int64_t each_ns)
{
	tc_vec_for(input, &gate->inputs)
		if ((*input)->is_timing)
			(*input)->value.i = each_ns;
	return tc_eval(gate->op, &(struct tc_event){ 0 }, NULL).u;
}

/* For a row whose times may be longer than it says, and so do not satisfy "min < 1us". */
static bool holds_at_least(const struct gate *gate, const union tc_value *row)
{
	return holds(gate, row) &&
	       (!holds_with_timings(gate, 0) || holds_with_timings(gate, VERY_LONG_NS)) &&
	       holds(gate, row);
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
	cell.stack = tc_pool_stack_start(table->pool, cell.stack, MOST_NAMED_FRAMES);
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
		const struct gate_input *input = *each;
		bool wanted = input->kind != TC_KIND_TEXT;

		for (struct gate_input *const *other = gate->inputs.at; other < each; other++)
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

	if (!starts)
		return -1;
	/* Samples are counted after the selection, and starts before it. */
	const int64_t left_out = tc_table_fact(table, "ends")
					 ? TC_MAX(tc_table_fact_value(table, "unselected"), 0)
					 : 0;

	return starts->value > left_out ? starts->value - left_out : 0;
}

bool tc_table_measured_nothing(const struct tc_table *table)
{
	tc_vec_for(column, &table->columns)
		if (column->is.role == TC_ROLE_PERCENTILE_OF)
			return !table->rows.count;
	return false;
}

bool tc_result_saw_starts(const struct tc_result *result)
{
	return tc_vec_any(table, &result->tables, tc_table_selected_starts(*table) > 0);
}

/* Why the table proves nothing, or NULL. Finding no leaks passes; measuring no latency fails. */
static const char *why_inconclusive(const struct gate *gate)
{
	const struct tc_table *table = gate->table;
	const int64_t starts = tc_table_selected_starts(table);

	if (!starts)
		return tc_table_fact_value(table, "unselected") ? "the selection matched nothing"
								: "the analysis saw no starts";
	if (table->rows.count || !gate->reads_rows)
		return NULL;
	if (starts < 0 && !gate->saw_starts)
		return "the table is empty";
	return tc_table_measured_nothing(table) ? "no start found its end, so nothing was measured"
						: NULL;
}

/* The age of an open start says nothing of a --value, or of a recipe's. */
static bool measures_elapsed_time(const struct tc_table *table)
{
	TC_AUTO(tc_recipe) struct tc_recipe *recipe = NULL;

	if (tc_recipe_is_builtin(table->name))
		tc_error_destroy(tc_recipe_load(table->name, &recipe));
	return !(recipe && recipe->value) && !(table->method && strstr(table->method, "--value"));
}

const char *const tc_unfinished_facts[] = { "oldest_open_ns", "longest_across_loss_ns",
					    "longest_skewed_ns", NULL };

/* Plugins and earlier releases tell only how long the longest were. That row's keys are blank. */
static void add_row_from_facts(struct tc_table *table)
{
	const size_t column = tc_table_find(table, "histogram");
	TC_FREED union tc_value *cells = tc_alloc(table->slot_count, sizeof *cells);
	struct tc_hist times = { 0 };

	if (column == TC_NO_COLUMN || table->columns.at[column].is.kind != TC_KIND_HIST)
		return;
	for (const char *const *name = tc_unfinished_facts; *name; name++)
		if (tc_table_fact_value(table, *name) > 0)
			tc_hist_add(&times, tc_table_fact_value(table, *name));
	cells[table->columns.at[column].slot].hist = &times;
	if (times.count)
		tc_table_add_row(table, NULL, cells);
}

/* The table as it would be if what never ended, or was set aside, had been measured. */
static struct tc_table *with_unfinished(const struct tc_table *table)
{
	if (table->with_unfinished)
		return tc_table_gather(table->with_unfinished, TC_ROWS_MEASURED);
	struct tc_table *fuller = tc_table_gather(table, TC_ROWS_ALL);

	if (!table->lists_unfinished && measures_elapsed_time(table))
		add_row_from_facts(fuller);
	return fuller;
}

/* The rows that a condition holds for, by their keys. */
struct held_rows {
	struct tc_map by_keys;
	uint64_t *keys;
	size_t count;
};

static void held_rows_deinit(struct held_rows *held)
{
	tc_map_deinit(&held->by_keys);
	free(held->keys);
}

/* False if a row with its keys was there already. */
static bool is_new_row(struct held_rows *held, const struct tc_table *table, union tc_value *row)
{
	tc_vec_for(column, &table->columns)
		if (column->is.role == TC_ROLE_KEY)
			held->keys[column->slot] = row[column->slot].u;
	return !tc_map_put(&held->by_keys, held->keys, row);
}

static struct tc_error *judge_unfinished(struct gate gate, struct held_rows *held, char **report)
{
	TC_AUTO(tc_table) struct tc_table *fuller = with_unfinished(gate.table);

	TC_TRY(tc_table_finish(fuller, NULL));
	gate.table = fuller;
	tc_vec_for(row, &fuller->rows) {
		if (!holds_at_least(&gate, *row) || !is_new_row(held, fuller, *row) ||
		    held->count++ >= MOST_NAMED_ROWS)
			continue;
		name_row(&gate, *row, report);
		tc_append(report, ", counting what never ended or was set aside");
	}
	return NULL;
}

static bool is_untimed(const struct tc_table *table, const union tc_value *row)
{
	tc_vec_for(column, &table->columns)
		if (column->is.role == TC_ROLE_COUNT_OF && column->is.over)
			return !tc_table_cell(table, row, column->of).hist->count;
	return false;
}

static struct tc_error *judge_table(const struct gate *gate, char **report)
{
	const struct tc_table *table = gate->table;
	const char *inconclusive = why_inconclusive(gate);
	TC_DEFER(held_rows_deinit)
	struct held_rows held = { .keys = tc_alloc(table->slot_count, sizeof *held.keys) };

	tc_map_init(&held.by_keys, (uint32_t)table->slot_count);
	if (!gate->reads_rows && holds(gate, NULL))
		name_row(gate, NULL, report);
	for (size_t i = 0; gate->reads_rows && i < table->rows.count; i++) {
		union tc_value *row = table->rows.at[i];

		if (!(is_untimed(table, row) ? holds_at_least : holds)(gate, row))
			continue;
		is_new_row(&held, table, row);
		if (held.count++ < MOST_NAMED_ROWS)
			name_row(gate, row, report);
	}
	if (gate->reads_timings && (!table->lists_unfinished || tc_table_has_unfinished(table)))
		TC_TRY(judge_unfinished(*gate, &held, report));
	if (held.count > MOST_NAMED_ROWS)
		tc_append(report, "\n  %s: ...and %s", table->name,
			  tc_words_count(table->pool, held.count - MOST_NAMED_ROWS, "more row"));
	if (inconclusive)
		tc_append(report, "\n  %s: %s", table->name, inconclusive);
	return NULL;
}

/* Whether the test holds for the row. What the row has instead may be what was meant. */
static bool offer_row(const struct gate *test, const union tc_value *row,
		      struct tc_nearest *nearest)
{
	if (holds(test, row))
		return true;
	if (test->inputs.at[0]->kind == TC_KIND_TEXT)
		tc_nearest_offer(nearest, test->inputs.at[0]->value.text);
	return false;
}

/* Whether a test of one name against one value is sound, as far as this table shows. */
static bool finds_its_value(const struct gate *test, struct tc_nearest *nearest)
{
	const struct tc_table *table = test->table;
	const struct gate_input *input = test->inputs.at[0];

	if (input->column == TC_NO_COLUMN)
		return input->kind != TC_KIND_TEXT || offer_row(test, NULL, nearest);
	const struct tc_column *is = &table->columns.at[input->column].is;

	if (input->kind != TC_KIND_TEXT && is->role != TC_ROLE_KEY)
		return true;
	for (const char *const *label = is->labels; label && *label; label++) {
		tc_nearest_offer(nearest, *label);
		if (strcmp(*label, nearest->word) == 0)
			return true;
	}
	tc_vec_for(row, &table->rows)
		if (offer_row(test, *row, nearest))
			return true;
	for (size_t sort = 0; is->role == TC_ROLE_KEY && sort < TC_UNFINISHED_SORTS; sort++)
		tc_vec_for(row, &table->unfinished[sort])
			if (offer_row(test, *row, nearest))
				return true;
	return false;
}

/* A slip in `comm == "victim"` would let a gate pass for ever. But no such row may be good news. */
static struct tc_error *note_unmatched(struct tc_result *result, struct tc_expr_world *world,
				       const struct tc_node *node)
{
	for (uint32_t i = 0; i < node->operand_count; i++)
		TC_TRY(note_unmatched(result, world, node->operands[i]));
	if (node->type != TC_NODE_BINARY ||
	    (node->operation != TC_EQUAL && node->operation != TC_GLOB))
		return NULL;
	const bool name_first = node->operands[0]->type == TC_NODE_NAME;
	const struct tc_node *name = node->operands[!name_first];
	const struct tc_node *value = node->operands[name_first];
	const bool is_text = value->type == TC_NODE_STRING;
	struct tc_nearest nearest = { .word = is_text ? value->text : "" };

	if (name->type != TC_NODE_NAME || (is_text ? !*value->text : value->type != TC_NODE_NUMBER))
		return NULL;
	tc_vec_for(table, &result->tables) {
		TC_DEFER(gate_deinit) struct gate test = { result, *table };

		TC_TRY(compile(&test, world, node));
		if (test.inputs.count && finds_its_value(&test, &nearest))
			return NULL;
	}
	TC_AUTO(tc_error)
	struct tc_error *remark =
		is_text ? tc_nearest_hint(&nearest, "", tc_fail("matches \"%s\"", value->text))
			: tc_fail("is %" PRIu64, value->number);

	tc_note(&result->notes, "--fail-if: no row's %s %s", name->text, tc_error_message(remark));
	return NULL;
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
			       &(struct gate_input){ node->text }))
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

static struct tc_error *judge(const char *text, struct tc_result *result, bool saw_starts,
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
		TC_DEFER(gate_deinit)
		struct gate gate = { result, *table, .saw_starts = saw_starts };

		TC_TRY(compile(&gate, world, tree));
		if (tc_op_is_missing(gate.op))
			continue;
		if (!tc_kind_is_number(gate.op->kind))
			return tc_fail_usage("this is a text, not a condition");
		TC_TRY(judge_table(&gate, report));
		applied = true;
	}
	if (applied)
		return note_unmatched(result, world, tree);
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

struct tc_error *tc_gates_judge(const struct tc_args *args, struct tc_result *result,
				bool saw_starts, struct tc_error **verdict)
{
	TC_FREED char *message = NULL;

	tc_vec_for(arg, &args->options) {
		if (!is_gate(arg))
			continue;
		TC_FREED char *report = NULL;
		struct tc_expr_world world = { .pool = result->pool };
		struct tc_error *err = judge(arg->text, result, saw_starts, &world, &report);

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
