/* A pprof profile: one protocol buffer, gzipped. Each name is one string, function and location. */
#include "render/stacks.h"

#define ZLIB_CONST
#include <zlib.h>

#define GZIP_WINDOW (MAX_WBITS + 16)
#define CHUNK_BYTES ((size_t)64 << 10)

/* Field numbers, by message. */
enum pprof_field {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_DURATION = 10,
	PROFILE_DEFAULT_TYPE = 14,
	TYPE_NAME = 1,
	TYPE_UNIT = 2,
	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUES = 2,
	ANY_ID = 1,
	MAPPING_HAS_FUNCTIONS = 7,
	LOCATION_MAPPING = 2,
	LOCATION_LINE = 4,
	LINE_FUNCTION = 1,
	FUNCTION_NAME = 2,
};

#define THE_MAPPING 1

struct encoder {
	struct tc_writer *out;
	z_stream gzip;
	struct tc_writer profile, message, part; /* each is built in the next */
	struct tc_map ids;			 /* from a frame's name */
	struct tc_arena arena;
	uint64_t string_count;
};

static void put_varint(struct tc_writer *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		tc_write_char(out, (char)(value | 0x80));
	tc_write_char(out, (char)value);
}

static void put_number(struct tc_writer *out, enum pprof_field field, uint64_t value)
{
	put_varint(out, (uint64_t)field << 3);
	put_varint(out, value);
}

/* Moves `content` into a field of `out`. */
static void put_bytes(struct tc_writer *out, enum pprof_field field, struct tc_writer *content)
{
	put_varint(out, (uint64_t)field << 3 | 2);
	put_varint(out, tc_writer_held_bytes(content));
	tc_writer_move(out, content);
}

static uint64_t add_string(struct encoder *encoder, const char *text)
{
	tc_write_escaped(&encoder->part, text, TC_ESCAPE_TERMINAL);
	put_bytes(&encoder->profile, PROFILE_STRING, &encoder->part);
	return encoder->string_count++;
}

static uint64_t location_of(struct encoder *encoder, const char *name)
{
	const uint64_t key = (uintptr_t)name;
	uint64_t *id = tc_map_ensure(&encoder->ids, &key, &encoder->arena, sizeof *id);

	if (*id)
		return *id;
	*id = encoder->ids.count;
	put_number(&encoder->message, ANY_ID, *id);
	put_number(&encoder->message, FUNCTION_NAME, add_string(encoder, name));
	put_bytes(&encoder->profile, PROFILE_FUNCTION, &encoder->message);
	put_number(&encoder->message, ANY_ID, *id);
	put_number(&encoder->message, LOCATION_MAPPING, THE_MAPPING);
	put_number(&encoder->part, LINE_FUNCTION, *id);
	put_bytes(&encoder->message, LOCATION_LINE, &encoder->part);
	put_bytes(&encoder->profile, PROFILE_LOCATION, &encoder->message);
	return *id;
}

static void compress_profile(struct encoder *encoder, int flush)
{
	z_stream *gzip = &encoder->gzip;

	gzip->next_in = (const Bytef *)tc_writer_text(&encoder->profile);
	gzip->avail_in = (uInt)tc_writer_held_bytes(&encoder->profile);
	do {
		gzip->next_out = (Bytef *)tc_writer_reserve(encoder->out, CHUNK_BYTES);
		gzip->avail_out = CHUNK_BYTES;
		deflate(gzip, flush);
		tc_writer_advance(encoder->out, (char *)gzip->next_out);
	} while (!gzip->avail_out);
	tc_writer_clear(&encoder->profile);
}

static void add_header(struct encoder *encoder, const struct tc_weights *weights,
		       size_t default_column, int64_t span_ns)
{
	add_string(encoder, "");
	for (size_t i = 0; i < weights->count; i++) {
		const struct tc_weight *weight = &weights->at[i];
		const uint64_t name = add_string(encoder, weight->name);
		const char *unit = weight->kind == TC_KIND_DURATION ? "nanoseconds"
				   : weight->kind == TC_KIND_BYTES  ? "bytes"
								    : "count";

		put_number(&encoder->message, TYPE_NAME, name);
		put_number(&encoder->message, TYPE_UNIT, add_string(encoder, unit));
		put_bytes(&encoder->profile, PROFILE_SAMPLE_TYPE, &encoder->message);
		if (weight->column == default_column)
			put_number(&encoder->profile, PROFILE_DEFAULT_TYPE, name);
	}
	put_number(&encoder->profile, PROFILE_DURATION, (uint64_t)span_ns);
	/* This tells pprof not to look for binaries to name the frames from. */
	put_number(&encoder->message, ANY_ID, THE_MAPPING);
	put_number(&encoder->message, MAPPING_HAS_FUNCTIONS, true);
	put_bytes(&encoder->profile, PROFILE_MAPPING, &encoder->message);
}

static void add_samples(struct encoder *encoder, const struct tc_table *table,
			const struct tc_weights *weights)
{
	TC_FREED struct tc_row_frames frames = { 0 };
	TC_DEFER(tc_writer_deinit) struct tc_writer packed = { 0 };

	tc_vec_for(row, &table->rows) {
		tc_row_frames_read(&frames, table, *row);
		for (size_t i = frames.count; i--;)
			put_varint(&packed, location_of(encoder, frames.at[i].name));
		put_bytes(&encoder->message, SAMPLE_LOCATIONS, &packed);
		for (size_t i = 0; i < weights->count; i++)
			put_varint(&packed, tc_table_cell(table, *row, weights->at[i].column).u);
		put_bytes(&encoder->message, SAMPLE_VALUES, &packed);
		put_bytes(&encoder->profile, PROFILE_SAMPLE, &encoder->message);
		if (tc_writer_held_bytes(&encoder->profile) > CHUNK_BYTES)
			compress_profile(encoder, Z_NO_FLUSH);
	}
}

struct tc_error *tc_render_pprof(struct tc_writer *out, const struct tc_profile *profile,
				 int64_t span_ns)
{
	const struct tc_weights weights = tc_table_weights(profile->table);
	struct encoder encoder = { out };
	const int status = deflateInit2(&encoder.gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW,
					MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY);

	if (status != Z_OK)
		return tc_fail("cannot compress the profile: %s", zError(status));
	tc_map_init(&encoder.ids, 1);
	add_header(&encoder, &weights, profile->weight.column, span_ns);
	add_samples(&encoder, profile->table, &weights);
	compress_profile(&encoder, Z_FINISH);
	deflateEnd(&encoder.gzip);
	tc_writer_deinit(&encoder.profile);
	tc_writer_deinit(&encoder.message);
	tc_writer_deinit(&encoder.part);
	tc_map_deinit(&encoder.ids);
	tc_arena_deinit(&encoder.arena);
	return NULL;
}
