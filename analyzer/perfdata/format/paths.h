/* What a recording's path says, and what lies beside it. */
#ifndef TC_PERFDATA_FORMAT_PATHS_H
#define TC_PERFDATA_FORMAT_PATHS_H

/* perf ends a part's name with the date and time, to a hundredth of a second. */
#define TC_STAMP_DIGITS 16

/* The digits in "perf.data.2027010212321590" or "perf.data.2027010212321590.zst", or NULL. */
const char *tc_path_stamp(const char *path);

/*
 * The path, from malloc, of what is kept beside a recording under this suffix; or NULL if nothing
 * is. The parts that --switch-output names NAME.TIMESTAMP share what is kept beside NAME.
 */
char *tc_kept_path(const char *recording, const char *suffix);

#endif
