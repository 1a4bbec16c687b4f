# What each finding opens on the page, and the tables "findings-*" that it is drawn from.

source "$SOURCE/tests/cli/browser.bash"

# inspect RECORDING STEPS: drives the report's page, beside its JSON.
inspect() {
	tracecat report -i "$DATA/$1.data" -o page.html
	tracecat report -i "$DATA/$1.data" --json >report.json
	drive page.html "const result = $(jq -c '.tables |= map(select(.name | test("^findings|^heap$")))' report.json);
		$(cat "$SOURCE/tests/cli/evidence.js"); $2"
}

ROWS='def rows(name): [.tables[] | select(.name == name).rows[]]; rows("findings")[0] as $first |
	def first_rows(name): rows(name) | map(select(.id == $first.id));'

test_a_delay_opens_its_path() {
	inspect why-inversion 'checkDelay(["worker", "janitor", "hog"])'
	inspect why-quota 'checkDelay(["worker"])'
}

test_a_path_is_readable_on_a_dark_phone() {
	WIDTH=390 DARK=1 inspect why-fsync 'checkDelay(["sqlite3"]); checkFit()'
}

test_a_sum_is_drawn_as_shares_and_says_so() {
	tracecat report -i "$DATA/why-inversion.data" --json | jq '(.tables[] | select(.name == "findings-path").rows) |=
		(.[0] + {begin_ns: 1000, end_ns: 5000, summed: 1} |
			[. + {cause: "disk", spent_ns: 3000}, . + {step: 1, cause: "timer", spent_ns: 1000}])' >summed.json
	tracecat merge summed.json -o page.html
	drive page.html '
		all(".evidence > summary")[0].click();
		const [disk, timer] = all(".lanes .sum rect").map(bar => bar.getBoundingClientRect());
		check("they share one time", disk.width > 500 && disk.left === timer.left && disk.right === timer.right);
		check("by height", Math.abs(disk.bottom - timer.top) < 0.1 && Math.abs(disk.height - 3 * timer.height) < 0.1);
		check("the caption tells", all(".lanes + p")[0].textContent.includes("sums"))'
}

test_a_leak_opens_its_growth_and_stacks() {
	inspect heap 'checkLeak()'
}

test_other_findings_open_their_rows() {
	inspect free-twice 'checkRows("double-free", "libc.so.6")'
	inspect syscall-traps 'checkRows("hang", "flock")'
	inspect cpu 'checkRows("hot-spot", "burn")'
	same "$(query '.tables[] | select(.name == "findings-rows").rows | map(.value) | sort | join(" ")' \
		report -i "$DATA/kept-hang.tar.zst")" 'iced stuck'
}

test_a_path_is_the_worst_case_as_why_explains_it() {
	for recording in why-inversion why-nap why-quota cgroups; do
		tracecat report -i "$DATA/$recording.data" --json >report.json
		local start
		start=$(jq -r "$ROWS"'$first.worst_start_ns | tostring | "\(.[:-9]).\(.[-9:])"' report.json)
		same "$(jq -c "$ROWS"'first_rows("findings-path") | map(select(.handed_on == 0)) | group_by(.cause) |
			map([.[0].cause, (map(.spent_ns) | add)])' report.json)" \
			"$(query '.tables[0].rows | group_by(.cause) | map([.[0].cause, (map(.total_ns) | add)]) | tojson' \
				why -i "$DATA/$recording.data" -r func --time "$start,$start")"
	done
}

test_the_slow_and_the_rest_are_all_that_why_explains() {
	for recording in why-inversion why-nap why-quota; do
		tracecat report -i "$DATA/$recording.data" --json >report.json
		same "$(jq -c "$ROWS"'first_rows("findings-classes") | group_by(.cause) | map([.[0].cause, (map(.spent_ns) | add)])' report.json)" \
			"$(query '.tables[0].rows | group_by(.cause) | map([.[0].cause, (map(.total_ns) | add)]) | tojson' \
				why -i "$DATA/$recording.data" -r func)"
		same "$(jq "$ROWS"'first_rows("findings-classes") | map(select(.class == "slow").cases) | unique == [$first.count]' report.json)" true
	done
}

test_growth_never_passes_what_was_held_and_ends_at_the_findings_figure() {
	tracecat report -i "$DATA/heap.data" --json >report.json
	same "$(jq -c "$ROWS"'first_rows("findings-growth") | map(.held_bytes) | [first, last, . == sort]' report.json)" '[0,655360,true]'
	local time_ns held owner
	read -r time_ns held < <(jq -r "$ROWS"'first_rows("findings-growth")[40] | "\(.time_ns) \(.held_bytes)"' report.json)
	owner=$(jq -r "$ROWS"'first_rows("findings-rows")[] | select(.column == "owner").value' report.json)
	same "$(query "[.tables[0].rows[] | select(.owner == \"$owner\").bytes] | add - $held | . >= 0 and . <= 131072" \
		pair -i "$DATA/heap.data" --at "${time_ns::-9}.${time_ns: -9}")" true
}

test_evidence_survives_saving_and_merging() {
	local evidence='/<details class="evidence"/,/<\/details>/'
	for recording in why-inversion why-nap; do
		tracecat report -i "$DATA/$recording.data" --json >"$recording.json"
		tracecat report -i "$DATA/$recording.data" -o "$recording.html"
	done
	tracecat merge why-inversion.json why-nap.json -o merged.html
	local pictures="$evidence"'{/class="lanes"/,/class="by-cause"/p}'
	has "$(sed -n "$pictures" merged.html)" 'janitor wakes worker'
	same "$(sed -n "$pictures" merged.html)" "$(sed -n "$pictures" why-inversion.html why-nap.html)"
	lacks "$(tracecat merge why-inversion.json why-nap.json)" 'findings-path'
}

test_a_saved_path_of_any_shape_is_drawn_as_text() {
	tracecat report -i "$DATA/why-inversion.data" --json |
		jq '(.tables[] | select(.name == "findings-path").rows) |= [range(2000) as $i | .[$i % 7] |
			.step = $i | .tid = $i | .comm = "<b>" | .cause = "\"><b>" | .end_ns -= $i * 1000]' >odd.json
	tracecat merge odd.json -o page.html
	has "$(cat page.html)" 'class="thread"[^>]*>&lt;b&gt; '
	has "$(cat page.html)" '>[0-9]+ other threads<'
	lacks "$(grep data-cause page.html)" '"><b>|nan|inf'
}
