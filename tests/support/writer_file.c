/* The container around the records: header, features, tracing data and compression. */
#include "support/writer_state.h"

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

static void put_ids(struct tc_writer *writer, int event)
{
	for (uint32_t cpu = 0; cpu < writer->options.cpu_count; cpu++)
		put(&writer->out, tc_writer_id(writer, event, (int32_t)cpu), 8);
}

static void put_attr(struct tc_writer *writer, int number)
{
	enum {
		FREQUENCY = 10,
		SAMPLE_ID_ALL = 18,
		WRITE_BACKWARD = 27
	};
	const struct event *event = &writer->events.at[number];
	const struct tc_writer_event *asked = &event->asked;
	const uint64_t flags = (uint64_t) !!asked->frequency_hz << FREQUENCY | 1U << SAMPLE_ID_ALL |
			       (uint64_t)writer->options.overwrite << WRITE_BACKWARD;
	const bool is_clock = strcmp(asked->name, "cpu-clock") == 0;
	struct bytes *out = &writer->out;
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

static void put_format(struct tc_writer *writer, const struct event *event)
{
	const char *name = event->asked.name, *colon = strchr(name, ':');
	struct tc_arena *arena = &writer->arena;
	const char *text = tc_arena_format(
		arena,
		"name: %s\nID: %td\nformat:\n"
		"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
		"\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
		"\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n"
		"\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n",
		colon + 1, FIRST_FORMAT_ID + (event - writer->events.at));

	tc_vec_for(field, &event->fields)
		text = tc_arena_format(arena, "%s\tfield:%s;\toffset:%u;\tsize:%u;\tsigned:%d;\n",
				       text, field->declaration, field->offset,
				       field->each_bytes * field->count, field->is_signed);
	put_bytes(&writer->out, name, colon - name);
	put(&writer->out, 0, 1);
	put(&writer->out, 1, 4);
	put_sized(&writer->out,
		  tc_arena_format(arena, "%s\nprint fmt: %s\n", text,
				  event->asked.print_format ? event->asked.print_format : "\"\""));
}

static void put_tracing_data(struct tc_writer *writer)
{
	struct bytes *out = &writer->out;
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
	tc_vec_for(event, &writer->events)
		systems += event->is_tracepoint;
	put(out, systems, 4);
	tc_vec_for(event, &writer->events)
		if (event->is_tracepoint)
			put_format(writer, event);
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

static void put_feature(struct tc_writer *writer, int feature)
{
	const struct tc_writer_options *options = &writer->options;
	const char *text = feature == HOST   ? options->host
			   : feature == ARCH ? options->arch
					     : "6.1.0";
	struct bytes *out = &writer->out;

	switch (feature) {
	case FORMATS:
		put_tracing_data(writer);
		break;
	case CPUS:
		put(out, options->cpu_count, 4);
		put(out, options->cpu_count, 4);
		break;
	case COMMAND_LINE:
		put_command_line(out, options->command_line);
		break;
	case NAMES:
		put(out, writer->events.count, 4);
		put(out, ATTR_BYTES, 4);
		for (int i = 0; i < (int)writer->events.count; i++) {
			put_attr(writer, i);
			put(out, options->cpu_count, 4);
			put_string(out, writer->events.at[i].asked.name,
				   strlen(writer->events.at[i].asked.name));
			put_ids(writer, i);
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
		put_words(out, (struct tc_writer_words)TC_WORDS(options->wall_offset_ns + 1, 1));
		break;
	default:
		put_string(out, text, strlen(text));
	}
}

static uint64_t features_of(const struct tc_writer *writer)
{
	return 1U << FORMATS | 1U << HOST | 1U << RELEASE | 1U << ARCH | 1U << CPUS |
	       1U << COMMAND_LINE | 1U << NAMES | (uint64_t)writer->options.compressed << PACKING |
	       (uint64_t) !!writer->options.wall_offset_ns << CLOCK;
}

static void flush(struct tc_writer *writer)
{
	struct bytes *out = &writer->out;
	TC_FREED struct bytes chunk = { .big_endian = out->big_endian };
	ZSTD_inBuffer in = { out->at, out->count, 0 };

	if (!writer->zstd)
		REQUIRE(fwrite(out->at, 1, out->count, writer->file) == out->count);
	/* Small chunks, so that records straddle them as perf's do. */
	for (size_t left = writer->zstd && in.size; left; chunk.count = 0) {
		open_record(&chunk, COMPRESSED, 0);
		tc_vec_reserve(&chunk, 4096);
		ZSTD_outBuffer packed = { chunk.at, chunk.capacity, chunk.count };

		left = ZSTD_compressStream2(writer->zstd, &packed, &in, ZSTD_e_flush);
		REQUIRE(!ZSTD_isError(left));
		chunk.count = packed.pos;
		close_record(&chunk, 0);
		REQUIRE(fwrite(chunk.at, 1, chunk.count, writer->file) == chunk.count);
	}
	out->count = 0;
}

static void put_magic(struct bytes *out, size_t header_bytes)
{
	put_bytes(out, out->big_endian ? "2ELIFREP" : "PERFILE2", 8);
	put(out, header_bytes, 8);
}

static void put_file_header(struct tc_writer *writer, uint64_t data_bytes)
{
	put_magic(&writer->out, FILE_HEADER_BYTES);
	put_words(&writer->out, (struct tc_writer_words)TC_WORDS(ATTR_BYTES + 16, writer->attrs_at,
								 writer->data_at - writer->attrs_at,
								 writer->data_at, data_bytes, 0, 0,
								 features_of(writer), 0, 0, 0));
}

static void begin_file(struct tc_writer *writer)
{
	const uint64_t id_bytes = writer->options.cpu_count * sizeof(uint64_t);
	const int count = (int)writer->events.count;

	writer->attrs_at = FILE_HEADER_BYTES + count * id_bytes;
	writer->data_at = writer->attrs_at + count * (ATTR_BYTES + 16UL);
	put_file_header(writer, 0);
	for (int i = 0; i < count; i++)
		put_ids(writer, i);
	for (int i = 0; i < count; i++) {
		put_attr(writer, i);
		put_words(&writer->out, (struct tc_writer_words)TC_WORDS(
						FILE_HEADER_BYTES + i * id_bytes, id_bytes));
	}
}

static void begin_pipe(struct tc_writer *writer)
{
	struct bytes *out = &writer->out;
	size_t start;

	put_magic(out, 16);
	for (int i = 0; i < (int)writer->events.count; i++) {
		start = open_record(out, ATTR, 0);
		put_attr(writer, i);
		put_ids(writer, i);
		close_record(out, start);
	}
	for (int feature = HOST; feature <= CLOCK; feature++)
		if (features_of(writer) >> feature & 1) {
			start = open_record(out, FEATURE, 0);
			put(out, feature, 8);
			put_feature(writer, feature);
			close_record(out, start);
		}
	start = open_record(out, TRACING_DATA, 0);
	put(out, 0, 8);
	close_record(out, start);
	put_tracing_data(writer);
	put_zeros(out, -(out->count - start) % 8);
	store(out, start + 8, out->count - start - 16, 4);
}

static void begin(struct tc_writer *writer)
{
	const struct tc_writer_options *options = &writer->options;

	REQUIRE(writer->events.count);
	writer->begun = true;
	(options->pipe ? begin_pipe : begin_file)(writer);
	const size_t start = open_record(&writer->out, THREAD_MAP, 0);

	put_words(&writer->out,
		  (struct tc_writer_words)TC_WORDS(1, options->per_task ? 1 : UINT64_MAX, 0, 0));
	close_record(&writer->out, start);
	if (options->kernel_address)
		tc_writer_mmap(writer, TC_AT(0, 0, -1, 0),
			       &(struct tc_writer_mapping){
				       "[kernel.kallsyms]_text", options->kernel_address, 16 << 20,
				       options->kernel_address, .in_kernel = true });
	flush(writer);
	if (options->compressed) {
		writer->zstd = ZSTD_createCCtx();
		ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_compressionLevel, 1);
	}
}

struct bytes *tc_writer_ready(struct tc_writer *writer)
{
	if (!writer->begun)
		begin(writer);
	if (writer->out.count >= FLUSH_BYTES)
		flush(writer);
	return &writer->out;
}

const char *tc_writer_finish(struct tc_writer *writer)
{
	struct bytes *out = tc_writer_ready(writer);

	flush(writer);
	ZSTD_freeCCtx(TC_TAKE(writer->zstd));
	if (!writer->options.pipe && !writer->options.killed) {
		const uint64_t data_end = ftello(writer->file), features = features_of(writer);
		size_t entry = put_zeros(out, 16UL * __builtin_popcountll(features));

		for (int feature = 0; feature <= CLOCK; feature++) {
			const size_t start = out->count;

			if (!(features >> feature & 1))
				continue;
			put_feature(writer, feature);
			store(out, entry, data_end + start, 8);
			store(out, entry + 8, out->count - start, 8);
			entry += 16;
		}
		flush(writer);
		rewind(writer->file);
		put_file_header(writer, data_end - writer->data_at);
		flush(writer);
	}
	REQUIRE(fclose(TC_TAKE(writer->file)) == 0);
	return writer->path;
}
