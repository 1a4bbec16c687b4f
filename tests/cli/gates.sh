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
	refuses 3 'saw no starts' diff none.json none.json --fail-if 'delta_p99 > 5ms'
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
