/* A histogram bucket by bucket, for the code that writes and draws it. */
#ifndef TC_BASE_HIST_H
#define TC_BASE_HIST_H

#include <tracecat/hist.h>

struct tc_hist_bucket {
	int32_t index;
	int64_t count;
};

/* The buckets in use, in order. `out` needs room for 2 * TC_HIST_LAST_BUCKET + 1. */
size_t tc_hist_buckets(const struct tc_hist *hist, struct tc_hist_bucket *out);
/* The value in the middle of a bucket. */
int64_t tc_hist_bucket_value(int32_t bucket);

#endif
