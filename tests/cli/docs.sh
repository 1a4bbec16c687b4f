# The manual's examples run.
pages=("$SOURCE"/README "$SOURCE"/docs/*.md)

test_examples_run() {
	cp -r "$DATA"/. . && ln -s "$TRACECAT" "$SOURCE/tests" .
	ran=0
	for page in "${pages[@]}"; do
		while read -r command; do
			status=0
			bash -c "$command" </dev/null >stdout 2>stderr || status=$?
			# 3 is a gate that held, which the examples of gates show.
			[[ $status == 0 || ($status == 3 && $command == *--fail-if*) ]] ||
				fail "$page: $command: exit $status: $(cat stderr)"
			ran=$((ran + 1))
		done < <(sed -n '/^```console/,/^```$/{:more; /\\$/{N; s/\\\n//; b more}; s/^\$ //p}' "$page")
	done
	((ran > 20))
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
