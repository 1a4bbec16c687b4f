# tracecat record, against a made-up tracefs and a perf that only logs its arguments.

# machine EVENT...: a kernel with the scheduler's and the raw system call events, and these.
machine() {
	local event
	for event in sched:sched_{switch,wakeup,wakeup_new} raw_syscalls:sys_{enter,exit} "$@"; do
		mkdir -p "tracefs/events/${event/://}" && : >"tracefs/events/${event/://}/id"
	done
	echo 'p:probe_other/malloc /lib/other.so:0x10' >tracefs/uprobe_events
	: >tracefs/kprobe_events
	mkdir -p bin sysfs
	cat >bin/perf <<-'END'
		#!/bin/bash
		printf '%s\n' "$@" >arguments
		cat tracefs/?probe_events >probes-while-recording
		eval "${PERF_DOES:-}"
	END
	chmod +x bin/perf
	export PATH=$PWD/bin:$PATH TRACEFS_PATH=tracefs SYSFS_PATH=sysfs
}

# plan ARGUMENT...: perf's arguments in a dry run, less those that every run has.
plan() {
	tracecat record --dry-run "$@" | sed -En 's/^perf record //p' |
		sed -E 's/-o perf.data //; s/-m [0-9]+ //; s/--buildid-[a-z]+ //; s/--clockid=monotonic //; s/probe_tracecat_[0-9a-f_]+/G/g'
}

# probes ARGUMENT...: the probes of a dry run, without their group and offsets.
probes() {
	tracecat record --dry-run "$@" |
		sed -En "s|^echo '(.*):probe_tracecat_[0-9a-f_]+/(.*)' >>.*|\1 \2|p" | sed -E 's/:0x[0-9a-f]+//'
}

recipe() { printf 'summary test\nrecord %s\nstart a:a\nend a:b\n' "$2" >"$1.recipe"; }

program() {
	cat >program.c <<-'END'
		int parse(void) { return 1; }
		int print(void) { return 2; }
		int also_print(void) __attribute__((alias("print")));
		int main(void) { return parse() + print(); }
	END
	${CC:-cc} -no-pie -o "${1:-program}" program.c
}

wait_for() {
	for _ in {1..200}; do [[ -e $1 ]] && return; sleep 0.05; done
	fail "$1 did not appear"
}

# Every probe of ours must have been removed, and no other.
all_probes_removed() {
	local added removed
	added=$(sed -En 's/^[pr][0-9]*:(probe_tracecat[^ ]*) .*/\1/p' tracefs/?probe_events | sort -u)
	removed=$(sed -n 's/^-://p' tracefs/?probe_events | sort)
	has "$added" probe_tracecat
	same "$removed" "$added"
	has "$(cat tracefs/uprobe_events)" '^p:probe_other/malloc'
}

test_a_recipe_gives_events_and_scope() {
	machine
	same "$(plan runq -- sleep 1)" \
		'-a -e sched:sched_switch -e sched:sched_wakeup -e sched:sched_wakeup_new -- sleep 1'
	same "$(plan syscall -p 1)" '-e raw_syscalls:sys_enter -e raw_syscalls:sys_exit -p 1'
	[[ ! -e arguments ]] || fail 'a dry run ran perf'
}

test_every_built_in_recipe_can_be_recorded() {
	local file
	for file in "$SOURCE"/plugins/recipes/*.recipe; do
		has "$(TRACEFS_PATH=absent plan "$(basename "$file" .recipe)" \
			$([[ $file == */func.recipe ]] && echo --function vfs_read) -- true)" "-e '?([a-zG_]+:|page-faults/period=1/|cycles)"
	done
}

test_the_default_is_what_why_needs_of_this_kernel() {
	machine sched:sched_waking block:block_bio_queue
	same "$(plan -- x)" "$(plan why -- x)"
	same "$(plan -- x | sed 's/--all-cgroups //')" "$(xargs <<-END
		-a -e G:throttle_cfs_rq -e G:unthrottle_cfs_rq -e sched:sched_switch/call-graph=fp/
		-e sched:sched_waking/call-graph=fp/ -e sched:sched_wakeup -e sched:sched_wakeup_new
		-e block:block_bio_queue -e cycles/call-graph=fp,freq=499/ -- x
	END
	)"
	same "$(plan runq why offcpu cpu -- x | grep -oE 'sched_(switch|waking)[^ ]*|cycles[^ ]*' | xargs)" \
		'sched_switch/call-graph=fp/ sched_waking/call-graph=fp/ cycles/call-graph=fp,freq=999/'
	has "$(plan why --function vfs_read)" 'G:vfs_read__return --exclude-perf'
	refuses 2 'it is for tracecat record' delay -r why -i "$DATA/offcpu.data"
}

test_a_kernel_without_kprobes_is_recorded_all_the_same() {
	machine
	tracecat record -- true
	has "$(cat arguments)" ':unthrottle_cfs_rq$'
	all_probes_removed
	grep -v -e throttle -e '^-e$' arguments >others
	rm tracefs/kprobe_events
	tracecat record -- true
	same "$(grep -v '^-e$' arguments)" "$(cat others)"
	lacks "$(xargs <arguments)" '-e -'
}

test_recipes_record_every_event_that_they_read() {
	machine sched:sched_waking syscalls:sys_{enter,exit}_futex{,_waitv} vmscan:mm_vmscan_node_reclaim_{begin,end}
	has "$(plan runq)" sched_waking
	has "$(plan offcpu)" sched_waking
	has "$(plan futex -p 1)" 'enter_futex_waitv/call-graph=fp/ .*exit_futex_waitv '
	has "$(plan reclaim)" 'node_reclaim_begin .*node_reclaim_end'
}

test_arguments_reach_perf_as_they_are() {
	machine
	tracecat record -o 'a b.data' syscall -k mono -z --synth no -- echo '$(touch x); *' '' --dry-run -h
	same "$(tail -n 13 arguments | tr '\n' '|')" \
		'-o|a b.data|-k|mono|-z|--synth|no|--|echo|$(touch x); *||--dry-run|-h|'
	[[ ! -e x ]] || fail 'a shell saw the arguments'
	mv arguments direct
	tracecat record --dry-run -o 'a b.data' syscall -k mono -z --synth no -- \
		echo '$(touch x); *' '' --dry-run -h | grep ^perf | sh
	cmp arguments direct
}

test_recipes_share_events_and_keep_their_own_stacks() {
	machine a:one a:two a:three
	recipe plain '-e a:one,a:three'
	recipe frames '-g -e a:t*'
	recipe deep '-a --call-graph dwarf,2048 -e a:two'
	same "$(plan ./frames.recipe -- x)" '--call-graph fp -e a:three -e a:two -- x'
	same "$(plan ./plain.recipe ./deep.recipe ./frames.recipe -- x)" \
		'-a -e a:one -e a:three/call-graph=fp/ -e a:two/call-graph=dwarf,stack-size=2048/ -- x'
	same "$(plan ./deep.recipe -g -- x)" '-a -e a:two/call-graph=dwarf,stack-size=2048/ -g -- x'
	same "$(plan ./deep.recipe --call-graph lbr -- x)" '-a -e a:two --call-graph lbr -- x'
}

test_a_scope_that_is_only_a_default_gives_way() {
	machine a:one
	recipe wide '-a -e a:one'
	same "$(plan ./wide.recipe -- x)" '-a -e a:one -- x'
	same "$(plan ./wide.recipe -p 1)" '-e a:one -p 1'
	same "$(plan ./wide.recipe -G web -- x)" '-a -e a:one -G web -- x'
}

test_filters_of_a_shared_event_are_widened() {
	machine a:one
	recipe low '-e a:one --filter x<1'
	recipe high '-e a:one --filter x>9'
	recipe all '-e a:one'
	same "$(plan ./low.recipe ./high.recipe -- x)" "-e a:one --filter '(x<1) || (x>9)' -- x"
	same "$(plan ./low.recipe ./all.recipe -- x)" '-e a:one -- x'
}

test_events_that_the_kernel_lacks_are_dropped() {
	machine a:one
	recipe some '-e a:one,a:one_node'
	recipe none '-e b:one,b:two'
	same "$(plan ./some.recipe -- x)" '-e a:one -- x'
	refuses 1 'none of its events' record ./some.recipe ./none.recipe -- x
}

test_perf_is_left_out_of_system_calls_alone() {
	machine
	has "$(plan offcpu syscall -- x)" \
		'sched_switch[^ ]* -e .*sys_enter --exclude-perf -e raw_syscalls:sys_exit --exclude-perf -- x'
	has "$(plan syscall)" 'sys_exit --exclude-perf$'
	has "$(plan syscall -ga -- x)" 'sys_exit --exclude-perf -ga'
}

test_options_that_would_spoil_pairing_are_refused() {
	machine
	refuses 2 'runq needs the events of all tasks, and -p' record runq -gp1
	refuses 2 'and -G would' record runq --cgroup web
	refuses 2 '-F applies to cpu and mem only' record syscall -F 99
	refuses 2 '-c applies' record syscall --count=7
	refuses 2 'goes after --' record runq sleep 1
	refuses 2 "did you mean 'runq'" record runk
	refuses 2 '-o needs a value' record runq -o -- x
}

test_a_frequency_does_not_thin_tracepoints() {
	machine
	same "$(plan cpu -- x)" '-F 999 --call-graph fp -e cycles -- x'
	same "$(plan cpu syscall -F 49 -- x)" \
		'-e cycles/call-graph=fp,freq=49/ -e raw_syscalls:sys_enter -e raw_syscalls:sys_exit -- x'
	has "$(plan mem syscall -c7 -z -- x)" 'mem-loads,period=7/P .*sys_exit -z -- x'
	has "$(plan cpu syscall -- x)" '^-e cycles/call-graph=fp,freq=999/ '
	same "$(plan cpu -e sched:sched_switch -F 49 -- x)" '-e cycles/call-graph=fp,freq=49/ -e sched:sched_switch -- x'
	same "$(plan cpu -e faults:u,a:one -- x)" '-e cycles/call-graph=fp,freq=999/ -e faults:u,a:one -- x'
	same "$(plan cpu -e faults:u -- x)" '-F 999 -e cycles/call-graph=fp/ -e faults:u -- x'
	refuses 2 'apart from other options' record cpu syscall -gF49
}

test_mem_takes_the_events_of_this_cpu() {
	machine
	local pmus=sysfs/bus/event_source/devices
	has "$(plan mem -- x 2>&1)" 'offers no sampling of loads and stores'
	mkdir -p $pmus/cpu/{events,format} && touch $pmus/cpu/{events/mem-{loads,stores},format/ldlat}
	same "$(plan mem -F 500 -- x)" \
		'--data --weight -e cpu/mem-loads,ldlat=30/P -e cpu/mem-stores/P -F 500 -- x'
	touch $pmus/cpu/events/mem-loads-aux
	has "$(plan mem -- x)" "-e '\{cpu/mem-loads-aux/,cpu/mem-loads,ldlat=30/\}:P'"
	rm -r $pmus/cpu && mkdir $pmus/ibs_op && touch $pmus/ibs_op/type
	same "$(plan mem -- x)" '-F 999 --data --weight -e ibs_op// -- x'
	has "$(plan mem runq -- x)" ' -e ibs_op/freq=999/ '
}

test_the_buffer_is_a_power_of_two_unless_given() {
	machine
	local pages
	pages=$(tracecat record --dry-run runq | sed -En 's/^perf .* -m ([0-9]+) .*/\1/p')
	((pages * $(getconf PAGESIZE) >= 512 * 1024 && !(pages & (pages - 1)))) || fail "$pages pages"
	same "$(tracecat record --dry-run runq -m 4 | grep -o '^perf.*' | grep -o -- ' -m [0-9]*')" ' -m 4'
}

test_paused_makes_a_control_pipe_for_the_run() {
	machine
	PERF_DOES='stat -c "%F %a" run.control >pipe' tracecat record runq --paused -o run 2>stderr
	same "$(cat pipe)" 'fifo 600'
	has "$(tr '\n' ' ' <arguments)" '--delay=-1 --control=fd:[0-9]+,[0-9]+ .*--clockid=monotonic '
	[[ ! -e run.control ]] || fail 'the pipe was left'
	has "$(plan syscall --paused --control fd:7 -p 1)" '^--delay=-1 -e .* --control fd:7'
	echo mine >run.control
	refuses 1 'run.control: File exists' record runq --paused -o run
	same "$(cat run.control)" mine
}

test_commands_reach_perf_and_its_pauses_are_listed() {
	machine
	cat >answer <<-'END'
		fd=$(sed -n 's/^--control=fd:.*,//p' arguments)
		umask 077; echo new >run; : >ready
		while read -r command <&"$fd"; do
			echo "$command $(date +%s%N)" >>heard
			[[ $command == nonsense ]] || printf 'ack\n\0' >&"$fd"
			[[ $command != stop ]] || break
		done
	END
	PERF_DOES='. ./answer' tracecat record runq --paused -o run 2>stderr &
	wait_for ready
	printf '%s\n' enable ping disable nonsense disable enable disable stop >run.control
	wait $!
	same "$(cut -d' ' -f1 heard | xargs)" 'enable ping disable nonsense disable enable disable stop'
	same "$(stat -c %a run.pauses)" 600
	same "$({ cat heard; sed 's/^/begin /; s/ [0-9]*$/\nend&/' run.pauses; } | sort -snk2 | cut -d' ' -f1 | xargs)" \
		'enable ping disable begin nonsense disable enable end disable begin stop end'
	PERF_DOES='mv run{,.old}; echo newer >run' tracecat record runq -o run 2>stderr
	[[ -s run.old.pauses && ! -e run.pauses ]] || fail 'the pauses did not go with their recording'
}

test_build_ids_are_asked_for_in_a_way_that_perf_honours() {
	machine
	has "$(tracecat record --dry-run cpu)" ' --buildid-all '
	lacks "$(tracecat record --dry-run cpu -B)" ' --buildid'
	local option wanted=mmap
	printf '5.12\n%s\n' "$(uname -r)" | sort -VC || wanted=all
	for option in -z --switch-output=1s -o-; do
		has "$(tracecat record --dry-run cpu $option)" " --buildid-$wanted "
	done
	recipe packed '-z -k mono -e sched:sched_switch'
	same "$(plan ./packed.recipe -- x)" '-z -k mono -e sched:sched_switch -- x'
}

test_functions_are_probed_at_their_file_offsets() {
	machine && program
	same "$(probes --function 'program:p*,also_print' --function vfs_read,f.isra.0 | sort)" "$(sort <<-END
		p parse program
		r parse__return program
		p print program
		r print__return program
		p vfs_read vfs_read
		r4096 vfs_read__return vfs_read
		p f_isra_0 f.isra.0
		r4096 f_isra_0__return f.isra.0
	END
	)"
	local offset
	offset=$(objdump -dF program | sed -En 's/.* <parse> \(File Offset: (.*)\):/\1/p')
	has "$(tracecat record --dry-run func --function program:parse)" "/parse program:$offset'"
	refuses 1 "no function 'absent'" record --function program:absent
	refuses 1 'not an ELF' record --function program.c:parse
	refuses 2 'not the name of a kernel function' record --function $'f\np other'
	refuses 2 'func needs --function' record func
}

test_stacks_are_copied_only_where_the_target_needs_it() {
	machine sched:sched_waking
	cat >frames.c <<-'END'
		volatile int sink;
		__attribute__((noinline)) void leaf(volatile int *some) { sink = *some; }
		void _start(void) { volatile int some[9] = { 0 }; for (;;) leaf(some + sink); }
	END
	local build="${CC:-cc} -O1 -fasynchronous-unwind-tables -fno-stack-protector -nostdlib frames.c"
	$build -static -fno-omit-frame-pointer -o linked
	$build -static -fomit-frame-pointer -o bare
	$build -shared -fPIC -fomit-frame-pointer -o libbare.so
	$build -fno-omit-frame-pointer -Wl,--no-as-needed "$PWD/libbare.so" -o mixed
	same "$(plan cpu -- ./linked)" '-F 999 --call-graph fp -e cycles -- ./linked'
	# Elsewhere the compiler may keep them all the same.
	[[ $(uname -m) == x86_64 ]] || return 0
	same "$(plan cpu -- nice ./bare 2>note)" '-F 999 -z --call-graph dwarf -e cycles -- nice ./bare'
	has "$(cat note)" 'bare has no frame pointers'
	has "$(plan cpu -- ./mixed 2>&1)" 'libbare.so has no frame pointers'
	same "$(plan offcpu -- ./bare)" \
		'-a -z -e sched:sched_switch/call-graph=dwarf,stack-size=4096/ -e sched:sched_waking -- ./bare'
	has "$(plan heap -- ./bare)" 'G:malloc/call-graph=fp/ -e G:malloc__return/call-graph=dwarf[^ ]* -e G:free/call-graph=fp/'
	has "$(plan cpu --function bare:leaf)" 'cycles/call-graph=dwarf.* -e G:leaf '
	lacks "$(plan cpu -g -- ./bare; plan offcpu -- sleep 1; plan runq -- ./bare)" 'dwarf|-z'
}

# As if from C++: two overloads of shop::Cart::add, a template, and shop::pass with a tail call.
cxx_program() {
	cat >shop.c <<-'END'
		#define FUNCTION(name, symbol) int name(int) __asm__(symbol); __attribute__((noinline)) int name(int n)
		volatile int sink;
		FUNCTION(add, "_ZN4shop4Cart3addEi") { return sink = n; }
		FUNCTION(add_text, "_ZNK4shop4Cart3addEPKci") { return sink = n + 1; }
		FUNCTION(sum, "_ZN4shop3sumIilEEiT_T0_") { return sink = n + 2; }
		FUNCTION(pass, "_ZN4shop4passEi") { return add(n + 3); }
		int main(void) { return 0; }
	END
	${CC:-cc} -O2 -fPIE -pie -o shop shop.c
}

entries() { probes "$@" | awk '$2 !~ /__return/ { print $2 }' | sort | xargs; }

test_functions_go_by_the_names_that_people_write() {
	machine && cxx_program
	same "$(entries --function shop:shop::Cart::add%return)" '_ZN4shop4Cart3addEi _ZNK4shop4Cart3addEPKci'
	same "$(entries --function 'shop:Cart::add(char const*, int)%return,sum<int, long>%return')" \
		'_ZN4shop3sumIilEEiT_T0_ _ZNK4shop4Cart3addEPKci'
	same "$(entries --function 'shop::s*%return' -- ./shop)" _ZN4shop3sumIilEEiT_T0_
	refuses 1 "no function 'art::add'" record --function shop:art::add
	echo 'int f(void) __asm__("_ZN38_$LT$a..Cart$u20$as$u20$b..Service$GT$4call17h0123456789abcdefE"); int f(void) { return 1; }' >rust.c
	${CC:-cc} -shared -fPIC -o librusty.so.1 rust.c
	has "$(LD_LIBRARY_PATH=$PWD probes --function rusty:Cart::call%return)" "^r a__Cart__call__return $PWD/librusty.so.1$"
	has "$(probes --function libc:getpid%return)" '^p getpid /.*/libc.so.6$'
}

test_no_return_probe_goes_where_an_exception_can_pass() {
	machine && cxx_program
	if [[ $(uname -m) == @(x86_64|aarch64) ]]; then
		local offset
		offset=$(objdump -d shop | awk '/<_ZN4shop4Cart3addEi>:/ { on = 1 } on && /\tret/ && !done++ { print $1 }')
		has "$(tracecat record --dry-run --function 'shop:add(int)')" \
			"^echo 'p:[^ ]*/_ZN4shop4Cart3addEi__return shop:0x${offset%:} returns_to="
		refuses 1 'tail call' record --function shop:pass
		has "$(probes --function 'shop:shop::*' 2>&1)" '1 left out.*pass'
		lacks "$(probes --function 'shop:shop::*,main' --function libc:getpid)" '^r'
	fi
	printf '#!/bin/sh\nexit 1\n' >bin/objdump && chmod +x bin/objdump
	refuses 1 'cannot be probed safely' record --function shop:main
}

test_heap_looks_behind_wrappers_and_keeps_namesakes_apart() {
	machine && program
	mkdir -p jail/lib
	echo 'void *malloc(unsigned long size) { return 0; }' >own.c
	${CC:-cc} -shared -fPIC -Wl,-soname,libown.so -o jail/lib/libown.so own.c
	${CC:-cc} -o jail/user program.c -Wl,--no-as-needed jail/lib/libown.so
	has "$(probes heap -- chroot jail /user)" '^p malloc jail/lib/libown.so '
	tracecat record heap -- env LD_LIBRARY_PATH=jail/lib LD_PRELOAD=libown.so nice -n 1 ./program
	has "$(cat probes-while-recording)" '/malloc jail/lib/libown.so:'
	printf '#!/bin/sh\n' >script && chmod +x script
	has "$(probes heap -- env LD_PRELOAD=jail/lib/libown.so ./script)" '^p malloc jail/lib/libown.so '
	same "$(cut -d' ' -f1 probes-while-recording | sort | uniq -d)" ''
	all_probes_removed
}

test_heap_probes_the_allocator_of_the_command() {
	machine
	echo 'void *malloc(unsigned long size) { return 0; } void free(void *block) {}' >own.c
	echo 'void *malloc(unsigned long); int main(void) { return !malloc(1); }' >user.c
	${CC:-cc} -shared -fPIC -o libown.so own.c && ${CC:-cc} -o user user.c "$PWD/libown.so"
	local found
	found=$(probes heap -- ./user)
	has "$found" "^p malloc $PWD/libown.so size=%[a-z0-9]+:u64$"
	has "$found" '^p realloc /.*libc.so.6 ptr=%[a-z0-9]+ size=%[a-z0-9]+:u64$'
	has "$found" '^r calloc__return /.*libc.so.6 ptr=\$retval$'
	lacks "$found" free__return
	same "$(probes --allocator libown.so | cut -d' ' -f2 | xargs)" 'malloc malloc__return free'
	has "$(probes heap -p $$)" "^p malloc /proc/$$/(root/.*libc|map_files/)"
	has "$(plan heap -g -- ./user)" '^-e G:malloc/call-graph=fp/ .*G:posix_memalign__return/call-graph=dwarf'
	refuses 1 'found no malloc' record --allocator user
}

test_heap_probes_jemallocs_calls_and_a_programs_own_delete() {
	machine
	local name count=0 calls='malloc pvalloc free_sized mallocx rallocx dallocx sdallocx je_malloc _rjem_sdallocx'
	for name in $calls; do echo "int $name(void) { return $((++count)); }"; done >alloc.c
	echo 'int _Znwm(void) { return 1; } int _ZdlPvRKSt9nothrow_t(void) { return 2; }' >new.c
	${CC:-cc} -w -fno-builtin -shared -fPIC -o liballoc.so alloc.c
	${CC:-cc} -shared -fPIC -o libnew.so new.c
	same "$(probes heap -- env "LD_PRELOAD=$PWD/liballoc.so:$PWD/libnew.so" true |
		awk -v here="$PWD" '$1 == "p" && $2 !~ /__ret$/ && index($3, here) { print $2 }' | sort | xargs)" \
		"$(xargs -n1 <<<"$calls _Znwm _ZdlPvRKSt9nothrow_t" | sort | xargs)"
	has "$(probes heap -- ./no-such-script)" '^p free /.*libc.so.6 ptr=%[a-z0-9]+ caller='
	lacks "$(probes heap -- true)" '^p _Zd'
}

test_no_return_probe_stands_in_the_way_of_the_runtimes_bad_alloc() {
	machine
	echo 'int _Znwm(void) { return 1; } int _Znam(void) { return 2; }' >new.c
	${CC:-cc} -shared -fPIC -o libstdc++.so.6 new.c
	found=$(probes heap -- env "LD_PRELOAD=$PWD/libstdc++.so.6" true)
	has "$found" "^p _Znam $PWD/.* caller="
	lacks "$found" '^r _Zn'
}

test_nor_in_the_way_of_an_allocators_own() {
	machine
	cat >own.c <<-'END'
		static char *volatile next;
		__attribute__((noinline)) static void *refill(long size) { return next += 3 * size; }
		__attribute__((noinline)) void *large(long size) { return next += 5 * size; }
		void *malloc(unsigned long size) { return next += 7 * size; }
		void *_Znwm(long size) { return size > 99 ? large(size) : next ? next++ : refill(size); }
		void *_Znam(long size) { return malloc(size); }
	END
	${CC:-cc} -O2 -fno-builtin -shared -fPIC -s -o libown.so own.c
	local found
	if [[ $(uname -m) == @(x86_64|aarch64) ]]; then
		found=$(probes --allocator libown.so)
		has "$found" '^p _Znwm libown.so .* call_site='
		same "$(grep -c '^p _Znwm__ret libown.so ptr=%[a-z0-9]* returns_to=' <<<"$found")" 3
		has "$found" '^p _Znam libown.so .* caller='
		lacks "$found" '^r _Zn|_Znam__ret'
		has "$(plan --allocator libown.so --call-graph fp)" 'G:_Znwm__ret '
	fi
	printf '#!/bin/sh\nexit 1\n' >bin/objdump && chmod +x bin/objdump
	found=$(probes --allocator libown.so 2>&1)
	has "$found" 'only the blocks that it gets from malloc'
	lacks "$found" '_Zn.m__ret'
}

test_no_advice_or_glob_takes_the_vector_that_the_kernel_refuses() {
	machine irq_vectors:{irq_work,local_timer}_{entry,exit}
	recipe vectors '-e irq_vectors:*'
	same "$(plan ./vectors.recipe | grep -o 'irq_vectors:[a-z_]*' | xargs)" \
		'irq_vectors:irq_work_entry irq_vectors:local_timer_entry irq_vectors:local_timer_exit'
	has "$(tracecat recipes irq)" 'irq_vectors:local_timer_\*'
	lacks "$(tracecat recipes irq)" 'irq_vectors:\*'
}

test_the_output_is_no_file_of_another_recording() {
	cp "$DATA/cpu.data" run && echo >run.kallsyms
	refuses 2 'kept with a recording' record cpu --dry-run -o run.kallsyms -- true
}

test_probes_are_removed_after_a_run() {
	machine && program 'my program'
	tracecat record heap --function 'my program:parse' --function vfs_read -- true
	has "$(cat probes-while-recording)" '^p:probe_tracecat_[0-9a-f_]+/parse /proc/self/fd/[0-9]+:0x'
	lacks "$(cat probes-while-recording)" '^-:'
	all_probes_removed
}

test_probes_are_removed_when_perf_fails() {
	machine
	PERF_DOES='exit 9' refuses 1 'ended with status 9' record heap -- true
	all_probes_removed
	rm bin/perf
	(PATH=$BUILD; tracecat record heap -- true) 2>stderr && fail 'it ran without perf'
	has "$(cat stderr)" 'cannot run perf'
	all_probes_removed
}

test_probes_are_removed_when_a_later_one_fails() {
	machine && rm tracefs/kprobe_events
	refuses 1 'cannot add probes' record heap --function vfs_read -- true
	[[ ! -e arguments ]] || fail 'perf ran without its probes'
	all_probes_removed
}

test_a_signal_lets_perf_finish_and_removes_the_probes() {
	machine
	local signal
	for signal in INT TERM QUIT; do
		rm -f ready finished
		PERF_DOES='trap ": >finished; exit" INT TERM; : >ready; while :; do sleep 0.05; done' \
			env --default-signal tracecat record heap &
		wait_for ready
		kill -$signal $! && wait $!
		[[ -e finished ]] || fail "perf did not hear of SIG$signal"
		all_probes_removed
	done
}

# Whether they can be kept depends on the user, so each outcome is checked where it applies.
symbols_kept() {
	if grep -qv '^0* ' /proc/kallsyms 2>/dev/null; then
		same "$(stat -c %a "$1")" "$2"
		same "$(head -n 9 "$1")" "$(head -n 9 /proc/kallsyms)"
	else
		has "$(cat stderr)" 'symbols were not kept'
		[[ ! -e $1 ]] || fail "$1 is left, with nothing or the wrong thing in it"
	fi
}

test_symbols_are_kept_as_privately_as_the_recording() {
	machine
	echo earlier >perf.data && echo 'earlier symbols' >perf.data.kallsyms
	PERF_DOES='exit 1' refuses 1 'status 1' record runq
	same "$(cat perf.data.kallsyms)" 'earlier symbols'
	PERF_DOES='mv perf.data{,.old}; umask 077; echo new >perf.data' tracecat record runq 2>stderr
	symbols_kept perf.data.kallsyms 600
	same "$(cat perf.data.old.kallsyms)" 'earlier symbols'
	PERF_DOES='mkdir -m 750 many' tracecat record runq --threads -omany/ 2>stderr
	symbols_kept many.kallsyms 640
	PERF_DOES='umask 077; echo x >"p[1].2027010214174179"' \
		tracecat record runq --switch-output=1s --output='p[1]' 2>stderr
	symbols_kept 'p[1].kallsyms' 600
	PERF_DOES='echo stream' tracecat record runq -o - >stream
	same "$(cat stream)" stream
	[[ ! -e ./-.kallsyms ]] || fail 'symbols were kept for a pipe'
}

test_the_analysis_finds_the_kept_symbols() {
	cp "$DATA/offcpu.data" run.data.2027010214174179
	local stacks=(delay -r offcpu --by stack --json -i run.data.2027010214174179)
	lacks "$(tracecat "${stacks[@]}")" '"__schedule"'
	cp "$DATA/kallsyms" run.data.kallsyms
	has "$(tracecat "${stacks[@]}")" '"__schedule"'
}

test_return_instructions_pair_as_return_probes_do() {
	local rows='.tables[0].rows' file=$DATA/thrown.data
	same "$(query "$rows[:2][] | [.path[-1], .count, .abandoned]" call -i "$file" | xargs)" \
		'[shop::Cart::serve,31,0] [shop::Cart::parse,30,10]'
	same "$(query "$rows[] | select(.function | test(\"deep\")) | .count" delay -i "$file")" 80
}

test_the_default_recording_names_a_cause() {
	has "$(tracecat report -i "$DATA/record-why.data" | xargs -0 | tr -s '\n ' ' ')" \
		'worker lost .* throttled by the CPU quota of /api.* UTC'
}

# perf's stand-in gives a real recording the group of this run's probes.
record_as() {
	PERF_DOES="group=\$(grep -om1 'probe_tracecat_......' arguments)
		LC_ALL=C sed \"s/probe_tracecat_[0-9a-f]\{6\}/\$group/g\" '$DATA/$1' >perf.data" "${@:2}"
}

test_a_recording_in_which_no_probe_fired_is_an_error() {
	machine
	echo 'void *malloc(unsigned long size) { return 0; }' >own.c
	${CC:-cc} -shared -fPIC -o libown.so own.c
	record_as no-samples.data refuses 1 'no probe fired in libown.so' record --allocator libown.so
	all_probes_removed
	record_as free-once.data tracecat record --allocator libown.so
}
