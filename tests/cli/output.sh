# Formats, terminals and files, as every command with tables has them.

runq() { tracecat delay -i "$DATA/sched.data" -r runq "$@"; }

test_text_shows_the_top_rows_and_counts_the_rest() {
	local rows
	rows=$(query '.tables[0].rows | length' delay -i "$DATA/sched.data" -r runq -n 1)
	has "$(runq -n 2)" "^  \.\.\.and $((rows - 2)) more rows \(-n\)$"
	lacks "$(runq -n all)" 'more rows'
	same "$(runq -n 0)" "$(runq -n all)"
	refuses 2 "-n takes a number or 'all', not '-1'" delay -i "$DATA/sched.data" --rows=-1
}

test_text_fits_the_width() {
	for width in 60 80 160; do
		(($(COLUMNS=$width runq | wc -L) <= width)) || fail "wider than $width"
	done
	has "$(COLUMNS=160 runq)" ' p999 '
}

test_blocks_only_where_they_can_be_shown() {
	lacks "$(runq)" $'\033'
	has "$(runq)" '█'
	same "$(LC_ALL=C runq --hist | LC_ALL=C tr -d '\n -~')" ''
}

test_hist_counts_every_pair() {
	same "$(runq --comm victim --hist | awk '$3 == ".." { gsub(",", ""); sum += $6 } END { print sum }')" \
		"$(query '.tables[0].rows[0].count' delay -i "$DATA/sched.data" -r runq --comm victim)"
}

test_sort_takes_names_without_their_unit() {
	same "$(query '[.tables[0].rows[].p99_ns] | . == sort' delay -i "$DATA/sched.data" -r runq --sort +p99)" true
	refuses 2 "did you mean 'count'" delay -i "$DATA/sched.data" --sort cuont
}

test_csv_and_json_agree() {
	same "$(runq --csv | tail -n +2 | cut -d, -f1-3)" \
		"$(query '.tables[0].rows[] | "\(.comm),\(.count),\(.total_ns)"' delay -i "$DATA/sched.data" -r runq)"
	has "$(tracecat info -i "$DATA/sched.data" --csv | head -1)" '^table,'
	has "$(tracecat info -i "$DATA/sched.data" --csv --table events | head -1)" '^event,samples'
	refuses 2 'one of --json and --csv' info -i "$DATA/sched.data" --csv --json
}

test_the_name_of_a_file_picks_its_format() {
	same "$(runq -o a.json; runq -o a.CSV; runq -o a.txt; runq -o a.html; runq --csv -o b.json)" ''
	same "$(cat a.json)" "$(runq --json)"
	same "$(cat a.CSV)" "$(runq --csv)"
	same "$(cat b.json)" "$(runq --csv)"
	same "$(cat a.txt)" "$(runq)"
	has "$(head -1 a.html)" '^<!DOCTYPE html>'
}

test_an_input_is_never_written_over() {
	cp "$DATA/sched.data" in.data
	ln in.data hard && ln -s in.data soft
	for name in in.data hard soft; do
		refuses 2 'it is an input' delay -i in.data -o $name
		refuses 2 'it is an input' delay -i in.data --by stack --flame $name
	done
	refuses 2 'it is an input' delay -i - -o hard <in.data
	refuses 2 'it is a recording' delay -i "$DATA/sched.data" -o in.data
	cp "$DATA/kallsyms" symbols
	refuses 2 'it is an input' delay -i in.data --kallsyms symbols -o symbols
	cp "$DATA/format-1.recipe" my.recipe
	refuses 2 'it is an input' delay -i in.data -r runq,my.recipe -o my.recipe
	cmp in.data "$DATA/sched.data"
}

test_a_bad_path_fails_before_the_work() {
	refuses 1 'cannot write no/out: No such file' delay -i "$DATA/sched.data" -o no/out
	refuses 1 'cannot write \.: Is a directory' delay -i "$DATA/sched.data" -o .
	refuses 2 'would both write' delay -i "$DATA/sched.data" --by stack -o out --folded ./out
}

test_a_failed_write_leaves_the_old_file() {
	mkdir folder && echo old >folder/out.json
	(ulimit -f 1 && refuses 1 'cannot write folder/out.json' delay -i "$DATA/sched.data" -o folder/out.json)
	same "$(ls -A folder) $(cat folder/out.json)" 'out.json old'
	refuses 1 'No space left on device' delay -i "$DATA/sched.data" -o /dev/full
	local status=0
	runq >/dev/full 2>stderr || status=$?
	same "$status $(cat stderr)" '1 tracecat: cannot write standard output: No space left on device'
}

test_links_pipes_and_modes_are_kept() {
	mkdir folder && ln -s folder/new.txt link
	runq -o link
	[[ -L link ]] && same "$(cat folder/new.txt)" "$(runq)" || fail 'the link was replaced'
	chmod 640 folder/new.txt && runq -o link
	same "$(stat -c %a folder/new.txt)" 640
	mkfifo pipe
	runq -o pipe &
	same "$(cat pipe)" "$(runq)"
	wait $!
	{ echo before && runq -o /dev/stdout && echo after; } >joined
	same "$(cat joined)" "before"$'\n'"$(runq)"$'\n'"after"
}

test_a_closed_pipe_ends_quietly() {
	tracecat delay -i "$DATA/sched.data" -r runq --by time --json 2>stderr | head -c 1 >first
	same "$(cat first stderr)" '{'
}

test_fields_are_headed_in_words() {
	has "$(tracecat info -i "$DATA/sched.data")" '^  command line: /usr/bin/perf record'
	has "$(tracecat info -i "$DATA/sched.data")" '^  size: +738 KiB$'
}

test_a_group_named_like_a_result_gives_way() {
	same "$(query '.tables[0].rows[] | select(.by_count == 1) | .count' delay -i "$DATA/sched.data" -r runq --by count=cpu)" 1246
}

test_a_file_may_be_named_after_a_built_in_recipe() {
	echo old >runq
	runq -o runq
	same "$(cat runq)" "$(runq)"
}

test_a_misplaced_file_name_is_explained() {
	refuses 2 "flame needs FILE.svg before '--json'" flame -i "$DATA/cpu.data" --flame --json
	refuses 2 'takes its value as --heatmap=FILE.svg' delay -i "$DATA/sched.data" --heatmap out.svg
	refuses 2 'a recording is given with -i' delay --heatmap perf.data
}
