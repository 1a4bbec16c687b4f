#include "record/keep.h"

#include "base/number.h"
#include "perfdata/format/file.h"
#include "record/hits.h"
#include "symbols/finder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/sendfile.h>
#include <unistd.h>

#define MISSING_NAMED 3

void tc_keeper_init(struct tc_keeper *keeper, uint64_t renew_ns, bool keeps_binaries)
{
	*keeper = (struct tc_keeper){ renew_ns, keeps_binaries, .snapshot_count = 1 };
	tc_mapped_init(&keeper->mapped);
	tc_proc_snapshot_init(keeper->snapshots);
}

void tc_keeper_deinit(struct tc_keeper *keeper)
{
	for (size_t i = 0; i < keeper->snapshot_count; i++)
		tc_proc_snapshot_deinit(&keeper->snapshots[i]);
	json_object_put(keeper->cgroups_after);
	tc_mapped_deinit(&keeper->mapped);
}

static void look(struct tc_keeper *keeper, bool at_all)
{
	for (size_t i = 0; i < keeper->snapshot_count; i++)
		tc_proc_snapshot_follow(&keeper->snapshots[i], at_all);
	/* Not before perf has started, or its command would inherit the higher limit. */
	tc_allow_many_files();
	if (keeper->keeps_binaries)
		tc_mapped_look(&keeper->mapped, at_all);
}

void tc_keeper_watch(struct tc_keeper *keeper, bool has_begun)
{
	/* perf can take seconds to start, and a hang from then would show nowhere. */
	const uint64_t renew_ns = has_begun ? keeper->renew_ns : TC_NS_PER_SECOND / 2;
	struct tc_proc_snapshot *snapshots = keeper->snapshots;
	const uint64_t age_ns =
		tc_clock_ns(CLOCK_MONOTONIC) - snapshots[keeper->snapshot_count - 1].monotonic_ns;

	look(keeper, false);
	if (!renew_ns || age_ns < renew_ns)
		return;
	if (keeper->snapshot_count == TC_SNAPSHOTS) {
		tc_proc_snapshot_deinit(&snapshots[1]);
		memmove(&snapshots[1], &snapshots[2], (TC_SNAPSHOTS - 2) * sizeof *snapshots);
		keeper->snapshot_count--;
	}
	tc_proc_snapshot_init(&snapshots[keeper->snapshot_count++]);
}

void tc_keeper_finish(struct tc_keeper *keeper)
{
	keeper->cgroups_after = tc_snapshot_cgroups();
	look(keeper, true);
}

void tc_remove_kept(const char *folder)
{
	const int fd = open(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	DIR *entries = fd < 0 ? NULL : fdopendir(fd);

	if (!entries)
		return;
	for (const struct dirent *entry; (entry = readdir(entries));)
		if (tc_glob_matches("@(" TC_KEPT_STATE "|" TC_KEPT_THREADS
				    "|+([-0-9a-f]).@(elf|debug)|perf-+([0-9]).map)",
				    entry->d_name))
			unlinkat(fd, entry->d_name, 0);
	closedir(entries);
	rmdir(folder);
}

struct saving {
	const struct tc_keeper *keeper;
	const struct stat *recording;
	int folder;
	const char *path; /* of that */
	struct tc_hits hits;
	TC_VEC(const char *) missing;
	uint64_t binaries, jit_maps, copied_bytes;
};

static void saving_deinit(struct saving *saving)
{
	tc_close(&saving->folder);
	tc_hits_deinit(&saving->hits);
	free(saving->missing.at);
}

static bool hand_over(const struct saving *saving, int fd, mode_t mode)
{
	return !fchown(fd, saving->recording->st_uid, saving->recording->st_gid) &&
	       !fchmod(fd, mode);
}

static int create(const struct saving *saving, const char *name)
{
	return openat(saving->folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

static struct tc_error *save_json(const struct saving *saving, const char *name,
				  struct json_object *json)
{
	TC_DEFER(tc_close) const int fd = create(saving, name);

	if (fd < 0 || json_object_to_fd(fd, json, JSON_C_TO_STRING_NOSLASHESCAPE) ||
	    !hand_over(saving, fd, saving->recording->st_mode & 0666))
		return tc_fail("%s: %m", name);
	return NULL;
}

static bool save_copy(struct saving *saving, const char *name, int from)
{
	struct stat status;
	off_t offset = 0;

	if (from < 0 || fstat(from, &status) ||
	    !tc_has_room(saving->path, (uint64_t)status.st_size))
		return false;
	TC_DEFER(tc_close) const int to = create(saving, name);

	if (to < 0)
		return false;
	while (offset < status.st_size && sendfile(to, from, &offset, status.st_size - offset) > 0)
		continue;
	if (offset < status.st_size || !hand_over(saving, to, saving->recording->st_mode & 0666)) {
		unlinkat(saving->folder, name, 0);
		return false;
	}
	saving->copied_bytes += (uint64_t)offset;
	return true;
}

static const struct tc_build_id *listed_build_id(const struct tc_trace *trace, const char *path)
{
	const struct tc_trace_extras *extras = tc_trace_extras(trace);

	for (size_t i = 0; i < extras->built_file_count; i++)
		if (strcmp(extras->built_files[i].path, path) == 0)
			return &extras->built_files[i].build_id;
	return NULL;
}

static void save_debug_file(struct saving *saving, const struct tc_build_id *id)
{
	TC_FREED char *name = tc_kept_name_by_id(id, ".debug");
	TC_DEFER(tc_close) const int fd = tc_open_installed_debug_file(id);

	save_copy(saving, name, fd);
}

static void save_binary(struct saving *saving, const struct tc_trace *trace,
			const struct tc_mmap_record *mapping)
{
	const bool is_vdso = strcmp(mapping->path, "[vdso]") == 0;
	const struct tc_build_id *listed = listed_build_id(trace, mapping->path);
	const struct tc_build_id *id =
		is_vdso && !mapping->build_id.size_bytes ? listed : &mapping->build_id;

	if (is_vdso ? !id : mapping->path[0] != '/' || mapping->path[1] == '/')
		return;
	TC_FREED char *name = id->size_bytes ? tc_kept_name_by_id(id, ".elf")
					     : tc_kept_name_by_inode(mapping->major, mapping->minor,
								     mapping->inode);
	char magic[SELFMAG];

	if (!faccessat(saving->folder, name, F_OK, 0))
		return;
	TC_DEFER(tc_close)
	const int fd = is_vdso ? tc_open_own_vdso()
			       : tc_mapped_open(&saving->keeper->mapped, mapping, listed);

	if (fd >= 0 &&
	    (pread(fd, magic, SELFMAG, 0) != SELFMAG || memcmp(magic, ELFMAG, SELFMAG) != 0))
		return;
	if (save_copy(saving, name, fd)) {
		const struct tc_build_id own_id = tc_file_build_id(fd);

		saving->binaries++;
		save_debug_file(saving, &own_id);
	} else if (!tc_vec_any(path, &saving->missing, strcmp(*path, mapping->path) == 0)) {
		tc_vec_push(&saving->missing, mapping->path);
	}
}

static void save_jit_maps(struct saving *saving)
{
	tc_map_for(slot, &saving->hits.processes) {
		if (!((const struct tc_hit_process *)slot->value)->ran_unfiled_code)
			continue;
		const int32_t pid = (int32_t)*slot->key;
		TC_FREED char *name = tc_format("perf-%d.map", pid);
		TC_DEFER(tc_close)
		const int fd = tc_mapped_open_jit_map(&saving->keeper->mapped, pid);

		saving->jit_maps += save_copy(saving, name, fd);
	}
}

/* The latest from before the first event, so that the counters cover all of the recording. */
static const struct tc_proc_snapshot *
snapshot_at(const struct tc_keeper *keeper, const struct tc_recording *recording, uint64_t first_ns)
{
	size_t i = recording->has_wall_clock ? keeper->snapshot_count - 1 : 0;

	while (i && keeper->snapshots[i].wall_ns > first_ns + (uint64_t)recording->wall_offset_ns)
		i--;
	return &keeper->snapshots[i];
}

static struct tc_error *save_state(const struct saving *saving, const struct tc_traces *traces)
{
	const struct tc_recording *recording = tc_trace_recording(traces->list.at[0]);
	TC_DEFER(tc_json_release) struct json_object *state = json_object_new_object();
	TC_DEFER(tc_json_release) struct json_object *threads = json_object_new_array();
	uint64_t first_ns = UINT64_MAX, last_ns = 0;

	tc_vec_for(trace, &traces->list) {
		first_ns = TC_MIN(first_ns, tc_trace_recording(*trace)->first_ns);
		last_ns = TC_MAX(last_ns, tc_trace_recording(*trace)->last_ns);
	}
	const struct tc_proc_snapshot *before = snapshot_at(saving->keeper, recording, first_ns);

	json_object_object_add(state, "format", json_object_new_int(TC_KEPT_FORMAT));
	json_object_object_add(state, "host", json_object_new_string(recording->host));
	json_object_object_add(state, "first_ns", json_object_new_uint64(first_ns));
	json_object_object_add(state, "last_ns", json_object_new_uint64(last_ns));
	json_object_object_add(state, "cgroups_before", json_object_get(before->cgroups));
	json_object_object_add(state, "cgroups_after",
			       json_object_get(saving->keeper->cgroups_after));
	for (size_t i = 0; i < json_object_array_length(before->threads); i++) {
		struct json_object *thread = json_object_array_get_idx(before->threads, i);
		const uint64_t pid = (uint64_t)tc_json_number(thread, "pid");

		if (recording->all_tasks || tc_map_get(&saving->hits.processes, &pid))
			json_object_array_add(threads, json_object_get(thread));
	}
	TC_TRY(save_json(saving, TC_KEPT_THREADS, threads));
	return save_json(saving, TC_KEPT_STATE, state);
}

static struct tc_error *fill(struct saving *saving, const struct tc_traces *traces)
{
	const mode_t mode = saving->recording->st_mode & 0666;

	tc_vec_for(trace, &traces->list)
		TC_TRY(tc_hits_add(&saving->hits, *trace));
	TC_TRY(save_state(saving, traces));
	if (saving->keeper->keeps_binaries) {
		save_jit_maps(saving);
		tc_vec_for(mapping, &saving->hits.files)
			save_binary(saving, traces->list.at[0], *mapping);
	}
	return hand_over(saving, saving->folder, 0700 | mode | (mode & 0444) >> 2) ? NULL
										   : tc_fail("%m");
}

static char *tell(const struct saving *saving, const char *folder)
{
	char *told = tc_format("%s has the blocked threads, the cgroups' counters, %" PRIu64
			       " binaries and %" PRIu64 " JIT maps (%.1f MiB); `tracecat pack` "
			       "makes one file of it all",
			       folder, saving->binaries, saving->jit_maps,
			       (double)saving->copied_bytes / (1 << 20));

	for (size_t i = 0; i < TC_MIN(saving->missing.count, MISSING_NAMED); i++)
		tc_append(&told, "%s %s", i ? "," : "\nGone, unreadable or too large for the disk:",
			  saving->missing.at[i]);
	if (saving->missing.count > MISSING_NAMED)
		tc_append(&told, " and %zu more", saving->missing.count - MISSING_NAMED);
	return told;
}

struct tc_error *tc_keeper_save(const struct tc_keeper *keeper, const struct tc_traces *traces,
				const char *folder, const struct stat *recording, char **told)
{
	TC_DEFER(saving_deinit) struct saving saving = { keeper, recording, -1 };
	TC_FREED char *draft = tc_format("%s.XXXXXX", folder);

	saving.path = draft;
	tc_hits_init(&saving.hits);
	if (!mkdtemp(draft))
		return tc_fail("%s: %m", folder);
	saving.folder = open(draft, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	struct tc_error *err = saving.folder < 0 ? tc_fail("%m") : fill(&saving, traces);

	if (!err && rename(draft, folder))
		err = tc_fail("%m");
	if (err)
		tc_remove_kept(draft);
	else
		*told = tell(&saving, folder);
	return tc_error_context(err, "%s", folder);
}
