/*
 * The values of expressions and table cells. Each is one word; what it means is given apart, by a
 * kind. Texts and stacks are interned in a pool, so equal values are equal words.
 */
#ifndef TRACECAT_VALUE_H
#define TRACECAT_VALUE_H

#include <tracecat/api.h>

enum tc_kind {
	TC_KIND_INT,	  /* .i, shown plainly: an id or a code */
	TC_KIND_UINT,	  /* .u, shown plainly */
	TC_KIND_HEX,	  /* .u, shown as 0x..., a string in JSON */
	TC_KIND_COUNT,	  /* .i, shown with thousands separators */
	TC_KIND_BYTES,	  /* .i */
	TC_KIND_DURATION, /* .i nanoseconds */
	TC_KIND_TIME,	  /* .i nanoseconds on the recording's clock, shown as seconds */
	TC_KIND_SHARE,	  /* .i parts per million, shown as a percentage */
	TC_KIND_TEXT,	  /* .text: any bytes but NUL */
	TC_KIND_STACK,	  /* .stack, leaf first */
	TC_KIND_PATH,	  /* .stack, root first */
	TC_KIND_HIST,	  /* .hist; in tables only */
};

static inline bool tc_kind_is_unsigned(enum tc_kind kind)
{
	return kind == TC_KIND_UINT || kind == TC_KIND_HEX;
}

static inline bool tc_kind_is_number(enum tc_kind kind)
{
	return kind < TC_KIND_TEXT;
}

/* A list of names. Two with the same names are the same object. */
struct tc_stack;

/* What is known of a stack. To make one, give its names; to read one, use tc_frame. */
struct tc_frames {
	const char *const *given;
	uint32_t count;		   /* with the mark that ends a truncated stack */
	uint32_t in_kernel;	   /* how many, from the leaf, are the kernel's */
	uint32_t in_runtime;	   /* how many after those are in the C and C++ runtime libraries */
	bool truncated;		   /* the root is missing */
	const struct tc_stack *of; /* whose names these are, if none are given */
};

/* NULL has no frames. */
TC_EXPORT struct tc_frames tc_stack_frames(const struct tc_stack *stack);
/* The index must be below the count of its frames. */
TC_EXPORT const char *tc_stack_frame(const struct tc_stack *stack, size_t index);

static inline const char *tc_frame(struct tc_frames frames, size_t index)
{
	return frames.given ? frames.given[index] : tc_stack_frame(frames.of, index);
}

union tc_value {
	uint64_t u;
	int64_t i;
	const char *text;
	const struct tc_stack *stack;
	struct tc_hist *hist;
};

/* Outlives every analysis and table. For one thread at a time. */
struct tc_pool;

/* The text ends at `size_bytes` or at its first NUL. */
TC_EXPORT const char *tc_pool_bytes(struct tc_pool *pool, const void *bytes, size_t size_bytes);
TC_EXPORT const char *tc_pool_text(struct tc_pool *pool, const char *text);
TC_EXPORT const char *tc_pool_format(struct tc_pool *pool, const char *format, ...) TC_PRINTF(2, 3);
TC_EXPORT const struct tc_stack *tc_pool_frames(struct tc_pool *pool, struct tc_frames frames);

/* A value as people read it: "1.25 ms", "3,400", "4.00 KiB". Texts come back unchanged. */
TC_EXPORT const char *tc_pool_human(struct tc_pool *pool, enum tc_kind kind, union tc_value value);
/* A cgroup's path as people read it: "pod3f2a9c1e/7d41b0c2e9aa". No two get the same text. */
TC_EXPORT const char *tc_pool_short_cgroup(struct tc_pool *pool, const char *path);

#endif
