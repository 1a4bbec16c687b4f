# What tracecat record keeps beside a recording, what analyses make of it, and the flight recorder.

# A made-up /proc and /sys, and a perf that runs $PERF_DOES.
machine() {
	mkdir -p bin proc sysfs/fs/cgroup/pod
	printf '#!/bin/bash\nprintf "%%s\\n" "$@" >arguments\neval "$PERF_DOES"\n' >bin/perf
	chmod +x bin/perf
	echo 'cpuset cpu io' >sysfs/fs/cgroup/cgroup.controllers
	export PATH=$PWD/bin:$PATH TRACEFS_PATH=absent SYSFS_PATH=sysfs PROC_PATH=proc
}

# thread TID NAME STATE SWITCHES
thread() {
	mkdir -p "proc/$1/task/$1"
	printf 'Name:\t%s\nState:\t%s\nPPid:\t1\nvoluntary_ctxt_switches:\t%d\n' "${@:2}" >"proc/$1/task/$1/status"
	printf '[<0>] %s+0x1/0x90\n' io_schedule 'nfs_wait' >"proc/$1/task/$1/stack"
}

# edit FILE JQ-FILTER
edit() { jq "$2" "$1" >edited && mv edited "$1"; }
findings() { query "[.tables[0].rows[] | $1] | join(\"\n\")" report "${@:2}"; }

test_binaries_that_only_a_process_leads_to_are_kept() {
	machine
	mkdir -p proc/374/map_files
	echo '1000-2000 r-xp 00001000 00:02 3143    /lab/bin/burn (deleted)' >proc/374/maps
	cp "$DATA/symfs/lab/bin/burn" proc/374/map_files/1000-2000
	# The process ends before perf does.
	local holds='ls -l /proc/$PPID/fd | grep -q map_files'
	PERF_DOES="for _ in {1..200}; do $holds && break; sleep 0.05; done; rm -r proc/374
		install -m 640 $DATA/cpu.data perf.data" tracecat record cpu 2>told
	has "$(cat told)" 'Gone, unreadable.*libc.so.6'
	same "$(stat -c %a perf.data.kept perf.data.kept/* | sort -u | xargs)" '640 750'
	same "$(tracecat flame --folded - 2>/dev/null | grep -c ';main')" \
		"$(tracecat flame --folded - -i "$DATA/cpu.data" --symfs "$DATA/symfs" 2>/dev/null | grep -c ';main')"
	PERF_DOES="mv perf.data{,.old}; cp $DATA/sched.data perf.data" tracecat record cpu --no-binaries 2>told
	same "$(ls perf.data.kept | xargs)" 'state.json threads.json'
	has "$(tracecat flame --folded - -i perf.data.old 2>/dev/null)" ';main'
}

test_threads_and_cgroups_are_read_before_and_after() {
	machine
	thread 70 stuck 'D (disk sleep)' 5 && thread 71 busy 'D (disk sleep)' 5 && thread 72 runner 'R (running)' 5
	echo '20000 100000' >sysfs/fs/cgroup/pod/cpu.max && echo 'nr_throttled 1' >sysfs/fs/cgroup/pod/cpu.stat
	PERF_DOES="sed -i s/5/6/ proc/71/task/71/status; sed -i s/1/9/ sysfs/fs/cgroup/pod/cpu.stat
		sleep 1.1; cp $DATA/sched.data perf.data" tracecat record runq 2>told
	same "$(jq -c '[.cgroups_before, .cgroups_after | ."/pod"[]]' perf.data.kept/state.json)" \
		'["20000 100000","nr_throttled 1","20000 100000","nr_throttled 9"]'
	same "$(findings 'select(.kind == "hang") | .victim')" stuck
	has "$(findings .text)" 'stuck \(thread 70\) was uninterruptible .* io_schedule < nfs_wait\.'
}

test_a_hang_from_before_the_recording_is_a_finding() {
	local pack=(-i "$DATA/kept-hang.tar.zst")
	same "$(findings 'select(.kind == "hang") | .victim' "${pack[@]}" | sort | xargs)" 'iced stuck'
	has "$(findings .text "${pack[@]}" --comm stuck)" 'uninterruptible since before.*kernel_clone < __do_sys_vfork'
	lacks "$(findings .text "${pack[@]}" --comm stuck)" iced
	has "$(findings .text "${pack[@]}" --comm iced)" 'iced .* was frozen'
	tracecat report "${pack[@]}" -o page.html 2>told
	grep -q __do_sys_vfork page.html
	# A sleep may be for work, so it is told only to who asks about that task.
	same "$(findings 'select(.kind == "hang") | .certainty' "${pack[@]}" --comm init)" unsure
	has "$(query '.tables[].rows[].comm' report "${pack[@]}" --table blocked)" '^init$'
}

test_counters_confirm_throttling_or_rule_it_out() {
	tar -xf "$DATA/kept-quota.tar.zst"
	local state=perf.data.kept/state.json told='select(.cause == "throttled") | .certainty + " " + .text'
	has "$(findings "$told")" '^sure .*cpu.max of /pod, which is "20000 100000"; .*its cpu.stat counted'
	cp $state kept
	edit $state '.cgroups_after = .cgroups_before'
	same "$(findings "$told")" ''
	# A cgroup that is gone, or a view from inside a namespace, settles nothing.
	edit $state 'del(.cgroups_after."/pod")'
	has "$(findings "$told")" '^unsure .*inferred'
	cp kept $state && edit $state '.cgroups_after."/"."cgroup.type" = "domain"'
	has "$(findings "$told")" '^unsure .*inferred'
}

test_one_quota_is_one_finding_for_the_cgroups_below_it() {
	tar -xf "$DATA/kept-siblings.tar.zst"
	same "$(findings '.root')" /pod
	has "$(findings .text)" 'job-b .* the CPU quota of /pod\. .* The same held up job-a'
	rm -r perf.data.kept
	has "$(findings .text)" 'quota of /pod/b or a cgroup above it\. .* cpu.max of whichever has nr_throttled'
}

test_names_come_out_of_containers_chroots_and_deleted_files() {
	local stacks name
	stacks=$(tracecat flame --by comm,stack --folded - -i "$DATA/kept-names.tar.zst" 2>/dev/null)
	for name in gone:deleted jail:chrooted box:boxed; do
		has "$stacks" "^${name%:*};.*main;work_${name#*:}"
		has "$stacks" "^${name%:*};.*main;jitted_${name%:*}"
	done
}

test_what_is_stale_or_damaged_is_left_out() {
	tar -xf "$DATA/kept-hang.tar.zst"
	echo '[1, null, {"blocked_ns": 9e99, "stack": 3}, {"blocked_ns": 9223372036854775807, "stack": [null]}]' \
		>perf.data.kept/threads.json
	lacks "$(findings .text)" stuck
	echo '[' >perf.data.kept/threads.json
	has "$(query .warnings report)" 'threads.json is not JSON'
	tar -xf "$DATA/kept-hang.tar.zst" && cp "$DATA/sched.data" perf.data
	has "$(query .warnings report)" 'from another recording'
	lacks "$(findings .text)" stuck
	edit perf.data.kept/state.json '.format = 2'
	has "$(query .warnings report)" 'a newer tracecat'
}

flight() {
	machine
	export PERF_DOES="trap 'cp $DATA/form-overwrite.data perf.data; exit' INT; echo header >perf.data
		for _ in {1..600}; do sleep 0.05; done; exit 9"
}

test_the_flight_recorder_writes_when_the_check_fails() {
	flight
	tracecat record cpu --last 10s --check 'echo >>checks; test $(wc -l <checks) -lt 2' 2>told
	has "$(cat arguments)" '^--overwrite$'
	same "$(wc -l <checks)" 2
	has "$(cat told)" 'the check failed with status 1'
	has "$(cat told)" "holds the last $(query '.tables[0].rows[0].span_ns / 1e9' info | xargs printf %.2f) s of the 10 s"
	tracecat record cpu --last 1s --check 'sleep 60' 2>told
	has "$(cat told)" 'the check did not end within 0.5 s'
}

test_the_flight_recorder_writes_on_a_signal() {
	flight
	PERF_DOES=${PERF_DOES/echo header/kill -USR2 \$PPID; echo header} tracecat record cpu --last 10s 2>told
	has "$(cat told)" 'holds the last'
	refuses 2 'needs --last' record cpu --check true
	refuses 2 'at least 1s' record cpu --last 0s
	refuses 2 'not a pipe' record cpu --last 1s -o -
}
