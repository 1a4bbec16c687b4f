# What only a terminal shows: its width, colour, the progress bar and Ctrl-C.
export TERM=xterm SHELL=/bin/bash
erase=$'\r\033\\[K'
piped=$DATA/s390x-pipe.data

# on_terminal COMMAND: runs it on a terminal, whose keys are standard input. Fills the file "screen".
# A suite that runs in the background inherits an ignored SIGINT.
on_terminal() { env --default-signal script -qec "$1" /dev/null >screen; }
# What is left once each line has been erased as often as it was asked to be.
remains() { sed "s/.*$erase//; s/\r//g" screen; }
until_shown() { timeout 60 bash -c 'until grep -qs "$0" screen; do sleep 0.05; done' "$1"; }
# Recordings that arrive slowly: until the bar is up, or for longer than it takes to come.
until_the_bar() { cat "$piped" && until_shown receiving; }
for_a_second() { cat "$piped" && sleep 1; }
export piped
export -f until_shown until_the_bar for_a_second

test_text_fits_the_terminal() {
	on_terminal "stty cols 70; NO_COLOR=1 tracecat delay -i $DATA/sched.data -r runq"
	same "$(remains)" "$(COLUMNS=70 tracecat delay -i "$DATA/sched.data" -r runq)"
}

test_colour_unless_it_is_unwanted() {
	on_terminal "tracecat delay -i $DATA/sched.data"
	has "$(remains)" $'\033\\[1m'
	for setting in NO_COLOR=1 TERM=dumb; do
		on_terminal "$setting tracecat delay -i $DATA/sched.data"
		lacks "$(remains)" $'\033'
	done
}

test_the_bar_leaves_nothing_behind() {
	on_terminal 'until_the_bar | tracecat flame -i - --csv'
	has "$(cat screen)" "${erase}receiving [0-9.]+ MiB"
	same "$(remains)" "$(tracecat flame -i - --csv <"$piped" 2>&1)"
}

test_the_bar_is_gone_before_a_dump_starts() {
	tracecat dump -i "$piped" --csv >wanted
	for reader in '' '| cat'; do
		rm -f screen
		on_terminal "until_the_bar | tracecat dump -i - --csv $reader"
		remains | cmp - wanted
		lacks "$(tail -n +2 screen)" "$erase"
	done
}

test_the_bar_spares_a_password_prompt() {
	on_terminal '{ printf Password: >&2; sleep 1; echo >&2; cat "$piped"; } | tracecat info -i - -o out'
	same "$(remains)" Password:
}

test_no_bar_in_the_background_or_on_a_dumb_terminal() {
	on_terminal 'for_a_second | TERM=dumb tracecat info -i - -o out'
	same "$(cat screen)" ''
	on_terminal 'set -m; for_a_second | tracecat info -i - -o out & wait $!'
	lacks "$(cat screen)" receiving
}

# As perf does, the writer answers Ctrl-C by flushing what it still holds.
test_ctrl_c_keeps_what_the_writer_then_flushes() {
	cat >writer <<-'END'
		trap 'tail -c +100001 "$piped"; exit' INT
		head -c 100000 "$piped"
		for _ in {1..600}; do sleep 0.1; done
	END
	{ until_shown receiving && printf '\003' && until_shown finished; } |
		on_terminal 'trap : INT; bash writer | tracecat info -i - -o out.json; echo finished $?'
	has "$(remains)" 'finished 0$'
	same "$(jq -c '[.trace.samples, .warnings]' out.json)" "$(query '[10546, .warnings]' info -i - <"$piped")"
}
