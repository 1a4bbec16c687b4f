/* The fields of one tracepoint format. */
#include "perfdata/format/formats.h"

#include "perfdata/format/bounds.h"
#include "perfdata/format/walk.h"

#include <ctype.h>

#define MAX_DECLARATION_BYTES 1024
#define DIGITS "0123456789"
#define NAME_CHARS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_" DIGITS

/* -1 if the line lacks it or it cannot be a place in a record. */
static long number_after(const char *line, const char *label)
{
	const char *found = strstr(line, label);

	if (!found || !isdigit((unsigned char)found[strlen(label)]))
		return -1;
	const long number = strtol(found + strlen(label), NULL, 10);

	return number <= (long)TC_MAX_RECORD_BYTES ? number : -1;
}

/*
 * The words and stars of a C type with a blank between them, without attributes or what is in
 * brackets. From malloc; NULL if it has no word.
 */
static char *plain_type(const char *type, const char *end)
{
	char *plain = NULL;

	for (int depth = 0; type < end;) {
		const size_t length = strspn(type, NAME_CHARS);

		depth += (*type == '(' || *type == '[') - (*type == ')' || *type == ']');
		if (length && !depth && !isdigit((unsigned char)*type) &&
		    !tc_starts_with(type, "__attribute__"))
			tc_append(&plain, "%s%.*s", plain ? " " : "", (int)length, type);
		else if (*type == '*' && !depth && plain)
			tc_append(&plain, " *");
		type += TC_MAX(length, 1);
	}
	return plain;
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

/* "const char[16]" and "__data_loc char" are both of "char". */
static const char *element_type(const char *type, size_t *length)
{
	static const char *const prefixes[] = { "__data_loc ", "__rel_loc ", "const ",
						"volatile " };

	for (size_t i = 0; i < TC_COUNT_OF(prefixes); i++)
		if (tc_starts_with(type, prefixes[i]))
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

/* Decides where the field's bytes are and how they divide. `count` is 0 if unknown. */
static void lay_out(struct tc_field *field, bool is_array, unsigned long count, uint32_t long_bytes)
{
	const bool is_relative = tc_starts_with(field->c_type, "__rel_loc");
	const bool is_locator = is_relative || tc_starts_with(field->c_type, "__data_loc");
	size_t length;
	const char *element = element_type(field->c_type, &length);

	/* A locator of 16 bits has no length, so it is not followed; nor is it a number. */
	is_array |= is_locator && field->size_bytes == sizeof(uint16_t);
	if (is_locator && field->size_bytes == sizeof(uint32_t))
		field->place = is_relative ? TC_PLACE_REL_LOC : TC_PLACE_DATA_LOC;
	else if (!field->size_bytes)
		field->place = TC_PLACE_TAIL;
	else if (!is_array && is_width(field->size_bytes))
		return;
	const bool is_chars = length == strlen("char") && tc_starts_with(element, "char");
	const bool is_fixed = field->place == TC_PLACE_FIXED;

	field->layout = is_chars ? TC_FIELD_CHARS : TC_FIELD_ARRAY;
	field->element_bytes = is_fixed && count ? field->size_bytes / count
						 : size_of_type(element, length, long_bytes);
	if (is_chars || !is_width(field->element_bytes) ||
	    (is_fixed && field->size_bytes % field->element_bytes))
		field->element_bytes = 1;
}

/* "char comm[16]; offset:8; size:16; signed:0;" */
static bool parse_field(struct tc_field *field, char *line, uint32_t long_bytes,
			struct tc_arena *arena)
{
	char *end = strchr(line, ';');

	if (!end || end - line > MAX_DECLARATION_BYTES)
		return false;
	const long offset = number_after(end, "offset:"), size_bytes = number_after(end, "size:");
	const bool is_signed = number_after(end, "signed:") > 0;

	*end = '\0';
	const char *bounds = end > line && end[-1] == ']' ? strchr(line, '[') : end, *name = bounds;

	if (!bounds || offset < 0 || size_bytes < 0)
		return false;
	while (name > line && strchr(NAME_CHARS, name[-1]))
		name--;
	TC_FREED char *type = plain_type(line, name);
	const unsigned long count = *bounds ? count_elements(bounds) : 0;

	if (!type || name == bounds || isdigit((unsigned char)*name))
		return false;
	if (*bounds)
		tc_append(&type, "[%.0lu]", count); /* 0 prints as nothing */
	*field = (struct tc_field){
		.name = tc_arena_copy(arena, name, bounds - name),
		.c_type = tc_arena_copy(arena, type, strlen(type)),
		.offset = offset,
		.size_bytes = size_bytes,
		.element_bytes = size_bytes,
		.is_signed = is_signed,
	};
	lay_out(field, *bounds, count, long_bytes);
	return true;
}

struct tc_error *tc_format_parse_fields(struct tc_format *format, char *lines, uint32_t long_bytes,
					struct tc_arena *arena)
{
	TC_FREED TC_VEC(struct tc_field) fields = { 0 };

	for (char *line; (line = strsep(&lines, "\n"));) {
		struct tc_field field;

		line += strspn(line, " \t");
		if (!tc_starts_with(line, "field:"))
			continue;
		if (fields.count == TC_MAX_FIELDS)
			return tc_fail("more than %u fields, which is the limit", TC_MAX_FIELDS);
		if (!parse_field(&field, line + strlen("field:"), long_bytes, arena))
			return tc_fail("field %zu cannot be read", fields.count + 1);
		tc_vec_push(&fields, field);
		format->fixed_bytes = TC_MAX(format->fixed_bytes, field.offset + field.size_bytes);
		format->varies |= field.place != TC_PLACE_FIXED;
	}
	if (!fields.count)
		return tc_fail("it has no fields");
	format->fields = tc_arena_copy(arena, fields.at, fields.count * sizeof *fields.at);
	format->field_count = fields.count;
	return NULL;
}
