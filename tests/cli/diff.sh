# tracecat diff.

OLD=$DATA/sched.data NEW=$DATA/offcpu.data
row() { echo ".tables[0].rows[] | select(.comm == \"$1\")"; }
# A saved result with one row for each NAME:COUNT:NS, whose values are all NS, below 128.
result() {
	jq --args '.tables |= .[:1] | .tables[0].rows = ($ARGS.positional | map(split(":") |
		(.[1:] | map(tonumber)) as [$n, $ns] |
		{comm: .[0], histogram: {total: ($n * $ns), min: $ns, max: $ns, buckets: [$ns, $n]}}))' \
		"$@" <"$DATA/format-1.json"
}

test_changes_largest_first_with_new_and_gone_rows() {
	result same:400:50 slower:400:10 fewer:1000:20 gone:10:7 >old.json
	result same:400:50 slower:400:25 fewer:500:20 fresh:30:100 >new.json
	same "$(query '.tables[0].rows[] | [.comm, .status, .delta_count, .delta_total_ns, .delta_p99_ns,
		.change_p99_ppm] | join(" ")' diff old.json new.json)" 'fewer  -500 -10000 0 0
slower  0 6000 15 1500000
fresh new 30 3000 0 0
gone gone -10 -70 0 0
same  0 0 0 0'
	has "$(tracecat diff old.json new.json)" 'slower .*\+6.00 us .*\+15 ns'
	has "$(tracecat diff old.json new.json)" '1 new row, 1 row gone'
	has "$(tracecat diff old.json new.json --csv)" '^comm,status,old_count,new_count,delta_count,change_count_ppm,'
}

test_too_few_samples_are_marked() {
	result a:2:9 b:4:9 c:5:9 d:298:9 e:299:9 >old.json
	result a:3:9 b:900:9 c:900:9 d:900:9 e:900:9 f:5:9 g:6:9 >new.json
	same "$(query '.tables[0].rows | sort_by(.comm) | map(.too_few)' diff old.json new.json)" \
		'["count","p50","p99","p99","","count",""]'
}

test_few_samples_do_not_excuse_a_plain_change() {
	result all:250:1 few:5:1 fewer:3:1 faster:20:100 outlier:250:10 tail:250:10 >old.json
	result all:250:100 few:5:100 fewer:3:100 faster:900:1 outlier:247:11 outlier:3:100 tail:230:10 tail:20:100 >new.json
	same "$(query '.tables[0].rows | sort_by(.comm) | map(.comm + ":" + .too_few) | join(" ")' diff old.json new.json)" \
		'all: faster: few: fewer:p50 outlier:p99 tail:'
}

test_the_sides_may_be_given_with_i() {
	same "$(query . diff -i "$OLD" -i "$NEW")" "$(query . diff "$OLD" "$NEW")"
	refuses 2 'before every file' diff "$OLD" -i "$NEW"
}

test_other_selections_and_the_same_result_are_refused() {
	tracecat delay -i "$OLD" -r runq --comm victim -o victim.json
	refuses 1 'made with --comm victim, and the other with no selection' diff victim.json "$NEW"
	same "$(query '.tables[0].rows | length' diff victim.json "$NEW" --comm victim)" 1
	has "$(tracecat diff victim.json "$NEW" --mixed)" 'spinner +new'
	jq . victim.json >copy.json
	refuses 2 'the same result' diff victim.json copy.json
	has "$(query .warnings diff "$OLD" "$OLD")" 'the same recording is behind both'
	tracecat delay -i "$OLD" -r runq -p 1-190 -o ids.json
	same "$(query .command diff ids.json "$NEW" -p 1-999)" diff
	refuses 1 'made with -p 1-190, and .* with -p 1-999' diff ids.json "$OLD" -p 1-999
}

test_recordings_saved_results_and_one_of_each_agree() {
	tracecat delay -i "$OLD" -o old.json && tracecat delay -i "$NEW" -o new.json
	wanted=$(query .tables diff "$OLD" "$NEW")
	same "$(query .tables diff old.json new.json)" "$wanted"
	same "$(query .tables diff old.json "$NEW")" "$wanted"
	same "$(query .tables diff "$OLD" new.json)" "$wanted"
	same "$(query .tables diff <(cat old.json) - <new.json)" "$wanted"
	same "$(query "$(row victim) | [.old_p99_ns, .new_p99_ns, .delta_p99_ns]" diff "$OLD" "$NEW" -r runq)" \
		"$(jq -sc 'map(.tables[] | select(.name == "runq").rows[] | select(.comm == "victim").p99_ns) |
			. + [.[1] - .[0]]' old.json new.json)"
}

test_a_recording_does_not_differ_from_itself() {
	for with in delay:irq syscalls:syscalls call-delay:calls flame:cpu; do
		same "$(query '[.tables[].rows[] | to_entries[] | select(.key | test("^(delta|change)_|status")).value] |
			unique' diff --with "${with%:*}" "$DATA/${with#*:}.data"{,})" '[0,""]'
	done
}

test_other_analyses_and_their_options() {
	same "$(query '.tables[0].rows[] | select(.syscall == "chdir") | [.status, .delta_errors]' \
		diff "$DATA/futex-raw.data" "$DATA/syscalls.data" --with syscalls)" '["new",100]'
	same "$(query '[.tables[0].rows[].path | length] | max' \
		diff "$DATA"/calls.data{,} --fold-recursion --with=call)" 3
	same "$(query '.tables[0].rows | map(.cpu) | sort' diff "$OLD" "$NEW" -r runq --by cpu)" '[0,1,2,3]'
	tracecat syscalls -i "$DATA/syscalls.data" -o saved.json
	same "$(query '.tables[0].name' diff saved.json "$DATA/futex-raw.data")" syscalls
}

test_ids_are_left_out_unless_asked_for() {
	tracecat delay -i "$OLD" -r runq --by tid,comm -o old.json
	jq '.tables[0].rows[].tid += 100000' old.json >new.json
	same "$(query '.tables[0] | [.accounting.rows_new, (.rows[0] | has("tid"))]' diff old.json new.json)" '[0,false]'
	has "$(cat stderr)" 'added up over tid'
	same "$(query '.tables[0].rows | map(.status) | unique' diff old.json new.json --keep-ids)" '["gone","new"]'
	same "$(query '.tables[0].rows[0] | has("tid")' diff "$OLD" "$OLD" -r runq --by tid,comm)" true
}

test_stray_addresses_past_the_root_do_not_split_stacks() {
	tracecat flame -i "$DATA/cpu.data" --symfs "$DATA/symfs" -o old.json
	jq '.tables[0].rows[].stack |= if all(startswith("0x")) then . else . + ["0x7ffc1234"] end' old.json >new.json
	same "$(query '.tables[0].accounting.rows_new' diff old.json new.json)" 0
}

test_unequal_spans_are_noted() {
	jq '.trace.span_ns *= 2' "$DATA/format-1.json" >long.json
	has "$(query .warnings diff "$DATA/format-1.json" long.json)" 'spans 1.83 s and long.json spans 3.66 s'
	jq '.trace.span_ns += 1000' long.json >like.json
	lacks "$(query .warnings diff long.json like.json)" spans
}

test_the_flame_graph_is_coloured_by_the_change() {
	tracecat flame -i "$DATA/cpu.data" --symfs "$DATA/symfs" -o old.json
	jq '.tables[0].rows[0].weight *= 3' old.json >new.json
	root() { tracecat diff "$@" --flame - 2>stderr | grep -A1 '<title>all$' | tail -n 1; }
	has "$(root old.json new.json)" '^578 ms, 100%; was 275 ms.*fill="#f5'
	has "$(root new.json old.json)" '^275 ms, 100%; was 578 ms.*fill="#[0-9a-d].{3}f'
	jq '.trace.samples += 1' old.json >like.json
	has "$(root old.json like.json)" 'fill="#eeeeee"'
}

test_what_cannot_be_compared() {
	cp "$DATA/format-1.json" saved.json
	refuses 2 'needs OLD and NEW' diff "$OLD"
	refuses 2 "did you mean 'syscalls'" diff "$OLD" "$NEW" --with sycalls
	refuses 2 'applies to recordings' diff saved.json saved.json --comm victim
	refuses 2 'it is an input' diff saved.json "$NEW" -o saved.json
	refuses 2 'holds one profile' diff "$OLD" "$NEW" --folded out
	refuses 1 'no table in common' diff "$OLD" "$DATA/block.data"
	refuses 1 "'comm' where the other has 'cpu'" diff saved.json "$NEW" --by cpu
	refuses 1 "result of 'delay', not of 'pair'" diff saved.json "$NEW" --with pair
	refuses 1 'absent.data' diff "$OLD" absent.data
}

test_text_keeps_names_whole_in_80_columns() {
	has "$(COLUMNS=80 tracecat diff "$DATA/sched.data" "$DATA/offcpu.data" -r runq)" '^  sched-messaging +gone .* -4.88 s'
}
