#include "perfdata/format/formats.h"

#define MAGIC "\027\010Dtracing"
#define PRINT_MARK "\nprint fmt: "

static struct tc_cursor read_sized(struct tc_cursor *cursor, bool wide)
{
	const uint64_t size_bytes = wide ? tc_cursor_u64(cursor) : tc_cursor_u32(cursor);

	return tc_cursor_split(cursor, size_bytes);
}

static char *duplicate(struct tc_cursor text)
{
	return tc_format("%.*s", (int)tc_cursor_left(&text), (const char *)text.at);
}

/* The byte in the tracing data describes perf itself. The kernel's long is in its page header. */
static void read_long_size(struct tc_formats *formats, struct tc_cursor page_header)
{
	TC_FREED char *text = duplicate(page_header);
	const char *commit = strstr(text, " commit;");
	const char *size = commit ? strstr(commit, "size:") : NULL;

	if (size)
		formats->long_bytes = size[strlen("size:")] == '4' ? 4 : 8;
}

static struct tc_error *read_format(struct tc_formats *formats, const char *system,
				    struct tc_cursor bytes)
{
	TC_FREED char *text = duplicate(bytes);
	char *id_line = strstr(text, "\nID: ");

	if (!id_line || !tc_starts_with(text, "name: "))
		return bytes.overrun ? NULL : tc_fail("a format has no name or no ID");
	const uint64_t id = strtoull(id_line + strlen("\nID: "), NULL, 10);
	struct tc_format *format = tc_map_get(&formats->by_id, &id);

	if (!format || format->name)
		return NULL;
	char *print = strstr(id_line, PRINT_MARK);
	struct tc_format parsed = { 0 };

	if (print) {
		*print = '\0';
		print += strlen(PRINT_MARK);
		size_t length = strlen(print);

		while (length && print[length - 1] == '\n')
			length--;
		parsed.print_format = tc_arena_copy(&formats->arena, print, length);
	}
	*id_line = '\0';
	parsed.name =
		tc_arena_format(&formats->arena, "%.255s:%.255s", system, text + strlen("name: "));
	TC_TRY(tc_error_context(
		tc_format_parse_fields(&parsed, id_line + 1, formats->long_bytes, &formats->arena),
		"the format of %s", parsed.name));
	*format = parsed;
	return NULL;
}

/* Goes on past a bad format, and keeps the first error. */
static void read_system(struct tc_formats *formats, const char *system, struct tc_cursor *cursor,
			struct tc_error **first_error)
{
	for (uint32_t left = tc_cursor_u32(cursor); left && !cursor->overrun; left--) {
		struct tc_error *err = read_format(formats, system, read_sized(cursor, true));

		if (*first_error)
			tc_error_destroy(err);
		else
			*first_error = err;
	}
}

static void read_saved_comms(struct tc_formats *formats, struct tc_cursor bytes)
{
	char *lines = tc_cursor_text(bytes, &formats->arena);

	for (char *line, *comm; (line = strsep(&lines, "\n"));) {
		const long tid = strtol(line, &comm, 10);

		if (tid > 0 && tid <= INT32_MAX && *comm == ' ')
			tc_vec_push(&formats->saved_comms,
				    (struct tc_saved_comm){ (int32_t)tid, comm + 1 });
	}
}

static struct tc_error *read_tracing_data(struct tc_formats *formats, struct tc_cursor cursor)
{
	const unsigned char *magic = tc_cursor_take(&cursor, strlen(MAGIC), 1);
	const bool has_saved_comms = strcmp(tc_cursor_string(&cursor), "0.5") != 0;
	const unsigned char *machine = tc_cursor_take(&cursor, 2, 1);
	struct tc_error *err = NULL;

	if (!magic || !machine || memcmp(magic, MAGIC, strlen(MAGIC)) != 0)
		return tc_fail("it does not start as tracing data does");
	cursor.swap = (machine[0] != 0) != TC_HOST_IS_BIG_ENDIAN;
	formats->long_bytes = machine[1] == 4 ? 4 : 8;
	const uint32_t page_bytes = tc_cursor_u32(&cursor);

	formats->page_bytes = __builtin_popcount(page_bytes) == 1 ? page_bytes : 0;
	tc_cursor_string(&cursor);
	read_long_size(formats, read_sized(&cursor, true));
	tc_cursor_string(&cursor);
	read_sized(&cursor, true);
	read_system(formats, "ftrace", &cursor, &err);
	for (uint32_t left = tc_cursor_u32(&cursor); left && !cursor.overrun; left--) {
		const char *system = tc_cursor_string(&cursor);

		read_system(formats, system, &cursor, &err);
	}
	if (cursor.overrun && !err)
		return tc_fail("it ends early");
	const struct tc_cursor kallsyms = read_sized(&cursor, false);

	if (tc_cursor_left(&kallsyms))
		formats->kallsyms = tc_cursor_text(kallsyms, &formats->arena);
	read_sized(&cursor, false); /* printk formats */
	if (has_saved_comms)
		read_saved_comms(formats, read_sized(&cursor, true));
	return err;
}

struct tc_error *tc_formats_init(struct tc_formats *formats, const struct tc_bytes *tracing_data,
				 const struct tc_attrs *attrs)
{
	*formats = (struct tc_formats){ 0 };
	tc_map_init(&formats->by_id, 1);
	tc_vec_for(attr, &attrs->list)
		if (attr->is_tracepoint)
			tc_map_put(&formats->by_id, &attr->config,
				   TC_NEW(&formats->arena, struct tc_format));
	if (!tracing_data->count)
		return NULL;
	return read_tracing_data(formats,
				 tc_cursor_over(tracing_data->at, tracing_data->count, false));
}

void tc_formats_deinit(struct tc_formats *formats)
{
	tc_arena_deinit(&formats->arena);
	tc_map_deinit(&formats->by_id);
	free(formats->saved_comms.at);
	*formats = (struct tc_formats){ 0 };
}

const struct tc_format *tc_formats_find(const struct tc_formats *formats,
					const struct tc_attr *attr)
{
	const struct tc_format *format =
		attr->is_tracepoint ? tc_map_get(&formats->by_id, &attr->config) : NULL;

	return format && format->name ? format : NULL;
}
