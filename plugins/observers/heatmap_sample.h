/* The operations that a page lists for a heatmap: the slowest of all, then those of each cell. */
#ifndef TC_OBSERVERS_HEATMAP_SAMPLE_H
#define TC_OBSERVERS_HEATMAP_SAMPLE_H

#include <tracecat/tracecat.h>

struct heatmap_sample;

/* In `begin`. Destroy the sample even if this fails. */
struct tc_error *heatmap_sample_create(struct tc_analysis *analysis, size_t cell_count,
				       struct heatmap_sample **sample);
void heatmap_sample_destroy(struct heatmap_sample *sample);
void heatmap_sample_offer(struct heatmap_sample *sample, size_t cell, const struct tc_pair *pair);
/* In `report`: adds the table NAME-heatmap-sample. */
struct tc_table *heatmap_sample_report(const struct heatmap_sample *sample,
				       struct tc_analysis *analysis);

#endif
