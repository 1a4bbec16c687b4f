# Cgroups and times of day on real recordings. The figures come from perf report and perf script.
pods=(-i "$DATA/cgroups.data")

test_samples_are_counted_by_cgroup() {
	same "$(tracecat dump "${pods[@]}" --cgroup /pods/web --json | wc -l)" 463
	same "$(tracecat dump "${pods[@]}" --where 'cgroup == "/pods/batch"' --json | wc -l)" 187
}

# Its first wait of seven comes before it has moved.
test_a_wait_is_in_the_cgroup_of_the_task_that_waits() {
	same "$(query '.tables[0] | [.selection, (.rows[] | .comm, .count)]' \
		delay "${pods[@]}" -r runq --cgroup /sys/fs/cgroup/pods/batch/ --comm batch)" \
		'["--comm batch --cgroup /sys/fs/cgroup/pods/batch/","batch",6]'
}

test_only_people_are_shown_short_names() {
	local by=(-r runq --by 'cgroup="/system.slice/nginx.service"')

	tracecat delay "${pods[@]}" "${by[@]}" --json >saved.json
	same "$(jq -r '.tables[0].rows[0].cgroup' saved.json)" /system.slice/nginx.service
	same "$(tracecat merge saved.json | grep -o '[^ ]*nginx[^ ]*')" nginx.service
	same "$(tracecat merge saved.json --csv | grep -o '[^,]*nginx[^,]*')" /system.slice/nginx.service
}

test_a_recording_without_cgroups_is_refused() {
	refuses 1 'record with --all-cgroups' report -i "$DATA/sched.data" --cgroup /pods
}

test_a_time_of_day_selects_to_the_nanosecond() {
	same "$(tracecat dump --json -i "$DATA/form-clock.data" -e 'raw_syscalls:*' \
		--time '2027-01-02T12:10:43.780039620Z,12:10:43.785743859' | wc -l)" 100
}
