/* What recorded addresses say of a kernel's symbols when no build-id vouches for them. */
#include "symbols/kernel.h"

#include <linux/perf_event.h>

#define MAX_SAMPLES 4096
#define MAX_PLACES 4096
/* x86's shortest direct call. */
#define CALL_BYTES 5
/* An unwinder that guesses gives the odd address that no call left. */
#define MIN_IMPOSSIBLE_RETURNS 3
#define MAX_PLACES_PER_IMPOSSIBLE 100

/* Where these tracepoints have fired in every release, unless in their own handlers. */
static const struct {
	const char *event, *function;
} sites[] = {
	{ "sched:sched_switch", "*schedule*" },
	{ "sched:sched_wak@(ing|eup)", "*@(wake|ttwu)*" },
	{ "raw_syscalls:sys_@(enter|exit)", "*@(sys|svc|ecall|exit_to_user)*" },
	{ "kmem:@(kmalloc|kmem_cache_alloc|mm_page_alloc)", "*alloc*" },
	{ "kmem:@(kfree|kmem_cache_free)", "*free*" },
	{ "irq:@(softirq|irq_handler)_@(entry|exit)", "*irq*" },
	{ "block:block_rq_@(issue|complete)", "*blk*" },
};

/* Calls that every release makes: a function that is `known` has no `other` partner. */
static const struct {
	const char *known, *other;
	bool knows_caller;
} calls[] = {
	{ "entry_SYSCALL_64_after_hwframe", "*syscall*", true },
	{ "el0t_64_sync", "el0*", true },
	{ "asm_exc_page_fault", "*@(exc_page_fault|irqentry|async_pf)*", true },
	{ "asm_sysvec_*", "*@(sysvec|irq)*", true },
	{ "__@(x64|arm64)_sys_*", "*@(sys|svc)*" },
	{ "x64_sys_call", "*syscall*" },
	{ "?(__)handle_mm_fault", "*@(fault|page|gup|ksm|hmm|iommu|sva)*" },
	{ "do_syscall_64", "*_SYSCALL_*" },
	{ "__schedule", "*@(sched|do_task_dead|yield)*" },
	{ "@(kthread|do_idle)", "@(ret_from_fork*|cpu_startup_entry|play_idle*)" },
	{ "@(worker_thread|smpboot_thread_fn)", "kthread" },
};

/* Kernels that have one of these give their entry points names that can be told. */
#define X86_ENTRY "asm_exc_page_fault"
#define ARM64_ENTRY "el0t_64_sync"
#define ENTRIES "*@(entry_|asm_|ret_from|el0|SYSCALL)*"

/* Of one rule, over distinct addresses. */
struct rule_tally {
	uint32_t held, broken;
	const char *known, *other; /* names that broke it */
};

struct symbol_trial {
	struct tc_symtab *table;
	uint64_t shift;
	bool is_x86;
	struct rule_tally sites[TC_COUNT_OF(sites)], calls[TC_COUNT_OF(calls)], entry;
	struct tc_map seen;
	const struct tc_recording *recording;
	uint8_t *site_of; /* by type: an index into `sites`, or their number */
	size_t samples, returns, impossible_returns;
};

/* NULL outside the kernel's own code. */
static const struct tc_symbol *function_at(const struct symbol_trial *trial, uint64_t address)
{
	const size_t rank = tc_symtab_rank(trial->table, address - trial->shift);

	if (!rank || rank == trial->table->symbols.count)
		return NULL;
	const struct tc_symbol *symbol = tc_symtab_best_alias(trial->table, rank - 1);

	return symbol->is_code ? symbol : NULL;
}

static bool is_new(struct symbol_trial *trial, uint64_t first, uint64_t second)
{
	const uint64_t key[] = { first, second };

	return trial->seen.count < MAX_PLACES && !tc_map_put(&trial->seen, key, trial);
}

static void judge(struct rule_tally *tally, const char *known, const char *other,
		  const char *pattern)
{
	if (tc_glob_matches(pattern, other))
		tally->held++;
	else if (!tc_glob_matches(
			 "@(?(perf_|__do_)trace_*|__traceiter_*|*trampoline*|return_to_handler)",
			 other))
		*tally = (struct rule_tally){ tally->held, tally->broken + 1, known, other };
}

static void try_call(struct symbol_trial *trial, uint64_t in_callee, uint64_t return_address)
{
	const struct tc_symbol *callee = function_at(trial, in_callee - 1);
	const struct tc_symbol *caller = function_at(trial, return_address - 1);

	/* An interrupt's return address does not follow a call. */
	if (!callee || !caller ||
	    tc_glob_matches("@(asm_*|*_interrupt|?(async_)page_fault|*_intr|error_e*|el1*|nmi*)",
			    callee->name))
		return;
	for (size_t i = 0; i < TC_COUNT_OF(calls); i++) {
		const char *known = (calls[i].knows_caller ? caller : callee)->name;

		if (tc_glob_matches(calls[i].known, known))
			judge(&trial->calls[i], known,
			      (calls[i].knows_caller ? callee : caller)->name, calls[i].other);
	}
	if (!trial->is_x86 || !is_new(trial, 0, return_address))
		return;
	trial->returns++;
	/* A made-up return address is the start of a function, and so the end of its padding. */
	if (function_at(trial, return_address) == caller)
		trial->impossible_returns +=
			return_address - trial->shift - caller->start < CALL_BYTES ||
			tc_glob_matches("__pfx_*", caller->name);
}

static void try_chain(struct symbol_trial *trial, const uint64_t *chain, uint32_t depth)
{
	/* After the marker and the leaf, whose caller frame pointers can skip. */
	const uint32_t first = 3;
	uint32_t at = first;

	if (depth <= first || chain[0] != (uint64_t)PERF_CONTEXT_KERNEL ||
	    TC_MAX(chain[1], chain[2]) >= (uint64_t)PERF_CONTEXT_MAX)
		return;
	for (; at < depth && chain[at] < (uint64_t)PERF_CONTEXT_MAX; at++)
		if (chain[at - 1] != chain[1] && is_new(trial, chain[at - 1], chain[at]))
			try_call(trial, chain[at - 1], chain[at]);
	if (at == first || at == depth || chain[at] != (uint64_t)PERF_CONTEXT_USER ||
	    !is_new(trial, chain[at - 1], 0))
		return;
	const struct tc_symbol *outermost = function_at(trial, chain[at - 1] - 1);

	if (outermost)
		judge(&trial->entry, NULL, outermost->name, ENTRIES);
}

static bool try_sample(void *context, const struct tc_event *event)
{
	struct symbol_trial *trial = context;

	if (event->type_index >= trial->recording->type_count)
		return true;
	const struct tc_detail *detail = tc_event_detail(event);
	const size_t site = trial->site_of[event->type_index];

	if (detail->cpu_mode == PERF_RECORD_MISC_KERNEL) {
		const struct tc_symbol *symbol =
			site < TC_COUNT_OF(sites) && is_new(trial, site + 1, detail->ip)
				? function_at(trial, detail->ip - 1)
				: NULL;

		if (symbol)
			judge(&trial->sites[site], trial->recording->types[event->type_index]->name,
			      symbol->name, sites[site].function);
		try_chain(trial, detail->chain, detail->chain_depth);
	}
	return ++trial->samples < MAX_SAMPLES;
}

static struct tc_error *try_trace(struct symbol_trial *trial, const struct tc_trace *trace)
{
	const struct tc_recording *recording = trial->recording = tc_trace_recording(trace);
	TC_FREED uint8_t *delivery = tc_alloc(recording->type_count + 1, 1);
	TC_FREED uint8_t *site_of = trial->site_of = tc_alloc(recording->type_count + 1, 1);

	for (uint32_t i = 0; i < recording->type_count; i++) {
		delivery[i] = TC_DELIVER_DETAIL;
		while (site_of[i] < TC_COUNT_OF(sites) &&
		       !tc_glob_matches(sites[site_of[i]].event, recording->types[i]->name))
			site_of[i]++;
	}
	return tc_trace_visit(trace, &(struct tc_read_plan){ delivery }, try_sample, trial);
}

char *tc_refute_kernel_symbols(const struct tc_trace *trace, struct tc_symtab *table,
			       uint64_t shift)
{
	struct symbol_trial trial = {
		table, shift, tc_glob_matches("@(x86_64|i?86)", tc_trace_recording(trace)->arch)
	};

	tc_map_init(&trial.seen, 2);
	/* The analysis meets the same damage, and reports it. */
	tc_error_destroy(try_trace(&trial, trace));
	tc_map_deinit(&trial.seen);
	for (const struct rule_tally *site = trial.sites; site < trial.sites + TC_COUNT_OF(sites);
	     site++)
		if (site->broken && !site->held)
			return tc_format("%s would fire in %s", site->known, site->other);
	for (size_t i = 0; i < TC_COUNT_OF(calls); i++) {
		const struct rule_tally *call = &trial.calls[i];

		if (call->broken > call->held)
			return tc_format("%s would %s %s", call->known,
					 calls[i].knows_caller ? "call" : "be called by",
					 call->other);
	}
	if (trial.entry.broken && !trial.entry.held &&
	    (tc_symtab_named(table, X86_ENTRY) || tc_symtab_named(table, ARM64_ENTRY)))
		return tc_format("tasks would enter the kernel at %s", trial.entry.other);
	if (trial.impossible_returns >= MIN_IMPOSSIBLE_RETURNS &&
	    trial.impossible_returns * MAX_PLACES_PER_IMPOSSIBLE > trial.returns)
		return tc_format("%zu return addresses would be where no call can end",
				 trial.impossible_returns);
	return NULL;
}
