# The key column of --pairs has one type, as readers that guess it from the first lines need.

keys() { tracecat delay "$@" --pairs - 2>stderr | tail -n +2 | sed 's/.*,//; s/[0-9]\+/N/g' | sort -u | paste -sd ' '; }

test_numbers_stay_numbers() {
	same "$(keys -i "$DATA/sched.data" -r runq,offcpu)" N
}

test_mixed_keys_are_all_text() {
	same "$(keys -i "$DATA/sched.data" -i "$DATA/block.data" | grep -o '"runq:N"\|"block:N:read:N"' | xargs)" 'block:N:read:N runq:N'
}

test_two_numbers_are_no_time_of_day() {
	same "$(keys -i "$DATA/irq.data" -r softirq-wait)" '"softirq-wait:N:N"'
}
