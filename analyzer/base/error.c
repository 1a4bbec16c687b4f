#include "base/base.h"

struct tc_error {
	enum tc_exit status;
	char *message;
};

static struct tc_error *create(enum tc_exit status, char *message)
{
	struct tc_error *err = tc_alloc(1, sizeof *err);

	*err = (struct tc_error){ status, message };
	return err;
}

void tc_error_destroy(struct tc_error *err)
{
	if (err)
		free(err->message);
	free(err);
}

struct tc_error *tc_fail(const char *format, ...)
{
	return create(TC_EXIT_CANNOT_ANALYSE, TC_FORMAT_ARGS(format));
}

struct tc_error *tc_fail_usage(const char *format, ...)
{
	return create(TC_EXIT_USAGE, TC_FORMAT_ARGS(format));
}

struct tc_error *tc_error_context(struct tc_error *err, const char *format, ...)
{
	if (!err)
		return NULL;
	TC_FREED char *context = TC_FORMAT_ARGS(format);
	TC_FREED char *cause = err->message;

	err->message = tc_format("%s: %s", context, cause);
	return err;
}

struct tc_error *tc_error_append(struct tc_error *err, const char *format, ...)
{
	if (!err)
		return NULL;
	TC_FREED char *tail = TC_FORMAT_ARGS(format);

	tc_append(&err->message, "%s", tail);
	return err;
}

struct tc_error *tc_error_with_status(struct tc_error *err, enum tc_exit status)
{
	if (err)
		err->status = status;
	return err;
}

const char *tc_error_message(const struct tc_error *err)
{
	return err->message;
}

enum tc_exit tc_error_status(const struct tc_error *err)
{
	return err ? err->status : TC_EXIT_DONE;
}
