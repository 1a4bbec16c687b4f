#include "support/lone_event.h"

#include "base/pool.h"

struct payload {
	int32_t s32;
	uint32_t u32;
	uint64_t u64, small, fd;
	char name[16];
	uint16_t args[3];
	uint32_t path;
	char path_text[24];
};

#define FIELD(member, c_type, ...)                                                                 \
	{                                                                                          \
#member, c_type, offsetof(struct payload, member),                                 \
			sizeof(((struct payload *)0)->member), __VA_ARGS__                         \
	}

static const struct tc_field fields[] = {
	FIELD(s32, "int", .is_signed = true),
	FIELD(u32, "u32"),
	FIELD(u64, "u64"),
	FIELD(small, "u64"),
	FIELD(fd, "int"),
	FIELD(name, "char", 1, TC_FIELD_CHARS),
	FIELD(args, "u16", 2, TC_FIELD_ARRAY),
	FIELD(path, "char", 1, TC_FIELD_CHARS, TC_PLACE_DATA_LOC),
};

void tc_lone_event_init(struct tc_lone_event *lone, const char *print_format)
{
	static const struct tc_recording recording = { .page_bytes = 4096 };
	const struct payload payload = {
		-5,
		UINT32_MAX,
		(UINT64_C(1) << 63) + 1,
		1,
		UINT32_MAX,
		"bash\0junk",
		{ 10, 20, 30 },
		sizeof payload.path_text << 16 | offsetof(struct payload, path_text),
		"/etc/a rather long name",
	};

	*lone = (struct tc_lone_event){
		{ "test:event", .has = TC_HAS_TIME | TC_HAS_CPU | TC_HAS_PAYLOAD, .fields = fields,
		  .field_count = TC_COUNT_OF(fields), .print_format = print_format },
		tc_alloc(1, sizeof *lone->world),
		tc_alloc(1, sizeof *lone->event + sizeof payload + sizeof(uint64_t)),
	};
	lone->world->recording = &recording;
	lone->world->pool = tc_pool_create();
	*lone->event =
		(struct tc_event){ .time_ns = 2500000, .cpu = 3, .payload_bytes = sizeof payload };
	memcpy(lone->event->payload, &payload, sizeof payload);
}

void tc_lone_event_deinit(struct tc_lone_event *lone)
{
	tc_pool_destroy(lone->world->pool);
	tc_arena_deinit(&lone->world->arena);
	free(lone->world);
	free(lone->event);
}

struct tc_error *tc_lone_event_compile(struct tc_lone_event *lone, const char *text,
				       const struct tc_op **op)
{
	const struct tc_node *tree = NULL;

	TC_TRY(tc_parse(text, TC_DIALECT_USER, &lone->world->arena, &tree));
	TC_TRY(tc_compile(&(struct tc_scope){ lone->world, &lone->type }, tree, op));
	return tc_op_is_missing(*op) ? tc_fail("missing %s", (const char *)(*op)->data) : NULL;
}
