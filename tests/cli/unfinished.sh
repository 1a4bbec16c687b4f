# Waits that had not ended, in the stacks.

offcpu=(delay -i "$DATA/offcpu.data" -r offcpu --by comm,stack --symfs "$DATA/symfs" --kallsyms "$DATA/kallsyms")
folded_ns() { tracecat "$@" --folded - 2>stderr | awk '/^ksoftirqd\/1;/ { sum += $NF } END { printf "%.0f", sum }'; }

# ksoftirqd/1 goes to sleep early, and the recording ends before it wakes.
test_a_wait_that_never_ended_weighs_in_its_stack() {
	tracecat "${offcpu[@]}" -o saved.json 2>stderr
	same "$(folded_ns "${offcpu[@]}")" 2246804608
	same "$(folded_ns merge saved.json)" 2246804608
	same "$(jq '[.tables[0].rows[] | select(.comm == "ksoftirqd/1").total_ns] | add < 1e9' saved.json)" true
	has "$(tracecat "${offcpu[@]}" -n all 2>stderr | sed -n '/what had not ended/,$p')" '^  ksoftirqd/1 +1 '
}
