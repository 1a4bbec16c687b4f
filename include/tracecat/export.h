/* An export is an observer that streams pairs to a file, which the program opens and replaces. */
#ifndef TRACECAT_EXPORT_H
#define TRACECAT_EXPORT_H

#include <tracecat/impl.h>

struct tc_writer;

struct tc_export {
	struct tc_impl observer;
	/* Gives the state that each analysis's observer starts as a copy of. */
	void *(*open)(struct tc_writer *out);
	/* Releases it. Unless the run failed, it first writes the end of the file. */
	void (*close)(void *model, bool complete);
};

/* A writer that gathers text in memory. Finishing it gives the text, to release with free(). */
TC_EXPORT struct tc_writer *tc_writer_create(void);
TC_EXPORT char *tc_writer_finish(struct tc_writer *out);

/* As it is, so never for text from a recording. */
TC_EXPORT void tc_write_raw(struct tc_writer *out, const char *bytes, size_t size_bytes);
/* Any kind, as in a table's rows. */
TC_EXPORT void tc_write_json_value(struct tc_writer *out, enum tc_kind kind, union tc_value value);
/* A comma, then a value of any kind but a histogram. */
TC_EXPORT void tc_write_csv_field(struct tc_writer *out, enum tc_kind kind, union tc_value value);

struct tc_typed_value {
	enum tc_kind kind;
	union tc_value value;
};

/* One quoted text, for JSON or else CSV, with colons between its parts. A stack is a number. */
TC_EXPORT void tc_write_joined(struct tc_writer *out, bool json, const struct tc_typed_value *parts,
			       size_t count);

#endif
