# Real recordings that leave something out, or hold their values in unusual places.
total() { query "[.tables[0].rows[].$1] | add" "${@:2}"; }

test_a_cut_pipe_gives_its_brief_pairs() {
	same "$(query '.tables[0].rows[] | select(.syscall == "chdir") | .errors' syscalls -i "$DATA/cut-pipe.data")" 100
	has "$(cat stderr)" 'cut before perf had copied every CPU'
	same "$(query '.tables[0].rows[0] | [.count, .max_ns <= 1e6]' delay -i "$DATA/cut-pipe.data" \
		-e raw_syscalls:sys_enter -e raw_syscalls:sys_exit)" '[1288,true]'
}

test_a_thinned_switch_does_not_block_switch_records() {
	same "$(total count delay -i "$DATA/thinned-switch.data" -r offcpu)" 203
}

test_no_inherit_shows_without_a_command_line() {
	has "$(query '.tables[0].rows[0].scope' info -i "$DATA/no-inherit.data")" 'without new threads'
	lacks "$(query '.tables[0].rows[0].scope' info -i "$DATA/pid-switch-events.data")" threads
}

test_only_tasks_that_were_followed_wait_for_a_cpu() {
	same "$(query '[.tables[0].rows[].comm] | sort' delay -i "$DATA/pid-switch-events.data" -r runq)" '["exe","sh"]'
}

test_an_offline_cpu_hangs_nothing() {
	lacks "$(query '.tables[0].rows[].text' report -i "$DATA/cpu-offline.data")" hung
	has "$(cat stderr)" 'CPU 1 went offline at 271.777237'
}

test_the_suggested_key_pairs() {
	refuses 1 'Try: .* -k ptr$' pair -i "$DATA/percpu.data"
	same "$(total count pair -i "$DATA/percpu.data" -e percpu_alloc_percpu -e percpu_free_percpu -k ptr)" 122
}

test_members_of_a_group_weigh_their_rise() {
	same "$(total weight flame -i "$DATA/leader.data" -e page-faults)" 173
	same "$(total weight flame -i "$DATA/leader.data")" 132191198
	# perf script gives the same sum.
	same "$(total weight flame -i "$DATA/form-group.data" -e cpu-clock)" 896594179
}

test_off_cpu_samples_are_read_from_their_payloads() {
	same "$(query '.tables[0].rows[] | [.comm, .weight, (.stack | length)]' \
		flame -i "$DATA/bpf-off-cpu.data" --by comm,stack)" '["server",1800000000,2]'
	# Both samples become thread 101's: BPF writes its id first, and perf's summary last.
	cp "$DATA/bpf-off-cpu.data" threads
	for offset in 0x284 0x2f8; do
		printf '\145' | dd of=threads bs=1 seek=$((offset)) conv=notrunc status=none
	done
	same "$(query '.tables[0].rows[] | [.pid, .tid, .samples]' flame -i threads --by pid,tid)" '[100,101,2]'
}
