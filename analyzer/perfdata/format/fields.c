#include "perfdata/format/fields.h"

#include "perfdata/format/bounds.h"
#include "perfdata/format/walk.h"

#include <ctype.h>
#include <event-parse.h>

#define MAX_DECLARATION_BYTES 1024
#define DIGITS "0123456789"
#define NAME_CHARS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_" DIGITS

static bool is_name_char(char c)
{
	return c && strchr(NAME_CHARS, c);
}

/* -1 if the line lacks it or it cannot be a place in a record. */
static long number_after(const char *line, const char *label)
{
	const char *found = strstr(line, label);

	if (!found || !isdigit((unsigned char)found[strlen(label)]))
		return -1;
	const long number = strtol(found + strlen(label), NULL, 10);

	return number <= (long)TC_MAX_RECORD_BYTES ? number : -1;
}

/* Keeps the words and stars of a C type, and drops what is in brackets or is an attribute. */
static bool write_type(FILE *out, const char *type, const char *end)
{
	bool has_word = false;
	int depth = 0;

	while (type < end) {
		const size_t length = strspn(type, NAME_CHARS);

		depth += (*type == '(' || *type == '[') - (*type == ')' || *type == ']');
		if (length && !depth && !isdigit((unsigned char)*type) &&
		    strncmp(type, "__attribute__", strlen("__attribute__")) != 0) {
			fprintf(out, "%.*s ", (int)length, type);
			has_word = true;
		} else if (*type == '*' && !depth && has_word) {
			fputs("* ", out);
		}
		type += TC_MAX(length, 1);
	}
	return has_word;
}

/* The number of elements, all dimensions together, or 0 if a bound is not a plain number. */
static unsigned long count_elements(const char *bounds)
{
	unsigned long count = 1;

	for (char *end; *bounds == '['; bounds = end + 1) {
		const unsigned long bound = strtoul(bounds + 1, &end, 10);

		if (*end != ']' || bound > TC_MAX_RECORD_BYTES || count > TC_MAX_RECORD_BYTES)
			return 0;
		count *= bound;
	}
	return count;
}

static bool write_field(FILE *out, char *declaration)
{
	char *end = strchr(declaration, ';');

	if (!end || end - declaration > MAX_DECLARATION_BYTES)
		return false;
	const long offset = number_after(end, "offset:"), size_bytes = number_after(end, "size:");
	const bool is_signed = number_after(end, "signed:") > 0;

	*end = '\0';
	char *bounds = end > declaration && end[-1] == ']' ? strchr(declaration, '[') : end;

	if (!bounds)
		return false;
	char *name = bounds;

	while (name > declaration && is_name_char(name[-1]))
		name--;
	fputs("\tfield:", out);
	if (offset < 0 || size_bytes < 0 || name == bounds || isdigit((unsigned char)*name) ||
	    !write_type(out, declaration, name))
		return false;
	fprintf(out, "%.*s", (int)(bounds - name), name);
	if (*bounds)
		fprintf(out, "[%.0lu]", count_elements(bounds)); /* 0 prints as nothing */
	fprintf(out, ";\toffset:%ld;\tsize:%ld;\tsigned:%d;\n", offset, size_bytes, is_signed);
	return true;
}

static struct tc_error *write_fields(FILE *out, char *lines, uint32_t *count)
{
	fputs("name: event\nID: 1\nformat:\n", out);
	for (char *line; (line = strsep(&lines, "\n"));) {
		char *field = line + strspn(line, " \t");

		if (strncmp(field, "field:", strlen("field:")) != 0)
			continue;
		if (++*count > TC_MAX_FIELDS)
			return tc_fail("more than %u fields, which is the limit", TC_MAX_FIELDS);
		if (!write_field(out, field + strlen("field:")))
			return tc_fail("field %u cannot be read", *count);
	}
	fputs("\n\nprint fmt: \"\"\n", out);
	return *count ? NULL : tc_fail("it has no fields");
}

/* "const char[16]" and "__data_loc char" are both of "char". */
static const char *element_type(const char *type, size_t *length)
{
	static const char *const prefixes[] = { "__data_loc ", "__rel_loc ", "const ",
						"volatile " };

	for (size_t i = 0; i < TC_COUNT_OF(prefixes); i++)
		if (strncmp(type, prefixes[i], strlen(prefixes[i])) == 0)
			type += strlen(prefixes[i]);
	*length = strcspn(type, "[");
	return type;
}

/* For arrays that do not say how many elements they have. Unknown types count as bytes. */
static uint32_t size_of_type(const char *type, size_t length, uint32_t long_bytes)
{
	static const struct {
		const char *ending;
		uint32_t size_bytes; /* 0 for a long */
	} types[] = {
		{ "long long", 8 }, { "64", 8 },     { "64_t", 8 },	 { "long", 0 },
		{ "*", 0 },	    { "size_t", 0 }, { "cpumask_t", 0 }, { "32", 4 },
		{ "32_t", 4 },	    { "int", 4 },    { "unsigned", 4 },	 { "pid_t", 4 },
		{ "16", 2 },	    { "16_t", 2 },   { "short", 2 },
	};

	for (size_t i = 0; i < TC_COUNT_OF(types); i++) {
		const size_t ending = strlen(types[i].ending);

		if (length >= ending &&
		    memcmp(type + length - ending, types[i].ending, ending) == 0)
			return types[i].size_bytes ? types[i].size_bytes : long_bytes;
	}
	return 1;
}

static bool is_width(uint32_t size_bytes)
{
	return size_bytes <= sizeof(uint64_t) && __builtin_popcount(size_bytes) == 1;
}

static struct tc_field convert(const struct tep_format_field *parsed, uint32_t long_bytes,
			       struct tc_arena *arena)
{
	struct tc_field field = {
		.name = tc_arena_copy(arena, parsed->name, strlen(parsed->name)),
		.c_type = tc_arena_copy(arena, parsed->type, strlen(parsed->type)),
		.offset = parsed->offset,
		.size_bytes = parsed->size,
		.element_bytes = parsed->size,
		.is_signed = parsed->flags & TEP_FIELD_IS_SIGNED,
	};
	size_t length;
	const char *element = element_type(parsed->type, &length);
	const bool is_array = parsed->flags & TEP_FIELD_IS_ARRAY;

	if (parsed->flags & TEP_FIELD_IS_DYNAMIC && field.size_bytes == sizeof(uint32_t))
		field.place = parsed->flags & TEP_FIELD_IS_RELATIVE ? TC_PLACE_REL_LOC
								    : TC_PLACE_DATA_LOC;
	else if (!field.size_bytes)
		field.place = TC_PLACE_TAIL;
	else if (!is_array && is_width(field.size_bytes))
		return field;
	const bool is_chars = length == strlen("char") && memcmp(element, "char", length) == 0;
	const bool is_counted = field.place == TC_PLACE_FIXED && is_array && parsed->arraylen;

	field.layout = is_chars ? TC_FIELD_CHARS : TC_FIELD_ARRAY;
	field.element_bytes = is_counted ? field.size_bytes / parsed->arraylen
					 : size_of_type(element, length, long_bytes);
	if (is_chars || !is_width(field.element_bytes) ||
	    (field.place == TC_PLACE_FIXED && field.size_bytes % field.element_bytes))
		field.element_bytes = 1;
	return field;
}

static void release_parser(struct tep_handle **parser)
{
	tep_free(*parser);
}

struct tc_error *tc_format_parse_fields(struct tc_format *format, char *lines, uint32_t long_bytes,
					struct tc_arena *arena)
{
	TC_DEFER(release_parser) struct tep_handle *parser = tep_alloc();
	TC_FREED char *plain = NULL;
	size_t plain_bytes;
	FILE *out = open_memstream(&plain, &plain_bytes);
	struct tep_event *event = NULL;
	uint32_t count = 0;

	if (!out || !parser)
		tc_out_of_memory();
	struct tc_error *err = write_fields(out, lines, &count);

	if (fclose(out))
		tc_out_of_memory();
	TC_TRY(err);
	tep_set_long_size(parser, (int)long_bytes);
	if (tep_parse_format(parser, &event, plain, plain_bytes, "any") || !event)
		return tc_fail("libtraceevent cannot read it");
	struct tc_field *fields = tc_arena_alloc(arena, count * sizeof *fields);

	format->fields = fields;
	for (const struct tep_format_field *parsed = event->format.common_fields;
	     parsed && format->field_count < count; parsed = parsed->next) {
		const struct tc_field field = convert(parsed, long_bytes, arena);

		fields[format->field_count++] = field;
		format->fixed_bytes = TC_MAX(format->fixed_bytes, field.offset + field.size_bytes);
		format->varies |= field.place != TC_PLACE_FIXED;
	}
	return NULL;
}
