# Stacks, where their names come from, flame and mem.

# samples FRAME ARGUMENT...: how many of flame's samples have a frame of that name.
samples() {
	query "[.tables[0].rows[] | select(.stack | index(\"$1\")) | .samples] | add // 0" flame "${@:2}"
}

top_stack() { query '.tables[0].rows[0].stack | join(" < ")' flame "$@"; }

burn=$DATA/symfs/lab/bin/burn
burn_id=421c31ed930c9a5c31c6dd2331ed6fa31dce1dd1
kernel_id=0c14d4b5e5cca372502877399b82633f0045e983

# place FILE PATH: copies the file, with the folders that it needs.
place() { install -D -m 644 "$1" "$2"; }

burn_is_named() { same "$(samples app::Engine::simulate -i "$DATA/cpu.data" "$@")" 152; }
burn_is_not_named() { same "$(samples app::Engine::simulate -i "$DATA/cpu.data" "$@")" 0; }
sleeps() { samples do_nanosleep -e sched:sched_switch "$@"; }

# The leaf keeps no frame pointer, so its caller is missing.
test_frame_pointer_stacks_have_demangled_and_inlined_frames() {
	same "$(top_stack -i "$DATA/cpu.data" --symfs "$DATA/symfs")" \
		'mix < app::Engine::simulate < main < libc.so.6+0x2724a'
	burn_is_named --symfs "$DATA/symfs"
	same "$(samples 'app::Codec<int>::encode' -i "$DATA/cpu.data" --symfs "$DATA/symfs")" 71
	same "$(samples checksum -i "$DATA/cpu.data" --symfs "$DATA/symfs")" 26
}

test_no_inline_and_lines() {
	same "$(samples mix -i "$DATA/cpu.data" --symfs "$DATA/symfs" --no-inline)" 0
	has "$(top_stack -i "$DATA/cpu.data" --symfs "$DATA/symfs" --lines)" \
		'^mix \(burn.cc:(9|10)\) < app::Engine::simulate \(burn.cc:14\) < main \(burn.cc:30\)'
	has "$(top_stack -i "$DATA/cpu.data" --symfs "$DATA/symfs" --lines --no-inline)" \
		'^app::Engine::simulate \(burn.cc:14\) < main'
}

test_dwarf_stacks_end_where_a_file_is_missing() {
	same "$(top_stack -i "$DATA/cpu-dwarf.data" --symfs "$DATA/symfs")" \
		'mix < app::Engine::simulate < frame < main < libc.so.6+0x2724a < [truncated]'
	same "$(samples app::Engine::simulate -i "$DATA/cpu-dwarf.data" --symfs "$DATA/symfs")" 114
}

test_arm64_stacks_unwind_on_any_host() {
	has "$(top_stack -i "$DATA/arm64-dwarf.data" --symfs "$DATA/symfs")" \
		'^mix < simulate < frame < main < libc.so.6\+0x'
}

test_arm64_signatures_are_taken_off_however_wide_addresses_are() {
	local rows='[.tables[0].rows[] | select(.stack[0] == "mix") | [.stack, .samples]]'

	same "$(query "$rows" flame -i "$DATA/arm64-39-bit.data" --symfs "$DATA/symfs")" \
		"$(query "$rows" flame -i "$DATA/arm64-dwarf.data" --symfs "$DATA/symfs")"
}

test_without_a_build_id_return_addresses_show_another_program() {
	local names='[.tables[0].rows[].stack[] | select(test("0x|truncated") | not)] | unique'

	place "$DATA/symfs/lab/bin/stall" root/lab/bin/stall
	same "$(query "$names" flame -i "$DATA/offcpu.data" --symfs root)" '["bully","spinner","victim"]'
	place "$DATA/symfs/lab/bin/leaky" root/lab/bin/stall
	same "$(query "$names" flame -i "$DATA/offcpu.data" --symfs root)" '[]'
	has "$(query '.warnings[]' flame -i "$DATA/offcpu.data" --symfs root)" 'stall \(found, but not the build'
}

test_without_files_frames_are_offsets_and_one_note_says_why() {
	has "$(top_stack -i "$DATA/cpu.data")" '^burn\+0x1[0-9a-f]{3} < burn\+0x'
	same "$(query '.warnings | length' flame -i "$DATA/cpu.data")" 1
	has "$(query '.warnings[0]' flame -i "$DATA/cpu.data")" '--kallsyms.*burn.*--symfs'
}

test_another_build_gives_no_names() {
	place "$DATA/symfs/lab/bin/burn-nofp" root/lab/bin/burn
	burn_is_not_named --symfs root
	has "$(query '.warnings[]' flame -i "$DATA/cpu.data" --symfs root)" \
		'burn \(found, but not the build that was recorded'
	same "$(samples main -i "$DATA/buildid-mmap.data" --symfs root)" 0
	has "$(top_stack -i "$DATA/buildid-mmap.data" --symfs "$DATA/symfs")" 'simulate < main'
}

# The processes with the name `app` that have a frame of the program's first build.
named_apps() {
	query '[.tables[0].rows[] | select(.stack | any(test("alpha"))) | .pid] | unique' \
		flame -i "$DATA/$1" --symfs "$DATA/symfs" --by pid
}

test_of_two_builds_at_one_path_only_one_that_stacks_prove_is_named() {
	same "$(named_apps twins-stacks.data)" '[180]'
	same "$(named_apps twins.data)" '[]'
	has "$(cat stderr)" 'app \(several files had that path'
	lacks "$(tracecat dump -i "$DATA/twins.data" --symfs "$DATA/symfs")" alpha
	tracecat flame -i "$DATA/twins.data" --symfs "$DATA/symfs" --json >once.json
	same "$(jq '[.tables[0].rows[].samples] | add' once.json)" 43
}

test_a_build_id_that_perf_took_from_the_hosts_file_gives_no_names() {
	for name in listed-wrongly.data listed-wrongly-dwarf.data; do
		same "$(named_apps $name)" '[]'
		has "$(cat stderr)" 'app \(found, but not the build'
		lacks "$(cat stderr)" 'names are wrong'
		tracecat dump -i "$DATA/$name" --symfs "$DATA/symfs" >dumped
		has "$(cat dumped)" 'app\+0x'
		lacks "$(cat dumped)" 'alpha|main'
		same "$(sort dumped | grep cpu-clock | uniq -d)" ''
	done
}

test_return_probes_and_replays_refute_a_file_for_the_whole_result() {
	local mallocs=(delay -i "$DATA/heap.data" --symfs root -e probe_libc:malloc -e probe_libc:malloc__return)

	place "$DATA/symfs/lab/bin/leaky" root/lab/bin/leaky
	has "$(tracecat "${mallocs[@]}" --by 'sym(end.__probe_ret_ip)' --worst 1)" leak_config
	# The same build-id and symbols, over other code.
	objcopy -O binary -j .text root/lab/bin/leaky text
	tr '\350' '\220' <text >no-calls
	objcopy --update-section .text=no-calls root/lab/bin/leaky
	lacks "$(tracecat "${mallocs[@]}" --by 'sym(end.__probe_ret_ip)' --worst 1)" leak_config
	lacks "$(tracecat "${mallocs[@]}" --by 'caller(end.__probe_ret_ip)' --pairs -)" 'leak_config|churn'
}

test_a_pipe_a_device_or_a_huge_or_cut_file_in_place_of_a_program_is_passed_over() {
	mkdir -p root/lab/bin && mkfifo root/lab/bin/burn
	burn_is_not_named --symfs root
	ln -sf /dev/zero root/lab/bin/burn
	burn_is_not_named --symfs root
	rm root/lab/bin/burn && truncate -s 64G root/lab/bin/burn
	burn_is_not_named --symfs root
	rm root/lab/bin/burn && head -c 5000 "$burn" >root/lab/bin/burn
	burn_is_not_named --symfs root
}

test_the_build_id_cache_in_both_layouts() {
	place "$burn" "new/.build-id/${burn_id:0:2}/${burn_id:2}/elf"
	place "$burn" "old/.build-id/${burn_id:0:2}/${burn_id:2}"
	place "$DATA/kallsyms" "new/.build-id/${kernel_id:0:2}/${kernel_id:2}/kallsyms"
	burn_is_named --buildid-dir new
	burn_is_named --buildid-dir old
	mkdir home && mv new home/.debug
	HOME=$PWD/home burn_is_named
	same "$(HOME=$PWD/home sleeps -i "$DATA/offcpu.data")" \
		"$(sleeps -i "$DATA/offcpu.data" --kallsyms "$DATA/kallsyms")"
}

test_files_beside_the_recording() {
	cp "$DATA/cpu.data" "$DATA/offcpu.data" .
	place "$burn" cpu.data.symfs/lab/bin/burn
	same "$(samples checksum -i cpu.data)" 26
	same "$(sleeps -i offcpu.data)" 0
	cp "$DATA/kallsyms" offcpu.data.kallsyms
	same "$(sleeps -i offcpu.data)" 848
	sed -i 's/^ffffffff8/ffffffff9/' offcpu.data.kallsyms
	same "$(sleeps -i offcpu.data)" 0
}

test_rotated_parts_share_the_files_beside_them() {
	cp "$DATA/cpu.data" run.2027010214174179
	place "$burn" run.symfs/lab/bin/burn
	same "$(samples checksum -i run.2027010214174179)" 26
}

test_a_site_is_never_the_mark_of_truncation() {
	local by
	for by in 'outside(_stack, "*")' 'outside(_stack, "!(*truncated*)")' 'user_site(_stack)'; do
		same "$(query '[.tables[0].rows[] | select(.stack[-1] == "[truncated]") | .site == .stack[-2]] | unique' \
			flame -i "$DATA/cpu-dwarf.data" --by "site=$by")" '[true]'
	done
}

test_separate_debug_files() {
	mkdir -p root/lab/bin
	objcopy --only-keep-debug "$burn" burn.debug
	objcopy --strip-all --add-gnu-debuglink=burn.debug "$burn" root/lab/bin/burn
	burn_is_not_named --symfs root
	has "$(query '.warnings[]' flame -i "$DATA/cpu.data" --symfs root)" 'burn \(stripped'

	objcopy --only-keep-debug "$DATA/symfs/lab/bin/burn-nofp" root/lab/bin/burn.debug
	burn_is_not_named --symfs root
	cp burn.debug root/lab/bin/
	has "$(top_stack -i "$DATA/cpu.data" --symfs root)" '^mix < app::Engine::simulate'

	rm root/lab/bin/burn.debug
	place burn.debug "root/usr/lib/debug/.build-id/${burn_id:0:2}/${burn_id:2}.debug"
	burn_is_named --symfs root
	rm root/lab/bin/burn
	burn_is_named --symfs root
}

test_packed_debug_sections_give_the_same_frames_on_any_number_of_threads() {
	local options jobs
	mkdir -p root/lab/bin
	objcopy --only-keep-debug --compress-debug-sections=zlib "$burn" root/lab/bin/burn.debug
	objcopy --strip-all --add-gnu-debuglink=root/lab/bin/burn.debug "$burn" root/lab/bin/burn
	for options in --lines --json; do
		for jobs in 1 2 16; do
			same "$(query '.tables[].rows' flame -i "$DATA/cpu.data" --symfs root $options --jobs $jobs)" \
				"$(query '.tables[].rows' flame -i "$DATA/cpu.data" --symfs "$DATA/symfs" $options)"
		done
	done
	has "$(top_stack -i "$DATA/cpu.data" --symfs root --lines)" '^mix \(burn.cc:'
}

test_symbols_that_are_compressed_into_a_stripped_file() {
	mkdir -p root/lab/bin
	objcopy --only-keep-debug "$burn" mini && objcopy --strip-debug mini && xz mini
	objcopy --strip-all --add-section .gnu_debugdata=mini.xz "$burn" root/lab/bin/burn
	burn_is_named --symfs root
}

test_debuginfod_only_on_request() {
	place "$burn" "server/buildid/$burn_id/executable"
	refuses 2 DEBUGINFOD_URLS flame -i "$DATA/cpu.data" --debuginfod
	export DEBUGINFOD_URLS=file://$PWD/server DEBUGINFOD_CACHE_PATH=$PWD/cache
	burn_is_not_named
	[[ ! -e cache ]] || fail 'debuginfod was used unasked'
	if PATH=$PATH:/sbin ldconfig -p | grep libdebuginfod.so.1; then
		burn_is_named --debuginfod
	else
		refuses 1 libdebuginfod flame -i "$DATA/cpu.data" --debuginfod
	fi
}

test_kallsyms_from_another_boot_or_as_it_was_saved() {
	sed 's/^ffffffff8/ffffffff9/' "$DATA/kallsyms" >moved
	{ printf '\xef\xbb\xbf' && sed 's/$/\r/' "$DATA/kallsyms"; } >windows
	gzip <"$DATA/kallsyms" >packed
	tac "$DATA/kallsyms" >unsorted
	for file in "$DATA/kallsyms" moved windows packed unsorted; do
		same "$(sleeps -i "$DATA/offcpu.data" --kallsyms "$file")" 848
	done
	has "$(query '.warnings[]' flame -i "$DATA/offcpu.data" --kallsyms moved)" 'another boot'
	lacks "$(query '.warnings[]' flame -i "$DATA/offcpu.data" --kallsyms packed)" 'another boot'
}

test_kallsyms_that_cannot_be_right_is_not_used() {
	sed 's/^ffffffff83601d32 T _etext/ffffffff83602d32 T _etext/' "$DATA/kallsyms" >other
	sed 's/^[0-9a-f]*/0000000000000000/' "$DATA/kallsyms" >hidden
	same "$(sleeps -i "$DATA/offcpu.data" --kallsyms other)" 0
	has "$(query '.warnings[]' flame -i "$DATA/offcpu.data" --kallsyms other)" 'another size'
	has "$(query '.warnings[]' flame -i "$DATA/offcpu.data" --kallsyms hidden)" 'as root'
	has "$(query '.warnings[]' flame -i "$DATA/offcpu.data" --vmlinux "$burn")" 'its build-id'
}

# shifted DISTANCE: the kallsyms with its base and size, but with its functions moved.
shifted() {
	local address rest
	while read -r address rest; do
		[[ $rest == ?' '@(_text|_stext|_etext) ]] || address=$((0x$address + $1))
		[[ $address == -* ]] && printf '%x %s\n' "$address" "$rest" || echo "$address $rest"
	done <"$DATA/kallsyms"
}

test_kallsyms_with_the_recorded_base_and_moved_functions_is_not_used() {
	local distance names='[.tables[0].rows[].stack[] | select(test("0x|truncated") | not)]'

	cp "$DATA/offcpu.data" .
	for distance in 512 -4096; do
		shifted $distance >moved
		same "$(query "$names" flame -i offcpu.data --kallsyms moved)" '[]'
		has "$(query '.warnings[]' flame -i offcpu.data --kallsyms moved)" 'its functions are not where'
	done
	mv moved offcpu.data.kallsyms
	same "$(query "$names" flame -i offcpu.data)" '[]'
}

test_named_files_must_exist() {
	refuses 1 '--kallsyms none: No such file' flame -i "$DATA/cpu.data" --kallsyms none
	refuses 1 '--symfs .*Not a directory' flame -i "$DATA/cpu.data" --symfs "$DATA/kallsyms"
	refuses 1 'not an ELF file' flame -i "$DATA/cpu.data" --vmlinux "$DATA/kallsyms"
}

test_jit_code() {
	has "$(top_stack -i "$DATA/jit.data" --symfs "$DATA/symfs")" '^LazyCompile:\*hot app.js:10 < '
	has "$(query '.warnings[]' flame -i "$DATA/jit.data")" 'JIT code of pid 177'
}

test_a_jit_map_under_the_pid_of_a_namespace_is_known_by_its_addresses() {
	place "$DATA/symfs/tmp/perf-177.map" root/tmp/perf-7.map
	echo '1000 100 elsewhere' >root/tmp/perf-8.map
	has "$(top_stack -i "$DATA/jit.data" --symfs root)" '^LazyCompile:\*hot app.js:10 < '
	cp root/tmp/perf-{7,9}.map
	has "$(top_stack -i "$DATA/jit.data" --symfs root)" '^0x'
}

test_a_task_lives_on_after_a_setuid_exec() {
	same "$(query '.tables[] | select(.name == "syscalls-blocked") | .rows | map([.syscall, .tid, (.blocked_ns / 1e6 | round)])' \
		syscalls -i "$DATA/setuid-exec.data")" '[["flock",240,532]]'
}

test_a_setuid_exec_that_ends_the_recording_of_a_task_is_no_exit() {
	local data=(-i "$DATA/setuid-task.data")
	same "$(query '.tables[0].accounting | [.open_at_exit, .abandoned]' syscalls "${data[@]}")" '[1,1]'
	same "$(query '[.tables[0].rows[].at_exit] | add' pair -r fd "${data[@]}")" 0
	has "$(query '.tables[0].rows[].text' report "${data[@]}")" 'stopped recording process 184 as it ran a setuid'
	lacks "$(query '.warnings' syscalls -i "$DATA/setuid-exec.data")" 'stopped recording'
}

test_32_bit_tasks_have_their_own_system_calls() {
	same "$(query '[.tables[0].rows[] | select(.comm == "compat32") | [.syscall, .count]] | sort' \
		delay -r syscall --by comm,syscall -i "$DATA/syscall-32bit.data")" '[["close",3],["getpid",5]]'
}

test_flame_takes_one_event_unless_told() {
	local total='[.tables[0].rows[].samples] | add'

	same "$(query "$total" flame -i "$DATA/offcpu.data")" 2858
	has "$(query '.warnings[]' flame -i "$DATA/offcpu.data")" 'took sched:sched_switch, and left out'
	same "$(query "$total" flame -i "$DATA/offcpu.data" -e 'sched:*')" \
		"$(query .trace.samples info -i "$DATA/offcpu.data")"
}

test_flame_weights_and_splits() {
	local rows='.tables[0].rows'

	same "$(query "$rows | all(.weight == .samples * 1001001)" flame -i "$DATA/cpu.data")" true
	same "$(query "$rows | all(.weight == .samples * 3)" flame -i "$DATA/cpu.data" --weight 3)" true
	same "$(query "$rows | [(map(.cpu) | unique), all(.stack | length > 0)]" \
		flame -i "$DATA/offcpu.data" --by cpu)" '[[0,1,2,3],true]'
	refuses 2 'not a number' flame -i "$DATA/cpu.data" --weight comm
	refuses 1 nonsense flame -i "$DATA/cpu.data" --weight nonsense
}

test_mem_does_not_make_up_levels() {
	same "$(query '.tables[0].rows | map([.level, .result, .tlb_misses])' mem -i "$DATA/faults.data")" \
		'[["unknown","unknown",0]]'
	has "$(query '.tables[1].rows[].mapping' mem -i "$DATA/faults.data" --by mapping)" '^\[heap\]$'
	refuses 1 'perf mem record' mem -i "$DATA/cpu.data" -e cpu-clock
}

test_a_reused_jit_address_has_each_of_its_names() {
	place "$DATA/symfs/tmp/perf-177.map" root/tmp/perf-177.map
	echo '7f03ac676000 b LazyCompile:*hot app.js:10' >>root/tmp/perf-177.map
	has "$(top_stack -i "$DATA/jit.data" --symfs root)" '^LazyCompile:\*hot app.js:10 < '
	echo '7f03ac676000 20 later' >>root/tmp/perf-177.map
	has "$(top_stack -i "$DATA/jit.data" --symfs root)" '^later \[or LazyCompile:\*hot app.js:10\] < '
}
