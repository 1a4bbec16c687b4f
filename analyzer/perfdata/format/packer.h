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

/* Fails if the `input_bytes` read so far have yielded more than any recording's would. */
struct tc_error *tc_packer_append(struct tc_packer *packer, const unsigned char *bytes,
				  size_t size_bytes, uint64_t input_bytes);
/* What was appended becomes the file's content. */
struct tc_error *tc_packer_finish(struct tc_packer *packer, struct tc_file *file);

#endif
