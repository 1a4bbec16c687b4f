# --fail-if.

RUNQ=(delay -i "$DATA/sched.data" -r runq)
passes() { tracecat "$@" >stdout 2>stderr || fail "exit $?: $(cat stderr)"; }

test_a_gate_that_holds_names_the_rows_after_the_usual_output() {
	refuses 3 '^  runq comm=victim: max is 38.7 ms$' "${RUNQ[@]}" --fail-if 'comm == "victim" && max > 5ms'
	same "$(cat stdout)" "$(tracecat "${RUNQ[@]}")"
	same "$(grep -c comm= stderr)" 1
	refuses 3 victim "${RUNQ[@]}" --fail-if 'max_ns == 38701283' -o out.json
	same "$(jq .command out.json)" '"delay"'
}

test_a_gate_that_does_not_hold_is_silent() {
	passes "${RUNQ[@]}" --fail-if 'comm == "victim" && max > 38701283ns' --fail-if 'p99 > 1s'
	same "$(cat stderr)" ''
}

test_every_gate_and_every_row_counts() {
	refuses 3 comm=victim "${RUNQ[@]}" -n 1 --fail-if 'comm ~ "vict*"' --fail-if 'p99 > 1h'
	lacks "$(cat stdout)" victim
	lacks "$(cat stderr)" 1h
	refuses 3 'and [0-9]+ more rows' "${RUNQ[@]}" --by tid --fail-if 'count > 0'
}

test_facts_and_names_of_the_whole_result() {
	refuses 3 '^  runq: paired is 2,974$' "${RUNQ[@]}" --fail-if 'paired > 100'
	refuses 3 'offcpu: oldest_open is' delay -i "$DATA/sched.data" --fail-if 'oldest_open > 1ms'
	refuses 3 'recordings is 1' merge "$DATA/format-1.json" --fail-if 'recordings < 2'
	passes "${RUNQ[@]}" --fail-if 'lost > 0'
	refuses 3 offcpu delay -i "$DATA/sched.data" --fail-if 'table != "runq" && count > 700'
	lacks "$(tail -n +2 stderr)" runq
}

test_other_commands() {
	refuses 3 'syscall=chdir: errors is 100' syscalls -i "$DATA/syscalls.data" --fail-if 'errors >= 100'
	refuses 3 'stack=' flame -i "$DATA/cpu.data" --symfs "$DATA/symfs" --fail-if 'stack ~ "*main*"'
	refuses 3 'event=sched:sched_switch' info -i "$DATA/sched.data" --fail-if 'event ~ "*switch"'
	refuses 3 'change_count is' diff "$DATA"/{sched,offcpu}.data --fail-if 'change_count > 5%'
	passes diff "$DATA"/sched.data{,} --fail-if 'change_p99 > 0.1% || status != ""'
}

test_no_leaks_is_a_pass() {
	refuses 3 'heap pid=.*: bytes is 640 KiB' pair -i "$DATA/heap.data" --fail-if 'bytes > 600KiB'
	local pairs=(pair -i "$DATA/syscalls.data" -e raw_syscalls:sys_exit -k tid)
	passes "${pairs[@]:0:3}" -e 'raw_syscalls:sys_enter/id == 80/size=id/' "${pairs[@]:3}" --fail-if 'bytes > 0'
	refuses 3 'bytes is' "${pairs[@]:0:3}" -e 'raw_syscalls:sys_enter/id == 231/size=id/' "${pairs[@]:3}" \
		--fail-if 'bytes > 0'
}

test_seeing_nothing_is_no_pass() {
	local none=(-i "$DATA/syscalls.data" -e 'raw_syscalls:sys_enter/id == 9999/' -e raw_syscalls:sys_exit)
	refuses 3 'saw no starts' delay "${none[@]}" --fail-if 'p99 > 5ms' -o none.json
	refuses 3 'saw no starts' merge none.json --fail-if 'p99 > 5ms'
	refuses 3 'saw no starts' diff "${none[@]:0:2}" "${none[@]}" --fail-if 'delta_p99 > 5ms'
	refuses 3 'saw no starts' pair "${none[@]}" --fail-if 'bytes > 0'
	refuses 3 'selection matched nothing' "${RUNQ[@]}" --comm nobody --fail-if 'p99 > 5ms'
	refuses 3 'selection matched nothing' flame -i "$DATA/cpu.data" --comm nobody --fail-if 'samples > 5'
	refuses 3 'nothing was measured' delay -i "$DATA/syscalls.data" -e raw_syscalls:sys_enter \
		-e 'raw_syscalls:sys_exit/id == 9999/' --fail-if 'p99 > 5ms'
}

test_a_table_that_the_new_side_lacks_is_no_pass() {
	tracecat delay -i "$DATA/sched.data" -o both.json
	jq '.tables[].rows = []' both.json >unpaired.json
	refuses 3 'runq: the analysis saw no starts' diff both.json unpaired.json --table runq --fail-if 'delta_p99 > 5ms'
	tracecat merge both.json --table runq -o one.json
	refuses 3 'offcpu: the analysis saw no starts' diff both.json one.json --fail-if 'delta_p99 > 5ms'
	passes diff one.json both.json --fail-if 'delta_p99 > 5ms'
}

test_mistakes_are_usage_errors() {
	refuses 2 "named 'totl'; did you mean 'total'" "${RUNQ[@]}" --fail-if 'totl > 1s'
	same "$(cat stdout)" ''
	refuses 2 "named 'bytes'" "${RUNQ[@]}" --fail-if 'p99 > 1s || bytes > 0'
	refuses 2 '^tracecat: --fail-if' delay -i absent.data --fail-if 'p99 >'
	refuses 2 'another unit' "${RUNQ[@]}" --fail-if 'p99 > 5KiB'
	refuses 2 'such as 5%' diff "$DATA"/sched.data{,} --fail-if 'change_p99 > 5'
	refuses 2 'not a condition' "${RUNQ[@]}" --fail-if comm
	refuses 2 'not one number' "${RUNQ[@]}" --fail-if 'histogram > 1'
	refuses 2 'no functions' "${RUNQ[@]}" --fail-if 'sym(count) == "x"'
}

test_a_group_column_cannot_hide_the_figure_that_a_gate_means() {
	refuses 2 "also short for 'max_ns'" delay -i "$DATA/sched.data" -r runq --by max=cpu --fail-if 'max > 5ms'
	refuses 3 'max_ns is 92.3 ms' delay -i "$DATA/sched.data" -r runq --by max=cpu --fail-if 'max_ns > 5ms'
}

test_a_count_is_not_compared_with_a_time() {
	refuses 2 "'count' is in another unit" delay -i "$DATA/sched.data" --fail-if 'count > 5ms'
}

# In syscall-traps.data one flock never returns, after over 400 ms, and no flock completes that slowly.
test_what_never_ended_counts() {
	local traps=(-i "$DATA/syscall-traps.data") slow='syscall == "flock" && max > 400ms'
	for command in syscalls delay; do
		refuses 3 'syscall=flock: max is [0-9]+ ms, counting what never ended' $command "${traps[@]}" --fail-if "$slow" -o saved.json
		same "$(jq '[.tables[0].rows[] | select(.syscall == "flock" and .max_ns > 400e6)]' saved.json)" '[]'
		refuses 3 'syscall=flock' merge saved.json --fail-if "$slow"
		passes $command "${traps[@]}" --fail-if 'syscall == "chdir" && max > 400ms' --fail-if 'max > 1h' --fail-if 'min < 1ns'
	done
	jq 'del(.tables[].open_rows, .tables[].lists_unfinished) | .tables[0].rows |= .[-1:]' saved.json >earlier.json
	refuses 3 'max is [0-9]+ ms, counting' merge earlier.json --fail-if 'max > 400ms'
}

test_a_hang_is_a_change() {
	tracecat syscalls -i "$DATA/syscall-traps.data" -o hung.json
	jq 'del(.tables[0].open_rows) | .tables[0].accounting.oldest_open_ns = 0' hung.json >sound.json
	jq 'del(.tables[0].lists_unfinished)' sound.json >earlier.json
	for old in sound earlier; do
		refuses 3 'syscall=flock: delta_max is' diff $old.json hung.json --fail-if 'delta_max > 400ms'
	done
	passes diff hung.json sound.json --fail-if 'delta_max > 0'
}

test_a_pair_across_a_loss_counts() {
	local lossy=(-i "$DATA/loss-elsewhere.data")
	refuses 3 'syscall=fsync: max is 2.00 s, counting' syscalls "${lossy[@]}" --fail-if 'max > 1s'
	refuses 3 'syscall=fsync: p999 is 2.00 s, counting' delay "${lossy[@]}" --fail-if 'p999 > 1s'
	passes delay "${lossy[@]}" --fail-if 'max > 3s' --fail-if 'syscall == "getpid" && max > 1s'
}

test_the_age_of_a_start_is_no_value() {
	passes delay -i "$DATA/syscall-traps.data" --value 'ns(1)' --fail-if 'max > 1ms'
}

test_an_empty_table_is_an_answer() {
	local sound=(syscalls -i "$DATA/loss-elsewhere.data")
	passes "${sound[@]}" --fail-if 'blocked > 1s' --fail-if 'errno == "EIO"'
	lacks "$(cat stdout)" 'syscalls-'
	has "$(tracecat "${sound[@]}" --csv)" '^syscall,count,'
	passes "${sound[@]}" --table syscalls-blocked --fail-if 'blocked > 1s'
	has "$(cat stdout)" '^syscalls-blocked'
	passes "${sound[@]}" -o sound.json
	passes merge sound.json --table syscalls-errors --fail-if 'errors > 0'
	refuses 3 'errno=ENOENT' diff sound.json "$DATA/syscalls.data" --table syscalls-errors --fail-if 'status == "new"'
	refuses 3 'the table is empty' "${sound[@]}" --comm nobody --fail-if 'blocked > 1s'
}

test_a_value_that_matches_no_row_is_said() {
	passes "${RUNQ[@]}" --fail-if 'comm == "victm" && max > 5ms'
	has "$(cat stderr)" "no row's comm matches \"victm\"; did you mean 'victim'"
	passes "${RUNQ[@]}" --by cpu --fail-if 'table ~ "rnq*" || 9 == cpu || count == 0'
	has "$(cat stderr)" 'table matches "rnq\*"'
	has "$(cat stderr)" 'cpu is 9'
	lacks "$(cat stderr)" count
}

test_a_recipe_that_saw_nothing_can_be_asked_for() {
	same "$(query '.tables | map([.name, .rows])' delay -i "$DATA/loss-elsewhere.data" --table futex)" '[["futex",[]]]'
}
