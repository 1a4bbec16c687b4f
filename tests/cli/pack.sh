# tracecat pack, and packs as input. They are untrusted, so most of these are made to do harm.

# Two levels down, so that whatever escapes from TMPDIR lands where it shows.
own_tmp() { mkdir -p outside/tmp && export TMPDIR=$PWD/outside/tmp; }
nothing_left() { same "$(find outside -mindepth 1)" outside/tmp; }

# craft PYTHON: bad.tar.zst, with the mark, a recording, and what add(NAME, BYTES, ATTRIBUTE=...) adds.
craft() {
	python3 - "$1" <<-'END' | zstd -qf -o bad.tar.zst
		import io, os, sys, tarfile
		from tarfile import TarInfo, SYMTYPE, LNKTYPE, CHRTYPE, BLKTYPE, FIFOTYPE, DIRTYPE
		tar = tarfile.open(fileobj=sys.stdout.buffer, mode="w|")
		def add(name, data=b"", **attributes):
		    member = TarInfo(name)
		    member.size = len(data)
		    for key, value in attributes.items():
		        setattr(member, key, value)
		    tar.addfile(member, io.BytesIO(data))
		add("tracecat-pack", os.environ.get("FORMAT", "1").encode() + b"\n")
		add("perf.data", open(os.environ["DATA"] + "/sched.data", "rb").read(), mode=0o4777)
		exec(sys.argv[1])
		tar.close()
	END
}

refused() {
	craft "$1"
	refuses 1 "^tracecat: bad.tar.zst: .*$2" info -i bad.tar.zst
	nothing_left
}

test_a_pack_answers_as_its_recording_does() {
	own_tmp
	cp "$DATA/cpu.data" run && cp "$DATA/kallsyms" run.kallsyms && cp -r "$DATA/symfs" run.symfs
	echo secret >secret && ln -s "$PWD/secret" run.symfs/link
	local stacks=(.tables flame --table stacks -i) wanted
	wanted=$(query "${stacks[@]}" run)
	has "$wanted" '"do_syscall_64"'
	has "$wanted" '"main"'
	(umask 0 && tracecat pack -i run 2>told)
	has "$(cat told)" "kernel's symbols, with their addresses"
	has "$(cat told)" 'link was left out'
	same "$(stat -c %a run.tar.zst)" 600
	same "$(tar -tvf run.tar.zst | cut -c-10 | sort -u)" -rw-------
	rm -r run run.kallsyms run.symfs
	same "$(query "${stacks[@]}" run.tar.zst)" "$wanted"
	same "$(query '.tables[0].rows[0].file' info -i run.tar.zst)" run.tar.zst
	tracecat pack -i run.tar.zst -o again 2>told
	same "$(query "${stacks[@]}" again)" "$wanted"
	nothing_left
}

test_directories_and_parts_are_packed_whole() {
	local parts=() part
	for part in "$DATA"/rotated/*[0-9]; do parts+=(-i "$part"); done
	tracecat pack "${parts[@]}" -o parts 2>told
	same "$(query .tables syscalls -i parts)" "$(query .tables syscalls "${parts[@]}")"
	tracecat pack -i "$DATA/threads.data" -o threads 2>told
	same "$(query .tables syscalls -i threads)" "$(query .tables syscalls -i "$DATA/threads.data")"
	tracecat pack -i "$DATA/cpu-dwarf.data" -o - 2>told >dwarf
	has "$(cat told)" 'copies of stack memory'
	has "$(tracecat info -i dwarf)" cpu-clock
	refuses 2 'pack each by itself' pack -i "$DATA/cpu.data" -i "$DATA/sched.data" -o two
}

test_no_member_is_written_elsewhere() {
	own_tmp
	refused "add('$PWD/outside/escaped', b'x')" 'leads out of the pack'
	refused "add('../../escaped', b'x')" 'leads out of the pack'
	refused "add('perf.data.symfs/../../../escaped', b'x')" 'leads out of the pack'
	refused "add('perf.data.symfs', type=SYMTYPE, linkname='$PWD/outside'); add('perf.data.symfs/escaped', b'x')" 'is a link'
	refused "add('perf.data.kallsyms', type=LNKTYPE, linkname='$PWD/bad.tar.zst')" 'is a link'
	local kind
	for kind in CHRTYPE BLKTYPE FIFOTYPE; do
		refused "add('perf.data.pauses', type=$kind)" 'not a regular file'
	done
	refused "add('.profile', b'x')" 'no part of a recording'
	refused "add('perf.data', b'x')" 'name is taken'
	refused "add('perf.data/data', b'x')" 'name is taken'
	refused "add('perf.data.symfs/' + 'a/' * 600 + 'b')" 'too long a name'
}

test_bombs_and_damage_are_refused() {
	own_tmp
	refused "m = TarInfo('perf.data.kallsyms'); m.size = 1 << 40; tar.addfile(m)" 'expands more than'
	refused "[add('perf.data.symfs/%d' % i, bytes(40 << 20)) for i in range(8)]" 'expands more than'
	refused "[add('perf.data.symfs/%d/' % i + 'a/' * 400 + 'b') for i in range(170)]" 'more than 65536 files'
	FORMAT=2 refused '' 'a newer tracecat'
	craft "add('perf.data.kallsyms', os.urandom(1 << 20))"
	truncate -s -300000 bad.tar.zst
	refuses 1 'truncated or damaged' info -i bad.tar.zst
	nothing_left
}

test_unpacked_files_are_private_and_go_even_after_a_kill() {
	own_tmp
	craft "add('perf.data.symfs/a', type=DIRTYPE, mode=0o777); add('perf.data.symfs/a/b', b'x', mode=0o777)"
	mkfifo never
	# It unpacks the first input, and then waits for the second.
	(umask 0 && exec tracecat info -i bad.tar.zst -i never) &
	for _ in {1..200}; do [[ -n $(find "$TMPDIR" -name b) ]] && break; sleep 0.05; done
	same "$(find "$TMPDIR"/*/ -printf '%y%m\n' | sort -u | xargs)" 'd700 f600'
	kill -9 $!
	for _ in {1..200}; do [[ -z $(ls "$TMPDIR") ]] && break; sleep 0.05; done
	nothing_left
}

test_no_output_replaces_a_pack_or_what_is_kept() {
	cp "$DATA/kept-hang.tar.zst" pack && tar -xf pack
	local before target
	before=$(cat pack perf.data.kept/* | cksum)
	for target in pack perf.data.kept/{state.json,threads.json,new}; do
		refuses 2 'will not write over' report -i pack -o "$target"
		refuses 2 'will not write over' delay -i "$DATA/sched.data" --pairs "$target"
		refuses 2 'will not write over' pack -o "$target"
		refuses 2 'will not write over' record cpu --dry-run -o "$target"
	done
	same "$(cat pack perf.data.kept/* | cksum)" "$before"
	echo text >open && chmod 666 open && tracecat pack -o open 2>told
	same "$(stat -c %a open)" 600
}
