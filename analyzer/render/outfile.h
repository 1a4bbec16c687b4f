/* Output files: written whole or not at all, and never over an input or a recording. */
#ifndef TC_RENDER_OUTFILE_H
#define TC_RENDER_OUTFILE_H

#include "base/writer.h"

struct tc_file;

/*
 * Before the work: fails if the path cannot be written, is one of the inputs under any name, or is
 * any recording or a file that one needs. An input may be a directory, or "-".
 */
struct tc_error *tc_file_check(const char *path, const char *const *inputs, size_t input_count);
/* For the output of perf record, which moves an earlier recording aside itself. */
struct tc_error *tc_file_check_for_perf(const char *path);
/* Whether two outputs would land in one file. */
bool tc_file_same(const char *a, const char *b);

/*
 * Nothing shows at the path until the commit. "-" is standard output; devices and pipes are written
 * directly; a link is followed. It fails where tc_file_check would.
 */
struct tc_error *tc_file_create(const char *path, struct tc_file **file);
/* Discards the file, unless it was committed. */
void tc_file_destroy(struct tc_file *file);
TC_DEFINE_AUTO(tc_file)

struct tc_writer *tc_file_writer(struct tc_file *file);
struct tc_error *tc_file_commit(struct tc_file *file);

#endif
