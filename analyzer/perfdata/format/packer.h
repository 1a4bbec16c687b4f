/* Packs what a decompressor yields into a spool of blocks, on all threads. */
#ifndef TC_PERFDATA_FORMAT_PACKER_H
#define TC_PERFDATA_FORMAT_PACKER_H

#include "perfdata/format/blocks.h"
#include "perfdata/format/file.h"

struct tc_packer;

/* Release the packer even if this fails. */
struct tc_error *tc_packer_create(struct tc_packer **packer);
void tc_packer_destroy(struct tc_packer *packer);
TC_DEFINE_AUTO(tc_packer)

#define TC_PACKER_BUFFER_BYTES ((size_t)1 << 20)

/* Where the next bytes are to be put. It has slack after TC_PACKER_BUFFER_BYTES. */
unsigned char *tc_packer_buffer(const struct tc_packer *packer);
/*
 * Takes the start of the buffer, and moves on to another, which starts with the `kept_bytes` that
 * came next. Fails if the `input_bytes` read so far have yielded more than any recording's would.
 */
struct tc_error *tc_packer_take(struct tc_packer *packer, size_t size_bytes, size_t kept_bytes,
				uint64_t input_bytes);
/* What was taken becomes the file's content. */
struct tc_error *tc_packer_finish(struct tc_packer *packer, struct tc_file *file);

#endif
