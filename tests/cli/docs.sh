# The manual's examples run.
pages=("$SOURCE"/README "$SOURCE"/docs/*.md)

test_examples_run() {
	cp -r "$DATA"/. .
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
	sed -n '/^```recipe/,/^```$/{/^```/!p}' "$SOURCE/docs/recipes.md" >mine.recipe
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
	done < <(grep '^| `perf ' "$SOURCE/docs/commands.md" | grep -oP '`\Ktracecat (?!record)[^`]+')
	((ran > 10))
}
