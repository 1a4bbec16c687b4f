#include "mmap_ranges.h"

static const struct tc_derived_field fields[] = {
	{ "serial", TC_KIND_INT }, { "address", TC_KIND_HEX }, { "bytes", TC_KIND_BYTES },
	{ "kind", TC_KIND_TEXT },  { "site", TC_KIND_TEXT },   { "stack", TC_KIND_STACK },
};

static int compare_ranges(const void *left, const void *right)
{
	const struct tc_anon_range *a = left, *b = right;

	return a->image != b->image ? TC_COMPARE(a->image, b->image)
				    : TC_COMPARE(a->start, b->start);
}

void tc_anon_ranges_init(struct tc_anon_ranges *ranges, struct tc_host *host)
{
	*ranges = (struct tc_anon_ranges){ host };
	ranges->map = tc_host_declare(host, "mmap:map", fields, TC_COUNT_OF(fields));
	ranges->unmap = tc_host_declare(host, "mmap:unmap", fields, TC_COUNT_OF(fields));
	ranges->trim = tc_host_declare(host, "mmap:trim", fields, TC_COUNT_OF(fields));
	ranges->overlap = tc_host_declare(host, "mmap:overlap", fields, TC_COUNT_OF(fields));
	ranges->tree = tc_tree_create(sizeof(struct tc_anon_range), compare_ranges);
}

void tc_anon_ranges_deinit(struct tc_anon_ranges *ranges)
{
	if (!ranges->tree)
		return;
	tc_tree_for(struct tc_anon_range, range, ranges->tree)
		if (!(range->mapping->bytes -= range->end - range->start))
			free(range->mapping);
	tc_tree_destroy(ranges->tree);
}

static uint64_t image_of(const struct tc_anon_ranges *ranges, const struct tc_event *event)
{
	return tc_machine_task_of(tc_host_machine(ranges->host), event)->image->serial;
}

static void emit(struct tc_anon_ranges *ranges, const struct tc_event_type *type,
		 const struct tc_event *event, const struct tc_anon_mapping *mapping,
		 uint64_t bytes)
{
	if (mapping->origin.in_heap) {
		ranges->in_heap_bytes += type == ranges->map ? bytes : -bytes;
		ranges->most_in_heap_bytes =
			TC_MAX(ranges->most_in_heap_bytes, ranges->in_heap_bytes);
		return;
	}
	tc_host_emit(ranges->host, type, event,
		     (union tc_value[]){ { mapping->serial },
					 { mapping->address },
					 { bytes },
					 { .text = mapping->origin.kind },
					 { .text = mapping->origin.site },
					 { .stack = mapping->origin.stack } });
}

const struct tc_anon_range *tc_anon_find(const struct tc_anon_ranges *ranges,
					 const struct tc_event *event, uint64_t address)
{
	const struct tc_anon_range probe = { image_of(ranges, event), address };
	const struct tc_anon_range *range = tc_tree_floor(ranges->tree, &probe);

	return range && range->image == probe.image && address < range->end ? range : NULL;
}

struct tc_anon_mapping *tc_anon_map(struct tc_anon_ranges *ranges, const struct tc_event *event,
				    uint64_t start, uint64_t end, struct tc_anon_origin origin)
{
	struct tc_anon_mapping *mapping = tc_alloc(1, sizeof *mapping);

	*mapping = (struct tc_anon_mapping){ origin, ++ranges->last_serial, start, end - start };
	tc_tree_get(ranges->tree,
		    &(struct tc_anon_range){ image_of(ranges, event), start, end, mapping });
	emit(ranges, ranges->map, event, mapping, mapping->bytes);
	return mapping;
}

/* Leaves what lies before `start` and from `end` on, and returns how many bytes went. */
static uint64_t cut(struct tc_tree *tree, struct tc_anon_range *range, uint64_t start, uint64_t end)
{
	const uint64_t bytes = TC_MIN(end, range->end) - TC_MAX(start, range->start);

	if (end < range->end)
		tc_tree_get(tree, &(struct tc_anon_range){ range->image, end, range->end,
							   range->mapping });
	if (range->start < start)
		range->end = start;
	else
		tc_tree_remove(tree, range);
	return bytes;
}

void tc_anon_unmap(struct tc_anon_ranges *ranges, const struct tc_event *event, uint64_t start,
		   uint64_t end, uint64_t last_serial, bool unseen)
{
	const uint64_t image = image_of(ranges, event);

	for (uint64_t below = end; start < below;) {
		struct tc_anon_range *range =
			tc_tree_floor(ranges->tree, &(struct tc_anon_range){ image, below - 1 });

		if (!range || range->image != image || range->end <= start)
			return;
		struct tc_anon_mapping *mapping = range->mapping;

		below = range->start;
		if (mapping->serial > last_serial)
			continue;
		const uint64_t bytes = cut(ranges->tree, range, start, end);

		mapping->bytes -= bytes;
		if (mapping->bytes) {
			emit(ranges, ranges->trim, event, mapping, bytes);
		} else {
			emit(ranges, unseen ? ranges->overlap : ranges->unmap, event, mapping,
			     bytes);
			free(mapping);
		}
	}
}
