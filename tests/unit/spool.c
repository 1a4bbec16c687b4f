/* The packed spool that holds what compressed input unpacks to. */
#define TC_SUITE "spool"
#include "base/workers.h"
#include "perfdata/format/repeats.h"
#include "support/repack.h"
#include "support/suite.h"

#define MIB ((size_t)1 << 20)
#define COPY_BYTES 8192
#define HEAD_BYTES 96

enum content {
	NOISE,
	ZEROS,
	SHORT_CYCLE,
	STACK_COPIES,
	CONTENT_COUNT,
};

static void fill_with_noise(unsigned char *bytes, size_t size_bytes, uint64_t *seed)
{
	for (size_t i = 0; i < size_bytes; i++)
		bytes[i] = tc_test_random(seed);
}

/* As samples of a thread that calls and returns: a head, and a stack with a new top. */
static void fill_with_stacks(unsigned char *bytes, size_t size_bytes, uint64_t *seed)
{
	unsigned char stack[2 * COPY_BYTES];

	fill_with_noise(stack, sizeof stack, seed);
	for (size_t at = 0; at + HEAD_BYTES + COPY_BYTES <= size_bytes;
	     at += HEAD_BYTES + COPY_BYTES) {
		unsigned char *top = stack + tc_test_random(seed) % 32 * sizeof(uint64_t);

		fill_with_noise(top, 64, seed);
		fill_with_noise(bytes + at, HEAD_BYTES, seed);
		memcpy(bytes + at + HEAD_BYTES, top, COPY_BYTES);
	}
}

static unsigned char *make(enum content content, size_t size_bytes)
{
	unsigned char *bytes = tc_alloc(size_bytes, 1);
	uint64_t seed = content;

	if (content == NOISE)
		fill_with_noise(bytes, size_bytes, &seed);
	if (content == STACK_COPIES)
		fill_with_stacks(bytes, size_bytes, &seed);
	for (size_t i = 0; content == SHORT_CYCLE && i < size_bytes; i++)
		bytes[i] = i % 13;
	return bytes;
}

struct readers {
	struct tc_file file;
	const unsigned char *bytes;
	_Atomic int wrong_count;
};

static void read_somewhere(void *context, size_t index)
{
	struct readers *readers = context;
	uint64_t seed = index;
	const size_t offset = tc_test_random(&seed) % readers->file.size_bytes;
	const size_t size_bytes = 1 + tc_test_random(&seed) % (index % 8 ? 300 : 300000);

	readers->wrong_count +=
		!tc_reads_back(&readers->file, readers->bytes, offset,
			       TC_MIN(size_bytes, readers->file.size_bytes - offset));
}

static void check_reading(enum content content, size_t size_bytes, size_t step_bytes)
{
	TC_FREED unsigned char *bytes = make(content, size_bytes);
	struct readers readers = { { .fd = -1 }, bytes };
	unsigned char beyond[2];

	assert_ok(tc_repack(&readers.file, bytes, size_bytes, step_bytes));
	ck_assert_uint_eq(readers.file.size_bytes, size_bytes);
	ck_assert(tc_reads_back(&readers.file, bytes, 0, size_bytes));
	tc_parallel_for(3000, read_somewhere, &readers);
	ck_assert_int_eq(readers.wrong_count, 0);
	assert_fails(tc_file_read(&readers.file, size_bytes - 1, beyond, sizeof beyond),
		     "ends first");
	tc_file_close(&readers.file);
}

TEST_LOOP(any_stretch_reads_back_from_any_thread, 3 * CONTENT_COUNT)
{
	static const size_t steps[] = { 6001, 70001, MIB };

	check_reading(_i / 3, 6 * MIB + 3, steps[_i % 3]);
}

TEST(more_blocks_than_the_cache_holds_read_back)
{
	check_reading(NOISE, 80 * MIB, MIB);
}

TEST(a_stack_that_repeats_is_stored_once)
{
	const size_t size_bytes = 100 * (HEAD_BYTES + COPY_BYTES);
	TC_FREED unsigned char *bytes = make(STACK_COPIES, size_bytes);
	TC_FREED struct tc_block *block = tc_alloc(1, sizeof *block);
	TC_FREED struct tc_anchors *anchors = tc_alloc(1, sizeof *anchors);

	ck_assert_uint_eq(tc_block_append(block, anchors, bytes, size_bytes), size_bytes);
	ck_assert_uint_lt(block->literal_bytes, size_bytes / 10);
}

/* As from `zstd --long`, whose repeats are further apart than a block is long. */
TEST(a_bomb_that_does_not_pack_again_is_refused)
{
	TC_FREED unsigned char *bytes = make(NOISE, MIB);
	TC_AUTO(tc_packer) struct tc_packer *packer = NULL;
	struct tc_error *err = tc_packer_create(&packer);
	size_t appended = 0;

	for (; !err && appended < 200; appended++) {
		memcpy(tc_packer_buffer(packer), bytes, MIB);
		err = tc_packer_take(packer, MIB, 0, MIB);
	}
	assert_fails(err, "more than 50 times its size in temporary space");
	ck_assert(appended > 8 + 50 && appended < 8 + 50 + 6);
}
