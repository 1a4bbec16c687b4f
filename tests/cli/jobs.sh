# --jobs: the number of threads never shows in a result.

# alike ARGUMENT...: the results and the notes with 1, 2 and 16 threads.
alike() {
	for jobs in 1 2 16; do
		tracecat "$@" --jobs $jobs >"out$jobs" 2>"err$jobs" || fail "$(cat "err$jobs")"
		cmp out1 "out$jobs"
		cmp err1 "err$jobs"
	done
	[[ -s out1 ]]
}

# enlarge NAME MEGABYTES PACKED: repeats a real recording into long.data.
enlarge() {
	PYTHONPATH=$SOURCE/tests/bench python3 -B -c "import enlarge, pathlib
enlarge.enlarge(pathlib.Path('long.data'), '$1', $2, $3)"
}

test_recordings_that_are_indexed_in_pieces() {
	"$BUILD/obj/generate" calls.data syscalls samples=70000 burst=700
	alike syscalls -i calls.data --worst 3 --detail
	same "$(query .trace.samples info -i calls.data --jobs 16)" 70000
	"$BUILD/obj/generate" packed.data sched samples=60000 cpus=40 burst=30 compressed=1
	alike delay -i packed.data -r runq --pairs -
	"$BUILD/obj/generate" slab.data slab samples=30000 live=500 big_endian=1
	alike pair -i slab.data --json
}

# Long enough for the scheduler's history to be folded while events still come.
test_histories_that_are_walked_on_another_thread() {
	"$BUILD/obj/generate" waits.data sleepers samples=450000 cpus=2 threads=40
	alike why -i waits.data -r syscall --json
	alike report -i waits.data
}

test_evidence_that_is_gathered_on_another_thread() {
	enlarge why-quota 20 False
	alike report -i long.data --json
	has "$(cat out1)" throttled
	alike delay -i long.data -r offcpu --worst 20
	# With no scheduler events, such calls have a queue of their own.
	"$BUILD/obj/generate" calls.data syscalls samples=70000
	alike report -i calls.data --json
}

test_real_recordings() {
	alike dump -i "$DATA/threads.data"
	alike dump -i "$DATA/form-pipe-zstd.data"
	alike report -i "$DATA/why-quota.data" --json
	alike flame -i "$DATA/deferred.data" --folded -
	alike flame -i "$DATA/cpu-dwarf.data" --symfs "$DATA/symfs" --kallsyms "$DATA/kallsyms" --json
	alike pair -i "$DATA/heap-traps-dwarf.data" --symfs "$DATA/symfs" --json
}

test_the_first_damaged_record_is_the_one_reported() {
	"$BUILD/obj/generate" bad.data syscalls samples=70000
	for at in 7000000 3000000; do
		printf '\377%.0s' {1..300} | dd of=bad.data bs=1 seek=$at conv=notrunc status=none
	done
	for jobs in 1 2 16; do
		refuses 1 'record at 0x2dc[67]..: ' info -i bad.data --jobs $jobs
	done
}

test_the_number_is_checked() {
	refuses 2 'jobs must be from 1 to 256' info -i "$DATA/sched.data" --jobs 0
	refuses 2 'jobs must be from 1 to 256' info -i "$DATA/sched.data" --jobs 257
}

# Only past what is read ahead at the start do the workers know a process, and unwind its stacks.
test_stacks_that_the_workers_unwind() {
	local symbols=(--symfs "$DATA/symfs" --kallsyms "$DATA/kallsyms") packed
	tracecat flame -i "$DATA/cpu-dwarf.data" "${symbols[@]}" --folded - 2>stderr |
		sed 's/ [0-9]*$//' | sort >wanted
	for packed in False True; do
		enlarge cpu-dwarf 50 $packed
		alike flame -i long.data "${symbols[@]}" --folded -
		sed 's/ [0-9]*$//' out1 | sort | cmp - wanted
	done
}
