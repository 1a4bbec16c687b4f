#include "table/saved_parse.h"

#define CHUNK_BYTES ((size_t)64 << 10)
/* Of what is parsed at once: a row, or a result without its tables' lists. */
#define MAX_PARSED_MIB 64
#define MAX_PARSED_BYTES ((size_t)MAX_PARSED_MIB << 20)
/* A result, its "tables", a table, and a list. */
#define LIST_DEPTH 4

struct tc_saved_stream {
	FILE *in;
	struct json_tokener *tokener;
	size_t at, size_bytes;
	size_t line;
	bool in_array; /* of results */
	char chunk[CHUNK_BYTES + 1];
};

/* Only brackets and quotes are followed here. The syntax is left to json-c. */
struct nesting {
	int64_t depth;
	bool in_string, escaped, in_list;
};

static struct json_tokener *create_tokener(void)
{
	struct json_tokener *tokener = json_tokener_new();

	if (!tokener)
		tc_out_of_memory();
	return tokener;
}

static size_t count_lines(const char *text, const char *end)
{
	size_t count = 0;

	for (; (text = memchr(text, '\n', (size_t)(end - text))); text++)
		count++;
	return count;
}

static struct tc_error *at_line(struct tc_error *err, size_t line)
{
	return line > 1 ? tc_error_context(err, "line %zu", line) : err;
}

static struct tc_error *explain_status(enum json_tokener_error status)
{
	return status == json_tokener_continue
		       ? tc_fail("the JSON is cut short")
		       : tc_fail("the JSON is damaged: %s", json_tokener_error_desc(status));
}

static struct tc_error *too_large(void)
{
	return tc_fail("a row of a saved result, or all that is outside its rows, can have at most "
		       "%d MiB",
		       MAX_PARSED_MIB);
}

static void open_span(struct tc_saved_list *list, const struct tc_saved_json *json, size_t index)
{
	const struct tc_saved_span *span = &json->spans.at[index];

	list->tokener = create_tokener();
	list->start = list->next = json->lists.start + span->start;
	list->end = json->lists.start + span->end;
	list->first_line = span->line;
}

struct tc_error *tc_saved_list_init(struct tc_saved_list *list, const struct tc_saved_json *json,
				    struct json_object *array)
{
	struct json_object *index = json_object_array_get_idx(array, 0);

	/* json-c takes comments and single quotes, and a bracket in those hides a list. */
	if (!json_object_is_type(index, json_type_int) ||
	    json_object_get_uint64(index) >= json->spans.count)
		return explain_status(json_tokener_error_parse_unexpected);
	open_span(list, json, json_object_get_uint64(index));
	return NULL;
}

void tc_saved_list_deinit(struct tc_saved_list *list)
{
	json_object_put(list->item);
	if (list->tokener)
		json_tokener_free(list->tokener);
}

static struct tc_error *parse_item(struct tc_saved_list *list)
{
	list->next += strspn(list->next, TC_JSON_BLANKS);
	const size_t left_bytes = (size_t)(list->end - list->next);

	list->ended = left_bytes == 1 && *list->next == ']';
	if (list->ended)
		return NULL;
	json_tokener_reset(list->tokener);
	list->item = json_tokener_parse_ex(list->tokener, list->next,
					   (int)TC_MIN(left_bytes, MAX_PARSED_BYTES));
	const enum json_tokener_error status = json_tokener_get_error(list->tokener);

	list->next += json_tokener_get_parse_end(list->tokener);
	if (status == json_tokener_continue && left_bytes > MAX_PARSED_BYTES)
		return too_large();
	if (status != json_tokener_success)
		return explain_status(status);
	if (list->next == list->end)
		return explain_status(json_tokener_continue);
	if (*list->next != ',' && *list->next != ']')
		return explain_status(json_tokener_error_parse_array);
	list->next += *list->next == ',';
	return NULL;
}

struct tc_error *tc_saved_list_next(struct tc_saved_list *list)
{
	json_object_put(TC_TAKE(list->item));
	struct tc_error *err = parse_item(list);

	return err ? at_line(err, list->first_line + count_lines(list->start, list->next)) : NULL;
}

void tc_saved_json_deinit(struct tc_saved_json *json)
{
	json_object_put(json->root);
	tc_writer_deinit(&json->lists);
	free(json->spans.at);
}

struct tc_saved_stream *tc_saved_stream_create(FILE *in)
{
	struct tc_saved_stream *stream = tc_alloc(1, sizeof *stream);

	stream->in = in;
	stream->tokener = create_tokener();
	stream->line = 1;
	return stream;
}

void tc_saved_stream_destroy(struct tc_saved_stream *stream)
{
	if (stream)
		json_tokener_free(stream->tokener);
	free(stream);
}

/* False at the end. */
static bool has_more(struct tc_saved_stream *stream)
{
	if (stream->at == stream->size_bytes) {
		stream->at = 0;
		stream->size_bytes = fread(stream->chunk, 1, CHUNK_BYTES, stream->in);
		stream->chunk[stream->size_bytes] = '\0';
	}
	return stream->at < stream->size_bytes;
}

static void advance(struct tc_saved_stream *stream, size_t size_bytes)
{
	const char *text = stream->chunk + stream->at;

	stream->line += count_lines(text, text + size_bytes);
	stream->at += size_bytes;
}

/* Files that were joined with cat have a byte-order mark each. */
static bool find_result(struct tc_saved_stream *stream)
{
	for (; has_more(stream); advance(stream, 1)) {
		const char next = stream->chunk[stream->at];

		if (next == (stream->in_array ? ']' : '['))
			stream->in_array = !stream->in_array;
		else if (!next || !(strchr(TC_JSON_BLANKS TC_BYTE_ORDER_MARK, next) ||
				    (stream->in_array && next == ',')))
			return true;
	}
	return false;
}

static struct tc_error *explain_other_content(const char *start)
{
	static const struct {
		const char *magic, *advice;
	} known[] = {
		{ "PERFILE2", "a recording; analyse it with --json first" },
		{ "2ELIFREP", "a recording; analyse it with --json first" },
		{ "\x1f\x8b", "compressed; pipe it through zcat" },
		{ "\x28\xb5\x2f\xfd", "compressed; pipe it through zstdcat" },
		{ "\xff\xfe", "in UTF-16; convert it to UTF-8" },
		{ "\xfe\xff", "in UTF-16; convert it to UTF-8" },
	};

	for (size_t i = 0; i < TC_COUNT_OF(known); i++)
		if (tc_starts_with(start, known[i].magic))
			return tc_fail("this is %s", known[i].advice);
	return tc_fail("this is not JSON; a result is saved with --json");
}

/* The length up to the next bracket that opens or closes a list, or that closes the result. */
static size_t follow_nesting(struct nesting *nesting, const char *text, size_t size_bytes)
{
	struct nesting now = *nesting;
	size_t at = 0;

	while (at < size_bytes && now.in_list == nesting->in_list) {
		const char next = text[at++];

		if (now.in_string) {
			now.in_string = now.escaped || next != '"';
			now.escaped = !now.escaped && next == '\\';
		} else if (next == '"') {
			now.in_string = true;
		} else if (next == '[' || next == '{') {
			now.in_list |= ++now.depth == LIST_DEPTH && next == '[';
		} else if (next == ']' || next == '}') {
			now.in_list &= --now.depth >= LIST_DEPTH;
			if (!now.depth)
				break;
		}
	}
	*nesting = now;
	return at;
}

/* Reads on from after its "[". The tokener gets the index of the span in its place. */
static void hold_list(struct tc_saved_stream *stream, struct nesting *nesting,
		      struct tc_saved_json *json)
{
	struct tc_saved_span span = { tc_writer_held_bytes(&json->lists), .line = stream->line };
	TC_FREED char *stand_in = tc_format("%zu]", json->spans.count);

	while (nesting->in_list && has_more(stream)) {
		const char *text = stream->chunk + stream->at;
		const size_t size_bytes =
			follow_nesting(nesting, text, stream->size_bytes - stream->at);

		tc_write_bytes(&json->lists, text, size_bytes);
		advance(stream, size_bytes);
	}
	span.end = tc_writer_held_bytes(&json->lists);
	tc_write_char(&json->lists, '\0');
	tc_vec_push(&json->spans, span);
	json_object_put(json_tokener_parse_ex(stream->tokener, stand_in, (int)strlen(stand_in)));
}

static struct tc_error *parse_result(struct tc_saved_stream *stream, struct tc_saved_json *json)
{
	struct nesting nesting = { 0 };
	size_t parsed_bytes = 0;

	if (stream->chunk[stream->at] != '{')
		return stream->in_array ? tc_fail("this JSON is not a result of tracecat")
					: explain_other_content(stream->chunk + stream->at);
	json_tokener_reset(stream->tokener);
	while (has_more(stream)) {
		const char *text = stream->chunk + stream->at;
		const size_t size_bytes =
			follow_nesting(&nesting, text, stream->size_bytes - stream->at);

		json->root = json_tokener_parse_ex(stream->tokener, text, (int)size_bytes);
		const enum json_tokener_error status = json_tokener_get_error(stream->tokener);

		advance(stream, json_tokener_get_parse_end(stream->tokener));
		if (status != json_tokener_continue)
			return status == json_tokener_success ? NULL : explain_status(status);
		parsed_bytes += size_bytes;
		if (parsed_bytes > MAX_PARSED_BYTES)
			return too_large();
		if (nesting.in_list)
			hold_list(stream, &nesting, json);
	}
	return explain_status(json_tokener_continue);
}

static struct tc_error *check_lists(const struct tc_saved_json *json)
{
	for (size_t i = 0; i < json->spans.count; i++) {
		TC_DEFER(tc_saved_list_deinit) struct tc_saved_list list = { 0 };

		open_span(&list, json, i);
		while (!list.ended)
			TC_TRY(tc_saved_list_next(&list));
	}
	return NULL;
}

struct tc_error *tc_saved_stream_next(struct tc_saved_stream *stream, struct tc_saved_json *json)
{
	TC_AUTO(tc_error) struct tc_error *err = NULL;

	if (find_result(stream))
		err = parse_result(stream, json);
	else if (ferror(stream->in))
		return tc_fail("%m");
	else if (stream->in_array)
		err = explain_status(json_tokener_continue);
	if (!err)
		return NULL;
	/* A quote or a bracket that a list lacks shows only further on. */
	TC_TRY(check_lists(json));
	return at_line(TC_TAKE(err), stream->line);
}
