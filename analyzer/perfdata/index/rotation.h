/* Recognising the parts that `perf record --switch-output` makes of one recording. */
#ifndef TC_PERFDATA_INDEX_ROTATION_H
#define TC_PERFDATA_INDEX_ROTATION_H

#include "perfdata/index/part.h"

bool tc_part_is_rotated(const struct tc_part *part);
/* Whether both have the same machine, command and kernel events. Needs only their headers. */
bool tc_parts_match(const struct tc_part *a, const struct tc_part *b);
/* Whether the times of two scanned parts let one come after the other. */
bool tc_part_follows(const struct tc_part *earlier, const struct tc_part *later);
/* The order in which perf wrote them, as far as names show it. For qsort on pointers to parts. */
int tc_part_compare_names(const void *left, const void *right);
/* The path, from malloc, of a part between the two in their folder that is not given; or NULL. */
char *tc_part_between(const struct tc_part *earlier, const struct tc_part *later,
		      struct tc_part *const *given, size_t count);
/* When its name says that it was finished, on a clock of its own; 0 if the name does not. */
uint64_t tc_part_finished_ns(const struct tc_part *part);

#endif
