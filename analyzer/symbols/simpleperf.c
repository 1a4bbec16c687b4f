#include "symbols/simpleperf.h"

#include "base/pool.h"
#include "perfdata/format/cursor.h"

enum file_type {
	FILE_KERNEL,
	FILE_MODULE,
	FILE_ELF,
};

/* The numbers of protobuf fields. */
enum {
	FILE_PATH = 1,
	FILE_TYPE,
	FILE_CODE_ADDRESS,
	FILE_SYMBOL,
	FILE_ELF_PART = 6,
	FILE_MODULE_PART,
	PART_CODE_OFFSET = 1,
	SYMBOL_START = 1,
	SYMBOL_SIZE,
	SYMBOL_NAME,
};

enum wire_type {
	WIRE_NUMBER = 0,
	WIRE_BYTES = 2,
};

struct file {
	struct tc_arena *arena;
	const char *path;
	uint64_t type;
	struct tc_recorded_symbols symbols;
};

struct protobuf_field {
	uint64_t id, number;
	struct tc_cursor bytes;
};

static void add_symbol(struct file *file, uint64_t start, uint64_t size_bytes, char *name)
{
	/* A module's symbol is "name [module]". */
	if (file->type == FILE_KERNEL)
		name[strcspn(name, " \t")] = '\0';
	if (name[0])
		tc_vec_push(
			&file->symbols.table.symbols,
			(struct tc_symbol){ .start = start,
					    .name = name,
					    .size_bytes = (uint32_t)TC_MIN(size_bytes, UINT32_MAX),
					    .is_code = true });
}

static void read_plain_file(struct file *file, struct tc_cursor *body)
{
	file->path = tc_cursor_string(body);
	file->type = tc_cursor_u32(body);
	file->symbols.code_address = tc_cursor_u64(body);
	for (uint32_t left = tc_cursor_u32(body); left && !body->overrun; left--) {
		const uint64_t start = tc_cursor_u64(body);
		const uint32_t size_bytes = tc_cursor_u32(body);
		const char *name = tc_cursor_string(body);

		add_symbol(file, start, size_bytes, tc_arena_copy(file->arena, name, strlen(name)));
	}
	file->symbols.has_code_offset = tc_cursor_left(body) >= sizeof(uint64_t);
	if (file->symbols.has_code_offset)
		file->symbols.code_offset = tc_cursor_u64(body);
}

static uint64_t read_varint(struct tc_cursor *body)
{
	uint64_t number = 0;
	const unsigned char *byte;

	for (unsigned shift = 0; shift < 64 && (byte = tc_cursor_take(body, 1, 1)); shift += 7) {
		number |= (uint64_t)(*byte & 0x7f) << shift;
		if (*byte < 0x80)
			break;
	}
	return number;
}

static bool next_field(struct tc_cursor *body, struct protobuf_field *field)
{
	if (!tc_cursor_left(body))
		return false;
	const uint64_t tag = read_varint(body);
	const unsigned wire = tag & 7;

	field->id = tag >> 3;
	field->number = read_varint(body);
	field->bytes = tc_cursor_split(body, wire == WIRE_BYTES ? field->number : 0);
	body->overrun |= wire != WIRE_NUMBER && wire != WIRE_BYTES;
	return !body->overrun;
}

/* A field that is 0 or empty is left out. */
static struct protobuf_field field_of(struct tc_cursor message, uint64_t id)
{
	struct protobuf_field field;

	while (next_field(&message, &field))
		if (field.id == id)
			return field;
	return (struct protobuf_field){ .bytes = tc_cursor_over("", 0, false) };
}

static void read_protobuf_file(struct file *file, struct tc_cursor *body)
{
	file->path = tc_cursor_text(field_of(*body, FILE_PATH).bytes, file->arena);
	file->type = field_of(*body, FILE_TYPE).number;
	file->symbols.code_address = field_of(*body, FILE_CODE_ADDRESS).number;
	file->symbols.has_code_offset = true;
	for (struct protobuf_field field; next_field(body, &field);) {
		if (field.id == FILE_ELF_PART || field.id == FILE_MODULE_PART)
			file->symbols.code_offset = field_of(field.bytes, PART_CODE_OFFSET).number;
		if (field.id == FILE_SYMBOL)
			add_symbol(file, field_of(field.bytes, SYMBOL_START).number,
				   field_of(field.bytes, SYMBOL_SIZE).number,
				   tc_cursor_text(field_of(field.bytes, SYMBOL_NAME).bytes,
						  file->arena));
	}
}

void tc_simpleperf_read(const struct tc_simpleperf_files *section, struct tc_pool *pool,
			struct tc_arena *arena, struct tc_map *by_path)
{
	if (!section->bytes)
		return;
	/* Android is little-endian. */
	struct tc_cursor all =
		tc_cursor_over(section->bytes, section->size_bytes, TC_HOST_IS_BIG_ENDIAN);

	while (tc_cursor_left(&all)) {
		const uint32_t size_bytes = tc_cursor_u32(&all);
		struct tc_cursor body = tc_cursor_split(&all, size_bytes);
		struct file file = { arena };
		struct tc_recorded_symbols *symbols = &file.symbols;

		(section->is_protobuf ? read_protobuf_file : read_plain_file)(&file, &body);
		/* The kernel, dex files and JIT maps give their symbols as mappings place them. */
		if (file.type != FILE_ELF && file.type != FILE_MODULE)
			*symbols = (struct tc_recorded_symbols){ symbols->table,
								 .has_code_offset = true };
		/* All ones: simpleperf did not learn it. */
		symbols->has_code_offset &= symbols->code_offset != UINT64_MAX;
		const uint64_t key = (uintptr_t)tc_pool_text(pool, file.path);

		if (body.overrun || !symbols->table.symbols.count || tc_map_get(by_path, &key))
			tc_symtab_deinit(&symbols->table);
		else
			tc_map_put(by_path, &key, tc_arena_copy(arena, symbols, sizeof *symbols));
	}
}
