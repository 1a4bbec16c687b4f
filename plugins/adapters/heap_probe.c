#include "heap_probe.h"

/* Spelled out, since glibc's fnmatch does not match a * at the end of such a group. */
#define OVERLOADS "?(St11align_val_t)?(RKSt9nothrow_t)"

static const struct tc_heap_function functions[] = {
	{ "malloc", "s" },
	{ "mallocx", "s" },
	{ "rallocx", "ps" },
	{ "calloc", "ns" },
	{ "realloc", "ps" },
	{ "reallocarray", "pns" },
	{ "@(aligned_alloc|memalign)", "as" },
	{ "?(p)valloc", "s" },
	{ "posix_memalign", "oas", TC_HEAP_STORES },
	{ "_Zn[wa][mj]" OVERLOADS, "s", .throws = true },
	{ "@(free|cfree|free_sized|free_aligned_sized|dallocx|sdallocx)", "p", TC_HEAP_FREES },
	{ "_Zd[la]Pv?([mj])" OVERLOADS, "p", TC_HEAP_DELETES },
};

/* perf probe numbers the further places of one function, before or after "__return". */
static const struct tc_heap_function *find_function(const char *name)
{
	const struct tc_heap_function *found = NULL;

	for (size_t i = 0; !found && i < TC_COUNT_OF(functions); i++) {
		char *glob = tc_format("*:?(__libc_|__GI___libc_|je_|_rjem_|tc_|mi_)%s"
				       "?(_+([0-9]))?(?(_)_ret?(urn))?(_+([0-9]))",
				       functions[i].name);

		found = tc_glob_matches(glob, name) ? &functions[i] : NULL;
		free(glob);
	}
	return found;
}

/* The field with one of these names, or else the probe's own argument number `position`. */
static const struct tc_field *find_argument(const struct tc_event_type *type, const char *names,
					    size_t position)
{
	const struct tc_field *placed = NULL;
	size_t seen = 0;

	for (uint32_t i = 0; i < type->field_count; i++) {
		const struct tc_field *field = &type->fields[i];

		if (field->layout != TC_FIELD_NUMBER ||
		    tc_glob_matches("@(common|__probe)_*", field->name) ||
		    tc_glob_matches("@(caller|call_site|returns_to)", field->name))
			continue;
		if (tc_glob_matches(names, field->name))
			return field;
		if (seen++ == position)
			placed = field;
	}
	return placed;
}

static bool find_arguments(struct tc_heap_probe *probe)
{
	const char *letters = probe->function->arguments;
	const struct {
		char letter;
		const char *names;
		const struct tc_field **field;
	} roles[] = {
		{ 'p', "@(ptr|?(old)mem)", &probe->pointer },
		{ 'n', "@(nmemb|n|count)", &probe->count },
		{ 's', "@(?(elem_)size|bytes)", &probe->size },
		{ 'o', "memptr", &probe->out },
	};

	for (size_t i = 0; i < TC_COUNT_OF(roles); i++) {
		const char *letter = strchr(letters, roles[i].letter);

		if (!letter)
			continue;
		*roles[i].field =
			find_argument(probe->type, roles[i].names, (size_t)(letter - letters));
		for (size_t other = 0; other < TC_COUNT_OF(roles); other++)
			if (other != i && *roles[other].field == *roles[i].field && *roles[i].field)
				return false;
	}
	/* Blocks can be counted without their sizes, but not followed without their addresses. */
	return probe->pointer || !strchr(letters, 'p');
}

bool tc_heap_probe_init(struct tc_heap_probe *probe, const struct tc_event_type *type)
{
	const struct tc_field *instruction = tc_type_field(type, "returns_to");
	const struct tc_field *caller =
		instruction ? instruction : tc_type_field(type, "__probe_ret_ip");
	const struct tc_field *place =
		tc_type_field(type, caller && !instruction ? "__probe_func" : "__probe_ip");

	*probe = (struct tc_heap_probe){ type, .is_return = caller,
					 .address = caller ? caller : place, place };
	if (!probe->address || !(probe->function = find_function(type->name)))
		return false;
	probe->call_site = instruction ? instruction : tc_type_field(type, "call_site");
	probe->caller = tc_type_field(type, "caller");
	if (!probe->is_return)
		return find_arguments(probe);
	if (probe->function->action == TC_HEAP_STORES) {
		probe->status = find_argument(type, "@(ret|status)", 0);
		probe->pointer = tc_type_field(type, "ptr");
		probe->pointer = probe->pointer == probe->status ? NULL : probe->pointer;
		return probe->status;
	}
	probe->pointer = find_argument(type, "@(ptr|ret|retval)", 0);
	return probe->pointer && probe->function->action == TC_HEAP_ALLOCATES;
}

bool tc_heap_mark_call(const struct tc_recording *recording, const struct tc_heap_probe *probe,
		       const struct tc_event *event, uint64_t *mark)
{
	const struct tc_detail *detail = tc_event_detail(event);
	const bool has_copy = detail->user_stack_bytes >= sizeof *mark;

	*mark = 0;
	if (probe->caller && probe->caller->layout == TC_FIELD_NUMBER) {
		*mark = (uint64_t)tc_field_number(probe->caller, event, 0);
		return true;
	}
	if (has_copy)
		memcpy(mark, detail->user_stack, sizeof *mark);
	*mark ^= detail->chain_hash[0];
	/* x86 has it on top of the stack, from where Linux 6.12 began to put it in the chain. */
	return strcmp(recording->arch, "x86_64") == 0 &&
	       (has_copy ||
		(detail->chain_depth && strverscmp(recording->kernel_release, "6.12") >= 0));
}
