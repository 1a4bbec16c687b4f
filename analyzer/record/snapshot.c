#include "record/snapshot.h"

#include "base/number.h"
#include "record/host.h"

#include <fts.h>
#include <unistd.h>

#define KTHREADD_PID 2

/* What follows "NAME:" on its line of a thread's status; "" if there is no such line. */
static const char *status_field(const char *status, const char *name)
{
	for (const char *line = status; *line; line = strchrnul(line, '\n'), line += !!*line)
		if (tc_starts_with(line, name) && tc_starts_with(line + strlen(name), ":\t"))
			return line + strlen(name) + 2;
	return "";
}

static void set_number(struct json_object *object, const char *name, int64_t number)
{
	json_object_object_add(object, name, json_object_new_int64(number));
}

static void set_line(struct json_object *object, const char *name, const char *line)
{
	json_object_object_add(object, name,
			       json_object_new_string_len(line, (int)strcspn(line, "\n")));
}

static struct json_object *read_cgroup(const char *folder)
{
	static const char *const names[] = {
		"cgroup.controllers", "cgroup.type", "cpu.max",	    "cpu.stat", "cpu.weight",
		"cpuset.cpus",	      "memory.max",  "memory.high", "io.max",	"pids.max",
	};
	struct json_object *files = json_object_new_object();

	for (size_t i = 0; i < TC_COUNT_OF(names); i++) {
		TC_FREED char *text = tc_read_kernel_file("%s/%s", folder, names[i]);

		if (*text)
			json_object_object_add(files, names[i], json_object_new_string(text));
	}
	return files;
}

struct json_object *tc_snapshot_cgroups(void)
{
	TC_FREED char *root = tc_format("%s/fs/cgroup", tc_sysfs());
	TC_FREED char *version_2 = tc_format("%s/cgroup.controllers", root);
	struct json_object *cgroups = json_object_new_object();
	FTS *tree = access(version_2, F_OK)
			    ? NULL
			    : fts_open((char *[]){ root, NULL },
				       FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV, NULL);

	for (const FTSENT *entry; tree && (entry = fts_read(tree));)
		if (entry->fts_info == FTS_D)
			json_object_object_add(
				cgroups, entry->fts_level ? entry->fts_path + strlen(root) : "/",
				read_cgroup(entry->fts_path));
	if (tree)
		fts_close(tree);
	return cgroups;
}

static char *read_status(int64_t pid, int64_t tid)
{
	return tc_read_kernel_file("%s/%" PRId64 "/task/%" PRId64 "/status", tc_procfs(), pid, tid);
}

static int64_t switches_in(const char *status)
{
	return strtoll(status_field(status, "voluntary_ctxt_switches"), NULL, 10) +
	       strtoll(status_field(status, "nonvoluntary_ctxt_switches"), NULL, 10);
}

/* Of lines like "[<0>] vfs_read+0x1f/0x90 [module]", the names. Only root may read them. */
static struct json_object *read_stack(int32_t pid, int32_t tid)
{
	TC_FREED char *text = tc_read_kernel_file("%s/%d/task/%d/stack", tc_procfs(), pid, tid);
	struct json_object *frames = json_object_new_array();

	for (const char *name = text; (name = strstr(name, ">] "));) {
		name += strlen(">] ");
		json_object_array_add(frames,
				      json_object_new_string_len(name, (int)strcspn(name, "+\n")));
	}
	return frames;
}

static void add_thread(struct json_object *threads, int32_t pid, int32_t tid, const char *cgroup)
{
	TC_FREED char *status = read_status(pid, tid);
	const char *state = status_field(status, "State");

	if (!*state || !strchr("SDTt", *state))
		return;
	struct json_object *thread = json_object_new_object();
	const long parent = strtol(status_field(status, "PPid"), NULL, 10);

	set_number(thread, "pid", pid);
	set_number(thread, "tid", tid);
	set_line(thread, "comm", status_field(status, "Name"));
	set_line(thread, "cgroup", cgroup);
	json_object_object_add(thread, "state", json_object_new_string_len(state, 1));
	set_number(thread, "kernel",
		   (pid == KTHREADD_PID || parent == KTHREADD_PID) &&
			   !*status_field(status, "VmSize"));
	set_number(thread, "switches", switches_in(status));
	json_object_object_add(thread, "stack", read_stack(pid, tid));
	json_object_array_add(threads, thread);
}

void tc_proc_snapshot_init(struct tc_proc_snapshot *snapshot)
{
	TC_FREED struct tc_ids pids = tc_list_ids(tc_procfs());

	snapshot->threads = json_object_new_array();
	tc_vec_for(pid, &pids) {
		TC_FREED char *folder = tc_format("%s/%d/task", tc_procfs(), *pid);
		TC_FREED struct tc_ids tids = tc_list_ids(folder);
		TC_FREED char *cgroups = tc_read_kernel_file("%s/%d/cgroup", tc_procfs(), *pid);
		const char *unified = strstr(cgroups, "0::/");

		tc_vec_for(tid, &tids)
			add_thread(snapshot->threads, *pid, *tid,
				   unified ? unified + strlen("0::") : "");
	}
	snapshot->cgroups = tc_snapshot_cgroups();
	snapshot->wall_ns = tc_clock_ns(CLOCK_REALTIME);
	snapshot->monotonic_ns = tc_clock_ns(CLOCK_MONOTONIC);
}

void tc_proc_snapshot_deinit(struct tc_proc_snapshot *snapshot)
{
	json_object_put(snapshot->cgroups);
	json_object_put(snapshot->threads);
}

void tc_proc_snapshot_follow(struct tc_proc_snapshot *snapshot, bool all)
{
	const uint64_t passed_ns = tc_clock_ns(CLOCK_MONOTONIC) - snapshot->monotonic_ns;

	for (size_t i = 0; i < json_object_array_length(snapshot->threads); i++) {
		struct json_object *thread = json_object_array_get_idx(snapshot->threads, i);
		const char state = *tc_json_text(thread, "state");

		if (tc_json_number(thread, "woke") || (!all && state != 'D'))
			continue;
		TC_FREED char *status =
			read_status(tc_json_number(thread, "pid"), tc_json_number(thread, "tid"));

		if (*status_field(status, "State") == state &&
		    switches_in(status) == tc_json_number(thread, "switches"))
			set_number(thread, "blocked_ns", (int64_t)passed_ns);
		else
			set_number(thread, "woke", 1);
	}
}
