/* The descriptors that each process was seen to open. Changes go out as fd:open and fd:close. */
#ifndef TC_PLUGINS_FD_TABLE_H
#define TC_PLUGINS_FD_TABLE_H

#include "fd_calls.h"

struct tc_descriptor {
	uint32_t number;
	bool open;
	enum tc_fd_on_exec on_exec;
	const char *path; /* "" if unknown */
};

struct tc_fd_tables {
	struct tc_host *host;
	const struct tc_event_type *open, *close, *forget;
	struct tc_map by_process, user_stacks;
	int64_t forgotten;
	struct tc_arena arena;
};

/* In `bind`, after listening. */
void tc_fd_tables_init(struct tc_fd_tables *tables, struct tc_host *host);
/* Accepts all zeros. */
void tc_fd_tables_deinit(struct tc_fd_tables *tables);

/* Each of these works on the process of `event`. NULL if it was never seen to open that number. */
struct tc_descriptor *tc_fd_find(struct tc_fd_tables *tables, const struct tc_event *event,
				 uint32_t number);
/* `call` is from the pool. */
void tc_fd_open(struct tc_fd_tables *tables, const struct tc_event *event, const char *call,
		struct tc_descriptor descriptor);
/* The call opened some whose numbers are not in the recording. */
void tc_fd_open_unread(struct tc_fd_tables *tables, const struct tc_event *event, const char *call);
/* With `refused`, the kernel said that the number was not open. */
void tc_fd_close(struct tc_fd_tables *tables, const struct tc_event *event, uint32_t number,
		 bool refused);
/* Closes those from `first` to `last`, or only marks them close-on-exec. */
void tc_fd_close_range(struct tc_fd_tables *tables, const struct tc_event *event, uint32_t first,
		       uint32_t last, bool on_exec);
void tc_fd_exec(struct tc_fd_tables *tables, const struct tc_event *event);

#endif
