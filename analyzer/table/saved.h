/*
 * Results as JSON. What is read back is untrusted input, and may have been through an editor or jq.
 * Only stored cells are read; derived ones are worked out again.
 */
#ifndef TC_TABLE_SAVED_H
#define TC_TABLE_SAVED_H

#include "base/escape.h"
#include "table/table.h"

/* Every later release reads every earlier format. */
#define TC_SAVED_FORMAT 1
/* After a stack column's name, this names the member that counts the kernel's frames. */
#define TC_SAVED_KERNEL_FRAMES "_kernel_frames"

struct tc_saved_json;

/* The result must be finished. */
void tc_saved_write(struct tc_writer *out, const struct tc_result *result);
/*
 * Merges every result in a stream, whether they follow each other or are in an array, into one
 * that is made for the first if `*sum` is NULL. The caller destroys it, after a failure too.
 * With `mixed`, their selections and rules may differ.
 */
struct tc_error *tc_saved_read(FILE *in, bool mixed, struct tc_pool *pool, struct tc_result **sum);
/* The same for a file, or standard input for "-". Errors name it. */
struct tc_error *tc_saved_read_path(const char *path, bool mixed, struct tc_pool *pool,
				    struct tc_result **sum);
/* Whether the file starts as JSON does. Pipes and "-", which cannot be read twice, are taken to. */
bool tc_saved_is_at(const char *path);
/* Whether two finished results of one pool would save the same. */
bool tc_saved_are_same(const struct tc_result *a, const struct tc_result *b);

/* saved_decode.c: one parsed result, checked and finished. */
struct tc_error *tc_saved_decode(const struct tc_saved_json *saved, struct tc_pool *pool,
				 struct tc_result **result);

#endif
