# Owners, wrappers, lifetimes and suppressions, on a program with one function for each case.

HEAP=(-i "$DATA/wrapped.data" --symfs "$DATA/symfs")
FD=(-i "$DATA/wrapped-fd.data" --symfs "$DATA/symfs")
# owners OPTION...: each owner in the program that has something left, with how many.
owners() {
	query '[.tables[0].rows | map(select(.count > 0 and (.owner | contains(".so.") | not))) |
		group_by(.owner)[] | "\(.[0].owner) \(map(.count) | add)"] | join("|")' pair "$@"
}
ALL='alloc_session 40|grab 20|leak_checked 20|leak_containers 80|leak_header 20|leak_pooled 20|log_request 60'

test_wrappers_and_containers_own_nothing_but_constructors_do() {
	same "$(owners "${HEAP[@]}")" "$ALL"
	same "$(owners "${HEAP[@]}" --no-inline)" "$ALL"
	has "$(owners "${HEAP[@]}" --lines)" 'leak_header \(wrapped.cc:[0-9]+\) 20'
}

test_the_caller_that_frame_pointers_skip_is_the_owner() {
	has "$(owners -i "$DATA/new-fp.data" --symfs "$DATA/symfs")" '^leak_aligned 20\|leak_large 20\|leak_small 20$'
}

test_the_expression_agrees_with_the_column() {
	same "$(owners "${HEAP[@]}" --by owner)" "$ALL"
	same "$(owners "${HEAP[@]}" --where 'owner == "leak_header"')" 'leak_header 20'
	same "$(owners "${HEAP[@]}" --where 'stack ~ "leak_h*"')" 'leak_header 20'
	same "$(query '.tables[0].rows[] | select(.owner == "use_body") | .count' \
		delay "${HEAP[@]}" -r heap --by owner --wrapper obtain)" 20
}

test_the_user_adds_wrappers() {
	has "$(owners "${HEAP[@]}" --wrapper 'gra?' --wrapper alloc_session)" \
		'^leak_checked 20\|leak_containers 80\|leak_grabbed 20\|.*login 20\|relogin 20$'
}

test_text_has_a_row_for_each_owner_with_its_frames() {
	local screen
	screen=$(COLUMNS=120 tracecat pair "${HEAP[@]}" -n all 2>/dev/null)
	same "$(grep -cE '^ +[0-9]+ +leak_containers ' <<<"$screen")" 1
	has "$screen" 'leak_containers +growing .* 80 '
	has "$(grep -A3 -E '^ +[0-9]+ +leak_pooled ' <<<"$screen" | tr -s ' \n' ' ')" \
		'pool_try_alloc pool_alloc leak_pooled'
	has "$(COLUMNS=120 tracecat kmemprof "${HEAP[@]}" --sort allocs -n 1 2>/dev/null)" 'leak_containers .* 80 '
}

test_the_kernels_owner_is_its_site() {
	same "$(query '.tables[0].rows[0].owner' pair -i "$DATA/kmem.data" --kallsyms "$DATA/kallsyms")" \
		alloc_pipe_info
	same "$(query '.tables[0].rows[0].owner' pair -i "$DATA/pages.data" --kallsyms "$DATA/kallsyms" \
		--by owner)" pipe_write
}

test_pipes_are_read_from_the_stack_and_the_rest_is_listed() {
	same "$(owners "${FD[@]}")" 'leak_pipe_end 20'
	same "$(query '[.tables[0].rows[].frees] | add' pair "${FD[@]}" --where 'call ~ "pipe*"')" 20
	same "$(query '[.tables[0].rows[] | [.owner, .call, .calls]]' pair "${FD[@]}" --table fd-unread)" \
		'[["leak_pair_unread","socketpair",20]]'
	same "$(query '[.tables[0].rows[] | [.owner, .call, .calls, .bytes]]' \
		pair "${HEAP[@]}" --table heap-unread)" '[["leak_aligned","posix_memalign",20,40000]]'
	lacks "$(query '[.tables[].name]' pair "${HEAP[@]}" --where 'owner == "grab"')" unread
}

test_where_selects_by_lifetime() {
	local sums='[.tables[0].rows | (map(.allocs) | add), (map(.frees) | add)]' long short
	long=$(query "$sums" kmemprof "${HEAP[@]}" --where 'lifetime >= 15ms')
	short=$(query "$sums" kmemprof "${HEAP[@]}" --where 'lifetime < 15ms')
	same "$long" '[281,0]'
	same "$(jq -nc "[$long, $short] | transpose | map(add)")" "$(query "$sums" kmemprof "${HEAP[@]}")"
	same "$(query '[.tables[0].rows[].count] | add' pair "${HEAP[@]}" --where 'lifetime > 200ms')" \
		"$(query '[.tables[0].rows[].count] | add' pair "${HEAP[@]}" --older-than 200ms)"
}

test_temporary_allocations_are_freed_before_the_next() {
	same "$(query '[.tables[0].rows[] | select(.temporary > 0) | "\(.owner) \(.temporary)"] | sort' \
		kmemprof "${HEAP[@]}" --temporary)" '["use_body 20","use_pooled 20","use_trailer 20"]'
}

test_suppressions_hide_by_function_file_and_binary_and_are_counted() {
	local hid='[.tables[] | select(.name == "heap-suppressed") | .rows[] | [.pattern, .count, .bytes, .allocs]]'
	printf '# known\r\n  leak:^obt*n$ \r\n\nleak:request\nleak:^equest\n' >first
	printf 'leak:bits/new_allocator.h' >second
	same "$(query "$hid" pair "${HEAP[@]}" --suppressions first)" \
		'[["request",60,660,60],["^obt*n$",20,480,60],["^equest",0,0,0]]'
	same "$(owners "${HEAP[@]}" --suppressions first --suppressions second)" \
		'alloc_session 40|grab 20|leak_checked 20|leak_containers 40|leak_pooled 20'
	has "$(tracecat pair "${HEAP[@]}" --suppressions first 2>&1 | tr -s ' \n' ' ')" '80 leftovers suppressed \(1.11 KiB\)'
	printf 'leak:files/wrapped$\nleak:libstdc++\n' >all
	same "$(owners "${HEAP[@]}" --suppressions all)" ''
	lacks "$(tracecat report "${HEAP[@]}" --suppressions all 2>&1)" 'growing leak'
}

test_a_bad_suppression_file_is_refused_with_its_line() {
	printf 'leak:a\nrace:b\n' >bad
	printf 'leak:\n' >empty
	for case in 'bad:2: expected leak:PATTERN' 'empty:1: the pattern is empty' 'absent: No such file'; do
		if tracecat pair "${HEAP[@]}" --suppressions "${case%%:*}" 2>stderr; then fail "took $case"; fi
		has "$(cat stderr)" "$case"
	done
}

test_findings_name_the_owner_once_with_the_way_to_it() {
	local texts
	texts=$(query '.tables[] | select(.name == "findings") | .rows[].text' report "${HEAP[@]}")
	same "$(grep -c 'leak at leak_containers' <<<"$texts")" 1
	has "$texts" 'leak at leak_pooled .*through pool_try_alloc < pool_alloc'
	lacks "$texts" 'leak at (obtain|xmalloc|strdup|std::)|malloc.* took'
	has "$texts" 'Also growing: .*leak_header'
}

test_a_stack_that_ends_before_its_owner_gets_a_note() {
	has "$(tracecat report "${HEAP[@]}" 2>&1)" 'before their owner'
	lacks "$(tracecat report "${HEAP[@]}" --where 'stack ~ "main"' 2>&1)" 'before their owner'
}
