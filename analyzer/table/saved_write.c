/* JSON, format 1: docs/output.md describes it. One row to a line. */
#include "table/saved.h"

/* A member after the first, left out if there is no text. */
static void write_member(struct tc_writer *out, const char *name, const char *text)
{
	if (!text)
		return;
	tc_write_format(out, ",\"%s\":", name);
	tc_write_json_text(out, text);
}

static void open_description(struct tc_writer *out, bool first, const char *name, enum tc_kind kind,
			     enum tc_role role)
{
	tc_write(out, first ? "\n  {\"name\":" : ",\n  {\"name\":");
	tc_write_json_text(out, name);
	write_member(out, "kind", tc_kind_names[kind]);
	write_member(out, "role", tc_role_names[role]);
}

static void write_descriptions(struct tc_writer *out, const struct tc_table *table)
{
	tc_write(out, ",\n \"columns\":[");
	tc_vec_for(column, &table->columns) {
		const struct tc_column *is = &column->is;

		open_description(out, column == table->columns.at, is->name, is->kind, is->role);
		write_member(out, "show", tc_show_names[is->show]);
		write_member(out, "unit",
			     is->kind == TC_KIND_HIST ? tc_kind_names[is->unit] : NULL);
		write_member(out, "of", is->of);
		write_member(out, "over", is->over);
		write_member(out, "weighs", is->weighs);
		if (is->role == TC_ROLE_PERCENTILE_OF)
			tc_write_format(out, ",\"per_mille\":%" PRIu32, is->per_mille);
		if (is->is_change)
			tc_write(out, ",\"change\":true");
		if (is->labels) {
			tc_write(out, ",\"labels\":");
			tc_write_json_texts(
				out,
				(struct tc_frames){ is->labels, (uint32_t)column->label_count });
		}
		tc_write_char(out, '}');
	}
	tc_write(out, "],\n \"facts\":[");
	tc_vec_for(fact, &table->facts) {
		open_description(out, fact == table->facts.at, fact->is.name, fact->is.kind,
				 fact->is.role);
		write_member(out, "phrase", fact->is.phrase);
		write_member(out, "phrase_for_one", fact->is.phrase_for_one);
		tc_write_char(out, '}');
	}
	tc_write_char(out, ']');
}

static void write_key(struct tc_writer *out, bool first, const char *name)
{
	if (!first)
		tc_write_char(out, ',');
	tc_write_json_text(out, name);
	tc_write_char(out, ':');
}

static void write_kernel_frames(struct tc_writer *out, const char *column,
				const struct tc_stack *stack)
{
	tc_write(out, ",\"");
	tc_write_escaped(out, column, TC_ESCAPE_JSON);
	tc_write(out, TC_SAVED_KERNEL_FRAMES "\":");
	tc_write_u64(out, stack->kernel_frames);
}

static void write_rows(struct tc_writer *out, const struct tc_table *table, const char *member)
{
	const size_t stack_column = tc_table_find_stack(table);
	const struct tc_table_column *columns = table->columns.at;
	TC_DEFER(tc_writer_deinit) struct tc_writer keys = { 0 };
	TC_FREED size_t *key_at = tc_alloc(table->columns.count + 1, sizeof *key_at);

	for (size_t i = 0; i < table->columns.count; i++) {
		write_key(&keys, !i, columns[i].is.name);
		key_at[i + 1] = tc_writer_held_bytes(&keys);
	}
	const char *key_text = tc_writer_text(&keys);

	tc_write_format(out, ",\n \"%s\":[", member);
	for (size_t index = 0; index < table->rows.count && !out->failure; index++) {
		const union tc_value *row = tc_table_stack_row_in_turn(table, index, stack_column);

		tc_write(out, index ? ",\n  {" : "\n  {");
		for (size_t i = 0; i < table->columns.count; i++) {
			const union tc_value cell = tc_table_cell(table, row, i);

			tc_write_bytes(out, key_text + key_at[i], key_at[i + 1] - key_at[i]);
			if (columns[i].is.labels)
				tc_write_json_text(out, tc_column_text(&columns[i], cell));
			else
				tc_write_json_value(out, columns[i].is.kind, cell);
			if (columns[i].is.kind == TC_KIND_STACK)
				write_kernel_frames(out, columns[i].is.name, cell.stack);
		}
		tc_write_char(out, '}');
	}
	tc_write_char(out, ']');
}

static void write_table(struct tc_writer *out, const struct tc_table *table)
{
	tc_write(out, "\n{\"name\":");
	tc_write_json_text(out, table->name);
	write_member(out, "summary", table->summary);
	write_member(out, "method", table->method);
	write_member(out, "selection", table->selection);
	write_member(out, "rules", table->rules);
	write_member(out, "view", tc_view_names[table->view]);
	write_member(out, "sort", table->sort);
	tc_write_format(out, ",\"limit\":%zu", table->limit);
	write_descriptions(out, table);
	write_rows(out, table, "rows");
	for (enum tc_unfinished sort = 0; sort < TC_UNFINISHED_SORTS; sort++) {
		struct tc_table unfinished = *table;

		tc_table_swap_rows(&unfinished, sort);
		if (unfinished.rows.count)
			write_rows(out, &unfinished, tc_unfinished_names[sort]);
	}
	if (table->lists_unfinished)
		tc_write(out, ",\n \"lists_unfinished\":true");
	tc_write(out, ",\n \"accounting\":{");
	tc_vec_for(fact, &table->facts) {
		write_key(out, fact == table->facts.at, fact->is.name);
		tc_write_json_value(out, fact->is.kind, (union tc_value){ .i = fact->value });
	}
	tc_write(out, "}}");
}

void tc_saved_write(struct tc_writer *out, const struct tc_result *result)
{
	const struct tc_provenance *trace = &result->trace;

	tc_write_format(out, "{\"format\":%d", TC_SAVED_FORMAT);
	write_member(out, "command", result->command);
	tc_write_format(
		out,
		",\n\"trace\":{\"samples\":%" PRIu64 ",\"lost\":%" PRIu64 ",\"recordings\":%" PRIu64
		",\"cpus\":%" PRIu64 ",\"span_ns\":%" PRId64 "},\n\"sources\":[",
		trace->samples, trace->lost, trace->recordings, trace->cpus, trace->span_ns);
	tc_vec_for(source, &result->sources)
		tc_write_format(out, "%s\"0x%" PRIx64 "\"", source == result->sources.at ? "" : ",",
				*source);
	tc_write(out, "],\n\"origins\":[");
	tc_vec_for(origin, &result->origins) {
		tc_write_format(out, "%s{\"first_ns\":%" PRId64 ",\"first_wall_ns\":%" PRId64,
				origin == result->origins.at ? "" : ",", origin->first_ns,
				origin->first_wall_ns);
		write_member(out, "host", origin->host);
		write_member(out, "kernel", origin->kernel);
		tc_write_char(out, '}');
	}
	tc_write(out, "],\n\"tables\":[");
	tc_vec_for(table, &result->tables) {
		if (table != result->tables.at)
			tc_write_char(out, ',');
		write_table(out, *table);
	}
	tc_write(out, "],\n\"warnings\":");
	tc_write_json_texts(out, (struct tc_frames){ (const char *const *)result->notes.texts.at,
						     (uint32_t)result->notes.texts.count });
	tc_write(out, "}\n");
}
