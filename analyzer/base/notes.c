#include "base/notes.h"

#include <string.h>

#define MAX_NOTES 1000

void tc_note(struct tc_notes *notes, const char *format, ...)
{
	if (notes->texts.count == MAX_NOTES)
		return;
	TC_FREED char *text = TC_FORMAT_ARGS(format);

	tc_vec_for(earlier, &notes->texts)
		if (strcmp(*earlier, text) == 0)
			return;
	tc_vec_push(&notes->texts, TC_TAKE(text));
}

void tc_notes_deinit(struct tc_notes *notes)
{
	tc_vec_for(text, &notes->texts)
		free(*text);
	free(notes->texts.at);
	*notes = (struct tc_notes){ 0 };
}
