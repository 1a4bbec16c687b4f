/* Output files: written whole or not at all, and never over an input or a recording. */
#ifndef TC_RENDER_OUTFILE_H
#define TC_RENDER_OUTFILE_H

#include "base/writer.h"

struct tc_outfile;

/*
 * Before the work: fails if the path cannot be written, is one of the inputs under any name, or is
 * any recording or a file that one needs. An input may be a directory, or "-".
 */
struct tc_error *tc_outfile_check(const char *path, const char *const *inputs, size_t input_count);
/* For the output of perf record, which renames an earlier recording itself. */
struct tc_error *tc_outfile_check_for_perf(const char *path);
/* Whether two outputs would land in one file. */
bool tc_outfile_same(const char *a, const char *b);

/*
 * Nothing shows at the path until the commit. "-" is standard output; devices and pipes are written
 * directly; a link is followed. It fails where tc_outfile_check would.
 */
struct tc_error *tc_outfile_create(const char *path, struct tc_outfile **file);
/* Discards the file, unless it was committed. */
void tc_outfile_destroy(struct tc_outfile *file);
TC_DEFINE_AUTO(tc_outfile)

/* Whatever the umask, or the mode of the file that it replaces. */
void tc_outfile_make_private(struct tc_outfile *file);
struct tc_writer *tc_outfile_writer(struct tc_outfile *file);
struct tc_error *tc_outfile_commit(struct tc_outfile *file);

#endif
