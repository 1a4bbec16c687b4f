/*
 * Names from a recording are any bytes. These write them so that they stay text wherever they go.
 * In every format a byte that is not UTF-8 becomes the four characters \xNN, and so does a
 * backslash that could be taken for the start of those, which keeps distinct names distinct.
 */
#ifndef TC_BASE_ESCAPE_H
#define TC_BASE_ESCAPE_H

#include "base/writer.h"

enum tc_escape {
	TC_ESCAPE_TERMINAL, /* control and bidirectional characters become \xNN */
	TC_ESCAPE_ASCII,    /* and so does all that is not ASCII */
	TC_ESCAPE_JSON,	    /* the inside of a string */
	TC_ESCAPE_CSV,	    /* the inside of a quoted cell */
	TC_ESCAPE_MARKUP,   /* text or an attribute's value, in HTML and SVG */
	TC_ESCAPE_FRAME,    /* as for a terminal, and ";" becomes ":" */
};

/* The text ends at `size_bytes` or at its first NUL. */
void tc_write_escaped_bytes(struct tc_writer *out, const char *text, size_t size_bytes,
			    enum tc_escape how);

static inline void tc_write_escaped(struct tc_writer *out, const char *text, enum tc_escape how)
{
	tc_write_escaped_bytes(out, text, strlen(text), how);
}

/* Gives back, in place, the bytes of a name that was read from JSON. */
void tc_unescape(char *text);

/* The length of the UTF-8 character at `text`, and its code; 0 if the bytes are not one. */
size_t tc_utf8_decode(const char *text, size_t size_bytes, uint32_t *code);

/* With its quotes. */
void tc_write_json_text(struct tc_writer *out, const char *text);
void tc_write_json_texts(struct tc_writer *out, struct tc_frames texts);
/* Quoted if need be. One that a spreadsheet would take for a formula gets a ' before it. */
void tc_write_csv_text(struct tc_writer *out, const char *text);
/* Any kind but a histogram. Frames have ";" between them. */
void tc_write_csv_value(struct tc_writer *out, enum tc_kind kind, union tc_value value);

#endif
