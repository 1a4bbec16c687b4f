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
	same "$(jq -c '[.traceEvents[].cat // empty] | unique' t.json)" '["schedule"]'
	tracecat delay -i "$DATA/block-merges.data" --comm nobody --timeline t.json
	same "$(jq -c .traceEvents t.json)" '[]'
}

test_names_stay_text() {
	LC_ALL=C sed 's/victim/=a,"\x1b\xff/g' "$DATA/sched.data" >odd.data
	tracecat delay -i odd.data -r runq -k comm --pairs p.csv --timeline t.json >/dev/null
	same "$(grep -cF "runq,\"'=a,\"\"\\x1b\\xff\"," p.csv)" 775
	same "$(jq '[.traceEvents[] | select(.cat == "runq" and .name == "=a,\"\u001b\\xff")] | length' t.json)" 775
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
		same "$(jq -r "$NS"'.traceEvents | map(select(.cat and .cat != "schedule")) | group_by(.cat)[] |
			"\(.[0].cat) \(map(select(.ph != "e")) | length) \((map(.args.value) | add) // (map(
				if .ph == "X" then .dur elif .ph == "e" then .ts else -.ts end | ns) | add))"' t.json | sort)" \
			"$wanted"
		same "$(jq "$MISNESTED" t.json)" 0
	done
}

test_pairs_that_overlap_are_async_with_an_id_each() {
	tracecat delay -i "$DATA/block-merges.data" --timeline t.json >/dev/null
	same "$(jq -c '.traceEvents | map(select(.cat and .cat != "schedule")) | group_by(.id2.local) | map(map(.ph)) | unique' t.json)" '[["b","e"]]'
	tracecat delay -i "$DATA/sched.data" -e sched:sched_wakeup/key=pid/ -e sched:sched_switch/key=next_pid/ \
		--dup queue --timeline t.json >/dev/null
	same "$(jq -c '[.traceEvents[] | select(.cat != "schedule").ph] | unique' t.json)" '["M","b","e"]'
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

# The schedule's slices, each with the name of its track, and its times in nanoseconds.
SCHEDULE=$NS'def schedule: (.traceEvents | map(select(.name == "thread_name") | {key: "\(.tid)", value: .args.name}) | from_entries) as $names |
	.traceEvents | map(select(.cat == "schedule") | .track = ($names["\(.tid)"] | rtrimstr(" (schedule)")) | .ts |= ns | .dur |= ns);'

test_the_schedule_adds_up_to_the_totals_of_threads_and_cpus() {
	for recording in why-inversion why-quota why-pipeline; do
		tracecat why -i "$DATA/$recording.data" --json --timeline t.json >why.json
		same "$(jq "$MISNESTED" t.json)" 0
		for state in running runnable throttled; do
			same "$(jq "$SCHEDULE"'[schedule[] | select(.name == "'$state'").dur] | add // 0' t.json)" \
				"$(jq '[.tables[] | select(.name == "threads").rows[].'$state'_ns] | add' why.json)"
		done
		same "$(jq -c "$SCHEDULE"'schedule | map(select(.track | startswith("CPU ")) | select(.name != "unknown")) |
			group_by(.track) | map(map(.dur) | add)' t.json)" \
			"$(jq -c '.tables[] | select(.name == "cpus").rows | sort_by(.cpu) | map(.busy_ns)' why.json)"
	done
}

test_a_flow_leads_from_the_waker_to_the_wait_that_follows() {
	tracecat delay -i "$DATA/why-inversion.data" -r offcpu --timeline t.json >/dev/null
	jq "$SCHEDULE"'schedule | map(select(.bind_id)) | group_by(.bind_id) | map(sort_by(.ts))' t.json >flows.json
	same "$(jq -c 'map([.[0].flow_out, .[1].flow_in, .[1].ts - .[0].ts, .[1].name, length]) | unique' flows.json)" \
		'[[true,true,1,"runnable",2]]'
	same "$(jq 'all(.[0].args.tid as $tid | .[1].track | endswith(" \($tid)"))' flows.json)" true
	local janitor
	janitor=$(jq -r 'first(.[][0].track | select(startswith("janitor ")) | ltrimstr("janitor "))' flows.json)
	same "$(jq -c 'map(select(.[0].track | startswith("janitor ")) | .[1].ts) | sort' flows.json)" \
		"$(tracecat dump -i "$DATA/why-inversion.data" -e sched:sched_waking --tid "$janitor" --json | jq -sc 'map(.time_ns)')"
}

test_time_narrows_the_schedule() {
	tracecat delay -i "$DATA/why-inversion.data" -r runq --timeline all.json >/dev/null
	tracecat delay -i "$DATA/why-inversion.data" -r runq --time 16.5,16.6 --timeline t.json >/dev/null
	local slices='schedule | map(select(.name != "wakeup") | [.track, .name, .ts, .dur])'
	same "$(jq -c "$SCHEDULE$slices | sort" t.json)" \
		"$(jq -c "$SCHEDULE$slices | map(select(.[2] + .[3] > 16.5e9 and .[2] < 16.6e9)) | sort" all.json)"
}
