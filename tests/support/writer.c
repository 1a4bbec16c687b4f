#include "support/writer.h"

#include <string.h>
#include <unistd.h>
#include <zstd.h>

#define REQUIRE(condition) ((condition) ? (void)0 : give_up(#condition))
#define FILE_HEADER_BYTES 104
#define ATTR_BYTES PERF_ATTR_SIZE_VER5
#define FLUSH_BYTES (256 << 10)
#define COMMON_BYTES 8
#define FIRST_FORMAT_ID 300
#define USUAL_BITS                                                                                 \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |            \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD)

enum {
	ATTR = 64,
	TRACING_DATA = 66,
	ROUND = 68,
	THREAD_MAP = 73,
	FEATURE = 80,
	COMPRESSED = 81
};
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

struct bytes {
	unsigned char *at;
	size_t count, capacity;
	bool big_endian;
};

struct field {
	const char *declaration;
	uint32_t offset, each_bytes, count;
	bool is_signed, is_text, is_located, is_relative;
};

struct event {
	struct tc_writer_event asked;
	uint64_t sample_type;
	bool is_tracepoint;
	TC_VEC(struct field) fields;
	uint32_t fixed_bytes;
};

struct tc_writer {
	struct tc_writer_options options;
	struct tc_arena arena;
	const char *path;
	FILE *file;
	TC_VEC(struct event) events;
	struct bytes out;
	bool begun;
	uint64_t attrs_at, data_at;
	ZSTD_CCtx *zstd; /* once the records are being compressed */
};

static _Noreturn void give_up(const char *condition)
{
	fprintf(stderr, "perf.data writer: this does not hold: %s (%m)\n", condition);
	abort();
}

TC_INLINE void store(const struct bytes *out, size_t at, uint64_t value, size_t size_bytes)
{
	const uint64_t word =
		out->big_endian ? htobe64(value << (64 - 8 * size_bytes)) : htole64(value);

	memcpy(out->at + at, &word, size_bytes);
}

TC_INLINE size_t grow(struct bytes *out, size_t size_bytes)
{
	tc_vec_reserve(out, out->count + size_bytes);
	out->count += size_bytes;
	return out->count - size_bytes;
}

TC_INLINE void put(struct bytes *out, uint64_t value, size_t size_bytes)
{
	store(out, grow(out, size_bytes), value, size_bytes);
}

static size_t put_zeros(struct bytes *out, size_t size_bytes)
{
	const size_t at = grow(out, size_bytes);

	memset(out->at + at, 0, size_bytes);
	return at;
}

static void put_bytes(struct bytes *out, const void *bytes, size_t size_bytes)
{
	const size_t at = grow(out, size_bytes);

	memcpy(out->at + at, bytes, size_bytes);
}

static void put_words(struct bytes *out, struct tc_writer_words words)
{
	for (size_t i = 0; i < words.count; i++)
		put(out, words.at[i], 8);
}

static void put_padded(struct bytes *out, const char *text, size_t length)
{
	put_bytes(out, text, length);
	put_zeros(out, 8 - length % 8);
}

static void put_string(struct bytes *out, const char *text, size_t length)
{
	put(out, length + 8 - length % 8, 4);
	put_padded(out, text, length);
}

static void put_sized(struct bytes *out, const char *text)
{
	put(out, strlen(text), 8);
	put_bytes(out, text, strlen(text));
}

static size_t open_record(struct bytes *out, uint32_t type, uint16_t misc)
{
	put(out, type, 4);
	put(out, misc, 2);
	put(out, 0, 2);
	return out->count - 8;
}

static void close_record(struct bytes *out, size_t start)
{
	REQUIRE(out->count - start <= UINT16_MAX);
	store(out, start + 6, out->count - start, 2);
}

struct tc_writer *tc_writer_create(const struct tc_writer_options *options)
{
	struct tc_writer *writer = tc_alloc(1, sizeof *writer);
	struct tc_writer_options *chosen = &writer->options;

	if (options)
		*chosen = *options;
	chosen->arch = chosen->arch ? chosen->arch : chosen->big_endian ? "s390x" : "x86_64";
	chosen->host = chosen->host ? chosen->host : "testhost";
	if (!chosen->command_line)
		chosen->command_line = chosen->per_task ? "perf record true" : "perf record -a";
	chosen->cpu_count = chosen->cpu_count ? chosen->cpu_count : 4;
	chosen->first_id = chosen->first_id ? chosen->first_id : 1000;
	writer->out.big_endian = chosen->big_endian;
	char *path =
		tc_arena_format(&writer->arena, "%s",
				chosen->path ? chosen->path : P_tmpdir "/tracecat-test-XXXXXX");

	writer->file = chosen->path ? fopen(path, "we") : fdopen(mkstemp(path), "w");
	writer->path = path;
	REQUIRE(writer->file);
	return writer;
}

void tc_writer_destroy(struct tc_writer *writer)
{
	if (!writer)
		return;
	if (writer->file)
		fclose(writer->file);
	if (!writer->options.path)
		unlink(writer->path);
	tc_vec_for(event, &writer->events)
		free(event->fields.at);
	free(writer->events.at);
	free(writer->out.at);
	ZSTD_freeCCtx(writer->zstd);
	tc_arena_deinit(&writer->arena);
	free(writer);
}

static bool mentions(const char *type, const char *const *words)
{
	for (; *words; words++)
		if (strstr(type, *words))
			return true;
	return false;
}
#define MENTIONS(type, ...) mentions(type, (const char *[]){ __VA_ARGS__, NULL })

static struct field parse_field(const char *declaration)
{
	const char *name = strrchr(declaration, ' ');

	REQUIRE(name);
	TC_FREED char *type = tc_format(
		"%.*s", (int)(name - declaration) + (name[1] == '*' ? 2 : 0), declaration);
	const char *bound = strchr(name, '[');
	struct field field = {
		.declaration = declaration,
		.count = bound ? strtoul(bound + 1, NULL, 10) : 1,
		.each_bytes = MENTIONS(type, "*", "long", "64", "size_t", "sector_t") ? 8
			      : MENTIONS(type, "short", "16")			      ? 2
			      : MENTIONS(type, "char", "8", "bool")		      ? 1
										      : 4,
		.is_signed = type[0] != 'u' && !MENTIONS(type, "*", "__u", "size_t", "sector_t",
							 "dev_t", "gfp_t", "bool"),
		.is_located = MENTIONS(type, "_loc "),
		.is_relative = MENTIONS(type, "__rel_loc "),
	};

	field.is_text = field.is_located || (bound && strcmp(type, "char") == 0);
	field.each_bytes = field.is_located ? 4 : field.each_bytes;
	return field;
}

int tc_writer_event(struct tc_writer *writer, const struct tc_writer_event *asked)
{
	struct event event = { .asked = *asked,
			       .is_tracepoint = strchr(asked->name, ':'),
			       .fixed_bytes = COMMON_BYTES };
	char *rest = tc_arena_format(&writer->arena, "%s", asked->fields ? asked->fields : "");

	REQUIRE(!writer->begun);
	event.sample_type =
		(USUAL_BITS | asked->with | (event.is_tracepoint ? PERF_SAMPLE_RAW : 0)) &
		~asked->without;
	event.asked.period = TC_MAX(asked->period, 1);
	for (char *declaration; (declaration = strsep(&rest, ";"));) {
		declaration += strspn(declaration, " ");
		if (!*declaration)
			continue;
		struct field field = parse_field(declaration);

		field.offset = (event.fixed_bytes + field.each_bytes - 1) & -field.each_bytes;
		event.fixed_bytes = field.offset + field.each_bytes * field.count;
		tc_vec_push(&event.fields, field);
	}
	tc_vec_push(&writer->events, event);
	return (int)writer->events.count - 1;
}

int tc_writer_tracepoint(struct tc_writer *writer, const char *name, const char *fields)
{
	return tc_writer_event(writer, &(struct tc_writer_event){ .name = name, .fields = fields });
}

uint64_t tc_writer_id(const struct tc_writer *writer, int event, int32_t cpu)
{
	const uint32_t cpus = writer->options.cpu_count;

	return writer->options.first_id + (uint64_t)event * cpus + ((uint32_t)cpu < cpus ? cpu : 0);
}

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

static void put_trailer(struct tc_writer *writer, struct tc_writer_at at)
{
	const uint64_t has = writer->events.at[0].sample_type;
	struct bytes *out = &writer->out;

	if (!at.time_ns)
		at = (struct tc_writer_at){ 0 };
	if (has & PERF_SAMPLE_TID) {
		put(out, at.pid, 4);
		put(out, at.tid, 4);
	}
	if (has & PERF_SAMPLE_TIME)
		put(out, at.time_ns, 8);
	if (has & PERF_SAMPLE_CPU) {
		put(out, at.cpu, 4);
		put(out, 0, 4);
	}
	if (has & PERF_SAMPLE_IDENTIFIER)
		put(out, at.time_ns ? tc_writer_id(writer, 0, at.cpu) : 0, 8);
}

static void put_mapping(struct tc_writer *writer, struct tc_writer_at at,
			const struct tc_writer_mapping *mapping)
{
	enum {
		HAS_BUILD_ID = 1 << 14,
		READ_AND_EXECUTE = 5,
		PRIVATE = 2
	};
	struct bytes *out = &writer->out;
	const size_t start =
		open_record(out, PERF_RECORD_MMAP2,
			    (mapping->in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER) |
				    (mapping->build_id ? HAS_BUILD_ID : 0));

	put(out, at.pid, 4);
	put(out, at.tid, 4);
	put_words(out, (struct tc_writer_words)TC_WORDS(mapping->start, mapping->size_bytes,
							mapping->file_offset));
	if (mapping->build_id) {
		put_bytes(out, (uint8_t[4]){ 20 }, 4);
		put_bytes(out, mapping->build_id, 20);
	} else {
		put(out, mapping->major, 4);
		put(out, mapping->minor, 4);
		put_words(out, (struct tc_writer_words)TC_WORDS(mapping->inode, 0));
	}
	put(out, READ_AND_EXECUTE, 4);
	put(out, PRIVATE, 4);
	put_padded(out, mapping->path, strlen(mapping->path));
	put_trailer(writer, at);
	close_record(out, start);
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
		put_mapping(writer, TC_AT(0, 0, -1, 0),
			    &(struct tc_writer_mapping){
				    "[kernel.kallsyms]_text", options->kernel_address, 16 << 20,
				    options->kernel_address, .in_kernel = true });
	flush(writer);
	if (options->compressed) {
		writer->zstd = ZSTD_createCCtx();
		ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_compressionLevel, 1);
	}
}

static struct bytes *ready(struct tc_writer *writer)
{
	if (!writer->begun)
		begin(writer);
	if (writer->out.count >= FLUSH_BYTES)
		flush(writer);
	return &writer->out;
}

const char *tc_writer_finish(struct tc_writer *writer)
{
	struct bytes *out = ready(writer);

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

static void put_text(struct bytes *out, size_t payload, const struct field *field, const char *text)
{
	const size_t length = strlen(text), word = payload + field->offset;

	if (!field->is_located) {
		memcpy(out->at + word, text, TC_MIN(length, field->count));
		return;
	}
	store(out, word,
	      (length + 1) << 16 | (out->count - (field->is_relative ? word + 4 : payload)), 4);
	put_bytes(out, text, length + 1);
}

static void put_payload(struct bytes *out, const struct event *event,
			const struct tc_writer_sample *sample)
{
	const size_t payload = put_zeros(out, 4 + event->fixed_bytes) + 4;
	size_t values = 0, texts = 0;

	store(out, payload, FIRST_FORMAT_ID + sample->event, 2);
	store(out, payload + 2, sample->common_flags, 1);
	store(out, payload + 4, sample->common_pid ? sample->common_pid : sample->tid, 4);
	tc_vec_for(field, &event->fields) {
		if (field->is_text) {
			const char *text =
				texts < TC_COUNT_OF(sample->texts) ? sample->texts[texts++] : NULL;

			put_text(out, payload, field, text ? text : "");
			continue;
		}
		for (size_t i = 0; i < field->count && values < TC_COUNT_OF(sample->values); i++)
			store(out, payload + field->offset + i * field->each_bytes,
			      sample->values[values++], field->each_bytes);
	}
	put_zeros(out, -(out->count - payload + 4) % 8);
	store(out, payload - 4, out->count - payload, 4);
}

void tc_writer_sample(struct tc_writer *writer, const struct tc_writer_sample *sample)
{
	REQUIRE((size_t)sample->event < writer->events.count);
	const struct event *event = &writer->events.at[sample->event];
	const uint64_t has = event->sample_type;
	struct bytes *out = ready(writer);
	const size_t start =
		open_record(out, PERF_RECORD_SAMPLE,
			    sample->in_user ? PERF_RECORD_MISC_USER : PERF_RECORD_MISC_KERNEL);

#define PUT_IF(bits, value, size_bytes) (has & (bits) ? put(out, value, size_bytes) : (void)0)
	PUT_IF(PERF_SAMPLE_IDENTIFIER, tc_writer_id(writer, sample->event, sample->cpu), 8);
	PUT_IF(PERF_SAMPLE_IP, sample->ip, 8);
	PUT_IF(PERF_SAMPLE_TID, sample->pid ? sample->pid : sample->tid, 4);
	PUT_IF(PERF_SAMPLE_TID, sample->tid, 4);
	PUT_IF(PERF_SAMPLE_TIME, sample->time_ns, 8);
	PUT_IF(PERF_SAMPLE_ADDR, sample->addr, 8);
	PUT_IF(PERF_SAMPLE_CPU, sample->cpu, 4);
	PUT_IF(PERF_SAMPLE_CPU, 0, 4);
	PUT_IF(PERF_SAMPLE_PERIOD, sample->period ? sample->period : event->asked.period, 8);
	put_words(out, sample->before_chain);
	PUT_IF(PERF_SAMPLE_CALLCHAIN, sample->chain.count, 8);
	if (has & PERF_SAMPLE_CALLCHAIN)
		put_words(out, sample->chain);
	if (has & PERF_SAMPLE_RAW)
		put_payload(out, event, sample);
	put_words(out, sample->after_payload);
	PUT_IF(PERF_SAMPLE_WEIGHT_TYPE, sample->weight, 8);
	PUT_IF(PERF_SAMPLE_DATA_SRC, sample->data_source, 8);
#undef PUT_IF
	close_record(out, start);
}

void tc_writer_comm(struct tc_writer *writer, struct tc_writer_at at, const char *comm, bool exec)
{
	struct bytes *out = ready(writer);
	const size_t start =
		open_record(out, PERF_RECORD_COMM, exec ? PERF_RECORD_MISC_COMM_EXEC : 0);

	put(out, at.pid, 4);
	put(out, at.tid, 4);
	put_padded(out, comm, strlen(comm));
	put_trailer(writer, at);
	close_record(out, start);
}

/* Two 32-bit numbers as the word that they fill. */
static uint64_t pair(const struct tc_writer *writer, uint32_t first, uint32_t second)
{
	return writer->options.big_endian ? (uint64_t)first << 32 | second
					  : (uint64_t)second << 32 | first;
}

void tc_writer_fork(struct tc_writer *writer, struct tc_writer_at at, int32_t parent_pid,
		    int32_t parent_tid)
{
	tc_writer_record(writer, TC_AT(at.time_ns, at.cpu, parent_pid, parent_tid),
			 PERF_RECORD_FORK, at.time_ns ? 0 : PERF_RECORD_MISC_FORK_EXEC,
			 (struct tc_writer_words)TC_WORDS(pair(writer, at.pid, parent_pid),
							  pair(writer, at.tid, parent_tid),
							  at.time_ns));
}

void tc_writer_exit(struct tc_writer *writer, struct tc_writer_at at)
{
	tc_writer_record(writer, at, PERF_RECORD_EXIT, 0,
			 (struct tc_writer_words)TC_WORDS(pair(writer, at.pid, 1),
							  pair(writer, at.tid, 1), at.time_ns));
}

void tc_writer_mmap(struct tc_writer *writer, struct tc_writer_at at,
		    const struct tc_writer_mapping *mapping)
{
	ready(writer);
	put_mapping(writer, at, mapping);
}

void tc_writer_lost(struct tc_writer *writer, uint64_t time_ns, int32_t cpu, uint64_t count)
{
	tc_writer_record(writer, TC_AT(time_ns, cpu, 0, 0), PERF_RECORD_LOST, 0,
			 (struct tc_writer_words)TC_WORDS(tc_writer_id(writer, 0, cpu), count));
}

void tc_writer_round(struct tc_writer *writer)
{
	tc_writer_record(writer, TC_AT(0, 0, 0, 0), ROUND, 0, (struct tc_writer_words){ 0 });
}

void tc_writer_record(struct tc_writer *writer, struct tc_writer_at at, uint32_t type,
		      uint16_t misc, struct tc_writer_words body)
{
	struct bytes *out = ready(writer);
	const size_t start = open_record(out, type, misc);

	put_words(out, body);
	if (type < ATTR)
		put_trailer(writer, at);
	close_record(out, start);
}
