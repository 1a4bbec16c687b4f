#include "base/cgroup_name.h"

#define HEX_DIGITS "0123456789abcdef"
#define CONTAINER_ID_DIGITS 64
#define CONTAINER_ID_SHOWN 12 /* as by docker ps and crictl ps */
#define POD_UID_DIGITS 32
#define POD_UID_SHOWN 8
#define MOST_LEVELS 32

/* The uid in "podUID" or "kubepods-burstable-podUID.slice", or NULL. */
static const char *pod_uid(const char *name)
{
	for (const char *at = name; (at = strstr(at, "pod")); at++) {
		const char *uid = at + strlen("pod");
		const size_t length = strspn(uid, HEX_DIGITS "-_");

		if ((at == name || at[-1] == '-') && length >= POD_UID_DIGITS &&
		    (!uid[length] || strcmp(uid + length, ".slice") == 0))
			return uid;
	}
	return NULL;
}

/* The id in "ID", "docker-ID.scope" and the like, or NULL. */
static const char *container_id(const char *name)
{
	const char *dash = strrchr(name, '-'), *id = dash ? dash + 1 : name;

	return strspn(id, HEX_DIGITS) == CONTAINER_ID_DIGITS &&
			       tc_glob_matches("?(.scope)", id + CONTAINER_ID_DIGITS)
		       ? id
		       : NULL;
}

/* Whether the names after the first tell where they are without it. They end with NULL. */
static bool is_implied(char *const *names)
{
	if (!names[1] || pod_uid(names[0]))
		return false;
	if (tc_glob_matches("@(kubepods|burstable|besteffort)", names[0]))
		return pod_uid(names[1]) || (names[2] && pod_uid(names[2]));
	if (strcmp(names[0], "system.slice") == 0 &&
	    tc_glob_matches("*.@(service|scope|socket|mount|swap)", names[1]))
		return true;
	if (!tc_glob_matches("*.slice", names[0]))
		return false;
	const size_t stem = strlen(names[0]) - strlen(".slice");

	/* systemd's a-b.slice is always in a.slice. */
	return (strncmp(names[0], names[1], stem) == 0 &&
		tc_glob_matches("-*.slice", names[1] + stem)) ||
	       (strcmp(names[0], "machine.slice") == 0 && container_id(names[1]));
}

static void append_level(char **text, const char *name, bool in_pod)
{
	const char *uid = pod_uid(name), *id = container_id(name);

	if (uid) {
		tc_append(text, "/pod%.*s", POD_UID_SHOWN, uid);
	} else if (id) {
		const bool is_usual =
			in_pod &&
			tc_glob_matches("@(cri-containerd|crio|docker)-+([0-9a-f]).scope", name);

		tc_append(text, "/%.*s%.*s", is_usual ? 0 : (int)(id - name), name,
			  CONTAINER_ID_SHOWN, id);
	} else {
		tc_append(text, "/%s", name);
	}
}

char *tc_cgroup_short_name(const char *path)
{
	TC_FREED char *copy = tc_format("%s", path);
	TC_FREED char *text = tc_alloc(1, 1);
	char *names[MOST_LEVELS + 1] = { 0 }, *rest = *copy == '/' ? copy + 1 : NULL;

	for (size_t i = 0; rest && i < MOST_LEVELS; i++)
		names[i] = strsep(&rest, "/");
	for (size_t i = 0; !rest && names[i]; i++)
		if (!is_implied(names + i))
			append_level(&text, names[i], i && pod_uid(names[i - 1]));
	return tc_format("%s", *text && strcmp(text, path) != 0 ? text + 1 : path);
}

static bool is_at_or_below(const char *path, const char *top, size_t top_length)
{
	return strncmp(path, top, top_length) == 0 &&
	       (!path[top_length] || path[top_length] == '/');
}

bool tc_cgroup_is_within(const char *path, const char *typed)
{
	static const char *const mounts[] = { "/sys/fs/cgroup/perf_event", "/sys/fs/cgroup/unified",
					      "/sys/fs/cgroup" };

	if (!*path)
		return false;
	for (size_t i = 0; i < TC_COUNT_OF(mounts); i++)
		if (is_at_or_below(typed, mounts[i], strlen(mounts[i])))
			typed += strlen(mounts[i]);
	typed += strspn(typed, "/");
	size_t length = strlen(typed);

	while (length && typed[length - 1] == '/')
		length--;
	if (!length || is_at_or_below(path + (*path == '/'), typed, length))
		return true;
	TC_FREED char *above = tc_format("%s", path);

	for (char *slash; (slash = strrchr(above, '/')); *slash = '\0') {
		TC_FREED char *name = tc_cgroup_short_name(above);

		if (strlen(name) == length && strncmp(name, typed, length) == 0)
			return true;
	}
	return false;
}
