/* From a stream of bytes to parsed results, and their sum. */
#include "table/saved.h"

#include <json.h>
#include <sys/stat.h>
#include <xxhash.h>

#define CHUNK_BYTES ((size_t)64 << 10)
#define BLANKS " \t\r\n"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct stream {
	FILE *in;
	struct json_tokener *tokener;
	char *chunk;
	size_t at, size_bytes;
	size_t line;
};

static void stream_deinit(struct stream *stream)
{
	json_tokener_free(stream->tokener);
	free(stream->chunk);
}

static void release_json(struct json_object **json)
{
	json_object_put(*json);
}

/* False at the end. */
static bool has_more(struct stream *stream)
{
	if (stream->at == stream->size_bytes) {
		stream->at = 0;
		stream->size_bytes = fread(stream->chunk, 1, CHUNK_BYTES, stream->in);
		stream->chunk[stream->size_bytes] = '\0';
	}
	return stream->at < stream->size_bytes;
}

static void advance(struct stream *stream, size_t size_bytes)
{
	for (; size_bytes; size_bytes--)
		stream->line += stream->chunk[stream->at++] == '\n';
}

/* Files that were joined with cat have a byte-order mark each. */
static bool find_value(struct stream *stream)
{
	while (has_more(stream)) {
		const size_t skipped = strspn(stream->chunk + stream->at, BLANKS BYTE_ORDER_MARK);

		if (!skipped)
			return true;
		advance(stream, skipped);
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
		if (strncmp(start, known[i].magic, strlen(known[i].magic)) == 0)
			return tc_fail("this is %s", known[i].advice);
	return tc_fail("this is not JSON; a result is saved with --json");
}

static struct tc_error *too_large(void)
{
	return tc_fail("a saved result can have at most %d MiB", TC_SAVED_MAX_MIB);
}

static struct tc_error *parse_value(struct stream *stream, struct json_object **json)
{
	const char *start = stream->chunk + stream->at;
	size_t parsed_bytes = 0;

	if (*start != '{' && *start != '[')
		return explain_other_content(start);
	json_tokener_reset(stream->tokener);
	while (has_more(stream)) {
		*json = json_tokener_parse_ex(stream->tokener, stream->chunk + stream->at,
					      (int)(stream->size_bytes - stream->at));
		const enum json_tokener_error status = json_tokener_get_error(stream->tokener);
		const size_t used_bytes = json_tokener_get_parse_end(stream->tokener);

		advance(stream, used_bytes);
		if (status == json_tokener_success)
			return NULL;
		if (status != json_tokener_continue)
			return tc_fail("the JSON is damaged: %s", json_tokener_error_desc(status));
		parsed_bytes += used_bytes;
		if (parsed_bytes > TC_SAVED_MAX_BYTES)
			return too_large();
	}
	return tc_fail("the JSON is cut short");
}

uint64_t tc_saved_hash(const struct tc_result *result)
{
	TC_DEFER(tc_writer_deinit) struct tc_writer json = { 0 };

	tc_saved_write(&json, result);
	const size_t size_bytes = tc_writer_held_bytes(&json);

	return XXH3_64bits(tc_writer_text(&json), size_bytes);
}

static struct tc_error *add_result(struct json_object *json, bool mixed, struct tc_pool *pool,
				   struct tc_result **sum)
{
	TC_AUTO(tc_result) struct tc_result *result = NULL;

	TC_TRY(tc_saved_decode(json, pool, &result));
	/* Selections of one recording may then be added up too, so only content tells a repeat. */
	if (mixed || !result->sources.count) {
		const uint64_t content = tc_saved_hash(result);

		result->sources.count = 0;
		tc_vec_push(&result->sources, content);
	}
	if (mixed)
		tc_result_forget_selection(result);
	if (!*sum) {
		*sum = TC_TAKE(result);
		return NULL;
	}
	if (result->command != (*sum)->command)
		return tc_fail("a result of '%s' cannot be added to one of '%s'", result->command,
			       (*sum)->command);
	if (strcmp(result->command, "diff") == 0)
		return tc_fail("differences cannot be added up; merge each side, and then diff");
	const bool repeated = tc_results_overlap(*sum, result);

	/* A difference in how the two were made is the better reason. */
	TC_TRY(tc_result_merge(*sum, result));
	return repeated ? tc_fail_usage("an earlier result is of the same recording, which would "
					"count twice")
			: NULL;
}

struct tc_error *tc_saved_read(FILE *in, bool mixed, struct tc_pool *pool, struct tc_result **sum)
{
	TC_DEFER(stream_deinit)
	struct stream stream = { in, json_tokener_new(), tc_alloc(CHUNK_BYTES + 1, 1), .line = 1 };
	size_t found = 0;

	if (!stream.tokener)
		tc_out_of_memory();
	while (find_value(&stream)) {
		TC_DEFER(release_json) struct json_object *json = NULL;
		struct tc_error *err = parse_value(&stream, &json);

		if (err)
			return stream.line > 1 ? tc_error_context(err, "line %zu", stream.line)
					       : err;
		const bool several = json_object_is_type(json, json_type_array);

		for (size_t i = 0; i < (several ? json_object_array_length(json) : 1); i++) {
			err = add_result(several ? json_object_array_get_idx(json, i) : json, mixed,
					 pool, sum);
			found++;
			TC_TRY(found > 1 ? tc_error_context(err, "result %zu", found) : err);
		}
	}
	if (ferror(in))
		return tc_fail("%m");
	return found ? NULL : tc_fail("it is empty: did the command that was to write it fail?");
}

static void close_file(FILE **file)
{
	if (*file)
		fclose(*file);
}

struct tc_error *tc_saved_read_path(const char *path, bool mixed, struct tc_pool *pool,
				    struct tc_result **sum)
{
	if (strcmp(path, "-") == 0)
		return tc_error_context(tc_saved_read(stdin, mixed, pool, sum), "standard input");
	TC_DEFER(close_file) FILE *in = fopen(path, "re");
	struct stat status;

	if (!in || fstat(fileno(in), &status) != 0)
		return tc_fail("%s: %m", path);
	const bool oversized = (size_t)status.st_size > TC_SAVED_MAX_BYTES && tc_saved_is_at(path);

	TC_TRY(tc_error_context(oversized ? too_large() : tc_saved_read(in, mixed, pool, sum), "%s",
				path));
	for (size_t i = 0; *sum && i < (*sum)->origins.count; i++)
		if (!*(*sum)->origins.at[i].file)
			(*sum)->origins.at[i].file = tc_pool_text(pool, path);
	return NULL;
}

bool tc_saved_is_at(const char *path)
{
	struct stat status;
	char start[256] = "";

	if (strcmp(path, "-") == 0)
		return true;
	if (stat(path, &status) != 0)
		return false;
	if (!S_ISREG(status.st_mode))
		return S_ISFIFO(status.st_mode);
	TC_DEFER(close_file) FILE *in = fopen(path, "re");

	if (!in || !fread(start, 1, sizeof start - 1, in))
		return false;
	const char first = start[strspn(start, BLANKS BYTE_ORDER_MARK)];

	return first == '{' || first == '[' || first == '\xff' || first == '\xfe';
}
