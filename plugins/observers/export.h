/* What --pairs and --timeline share. */
#ifndef TC_OBSERVERS_EXPORT_H
#define TC_OBSERVERS_EXPORT_H

#include <tracecat/tracecat.h>

struct row_text {
	char *bytes; /* NULL until it is set */
	size_t size_bytes;
};

/* One analysis, and what is read from each of its pairs. */
struct source {
	struct tc_analysis *analysis;
	struct tc_key_shape shape;
	struct tc_want pid, tid, cpu, comm, size, key[TC_KEY_PARTS];
	TC_VEC(struct row_text) row_texts; /* by index: how each row's lines start */
};

static inline struct tc_error *source_init(struct source *source, struct tc_analysis *analysis)
{
	source->analysis = analysis;
	source->shape = tc_analysis_key_shape(analysis);
	for (uint32_t i = 0; i < source->shape.first_leg_parts; i++)
		TC_TRY(tc_analysis_want(analysis,
					tc_pool_format(tc_analysis_pool(analysis), "_key%u", i + 1),
					&source->key[i]));
	TC_TRY(tc_analysis_want(analysis, "subject.pid", &source->pid));
	TC_TRY(tc_analysis_want(analysis, "subject.tid", &source->tid));
	TC_TRY(tc_analysis_want(analysis, "subject.cpu", &source->cpu));
	TC_TRY(tc_analysis_want(analysis, "subject.comm", &source->comm));
	return tc_analysis_want(analysis, "_size", &source->size);
}

static inline void source_deinit(struct source *source)
{
	for (size_t i = 0; i < source->row_texts.capacity; i++)
		free(source->row_texts.at[i].bytes);
	free(source->row_texts.at);
}

static inline struct row_text *row_text_of(struct source *source, const struct tc_row *row)
{
	tc_vec_reserve(&source->row_texts, (size_t)row->index + 1);
	return &source->row_texts.at[row->index];
}

static inline struct row_text row_text_from(struct tc_writer *gathered)
{
	char *bytes = tc_writer_finish(gathered);

	return (struct row_text){ bytes, strlen(bytes) };
}

static inline void put(struct tc_writer *out, const char *text)
{
	tc_write_raw(out, text, strlen(text));
}

/* The key's parts as one text, after the label if there is one. */
static inline void put_key(struct tc_writer *out, bool json, const char *label,
			   const struct source *source, const struct tc_pair *pair)
{
	struct tc_typed_value parts[1 + TC_KEY_PARTS];
	size_t count = 0;

	if (label)
		parts[count++] = (struct tc_typed_value){ TC_KIND_TEXT, { .text = label } };
	for (uint32_t i = 0; i < source->shape.first_leg_parts; i++)
		parts[count++] = (struct tc_typed_value){ source->key[i].kind,
							  tc_pair_get(pair, source->key[i]) };
	tc_write_joined(out, json, parts, count);
}

#endif
