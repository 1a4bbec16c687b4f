# The workloads are described in tests/data/README.md.
table() { echo ".tables[] | select(.name == \"$1\")"; }
call() { echo "$(table "${2:-syscalls}") | .rows[] | select(.syscall == \"$1\")"; }

test_counts_calls_and_names_their_errors() {
	same "$(query "$(call getppid) | [.count, .errors]" syscalls -i "$DATA/syscalls.data")" '[1000,0]'
	same "$(query "$(call chdir syscalls-errors) | [.errno, .errors]" syscalls -i "$DATA/syscalls.data")" '["ENOENT",100]'
	same "$(query "$(call rt_sigreturn) | [.count, .errors]" syscalls -i "$DATA/syscalls.data")" '[30,0]'
}

test_by_splits_each_call() {
	same "$(query "$(call chdir) | [.comm, .errors]" syscalls -i "$DATA/syscalls.data" --by comm)" '["sysmix",100]'
}

test_per_call_events() {
	same "$(query '[.tables[0].rows[].syscall]' syscalls -i "$DATA/futex.data")" '["futex"]'
	same "$(query "$(call futex syscalls-errors) | select(.errno == \"ETIMEDOUT\") | .errors" syscalls -i "$DATA/futex.data")" 1
}

test_restarts_are_not_errors() {
	same "$(query "$(call read) | [.errors, .restarts]" syscalls -i "$DATA/syscall-traps.data")" '[0,3]'
	same "$(query "$(call clock_nanosleep) | [.errors, .restarts]" syscalls -i "$DATA/syscall-traps.data")" '[0,2]'
	same "$(query "$(call restart_syscall) | .count" syscalls -i "$DATA/syscall-traps.data")" 1
}

# Its first try, along the PATH, fails.
test_exec_from_a_thread_is_one_call() {
	same "$(query "$(call execve) | [.count, .errors, (.max_ns / 1000 | floor)]" syscalls -i "$DATA/syscall-traps.data")" '[2,1,2695]'
	# The other end without a start is the return of the exec that perf waited for.
	same "$(query '.tables[0].accounting | .orphan_ends - .new_tasks' syscalls -i "$DATA/syscall-traps.data")" 1
}

test_shows_the_blocked_call_and_no_exit() {
	local blocked="$(table syscalls-blocked) | .rows | map([.syscall, .comm, .blocked_ns > 400e6])"
	same "$(query "$blocked" syscalls -i "$DATA/syscall-traps.data")" '[["flock","systraps",true]]'
	same "$(query "$blocked" syscalls -i "$DATA/syscall-traps.data" --by tid,comm)" '[["flock","systraps",true]]'
	same "$(query "$blocked" syscalls -i "$DATA/syscalls.data")" '[]'
}

test_says_how_to_record() {
	refuses 1 'perf record -e raw_syscalls:sys_enter,raw_syscalls:sys_exit' syscalls -i "$DATA/sched.data"
}
