/* Remarks on a result: standard error for people, "warnings" in JSON. */
#ifndef TC_BASE_NOTES_H
#define TC_BASE_NOTES_H

#include "base/base.h"

/* All zeros is empty. For one thread at a time. */
struct tc_notes {
	struct tc_note_list {
		char **at;
		size_t count, capacity;
	} texts, harmless; /* `texts` has the harmless ones too */
};

/*
 * Says what was left out or is in doubt, and so rules out report's all-clear. A remark that is
 * there already is dropped, and so are all past the first thousand.
 */
void tc_note(struct tc_notes *notes, const char *format, ...) TC_PRINTF(2, 3);
/* A note on something that cannot hide a fault, such as a missing name. */
void tc_note_harmless(struct tc_notes *notes, const char *format, ...) TC_PRINTF(2, 3);
bool tc_note_is_harmless(const struct tc_notes *notes, const char *text);
void tc_notes_merge(struct tc_notes *into, const struct tc_notes *from);
void tc_notes_deinit(struct tc_notes *notes);

#endif
