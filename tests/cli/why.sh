# What `why` prints and saves. In why-inversion.data, four requests wait for a lock whose holder a real-time task preempted.
inversion=(-i "$DATA/why-inversion.data" -r func --kallsyms "$DATA/kallsyms")
export COLUMNS=200

total() { query '[.tables[0].rows[].total_ns] | add' "$@"; }

test_text_puts_the_slow_beside_the_rest_and_concludes() {
	tracecat why "${inversion[@]}" >out 2>stderr
	has "$(cat out)" 'where the time of request went: 100 pairs, 4 slow \(from 38.4 ms\)'
	has "$(cat out)" '98.4% +39.2 ms +- +- +runnable behind hog +worker < janitor$'
	has "$(tr -s ' \n' ' ' <out)" 'the slow ones waited in futex for janitor, which waited for a CPU that hog \(real-time\) held\. $'
	(($(COLUMNS=80 tracecat why "${inversion[@]}" 2>stderr | wc -L) <= 80))
}

test_a_worst_case_is_a_chain() {
	same "$(query '.tables[] | select(.name == "func-worst") | .rows[0].chain' why "${inversion[@]}" --worst 1)" \
		'worker 40.3 ms < janitor: runnable behind hog'
}

test_every_output_has_the_whole_time() {
	whole=$(total delay "${inversion[@]}")
	same "$(total why "${inversion[@]}" --folded folded --flame why.svg --pprof why.pb.gz)" "$whole"
	same "$(awk '{ sum += $NF } END { print sum }' folded)" "$whole"
	has "$(cat folded)" '^request;slow;worker;.*futex_wait.*;\[woken by janitor\];.*;\[runnable: hog\] [0-9]+$'
	has "$(cat why.svg)" 'runnable: hog'
	has "$(zcat why.pb.gz | tr -cd '[:print:]')" 'woken by janitor'
	tracecat why "${inversion[@]}" --table func --csv >csv 2>stderr
	same "$(head -1 csv)" function,class,via,thread,cgroup,cause,culprit,culprit_cgroup,stack,total_ns
	same "$(awk -F, 'NR > 1 { sum += $NF } END { print sum }' csv)" "$whole"
	tracecat why "${inversion[@]}" -o why.html 2>stderr
	has "$(cat why.html)" 'runnable behind hog'
}

test_results_merge_and_a_comparison_leads_with_the_cause_that_grew() {
	nap=(-i "$DATA/why-nap.data" -r func --kallsyms "$DATA/kallsyms")
	tracecat why "${nap[@]}" -o old.json 2>stderr
	tracecat why "${inversion[@]}" -o new.json 2>stderr
	same "$(total merge old.json new.json)" $(($(total delay "${nap[@]}") + $(total delay "${inversion[@]}")))
	has "$(tracecat merge old.json new.json 2>stderr)" '200 pairs, 8 slow'
	has "$(tracecat diff old.json new.json 2>stderr | sed -n 4p)" 'slow +runnable +hog +worker < janitor .*new .*\+157 ms'
	tracecat why "${inversion[@]}" --than 1ms -o other.json 2>stderr
	refuses 1 'than' merge old.json other.json
}

test_a_gate_sees_each_cause() {
	refuses 3 'culprit=hog' why "${inversion[@]}" --fail-if 'cause == "runnable" && total > 100ms'
	tracecat why "${inversion[@]}" --fail-if 'cause == "throttled" && total > 0' >out 2>stderr
}

test_threads_and_cpus_are_in_the_help_and_told_once() {
	has "$(tracecat why --help=all)" '^  threads '
	has "$(tracecat why "${inversion[@]}" --table threads --comm hog 2>stderr)" '^  hog +148 +153 +/pods/web '
	same "$(query '[.tables[].name | select(test("-") | not)] | sort' why -i "$DATA/why-inversion.data")" \
		'["cpus","func","offcpu","runq","threads"]'
}

test_without_the_scheduler_it_says_how_to_record() {
	refuses 1 'perf record: -a -e sched:sched_switch,sched:sched_waking' why -i "$DATA/syscalls.data"
}

test_a_tasks_name_stays_text() {
	LC_ALL=C sed 's/janitor/<i>\x1b;\n%/g' "$DATA/why-inversion.data" >odd.data
	tracecat why -i odd.data -r func --worst 2 --folded folded --flame why.svg >out 2>stderr
	tracecat why -i odd.data -r func --worst 2 -o why.html 2>stderr
	has "$(cat out)" 'worker < <i>\\x1b;'
	lacks "$(cat out folded why.svg why.html)" $'\x1b'
	lacks "$(cat why.svg why.html)" '<i>.x1b'
	same "$(grep -vc '^request;.* [0-9]*$' folded || :)" 0
}

test_a_crafted_result_is_shown_or_refused() {
	tracecat why "${inversion[@]}" -o whole.json 2>stderr
	causes='(.tables[] | select(.name == "func-causes"))' classes='(.tables[] | select(.name == "func-classes"))'
	for edit in "$causes.rows = []" "$classes.rows = []" "del($classes)" "$causes.columns |= reverse" \
		"$causes.columns |= .[:2]" "$classes.columns |= .[1:]" "$causes.rows[].total_ns = -9e18" \
		"$causes.rows[] |= (.story = \"\" | .chain = \" <  < \" | .total_ns = 1)" "$causes.rows[].function = \"x\"" \
		"$classes.rows[].class = \"\"" ".tables[].view = $causes.view" ".tables += [$causes]"; do
		jq "$edit" whole.json >crafted.json
		status=0
		tracecat merge crafted.json >out 2>stderr || status=$?
		[[ $status == 0 && -s out || $status == 1 && -s stderr ]] || fail "$edit: exit $status"
	done
}

test_time_that_is_scattered_over_numbered_threads_is_summed_by_cause() {
	"$BUILD/obj/generate" pool.data convoy samples=4000 cpus=1 threads=40 numbered=1
	tracecat why -i pool.data -r syscall >out
	grep -Eq '^ +7[0-9.]+% .* running +many threads$' out
	grep -Eq 'No one chain of threads stands out. In all, 7[0-9.]+% was running' out
	same "$(query '[.tables[0].rows[].total_ns] | add' why -i pool.data -r syscall)" \
		"$(query '[.tables[0].rows[].total_ns] | add' delay -i pool.data -r syscall)"
	same "$(query '[.tables[0].rows[].via | length] | max' why -i pool.data -r syscall)" 12
}
