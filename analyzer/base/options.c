#include "base/options.h"

#include "base/number.h"

void tc_args_deinit(struct tc_args *args)
{
	free(args->options.at);
	free(args->operands.at);
	*args = (struct tc_args){ 0 };
}

static bool takes_number(const struct tc_option *option)
{
	return option->type == TC_OPTION_COUNT || option->type == TC_OPTION_DURATION;
}

static struct tc_error *read_number(const struct tc_option *option, const char *text,
				    uint64_t *value)
{
	const char *end = text;
	enum tc_kind kind = TC_KIND_INT;

	TC_TRY(tc_scan_number(&end, value, &kind));
	if (option->type == TC_OPTION_DURATION && (*end || (kind != TC_KIND_DURATION && *value)))
		return tc_fail_usage("'%s' is not a time with a unit, such as 1.5ms", text);
	if (option->type == TC_OPTION_COUNT && (*end || kind != TC_KIND_INT))
		return tc_fail_usage("'%s' is not a whole number", text);
	return NULL;
}

struct tc_error *tc_parse_amount(const char *text, enum tc_kind kind, int64_t *value)
{
	const char *end = text + (*text == '-');
	enum tc_kind found = TC_KIND_INT;
	uint64_t size = 0;

	TC_TRY(tc_scan_number(&end, &size, &found));
	const bool bare = found == TC_KIND_INT || found == TC_KIND_HEX;

	if (kind == TC_KIND_DURATION && (*end || (found != kind && size)))
		return tc_fail_usage("'%s' is not a time with a unit, such as 1.5ms", text);
	if (*end || size > INT64_MAX || (!bare && found != kind))
		return tc_fail_usage("'%s' is not %s", text,
				     kind == TC_KIND_BYTES ? "a size, such as 4KiB"
							   : "a plain number");
	*value = *text == '-' ? -(int64_t)size : (int64_t)size;
	return NULL;
}

struct tc_error *tc_args_add(struct tc_args *args, const struct tc_option *option, const char *text)
{
	uint64_t value;

	if (takes_number(option))
		TC_TRY(tc_error_context(read_number(option, text, &value), "--%s", option->name));
	tc_vec_push(&args->options, (struct tc_arg){ option, text });
	return NULL;
}

bool tc_option_is_in(const struct tc_option *option, const struct tc_option *table)
{
	for (; table && table->name; table++)
		if (table == option)
			return true;
	return false;
}

void tc_args_apply(const struct tc_args *args, const struct tc_option *table, void *target)
{
	tc_vec_for(arg, &args->options) {
		if (!tc_option_is_in(arg->option, table))
			continue;
		void *member = (char *)target + arg->option->offset;

		if (arg->option->type == TC_OPTION_FLAG)
			*(bool *)member = true;
		else if (takes_number(arg->option))
			tc_error_destroy(read_number(arg->option, arg->text, member));
		else
			*(const char **)member = arg->text ? arg->text : "";
	}
}

bool tc_args_use(const struct tc_args *args, const struct tc_option *table)
{
	return tc_vec_any(arg, &args->options, tc_option_is_in(arg->option, table));
}

const struct tc_option *tc_option_named(const struct tc_option *table, const char *name)
{
	for (; table && table->name; table++)
		if (strcmp(table->name, name) == 0)
			return table;
	return NULL;
}
