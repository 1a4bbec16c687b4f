# The manual's examples run.
pages=("$SOURCE"/README "$SOURCE"/docs/*.md)

# A command's output must begin with the lines that stand under it, up to any "...".
test_examples_run_and_print_what_is_shown() {
	cp -r "$DATA"/. . && ln -s "$TRACECAT" "$SOURCE/tests" .
	ran=0 shown=0
	for page in "${pages[@]}"; do
		while IFS= read -r line; do
			if [[ $line != '$ '* ]]; then
				shown=$((shown + 1)) row=$((row + 1))
				same "$(sed -n ${row}p stdout)" "$line"
				continue
			fi
			status=0 row=0 ran=$((ran + 1))
			COLUMNS=100 bash -c "${line#$ }" </dev/null >stdout 2>stderr || status=$?
			# 3 is a gate that held, which the examples of gates show.
			[[ $status == 0 || ($status == 3 && $line == *--fail-if*) ]] ||
				fail "$page: $line: exit $status: $(cat stderr)"
		done < <(sed -n '/^```console/,/^```$/{/^```/d; /^\.\.\.$/d; p}' "$page")
	done
	((ran > 40 && shown > 40))
}

test_the_readme_s_first_command_gives_the_finding_that_it_quotes() {
	ln -s "$TRACECAT" "$SOURCE/tests" .
	COLUMNS=80 bash -c "$(sed -n 's|^    \./setup && ||p' "$SOURCE/README")" >stdout 2>stderr
	same "$(sed -n 3,7p stdout)" "$(grep -m1 -A5 '^```$' "$SOURCE/README" | tail -n +2)"
}

test_the_example_recipe_runs() {
	sed -n '/^```recipe/,/^```$/{/^```/!p}' "$SOURCE/docs/pairing.md" >mine.recipe
	same "$(query '.tables[0] | [.name, .accounting.paired > 1000]' delay -i "$DATA/sched.data" -r mine.recipe)" \
		'["mine",true]'
}

test_each_equivalent_of_a_perf_command_runs_on_some_recording() {
	ran=0
	while read -r command; do
		for name in offcpu syscalls kmem pages perf-lock perf-kwork perf-kvm-stat faults ''; do
			[[ $name ]] || fail "$command: $(cat stderr)"
			bash -c "$command -i $DATA/$name.data" </dev/null >stdout 2>stderr && break
		done
		ran=$((ran + 1))
	done < <(grep '^| `perf ' "$SOURCE/docs/record.md" | grep -oP '`\Ktracecat (?!record)[^`]+')
	((ran > 10))
}

test_each_example_in_the_help_runs_on_some_recording() {
	ln -s "$DATA/symfs" root && ln -s "$DATA/kallsyms" .
	ln -s "$DATA/offcpu.data" old.data && ln -s "$DATA/sched.data" new.data
	for side in old new; do tracecat delay -i $side.data -r runq -o $side.json; done
	ran=0
	while read -r command; do
		for name in offcpu syscalls block calls why-inversion why-fsync irq heap kmem cpu faults ''; do
			[[ $name ]] || fail "$command: $(cat stderr)"
			ln -sf "$DATA/$name.data" perf.data
			bash -c "$command" </dev/null >stdout 2>stderr && [[ -s stdout || $command == *' -o '* ]] && break
			[[ $(cat stderr) == *--fail-if* && -s stdout ]] && break
		done
		ran=$((ran + 1))
	done < <(grep -hoP '^  \Ktracecat (?!record).*' "$SOURCE"/man/*.txt)
	((ran > 30))
}
