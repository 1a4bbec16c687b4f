/* The container around the records: header, features, tracing data and compression. */
#include "support/recorder_state.h"

enum {
	FORMATS = 1,
	HOST = 3,
	RELEASE,
	ARCH = 6,
	CPUS,
	COMMAND_LINE = 11,
	NAMES,
	PACKING = 27,
	CLOCK = 29
};

static void put_ids(struct tc_recorder *recorder, int event)
{
	for (uint32_t cpu = 0; cpu < recorder->options.cpu_count; cpu++)
		put(&recorder->out, tc_recorder_id(recorder, event, (int32_t)cpu), 8);
}

static void put_attr(struct tc_recorder *recorder, int number)
{
	enum {
		INHERIT = 1,
		FREQUENCY = 10,
		ENABLE_ON_EXEC = 12,
		SAMPLE_ID_ALL = 18,
		WRITE_BACKWARD = 27
	};
	const struct event *event = &recorder->events.at[number];
	const struct tc_recorder_event *asked = &event->asked;
	const uint64_t flags = (uint64_t) !!asked->frequency_hz << FREQUENCY | 1U << SAMPLE_ID_ALL |
			       (uint64_t)!recorder->options.no_inherit << INHERIT |
			       (uint64_t)recorder->options.workload << ENABLE_ON_EXEC |
			       (uint64_t)recorder->options.overwrite << WRITE_BACKWARD;
	const bool is_clock = strcmp(asked->name, "cpu-clock") == 0;
	struct bytes *out = &recorder->out;
	const size_t at = put_zeros(out, ATTR_BYTES);

#define SET(member, value)                                                                         \
	store(out, at + offsetof(struct perf_event_attr, member), value,                           \
	      sizeof((struct perf_event_attr *)0)->member)
	SET(type, event->is_tracepoint ? PERF_TYPE_TRACEPOINT
		  : is_clock	       ? PERF_TYPE_SOFTWARE
				       : PERF_TYPE_RAW);
	SET(size, ATTR_BYTES);
	SET(config, is_clock ? PERF_COUNT_SW_CPU_CLOCK : FIRST_FORMAT_ID + number);
	SET(sample_period, asked->frequency_hz ? asked->frequency_hz : asked->period);
	SET(sample_type, event->sample_type);
	SET(read_format, asked->read_format);
	SET(branch_sample_type, asked->branch_sample_type);
	SET(sample_regs_user, asked->user_regs_mask);
#undef SET
	unsigned char *bits = out->at + at + offsetof(struct perf_event_attr, read_format) + 8;

	for (unsigned bit = 0; bit < 64; bit++)
		bits[bit / 8] |= (flags >> bit & 1) << (out->big_endian ? 7 - bit % 8 : bit % 8);
}

static void put_format(struct tc_recorder *recorder, const struct event *event)
{
	const char *name = event->asked.name, *colon = strchr(name, ':');
	struct tc_arena *arena = &recorder->arena;
	const char *text = tc_arena_format(
		arena,
		"name: %s\nID: %td\nformat:\n"
		"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
		"\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
		"\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n"
		"\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n",
		colon + 1, FIRST_FORMAT_ID + (event - recorder->events.at));

	tc_vec_for(field, &event->fields)
		text = tc_arena_format(arena, "%s\tfield:%s;\toffset:%u;\tsize:%u;\tsigned:%d;\n",
				       text, field->declaration, field->offset,
				       field->each_bytes * field->count, field->is_signed);
	put_bytes(&recorder->out, name, colon - name);
	put(&recorder->out, 0, 1);
	put(&recorder->out, 1, 4);
	put_sized(&recorder->out,
		  tc_arena_format(arena, "%s\nprint fmt: %s\n", text,
				  event->asked.print_format ? event->asked.print_format : "\"\""));
}

static void put_tracing_data(struct tc_recorder *recorder)
{
	struct bytes *out = &recorder->out;
	uint32_t systems = 0;

	put_bytes(out, "\027\010Dtracing0.6", sizeof "\027\010Dtracing0.6");
	put(out, out->big_endian, 1);
	put(out, sizeof(uint64_t), 1);
	put(out, 4096, 4);
	put_bytes(out, "header_page", sizeof "header_page");
	put_sized(out, "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
		       "\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n"
		       "\tfield: char data;\toffset:16;\tsize:4080;\tsigned:1;\n");
	put_bytes(out, "header_event", sizeof "header_event");
	put_sized(out, "");
	put(out, 0, 4); /* ftrace's own formats */
	tc_vec_for(event, &recorder->events)
		systems += event->is_tracepoint;
	put(out, systems, 4);
	tc_vec_for(event, &recorder->events)
		if (event->is_tracepoint)
			put_format(recorder, event);
	put_zeros(out, 4 + 4 + 8); /* no kallsyms, printk formats or saved names */
}

static void put_command_line(struct bytes *out, const char *line)
{
	const size_t count_at = grow(out, 4);
	uint32_t count = 0;

	for (size_t length; *line; line += length + !!line[length], count++)
		put_string(out, line, length = strcspn(line, " "));
	store(out, count_at, count, 4);
}

static void put_feature(struct tc_recorder *recorder, int feature)
{
	const struct tc_recorder_options *options = &recorder->options;
	const char *text = feature == HOST   ? options->host
			   : feature == ARCH ? options->arch
					     : "6.1.0";
	struct bytes *out = &recorder->out;

	switch (feature) {
	case FORMATS:
		put_tracing_data(recorder);
		break;
	case CPUS:
		put(out, options->cpu_count, 4);
		put(out, options->cpu_count, 4);
		break;
	case COMMAND_LINE:
		put_command_line(out, options->command_line);
		break;
	case NAMES:
		put(out, recorder->events.count, 4);
		put(out, ATTR_BYTES, 4);
		for (int i = 0; i < (int)recorder->events.count; i++) {
			put_attr(recorder, i);
			put(out, options->cpu_count, 4);
			put_string(out, recorder->events.at[i].asked.name,
				   strlen(recorder->events.at[i].asked.name));
			put_ids(recorder, i);
		}
		break;
	case PACKING:
		put(out, 0, 4); /* version */
		put(out, 1, 4); /* zstd */
		put(out, 1, 4); /* level */
		put(out, 1, 4); /* ratio */
		put(out, 2 * FLUSH_BYTES, 4);
		break;
	case CLOCK:
		put(out, 1, 4); /* version */
		put(out, 1, 4); /* CLOCK_MONOTONIC */
		put_words(out, (struct tc_recorder_words)TC_WORDS(options->wall_offset_ns + 1, 1));
		break;
	default:
		put_string(out, text, strlen(text));
	}
}

static uint64_t features_of(const struct tc_recorder *recorder)
{
	return 1U << FORMATS | 1U << HOST | 1U << RELEASE | 1U << ARCH | 1U << CPUS |
	       1U << COMMAND_LINE | 1U << NAMES |
	       (uint64_t)recorder->options.compressed << PACKING |
	       (uint64_t) !!recorder->options.wall_offset_ns << CLOCK;
}

static void flush(struct tc_recorder *recorder)
{
	struct bytes *out = &recorder->out;
	TC_FREED struct bytes chunk = { .big_endian = out->big_endian };
	ZSTD_inBuffer in = { out->at, out->count, 0 };

	if (!recorder->zstd)
		REQUIRE(fwrite(out->at, 1, out->count, recorder->file) == out->count);
	/* Small chunks, so that records straddle them as perf's do. */
	for (size_t left = recorder->zstd && in.size; left; chunk.count = 0) {
		open_record(&chunk, COMPRESSED, 0);
		tc_vec_reserve(&chunk, 4096);
		ZSTD_outBuffer packed = { chunk.at, chunk.capacity, chunk.count };

		left = ZSTD_compressStream2(recorder->zstd, &packed, &in, ZSTD_e_flush);
		REQUIRE(!ZSTD_isError(left));
		chunk.count = packed.pos;
		close_record(&chunk, 0);
		REQUIRE(fwrite(chunk.at, 1, chunk.count, recorder->file) == chunk.count);
	}
	out->count = 0;
}

static void put_magic(struct bytes *out, size_t header_bytes)
{
	put_bytes(out, out->big_endian ? "2ELIFREP" : "PERFILE2", 8);
	put(out, header_bytes, 8);
}

static void put_file_header(struct tc_recorder *recorder, uint64_t data_bytes)
{
	put_magic(&recorder->out, FILE_HEADER_BYTES);
	put_words(&recorder->out, (struct tc_recorder_words)TC_WORDS(
					  ATTR_BYTES + 16, recorder->attrs_at,
					  recorder->data_at - recorder->attrs_at, recorder->data_at,
					  data_bytes, 0, 0, features_of(recorder), 0, 0, 0));
}

static void begin_file(struct tc_recorder *recorder)
{
	const uint64_t id_bytes = recorder->options.cpu_count * sizeof(uint64_t);
	const int count = (int)recorder->events.count;

	recorder->attrs_at = FILE_HEADER_BYTES + count * id_bytes;
	recorder->data_at = recorder->attrs_at + count * (ATTR_BYTES + 16UL);
	put_file_header(recorder, 0);
	for (int i = 0; i < count; i++)
		put_ids(recorder, i);
	for (int i = 0; i < count; i++) {
		put_attr(recorder, i);
		put_words(&recorder->out, (struct tc_recorder_words)TC_WORDS(
						  FILE_HEADER_BYTES + i * id_bytes, id_bytes));
	}
}

static void begin_pipe(struct tc_recorder *recorder)
{
	struct bytes *out = &recorder->out;
	size_t start;

	put_magic(out, 16);
	for (int i = 0; i < (int)recorder->events.count; i++) {
		start = open_record(out, ATTR, 0);
		put_attr(recorder, i);
		put_ids(recorder, i);
		close_record(out, start);
	}
	for (int feature = HOST; feature <= CLOCK; feature++)
		if (features_of(recorder) >> feature & 1) {
			start = open_record(out, FEATURE, 0);
			put(out, feature, 8);
			put_feature(recorder, feature);
			close_record(out, start);
		}
	start = open_record(out, TRACING_DATA, 0);
	put(out, 0, 8);
	close_record(out, start);
	put_tracing_data(recorder);
	put_zeros(out, -(out->count - start) % 8);
	store(out, start + 8, out->count - start - 16, 4);
}

static void begin(struct tc_recorder *recorder)
{
	const struct tc_recorder_options *options = &recorder->options;

	REQUIRE(recorder->events.count);
	recorder->begun = true;
	(options->pipe ? begin_pipe : begin_file)(recorder);
	const size_t start = open_record(&recorder->out, THREAD_MAP, 0);

	put_words(&recorder->out,
		  (struct tc_recorder_words)TC_WORDS(1, options->per_task ? 1 : UINT64_MAX, 0, 0));
	close_record(&recorder->out, start);
	if (options->old)
		recorder->out.count = start;
	if (options->kernel_address)
		tc_recorder_mmap(recorder, TC_AT(0, 0, -1, 0),
				 &(struct tc_recorder_mapping){
					 "[kernel.kallsyms]_text", options->kernel_address,
					 16 << 20, options->kernel_address, .in_kernel = true });
	flush(recorder);
	if (options->compressed) {
		recorder->zstd = ZSTD_createCCtx();
		ZSTD_CCtx_setParameter(recorder->zstd, ZSTD_c_compressionLevel, 1);
	}
}

struct bytes *tc_recorder_ready(struct tc_recorder *recorder)
{
	if (!recorder->begun)
		begin(recorder);
	if (recorder->out.count >= FLUSH_BYTES)
		flush(recorder);
	return &recorder->out;
}

const char *tc_recorder_finish(struct tc_recorder *recorder)
{
	struct bytes *out = tc_recorder_ready(recorder);

	flush(recorder);
	ZSTD_freeCCtx(TC_TAKE(recorder->zstd));
	if (!recorder->options.pipe && !recorder->options.killed) {
		const uint64_t data_end = ftello(recorder->file), features = features_of(recorder);
		size_t entry = put_zeros(out, 16UL * __builtin_popcountll(features));

		for (int feature = 0; feature <= CLOCK; feature++) {
			const size_t start = out->count;

			if (!(features >> feature & 1))
				continue;
			put_feature(recorder, feature);
			store(out, entry, data_end + start, 8);
			store(out, entry + 8, out->count - start, 8);
			entry += 16;
		}
		flush(recorder);
		rewind(recorder->file);
		put_file_header(recorder, data_end - recorder->data_at);
		flush(recorder);
	}
	REQUIRE(fclose(TC_TAKE(recorder->file)) == 0);
	return recorder->path;
}
