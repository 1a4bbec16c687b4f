#include "record/host.h"

#include <dirent.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

const char *tc_procfs(void)
{
	return getenv("PROC_PATH") ? getenv("PROC_PATH") : "/proc";
}

const char *tc_sysfs(void)
{
	return getenv("SYSFS_PATH") ? getenv("SYSFS_PATH") : "/sys";
}

bool tc_kernel_is_at_least(const char *release)
{
	struct utsname host;

	return !uname(&host) && strverscmp(host.release, release) >= 0;
}

static char *read_and_close(FILE *file)
{
	TC_FREED char *text = NULL;
	size_t capacity = 0;
	const ssize_t got = file ? getdelim(&text, &capacity, '\0', file) : 0;

	if (file)
		fclose(file);
	if (got <= 0)
		return tc_alloc(1, 1);
	if (text[got - 1] == '\n')
		text[got - 1] = '\0';
	return TC_TAKE(text);
}

char *tc_read_kernel_file(const char *format, ...)
{
	TC_FREED char *path = TC_FORMAT_ARGS(format);

	return read_and_close(fopen(path, "re"));
}

char *tc_output_of(const char *const *argv, const char *const *environment)
{
	posix_spawn_file_actions_t actions;
	int ends[2];
	pid_t child;

	if (pipe2(ends, O_CLOEXEC))
		return read_and_close(NULL);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	const int failure = posix_spawnp(&child, argv[0], &actions, NULL, (char *const *)argv,
					 (char *const *)environment);

	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	char *text = read_and_close(fdopen(ends[0], "r"));

	if (!failure)
		waitpid(child, NULL, 0);
	return text;
}

struct tc_ids tc_list_ids(const char *folder)
{
	struct tc_ids ids = { 0 };
	DIR *entries = opendir(folder);

	for (const struct dirent *entry; entries && (entry = readdir(entries));)
		if (*entry->d_name >= '1' && *entry->d_name <= '9')
			tc_vec_push(&ids, (int32_t)strtol(entry->d_name, NULL, 10));
	if (entries)
		closedir(entries);
	return ids;
}
