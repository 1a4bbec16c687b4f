/* A machine that is fed by hand, one record or sample at a time. */
#ifndef TC_TESTS_SCENE_H
#define TC_TESTS_SCENE_H

#include "base/pool.h"
#include "symbols/symbolizer.h"

struct scene {
	/* May be changed between scene_init and scene_boot. */
	struct tc_recording recording;
	struct tc_trace_extras extras;
	struct tc_symbol_options options;
	struct tc_event_type type; /* of every sample */

	const struct tc_event_type *types[1];
	struct tc_pool *pool;
	struct tc_notes notes;
	struct tc_machine *machine;
	struct tc_arena arena;
	uint64_t now_ns; /* one more at each record */
};

#define SCENE(name, arch)                                                                          \
	TC_DEFER(scene_deinit) struct scene name;                                                  \
	scene_init(&name, arch)

void scene_init(struct scene *scene, const char *arch);
void scene_boot(struct scene *scene);
void scene_deinit(struct scene *scene);

struct tc_task_change scene_fork(struct scene *scene, struct tc_task_record ids);
void scene_exit(struct scene *scene, int32_t pid, int32_t tid);
struct tc_task_change scene_comm(struct scene *scene, int32_t pid, int32_t tid, const char *comm,
				 bool exec);
void scene_mmap(struct scene *scene, const struct tc_mmap_record *mmap, const char *path);
void scene_ksymbol(struct scene *scene, const struct tc_ksymbol_record *symbol, const char *name);

/* Valid as long as the scene. `detail` may be NULL. */
struct tc_event *scene_sample(struct scene *scene, int32_t pid, int32_t tid,
			      const struct tc_detail *detail);
/* "leaf < caller" */
const char *scene_spell(struct scene *scene, const struct tc_stack *stack);

#endif
