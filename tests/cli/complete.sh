# Completion: the hidden command, and the bash and zsh scripts over it.

offers() { tracecat complete -- "tracecat $1" | tail -n +2 | cut -f1 | paste -sd' '; }

# in_bash LINE WORD: what bash would put in place of WORD, the end of the line.
in_bash() {
	source "$SOURCE/completion/tracecat.bash"
	compopt() { echo "$*"; }
	COMP_LINE="tracecat $1" COMP_POINT=$((9 + ${#1})) _tracecat tracecat "$2"
	echo "${COMPREPLY[*]}"
}

# in_zsh LINE: the line after a real zsh has had a tab typed at its end.
in_zsh() {
	rm -f line
	timeout 30 zsh -f -c '
		zmodload zsh/zpty
		zpty shell zsh -f -i
		zpty -w shell "fpath=(${(q)1} \$fpath); autoload compinit; compinit -uD; bindkey -e"
		zpty -w shell "keep() { print -r -- \$BUFFER >line; exit }; zle -N keep; bindkey ^X keep"
		zpty -w -n shell "tracecat $2"$'\''\t\C-x'\''
		while zpty -r shell >/dev/null; do :; done
	' zsh "$SOURCE/completion" "$1"
	sed 's/^tracecat //; s/ $//' line
}

test_cgroups() {
	same "$(offers "delay -i $DATA/cgroups.data --cgroup /pods/b")" /pods/batch
	same "$(offers "delay -i $DATA/cgroups.data --by cgr")" cgroup
	same "$(offers "delay -i $DATA/sched.data --by cgr")" ''
}

test_commands_options_and_recipes() {
	same "$(offers del)" delay
	same "$(offers compl)" ''
	same "$(offers 'delay --js')" --json
	same "$(offers 'delay -r run')" runq
	same "$(offers 'delay --recipe=run')" runq
	same "$(offers 'delay --dup q')" queue
	same "$(offers 'delay --dup a')" alternate
	same "$(offers 'record offcpu cp')" cpu
	same "$(tracecat complete -- 'tracecat delay -i ')" files
	same "$(tracecat complete -- 'tracecat record runq -- ')" command
}

test_events_and_fields_come_from_the_input() {
	cp "$DATA/sched.data" 'my sched.data' && cp "$DATA/syscalls.data" perf.data
	same "$(offers 'delay -e ')" 'raw_syscalls:sys_enter raw_syscalls:sys_exit'
	same "$(offers 'delay -i my\ sched.data -e sched:sched_wakeup,sched:sched_s')" sched:sched_switch
	same "$(offers "delay --input='my sched.data' --by cpu,next_p")" 'next_pid next_prio'
	same "$(offers 'delay -i "my sched.data" -e "sched:sched_wakeup/key=p')" 'pid prio'
	same "$(offers 'delay -e raw_syscalls:sys_enter/id==0/,raw_syscalls:sys_ex')" raw_syscalls:sys_exit
}

test_an_input_that_cannot_be_read_offers_nothing() {
	mkfifo pipe && echo junk >junk
	local input
	for input in pipe junk absent -; do
		same "$(timeout 10 tracecat complete -- "tracecat delay -i $input -e " 2>&1)" 'words '
	done
}

test_names_in_a_recording_stay_text() {
	LC_ALL=C sed 's/sched_switch/$(:>planted)/g' "$DATA/sched.data" >perf.data
	has "$(tracecat info)" planted
	same "$(in_bash 'delay -e ' '')" 'sched:sched_wakeup sched:sched_wakeup_new'
	same "$(in_bash 'delay -i $(:>planted) -e ' '')" ''
	[[ ! -e planted ]] || fail 'a name was run'
}

test_bash() {
	cp "$DATA/sched.data" perf.data
	same "$(in_bash del del)" delay
	same "$(in_bash 'delay -e sched:sched_sw' sched_sw)" sched_switch
	same "$(in_bash 'delay --by cpu,next_c' cpu,next_c)" cpu,next_comm
	same "$(in_bash 'delay -i pe' pe)" '-o default'
}

test_zsh() {
	cp "$DATA/sched.data" perf.data
	same "$(in_zsh del)" delay
	same "$(in_zsh 'delay -e sched:sched_sw')" 'delay -e sched:sched_switch'
	same "$(in_zsh 'delay --by=cpu,next_c')" 'delay --by=cpu,next_comm'
	same "$(in_zsh 'delay --input=pe')" 'delay --input=perf.data'
}
