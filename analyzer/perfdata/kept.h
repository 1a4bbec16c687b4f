/* What `tracecat record` keeps in the folder NAME.kept. docs/record.md describes the format. */
#ifndef TC_PERFDATA_KEPT_H
#define TC_PERFDATA_KEPT_H

#include "base/notes.h"
#include "perfdata/format/records.h"

#include <json.h>

#define TC_KEPT_FORMAT 1
#define TC_KEPT_FOLDER ".kept"
#define TC_KEPT_STATE "state.json"
#define TC_KEPT_THREADS "threads.json"

struct tc_kept {
	const char *beside; /* the recording's path, or that of its copy out of a pack */
	char *folder;	    /* NULL unless there is one, and it is this recording's */
	struct json_object *state;
};

/* A folder that is damaged or another recording's gets a note, and is left out. */
void tc_kept_init(struct tc_kept *kept, const struct tc_recording *recording, const char *beside,
		  struct tc_notes *notes);
void tc_kept_deinit(struct tc_kept *kept);
/* As tc_kept_path, wherever the recording lies. */
char *tc_kept_beside(const struct tc_recording *recording, const char *suffix);
/* NULL if there is none. */
const char *tc_kept_folder(const struct tc_recording *recording);
/* Release it with json_object_put. */
struct tc_error *tc_kept_read(const char *folder, const char *name, struct json_object **json);

/* Whether a file would take at most half of what is free there: the machine has other work. */
bool tc_has_room(const char *folder, uint64_t size_bytes);

/* The names of binaries in the folder, from malloc. */
char *tc_kept_name_by_id(const struct tc_build_id *id, const char *suffix);
char *tc_kept_name_by_inode(uint32_t major, uint32_t minor, uint64_t inode);

/* "" and 0 for a member that is missing or of another type. */
const char *tc_json_text(struct json_object *object, const char *name);
int64_t tc_json_number(struct json_object *object, const char *name);

static inline void tc_json_release(struct json_object **json)
{
	json_object_put(*json);
}

#endif
