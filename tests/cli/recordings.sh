# Recordings in each form that perf writes them, and files that are something else.
calls=(-e raw_syscalls:sys_enter -e raw_syscalls:sys_exit)
pairs() { query '.tables[0].rows[0] | [.count, .total_ns]' delay "${calls[@]}" "$@"; }
# The workload's own count of failed chdir calls: 100 in each run.
chdirs() { query '.tables[0].rows[] | select(.syscall == "chdir") | .errors' syscalls "$@"; }

# These totals come from pairing the output of perf script.
test_each_form_gives_exact_pairs() {
	same "$(pairs -i "$DATA/form-pipe-zstd.data")" '[2310,484475078]'
	same "$(pairs -i "$DATA/form-per-thread.data")" '[1703,1312448876]'
	same "$(pairs -i "$DATA/form-group.data")" '[1703,1144655422]'
}

test_other_machines_and_containers() {
	for name in form-zstd.data threads.data threads.data/data i386-syscalls.data s390x-pipe.data; do
		same "$name $(chdirs -i "$DATA/$name")" "$name 100"
	done
}

test_standard_input_and_packed_files_change_nothing() {
	wanted=$(pairs -i "$DATA/syscalls.data")
	gzip -c "$DATA/syscalls.data" >packed.gz
	{ head -c 70000 "$DATA/syscalls.data" | gzip && tail -c +70001 "$DATA/syscalls.data" | gzip; } >members.gz
	same "$(pairs -i - <"$DATA/syscalls.data")" "$wanted"
	same "$(cat "$DATA/syscalls.data" | pairs -i -)" "$wanted"
	same "$(cat packed.gz | pairs -i -)" "$wanted"
	same "$(pairs -i members.gz)" "$wanted"
	same "$(pairs -i "$DATA/syscalls.data.zst")" "$wanted"
}

test_ctrl_c_ends_a_live_pipe() {
	mkfifo live
	set -m
	tracecat info -i - --json <live >result 2>stderr &
	reader=$!
	exec 3>live
	# More than a pipe holds, so the reader is running when this returns.
	{ cat "$DATA/s390x-pipe.data" && head -c 2000000 /dev/zero; } >&3
	kill -INT $reader
	wait $reader
	same "$(jq .trace.samples result)" 10546
	has "$(cat stderr)" 'stopped before its end'
}

test_compressed_parts_are_one_timeline() {
	parts=("$DATA"/rotated/perf.data.*[0-9])
	same "$(chdirs -i "${parts[2]}" -i "${parts[0]}" -i "${parts[1]}")" 300
	# The workload sleeps 60 times and the shell 4; each `sleep 1` ends in the next part.
	same "$(query '.tables[0].rows[] | select(.syscall == "clock_nanosleep") | [.count, .max_ns > 1e9]' \
		syscalls -i "${parts[0]}" -i "${parts[1]}" -i "${parts[2]}")" '[64,true]'
	refuses 1 'all the parts before it' info -i "${parts[1]}"
	refuses 1 'all the parts before it' info -i "${parts[0]}" -i "${parts[2]}"
}

test_a_directory_must_be_whole() {
	cp -r "$DATA/threads.data" .
	rm threads.data/data.1
	refuses 1 'data.1 is missing' info -i threads.data
	cp threads.data/data alone
	refuses 1 'give the whole directory' info -i alone
	refuses 1 'not a recording' info -i "$DATA/rotated"
}

test_scope_and_names_without_a_command_line() {
	has "$(tracecat info -i "$DATA/two-cpus.data")" 'chosen CPUs'
	has "$(tracecat dump -i "$DATA/tail-synthesize.data" 2>stderr)" ' perf +179 '
	has "$(cat stderr)" 'every CPU covers'
	same "$(query .trace.samples info -i "$DATA/form-overwrite.data")" 2479
}

test_deferred_chains_have_user_frames() {
	same "$(query '[.tables[0].rows[] | select(.samples == 1000) | .stack | any(startswith("libc"))]' \
		flame -i "$DATA/deferred.data")" '[true]'
}

test_a_killed_recording_borrows_formats() {
	refuses 1 --formats-from delay -i "$DATA/form-killed.data" "${calls[@]}"
	same "$(chdirs -i "$DATA/form-killed.data" --formats-from "$DATA/syscalls.data")" 200
	has "$(cat stderr)" 'did not finish'
	refuses 1 'not from the same boot' info -i "$DATA/form-killed.data" --formats-from "$DATA/form-zstd.data"
}

test_other_files_are_named_for_what_they_are() {
	: >empty
	echo 'sh 12 [001] 5.0: sched:sched_switch: prev_comm=sh' >text
	printf '\027\010Dtracing6\0' >trace.dat
	tar czf archive.tgz text
	head -c 50 "$DATA/sched.data" >stub
	refuses 1 'empty: the file is empty' info -i empty
	refuses 1 'it is text, as from .perf script' info -i text
	refuses 1 'from trace-cmd' info -i trace.dat
	refuses 1 'a tar archive' info -i archive.tgz
	refuses 1 'ends inside its header' info -i stub
	refuses 1 'perf stat record' info -i "$DATA/stat.data"
	refuses 1 'standard input: not a perf.data' info -i - < <(yes || true)
}

test_a_saved_result_points_to_merge() {
	tracecat delay -i "$DATA/sched.data" --json >saved.json
	{ printf '\357\273\277' && jq -S . saved.json; } >edited.json
	gzip -k saved.json
	for name in saved.json edited.json saved.json.gz; do
		refuses 1 "$name: .* saved with --json; .tracecat merge" delay -i $name
	done
}

test_a_spool_that_cannot_be_written_is_an_error() {
	TMPDIR=$PWD/absent refuses 1 'temporary copy in .*/absent: No such' info -i "$DATA/form-zstd.data"
	(
		trap '' XFSZ
		ulimit -f 8
		TMPDIR=$PWD refuses 1 'Set TMPDIR' info -i "$DATA/form-zstd.data"
	)
}

test_a_spool_stays_near_the_size_of_the_input() {
	cp "$DATA"/{heap-traps-dwarf.data.zst,form-zstd.data,form-pipe-zstd.data} .
	gzip -c "$DATA/cpu-dwarf.data" >dwarf.gz
	for name in heap-traps-dwarf.data.zst form-zstd.data form-pipe-zstd.data dwarf.gz; do
		wanted=$(query .trace.samples info -i $name)
		limit_kib=$(($(wc -c <$name) * 2 / 1024))
		same "$(ulimit -f $limit_kib && query .trace.samples info -i $name)" "$wanted"
		same "$(ulimit -f $limit_kib && cat $name | query .trace.samples info -i -)" "$wanted"
	done
}

test_packed_data_files_read_alike_on_any_number_of_threads() {
	cp -r "$DATA/threads.data" .
	tracecat dump -i threads.data --jobs 1 >wanted 2>stderr
	for jobs in 2 16; do
		tracecat dump -i threads.data --jobs $jobs 2>stderr | cmp - wanted
	done
	# The first fault is the one reported, whichever thread finds it.
	for name in data.1 data.3; do
		printf X | dd of=threads.data/$name bs=1 seek=16 conv=notrunc status=none
	done
	for jobs in 1 16; do
		refuses 1 'data.1: record at 0x0: the compressed data' info -i threads.data --jobs $jobs
	done
}

# Prints each number as a little-endian word, escaped for printf.
words() {
	for word; do
		for shift in 0 8 16 24 32 40 48 56; do printf '\\x%02x' $((word >> shift & 255)); done
	done
}
# record TYPE WORD...
record() { words $(($1 | $# * 8 << 48)) "${@:2}"; }
# A pipe-format recording of cpu-clock, whose samples hold only a time.
clock_header() { printf "PERFILE2$(words 16)$(record 64 $((1 | 64 << 32)) 0 1 4 0 0 0 0 1)"; }

test_short_stretches_cannot_ask_for_many_buffers() {
	# A piece of hardware trace ends a stretch, however short that is.
	stretch=$(record 9 1000)$(record 9 2000)$(record 71 8 0 0 0 0)$(words 0)
	{ clock_header && printf "$stretch%.0s" {1..4000}; } >many
	{ clock_header && printf "$stretch%.0s" {1..5000}; } >too-many
	same "$(tracecat dump -i many --json 2>stderr | wc -l)" 8000
	refuses 1 'too-many: more than 4149 stretches' dump -i too-many
}

test_a_part_that_shrinks_is_named() {
	{ clock_header && printf "$(record 9 1000)%.0s" {1..200000}; } >early
	{ clock_header && printf "$(record 9 2000)%.0s" {1..200000}; } >late
	# The first line comes after pass one, and the full pipe then holds pass two back.
	{ tracecat dump -i early -i late 2>stderr || echo $? >status; } |
		{ read -r && : >late && cat >/dev/null; }
	has "$(cat stderr)" 'late: the file shrank'
	same "$(cat status)" 1
}

test_an_overwritten_switch_without_a_time_comes_first() {
	local trailers_and_backward=$((1 << 18 | 1 << 27))
	printf "PERFILE2$(words 16)$(record 64 $((1 | 64 << 32)) 0 1 4 0 $trailers_and_backward 0 0 1)" >ring
	printf "$(record 9 4000)$(record 14 0)$(record 9 3000)$(record 71 8 0 0 0 0)$(words 0)" >>ring
	printf "$(record 9 2000)$(record 9 1000)" >>ring
	same "$(tracecat dump -i ring --json 2>stderr | jq -cs 'map(.time_ns)')" '[1000,1000,2000,3000,4000]'
}
