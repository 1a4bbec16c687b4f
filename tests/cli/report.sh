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
	same "$(findings -i "$DATA/kvm.data")" 'Nothing stands out. Looked for long tails among 904 in kvm. Waiting for work is no fault.'
}

test_missing_names_do_not_rule_out_an_all_clear() {
	has "$(findings -i "$DATA/one-thread.data")" '^Nothing stands out.* repeated releases among 3 in heap'
	has "$(cat stderr)" 'have no names'
}

test_no_all_clear_for_what_was_not_examined() {
	has "$(findings -i "$DATA/no-samples.data")" '^Nothing was examined: the recording has no samples'
	has "$(findings -i "$DATA/kvm.data" --comm nobody)" '^Nothing was examined'
	has "$(findings -i "$DATA/futex.data")" 'Looked for failing calls among 234 in syscalls.$'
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
		'["offcpu","offcpu-heatmap","offcpu-worst","offcpu-worst-why","offcpu-slow","offcpu-stacks"]'
}

test_a_recipe_of_the_users_is_judged_by_its_own_lines() {
	own() {
		{ tracecat recipes runq | grep -Ev '^(measures|hang) '; printf '%s\n' "$@"; } >"my waits.recipe"
		findings -i "$DATA/offcpu.data" -r "my waits.recipe"
	}
	has "$(own 'measures cpu-wait' | head -1)" '^my waits: .*victim .*bully'
	command=$(query '.tables[0].rows[0].command' report -i "$DATA/offcpu.data" -r "my waits.recipe")
	has "$(bash -c "$command")" 'victim .*waited'
	has "$(own 'tail 1s')" 'Looked for long tails among'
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
