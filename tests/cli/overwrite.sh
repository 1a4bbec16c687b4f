# No output takes the place of a recording, or of a file that one needs.

# spared REASON FILE: every option that writes a file refuses this one, though it is no input.
spared() {
	local before option
	before=$(find . -type f ! -name 'std*' -exec cksum {} +)
	for option in --output --flame --folded --pprof --pairs --timeline --heatmap; do
		refuses 2 "will not write over .*$1" delay -i "$DATA/offcpu.data" -r offcpu --by stack "$option=$2"
	done
	refuses 2 "$1" kmemprof -i "$DATA/heap.data" --chart="$2"
	for option in dump info report; do
		refuses 2 "$1" $option -i "$DATA/offcpu.data" -o "$2"
	done
	refuses 2 "$1" recipes -o "$2"
	refuses 2 "$1" merge "$DATA/format-1.json" -o "$2"
	refuses 2 "$1" diff "$DATA"/{sched,offcpu}.data -o "$2"
	same "$(find . -type f ! -name 'std*' -exec cksum {} +)" "$before"
}

test_packed_recordings() {
	gzip <"$DATA/s390x-pipe.data" >gzipped
	zstd <"$DATA/cpu.data" >zstandard
	tar czf bundle -C "$DATA" cpu.data
	head -c 20 gzipped >cut
	spared 'is a recording' gzipped
	for file in zstandard bundle cut; do
		spared 'may hold a recording' $file
	done
}

test_the_files_of_a_directory() {
	cp -r "$DATA/threads.data" run && mkdir run/kcore_dir && echo ext4 >run/kcore_dir/modules
	ln -s run/data.1 link
	for file in run/data.0 run/data.4 run/kcore_dir/modules link; do
		spared 'part of a recording' $file
	done
	refuses 2 'will not write over' syscalls -i run/data -o run/data.2
}

test_what_is_kept_beside_a_recording() {
	cp "$DATA/cpu.data" plain && cp "$DATA/cpu.data" parts.2027010214420224 && cp -r "$DATA/threads.data" folder
	zstd <plain >packed.zst
	mkdir -p plain.symfs/etc
	for file in {plain,parts,folder,packed}.kallsyms plain.pauses plain.symfs/etc/file; do
		echo kept >$file
		spared 'kept with a recording' $file
	done
	spared 'kept with a recording' folder.pauses
	mv plain.pauses elsewhere && ln -s elsewhere plain.pauses
	refuses 2 'it is an input' flame -i plain -o elsewhere
}

test_what_names_a_recordings_code() {
	head "$DATA/kallsyms" >symbols
	cp "$DATA/leaky-i386" program
	spared 'kernel symbols' symbols
	spared 'a program' program
	spared JIT perf-123.map
}

test_earlier_outputs_and_like_names_are_replaced() {
	cp -r "$DATA/threads.data" run && cp "$DATA/cpu.data" gc.data
	for file in gc.pauses data.1 run/data.json gc.data.txt; do
		echo old >$file
		tracecat syscalls -i run --json -o $file
		same "$(jq -r .command $file)" syscalls
	done
	tracecat flame -i gc.data --pprof cpu.pb.gz >text && cp cpu.pb.gz first
	tracecat flame -i "$DATA/faults.data" --pprof cpu.pb.gz >text
	[[ $(cksum <first) != "$(cksum <cpu.pb.gz)" ]] || fail 'the profile was not replaced'
}
