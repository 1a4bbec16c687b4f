# The workloads are described in tests/data/README.md.
paths() { echo "[.tables[0].rows[] | \"\(.path | join(\">\")) \($1)\"] | sort | join(\", \")"; }
row() { echo ".tables[0].rows[] | select(.path | join(\">\") == \"$1\")"; }

test_builds_the_known_tree() {
	same "$(query "$(paths .count)" call -i "$DATA/calls.data")" "handle 100, handle>parse 100, \
handle>parse>reject 10, handle>query 270, handle>query>scan 540, handle>render 90, handle>render>fib 90, \
handle>render>fib>fib 180, handle>render>fib>fib>fib 360, handle>render>fib>fib>fib>fib 180"
}

test_longjmp_abandons_two_frames() {
	same "$(query '[.tables[0].rows[] | select(.abandoned > 0) | [.path[-1], .abandoned]] | sort' call -i "$DATA/calls.data")" \
		'[["parse",10],["reject",10]]'
}

test_self_times_add_up_to_the_root() {
	local root
	root=$(query "$(row handle) | .total_ns" call-delay -i "$DATA/calls.data")
	same "$(query '[.tables[] | [.rows[].self_ns] | add]' call-delay -i "$DATA/calls.data")" "[$root,$root]"
	tracecat call-delay -i "$DATA/calls.data" --folded stacks.txt >/dev/null
	same "$(awk '{ sum += $NF } END { printf "%.0f", sum }' stacks.txt)" "$root"
	has "$(cat stacks.txt)" '^handle;query;scan [0-9]+$'
}

test_recursion_counts_once() {
	local outermost
	outermost=$(query "$(row 'handle>render>fib') | .total_ns" call-delay -i "$DATA/calls.data")
	same "$(query '.tables[1].rows[] | select(.function == "fib") | [.count, .recursive, .total_ns]' call-delay -i "$DATA/calls.data")" \
		"[810,720,$outermost]"
	same "$(query '.tables[0].rows[] | select(.path[-1] == "fib") | [.count, .total_ns]' call-delay -i "$DATA/calls.data" --fold-recursion)" \
		"[810,$outermost]"
}

test_intervals_count_recursion_once() {
	local totals='[.rows[] | select(.function == "fib").total_ns] | add'
	for by in --fold-recursion --by=tid; do
		same "$(query ".tables[2] | $totals" call-delay -i "$DATA/calls.data" --interval 1ms "$by")" \
			"$(query ".tables[1] | $totals" call-delay -i "$DATA/calls.data")"
	done
}

# walk runs three times, 100 levels deep, and sleeps 1 ms at each.
test_recursion_past_the_return_probes_has_its_whole_time() {
	local walk='.rows[] | select(.function == "walk") | [.count, .abandoned, .max_ns > 1e8, .min_ns > 37e6]'
	same "$(query ".tables[0] | $walk" delay -i "$DATA/deep-recursion.data")" '[192,null,true,true]'
	has "$(cat stderr)" 'walk was called past the 64 levels'
	same "$(query ".tables[1] | $walk" call-delay -i "$DATA/deep-recursion.data")" '[300,108,true,true]'
	same "$(query "$(paths .count)" call -i "$DATA/deep-recursion.data" --fold-recursion)" \
		'tree 161, tree>leaf 80, walk 300'
}

# Three requests of nine jump out of inner, and then call recover and report.
test_calls_after_a_longjmp_are_under_their_caller() {
	local tree='request 9, request>middle 9, request>middle>inner 9, request>middle>inner>report 9, '
	tree+='request>middle>inner>report>leaf 9, request>recover 3, request>recover>leaf 3, '
	tree+='request>report 3, request>report>leaf 3'
	same "$(query "$(paths .count)" call -i "$DATA/longjmp.data" --symfs "$DATA/symfs")" "$tree"
	same "$(cat stderr)" ''
	same "$(query "$(paths .count)" call -i "$DATA/longjmp.data")" "$tree"
	has "$(cat stderr)" 'inner was left without a return.* could have been inside'
}

test_e_chooses_functions() {
	same "$(query "$(paths .count)" call -i "$DATA/calls.data" -e probe_calls:handle -e probe_calls:scan,probe_calls:scan__return)" \
		'handle 100, handle>scan 540'
}

test_dropped_returns_do_not_nest_later_calls() {
	same "$(query '[.tables[0].rows[].path[:-1][]] | index("schedule")' call -i "$DATA/kcalls.data")" null
	has "$(cat stderr)" 'returns of schedule are missing'
	same "$(query '[.tables[0].rows[].count] | add' call -i "$DATA/kcalls.data")" 2859
	same "$(query "$(row 'ksys_write>vfs_write>rw_verify_area') | .count" call -i "$DATA/kcalls.data")" 400
}

test_says_that_it_needs_returns() {
	refuses 1 'has no \*__return' call -i "$DATA/sched.data"
}
