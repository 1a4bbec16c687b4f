/* Any bytes as a pack, and as the tar archive in one. */
#include "perfdata/pack.h"
#include "support/fuzz.h"

#include <zstd.h>

enum {
	BLOCK_BYTES = 512,
	CHECKSUM_AT = 148,
	CHECKSUM_BYTES = 8,
	MAGIC_AT = 257,
};

static void unpack(const void *bytes, size_t size_bytes)
{
	MEMORY_FILE(file, bytes, size_bytes);
	TC_DEFER(tc_unpacked_deinit) struct tc_unpacked unpacked;

	tc_error_destroy(tc_unpacked_init(&unpacked, file.path));
}

/* Else nearly every change to a member's header would end at its checksum. */
static void mend_checksum(unsigned char *header)
{
	unsigned sum = 0;

	memset(header + CHECKSUM_AT, ' ', CHECKSUM_BYTES);
	for (size_t i = 0; i < BLOCK_BYTES; i++)
		sum += header[i];
	snprintf((char *)header + CHECKSUM_AT, CHECKSUM_BYTES, "%06o", sum);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size_bytes)
{
	TC_DEFER(tc_arena_deinit) struct tc_arena arena = { 0 };
	unsigned char *tar = tc_arena_copy(&arena, bytes, size_bytes);
	const size_t room_bytes = ZSTD_compressBound(size_bytes);
	void *packed = tc_arena_alloc(&arena, room_bytes);

	for (size_t at = 0; at + BLOCK_BYTES <= size_bytes; at += BLOCK_BYTES)
		if (memcmp(tar + at + MAGIC_AT, "ustar", strlen("ustar")) == 0)
			mend_checksum(tar + at);
	unpack(bytes, size_bytes);
	unpack(packed, ZSTD_compress(packed, room_bytes, tar, size_bytes, 1));
	return 0;
}
