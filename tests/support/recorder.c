/* Events and their records. */
#include "support/recorder_state.h"

struct tc_recorder *tc_recorder_create(const struct tc_recorder_options *options)
{
	struct tc_recorder *recorder = tc_alloc(1, sizeof *recorder);
	struct tc_recorder_options *chosen = &recorder->options;

	if (options)
		*chosen = *options;
	chosen->arch = chosen->arch ? chosen->arch : chosen->big_endian ? "s390x" : "x86_64";
	chosen->host = chosen->host ? chosen->host : "testhost";
	if (!chosen->command_line)
		chosen->command_line = chosen->per_task ? "perf record true" : "perf record -a";
	chosen->cpu_count = chosen->cpu_count ? chosen->cpu_count : 4;
	chosen->first_id = chosen->first_id ? chosen->first_id : 1000;
	recorder->out.big_endian = chosen->big_endian;
	char *path =
		tc_arena_format(&recorder->arena, "%s",
				chosen->path ? chosen->path : P_tmpdir "/tracecat-test-XXXXXX");

	recorder->file = chosen->path ? fopen(path, "we") : fdopen(mkstemp(path), "w");
	recorder->path = path;
	REQUIRE(recorder->file);
	return recorder;
}

void tc_recorder_destroy(struct tc_recorder *recorder)
{
	if (!recorder)
		return;
	if (recorder->file)
		fclose(recorder->file);
	if (!recorder->options.path)
		unlink(recorder->path);
	tc_vec_for(event, &recorder->events)
		free(event->fields.at);
	free(recorder->events.at);
	free(recorder->out.at);
	ZSTD_freeCCtx(recorder->zstd);
	tc_arena_deinit(&recorder->arena);
	free(recorder);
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

int tc_recorder_event(struct tc_recorder *recorder, const struct tc_recorder_event *asked)
{
	struct event event = { .asked = *asked,
			       .is_tracepoint = strchr(asked->name, ':'),
			       .fixed_bytes = COMMON_BYTES };
	char *rest = tc_arena_format(&recorder->arena, "%s", asked->fields ? asked->fields : "");

	REQUIRE(!recorder->begun);
	event.sample_type =
		(USUAL_BITS | asked->with | (event.is_tracepoint ? PERF_SAMPLE_RAW : 0)) &
		~asked->without;
	event.asked.period = asked->member ? 0 : TC_MAX(asked->period, 1);
	for (char *declaration; (declaration = strsep(&rest, ";"));) {
		declaration += strspn(declaration, " ");
		if (!*declaration)
			continue;
		struct field field = parse_field(declaration);

		field.offset = (event.fixed_bytes + field.each_bytes - 1) & -field.each_bytes;
		event.fixed_bytes = field.offset + field.each_bytes * field.count;
		tc_vec_push(&event.fields, field);
	}
	tc_vec_push(&recorder->events, event);
	return (int)recorder->events.count - 1;
}

int tc_recorder_tracepoint(struct tc_recorder *recorder, const char *name, const char *fields)
{
	return tc_recorder_event(recorder,
				 &(struct tc_recorder_event){ .name = name, .fields = fields });
}

void tc_recorder_tracepoints(struct tc_recorder *recorder, const char *const *events)
{
	for (; *events; events += 2)
		tc_recorder_tracepoint(recorder, events[0], events[1]);
}

uint64_t tc_recorder_id(const struct tc_recorder *recorder, int event, int32_t cpu)
{
	const uint32_t cpus = recorder->options.cpu_count;

	return recorder->options.first_id + (uint64_t)event * cpus +
	       ((uint32_t)cpu < cpus ? cpu : 0);
}

static void put_trailer(struct tc_recorder *recorder, struct tc_recorder_at at)
{
	const uint64_t has = recorder->events.at[0].sample_type;
	struct bytes *out = &recorder->out;

	if (!at.time_ns)
		at = (struct tc_recorder_at){ 0 };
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
		put(out, at.time_ns ? tc_recorder_id(recorder, 0, at.cpu) : 0, 8);
}

void tc_recorder_mmap(struct tc_recorder *recorder, struct tc_recorder_at at,
		      const struct tc_recorder_mapping *mapping)
{
	enum {
		HAS_BUILD_ID = 1 << 14,
		READ_AND_EXECUTE = 5,
		PRIVATE = 2
	};
	struct bytes *out = tc_recorder_ready(recorder);
	const size_t start =
		open_record(out, PERF_RECORD_MMAP2,
			    (mapping->in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER) |
				    (mapping->build_id ? HAS_BUILD_ID : 0));

	put(out, at.pid, 4);
	put(out, at.tid, 4);
	put_words(out, (struct tc_recorder_words)TC_WORDS(mapping->start, mapping->size_bytes,
							  mapping->file_offset));
	if (mapping->build_id) {
		put_bytes(out, (uint8_t[4]){ 20 }, 4);
		put_bytes(out, mapping->build_id, 20);
	} else {
		put(out, mapping->major, 4);
		put(out, mapping->minor, 4);
		put_words(out, (struct tc_recorder_words)TC_WORDS(mapping->inode, 0));
	}
	put(out, READ_AND_EXECUTE, 4);
	put(out, PRIVATE, 4);
	put_padded(out, mapping->path, strlen(mapping->path));
	put_trailer(recorder, at);
	close_record(out, start);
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
			const struct tc_recorder_sample *sample)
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

void tc_recorder_sample(struct tc_recorder *recorder, const struct tc_recorder_sample *sample)
{
	REQUIRE((size_t)sample->event < recorder->events.count);
	const struct event *event = &recorder->events.at[sample->event];
	const uint64_t has = event->sample_type;
	struct bytes *out = tc_recorder_ready(recorder);
	const size_t start =
		open_record(out, PERF_RECORD_SAMPLE,
			    sample->in_user ? PERF_RECORD_MISC_USER : PERF_RECORD_MISC_KERNEL);

#define PUT_IF(bits, value, size_bytes) (has & (bits) ? put(out, value, size_bytes) : (void)0)
	PUT_IF(PERF_SAMPLE_IDENTIFIER, tc_recorder_id(recorder, sample->event, sample->cpu), 8);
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

void tc_recorder_comm(struct tc_recorder *recorder, struct tc_recorder_at at, const char *comm,
		      bool exec)
{
	struct bytes *out = tc_recorder_ready(recorder);
	const size_t start =
		open_record(out, PERF_RECORD_COMM, exec ? PERF_RECORD_MISC_COMM_EXEC : 0);

	put(out, at.pid, 4);
	put(out, at.tid, 4);
	put_padded(out, comm, strlen(comm));
	put_trailer(recorder, at);
	close_record(out, start);
}

/* Two 32-bit numbers as the word that they fill. */
static uint64_t pair(const struct tc_recorder *recorder, uint32_t first, uint32_t second)
{
	return recorder->options.big_endian ? (uint64_t)first << 32 | second
					    : (uint64_t)second << 32 | first;
}

void tc_recorder_fork(struct tc_recorder *recorder, struct tc_recorder_at at, int32_t parent_pid,
		      int32_t parent_tid)
{
	tc_recorder_record(recorder, TC_AT(at.time_ns, at.cpu, parent_pid, parent_tid),
			   PERF_RECORD_FORK, at.time_ns ? 0 : PERF_RECORD_MISC_FORK_EXEC,
			   (struct tc_recorder_words)TC_WORDS(pair(recorder, at.pid, parent_pid),
							      pair(recorder, at.tid, parent_tid),
							      at.time_ns));
}

void tc_recorder_exit(struct tc_recorder *recorder, struct tc_recorder_at at)
{
	tc_recorder_record(recorder, at, PERF_RECORD_EXIT, 0,
			   (struct tc_recorder_words)TC_WORDS(pair(recorder, at.pid, 1),
							      pair(recorder, at.tid, 1),
							      at.time_ns));
}

void tc_recorder_lost(struct tc_recorder *recorder, uint64_t time_ns, int32_t cpu, uint64_t count)
{
	tc_recorder_record(
		recorder, TC_AT(time_ns, cpu, 0, 0), PERF_RECORD_LOST, 0,
		(struct tc_recorder_words)TC_WORDS(tc_recorder_id(recorder, 0, cpu), count));
}

void tc_recorder_round(struct tc_recorder *recorder)
{
	tc_recorder_record(recorder, TC_AT(0, 0, 0, 0), ROUND, 0, (struct tc_recorder_words){ 0 });
}

void tc_recorder_record(struct tc_recorder *recorder, struct tc_recorder_at at, uint32_t type,
			uint16_t misc, struct tc_recorder_words body)
{
	struct bytes *out = tc_recorder_ready(recorder);
	const size_t start = open_record(out, type, misc);

	put_words(out, body);
	if (type < ATTR)
		put_trailer(recorder, at);
	close_record(out, start);
}
