# tracecat report: its findings, their commands, and its tables.
findings() { query '.tables[0] | select(.name == "findings") | .rows[].text' report "$@"; }

test_the_stall_is_found_once_and_sleeps_are_not() {
	text=$(findings -i "$DATA/offcpu.data")
	has "$(head -1 <<<"$text")" '^runq: victim lost 1[0-9.]+ ms, 3 times in [0-9]+: .*bully \(tid [0-9]+, real-time\) held'
	same "$(grep -c bully <<<"$text")" 1
}

test_a_brief_blip_is_no_alarm_even_for_the_task_that_was_asked_about() {
	has "$(findings -i "$DATA/offcpu.data" --comm stall)" '^Nothing stands out'
}

test_failing_calls_are_found_but_not_waits_or_searches() {
	text=$(findings -i "$DATA/syscalls.data")
	has "$text" 'chdir failed with ENOENT in 100 of 100 calls'
	lacks "$text" 'wait4|nanosleep|openat'
}

test_a_hang_comes_first() {
	has "$(findings -i "$DATA/syscall-traps.data" | head -1)" 'Possibly hung: systraps had been in flock for 532 ms'
}

test_leaks_are_found() {
	has "$(findings -i "$DATA/heap.data" --symfs "$DATA/symfs")" 'growing leak at leak_config .*100 never released, holding 400 KiB'
}

test_a_double_free_says_where() {
	has "$(findings -i "$DATA/free-twice.data")" 'already released.*, at libc[^ ]* < small\+'
	has "$(findings -i "$DATA/heap-traps-dwarf.data" --symfs "$DATA/symfs")" 'already released.*, at libc.*It came from free_twice < main'
}

test_an_all_clear_says_what_was_examined() {
	same "$(findings -i "$DATA/kvm.data")" 'Nothing stands out. Looked for long tails in kvm (904). Waiting for work is no fault.'
}

test_missing_names_do_not_rule_out_an_all_clear() {
	has "$(findings -i "$DATA/one-thread.data")" '^Nothing stands out.* in heap \(3\); repeated releases in heap'
	has "$(cat stderr)" 'have no names'
}

test_no_all_clear_for_what_was_not_examined() {
	has "$(findings -i "$DATA/no-samples.data")" '^Nothing was examined: the recording has no samples'
	has "$(findings -i "$DATA/kvm.data" --comm nobody)" '^Nothing was examined'
	has "$(findings -i "$DATA/futex.data")" 'Looked for failing calls in syscalls \(234\).$'
}

test_no_all_clear_where_a_fault_could_hide() {
	withheld() {
		text=$(findings -i "${@:2}")
		has "$text" '^No finding, but no all-clear'
		has "$text" "^- $1"
	}
	withheld 'heap: .* DWARF stacks are needed' "$DATA/sqlite-fp.data"
	withheld 'calls: 20 of unknown length' "$DATA/calls.data"
	withheld 'page: vmalloc' "$DATA/pages.data" --comm perf
	withheld 'slab: .* cannot tell whether they leak' "$DATA/kmem.data" --where 'bytes_alloc == 640'
	withheld '.*recorded with --overwrite' "$DATA/form-overwrite.data"
}

test_every_recording_gives_tables_with_names_of_their_own_and_commands_that_run() {
	ran=0
	for data in "$DATA"/*.data; do
		ln -sf "$data" "it's a \$file"
		status=0
		tracecat report -i "it's a \$file" --json >report.json 2>stderr || status=$?
		if ((status)); then
			has "$(cat stderr)" 'no analysis fits|holds counts but no samples'
			continue
		fi
		same "$(jq '[.tables[].name] | length == (unique | length)' report.json)" true
		while IFS=$'\t' read -r command when; do
			bash -c "$command" </dev/null >stdout 2>stderr || fail "$data: $command: $(cat stderr)"
			has "$(cat stdout)" "$when"
			ran=$((ran + 1))
		done < <(jq -r '.tables[0].rows[] | select(.command != "") |
			.command + "\t" + if .command | test("--detail") then "At \(.worst_start_ns / 1e9 | floor)\\." else "." end' report.json)
	done
	((ran > 20))
}

test_a_table_may_be_asked_for_though_it_is_empty() {
	same "$(query '[.tables[] | [.name, .rows]]' report -i "$DATA/heap.data" --table heap-double-frees)" \
		'[["heap-double-frees",[]]]'
}

test_a_hostile_name_stays_text() {
	name='echo <b>\,"é"'
	tracecat report -i "$DATA/offcpu.data" --comm "$name" -o page.html 2>stderr
	has "$(cat page.html)" 'echo &lt;b&gt;'
	lacks "$(cat page.html)" 'echo <b>'
	command=$(query '.tables[0].rows[0].command' report -i "$DATA/syscalls.data" --comm "$name,sysmix")
	has "$(bash -c "$command")" 'chdir +sysmix +100|sysmix +chdir +100'
}

test_text_is_short_and_the_page_has_everything() {
	(($(tracecat report -i "$DATA/offcpu.data" 2>stderr | wc -l) < 50))
	same "$(query '[.tables[].name | select(test("^heap"))]' report -i "$DATA/heap.data")" \
		'["heap","heap-profile","heap-live"]'
	same "$(query '[.tables[].name | select(test("^offcpu"))]' report -i "$DATA/offcpu.data")" \
		'["offcpu","offcpu-heatmap","offcpu-heatmap-sample","offcpu-worst","offcpu-worst-why","offcpu-slow","offcpu-stacks"]'
}

test_a_healthy_recording_raises_no_alarm() {
	for name in idle-bare requests-bare pool pipeline redis; do
		run=(report -i "$DATA/ok-$name.data" --kallsyms "$DATA/kallsyms")
		same "$name $(query '[.tables[0].rows[].kind] - ["note"]' "${run[@]}")" "$name [\"verdict\"]"
		has "$(findings "${run[@]:1}")" '^Nothing stands out. Looked for long tails in runq'
	done
	has "$(findings -i "$DATA/ok-requests-bare.data")" 'calls \(150\)'
}

test_one_who_waits_for_work_gets_an_all_clear_when_named() {
	has "$(findings -i "$DATA/ok-pool.data" --comm app)" '^Nothing stands out'
	has "$(findings -i "$DATA/ok-pipeline.data" --comm wc)" '^Nothing stands out'
	has "$(findings -i "$DATA/ok-redis.data" --comm redis-server)" '^Nothing stands out'
}

# first NAME [OPTION]...: the first finding's victim, count, milliseconds lost, cause and root.
first() {
	query '.tables[0].rows[0] | "\(.victim) \(.count) \(.lost_ns / 1e6 | round) \(.cause) \(.root)"' \
		report -i "$DATA/$1.data" --kallsyms "$DATA/kallsyms" "${@:2}"
}

test_the_first_finding_is_the_incident() {
	same "$(first inversion)" 'high 1 201 runnable medium'
	has "$(first throttle-busy)" '^redis-server 29 23[34]. throttled /kubepods/pod-b$'
	has "$(first noisy)" '^redis-server 89 14[34]. runnable backup$'
	same "$(first why-nap)" 'worker 4 121 timer janitor'
	same "$(first why-frozen)" 'sleep 1 207 stopped /pods/web'
	same "$(first why-fsync)" 'sqlite3 3 183 disk 254:0'
	same "$(first why-periodic)" 'worker 13 400 runnable ticker'
}

test_a_quota_that_protects_a_victim_comes_after_that_victim() {
	same "$(first why-capped)" 'worker 10 291 runnable neighbour'
	has "$(first why-capped --comm neighbour)" '^neighbour 27 18.. throttled'
}

test_a_remedy_fits_its_cause() {
	has "$(findings -i "$DATA/inversion.data")" 'Remedy: this is priority inversion'
	# This victim has no priority to lend.
	has "$(findings -i "$DATA/why-inversion.data" --kallsyms "$DATA/kallsyms")" 'for janitor.*Remedy: lower the real-time'
	text=$(findings -i "$DATA/why-killed.data" --kallsyms "$DATA/kallsyms")
	same "$(grep -c 'memory.high throttling.*Remedy: raise the cgroup.s memory.high' <<<"$text")" 1
}

test_what_is_inferred_is_not_called_sure() {
	same "$(query '.tables[0].rows[0] | [.cause, .certainty]' report -i "$DATA/why-short-period.data")" '["throttled","unsure"]'
	same "$(query '.tables[0].rows[0] | [.cause, .certainty]' report -i "$DATA/why-quota.data")" '["throttled","sure"]'
}

test_starts_with_no_end_get_one_line_for_each_table() {
	same "$(findings -i "$DATA/cpu-offline.data" | grep -c '^- runq: .* not seen to end')" 1
}

test_a_loss_does_not_stand_in_for_the_verdict() {
	has "$(findings -i "$DATA/loss-elsewhere.data")" '^- syscalls: 1 set aside for missing records'
}

test_text_has_the_tables_behind_the_findings_and_all_has_the_rest() {
	titles() { tracecat report -i "$DATA/why-nap.data" "$@" 2>stderr | grep -Eo '^[a-z_-]+:' | xargs; }
	has "$(titles)" '^findings: calls:( calls-slow:)?$'
	has "$(titles --all)" ' runq: offcpu: .* calls:'
}

test_a_leak_hunt_has_no_delays_and_a_latency_report_no_descriptors() {
	same "$(query '[.tables[0].rows[].kind] | unique' report -i "$DATA/heap.data" --symfs "$DATA/symfs")" '["leak"]'
	names='[.tables[].name | select(. == "fd" or . == "syscalls")]'
	same "$(query "$names" report -i "$DATA/why-fsync.data")" '["syscalls"]'
	same "$(query "$names" report -i "$DATA/why-fsync.data" -r fd)" '["fd"]'
}

test_a_recipe_of_the_users_is_judged_by_its_own_lines() {
	own() {
		{ tracecat recipes runq | grep -Ev '^(measures|hang) '; printf '%s\n' "$@"; } >"my waits.recipe"
		findings -i "$DATA/offcpu.data" -r "my waits.recipe"
	}
	has "$(own 'measures cpu-wait' | head -1)" '^my waits: .*victim .*bully'
	command=$(query '.tables[0].rows[0].command' report -i "$DATA/offcpu.data" -r "my waits.recipe")
	has "$(bash -c "$command")" 'victim .*waited'
	has "$(own 'tail 1s')" 'Looked for long tails in'
	has "$(own 'tail never')" '^Nothing was examined'
	has "$(own 'ignore comm == "bully"')" '^my waits: victim'
	lacks "$(own 'ignore comm == "victim"')" '^my waits: victim'
}

test_a_recipe_says_what_can_hang() {
	tracecat recipes syscall >calls.recipe
	has "$(findings -i "$DATA/syscall-traps.data" -r calls.recipe)" 'Possibly hung: systraps had been in flock for 532 ms'
	sed -i 's/^hang .*/hang never/' calls.recipe
	lacks "$(findings -i "$DATA/syscall-traps.data" -r calls.recipe)" 'Possibly hung'
}

# As on RISC-V, where the reason is a number.
test_exits_without_names_are_still_judged() {
	LC_ALL=C sed 's/ exit_reason;/      scause;/' "$DATA/kvm.data" >nameless.data
	same "$(query '.tables[] | select(.name == "kvm") | .rows[0].reason | type' report -i nameless.data)" number
}

test_handlers_that_held_up_nobody_are_no_finding() {
	same "$(query '[.tables[0].rows[] | select(.kind == "delay") | .table]' report -i "$DATA/loopback.data")" '["calls"]'
}

test_a_packet_of_unknown_origin_is_no_sure_cause() {
	has "$(findings -i "$DATA/loopback.data")" 'interrupt NET_RX.* Not sure\. The packet may be from a task here'
}
