#include "base/notes.h"

#define MAX_NOTES 1000

static bool has(const struct tc_note_list *list, const char *text)
{
	return tc_vec_any(earlier, list, strcmp(*earlier, text) == 0);
}

static void add(struct tc_note_list *list, const char *text)
{
	if (list->count < MAX_NOTES && !has(list, text))
		tc_vec_push(list, tc_format("%s", text));
}

void tc_note(struct tc_notes *notes, const char *format, ...)
{
	TC_FREED char *text = TC_FORMAT_ARGS(format);

	add(&notes->texts, text);
}

void tc_note_harmless(struct tc_notes *notes, const char *format, ...)
{
	TC_FREED char *text = TC_FORMAT_ARGS(format);

	add(&notes->texts, text);
	add(&notes->harmless, text);
}

bool tc_note_is_harmless(const struct tc_notes *notes, const char *text)
{
	return has(&notes->harmless, text);
}

void tc_notes_merge(struct tc_notes *into, const struct tc_notes *from)
{
	tc_vec_for(text, &from->texts)
		add(&into->texts, *text);
	tc_vec_for(text, &from->harmless)
		add(&into->harmless, *text);
}

static void release(struct tc_note_list *list)
{
	tc_vec_for(text, list)
		free(*text);
	free(list->at);
}

void tc_notes_deinit(struct tc_notes *notes)
{
	release(&notes->texts);
	release(&notes->harmless);
	*notes = (struct tc_notes){ 0 };
}
