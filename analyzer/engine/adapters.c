#include "engine/adapters.h"

#include "engine/analysis.h"
#include "engine/registry.h"

#define MAX_DERIVED_FIELDS 16

struct input {
	struct tc_host *host;
	const struct tc_event_type *type;
	void *tag;
	bool detail;
};

struct tc_host {
	const struct tc_adapter *adapter;
	void *state;
	struct tc_run *run;
	TC_VEC(struct input) inputs;
	struct tc_map doubted; /* a set of serials */
	bool active;
};

void tc_adapters_create(struct tc_run *run)
{
	for (size_t i = 0; tc_adapter_at(i); i++) {
		struct tc_host *host = tc_alloc(1, sizeof *host);

		host->adapter = tc_adapter_at(i);
		host->state = tc_alloc(1, host->adapter->state_bytes);
		host->run = run;
		tc_map_init(&host->doubted, 1);
		tc_vec_push(&run->adapters, host);
		host->adapter->bind(host->state, host);
	}
}

void tc_adapters_destroy(struct tc_run *run)
{
	tc_vec_for(each, &run->adapters) {
		struct tc_host *host = *each;

		if (host->adapter->end)
			host->adapter->end(host->state);
		free(host->state);
		free(host->inputs.at);
		tc_map_deinit(&host->doubted);
		free(host);
	}
	free(run->adapters.at);
}

static void feed(const void *context, const struct tc_event *event)
{
	const struct input *input = context;

	input->host->adapter->sample(input->host->state, event, input->tag);
}

static void connect_inputs(struct tc_run *run, struct tc_host *host)
{
	bool detail = false;

	tc_vec_for(route, &run->routes) {
		if (route->adapter == host && route->actions.count) {
			host->active = true;
			detail |= route->detail->wanted;
		}
	}
	tc_vec_for(input, &host->inputs) {
		struct tc_route *route = &run->routes.at[input->type->index];

		if (!host->active)
			break;
		route->detail->wanted |= detail || input->detail;
		tc_vec_push(&route->actions, (struct tc_action){ feed, input });
	}
}

void tc_adapters_connect(struct tc_run *run)
{
	tc_vec_for(host, &run->adapters)
		connect_inputs(run, *host);
}

void tc_adapters_tell(struct tc_run *run, const struct tc_event *record,
		      struct tc_task_change change)
{
	const bool is_thread = change.child && change.child->process == change.parent->process;

	tc_vec_for(each, &run->adapters) {
		const struct tc_host *host = *each;

		if (host->active && is_thread && host->adapter->thread)
			host->adapter->thread(host->state, record, change.parent, change.child);
		if (host->active && change.child && !is_thread && host->adapter->fork)
			host->adapter->fork(host->state, record, change.parent, change.child);
		if (host->active && change.execed && host->adapter->exec)
			host->adapter->exec(host->state, record, change.execed);
	}
}

void tc_adapters_settle(struct tc_run *run)
{
	tc_vec_for(host, &run->adapters)
		if ((*host)->active && (*host)->adapter->settle)
			(*host)->adapter->settle((*host)->state);
}

const struct tc_event_type *tc_adapter_input(const struct tc_host *host, size_t index)
{
	return host && index < host->inputs.count ? host->inputs.at[index].type : NULL;
}

const struct tc_recording *tc_host_recording(const struct tc_host *host)
{
	return host->run->recording;
}

struct tc_machine *tc_host_machine(const struct tc_host *host)
{
	return host->run->machine;
}

struct tc_pool *tc_host_pool(const struct tc_host *host)
{
	return host->run->world->pool;
}

void tc_host_note(struct tc_host *host, const char *format, ...)
{
	TC_FREED char *text = TC_FORMAT_ARGS(format);

	tc_note(&host->run->result->notes, "%s", text);
}

void tc_host_doubt(struct tc_host *host, const struct tc_life *owner)
{
	tc_map_put(&host->doubted, &(uint64_t){ owner->serial }, host);
}

bool tc_analysis_doubts(const struct tc_analysis *analysis, uint32_t owner_serial)
{
	const struct tc_host *host =
		analysis->run->routes.at[tc_analysis_event_type(analysis, 0)->index].adapter;

	return host && tc_map_get(&host->doubted, &(uint64_t){ owner_serial });
}

void tc_host_listen(struct tc_host *host, const struct tc_event_type *type, void *tag, bool detail)
{
	tc_vec_push(&host->inputs, (struct input){ host, type, tag, detail });
}

const struct tc_event_type *tc_host_declare(struct tc_host *host, const char *name,
					    const struct tc_derived_field *fields,
					    size_t field_count)
{
	struct tc_arena *arena = &host->run->world->arena;
	struct tc_event_type *type = TC_NEW(arena, struct tc_event_type);
	struct tc_field *copies = tc_arena_alloc(arena, field_count * sizeof *copies);

	*type = (struct tc_event_type){
		.name = tc_arena_format(arena, "%s", name),
		.index = (uint16_t)host->run->routes.count,
		.source = TC_SOURCE_ADAPTER,
		.has = UINT32_MAX,
		.fields = copies,
		.field_count = (uint32_t)TC_MIN(field_count, MAX_DERIVED_FIELDS),
	};
	for (uint32_t i = 0; i < type->field_count; i++)
		copies[i] = (struct tc_field){ tc_arena_format(arena, "%s", fields[i].name),
					       "",
					       i * sizeof(union tc_value),
					       sizeof(union tc_value),
					       .layout = TC_FIELD_VALUE,
					       .kind = fields[i].kind };
	tc_vec_for(input, &host->inputs) {
		type->has &= input->type->has;
		type->samples += input->type->samples;
	}
	tc_run_add_route(host->run, type, host);
	return type;
}

union derived_event {
	struct tc_event event;
	unsigned char room[sizeof(struct tc_event) + MAX_DERIVED_FIELDS * sizeof(union tc_value) +
			   sizeof(struct tc_detail)];
};

TC_INLINE void derive(const struct tc_route *route, const struct tc_event *cause,
		      const union tc_value *values, union derived_event *derived)
{
	const size_t payload_bytes = route->type->field_count * sizeof *values;

	derived->event = *cause;
	derived->event.type_index = route->type->index;
	derived->event.payload_bytes = (uint16_t)payload_bytes;
	memcpy(derived->room + sizeof *cause, values, payload_bytes);
	if (route->detail->wanted) {
		struct tc_detail detail = cause->type_index < TC_RECORD_FIRST
						  ? *tc_event_detail(cause)
						  : (struct tc_detail){ 0 };

		detail.cause_type = cause->type_index;
		memcpy(derived->room + sizeof *cause + payload_bytes, &detail, sizeof detail);
	}
}

void tc_host_emit(struct tc_host *host, const struct tc_event_type *type,
		  const struct tc_event *cause, const union tc_value *values)
{
	const struct tc_route *route = &host->run->routes.at[type->index];
	union derived_event derived;

	derive(route, cause, values, &derived);
	tc_actions_run(&route->actions, &derived.event);
}

void tc_host_emit_unread(struct tc_host *host, const struct tc_event_type *type,
			 const struct tc_event *cause, const char *call,
			 const union tc_value *values)
{
	union derived_event derived;

	derive(&host->run->routes.at[type->index], cause, values, &derived);
	tc_vec_for(analysis, &host->run->analyses)
		tc_vec_for(binding, &(*analysis)->plan.bindings)
			if ((*binding)->event.type == type &&
			    tc_test_holds(&(*binding)->filter, &derived.event))
				tc_allocations_count_unread(*binding, &derived.event,
							    tc_pool_text(tc_host_pool(host), call));
}
