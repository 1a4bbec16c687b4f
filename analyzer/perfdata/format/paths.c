#include "perfdata/format/paths.h"

#include "base/base.h"

#include <unistd.h>

const char *tc_path_stamp(const char *path)
{
	const char *slash = strrchr(path, '/');

	for (const char *dot = slash ? slash : path; (dot = strchr(dot, '.')); dot++)
		if (strspn(dot + 1, "0123456789") == TC_STAMP_DIGITS)
			return dot + 1;
	return NULL;
}

char *tc_kept_path(const char *recording, const char *suffix)
{
	const char *stamp = tc_path_stamp(recording);
	int length = (int)strlen(recording);

	if (strcmp(recording, "-") == 0)
		return NULL;
	while (length > 1 && recording[length - 1] == '/')
		length--;
	TC_FREED char *own = tc_format("%.*s%s", length, recording, suffix);

	if (access(own, F_OK) == 0)
		return TC_TAKE(own);
	TC_FREED char *shared =
		stamp ? tc_format("%.*s%s", (int)(stamp - 1 - recording), recording, suffix) : NULL;

	return shared && access(shared, F_OK) == 0 ? TC_TAKE(shared) : NULL;
}
