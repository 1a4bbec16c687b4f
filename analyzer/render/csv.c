/* CSV with the quoting of RFC 4180: one header, raw numbers, and no histograms. */
#include "render/render.h"

struct csv_header {
	TC_VEC(const char *) names;
	bool names_tables;
};

static bool has_name(const struct csv_header *header, const char *name)
{
	return tc_vec_any(other, &header->names, strcmp(*other, name) == 0);
}

static void write_rows(struct tc_writer *out, const struct csv_header *header,
		       const struct tc_table *table)
{
	TC_FREED size_t *sources = tc_alloc(header->names.count, sizeof *sources);

	for (size_t i = 0; i < header->names.count; i++)
		sources[i] = tc_table_find(table, header->names.at[i]);
	for (size_t row = 0; row < table->rows.count && !out->failure; row++) {
		if (header->names_tables)
			tc_write_csv_text(out, table->name);
		for (size_t i = 0; i < header->names.count; i++) {
			if (i || header->names_tables)
				tc_write_char(out, ',');
			if (sources[i] == TC_NO_COLUMN)
				continue;
			const struct tc_table_column *column = &table->columns.at[sources[i]];
			const union tc_value cell =
				tc_table_cell(table, table->rows.at[row], sources[i]);

			if (column->is.labels)
				tc_write_csv_text(out, tc_column_text(column, cell));
			else
				tc_write_csv_value(out, column->is.kind, cell);
		}
		tc_write_char(out, '\n');
	}
}

void tc_render_csv(struct tc_writer *out, const struct tc_result *result)
{
	struct csv_header header = { .names_tables = result->tables.count != 1 };

	tc_vec_for(table, &result->tables)
		tc_vec_for(column, &(*table)->columns)
			if (column->is.kind != TC_KIND_HIST && !has_name(&header, column->is.name))
				tc_vec_push(&header.names, column->is.name);
	if (header.names_tables)
		tc_write(out, has_name(&header, "table") ? "_table" : "table");
	for (size_t i = 0; i < header.names.count; i++) {
		if (i || header.names_tables)
			tc_write_char(out, ',');
		tc_write_csv_text(out, header.names.at[i]);
	}
	tc_write_char(out, '\n');
	tc_vec_for(table, &result->tables)
		write_rows(out, &header, *table);
	free(header.names.at);
}
