/* Remarks on a result: standard error for people, "warnings" in JSON. */
#ifndef TC_BASE_NOTES_H
#define TC_BASE_NOTES_H

#include "base/base.h"

/* All zeros is empty. For one thread at a time. */
struct tc_notes {
	TC_VEC(char *) texts;
};

/* A remark that is there already is dropped, and so are all past the first thousand. */
void tc_note(struct tc_notes *notes, const char *format, ...) TC_PRINTF(2, 3);
void tc_notes_deinit(struct tc_notes *notes);

#endif
