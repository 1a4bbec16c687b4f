# --pairs and --timeline.

# sums FILE COLUMN: "RECIPE COUNT TOTAL" for each recipe, from a CSV with no quoted commas before it.
sums() {
	awk -F, -v name="$2" 'NR == 1 { for (i = 1; i <= NF; i++) at[$i] = i; next }
		{ n[$at["recipe"]]++; sum[$at["recipe"]] += $at[name] }
		END { for (r in n) printf "%s %d %.0f\n", r, n[r], sum[r] }' "$1" | sort
}
TOTALS='.tables[] | select(.rows[0].count) | "\(.name) \([.rows[].count] | add) \([.rows[].total_ns] | add)"'
NS='def ns: . * 1000 | round;'
# How many complete events overlap another on their track without nesting in it.
MISNESTED=$NS'[[.traceEvents[] | select(.ph == "X") | {track: [.pid, .tid], from: (.ts | ns), to: ((.ts | ns) + (.dur | ns))}] |
	group_by(.track)[] | reduce sort_by(.from, -.to)[] as $e ({open: [], bad: 0};
		.open |= map(select(. > $e.from)) | .bad += (.open | map(select(. < $e.to)) | length) | .open += [$e.to]) |
	.bad] | add // 0'

test_pairs_add_up_to_the_tables() {
	for recording in sched irq block; do
		wanted=$(query "$TOTALS" delay -i "$DATA/$recording.data" --pairs pairs.csv | sort)
		same "$(sums pairs.csv value)" "$wanted"
	done
}

test_a_pair_has_its_times_subject_and_key() {
	tracecat delay -i "$DATA/sched.data" -r runq --comm victim --pairs - >pairs.csv
	same "$(head -n 1 pairs.csv)" recipe,by_comm,start_ns,end_ns,value,size,pid,tid,cpu,comm,key
	same "$(wc -l <pairs.csv)" 776
	has "$(cat pairs.csv)" '^runq,victim,[0-9]+,[0-9]+,38701283,,[0-9]+,([0-9]+),[0-3],victim,\1$'
	same "$(awk -F, 'NR > 1 && $4 - $3 != $5' pairs.csv)" ''
}

test_recordings_with_other_recipes_share_one_header() {
	wanted=$(query "$TOTALS" delay -i "$DATA/sched.data" -i "$DATA/block.data" --pairs pairs.csv | sort)
	has "$(head -n 1 pairs.csv)" '^recording,recipe,.*dev,op.*,start_ns'
	same "$(sums pairs.csv value)" "$wanted"
	same "$(awk -F, '{ print NF }' pairs.csv | sort -u | wc -l)" 1
}

test_exports_leave_the_tables_as_they_were() {
	for run in delay:irq syscalls:syscall-traps call-delay:calls; do
		set -- "${run%:*}" -i "$DATA/${run#*:}.data"
		same "$(query . "$@" --pairs p.csv --timeline t.json)" "$(query . "$@")"
	done
}

test_no_pairs_still_gives_whole_files() {
	tracecat delay -i "$DATA/sched.data" --comm nobody --pairs p.csv --timeline t.json
	same "$(wc -l <p.csv)" 1
	same "$(jq -c .traceEvents t.json)" '[]'
}

test_names_stay_text() {
	LC_ALL=C sed 's/victim/=a,"\x1b\xff/g' "$DATA/sched.data" >odd.data
	tracecat delay -i odd.data -r runq -k comm --pairs p.csv --timeline t.json >/dev/null
	same "$(grep -cF "runq,\"'=a,\"\"\\x1b\\xff\"," p.csv)" 775
	same "$(jq '[.traceEvents[] | select(.name == "=a,\"\u001b\\xff")] | length' t.json)" 775
}

test_files_are_whole_and_never_over_an_input() {
	cp "$DATA/sched.data" in.data
	echo before | tee p.csv >t.json
	refuses 1 . delay -i in.data -r block --pairs p.csv --timeline t.json
	same "$(cat p.csv t.json)" $'before\nbefore'
	refuses 2 'will not write over' delay -i in.data --pairs in.data
	refuses 2 'will not write over' delay -i in.data --timeline ./in.data
	cmp in.data "$DATA/sched.data"
	refuses 2 'both write' delay -i in.data --pairs x --timeline x
	refuses 2 'share standard output' delay -i in.data --pairs - --json
	refuses 1 'No space left' delay -i in.data --pairs /dev/full
	same "$(ls -A | xargs)" 'in.data p.csv stderr stdout t.json'
}

test_the_timeline_has_every_pair_to_the_nanosecond() {
	for recording in sched irq block; do
		wanted=$(query "$TOTALS" delay -i "$DATA/$recording.data" --timeline t.json | sort)
		same "$(jq -r "$NS"'.traceEvents | map(select(.cat)) | group_by(.cat)[] |
			"\(.[0].cat) \(map(select(.ph != "e")) | length) \((map(.args.value) | add) // (map(
				if .ph == "X" then .dur elif .ph == "e" then .ts else -.ts end | ns) | add))"' t.json | sort)" \
			"$wanted"
		same "$(jq "$MISNESTED" t.json)" 0
	done
}

test_pairs_that_overlap_are_async_with_an_id_each() {
	tracecat delay -i "$DATA/block-merges.data" --timeline t.json >/dev/null
	same "$(jq -c '.traceEvents | map(select(.cat)) | group_by(.id2.local) | map(map(.ph)) | unique' t.json)" '[["b","e"]]'
	tracecat delay -i "$DATA/sched.data" -e sched:sched_wakeup/key=pid/ -e sched:sched_switch/key=next_pid/ \
		--dup queue --timeline t.json >/dev/null
	same "$(jq -c '[.traceEvents[].ph] | unique' t.json)" '["M","b","e"]'
}

test_calls_nest_on_named_threads() {
	tracecat call -i "$DATA/calls.data" --timeline t.json >/dev/null
	same "$(jq '[.traceEvents[] | select(.ph == "X" and .name == "handle")] | length' t.json)" 100
	same "$(jq "$MISNESTED" t.json)" 0
	same "$(jq -c '[.traceEvents[] | select(.ph == "M") | [.name, .args.name]] | sort' t.json)" \
		'[["process_name","calls"],["thread_name","calls (func)"],["thread_name","calls (func)"]]'
}

test_recordings_keep_their_own_tracks() {
	tracecat delay -i "$DATA/sched.data" -i "$DATA/offcpu.data" --timeline t.json >/dev/null
	same "$(jq "$MISNESTED" t.json)" 0
	same "$(jq -c '.traceEvents | (map(select(.ph == "X").tid) | unique) == (map(select(.name == "thread_name").tid) | sort)' t.json)" true
	same "$(jq '.otherData.recordings | length' t.json)" 2
}

test_a_caller_comes_before_a_callee_that_starts_with_it() {
	# Each entry opens two starts at one time; a process's exits then close both.
	tracecat delay -i "$DATA/syscalls.data" -e 'raw_syscalls:sys_enter/id == 80/,raw_syscalls:sys_enter/id == 80/alias=inner/' \
		-e raw_syscalls:sys_exit --dup stack --timeline t.json >/dev/null
	same "$(jq -c '.traceEvents | map(select(.ph == "X")) | group_by(.ts) | map(select(length == 2) | .[0].dur > .[1].dur) |
		[length > 50, all]' t.json)" '[true,true]'
	same "$(jq "$MISNESTED" t.json)" 0
}
