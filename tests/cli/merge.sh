# Saved results: reading them back, and adding them up.

save() { tracecat "${@:2}" --json >"$1" 2>stderr || fail "$(cat stderr)"; }
# merges_as_together RECORDING RECORDING RECORDING COMMAND...; the third may be empty.
merges_as_together() {
	local a=$DATA/$1.data b=$DATA/$2.data c=${3:+$DATA/$3.data}
	shift 3
	save a.json "$@" -i "$a" && save b.json "$@" -i "$b"
	save together.json "$@" -i "$a" -i "$b" ${c:+-i "$c"}
	[[ ! $c ]] || save c.json "$@" -i "$c"
	(($(jq '[.tables[].rows[]] | length' together.json))) || fail "$*: no rows"
	save again.json merge a.json
	cmp a.json again.json
	save forward.json merge a.json b.json ${c:+c.json}
	save backward.json merge ${c:+c.json} b.json a.json
	save part.json merge ${c:+c.json} a.json
	save grouped.json merge b.json part.json
	for merged in forward backward grouped; do
		diff together.json $merged.json >differences || fail "$*: $merged: $(cut -c1-300 differences | head)"
	done
}
# damaged JQ-FILTER MESSAGE
damaged() { jq "$1" "$DATA/format-1.json" >bad.json && refuses 1 "bad.json: .*$2" merge bad.json; }
HELD=(-e raw_syscalls:sys_enter/size=id/ -e raw_syscalls:sys_exit --by id)

test_latencies_merge_as_if_analysed_together() {
	merges_as_together sched offcpu perf-sched delay
	merges_as_together irq sched block delay
	merges_as_together syscalls syscall-traps futex-raw syscalls
	merges_as_together offcpu switch-events sched delay -r offcpu --by stack
}

test_observers_merge_as_if_analysed_together() {
	merges_as_together sched offcpu perf-sched delay -r runq --worst 3 --than 1ms --heatmap --interval 200ms
}

test_trees_and_profiles_merge_as_if_analysed_together() {
	merges_as_together syscalls syscall-traps futex-raw call -e raw_syscalls:sys_enter,raw_syscalls:sys_exit
	merges_as_together calls kcalls '' call-delay
	merges_as_together cpu jit buildid-mmap flame --symfs "$DATA/symfs"
}

test_resources_merge_as_if_analysed_together() {
	merges_as_together heap kmem heap-traps-dwarf pair
	merges_as_together heap pages heap-traps-dwarf kmemprof
	merges_as_together syscalls syscall-traps futex-raw pair "${HELD[@]}" --list
	merges_as_together syscalls syscall-traps futex-raw kmemprof "${HELD[@]}" --chart
}

test_a_peak_is_the_largest_of_any_one_recording() {
	save a.json kmemprof -i "$DATA/syscalls.data" "${HELD[@]}"
	save b.json kmemprof -i "$DATA/futex-raw.data" "${HELD[@]}"
	for peak in '.accounting.peak_bytes' '[.rows[].peak_bytes] | max'; do
		same "$(query ".tables[0] | $peak" merge a.json b.json)" \
			"$(jq -s "map(.tables[0] | $peak) | select(min > 0) | max" a.json b.json)"
	done
}

test_a_peak_keeps_its_own_time() {
	save a.json kmemprof -i "$DATA/syscalls.data" "${HELD[@]}"
	save b.json kmemprof -i "$DATA/futex-raw.data" "${HELD[@]}"
	jq '.tables[0].accounting += {peak_bytes: 9000, peak_time_ns: 5}' a.json >high.json
	for order in 'high.json b.json' 'b.json high.json'; do
		same "$(query '.tables[0].accounting | [.peak_bytes, .peak_time_ns]' merge $order)" '[9000,5]'
	done
}

# As the first release saved it: with no count of untimed calls, and no word of how it was made.
test_earlier_results_add_up_with_new_ones() {
	save new.json syscalls -i "$DATA/loss-elsewhere.data"
	tracecat syscalls -i "$DATA/syscalls.data" --json | jq 'del(.sources, .tables[]["selection", "rules", "lists_unfinished"]) |
		.tables[0] |= (.columns |= map(select(.name != "untimed") | del(.over)) | del(.rows[].untimed))' >old.json
	wanted=$(query '.tables[0].rows' syscalls -i "$DATA/syscalls.data" -i "$DATA/loss-elsewhere.data")
	same "$(query '.tables[0].rows' merge old.json new.json)" "$wanted"
	same "$(query '.tables[0].rows' merge -i new.json -i old.json)" "$wanted"
	same "$(query '.tables[0].rows[] | select(.syscall == "fsync").delta_count' diff old.json new.json)" 101
	save runq.json delay -i "$DATA/offcpu.data" -r runq
	same "$(query .trace.recordings merge "$DATA/format-1.json" runq.json)" 2
}

test_a_total_that_is_now_stored_adds_up_with_a_derived_one() {
	jq '.tables[0].columns[2] |= (.role = "sum" | del(.of)) | .tables[0].rows[].total_ns = 1' "$DATA/format-1.json" >stored.json
	same "$(query '.tables[0].rows[] | select(.comm == "victim").total_ns' merge "$DATA/format-1.json" stored.json)" 129520210
}

test_other_selections_and_rules_are_refused() {
	save all.json delay -i "$DATA/sched.data" -r runq
	for selection in '--comm victim' '-C 1' '-p 1-999' '--time 0%-50%' '--where cpu>0' --keep-lossy; do
		save some.json delay -i "$DATA/offcpu.data" -r runq $selection
		refuses 1 "with no selection, and the other with ${selection%% *}" merge all.json some.json
		same "$(query .trace.recordings merge all.json some.json --mixed)" 2
	done
	save a.json delay -i "$DATA/sched.data" -r runq --comm victim -p 1-500
	save b.json delay -i "$DATA/offcpu.data" -r runq -p 1-999 --comms victim
	same "$(query .trace.recordings merge a.json b.json)" 2
	jq 'del(.tables[].selection)' b.json >earlier.json
	refuses 1 'only one was made with a selection' merge all.json earlier.json
	{ printf '# Mine.\nquorum 2\nABOUT mine\n' && cat "$SOURCE/plugins/recipes/runq.recipe"; } >runq.recipe
	save copy.json delay -i "$DATA/offcpu.data" -r runq.recipe
	same "$(query .trace.recordings merge all.json copy.json)" 2
	echo 'cancel sched:sched_switch/key=prev_pid/' >>runq.recipe
	save edited.json delay -i "$DATA/offcpu.data" -r runq.recipe
	refuses 1 'one name, but other rules' merge all.json edited.json
	tr '\n' '\r' <runq.recipe >mac && mv mac runq.recipe
	save mac.json delay -i "$DATA/sched.data" -r runq.recipe
	same "$(query .trace.recordings merge edited.json mac.json)" 2
}

test_a_recording_counts_once() {
	save a.json delay -i "$DATA/sched.data" -r runq
	save both.json delay -i "$DATA/offcpu.data" -i "$DATA/sched.data" -r runq
	jq -S . a.json >copy.json
	refuses 2 'copy.json: .*count twice' merge a.json copy.json
	refuses 2 'count twice' merge a.json copy.json --mixed
	refuses 2 'count twice' merge both.json a.json
	cat "$DATA"/format-1.json{,} | refuses 2 'result 2: .*count twice' merge -
	save offcpu.json delay -i "$DATA/sched.data" -r offcpu
	same "$(query '[.tables[].name]' merge a.json offcpu.json)" '["offcpu","runq"]'
	save early.json delay -i "$DATA/sched.data" -r runq --time 0%-50%
	save late.json delay -i "$DATA/sched.data" -r runq --time 50%-100%
	same "$(query '.tables[0].rows' merge early.json late.json --mixed)" "$(jq -c '.tables[0].rows' a.json)"
}

test_format_1_can_always_be_read() {
	same "$(query '[.trace.recordings, .tables[0].name, (.tables[0].rows[] | select(.comm == "victim") |
		.count, .p99_ns, .max_ns)]' merge "$DATA/format-1.json")" '[1,"runq",775,114176,38701283]'
	same "$(query .tables merge "$DATA/format-1.json")" "$(jq -c .tables "$DATA/format-1.json")"
}

test_files_as_people_save_them() {
	local clean=$DATA/format-1.json
	{ printf '\xef\xbb\xbf' && sed 's/$/\r/' "$clean"; } >windows.json
	jq -S . "$clean" >sorted.json
	jq -ca . "$clean" >compact.json
	jq -s . "$clean" >array.json
	jq 'walk(if type == "object" then to_entries | reverse | from_entries else . end)' "$clean" >reversed.json
	jq '.later = 1 | .tables[0].later = [] | .tables[0].rows |= map(del(.p99_ns))' "$clean" >edited.json
	sed 's/"limit":0/"limit":0.0e0/' "$clean" >real.json
	for file in windows sorted compact array edited real reversed; do
		same "$(query . merge $file.json)" "$(query . merge "$clean")"
	done
	sed 's/"span_ns":/&1/' windows.json >other.json
	jq '.[0].trace.samples += 1' array.json >third.json
	same "$(cat windows.json other.json third.json | query .trace.recordings merge -)" 3
}

test_odd_names_come_back_as_they_were() {
	jq '.tables[0].rows[0].comm = "a\\xff\\x5cx80\"\n\u001b[31m é]]}\\"' "$DATA/format-1.json" >odd.json
	same "$(query '.tables[0].rows[0].comm' merge odd.json)" "$(jq -r '.tables[0].rows[0].comm' odd.json)"
	lacks "$(tracecat merge odd.json)" $'\e'
}

test_what_cannot_be_added_up_is_refused() {
	local run=(-i "$DATA/syscalls.data") pair=(-e raw_syscalls:sys_enter -e raw_syscalls:sys_exit)
	save plain.json delay "${run[@]}"
	save by.json delay "${run[@]}" --by comm
	save value.json delay "${run[@]}" --value 'end.time - start.time + 1ms'
	save other.json syscalls "${run[@]}"
	refuses 1 "by.json: .*'syscall' where the other has 'comm'" merge plain.json by.json
	refuses 1 'default options, and the other with --value' merge plain.json value.json
	refuses 1 "'syscalls' cannot be added to one of 'delay'" merge plain.json other.json
	save in.json delay "${run[@]}" "${pair[@]}" --by comm
	save out.json delay "${run[@]}" "${pair[@]:2}" "${pair[@]:0:2}" --by comm
	refuses 1 'made with -e raw_syscalls:sys_enter' merge in.json out.json
	save over1.json delay "${run[@]}" --than 1ms
	save over2.json delay "${run[@]}" --than 2ms
	refuses 1 'made with --than 1ms' merge over1.json over2.json
	save cpu.json flame -i "$DATA/cpu.data"
	save faults.json flame -i "$DATA/faults.data"
	refuses 1 'made with cpu-clock, and the other with page-faults' merge cpu.json faults.json
	save change.json diff plain.json "$DATA/futex-raw.data"
	cp change.json change2.json
	refuses 1 'differences cannot be added up' merge change.json change2.json
}

test_other_steps_are_never_mixed() {
	local run=(kmemprof -i "$DATA/syscalls.data" "${HELD[@]}")
	save fine.json "${run[@]}" --interval 100ms
	save coarse.json "${run[@]}" --interval 200ms
	refuses 1 'made with .*--interval 100ms' merge fine.json coarse.json
	save fine.json delay "${run[@]:1:2}" --interval 100ms
	save coarse.json delay -i "$DATA/futex-raw.data" --interval 200ms
	same "$(query '[.tables[] | select(.name == "syscall-intervals").accounting.step_ns]' merge coarse.json fine.json)" \
		'[100000000,200000000]'
	save a.json "${run[@]}" --chart
	save b.json kmemprof -i "$DATA/futex-raw.data" "${HELD[@]}" --chart
	same "$(query '[.tables[] | select(.view == "series")] | length' merge a.json b.json)" 2
}

test_other_files_are_named_for_what_they_are() {
	: >empty.json
	head -c 2000 "$DATA/format-1.json" >cut.json
	gzip <"$DATA/format-1.json" >packed.json
	iconv -t UTF-16 "$DATA/format-1.json" >wide.json
	tracecat merge "$DATA/format-1.json" >text.json
	sed '3s/:/;/' "$DATA/format-1.json" >typo.json
	echo '{"traceEvents": []}' >foreign.json
	{ echo '{' && head -c 65M /dev/zero | tr '\0' ' '; } >huge.json
	refuses 1 'empty.json: it is empty' merge "$DATA/format-1.json" empty.json
	refuses 1 'cut short' merge cut.json
	refuses 1 'zcat' merge packed.json
	refuses 1 'UTF-16' merge wide.json
	refuses 1 'not JSON' merge text.json
	refuses 1 'line 3: the JSON is damaged' merge typo.json
	refuses 1 'not a result of tracecat' merge foreign.json
	refuses 1 'outside its rows, can have at most 64 MiB' merge huge.json
	refuses 1 'is a recording' merge "$DATA/sched.data"
	refuses 1 'absent.json: No such file' merge absent.json
	refuses 1 'Is a directory' merge .
	refuses 1 'standard input: it is empty' merge -
	refuses 2 'merge needs results' merge
}

test_damage_is_located() {
	local row='.tables[0].rows[1]'
	damaged '.format = 2' 'format 2, from a later release'
	damaged 'del(.trace)' '"trace": it is missing'
	damaged '.trace.samples = -1' '"samples" cannot be -1'
	damaged "$row.comm = 5" 'table 1: row 2: "comm": a string is needed'
	damaged "$row.comm = \"a\\u0000b\"" NUL
	damaged "$row.histogram.total = 1.5" 'not an exact whole number'
	damaged "$row.histogram.total = 1e19" 'not an exact whole number|too large'
	damaged "$row.histogram.total = 1" 'total does not fit'
	damaged "$row.histogram.buckets[1] = -4" 'cannot hold -4'
	damaged "$row.histogram.buckets[2] = 9999" 'do not rise'
	damaged "$row.histogram.buckets |= .[:-1]" '"buckets": it is missing'
	damaged '.tables[0].columns[1].kind = "colour"' "know the kind 'colour'"
	damaged '.tables[0].columns[1].of = "comm"' 'nothing to be derived from'
	damaged '.tables[0].columns |= . + .' "another named 'comm'"
	damaged 'del(.tables[0].accounting.paired)' '"paired" in "accounting": it is missing'
}

test_a_typo_among_the_rows_is_found_on_its_line() {
	local clean=$DATA/format-1.json line
	line=$(grep -n -m1 '{"comm":"victim"' "$clean" | cut -d: -f1)
	for typo in 's/victim"/victim/' 's/"buckets":\[/"buckets":/' 's/"buckets":/&[/' 's/:/;/' 's/}}/}} 1/'; do
		sed "$line$typo" "$clean" >typo.json
		refuses 1 "line $line: the JSON is damaged" merge typo.json
	done
	head -n "$line" "$clean" | refuses 1 'cut short' merge -
	jq -s . "$clean" | head -n -1 | refuses 1 'cut short' merge -
}

test_a_result_has_no_largest_size() {
	local clean=$DATA/format-1.json
	jq -c '.tables[0].rows[0] | .later = "x" * 1000000' "$clean" >row
	jq -c '.tables[0].rows = ["\n"]' "$clean" | sed 's/"\\n"/\n/' >ends
	same "$({ head -1 ends && for _ in {1..299}; do cat row && echo ,; done && cat row && tail -1 ends; } |
		query '.tables[0].rows[].count' merge -)" "$(jq '.count * 300' row)"
}

test_inputs_are_safe_and_count_once() {
	cp "$DATA/format-1.json" a.json && ln a.json b.json
	refuses 2 'it is an input' merge a.json -o b.json
	refuses 2 'count twice' merge a.json b.json
	cmp a.json "$DATA/format-1.json"
}

test_fan_out_with_gnu_parallel() {
	local hosts=("$DATA"/{sched,offcpu,perf-sched}.data)
	parallel --will-cite --halt now,fail=1 tracecat delay -r runq -i {} --json ::: "${hosts[@]}" |
		tracecat merge - --json >fleet.json
	save together.json delay -r runq "${hosts[@]/#/-i}"
	cmp fleet.json together.json
}

test_a_saved_stack_keeps_its_kernel_frames() {
	tracecat delay -i "$DATA/offcpu.data" -r offcpu --by stack --kallsyms "$DATA/kallsyms" -o saved.json --flame direct.svg
	tracecat merge saved.json --flame saved.svg >text
	has "$(cat saved.svg)" 'Blue is the kernel'
	cmp direct.svg saved.svg
}
