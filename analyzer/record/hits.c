#include "record/hits.h"

#define MAX_CHAINS_KNOWN (1U << 20)

/* A child starts with its parent's list, and each adds to the front. */
struct tc_hit_mapping {
	struct tc_hit_mapping *older;
	const struct tc_mmap_record *record;
	bool is_hit;
};

void tc_hits_init(struct tc_hits *hits)
{
	*hits = (struct tc_hits){ 0 };
	tc_map_init(&hits->processes, 1);
	tc_map_init(&hits->chains, 2);
}

void tc_hits_deinit(struct tc_hits *hits)
{
	free(hits->files.at);
	tc_map_deinit(&hits->processes);
	tc_map_deinit(&hits->chains);
	tc_arena_deinit(&hits->arena);
}

static struct tc_hit_process *process_of(struct tc_hits *hits, int32_t pid)
{
	return tc_map_ensure(&hits->processes, &(uint64_t){ (uint64_t)pid }, &hits->arena,
			     sizeof(struct tc_hit_process));
}

static void hit(struct tc_hits *hits, struct tc_hit_process *process,
		struct tc_hit_mapping *mapping)
{
	const char *path = mapping->record->path;

	if (strcmp(path, "[vdso]") != 0 &&
	    (*path != '/' || path[1] == '/' || tc_starts_with(path, "/memfd:") ||
	     tc_starts_with(path, "/dev/zero") || tc_starts_with(path, "/anon_hugepage")))
		process->ran_unfiled_code = true;
	if (!mapping->is_hit)
		tc_vec_push(&hits->files, mapping->record);
	mapping->is_hit = true;
}

static void hit_address(struct tc_hits *hits, struct tc_hit_process *process, uint64_t address)
{
	for (struct tc_hit_mapping *mapping = process->newest; mapping; mapping = mapping->older) {
		if (address - mapping->record->start < mapping->record->size_bytes) {
			hit(hits, process, mapping);
			return;
		}
	}
}

static void take_sample(struct tc_hits *hits, const struct tc_event *event)
{
	const struct tc_event_type *type = hits->recording->types[event->type_index];
	const struct tc_detail *detail = tc_event_detail(event);
	struct tc_hit_process *process = process_of(hits, event->sampled_pid);

	/* Only unwinding shows where a stack copy leads, and a probe may fetch any address. */
	if (type->has & (TC_HAS_USER_STACK | TC_HAS_BRANCH_CALLS) ||
	    tc_starts_with(type->name, "probe_")) {
		for (struct tc_hit_mapping *mapping = process->newest;
		     mapping && mapping != process->all_hit_from; mapping = mapping->older)
			hit(hits, process, mapping);
		process->all_hit_from = process->newest;
		return;
	}
	const uint64_t key[] = { (uintptr_t)process->newest ^ (uint64_t)event->sampled_pid << 40,
				 detail->chain_hash[0] ^ detail->ip };

	if (hits->chains.count == MAX_CHAINS_KNOWN)
		tc_map_empty(&hits->chains);
	if (tc_map_put(&hits->chains, key, process))
		return;
	hit_address(hits, process, detail->ip);
	for (uint32_t i = 0; i < detail->chain_depth; i++)
		hit_address(hits, process, detail->chain[i]);
}

static bool take_event(void *context, const struct tc_event *event)
{
	struct tc_hits *hits = context;
	const struct tc_mmap_record *mmap = (const void *)event->payload;
	const struct tc_task_record *fork = (const void *)event->payload;
	const struct tc_comm_record *comm = (const void *)event->payload;

	if (event->type_index < TC_RECORD_FIRST) {
		take_sample(hits, event);
	} else if (event->type_index == TC_RECORD_MMAP && mmap->executable && !mmap->in_kernel) {
		struct tc_hit_process *process = process_of(hits, mmap->pid);
		struct tc_hit_mapping *mapping = TC_NEW(&hits->arena, struct tc_hit_mapping);

		mapping->older = process->newest;
		mapping->record =
			tc_arena_copy(&hits->arena, mmap, sizeof *mmap + strlen(mmap->path));
		process->newest = mapping;
	} else if (event->type_index == TC_RECORD_FORK && fork->pid != fork->parent_pid &&
		   !fork->synthesized) {
		process_of(hits, fork->pid)->newest = process_of(hits, fork->parent_pid)->newest;
	} else if (event->type_index == TC_RECORD_COMM) {
		struct tc_hit_process *process = process_of(hits, comm->pid);

		process->newest = comm->exec ? NULL : process->newest;
	}
	return true;
}

struct tc_error *tc_hits_add(struct tc_hits *hits, const struct tc_trace *trace)
{
	hits->recording = tc_trace_recording(trace);
	TC_FREED uint8_t *delivery = tc_alloc(hits->recording->type_count, sizeof *delivery);

	memset(delivery, TC_DELIVER_DETAIL, hits->recording->type_count);
	return tc_trace_visit(trace, &(struct tc_read_plan){ delivery }, take_event, hits);
}
