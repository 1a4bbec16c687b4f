/* Asks the machine that is being recorded. */
#ifndef TC_RECORD_HOST_H
#define TC_RECORD_HOST_H

#include "base/base.h"

/* Where /proc and /sys are. As in perf, PROC_PATH and SYSFS_PATH can say. */
const char *tc_procfs(void);
const char *tc_sysfs(void);
bool tc_kernel_is_at_least(const char *release);

/* A file's text without its last newline, from malloc; "" if it cannot be read. */
char *tc_read_kernel_file(const char *format, ...) TC_PRINTF(1, 2);
/* What a program prints, likewise. */
char *tc_output_of(const char *const *argv, const char *const *environment);

struct tc_ids {
	int32_t *at;
	size_t count, capacity;
};

/* The entries of a folder that are numbers. Release them with free(ids.at), or TC_FREED. */
struct tc_ids tc_list_ids(const char *folder);

#endif
