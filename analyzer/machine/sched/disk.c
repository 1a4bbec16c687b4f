/* When each block request reached its device, for the sleeps that its completion ends. */
#include "machine/sched/model.h"

/* Far more than devices hold. Requests pile up here only if their completions are not recorded. */
#define MAX_IN_FLIGHT 65536
/* A flush and the write beside it are one request to the task, issued this close together. */
#define FLUSH_SEQUENCE_NS 1000000

/* The request that a device completed last. */
struct disk {
	uint64_t issued_ns, completed_ns;
	bool was_flush;
};

/* A partial completion moves a request's first sector, but never its last. A flush has none. */
static uint64_t last_sector(const struct tc_sched_format *format, const struct tc_event *event)
{
	const int64_t sectors = format->sectors ? tc_field_number(format->sectors, event, 0) : 0;

	return sectors && format->address
		       ? (uint64_t)tc_field_number(format->address, event, 0) + (uint64_t)sectors
		       : 0;
}

static struct disk *disk_named(struct tc_sched *sched, const char *device)
{
	const uint64_t key = (uintptr_t)device;
	struct disk *disk = tc_map_get(&sched->disks.by_name, &key);

	if (!disk)
		tc_map_put(&sched->disks.by_name, &key, disk = TC_NEW(&sched->arena, struct disk));
	return disk;
}

void tc_disk_issue(const struct tc_sched_input *input, const struct tc_event *event,
		   const char *device)
{
	struct tc_map *issued = &input->sched->disks.issued_by_request;
	const uint64_t key[] = { (uintptr_t)device, last_sector(&input->format, event) };
	const struct disk *disk = disk_named(input->sched, device);
	const bool follows_on = (!key[1] || disk->was_flush) && disk->issued_ns &&
				event->time_ns - disk->completed_ns < FLUSH_SEQUENCE_NS;
	const union tc_value time = { .u = follows_on ? disk->issued_ns : event->time_ns };

	if (issued->count == MAX_IN_FLIGHT) {
		tc_map_deinit(issued);
		tc_map_init(issued, 2);
	}
	if (time.u)
		tc_map_put(issued, key, time.hist);
}

void tc_disk_complete(const struct tc_sched_input *input, const struct tc_event *event,
		      const char *device, struct tc_sched_cpu *cpu)
{
	const uint64_t key[] = { (uintptr_t)device, last_sector(&input->format, event) };
	const uint64_t issued_ns =
		(uintptr_t)tc_map_take(&input->sched->disks.issued_by_request, key);
	struct disk *disk = disk_named(input->sched, device);

	/* A write that waited for a flush completes once more, with no sectors. */
	if (issued_ns || key[1])
		*disk = (struct disk){ issued_ns, event->time_ns, !key[1] };
	cpu->completion =
		(struct tc_wake){ event->time_ns, .culprit = device, .issued_ns = disk->issued_ns };
}
