/* The file header, and the sections that it points to. */
#include "perfdata/format/header.h"

#define MAGIC_BYTES 8
#define PIPE_HEADER_BYTES 16
#define OLD_HEADER_BYTES 72
#define HEADER_BYTES 104
#define FEATURE_BITS 256
#define FEATURE_HOSTNAME 3
#define SNIFF_BYTES 512

struct section {
	uint64_t offset, size_bytes;
};

static struct section read_section(struct tc_cursor *cursor)
{
	const uint64_t offset = tc_cursor_u64(cursor);

	return (struct section){ offset, tc_cursor_u64(cursor) };
}

static struct tc_error *read_attrs(struct tc_header *header, const struct tc_file *file,
				   struct section section, uint64_t entry_bytes)
{
	TC_FREED struct tc_bytes table = { 0 }, ids = { 0 };
	uint64_t id_bytes = 0;

	if (entry_bytes < PERF_ATTR_SIZE_VER0 + sizeof(struct section) ||
	    section.size_bytes % entry_bytes)
		return tc_fail("the header is damaged: its table of events has entries of %" PRIu64
			       " bytes and a size of %" PRIu64,
			       entry_bytes, section.size_bytes);
	TC_TRY(tc_bytes_load(&table, file, section.offset, section.size_bytes));
	for (struct tc_cursor cursor = tc_cursor_over(table.at, table.count, header->swap);
	     tc_cursor_left(&cursor);) {
		const struct tc_cursor attr =
			tc_cursor_split(&cursor, entry_bytes - sizeof(struct section));
		const struct section where = read_section(&cursor);

		TC_TRY(tc_bytes_load(&ids, file, where.size_bytes ? where.offset : 0,
				     where.size_bytes));
		id_bytes += where.size_bytes;
		if (id_bytes > file->size_bytes)
			return tc_fail("the header is damaged: its lists of ids overlap");
		TC_TRY(tc_attrs_add(&header->attrs, attr,
				    tc_cursor_over(ids.at, ids.count, header->swap)));
	}
	return NULL;
}

static bool has_bit(const unsigned char *bitmap, unsigned bit, unsigned word_bytes, bool big_endian)
{
	return bitmap[big_endian ? (bit / 8) ^ (word_bytes - 1) : bit / 8] >> bit % 8 & 1;
}

static struct tc_error *read_features(struct tc_header *header, const struct tc_file *file,
				      const unsigned char *bitmap)
{
	const bool big_endian = header->facts.big_endian;
	/* The bitmap is made of the writer's longs, and every writer names its host. */
	const unsigned word_bytes = !has_bit(bitmap, FEATURE_HOSTNAME, 8, big_endian) &&
						    has_bit(bitmap, FEATURE_HOSTNAME, 4, big_endian)
					    ? 4
					    : 8;
	unsigned char table[FEATURE_BITS * sizeof(struct section)];
	const size_t table_bytes = TC_MIN(file->size_bytes - header->data_end, sizeof table);
	struct tc_cursor cursor = tc_cursor_over(table, table_bytes, header->swap);
	TC_FREED struct tc_bytes body = { 0 };

	TC_TRY(tc_file_read(file, header->data_end, table, table_bytes));
	for (unsigned feature = 0; feature < FEATURE_BITS; feature++) {
		if (!has_bit(bitmap, feature, word_bytes, big_endian))
			continue;
		const struct section where = read_section(&cursor);

		if (cursor.overrun || !tc_file_holds(file, where.offset, where.size_bytes)) {
			header->bad_features++;
		} else if (tc_feature_is_used(feature)) {
			TC_TRY(tc_bytes_load(&body, file, where.offset, where.size_bytes));
			tc_header_take_feature(header, feature,
					       tc_cursor_over(body.at, body.count, header->swap));
		} else {
			header->unknown_features += !tc_feature_is_known(feature);
		}
	}
	return NULL;
}

/* Old perf names its events in a table of their own. */
static struct tc_error *read_event_names(struct tc_header *header, const struct tc_file *file,
					 struct section section)
{
	const uint16_t entry_bytes = 72;
	TC_FREED struct tc_bytes table = { 0 };

	if (!tc_file_holds(file, section.offset, section.size_bytes) ||
	    section.size_bytes > entry_bytes * header->attrs.list.count)
		return NULL;
	TC_TRY(tc_bytes_load(&table, file, section.offset, section.size_bytes));
	for (size_t at = 0; at + entry_bytes <= table.count; at += entry_bytes)
		tc_header_take_event_name(header,
					  tc_cursor_over(table.at + at, entry_bytes, header->swap));
	return NULL;
}

static struct tc_error *read_sections(struct tc_header *header, const struct tc_file *file,
				      struct tc_cursor fields)
{
	const uint64_t entry_bytes = tc_cursor_u64(&fields);
	const struct section attrs = read_section(&fields), data = read_section(&fields);
	const struct section names = read_section(&fields);
	const unsigned char *bitmap = tc_cursor_take(&fields, FEATURE_BITS / 8, 1);

	TC_TRY(read_attrs(header, file, attrs, entry_bytes));
	TC_TRY(read_event_names(header, file, names));
	if (data.offset < OLD_HEADER_BYTES || data.offset > file->size_bytes)
		return tc_fail("the header puts the records at 0x%" PRIx64 ", outside the file, "
			       "which is truncated or damaged",
			       data.offset);
	header->data_begin = data.offset;
	header->unfinished = !data.size_bytes;
	header->truncated = !tc_file_holds(file, data.offset, data.size_bytes);
	if (header->unfinished || header->truncated)
		return NULL;
	header->data_end = data.offset + data.size_bytes;
	return bitmap ? read_features(header, file, bitmap) : NULL;
}

static bool is_header_size(uint64_t size_bytes)
{
	return size_bytes == PIPE_HEADER_BYTES || size_bytes == OLD_HEADER_BYTES ||
	       size_bytes == HEADER_BYTES;
}

struct tc_error *tc_header_init(struct tc_header *header, const struct tc_file *file)
{
	unsigned char start[SNIFF_BYTES] = { 0 };
	const size_t start_bytes = TC_MIN(file->size_bytes, sizeof start);

	*header = (struct tc_header){
		.data_begin = PIPE_HEADER_BYTES,
		.data_end = file->size_bytes,
		.facts = { .host = "",
			   .kernel_release = "",
			   .arch = "",
			   .cpu_model = "",
			   .perf_version = "" },
	};
	tc_attrs_init(&header->attrs);
	TC_TRY(tc_file_read(file, 0, start, start_bytes));
	if (!tc_has_perf_magic(start, start_bytes))
		return tc_fail_foreign(start, start_bytes);
	/* The oldest magic reads the same in both byte orders, but the size never does. */
	header->swap = !is_header_size(tc_load64(start + MAGIC_BYTES, false));
	header->facts.big_endian = header->swap != TC_HOST_IS_BIG_ENDIAN;
	const uint64_t size_bytes = tc_load64(start + MAGIC_BYTES, header->swap);

	if (start_bytes < PIPE_HEADER_BYTES ||
	    (is_header_size(size_bytes) && start_bytes < size_bytes))
		return tc_fail("the file is truncated: it ends inside its header");
	if (!is_header_size(size_bytes))
		return tc_fail("the header is damaged: its size, at 0x8, is none that perf writes");
	header->is_pipe = size_bytes == PIPE_HEADER_BYTES;
	if (header->is_pipe)
		return NULL;
	return read_sections(header, file,
			     tc_cursor_over(start + PIPE_HEADER_BYTES,
					    size_bytes - PIPE_HEADER_BYTES, header->swap));
}

void tc_header_deinit(struct tc_header *header)
{
	tc_attrs_deinit(&header->attrs);
	tc_arena_deinit(&header->arena);
	free(header->tracing_data.at);
	free(header->pieces.at);
	free(header->built_files.at);
	free(header->hotplug_tids.at);
}
