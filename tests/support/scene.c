#include "support/scene.h"

#include "perfdata/stream/chain_hash.h"
#include "support/suite.h"

void scene_init(struct scene *scene, const char *arch)
{
	*scene = (struct scene){
		.recording = { .path = "-",
			       .host = "",
			       .kernel_release = "",
			       .arch = arch,
			       .types = scene->types,
			       .type_count = 1 },
		.options.buildid_dir = "/",
		.type = { .name = "test:sample", .has = TC_HAS_PAYLOAD },
		.types = { &scene->type },
		.pool = tc_pool_create(),
	};
}

void scene_boot(struct scene *scene)
{
	assert_ok(tc_machine_create_from(&scene->recording, &scene->extras, &scene->options,
					 scene->pool, &scene->notes, &scene->machine));
}

void scene_deinit(struct scene *scene)
{
	tc_machine_destroy(scene->machine);
	tc_arena_deinit(&scene->arena);
	tc_notes_deinit(&scene->notes);
	tc_pool_destroy(scene->pool);
}

static struct tc_task_change apply(struct scene *scene, enum tc_record_type type, const void *head,
				   size_t head_bytes, const char *text)
{
	TC_FREED struct tc_event *record =
		tc_alloc(1, sizeof *record + head_bytes + strlen(text) + 8);

	record->time_ns = ++scene->now_ns;
	record->type_index = type;
	memcpy(record->payload, head, head_bytes);
	memcpy(record->payload + head_bytes, text, strlen(text) + 1);
	return tc_machine_apply(scene->machine, record);
}

struct tc_task_change scene_fork(struct scene *scene, struct tc_task_record ids)
{
	return apply(scene, TC_RECORD_FORK, &ids, sizeof ids, "");
}

void scene_exit(struct scene *scene, int32_t pid, int32_t tid)
{
	const struct tc_task_record ids = { pid, tid };

	apply(scene, TC_RECORD_EXIT, &ids, sizeof ids, "");
}

struct tc_task_change scene_comm(struct scene *scene, int32_t pid, int32_t tid, const char *comm,
				 bool exec)
{
	const struct tc_comm_record head = { pid, tid, exec };

	return apply(scene, TC_RECORD_COMM, &head, offsetof(struct tc_comm_record, comm), comm);
}

void scene_mmap(struct scene *scene, const struct tc_mmap_record *mmap, const char *path)
{
	apply(scene, TC_RECORD_MMAP, mmap, offsetof(struct tc_mmap_record, path), path);
}

void scene_ksymbol(struct scene *scene, const struct tc_ksymbol_record *symbol, const char *name)
{
	apply(scene, TC_RECORD_KSYMBOL, symbol, offsetof(struct tc_ksymbol_record, name), name);
}

struct tc_event *scene_sample(struct scene *scene, int32_t pid, int32_t tid,
			      const struct tc_detail *detail)
{
	struct tc_event *event = tc_arena_alloc(&scene->arena, sizeof *event + sizeof *detail);

	event->time_ns = scene->now_ns;
	event->tid = event->sampled_tid = tid;
	event->sampled_pid = pid;
	if (detail) {
		struct tc_detail *copy = memcpy(event->payload, detail, sizeof *detail);

		tc_hash_chain(copy->chain, copy->chain_depth, copy->chain_hash);
	}
	return event;
}

const char *scene_spell(struct scene *scene, const struct tc_stack *stack)
{
	const char *text = "";

	for (uint32_t i = 0; i < stack->depth; i++)
		text = tc_arena_format(&scene->arena, "%s%s%s", text, i ? " < " : "",
				       tc_stack_frame(stack, i));
	return text;
}
