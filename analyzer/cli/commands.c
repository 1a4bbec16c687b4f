#include "cli/commands.h"

#include "base/nearest.h"
#include "cli/analyse.h"
#include "engine/registry.h"

extern const struct tc_command tc_complete_command;
extern const struct tc_command tc_diff_command;
extern const struct tc_command tc_merge_command;
extern const struct tc_command tc_info_command;
extern const struct tc_command tc_report_command;
extern const struct tc_command tc_dump_command;
extern const struct tc_command tc_recipes_command;
extern const struct tc_command tc_record_command;
extern const struct tc_command tc_pack_command;

static const struct tc_command *const others[] = {
	&tc_diff_command,   &tc_merge_command, &tc_report_command,
	&tc_info_command,   &tc_dump_command,  &tc_recipes_command,
	&tc_record_command, &tc_pack_command,  &tc_complete_command,
};

void tc_commands_init(struct tc_commands *commands)
{
	*commands = (struct tc_commands){ 0 };
	for (size_t i = 0; tc_impl_at(i); i++)
		tc_vec_push(&commands->list, tc_impl_command(tc_impl_at(i), &commands->arena));
	for (size_t i = 0; i < TC_COUNT_OF(others); i++)
		tc_vec_push(&commands->list, others[i]);
}

void tc_commands_deinit(struct tc_commands *commands)
{
	free(commands->list.at);
	tc_arena_deinit(&commands->arena);
}

struct tc_error *tc_commands_find(const struct tc_commands *commands, const char *name,
				  const struct tc_command **command)
{
	struct tc_nearest nearest = { .word = name };

	tc_vec_for(each, &commands->list) {
		*command = *each;
		if (strcmp((*each)->name, name) == 0)
			return NULL;
		tc_nearest_offer(&nearest, (*each)->name);
	}
	return tc_nearest_hint(
		&nearest, "",
		tc_fail_usage("there is no command '%s' (see tracecat --help)", name));
}
