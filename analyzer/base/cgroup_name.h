/* Cgroups as people name them. */
#ifndef TC_BASE_CGROUP_NAME_H
#define TC_BASE_CGROUP_NAME_H

#include "base/base.h"

/* A path that is shortened loses its leading slash, and any other is copied. Free it. */
char *tc_cgroup_short_name(const char *path);
/* Whether a cgroup is the one typed, by its path or its short name, or is below that one. */
bool tc_cgroup_is_within(const char *path, const char *typed);

#endif
