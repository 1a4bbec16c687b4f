/* Recordings that are cut off, corrupt, hostile, or changed under the reader. */
#define TC_SUITE "damage"
#include "support/opened.h"
#include "support/suite.h"

#include <fcntl.h>
#include <unistd.h>
#include <zstd.h>

#define MAX_BYTES (64 << 10)

struct image {
	unsigned char bytes[MAX_BYTES];
	size_t size_bytes;
};

static void load(struct image *image, const char *path)
{
	TC_DEFER(tc_close) const int fd = open(path, O_RDONLY);

	image->size_bytes = read(fd, image->bytes, MAX_BYTES);
	ck_assert_uint_lt(image->size_bytes, MAX_BYTES);
}

static void patch(const char *path, size_t offset, const void *bytes, size_t size_bytes)
{
	TC_DEFER(tc_close) const int fd = open(path, O_WRONLY);

	ck_assert_int_eq(pwrite(fd, bytes, size_bytes, (off_t)offset), size_bytes);
}

static size_t find(const char *path, const void *bytes, size_t size_bytes)
{
	struct image image;

	load(&image, path);
	const unsigned char *found = memmem(image.bytes, image.size_bytes, bytes, size_bytes);

	ck_assert_ptr_nonnull(found);
	return found - image.bytes;
}

/* Ticks 1 to 4 at ten times their number: two rounds of one on each of two CPUs. */
static const char *write_four(struct tc_recorder *recorder, size_t *first_at)
{
	for (int i = 1; i <= 4; i++) {
		tc_write_tick(recorder, i * 10UL, !(i % 2), i);
		if (i == 2)
			tc_recorder_round(recorder);
	}
	const char *path = tc_recorder_finish(recorder);

	*first_at = find(path,
			 &(struct perf_event_header){ PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL,
						      TICK_BYTES },
			 8);
	return path;
}

TEST_LOOP(a_truncated_recording_yields_its_whole_records, 2)
{
	TICK_RECORDER(recorder, .pipe = _i);
	size_t at;
	const char *path = write_four(recorder, &at);
	OPENED(opened);

	ck_assert_int_eq(truncate(path, (off_t)at + 4L * TICK_BYTES), 0);
	assert_ok(TC_OPEN(&opened, path));
	ck_assert_str_eq(tc_opened_ticks(&opened, NULL, 0), "1 2 3");
	ck_assert(tc_opened_noted(&opened, _i ? "in the middle of a record" : "truncated"));
	ck_assert_int_eq(opened.recording->types[0]->format_missing, !_i);
	/* CPU 1 was not reached in the last round. */
	ck_assert_str_eq(tc_opened_gaps(&opened), "20-30@1");
}

TEST_LOOP(corruption_is_named_with_its_offset, 5)
{
	static const struct {
		size_t offset, size_bytes;
		const char *bytes, *cause;
	} cases[] = {
		{ 6, 2, "\0\0", "type or size is impossible" },
		{ 6, 2, "\x7f\x7f", "runs past the end of the data" },
		{ 56, 4, "\x01\0\0\x01", "payload overruns its record" },
		{ 56, 4, "\0\0\0\0", "the format of test:tick needs 16" },
		{ 40, 4, "\x01\x01\x01\x01", "the limit is 65536 CPUs" },
	};
	TICK_RECORDER(recorder, 0);
	size_t at;
	const char *path = write_four(recorder, &at);
	TC_FREED char *place = tc_format("%s: record at 0x%zx: ", path, at + TICK_BYTES);
	OPENED(opened);

	patch(path, at + TICK_BYTES + cases[_i].offset, cases[_i].bytes, cases[_i].size_bytes);
	assert_fails(TC_OPEN(&opened, path), place);
	assert_fails(TC_OPEN(&opened, path), cases[_i].cause);
}

TEST(unknown_records_and_ids_are_counted)
{
	TICK_RECORDER(recorder, 0);
	OPENED(opened);

	tc_recorder_tracepoint(recorder, "a:other", "");
	tc_recorder_record(recorder, TC_AT(0, 0, 0, 0), 200, 0,
			   (struct tc_recorder_words)TC_WORDS(1, 2));
	tc_recorder_record(recorder, TC_AT(0, 0, 0, 0), PERF_RECORD_SAMPLE, 0,
			   (struct tc_recorder_words)TC_WORDS(31337, 0, 0));
	tc_write_tick(recorder, 5, 0, 1);
	assert_ok(TC_OPEN(&opened, tc_recorder_finish(recorder)));
	ck_assert_str_eq(tc_opened_ticks(&opened, NULL, 0), "1");
	ck_assert_uint_eq(opened.recording->samples, 2);
	ck_assert(tc_opened_noted(&opened, "1 records of unknown types"));
	ck_assert(tc_opened_noted(&opened, "1 samples belong to no event"));
}

TEST(a_bad_format_costs_only_its_own_event)
{
	TICK_RECORDER(recorder, 0);
	OPENED(opened);

	tc_recorder_event(recorder, &(struct tc_recorder_event){ "a:other", "int n", "(((( %" });
	const char *path = tc_recorder_finish(recorder);

	patch(path, find(path, "number;", strlen("number;")), "((((((", strlen("number"));
	assert_ok(TC_OPEN(&opened, path));
	ck_assert(tc_opened_noted(&opened, "the format of test:tick: field 5 cannot be read"));
	ck_assert(opened.recording->types[0]->format_missing);
	ck_assert_ptr_nonnull(tc_type_field(opened.recording->types[1], "n"));
}

TEST_LOOP(formats_are_borrowed_only_from_the_same_boot, 6)
{
	static const struct {
		struct tc_recorder_options options;
		const char *name, *fields, *complaint;
	} lenders[] = {
		{ { .first_id = 50, .kernel_address = 0x1000 }, "test:tick", "s64 number", NULL },
		{ { .first_id = 50, .kernel_address = 0x2000 },
		  "test:tick",
		  "s64 number",
		  "the kernel is at another address" },
		{ { .first_id = 50, .big_endian = true },
		  "test:tick",
		  "s64 number",
		  "the machines differ" },
		{ { .first_id = 998 },
		  "test:tick",
		  "s64 number",
		  "one event id to different events" },
		{ { .first_id = 50 }, "a:wider", "s64 numbers[3]", "its a:wider has 32 bytes" },
		{ { .first_id = 50 }, "cpu-clock", NULL, "the format of none" },
	};
	TICK_RECORDER(killed, .killed = true, .kernel_address = 0x1000);
	TC_AUTO(tc_recorder) struct tc_recorder *lender = tc_recorder_create(&lenders[_i].options);
	size_t at;
	OPENED(opened);

	tc_recorder_tracepoint(lender, lenders[_i].name, lenders[_i].fields);
	opened.formats_from = tc_recorder_finish(lender);
	assert_fails(TC_OPEN(&opened, write_four(killed, &at)), lenders[_i].complaint);
	if (!lenders[_i].complaint)
		ck_assert_ptr_nonnull(tc_type_field(opened.recording->types[0], "number"));
}

TEST_LOOP(a_fault_inside_compressed_data_is_named, 2)
{
	static const struct {
		uint32_t type;
		const char *complaint;
	} faults[] = { { 81, "holds compressed records" },
		       { PERF_RECORD_MMAP2,
			 "of the decompressed data: a record of type 10 cannot be" } };
	TICK_RECORDER(recorder, .compressed = true);
	OPENED(opened);

	tc_write_tick(recorder, 1, 0, 1);
	tc_recorder_record(recorder, TC_AT(2, 0, 0, 0), faults[_i].type, 0,
			   (struct tc_recorder_words)TC_WORDS(0));
	tc_write_tick(recorder, 3, 0, 2);
	assert_fails(TC_OPEN(&opened, tc_recorder_finish(recorder)), faults[_i].complaint);
}

TEST(a_compression_bomb_is_refused)
{
	static const uint64_t zeros[8000];
	TICK_RECORDER(recorder, .compressed = true);
	OPENED(opened);

	for (int i = 0; i < 3000; i++)
		tc_recorder_record(recorder, TC_AT(0, 0, 0, 0), 200, 0,
				   (struct tc_recorder_words){ zeros, TC_COUNT_OF(zeros) });
	assert_fails(TC_OPEN(&opened, tc_recorder_finish(recorder)),
		     "expands more than 2000 times");
}

TEST_LOOP(a_file_that_changes_between_the_passes_is_an_error, 3)
{
	TICK_RECORDER(recorder, 0);
	size_t at;
	const char *path = write_four(recorder, &at);
	OPENED(opened);

	assert_ok(TC_OPEN(&opened, path));
	if (_i == 2)
		ck_assert_int_eq(truncate(path, (off_t)at), 0);
	else
		patch(path, at + (_i ? 56 : 6), "\x7f\x7f", 2);
	ck_assert_ptr_nonnull(strstr(tc_opened_ticks(&opened, NULL, 0), "while it was being read"));
}

static const char *write_some_of_everything(struct tc_recorder *recorder)
{
	tc_recorder_event(recorder, &(struct tc_recorder_event){
					    "a:b", "char c[4]; __data_loc char[] d; u16 e[3]",
					    .with = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_READ |
						    PERF_SAMPLE_STACK_USER,
					    .read_format = PERF_FORMAT_GROUP });
	tc_recorder_mmap(recorder, TC_AT(0, 0, 7, 7),
			 &(struct tc_recorder_mapping){ "/bin/sh", 0x1000, 0x1000 });
	for (int i = 1; i < 12; i++) {
		tc_write_tick(recorder, 50 + i, 0, i);
		TC_WRITE(recorder, 1, .time_ns = i, .cpu = 1, .texts = { "c", "d" },
			 .before_chain = TC_WORDS(1, 2), .chain = TC_WORDS(3, (uint64_t)-640, 4),
			 .after_payload = TC_WORDS(8, 0, 8));
	}
	tc_recorder_record(recorder, TC_AT(20, 1, 0, 0), 22, 0,
			   (struct tc_recorder_words)TC_WORDS(4, 1, 5));
	tc_recorder_comm(recorder, TC_AT(30, 1, 7, 7), "sh", true);
	tc_recorder_lost(recorder, 40, 1, 3);
	return tc_recorder_finish(recorder);
}

/* tc_read_out_bytes aborts on a broken promise, and the sanitizers on the rest. */
TEST_LOOP(truncating_and_flipping_breaks_no_promise, 32)
{
	TICK_RECORDER(recorder, .pipe = _i & 1, .big_endian = _i & 2, .compressed = _i & 4,
		      .overwrite = _i & 8);
	struct image sound, harmed;
	uint64_t seed = _i;
	int accepted = 0;
	const int trials = 150;

	load(&sound, write_some_of_everything(recorder));
	if (_i & 16) {
		harmed = sound;
		sound.size_bytes =
			ZSTD_compress(sound.bytes, MAX_BYTES, harmed.bytes, harmed.size_bytes, 1);
	}
	ck_assert(tc_read_out_bytes(sound.bytes, sound.size_bytes));
	for (int trial = 0; trial < trials; trial++) {
		harmed = sound;
		for (int flips = trial % 6; flips; flips--)
			harmed.bytes[tc_test_random(&seed) % sound.size_bytes] ^=
				1U << tc_test_random(&seed) % 8;
		if (trial % 3 == 0)
			harmed.size_bytes = tc_test_random(&seed) % sound.size_bytes;
		accepted += tc_read_out_bytes(harmed.bytes, harmed.size_bytes);
	}
	ck_assert(accepted > 0 && accepted < trials);
}
