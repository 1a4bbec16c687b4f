/* The sum of the saved results in a stream or a file. */
#include "table/saved.h"
#include "table/saved_parse.h"

#include <sys/stat.h>
#include <xxhash.h>

static uint64_t hash_of(const struct tc_result *result)
{
	TC_DEFER(tc_writer_deinit) struct tc_writer json = { 0 };

	tc_saved_write(&json, result);
	const size_t size_bytes = tc_writer_held_bytes(&json);

	return XXH3_64bits(tc_writer_text(&json), size_bytes);
}

bool tc_saved_are_same(const struct tc_result *a, const struct tc_result *b)
{
	if (a->trace.samples != b->trace.samples || a->tables.count != b->tables.count)
		return false;
	for (size_t i = 0; i < a->tables.count; i++)
		if (a->tables.at[i]->rows.count != b->tables.at[i]->rows.count ||
		    a->tables.at[i]->selection != b->tables.at[i]->selection)
			return false;
	return hash_of(a) == hash_of(b);
}

/* Takes the result if it is the first. */
static struct tc_error *add_result(struct tc_result **next, bool mixed, struct tc_result **sum)
{
	struct tc_result *result = *next;

	/* Selections of one recording may then be added up too, so only content tells a repeat. */
	if (mixed || !result->sources.count) {
		const uint64_t content = hash_of(result);

		result->sources.count = 0;
		tc_vec_push(&result->sources, content);
	}
	if (mixed)
		tc_result_forget_selection(result);
	if (!*sum) {
		*sum = TC_TAKE(*next);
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
	TC_AUTO(tc_saved_stream) struct tc_saved_stream *stream = tc_saved_stream_create(in);

	for (size_t found = 0;; found++) {
		TC_AUTO(tc_result) struct tc_result *result = NULL;
		struct tc_error *err;

		/* The text goes before the result is hashed or merged. */
		{
			TC_DEFER(tc_saved_json_deinit) struct tc_saved_json json = { 0 };

			TC_TRY(tc_saved_stream_next(stream, &json));
			if (!json.root)
				return found ? NULL
					     : tc_fail("it is empty: did the command that was to "
						       "write it fail?");
			err = tc_saved_decode(&json, pool, &result);
		}
		if (!err)
			err = add_result(&result, mixed, sum);
		TC_TRY(found ? tc_error_context(err, "result %zu", found + 1) : err);
	}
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

	if (!in)
		return tc_fail("%s: %m", path);
	TC_TRY(tc_error_context(tc_saved_read(in, mixed, pool, sum), "%s", path));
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
	const char first = start[strspn(start, TC_JSON_BLANKS TC_BYTE_ORDER_MARK)];

	return first == '{' || first == '[' || first == '\xff' || first == '\xfe';
}
