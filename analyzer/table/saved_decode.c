/* From parsed JSON to a result. Members that are not known here are passed over. */
#include "table/saved.h"
#include "table/saved_parse.h"

#define MAX_TABLES 4096
#define MAX_COLUMNS 256 /* and facts, and labels */
#define MAX_FRAMES 65536
/* Two far-apart buckets are a few bytes of JSON, and thousands of counters in memory. */
#define FREE_COUNTERS (UINT64_C(1) << 27)
#define COUNTERS_PER_BYTE 8
/* Up to here a double holds every whole number. */
#define EXACT_DOUBLE 0x1p53

struct decoder {
	struct tc_result *result;
	const struct tc_saved_json *saved;
	TC_VEC(const char *) frames;
	uint64_t counters;
	/* Of the table being read: each column's member in a row, and the facts' values. */
	const char *keys[MAX_COLUMNS], *kernel_frames_keys[MAX_COLUMNS];
	struct json_object *accounting;
};

static void decoder_deinit(struct decoder *decoder)
{
	tc_result_destroy(decoder->result);
	free(decoder->frames.at);
}

static struct tc_error *expect(struct json_object *json, enum json_type type)
{
	static const char *const words[] = { [json_type_object] = "an object",
					     [json_type_array] = "an array",
					     [json_type_string] = "a string",
					     [json_type_int] = "a whole number" };

	if (json_object_is_type(json, type))
		return NULL;
	return json ? tc_fail("%s is needed", words[type]) : tc_fail("it is missing");
}

static struct tc_error *as_number(struct json_object *json, bool is_unsigned, union tc_value *value)
{
	/* jq writes 1e+06 at times, and rounds what is large. */
	if (json_object_is_type(json, json_type_double)) {
		const double real = json_object_get_double(json);

		if (!(real >= -EXACT_DOUBLE && real <= EXACT_DOUBLE) ||
		    real != (double)(int64_t)real)
			return tc_fail("%s is not an exact whole number",
				       json_object_get_string(json));
		value->i = (int64_t)real;
	} else {
		TC_TRY(expect(json, json_type_int));
		value->i = json_object_get_int64(json);
		if (value->i == INT64_MAX)
			value->u = json_object_get_uint64(json);
		if (json_object_get_uint64(json) > INT64_MAX)
			return is_unsigned ? NULL : tc_fail("the number is too large");
	}
	return is_unsigned && value->i < 0 ? tc_fail("it cannot be negative") : NULL;
}

static struct tc_error *as_text(struct decoder *decoder, struct json_object *json,
				const char **text)
{
	TC_TRY(expect(json, json_type_string));
	const char *raw = json_object_get_string(json);

	if (strlen(raw) != (size_t)json_object_get_string_len(json))
		return tc_fail("a text cannot hold a NUL");
	TC_FREED char *plain = strchr(raw, '\\') ? tc_format("%s", raw) : NULL;

	if (plain)
		tc_unescape(plain);
	*text = tc_pool_text(decoder->result->pool, plain ? plain : raw);
	return NULL;
}

/* Into decoder->frames. */
static struct tc_error *as_texts(struct decoder *decoder, struct json_object *json, size_t most)
{
	TC_TRY(expect(json, json_type_array));
	decoder->frames.count = json_object_array_length(json);
	if (decoder->frames.count > most)
		return tc_fail("it has more than %zu names", most);
	tc_vec_reserve(&decoder->frames, decoder->frames.count + 1);
	for (size_t i = 0; i < decoder->frames.count; i++)
		TC_TRY(as_text(decoder, json_object_array_get_idx(json, i),
			       &decoder->frames.at[i]));
	decoder->frames.at[decoder->frames.count] = NULL;
	return NULL;
}

static struct tc_error *get(struct json_object *object, const char *name, enum json_type type,
			    struct json_object **member)
{
	*member = json_object_object_get(object, name);
	return tc_error_context(expect(*member, type), "\"%s\"", name);
}

static struct tc_error *get_list(struct json_object *object, const char *name, size_t most,
				 struct json_object **list, size_t *count)
{
	TC_TRY(get(object, name, json_type_array, list));
	*count = json_object_array_length(*list);
	return *count > most ? tc_fail("there are more than %zu %s", most, name) : NULL;
}

static struct tc_error *get_number(struct json_object *object, const char *name, int64_t least,
				   int64_t most, int64_t *number)
{
	union tc_value value = { 0 };

	TC_TRY(tc_error_context(as_number(json_object_object_get(object, name), false, &value),
				"\"%s\"", name));
	*number = value.i;
	return value.i < least || value.i > most
		       ? tc_fail("\"%s\" cannot be %" PRId64, name, value.i)
		       : NULL;
}

static struct tc_error *get_text(struct decoder *decoder, struct json_object *object,
				 const char *name, const char **text)
{
	return tc_error_context(as_text(decoder, json_object_object_get(object, name), text),
				"\"%s\"", name);
}

static struct tc_error *get_optional_text(struct decoder *decoder, struct json_object *object,
					  const char *name, const char **text)
{
	return json_object_object_get(object, name) ? get_text(decoder, object, name, text) : NULL;
}

static struct tc_error *get_word(struct json_object *object, const char *name,
				 const char *const *words, unsigned *index)
{
	struct json_object *word;

	TC_TRY(get(object, name, json_type_string, &word));
	for (*index = 0; words[*index]; ++*index)
		if (strcmp(words[*index], json_object_get_string(word)) == 0)
			return NULL;
	return tc_fail("this release does not know the %s '%.40s'", name,
		       json_object_get_string(word));
}

static struct tc_error *add_buckets(struct json_object *list, struct tc_hist *hist)
{
	const size_t length = json_object_array_length(list);
	const int32_t last = tc_hist_bucket_of(hist->max);
	int64_t index = 0;

	for (size_t i = 0; i < length; i += 2) {
		union tc_value step = { 0 }, count = { 0 };

		TC_TRY(as_number(json_object_array_get_idx(list, i), false, &step));
		TC_TRY(as_number(json_object_array_get_idx(list, i + 1), false, &count));
		if (count.i <= 0 || count.i > INT64_MAX - hist->count)
			return tc_fail("a bucket cannot hold %" PRId64 " values", count.i);
		if (i ? step.i <= 0 || step.i > last - index
		      : step.i != tc_hist_bucket_of(hist->min))
			return tc_fail("they do not rise from min to max");
		index += step.i;
		tc_hist_add_bucket(hist, (int32_t)index, count.i);
	}
	return length && index != last ? tc_fail("they do not rise from min to max") : NULL;
}

static struct tc_error *as_histogram(struct decoder *decoder, struct json_object *json,
				     struct tc_hist *hist)
{
	struct json_object *buckets;

	TC_TRY(expect(json, json_type_object));
	TC_TRY(get_number(json, "total", INT64_MIN, INT64_MAX, &hist->total));
	TC_TRY(get_number(json, "min", INT64_MIN, INT64_MAX, &hist->min));
	TC_TRY(get_number(json, "max", hist->min, INT64_MAX, &hist->max));
	TC_TRY(get(json, "buckets", json_type_array, &buckets));
	TC_TRY(tc_error_context(add_buckets(buckets, hist), "\"buckets\""));
	if (hist->total < (__int128_t)hist->min * hist->count ||
	    hist->total > (__int128_t)hist->max * hist->count)
		return tc_fail("its total does not fit its count, min and max");
	decoder->counters += hist->width;
	return decoder->counters >
			       FREE_COUNTERS + COUNTERS_PER_BYTE *
						       tc_writer_held_bytes(&decoder->saved->lists)
		       ? tc_fail("the histograms would take more than 1 GiB of memory, and 64 "
				 "times the size of the JSON")
		       : NULL;
}

static struct tc_error *as_hex(struct json_object *json, uint64_t *value)
{
	TC_TRY(expect(json, json_type_string));
	const char *text = json_object_get_string(json);
	const size_t digits = strncmp(text, "0x", 2) ? 0 : strspn(text + 2, "0123456789abcdef");

	if (!digits || digits > 16 || text[2 + digits])
		return tc_fail("'%.40s' is not a number such as 0x1f", text);
	*value = strtoull(text, NULL, 16);
	return NULL;
}

/* "?" is how an index past the labels is written. */
static struct tc_error *as_label(struct decoder *decoder, struct json_object *json,
				 const char *const *labels, uint64_t *index)
{
	const char *text = "";

	TC_TRY(as_text(decoder, json, &text));
	for (*index = 0; labels[*index]; ++*index)
		if (labels[*index] == text)
			return NULL;
	return strcmp(text, "?") ? tc_fail("'%.40s' is not one of its labels", text) : NULL;
}

/* For a histogram, `value` points at an empty one. */
static struct tc_error *as_value(struct decoder *decoder, struct json_object *json,
				 enum tc_kind kind, union tc_value *value)
{
	if (kind == TC_KIND_TEXT)
		return as_text(decoder, json, &value->text);
	if (kind == TC_KIND_HIST)
		return as_histogram(decoder, json, value->hist);
	if (kind == TC_KIND_HEX)
		return as_hex(json, &value->u);
	if (tc_kind_is_number(kind))
		return as_number(json, kind == TC_KIND_UINT, value);
	TC_TRY(as_texts(decoder, json, MAX_FRAMES));
	value->stack = tc_pool_stack(decoder->result->pool, decoder->frames.at,
				     (uint32_t)decoder->frames.count);
	return NULL;
}

static struct tc_error *read_heading(struct decoder *decoder, struct json_object *json,
				     const char **name, enum tc_kind *kind, enum tc_role *role)
{
	TC_TRY(expect(json, json_type_object));
	TC_TRY(get_text(decoder, json, "name", name));
	TC_TRY(get_word(json, "kind", tc_kind_names, kind));
	return get_word(json, "role", tc_role_names, role);
}

/* The member of a row or of "accounting" that holds what the description names. */
static const char *key_of(struct json_object *description)
{
	return json_object_get_string(json_object_object_get(description, "name"));
}

static struct tc_error *read_column(struct decoder *decoder, struct json_object *json,
				    struct tc_table *table)
{
	struct json_object *labels = json_object_object_get(json, "labels");
	struct tc_column column = { .name = "" };
	int64_t per_mille = 0;

	TC_TRY(read_heading(decoder, json, &column.name, &column.kind, &column.role));
	if (tc_table_find(table, column.name) != TC_NO_COLUMN)
		return tc_fail("there is another named '%s'", column.name);
	TC_TRY(get_word(json, "show", tc_show_names, &column.show));
	if (column.kind == TC_KIND_HIST)
		TC_TRY(get_word(json, "unit", tc_kind_names, &column.unit));
	if (column.role == TC_ROLE_PERCENTILE_OF)
		TC_TRY(get_number(json, "per_mille", 0, 1000, &per_mille));
	column.per_mille = (uint32_t)per_mille;
	column.is_change = json_object_get_boolean(json_object_object_get(json, "change"));
	TC_TRY(get_optional_text(decoder, json, "of", &column.of));
	TC_TRY(get_optional_text(decoder, json, "over", &column.over));
	TC_TRY(get_optional_text(decoder, json, "weighs", &column.weighs));
	if (labels) {
		TC_TRY(tc_error_context(as_texts(decoder, labels, MAX_COLUMNS), "\"labels\""));
		column.labels = decoder->frames.at;
	}
	if ((labels || column.weighs || !tc_role_is_stored(column.role)) &&
	    !tc_kind_is_number(column.kind))
		return tc_fail("only numbers can have labels, weigh stacks or be derived");
	decoder->keys[table->columns.count] = tc_pool_text(decoder->result->pool, key_of(json));
	decoder->kernel_frames_keys[table->columns.count] =
		tc_pool_format(decoder->result->pool, "%s" TC_SAVED_KERNEL_FRAMES, key_of(json));
	tc_table_add_column(table, &column);
	return NULL;
}

static struct tc_error *read_fact(struct decoder *decoder, struct json_object *json,
				  struct tc_table *table)
{
	struct tc_fact fact = { .name = "" };
	union tc_value value = { 0 };

	TC_TRY(read_heading(decoder, json, &fact.name, &fact.kind, &fact.role));
	if (tc_table_fact(table, fact.name))
		return tc_fail("there is another named '%s'", fact.name);
	if (!tc_kind_is_number(fact.kind) || fact.role == TC_ROLE_KEY ||
	    !tc_role_is_stored(fact.role))
		return tc_fail("a fact is a number that combines by sum, min or max");
	TC_TRY(get_optional_text(decoder, json, "phrase", &fact.phrase));
	TC_TRY(get_optional_text(decoder, json, "phrase_for_one", &fact.phrase_for_one));
	TC_TRY(tc_error_context(as_value(decoder,
					 json_object_object_get(decoder->accounting, key_of(json)),
					 fact.kind, &value),
				"\"%s\" in \"accounting\"", fact.name));
	tc_table_add_fact(table, &fact, value.i);
	return NULL;
}

static struct tc_error *read_kernel_frames(struct json_object *row, const char *key,
					   struct tc_stack *stack)
{
	int64_t count = 0;

	if (!json_object_object_get(row, key))
		return NULL;
	TC_TRY(get_number(row, key, 0, INT64_MAX, &count));
	/* The stack may have been cut short with jq. */
	stack->kernel_frames = (uint16_t)TC_MIN(count, (int64_t)TC_MIN(stack->depth, UINT16_MAX));
	return NULL;
}

/* The row is added blank and then filled, so that the table owns its histograms from the start. */
static struct tc_error *read_row(struct decoder *decoder, struct json_object *json,
				 struct tc_table *table)
{
	static const union tc_value blanks[MAX_COLUMNS];

	TC_TRY(expect(json, json_type_object));
	if (!table->slot_count)
		return tc_fail("the table has no stored column");
	tc_table_add_row(table, NULL, blanks);
	for (size_t i = 0; i < table->columns.count; i++) {
		const struct tc_column *is = &table->columns.at[i].is;

		if (!tc_role_is_stored(is->role))
			continue;
		struct json_object *member = json_object_object_get(json, decoder->keys[i]);
		union tc_value *cell =
			&table->rows.at[table->rows.count - 1][table->columns.at[i].slot];

		TC_TRY(tc_error_context(is->labels ? as_label(decoder, member, is->labels, &cell->u)
						   : as_value(decoder, member, is->kind, cell),
					"\"%s\"", is->name));
		if (is->kind == TC_KIND_STACK)
			TC_TRY(read_kernel_frames(json, decoder->kernel_frames_keys[i],
						  (struct tc_stack *)cell->stack));
	}
	return NULL;
}

typedef struct tc_error *item_reader(struct decoder *decoder, struct json_object *json,
				     struct tc_table *table);

static struct tc_error *read_list(struct decoder *decoder, struct json_object *json,
				  const char *member, size_t most, const char *noun,
				  item_reader *read_item, struct tc_table *table)
{
	TC_DEFER(tc_saved_list_deinit) struct tc_saved_list list = { 0 };
	struct json_object *array;

	TC_TRY(get(json, member, json_type_array, &array));
	TC_TRY(tc_saved_list_init(&list, decoder->saved, array));
	for (size_t number = 1;; number++) {
		TC_TRY(tc_saved_list_next(&list));
		if (list.ended)
			return NULL;
		if (number > most)
			return tc_fail("there are more than %zu %s", most, member);
		TC_TRY(tc_error_context(read_item(decoder, list.item, table), "%s %zu", noun,
					number));
	}
}

static struct tc_error *read_content(struct decoder *decoder, struct json_object *json,
				     struct tc_table *table)
{
	TC_TRY(read_list(decoder, json, "columns", MAX_COLUMNS, "column", read_column, table));
	TC_TRY(read_list(decoder, json, "rows", SIZE_MAX, "row", read_row, table));
	for (enum tc_unfinished sort = 0; sort < TC_UNFINISHED_SORTS; sort++) {
		const char *member = tc_unfinished_names[sort];

		if (!json_object_object_get(json, member))
			continue;
		tc_table_swap_rows(table, sort);
		struct tc_error *err =
			read_list(decoder, json, member, SIZE_MAX, "row", read_row, table);

		tc_table_swap_rows(table, sort);
		TC_TRY(tc_error_context(err, "\"%s\"", member));
	}
	TC_TRY(get(json, "accounting", json_type_object, &decoder->accounting));
	return read_list(decoder, json, "facts", MAX_COLUMNS, "fact", read_fact, table);
}

static struct tc_error *read_table(struct decoder *decoder, struct json_object *json)
{
	const char *name = "", *summary = "";
	enum tc_view view = TC_VIEW_ROWS;
	int64_t limit = 0;

	TC_TRY(expect(json, json_type_object));
	TC_TRY(get_text(decoder, json, "name", &name));
	TC_TRY(get_optional_text(decoder, json, "summary", &summary));
	TC_TRY(get_word(json, "view", tc_view_names, &view));
	TC_TRY(get_number(json, "limit", 0, INT64_MAX, &limit));
	struct tc_table *table = tc_result_add_table(decoder->result, name, summary, view, NULL, 0);

	table->limit = (size_t)limit;
	TC_TRY(get_optional_text(decoder, json, "sort", &table->sort));
	TC_TRY(get_optional_text(decoder, json, "method", &table->method));
	TC_TRY(get_optional_text(decoder, json, "selection", &table->selection));
	TC_TRY(get_optional_text(decoder, json, "rules", &table->rules));
	table->lists_unfinished =
		json_object_get_boolean(json_object_object_get(json, "lists_unfinished"));
	return read_content(decoder, json, table);
}

static struct tc_error *read_provenance(struct json_object *json, struct tc_provenance *trace)
{
	static const char *const names[] = { "recordings", "samples", "lost", "cpus", "span_ns" };
	int64_t values[TC_COUNT_OF(names)];

	for (size_t i = 0; i < TC_COUNT_OF(names); i++)
		TC_TRY(get_number(json, names[i], 0, INT64_MAX, &values[i]));
	*trace = (struct tc_provenance){ (uint64_t)values[0], (uint64_t)values[1],
					 (uint64_t)values[2], (uint64_t)values[3], values[4] };
	return NULL;
}

static struct tc_error *read_sources(struct json_object *json, struct tc_result *result)
{
	struct json_object *list;
	size_t count = 0;

	if (json_object_object_get(json, "sources"))
		TC_TRY(get_list(json, "sources", SIZE_MAX, &list, &count));
	for (size_t i = 0; i < count; i++) {
		uint64_t source = 0;

		TC_TRY(tc_error_context(as_hex(json_object_array_get_idx(list, i), &source),
					"\"sources\""));
		if (i && source < result->sources.at[i - 1])
			return tc_fail("\"sources\" are out of order");
		tc_vec_push(&result->sources, source);
	}
	return NULL;
}

static struct tc_error *read_origins(struct decoder *decoder, struct json_object *json)
{
	struct json_object *list;
	size_t count = 0;

	if (json_object_object_get(json, "origins"))
		TC_TRY(get_list(json, "origins", TC_MAX_ORIGINS, &list, &count));
	for (size_t i = 0; i < count; i++) {
		struct json_object *each = json_object_array_get_idx(list, i);
		struct tc_origin origin = { .file = "" };

		TC_TRY(get_text(decoder, each, "host", &origin.host));
		TC_TRY(get_text(decoder, each, "kernel", &origin.kernel));
		TC_TRY(get_number(each, "first_ns", INT64_MIN, INT64_MAX, &origin.first_ns));
		TC_TRY(get_number(each, "first_wall_ns", INT64_MIN, INT64_MAX,
				  &origin.first_wall_ns));
		tc_result_add_origin(decoder->result, &origin);
	}
	return NULL;
}

static struct tc_error *check_format(struct json_object *json)
{
	int64_t format = 0;

	if (!json_object_object_get(json, "format"))
		return tc_fail("this JSON is not a result of tracecat: it has no \"format\"");
	TC_TRY(get_number(json, "format", 1, INT64_MAX, &format));
	if (format > TC_SAVED_FORMAT)
		return tc_fail("it is in format %" PRId64
			       ", from a later release; tracecat " TC_VERSION
			       " reads up to format %d",
			       format, TC_SAVED_FORMAT);
	return NULL;
}

struct tc_error *tc_saved_decode(const struct tc_saved_json *saved, struct tc_pool *pool,
				 struct tc_result **result)
{
	TC_DEFER(decoder_deinit) struct decoder decoder = { tc_result_create("", pool), saved };
	struct json_object *json = saved->root, *member;
	size_t count = 0;

	TC_TRY(check_format(json));
	TC_TRY(get_text(&decoder, json, "command", &decoder.result->command));
	TC_TRY(get(json, "trace", json_type_object, &member));
	TC_TRY(tc_error_context(read_provenance(member, &decoder.result->trace), "\"trace\""));
	TC_TRY(read_sources(json, decoder.result));
	TC_TRY(tc_error_context(read_origins(&decoder, json), "\"origins\""));
	TC_TRY(get_list(json, "tables", MAX_TABLES, &member, &count));
	for (size_t i = 0; i < count; i++)
		TC_TRY(tc_error_context(read_table(&decoder, json_object_array_get_idx(member, i)),
					"table %zu", i + 1));
	TC_TRY(tc_error_context(
		as_texts(&decoder, json_object_object_get(json, "warnings"), MAX_FRAMES),
		"\"warnings\""));
	tc_vec_for(warning, &decoder.frames)
		tc_note(&decoder.result->notes, "%s", *warning);
	TC_TRY(tc_result_finish(decoder.result, NULL));
	*result = TC_TAKE(decoder.result);
	return NULL;
}
