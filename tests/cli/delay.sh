# delay and info on real recordings. The figures come from pairing perf script's text.
calls=(-i "$DATA/syscalls.data" -e raw_syscalls:sys_enter -e raw_syscalls:sys_exit)
sched=(-i "$DATA/sched.data")
totals='.tables[0].rows | [(map(.count) | add), (map(.total_ns) | add), (map(.max_ns) | max)]'

test_typed_stages() {
	same "$(query "$totals" delay "${calls[@]}" -k tid)" '[2310,1995569561,39862291]'
	same "$(query '.tables[0] | [.name, .rows[0].start, .rows[0].end, .accounting.orphan_ends]' \
		delay "${calls[@]}")" '["delay","raw_syscalls:sys_enter","raw_syscalls:sys_exit",7]'
}

test_a_recipe_pairs_as_typed_stages_do() {
	same "$(query "$totals" delay -i "$DATA/syscalls.data" -r syscall)" '[2310,1995569561,39862291]'
}

test_recipes_are_chosen_to_fit() {
	same "$(query '[.tables[].name]' delay "${sched[@]}")" '["runq","offcpu"]'
	same "$(query "$totals" delay "${sched[@]}" -r runq)" '[2974,6206232632,92251549]'
}

test_the_default_input_is_perf_data() {
	refuses 1 'perf.data' delay
	cp "$DATA/sched.data" perf.data
	has "$(tracecat delay)" '^runq: time spent waiting for a CPU'
}

test_selection_is_by_subject() {
	same "$(query "$totals" delay "${sched[@]}" -r runq --comm victim)" '[775,129520209,38701283]'
	tid=$(query '.tables[0].rows[0].tid' delay "${sched[@]}" -r runq --comms 'vic*' --perins)
	same "$(query '.tables[0].rows | map(.cpu) | unique' delay "${sched[@]}" -r runq -t "$tid" --by cpu \
		--time 50%-100%)" '[1]'
	same "$(query '.tables[0].rows' delay "${sched[@]}" -r runq -t "$tid" -C 0,2-3 --time 50%-100%)" '[]'
	has "$(cat stderr)" 'selection matches nothing'
}

test_slices_of_time_add_up() {
	count=0
	for slice in 1 2 3 4; do
		count=$((count + $(query '.tables[0].accounting.paired' delay "${calls[@]}" --time "25%/$slice")))
	done
	same "$count" 2310
}

test_filters_and_values() {
	same "$(query '.tables[0].rows[0] | [.count, .total_ns]' delay -i "$DATA/syscalls.data" -e sys_enter \
		--filter 'syscall(id) == "chdir"' -e 'sys_exit/id == 80/' --value ret)" '[100,-200]'
	same "$(query '.tables[0].rows | map([.failed, .count])' delay -i "$DATA/syscalls.data" -r syscall \
		--where 'syscall == "chdir"' --by 'failed=ret < 0')" '[[1,100]]'
}

test_a_group_cannot_hide_a_column() {
	same "$(query '.tables[0].rows | map(.count) | add' delay "${calls[@]}" --by count=id)" 2310
}

test_separate_recordings_add_up() {
	same "$(query '[.trace.samples, .tables[0].accounting.paired]' delay -r syscall \
		-i "$DATA/syscalls.data" -i "$DATA/syscall-traps.data")" \
		"$({ tracecat delay -r syscall -i "$DATA/syscalls.data" --json
			tracecat delay -r syscall -i "$DATA/syscall-traps.data" --json; } 2>/dev/null |
			jq -cs '[(map(.trace.samples) | add), (map(.tables[0].accounting.paired) | add)]')"
}

test_misspellings_get_the_nearest_match() {
	refuses 1 "did you mean 'sched:sched_switch'" delay "${sched[@]}" -e sched_wakeup -e sched_swich
	refuses 1 "did you mean 'next_pid'" delay "${sched[@]}" -e sched_wakeup -e 'sched_switch/key=nxt_pid/'
	refuses 1 "did you mean 'comm'" delay "${calls[@]}" --by com
	refuses 2 "did you mean 'key'" delay "${sched[@]}" -e 'sched_wakeup/kye=pid/' -e sched_switch
	refuses 2 "did you mean '--keep-lossy'" delay "${sched[@]}" --keep-losy
	refuses 2 "did you mean 'runq'" delay "${sched[@]}" -r rnuq
	refuses 2 "did you mean 'delay'" dealy
}

test_usage_errors_show_the_way() {
	refuses 2 'tracecat delay -e a:b -e c:d' delay -e a:b,c:d
	refuses 2 'key=\(a,b\)' delay -e 'a:b/key=dev,sector/' -e c:d
	refuses 2 'given with -i' delay some.data
	refuses 2 'START,STOP' delay --time 5,4
	refuses 2 'can never equal' delay "${sched[@]}" -e 'sched_wakeup/key=comm/' -e 'sched_switch/key=next_pid/'
	refuses 1 'Record with: perf record -a -e sched:sched_switch' delay -i "$DATA/syscalls.data" -r runq
}

test_a_field_that_one_alternative_lacks_is_no_silent_zero() {
	refuses 1 "sched:sched_switch has (no )?'prio'" delay "${sched[@]}" -r runq --by prio
	same "$(query "$totals" delay "${sched[@]}" -r runq --by 'first(prio, prev_prio)')" \
		'[2974,6206232632,92251549]'
}

test_a_key_that_pairs_nothing_gets_a_note() {
	has "$(query '.warnings[]' delay "${calls[@]}" -k time)" "is 'time' the right key\? Both events have: id"
	same "$(query .warnings delay "${calls[@]}")" '[]'
}

test_a_key_that_is_unused_or_means_two_things_gets_a_note() {
	has "$(query '.warnings[]' delay "${sched[@]}" -r runq -k cpu)" '-k changes nothing'
	has "$(query '.warnings[]' delay "${sched[@]}" -e sched_wakeup -e sched_switch -k pid)" \
		"-k pid is a field of sched:sched_wakeup, but the sample's own pid in sched:sched_switch"
	same "$(query .warnings delay "${calls[@]}" -k pid)" '[]'
}

test_a_field_of_some_alternatives_points_to_first() {
	refuses 1 "sched_switch has no 'prio', though sched:sched_wakeup has: write first\(prio, " \
		delay "${sched[@]}" -r runq --by prio
}

test_when_nothing_fits_the_advice_runs() {
	refuses 1 'raw_syscalls:sys_enter|sched:sched_switch +[0-9]+ +prev_comm' pair "${sched[@]}"
	eval "$(sed -n 's/^Try: //p' stderr) --json" 2>/dev/null | jq -e '.tables[0].accounting.starts > 0'
}

test_info() {
	same "$(query '.tables[] | select(.name == "events") | .rows | map(.samples) | add' info "${sched[@]}")" 6073
	text=$(tracecat info "${sched[@]}")
	for wanted in 'kernel:? +6\.1\.' 'x86_64' 'perf record .*sched:sched_switch' 'prev_comm prev_pid' \
		'tracecat delay -r runq'; do
		has "$text" "$wanted"
	done
	lacks "$text" 'tracecat syscalls'
}

test_help_names_every_command_and_its_options() {
	for command in $(tracecat --help | sed -n 's/^  \([a-z-]*\) .*/\1/p'); do
		has "$(tracecat "$command" --help)" "^usage: tracecat $command"
	done
	has "$(tracecat help delay)" '--keep-lossy +count pairs'
}

test_a_long_help_leads_with_examples_and_the_options_that_they_use() {
	brief=$(tracecat delay --help) all=$(tracecat delay --help=all)
	same "$(sed -n 5p <<<"$brief")" Examples:
	has "$brief" '^  -r, --recipe RECIPE +a built-in'
	has "$brief" '^      --heatmap\[=FILE.svg\]'
	lacks "$brief" 'count pairs|NAME-unfinished'
	has "$all" '--keep-lossy +count pairs'
	has "$all" '^  NAME-unfinished '
	for command in $(tracecat --help | sed -n 's/^  \([a-z-]*\) .*/\1/p'); do
		brief=$(tracecat "$command" --help)
		(($(wc -l <<<"$brief") <= 50)) || fail "the help of $command is long"
		for option in $(tracecat complete -- "tracecat $command --" | tail -n +2 | cut -f1); do
			[[ $option == --help ]] || has "$brief" " $option([ []|$)"
		done
	done
}
