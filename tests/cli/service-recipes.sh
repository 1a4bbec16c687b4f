# The workloads are described in tests/data/README.md.
findings() { query '.tables[0].rows[].text' report -i "$DATA/$1"; }
names() { query '[.tables[].name] | join(" ")' "$@"; }

test_turns_from_either_kind_of_event() {
	for file in event-loop.data event-loop-raw.data; do
		same "$(query '[.tables[0].rows[] | "\(.comm) \(.count) \(.max_ns / 1e7 | floor)"] | join(", ")' \
			delay -i "$DATA/$file" -r event-loop)" 'worker 2 20, nested 39 12, busy 39 8, stuck 30 0'
	done
}

test_only_real_loops_are_findings() {
	local found
	found=$(findings event-loop-raw.data)
	has "$found" 'Possibly hung: stuck had been in its event loop'
	has "$found" 'nested lost 120 ms in its event loop'
	lacks "$found" ': (worker|once) '
}

test_event_loop_keeps_quiet_unless_asked_or_telling() {
	lacks "$(names delay -i "$DATA/event-loop-raw.data")" event-loop
	has "$(names report -i "$DATA/event-loop-raw.data")" event-loop
	lacks "$(tracecat report -i "$DATA/event-loop-raw.data" --comm worker,once 2>&1)" '^ *(- |tracecat: )?event-loop[:( ]'
}

test_connects_and_their_retransmissions() {
	same "$(query '[.tables[0].rows[] | "\(.comm) \(.dport) \(.result) \(.retransmits) \(.count)"] | sort | join(", ")' \
		delay -i "$DATA/connects.data" -r tcp --by comm,dport,result,retransmits)" \
		'nc 7000 connected 0 1, nc 7000 connected 2 1, nc 7001 failed 0 1, wget 8080 connected 0 2'
	has "$(findings connects.data)" 'nc lost 2.04 s .*dport=7000 .*: its SYN was retransmitted twice'
}

test_requests_belong_to_those_who_asked() {
	for recipe in block block-queue; do
		same "$(query '[.tables[0].rows[] | "\(.comm) \(.tid) \(.count)"] | sort | join(", ")' \
			delay -i "$DATA/block-askers.data" -r $recipe --by comm,tid --where 'op != "flush"')" \
			'dd 193 20, dd 194 20, dd 196 3, stage 195 20'
	done
}

test_major_faults_by_mapping() {
	same "$(query '.tables[0] | [.accounting.paired, (.rows[] | select(.kind == "major") | .mapping, .count)]' \
		delay -i "$DATA/fault-times.data")" '[149,"/dev/vda",20]'
}
