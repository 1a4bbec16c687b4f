/* One text or value, as JSON or as a cell of CSV. */
#include "base/escape.h"
#include "base/hist.h"
#include "base/pool.h"

void tc_write_json_text(struct tc_writer *out, const char *text)
{
	tc_write_char(out, '"');
	tc_write_escaped(out, text, TC_ESCAPE_JSON);
	tc_write_char(out, '"');
}

void tc_write_json_texts(struct tc_writer *out, struct tc_frames texts)
{
	tc_write_char(out, '[');
	for (size_t i = 0; i < texts.count; i++) {
		if (i)
			tc_write_char(out, ',');
		tc_write_json_text(out, tc_frame(texts, i));
	}
	tc_write_char(out, ']');
}

/* Buckets are pairs: how far the index is past the one before, and the count. */
static void write_histogram(struct tc_writer *out, const struct tc_hist *hist)
{
	struct tc_hist_bucket buckets[2 * TC_HIST_LAST_BUCKET + 1];
	const size_t count = tc_hist_buckets(hist, buckets);

	tc_write(out, "{\"total\":");
	tc_write_i64(out, hist->total);
	tc_write(out, ",\"min\":");
	tc_write_i64(out, hist->min);
	tc_write(out, ",\"max\":");
	tc_write_i64(out, hist->max);
	tc_write(out, ",\"buckets\":[");
	for (size_t i = 0; i < count; i++) {
		if (i)
			tc_write_char(out, ',');
		tc_write_i64(out, buckets[i].index - (i ? buckets[i - 1].index : 0));
		tc_write_char(out, ',');
		tc_write_i64(out, buckets[i].count);
	}
	tc_write(out, "]}");
}

void tc_write_json_value(struct tc_writer *out, enum tc_kind kind, union tc_value value)
{
	switch (kind) {
	case TC_KIND_UINT:
		tc_write_u64(out, value.u);
		break;
	case TC_KIND_HEX:
		tc_write_char(out, '"');
		tc_write_hex(out, value.u);
		tc_write_char(out, '"');
		break;
	case TC_KIND_TEXT:
		tc_write_json_text(out, value.text);
		break;
	case TC_KIND_STACK:
	case TC_KIND_PATH:
		tc_write_json_texts(out, tc_stack_frames(value.stack));
		break;
	case TC_KIND_HIST:
		write_histogram(out, value.hist);
		break;
	default:
		tc_write_i64(out, value.i);
	}
}

static bool is_formula(const char *text)
{
	text += strspn(text, " \n");
	return *text && strchr("=+-@", *text);
}

void tc_write_csv_text(struct tc_writer *out, const char *text)
{
	/* Spreadsheets in many locales split at ";", which would start a new cell. */
	const size_t plain_bytes = strcspn(text, ",\"\n;");
	const bool quoted = text[plain_bytes];

	if (quoted)
		tc_write_char(out, '"');
	if (is_formula(text))
		tc_write_char(out, '\'');
	tc_write_escaped_bytes(out, text, quoted ? strlen(text) : plain_bytes, TC_ESCAPE_CSV);
	if (quoted)
		tc_write_char(out, '"');
}

static void write_stack(struct tc_writer *out, const struct tc_stack *stack)
{
	tc_write_char(out, '"');
	for (uint32_t i = 0; i < stack->depth; i++) {
		if (i)
			tc_write_char(out, ';');
		if (is_formula(tc_stack_frame(stack, i)))
			tc_write_char(out, '\'');
		tc_write_escaped(out, tc_stack_frame(stack, i), TC_ESCAPE_CSV);
	}
	tc_write_char(out, '"');
}

void tc_write_csv_value(struct tc_writer *out, enum tc_kind kind, union tc_value value)
{
	if (kind == TC_KIND_TEXT)
		tc_write_csv_text(out, value.text);
	else if (kind == TC_KIND_STACK || kind == TC_KIND_PATH)
		write_stack(out, value.stack);
	else if (kind == TC_KIND_HEX)
		tc_write_hex(out, value.u);
	else if (kind == TC_KIND_UINT)
		tc_write_u64(out, value.u);
	else if (kind != TC_KIND_HIST)
		tc_write_i64(out, value.i);
}

void tc_write_csv_field(struct tc_writer *out, enum tc_kind kind, union tc_value value)
{
	tc_write_char(out, ',');
	tc_write_csv_value(out, kind, value);
}

void tc_write_joined(struct tc_writer *out, bool json, const struct tc_typed_value *parts,
		     size_t count)
{
	tc_write_char(out, '"');
	if (!json && count && parts->kind == TC_KIND_TEXT && is_formula(parts->value.text))
		tc_write_char(out, '\'');
	for (const struct tc_typed_value *part = parts; part < parts + count; part++) {
		if (part > parts)
			tc_write_char(out, ':');
		if (part->kind == TC_KIND_TEXT)
			tc_write_escaped(out, part->value.text,
					 json ? TC_ESCAPE_JSON : TC_ESCAPE_CSV);
		else if (tc_kind_is_number(part->kind))
			tc_write_csv_value(out, part->kind, part->value);
		else
			tc_write_u64(out, part->value.stack->id);
	}
	tc_write_char(out, '"');
}
