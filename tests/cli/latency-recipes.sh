# The workloads are described in tests/data/README.md. Totals were worked out from perf script's output.
table() { echo ".tables[] | select(.name == \"$1\")"; }
sums() { echo "$(table "$1") | [([.rows[].count] | add), ([.rows[].total_ns] | add)]"; }
counts() { echo "$(table "$1") | [.rows[] | \"\(.$2) \(.count)\"] | sort | join(\", \")"; }
names() { query '[.tables[].name] | sort | join(" ")' delay -i "$DATA/$1"; }

test_interrupts_timers_and_work() {
	same "$(query "$(sums irq)" delay -i "$DATA/irq.data")" '[201,143417008]'
	same "$(query "$(sums softirq)" delay -i "$DATA/irq.data")" '[1026,72679707]'
	same "$(query "$(sums softirq-wait)" delay -i "$DATA/irq.data")" '[1024,136510034]'
	same "$(query "$(sums hrtimer)" delay -i "$DATA/irq.data")" '[890,7344675179]'
	same "$(query "$(sums hrtimer-late)" delay -i "$DATA/irq.data")" '[890,1041524301]'
	same "$(query "$(sums workqueue)" delay -i "$DATA/irq.data")" '[217,18014966]'
	has "$(query "$(counts softirq name)" delay -i "$DATA/irq.data")" 'RCU [0-9]+, SCHED [0-9]+, TIMER [0-9]+'
}

test_block_flushes() {
	same "$(query "$(counts block op)" delay -i "$DATA/block.data")" 'flush 5, read 300, write 105'
	same "$(query "$(table block) | [.rows[0].dev, .accounting.orphan_ends, .accounting.open]" delay -i "$DATA/block.data")" '["254:0",0,0]'
}

test_block_merges_and_discards() {
	same "$(query "$(counts block op)" delay -i "$DATA/block-merges.data")" 'discard 5, flush 1, write 31'
	same "$(query "$(counts block-queue op)" delay -i "$DATA/block-merges.data")" 'discard 5, write 31'
	same "$(query "$(table block-queue) | .accounting.open" delay -i "$DATA/block-merges.data")" 0
}

test_kvm_reasons() {
	has "$(query "$(counts kvm reason)" delay -i "$DATA/kvm.data")" 'cpuid 300, .*io 600'
	has "$(query "$(counts kvm reason)" delay -i "$DATA/perf-kvm-stat.data")" 'cpuid 100, .*io 200'
}

test_futex_waits_from_either_kind_of_event() {
	# The condition and the timeout are the statics that end in 0c0 to 0ff, and 080 to 0bf.
	local waits="$(table futex) | [.rows[] | select(.uaddr | test(\"^0x5.*0[c-f].$\")) | .count] | add"
	local timeout="$(table futex) | .rows[] | select(.uaddr | test(\"^0x5.*0[89ab].$\")) | [.count, .min_ns >= 50e6]"
	for file in futex.data futex-raw.data; do
		same "$(query "$waits" delay -i "$DATA/$file")" 10
		same "$(query "$timeout" delay -i "$DATA/$file")" '[1,true]'
		same "$(query "$(table futex) | .accounting.orphan_ends" delay -i "$DATA/$file")" 0
	done
}

test_lock_sites_are_outside_the_locking_code() {
	local sites
	sites=$(query "$(counts lock site)" delay -i "$DATA/lock.data" --kallsyms "$DATA/kallsyms")
	same "$sites" 'do_wait 1, generic_file_write_iter 10, pipe_read 59, pipe_write 302'
}

test_reclaim_by_kind() {
	same "$(query "$(table reclaim) | [.rows[] | select(.kind == \"direct\") | .count] | add" delay -i "$DATA/reclaim.data")" 126
	same "$(query "$(table reclaim) | [.rows[] | select(.kind == \"memcg\") | .comm]" delay -i "$DATA/reclaim.data")" '["dd"]'
}

test_offcpu_of_chosen_tasks() {
	same "$(query "$(table offcpu) | [.rows[] | select(.comm == \"victim\") | .count] | add > 20" delay -i "$DATA/switch-events.data")" true
	lacks "$(cat stderr)" 'only some tasks'
}

test_files_of_perfs_subcommands() {
	same "$(names perf-sched.data)" 'offcpu runq'
	same "$(names perf-lock.data)" lock
	same "$(names perf-kwork.data)" 'irq softirq softirq-wait workqueue workqueue-run'
	same "$(names perf-kvm-stat.data)" kvm
}

test_no_table_where_nothing_started() {
	same "$(query '[.tables[].name]' delay -i "$DATA/syscall-traps.data")" '["syscall"]'
	same "$(query '[.tables[].name]' delay -i "$DATA/syscall-traps.data" -r futex)" '["futex"]'
}

test_asking_for_what_is_not_there_says_how_to_record() {
	refuses 1 'has no block:block_rq_insert' delay -i "$DATA/sched.data" -r block-queue
	has "$(cat stderr)" 'perf record -a -e block:block_rq_insert,block:block_rq_issue'
}

test_the_list_has_every_recipe() {
	same "$(query '.tables[0].rows[].recipe' recipes | sort)" "$(basename -s .recipe "$SOURCE"/plugins/recipes/*.recipe | sort)"
	lacks "$(tracecat recipes)" 'more rows'
}

test_a_shown_recipe_is_a_recipe() {
	tracecat recipes block >mine.recipe
	has "$(cat mine.recipe)" '^# perf record -a -e block:block_rq_issue'
	same "$(query "$(counts mine op)" delay -i "$DATA/block.data" -r mine.recipe)" 'flush 5, read 300, write 105'
	refuses 2 "did you mean 'block'" recipes blok
}

test_a_recipe_files_text_is_harmless() {
	printf 'summary \033[2Jx\r\nstart a\r\nend b\r\n' >odd.recipe
	lacks "$(tracecat recipes odd.recipe)" $'\033|\r'
	has "$(tracecat recipes odd.recipe)" '^end b$'
}
