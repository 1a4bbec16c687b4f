#include "perfdata/kept.h"

#include "perfdata/format/file.h"
#include "perfdata/format/paths.h"

#include <sys/statvfs.h>

#define MAX_JSON_BYTES (64U << 20)
#define MAX_CGROUP_DEPTH 64

const char *tc_json_text(struct json_object *object, const char *name)
{
	struct json_object *member = json_object_object_get(object, name);

	return json_object_is_type(member, json_type_string) ? json_object_get_string(member) : "";
}

int64_t tc_json_number(struct json_object *object, const char *name)
{
	struct json_object *member = json_object_object_get(object, name);

	return json_object_is_type(member, json_type_int) ? json_object_get_int64(member) : 0;
}

struct tc_error *tc_kept_read(const char *folder, const char *name, struct json_object **json)
{
	TC_FREED char *path = tc_format("%s/%s", folder, name);
	TC_DEFER(tc_file_close) struct tc_file file = { .fd = -1 };

	TC_TRY(tc_error_context(tc_file_open_plain(&file, path), "%s", name));
	if (file.size_bytes > MAX_JSON_BYTES)
		return tc_fail("%s is larger than %u MiB, which is the limit", name,
			       MAX_JSON_BYTES >> 20);
	*json = json_object_from_fd(file.fd);
	return *json ? NULL : tc_fail("%s is not JSON", name);
}

static struct tc_error *read_state(struct tc_kept *kept, const struct tc_recording *recording)
{
	TC_TRY(tc_kept_read(kept->folder, TC_KEPT_STATE, &kept->state));
	if (tc_json_number(kept->state, "format") != TC_KEPT_FORMAT)
		return tc_fail("it is not of format %d; a newer tracecat may read it",
			       TC_KEPT_FORMAT);
	/* perf itself may since have written another recording under the name. */
	if (strcmp(tc_json_text(kept->state, "host"), recording->host) != 0 ||
	    recording->first_ns < (uint64_t)tc_json_number(kept->state, "first_ns") ||
	    recording->last_ns > (uint64_t)tc_json_number(kept->state, "last_ns"))
		return tc_fail("it is from another recording");
	return NULL;
}

void tc_kept_init(struct tc_kept *kept, const struct tc_recording *recording, const char *beside,
		  struct tc_notes *notes)
{
	*kept = (struct tc_kept){ beside, tc_kept_path(beside, TC_KEPT_FOLDER) };
	TC_AUTO(tc_error) struct tc_error *err = kept->folder ? read_state(kept, recording) : NULL;

	if (!err)
		return;
	tc_note(notes, "%s: what is kept with it was left out: %s", recording->path,
		tc_error_message(err));
	tc_kept_deinit(kept);
}

void tc_kept_deinit(struct tc_kept *kept)
{
	json_object_put(TC_TAKE(kept->state));
	free(TC_TAKE(kept->folder));
}

char *tc_kept_beside(const struct tc_recording *recording, const char *suffix)
{
	return tc_kept_path(recording->kept ? recording->kept->beside : recording->path, suffix);
}

const char *tc_kept_folder(const struct tc_recording *recording)
{
	return recording->kept ? recording->kept->folder : NULL;
}

bool tc_has_room(const char *folder, uint64_t size_bytes)
{
	struct statvfs room;

	/* A file system in memory may state no size. */
	return statvfs(folder, &room) || !room.f_blocks ||
	       size_bytes <= room.f_bavail * room.f_frsize / 2;
}

char *tc_kept_name_by_id(const struct tc_build_id *id, const char *suffix)
{
	char *name = NULL;

	for (size_t i = 0; i < TC_BUILD_ID_BYTES; i++)
		tc_append(&name, "%02x", i < id->size_bytes ? id->bytes[i] : 0);
	tc_append(&name, "%s", suffix);
	return name;
}

char *tc_kept_name_by_inode(uint32_t major, uint32_t minor, uint64_t inode)
{
	return tc_format("%" PRIu32 "-%" PRIu32 "-%" PRIu64 ".elf", major, minor, inode);
}

/* A counter of cpu.stat, which never starts with one of those that are asked for; or -1. */
static int64_t counter(struct json_object *cgroup, const char *line_start)
{
	const char *line = strstr(tc_json_text(cgroup, "cpu.stat"), line_start);

	return line ? TC_MAX(strtoll(line + strlen(line_start), NULL, 10), -1) : -1;
}

/* `before` is NULL for a cgroup that was made meanwhile. Negative if it is not known. */
static int64_t rise(struct json_object *before, struct json_object *after, const char *line_start)
{
	const int64_t first = before ? counter(before, line_start) : 0;
	const int64_t last = counter(after, line_start);

	return first < 0 || last < 0 ? -1 : last - first;
}

static struct tc_quota quota_of(struct json_object *before, struct json_object *after)
{
	const char *limit = tc_json_text(after, "cpu.max");
	const int64_t periods = rise(before, after, "\nnr_throttled ");
	const int64_t throttled_us = rise(before, after, "\nthrottled_usec ");

	/* A cgroup without the CPU controller has neither a limit nor these counters. */
	if (after && !*limit && !*tc_json_text(before, "cpu.max"))
		return (struct tc_quota){ TC_QUOTA_NOT_HIT };
	if (periods < 0 || throttled_us < 0 || throttled_us > INT64_MAX / 1000)
		return (struct tc_quota){ TC_QUOTA_UNKNOWN };
	if (!periods && !throttled_us)
		return (struct tc_quota){ TC_QUOTA_NOT_HIT };
	if (tc_starts_with(limit, "max"))
		limit = tc_json_text(before, "cpu.max");
	return (struct tc_quota){ TC_QUOTA_HIT, .limit = limit, .periods = periods,
				  .throttled_ns = throttled_us * 1000 };
}

struct tc_quota tc_cgroup_quota(const struct tc_recording *recording, const char *cgroup)
{
	struct json_object *state = recording->kept ? recording->kept->state : NULL;
	struct json_object *before = json_object_object_get(state, "cgroups_before");
	struct json_object *after = json_object_object_get(state, "cgroups_after");
	struct json_object *root = json_object_object_get(after, "/");

	if (!before || *cgroup != '/' ||
	    !tc_glob_matches("?(* )cpu?( *)", tc_json_text(root, "cgroup.controllers")))
		return (struct tc_quota){ TC_QUOTA_UNKNOWN };
	/* Only the true root has no type. Seen from a cgroup namespace, paths and limits differ. */
	if (*tc_json_text(root, "cgroup.type"))
		return (struct tc_quota){ TC_QUOTA_UNKNOWN };
	TC_FREED char *path = tc_format("%s", cgroup);
	struct tc_quota worst = { TC_QUOTA_NOT_HIT };

	for (int depth = 0; path[0] && path[1]; depth++, *strrchr(path, '/') = '\0') {
		const struct tc_quota quota = quota_of(json_object_object_get(before, path),
						       json_object_object_get(after, path));

		if (depth == MAX_CGROUP_DEPTH)
			return (struct tc_quota){ TC_QUOTA_UNKNOWN };
		if (quota.verdict == TC_QUOTA_UNKNOWN && worst.verdict == TC_QUOTA_NOT_HIT)
			worst = quota;
		if (quota.verdict == TC_QUOTA_HIT && quota.throttled_ns >= worst.throttled_ns) {
			worst = quota;
			worst.cgroup_bytes = (uint32_t)strlen(path);
		}
	}
	return worst;
}
