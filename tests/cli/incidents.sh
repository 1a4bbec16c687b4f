# `why` on staged incidents whose causes are known; tests/data/README.md tells each.

# why_of NAME ARGUMENT...
why_of() { tracecat why -i "$DATA/why-$1.data" --kallsyms "$DATA/kallsyms" "${@:2}" 2>stderr; }
words_of() { why_of "$@" | tr -s ' \n' ' '; }
# ms_of FILTER NAME ARGUMENT...: the whole milliseconds in the rows that the jq filter selects.
ms_of() { why_of "${@:2}" --json | jq "[.tables[0].rows[] | select($1).total_ns] | (add // 0) / 1e6 | floor"; }
between() { (($2 <= $1 && $1 <= $3)) || fail "$1 is not from $2 to $3"; }

test_both_ends_of_a_pipeline_wait_for_its_slow_stage() {
	local text
	text=$(words_of pipeline -r syscall --comm cat,wc)
	has "$text" 'waited in read for bzip2, which ran on a CPU'
	has "$text" 'waited in sendfile for bzip2, which ran on a CPU'
}

test_a_commit_waits_for_the_journal_and_the_journal_for_the_disk() {
	local calls=(fsync -r syscall --comm sqlite3)
	has "$(words_of "${calls[@]}")" 'waited in fdatasync for jbd2/vda-8, which waited for disk 254:0'
	has "$(words_of "${calls[@]}")" 'In all, 8[0-9.]+% was disk 254:0'
	lacks "$(words_of "${calls[@]}")" worker_thread
	between "$(ms_of '.cause == "disk" and .via == ["sqlite3", "jbd2/vda-8"]' "${calls[@]}")" 165 180
}

test_a_delay_that_the_kernel_imposes_is_named() {
	has "$(words_of dirty -r syscall --comm dd)" 'in write \(dirty-page throttling\)\.'
	has "$(words_of killed -r offcpu --comm worker)" 'in a page fault \(memory.high throttling\)'
}

test_a_periodic_neighbour_is_no_quota() {
	same "$(ms_of '.cause == "throttled"' periodic -r runq)" 0
	has "$(words_of periodic -r func)" 'the slow ones waited for a CPU that ticker held'
}

test_the_quota_of_a_neighbour_is_not_the_victims() {
	same "$(ms_of '.cause == "throttled" and .thread == "worker"' capped -r runq)" 0
	between "$(ms_of '.cause == "throttled" and .thread == "neighbour"' capped -r runq)" 1800 1950
}

# cpu.stat counted 2,713 and 3,033 ms.
test_a_quota_of_any_usual_period_shows_behind_a_busy_neighbour() {
	between "$(ms_of '.cause == "throttled"' short-period -r runq)" 2400 2800
	between "$(ms_of '.cause == "throttled"' long-period -r runq)" 2900 3100
}

test_a_cpu_that_idles_for_a_moment_is_no_quota() {
	same "$(query '[.tables[0].rows[].cause] | unique' why -i "$DATA/sched.data" -r runq)" '["runnable"]'
}

test_whoever_kills_or_freezes_a_sleeper_is_not_what_it_waited_for() {
	local killed=(killed -r offcpu --comm worker) frozen=(frozen -r offcpu --comm sleep)
	same "$(ms_of '.via | length > 1' "${killed[@]}")" 0
	between "$(ms_of '.culprit == "[signal]"' "${killed[@]}")" 1850 1900
	same "$(ms_of '.via | length > 1' "${frozen[@]}")" 0
	between "$(ms_of '.cause == "stopped"' "${frozen[@]}")" 200 220
}

test_the_quota_of_a_parent_holds_each_thread_below_it() {
	between "$(ms_of '.culprit == "[idle]" and .thread == "worker"' quota -r runq)" 0 100
	between "$(ms_of '.cause == "throttled" and .thread == "worker"' quota -r runq)" 10500 11500
}
