/*
 * An adapter turns samples into derived events, which recipes pair like any other. It holds what
 * rules cannot say: that realloc is a free and an allocation, or that dup2 closes its target.
 */
#ifndef TRACECAT_ADAPTER_H
#define TRACECAT_ADAPTER_H

#include <tracecat/error.h>
#include <tracecat/machine.h>

/* One adapter at work on one timeline. */
struct tc_host;

/* Fields are only appended. `state` is `state_bytes`, zeroed. */
struct tc_adapter {
	size_t size_bytes;    /* sizeof(struct tc_adapter) */
	uint32_t abi_version; /* TC_ABI_VERSION */
	const char *name;
	size_t state_bytes;

	/*
	 * Looks at the recording, listens to its inputs and declares its outputs; or declares none
	 * if it has nothing to work on. The other hooks run only if an output is in use.
	 */
	void (*bind)(void *state, struct tc_host *host);
	/* `tag` is the one given to tc_host_listen. */
	void (*sample)(void *state, const struct tc_event *event, void *tag);
	/* Optional, like the rest: a new process, and a new image. `at` has the time and task. */
	void (*fork)(void *state, const struct tc_event *at, const struct tc_task *parent,
		     const struct tc_task *child);
	void (*exec)(void *state, const struct tc_event *at, const struct tc_task *task);
	/* After the last sample: the time for notes. */
	void (*settle)(void *state);
	void (*end)(void *state);
	/* As `fork`, for a new thread of the parent's process. */
	void (*thread)(void *state, const struct tc_event *at, const struct tc_task *parent,
		       const struct tc_task *child);
};

#define TC_ADAPTER_HEADER .size_bytes = sizeof(struct tc_adapter), .abi_version = TC_ABI_VERSION

/* A plugin defines this, or tc_plugin_impl, or both. */
extern TC_EXPORT const struct tc_adapter tc_plugin_adapter;

struct tc_derived_field {
	const char *name;
	enum tc_kind kind;
};

TC_EXPORT const struct tc_recording *tc_host_recording(const struct tc_host *host);
TC_EXPORT struct tc_machine *tc_host_machine(const struct tc_host *host);
TC_EXPORT struct tc_pool *tc_host_pool(const struct tc_host *host);
/* As tc_analysis_note. */
TC_EXPORT void tc_host_note(struct tc_host *host, const char *format, ...) TC_PRINTF(2, 3);
/* This process or image may release things with no event, so what it has left is uncertain. */
TC_EXPORT void tc_host_doubt(struct tc_host *host, const struct tc_life *owner);

/* In `bind`. With `detail`, the samples come with their tc_detail. */
TC_EXPORT void tc_host_listen(struct tc_host *host, const struct tc_event_type *type, void *tag,
			      bool detail);
/* In `bind`, after listening: a derived type such as "heap:alloc", with at most 16 fields. */
TC_EXPORT const struct tc_event_type *tc_host_declare(struct tc_host *host, const char *name,
						      const struct tc_derived_field *fields,
						      size_t field_count);
/* Sends a derived event with the time, task and detail of `cause`, and one value per field. */
TC_EXPORT void tc_host_emit(struct tc_host *host, const struct tc_event_type *type,
			    const struct tc_event *cause, const union tc_value *values);
/* In place of that, for an allocation by `call` whose key is not in the recording: it is listed. */
TC_EXPORT void tc_host_emit_unread(struct tc_host *host, const struct tc_event_type *type,
				   const struct tc_event *cause, const char *call,
				   const union tc_value *values);

#endif
