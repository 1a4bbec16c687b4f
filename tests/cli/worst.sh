# The worst cases, thresholds, intervals and heatmaps, on real recordings.
victim=(delay -i "$DATA/sched.data" -r runq --comm victim)

test_the_bully_is_named() {
	same "$(query '.tables[1] | [.name, ([.rows[].duration_ns] | add), ([.rows[].culprit] | unique)]' \
		"${victim[@]}" --worst 3)" '["runq-worst",112600890,["bully"]]'
	same "$(COLUMNS=200 tracecat "${victim[@]}" --worst 3 | tr -s ' \n' ' ' |
		grep -o 'CPU that bully (tid 156, real-time) held' | wc -l)" 3
}

test_every_view_counts_every_pair() {
	same "$(query '[.tables[] | select(.name | test("why|worst|unfinished|sample") | not) | [.rows[].count] | add]' \
		"${victim[@]}" --interval 100ms --heatmap --than 1ms)" '[775,775,775,775]'
}

test_lines_fit_the_terminal() {
	COLUMNS=80 tracecat delay -i "$DATA/offcpu.data" --kallsyms "$DATA/kallsyms" --worst 3 --detail \
		--heatmap >out 2>stderr
	(($(wc -L <out) <= 80))
	has "$(cat out)" ' at  .*try_to_wake_up'
}

test_a_sleep_says_where_it_blocked_and_blames_no_task_for_a_timer() {
	same "$(query '.tables[1].rows[0] | [.blocked_in, .woken_by, .blocked_ns + .waiting_ns == .duration_ns]' \
		delay -i "$DATA/offcpu.data" --kallsyms "$DATA/kallsyms" -r offcpu --comm bully --worst 1)" \
		'["do_nanosleep","[interrupt]",true]'
}

test_switch_records_stand_in_for_a_whole_machine() {
	has "$(query '.tables[1].rows[0].cause' delay -i "$DATA/switch-events.data" -r offcpu \
		--comm bully --worst 1)" 'slept or waited for a CPU, with no wakeup recorded'
}

test_cases_and_stories_of_several_recordings_stay_in_step() {
	same "$(query '[.tables[1,2] | [.rows[].duration_ns]] | [.[0] == .[1], (.[0] | length), .[0][0] > 40e6]' \
		"${victim[@]}" -i "$DATA/offcpu.data" --worst 4)" '[true,4,true]'
}

test_other_impls_have_them_too() {
	same "$(query '.tables[] | select(.name == "syscalls-worst") | .rows[0].syscall' \
		syscalls -i "$DATA/syscalls.data" --worst 1)" wait4
	same "$(query '.tables[] | select(.name == "calls-intervals") | [.rows[] | select(.function == "scan").count] | add' \
		call-delay -i "$DATA/calls.data" --interval 10ms)" 540
}

test_mistakes_are_refused() {
	refuses 2 'not a time with a unit' "${victim[@]}" --than 5
	refuses 2 'takes cpu, tid, key or all' "${victim[@]}" --detail=thread
	refuses 2 'at least 1' "${victim[@]}" --worst 0
	refuses 2 'at most' "${victim[@]}" --worst 1000000
	refuses 2 'above 0' "${victim[@]}" --interval 0
}

test_a_heatmap_does_not_replace_its_input() {
	cp "$DATA/sched.data" in.data
	refuses 2 'will not write over' delay -i in.data --heatmap=in.data
	cmp in.data "$DATA/sched.data"
}

test_cases_are_listed_without_a_temporary_folder() {
	local story='.tables[] | select(.name == "runq-worst-why") | .rows[0].text'
	local wanted
	wanted=$(query "$story" delay -i "$DATA/sched.data" -r runq --worst 1 --detail=all --before 2s --after 2s)
	has "$wanted" 'waited .* for a CPU'
	same "$(TMPDIR=/nonexistent query "$story" delay -i "$DATA/sched.data" -r runq --worst 1 --detail=all --before 2s --after 2s)" "$wanted"
}

test_an_end_that_cannot_be_seen_is_said_to_be_so() {
	refuses 2 "by the start alone.*the end's 'time'" pair -i "$DATA/kmem.data" --where 'end.time - start.time > 1ms'
}

test_depth_applies_to_the_stacks_of_a_story() {
	local story='.tables[] | select(.name == "offcpu-worst-why") | .rows[0].text'
	set -- delay -i "$DATA/offcpu.data" --kallsyms "$DATA/kallsyms" -r offcpu --worst 1
	has "$(query "$story" "$@" --depth 2)" 'at  __schedule < schedule < [0-9]+ more \(--depth\)$'
	lacks "$(query "$story" "$@" --depth all)" 'more \(--depth\)'
}
