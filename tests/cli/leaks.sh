# pair and kmemprof on real recordings of programs whose leaks are known.

NAMES=(--symfs "$DATA/symfs" --kallsyms "$DATA/kallsyms")
# left FIELDS FILE [OPTION...]: those fields of each row that has something outstanding.
left() {
	query "[.tables[0].rows[] | select(.count > 0) | [$1] | join(\" \")] | join(\"|\")" \
		pair -i "$DATA/$2" "${NAMES[@]}" "${@:3}"
}
sorted() { tr '|' '\n' <<<"$1" | grep -v '\.so\.' | LC_ALL=C sort | paste -sd'|'; }

test_the_first_screen_names_the_heap_leaks() {
	local screen
	screen=$(COLUMNS=80 tracecat pair -i "$DATA/heap.data" "${NAMES[@]}" 2>/dev/null | sed -n 1,12p)
	has "$screen" 'grow_buffer +growing +640 KiB +10 '
	has "$screen" 'leak_config +growing +400 KiB +100 '
	has "$screen" 'leak_session +growing +23.4 KiB +250 '
	has "$screen" 'child_work +held at exit +20.0 KiB +40 '
	has "$screen" 'produce +held at exit +1.25 KiB +10 '
}

test_a_site_with_nothing_left_is_in_json_only() {
	lacks "$(tracecat pair -i "$DATA/heap.data" "${NAMES[@]}" -n all 2>&1)" 'churn|more row|twice'
	same "$(query '.tables[0].rows[] | select(.site == "churn") | [.verdict, .count, .allocs]' \
		pair -i "$DATA/heap.data" "${NAMES[@]}")" '["released",0,1000]'
}

test_every_allocator_and_its_traps() {
	same "$(sorted "$(left .site,.count,.bytes heap-traps-dwarf.data)")" "$(sorted \
		"after_exec 13 312|grows_steadily 200 25600|hand_over 5 320|levels_off 20 10240|$(
		)malloc_zero 4 0|once_at_start 1 1000000|realloc_failing 1 200|realloc_moving 1 300000|$(
		)realloc_null 3 300|use_aligned_alloc 7 1792|use_calloc 5 350|use_memalign 8 384|$(
		)use_new 9 360|use_new_array 3 1200|use_posix_memalign 6 6000|use_reallocarray 2 1200|$(
		)use_valloc 2 10000")"
	has "$(left .site,.verdict heap-traps-dwarf.data)" \
		'^grows_steadily growing\|once_at_start held at exit\|.*levels_off levelled off'
	same "$(query '[.tables[1].rows[] | [.count, .allocation[0:2]]]' \
		pair -i "$DATA/heap-traps-dwarf.data" "${NAMES[@]}")" '[[1,["free_twice","main"]]]'
}

test_aligned_and_nothrow_operators_and_sized_frees() {
	local both='leak_aligned 12 1536|leak_aligned_nothrow 12 2304|leak_nothrow 12 864|leak_pvalloc 12 1200'
	same "$(sorted "$(left .site,.count,.bytes heap-overloads.data)")" "$both"
	same "$(sorted "$(left .site,.count,.bytes heap-jemalloc.data)")" \
		"$(sorted "$both|leak_mallocx 12 3600|leak_rallocx 12 60000")"
	lacks "$(cat stderr)" 'twice|left out'
}

test_glibcs_own_repeat_of_a_free_is_no_double_free() {
	twice() { query '[.tables[] | select(.name == "heap-double-frees").rows[].count]' pair -i "$DATA/$1"; }
	same "$(twice one-thread.data) $(twice free-once.data) $(twice free-twice.data)" '[] [] [1]'
	tracecat pair -i "$DATA/free-once.data" --table heap-double-frees >stdout 2>stderr
}

test_results_from_before_a_verdict_was_added_merge_and_compare() {
	local old=$DATA/format-1-pair.json
	tracecat pair -i "$DATA/heap-jemalloc.data" "${NAMES[@]}" --by site -o new.json 2>stderr
	verdicts() { query '[.tables[0].rows[] | [.site, .verdict]] | sort' merge "$@"; }
	same "$(verdicts "$old" new.json)" "$(jq -cs '[.[].tables[0].rows[] | [.site, .verdict]] | sort' "$old" new.json)"
	same "$(verdicts new.json "$old")" "$(verdicts "$old" new.json)"
	has "$(tracecat diff "$old" new.json 2>stderr)" leak_rallocx
}

test_growth_that_a_teardown_frees_is_a_finding_and_bounded_caches_are_none() {
	findings() { query '[.tables[0].rows[].text | select(startswith("heap:"))] | join("|")' report -i "$DATA/$1" "${NAMES[@]}"; }
	has "$(findings growth.data)" '^heap: Steady growth at hoard .*300 released only as it exited, holding 117 KiB, and 6[0-9.]+ KiB more each second[^|]*\|heap: A growing leak at leak_random [^|]*$'
	same "$(findings growth-healthy.data)" ''
	same "$(query '[.tables[0].rows[].verdict] | unique' pair -i "$DATA/growth-healthy.data")" '["released"]'
}

test_a_flame_graph_weighs_what_was_held_at_the_moment() {
	for command in pair kmemprof; do
		tracecat $command -i "$DATA/growth.data" "${NAMES[@]}" --at peak --folded peak.txt >stdout 2>stderr
		has "$(cat peak.txt)" ';hoard 1[12][0-9]{4}$'
		tracecat $command -i "$DATA/growth.data" "${NAMES[@]}" --at 25%,75% --folded grew.txt >stdout 2>stderr
		has "$(cat grew.txt)" ';hoard [56][0-9]{4}$'
	done
}

test_descriptors_from_raw_calls() {
	same "$(sorted "$(left .call,.count fds-raw.data)")" 'dup 5|openat 30|socket 20'
}

test_raw_calls_without_stacks_need_no_kernel_symbols() {
	tracecat pair -r fd -i "$DATA/syscalls.data" >stdout 2>stderr
	has "$(cat stderr)" 'pipe2 \(2\)'
	lacks "$(cat stderr)" 'have no names'
}

test_descriptors_from_single_calls_with_paths() {
	same "$(query '[.tables[0].rows | group_by(.pid)[] | map(.count) | add]' \
		pair -i "$DATA/fd-traps-paths.data")" '[31,3]'
	lacks "$(cat stderr)" 'do not show'
	same "$(query '[.tables[1].rows[].path | select(. != "")] | join(" ")' \
		pair -i "$DATA/fd-traps-paths.data" --list)" \
		'/tmp/kept.log /tmp/kept.log /tmp/kept.log /dev/null /dev/full /dev/urandom'
}

test_kernel_objects_and_pages_of_hoarded_pipes() {
	has "$(left .site,.verdict,.count,.bytes kmem.data)" '^alloc_pipe_info growing 200 204800\|'
	has "$(left .site,.verdict,.count,.bytes pages.data)" '^pipe_write growing 200 819200\|'
	same "$(query '[.tables[].name]' pair -i "$DATA/kmem.data")" '["slab","slab-double-frees"]'
}

test_a_latency_recipe_lists_what_never_finished() {
	same "$(query '.tables[1].rows[] | select(.at_exit == "") | [.syscall, .comm]' \
		pair -i "$DATA/syscall-traps.data" -r syscall)" '["flock","systraps"]'
}

test_saved_results_add_up() {
	tracecat pair -i "$DATA/heap.data" "${NAMES[@]}" -o one.json 2>stderr
	tracecat pair -i "$DATA/heap-traps-dwarf.data" "${NAMES[@]}" -o two.json 2>stderr
	jq '.sources = ["0x1"]' one.json >again.json
	same "$(query '.tables[0].rows[0, 3] | [.site, .verdict, .count, .released_ppm]' \
		merge one.json two.json again.json | paste -s)" \
		$'["grow_buffer","growing",20,857142]\t["grows_steadily","growing",200,0]'
	lacks "$(tracecat merge one.json two.json -n all 2>&1)" churn
}

test_the_rows_parts_add_up_to_the_peak_and_the_chart_reaches_it() {
	same "$(query '.tables | [.[0].accounting.peak_bytes, ([.[0].rows[].peak_bytes] | add),
		([.[1].rows[].total] | max)]' kmemprof -i "$DATA/heap.data" --chart)" '[1153232,1153232,1153232]'
}

test_intervals_add_up_to_what_is_live() {
	same "$(query '[.tables[1].rows[].change_bytes] | add' kmemprof -i "$DATA/kmem.data" --interval 20ms)" 621048
}

test_stacks_weighed_by_leak_allocation_and_peak() {
	folded() { tracecat "$@" -i "$DATA/heap.data" "${NAMES[@]}" --folded - 2>stderr; }
	has "$(folded pair)" ';produce 1280$'
	has "$(folded kmemprof)" 'main;serve;churn 441500$'
	has "$(folded kmemprof --weigh peak_space)" ';produce 64000$'
	tracecat kmemprof -i "$DATA/heap.data" "${NAMES[@]}" --pprof heap.pb.gz --chart=live.svg >stdout 2>&1
	same "$(zcat heap.pb.gz | grep -aoE '(alloc|inuse|peak)_(objects|space)' | sort -u | paste -sd' ')" \
		'alloc_objects alloc_space inuse_objects inuse_space peak_space'
	has "$(cat live.svg)" '>leak_config<'
}

test_the_function_that_frame_pointers_skip_is_read_from_its_callers_code() {
	same "$(query '[.tables[0].rows[] | select(.count > 0 and .call != "openat") | [.site, .count]] | sort' \
		pair -r fd -i "$DATA/fds-fp.data" --symfs "$DATA/symfs")" '[["copy_fd",5],["make_socket",20]]'
}
