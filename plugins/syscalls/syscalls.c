/* syscalls: how long system calls took, how they failed, and which had not returned at the end. */
#include "common/unfinished.h"

#include <errno.h>

/* The kernel's own numbers: those above the restart codes, such as ENOTSUPP, can reach users. */
#define MAX_ERRNO 4095
#define FIRST_RESTART_CODE 512
#define LAST_RESTART_CODE 516
#define KERNEL_ENOTSUPP 524
/* Up to here, every architecture has the same errno numbers, but for Alpha's EAGAIN. */
#define LAST_COMMON_ERRNO 34
#define GENERIC_ENOSYS 38

#define ROUTINE_ERRORS                                                                             \
	"E@(AGAIN|WOULDBLOCK|INTR|TIMEDOUT|CHILD|NOTTY|INPROGRESS|ALREADY|SPIPE|NODATA|TIME)"
#define GRAVE_ERRORS                                                                               \
	"E@(IO|NOMEM|NOSPC|DQUOT|MFILE|NFILE|NOBUFS|ROFS|STALE|DEADLK|ADDRNOTAVAIL|UCLEAN)"
#define FEWEST_FAILURES 10
/* Calls with which programs search for files. */
#define SEARCHES "@(open*|*stat*|*access*|readlink*|execve*)"
#define FEWEST_FAILED_SEARCHES 1000

struct calls {
	struct tc_hist times;
	int64_t errors, restarts, untimed;
};

struct failure {
	const struct tc_row *row;
	int64_t code, count;
};

struct blocked {
	const struct tc_row *row;
	int32_t tid;
	uint64_t start_ns, age_ns;
	bool lossy; /* its exit may have been lost */
};

struct syscalls {
	struct tc_want ret, name, same_call, end_forks, tid;
	const char *sigreturn, *rt_sigreturn;
	struct tc_map failures; /* by row and code */
	struct tc_arena arena;
	TC_VEC(struct blocked) blocked;
	struct tc_unfinished_rows unfinished;
	int64_t new_tasks, stray_errors;
};

static struct calls *calls_of(struct tc_row *row)
{
	return (void *)row->data;
}

static struct tc_error *begin(void *state, struct tc_analysis *analysis)
{
	struct syscalls *syscalls = state;

	tc_map_init(&syscalls->failures, 2);
	tc_unfinished_init(&syscalls->unfinished, analysis);
	syscalls->sigreturn = tc_pool_text(tc_analysis_pool(analysis), "sigreturn");
	syscalls->rt_sigreturn = tc_pool_text(tc_analysis_pool(analysis), "rt_sigreturn");
	TC_TRY(tc_analysis_need(analysis, "int(end.ret)", &syscalls->ret));
	TC_TRY(tc_analysis_want(analysis, "start.syscall", &syscalls->name));
	TC_TRY(tc_analysis_want(analysis, "start.syscall == first(syscall(end.id), end._stem)",
				&syscalls->same_call));
	TC_TRY(tc_analysis_want(analysis,
				"first(syscall(end.id), end._stem) ~ '*clone*' || "
				"first(syscall(end.id), end._stem) ~ '*fork'",
				&syscalls->end_forks));
	return tc_analysis_want(analysis, "subject.tid", &syscalls->tid);
}

/* Its value is a register of the interrupted code, and its exit often has no event of its own. */
static bool is_sigreturn(const struct syscalls *syscalls, const struct tc_pair *pair)
{
	const char *name = tc_pair_get(pair, syscalls->name).text;

	return name == syscalls->sigreturn || name == syscalls->rt_sigreturn;
}

static void count_failure(struct syscalls *syscalls, struct tc_row *row, int64_t code)
{
	const uint64_t key[] = { row->index, (uint64_t)code };
	struct failure *failure =
		tc_map_ensure(&syscalls->failures, key, &syscalls->arena, sizeof *failure);

	*failure = (struct failure){ row, code, failure->count + 1 };
	calls_of(row)->errors++;
}

static bool is_restart(int64_t ret)
{
	return ret <= -FIRST_RESTART_CODE && ret >= -LAST_RESTART_CODE;
}

static bool is_error(int64_t ret)
{
	return ret < 0 && ret >= -MAX_ERRNO && !is_restart(ret);
}

static void count_outcome(struct syscalls *syscalls, const struct tc_pair *pair, int64_t ret)
{
	if (is_restart(ret) && !is_sigreturn(syscalls, pair))
		calls_of(pair->row)->restarts++;
	else if (is_error(ret) && !is_sigreturn(syscalls, pair))
		count_failure(syscalls, pair->row, -ret);
}

static void two(void *state, const struct tc_pair *pair)
{
	struct syscalls *syscalls = state;
	const int64_t ret = tc_pair_get(pair, syscalls->ret).i;

	tc_hist_add(&calls_of(pair->row)->times, pair->value);
	if (ret < 0)
		count_outcome(syscalls, pair, ret);
}

/* The call was made, and one of its name returned this, even if they were two calls. */
static void count_untimed(struct syscalls *syscalls, const struct tc_pair *pair)
{
	const int64_t ret = tc_pair_get(pair, syscalls->ret).i;

	calls_of(pair->row)->untimed++;
	if (tc_pair_get(pair, syscalls->same_call).i)
		count_outcome(syscalls, pair, ret);
	else
		syscalls->stray_errors += is_error(ret) && !is_sigreturn(syscalls, pair);
}

static void remaining(void *state, const struct tc_pair *start, enum tc_fate why)
{
	struct syscalls *syscalls = state;

	if (start->end_type && (why == TC_FATE_ACROSS_LOSS || why == TC_FATE_SKEWED))
		count_untimed(syscalls, start);
	if (is_sigreturn(syscalls, start))
		return;
	tc_unfinished_add(&syscalls->unfinished, start, why);
	if (why == TC_FATE_OPEN)
		tc_vec_push(&syscalls->blocked,
			    (struct blocked){ start->row,
					      (int32_t)tc_pair_get(start, syscalls->tid).i,
					      start->start_ns, start->end_ns - start->start_ns,
					      start->lossy });
}

static void orphan(void *state, const struct tc_pair *end)
{
	struct syscalls *syscalls = state;
	const int64_t ret = tc_pair_get(end, syscalls->ret).i;

	syscalls->new_tasks += !ret && tc_pair_get(end, syscalls->end_forks).i;
	syscalls->stray_errors += is_error(ret);
}

/* The C library knows the host's numbers, which are the recorded machine's if both are generic. */
static const char *errno_name(struct tc_analysis *analysis, int code)
{
	const char *arch = tc_analysis_recording(analysis)->arch;
	const bool generic =
		ENOSYS == GENERIC_ENOSYS && !tc_glob_matches("@(alpha|mips|parisc|sparc)*", arch);
	const bool common =
		code <= LAST_COMMON_ERRNO && (code != EAGAIN || strcmp(arch, "alpha") != 0);
	const char *name = code == KERNEL_ENOTSUPP ? "ENOTSUPP"
			   : generic || common	   ? strerrorname_np(code)
						   : NULL;

	return name ? name : tc_pool_format(tc_analysis_pool(analysis), "%d", code);
}

static void report_calls(const struct syscalls *syscalls, struct tc_analysis *analysis)
{
	static const struct tc_column columns[] = {
		{ "errors", TC_KIND_COUNT, TC_ROLE_SUM },
		{ "restarts", TC_KIND_COUNT, TC_ROLE_SUM, TC_SHOW_IF_NONZERO },
	};
	static const struct tc_fact new_tasks = { "new_tasks", TC_KIND_COUNT, TC_ROLE_SUM,
						  "{} of the ends are new tasks' first returns",
						  "{} of the ends is a new task's first return" };
	static const struct tc_fact stray_errors = { "stray_errors", TC_KIND_COUNT, TC_ROLE_SUM,
						     "{} errors whose entries were not seen",
						     "{} error whose entry was not seen" };
	struct tc_table *table =
		tc_analysis_table(analysis, &(struct tc_table_spec){ "syscalls", .grouped = true,
								     .accounted = true });

	tc_table_add_spread(table, tc_analysis_unit(analysis));
	tc_table_add_columns(table, columns, TC_COUNT_OF(columns));
	tc_table_add_untimed(table);
	tc_table_add_fact(table, &new_tasks, syscalls->new_tasks);
	tc_table_add_fact(table, &stray_errors, syscalls->stray_errors);
	tc_unfinished_report(&syscalls->unfinished, table, NULL);
	tc_rows_for(row, analysis) {
		struct calls *calls = calls_of(row);

		if (calls->times.count || calls->untimed)
			tc_table_add_row(table, row->group,
					 (union tc_value[]){ { .hist = &calls->times },
							     { .i = calls->errors },
							     { .i = calls->restarts },
							     { .i = calls->untimed } });
	}
}

/* Where findings are wanted, the call is the only group. */
static void emit_finding(struct tc_analysis *analysis, const struct failure *failure,
			 const char *error)
{
	const char *call = failure->row->group->text;
	const bool searches = failure->code == ENOENT && tc_glob_matches(SEARCHES, call);
	const struct tc_finding finding = {
		tc_glob_matches(GRAVE_ERRORS, error) ? TC_FINDING_GRAVE_ERROR : TC_FINDING_ERROR,
		tc_glob_matches(ROUTINE_ERRORS, error) ? TC_HARMLESS : TC_CERTAIN,
		.name = call,
		.error = error,
		.count = failure->count,
		.least_count = searches ? FEWEST_FAILED_SEARCHES : FEWEST_FAILURES,
		.key = failure->row->group,
		.key_count = 1,
	};

	tc_analysis_found(analysis, &finding);
}

static void report_failures(const struct syscalls *syscalls, struct tc_analysis *analysis)
{
	static const struct tc_column columns[] = { { "errno", TC_KIND_TEXT },
						    { "errors", TC_KIND_COUNT, TC_ROLE_SUM } };
	struct tc_table *table = tc_analysis_table(
		analysis, &(struct tc_table_spec){ "syscalls", "errors", "why calls failed",
						   .grouped = true });

	tc_table_add_columns(table, columns, TC_COUNT_OF(columns));
	tc_table_sort_by(table, "errors");
	tc_analysis_searched(analysis, TC_FINDING_ERROR);
	tc_map_for(slot, &syscalls->failures) {
		const struct failure *failure = slot->value;
		const char *error = errno_name(analysis, (int)failure->code);

		tc_table_add_row(table, failure->row->group,
				 (union tc_value[]){ { .text = error }, { .i = failure->count } });
		if (tc_analysis_policy(analysis))
			emit_finding(analysis, failure, error);
	}
}

static void report_blocked(const struct syscalls *syscalls, struct tc_analysis *analysis)
{
	static const struct tc_column columns[] = {
		{ "tid", TC_KIND_INT },
		{ "comm", TC_KIND_TEXT },
		{ "start_ns", TC_KIND_TIME },
		{ "blocked_ns", TC_KIND_DURATION, TC_ROLE_MAX },
		{ "uncertain", TC_KIND_COUNT, TC_ROLE_SUM, TC_SHOW_IF_NONZERO },
	};
	struct tc_table *table = tc_analysis_table(
		analysis,
		&(struct tc_table_spec){ "syscalls", "blocked",
					 "calls that had not returned when the recording ended",
					 .grouped = true });
	bool own[TC_COUNT_OF(columns)];

	for (size_t i = 0; i < TC_COUNT_OF(columns); i++)
		if ((own[i] = !tc_analysis_groups_by(analysis, columns[i].name)))
			tc_table_add_column(table, &columns[i]);
	tc_table_sort_by(table, "blocked_ns");
	tc_vec_for(call, &syscalls->blocked) {
		const struct tc_task *task =
			tc_machine_task(tc_analysis_machine(analysis), call->tid, -1);
		union tc_value cells[] = { { .i = call->tid },
					   { .text = task->comm },
					   { call->start_ns },
					   { call->age_ns },
					   { call->lossy } };
		size_t count = 0;

		for (size_t i = 0; i < TC_COUNT_OF(cells); i++)
			if (own[i])
				cells[count++] = cells[i];
		tc_table_add_row(table, call->row->group, cells);
	}
}

static struct tc_error *report(void *state, struct tc_analysis *analysis)
{
	const struct syscalls *syscalls = state;

	report_calls(syscalls, analysis);
	report_failures(syscalls, analysis);
	report_blocked(syscalls, analysis);
	return NULL;
}

static void end(void *state, struct tc_analysis *analysis)
{
	struct syscalls *syscalls = state;

	tc_rows_for_unsorted(row, analysis)
		tc_hist_deinit(&calls_of(row)->times);
	tc_map_deinit(&syscalls->failures);
	tc_arena_deinit(&syscalls->arena);
	free(syscalls->blocked.at);
	tc_unfinished_deinit(&syscalls->unfinished);
}

const struct tc_impl tc_syscalls_impl = {
	TC_IMPL_HEADER,
	.name = "syscalls",
	.summary = "system calls: their times, their errors, and those still blocked",
	.takes = TC_TAKES_LATENCIES,
	.flags = TC_IMPL_TIMED | TC_IMPL_KEEPS_BY,
	.recipe = "syscall",
	.by = "syscall",
	.state_bytes = sizeof(struct syscalls),
	.row_bytes = sizeof(struct calls),
	.begin = begin,
	.two = two,
	.remaining = remaining,
	.orphan = orphan,
	.report = report,
	.end = end,
};
