# dump, on real recordings.
sched=(-i "$DATA/sched.data")

test_every_sample_comes_once_and_in_order() {
	tracecat dump "${sched[@]}" --json >lines
	same "$(wc -l <lines)" 6073
	grep -o '^{"time_ns":[0-9]*' lines | cut -d: -f2 | sort -nc
	same "$(tracecat dump "${sched[@]}" -e 'sched_switch/cpu < 2/' -e 'sched_switch/cpu > 0/' | wc -l)" \
		"$(grep -c sched:sched_switch lines)"
}

test_values_are_named_from_the_recording() {
	same "$(tracecat dump "${sched[@]}" -e 'sched_switch/prev_comm == "victim" && prev_state < 2/' --json |
		jq -c '[.fields.prev_state, .names.prev_state]' | sort -u | tail -1)" '[1,"S"]'
	has "$(tracecat dump "${sched[@]}")" 'prev_comm=spinner prev_pid=[0-9]+ prev_prio=120 prev_state=(0\(R\)|256\(R\+\)) '
	same "$(tracecat dump -i "$DATA/syscalls.data" | grep -c 'sys_exit: id=80(chdir) ret=-2$')" 100
	has "$(tracecat dump -i "$DATA/irq.data" -e softirq_entry)" 'vec=1\(TIMER\)'
	has "$(tracecat dump -i "$DATA/block.data")" 'dev=266338304\(254:0\)'
}

test_addresses_are_written_as_addresses() {
	local tcp=(-i "$DATA/tcp.data")
	has "$(tracecat dump "${tcp[@]}")" ' saddr=127.0.0.1 daddr=127.0.0.1 saddr_v6=::ffff:127.0.0.1 '
	same "$(tracecat dump "${tcp[@]}" -e 'tcp_probe/dport == 8080/' --json | jq -r .fields.daddr | sort -u | xargs)" \
		'127.0.0.1:8080 [::1]:8080'
	has "$(tracecat dump "${tcp[@]}" -e 'fib6_table_lookup/dst == "::1" && dst[15] == 1/' --csv)" ',::,::1,'
	same "$(query '[.tables[0].rows[].daddr_v6] | sort' delay "${tcp[@]}" -k skaddr --by daddr_v6 --pairs pairs.csv \
		-e 'inet_sock_set_state/newstate == 2/' -e 'inet_sock_set_state/newstate == 1/')" '["::1","::ffff:127.0.0.1"]'
	has "$(cat pairs.csv)" ',::1,'
}

test_csv_keeps_a_hostile_name_in_its_cell() {
	tracecat dump -i "$DATA/syscalls.data" --comm 'echo*' --csv -o echo.csv
	same "$(python3 -c 'import csv
rows = list(csv.DictReader(open("echo.csv", encoding="utf-8")))
print({r["comm"] for r in rows}, sum(r["id_name"] == "read" for r in rows))')" "{'echo <b>,\"é\"'} 400"
}

test_last_gives_each_cpus_final_samples_with_stacks() {
	tracecat dump -i "$DATA/offcpu.data" --kallsyms "$DATA/kallsyms" --last 2 --json >last 2>/dev/null
	same "$(jq -sc 'group_by(.cpu) | map(map(.time_ns))' last)" \
		"$(tracecat dump -i "$DATA/offcpu.data" --json | jq -sc 'group_by(.cpu) | map(map(.time_ns)[-2:])')"
	has "$(jq -c .stack last)" '"__schedule"'
}

test_wall_clock_times() {
	has "$(tracecat dump -i "$DATA/form-clock.data" | sed -n 1p)" ' 20[0-9-]{8}T[0-9:]{8}\.[0-9]{9}Z '
}

test_a_closed_pipe_is_quiet_and_a_full_disk_is_not() {
	set +o pipefail
	same "$(tracecat dump "${sched[@]}" 2>stderr | head -1 | wc -l) $(cat stderr)" '1 '
	refuses 1 'No space left' dump "${sched[@]}" -o /dev/full
}

test_the_output_never_replaces_an_input() {
	cp "$DATA/kallsyms" symbols
	refuses 2 symbols dump "${sched[@]}" --kallsyms symbols -o symbols
	cmp symbols "$DATA/kallsyms"
}

test_the_name_of_a_file_picks_its_format() {
	for format in json csv; do
		tracecat dump "${sched[@]}" -o "out.$format"
		tracecat dump "${sched[@]}" "--$format" | cmp - "out.$format"
	done
	refuses 2 'text, JSON or CSV' dump "${sched[@]}" -o out.html
}
