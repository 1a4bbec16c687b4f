# The page and the pictures, driven in headless Chromium.

source "$SOURCE/tests/cli/browser.bash"

offcpu=(delay -i "$DATA/offcpu.data" -r offcpu --by comm,stack --symfs "$DATA/symfs" --kallsyms "$DATA/kallsyms")

test_the_page_sorts_and_zooms() {
	tracecat "${offcpu[@]}" -o page.html
	lacks "$(cat page.html)" '(src|href)="[^#]|url\(|@import'
	drive page.html 'checkSorting(all("table")[0], "count"); checkFlame(all(".flame")[0])'
}

test_a_flame_graph_zooms_and_searches() {
	tracecat "${offcpu[@]}" --flame flame.svg >/dev/null
	drive flame.svg 'checkFlame(all(".flame")[0])'
}

test_a_call_tree_folds_and_keeps_its_shape_when_sorted() {
	tracecat call-delay -i "$DATA/calls.data" -o page.html
	drive page.html '
		const table = all(".node")[0].closest("table"), rows = () => all("tbody tr", table);
		const parentOf = row => rows().slice(0, rows().indexOf(row)).findLast(
			other => Number(other.dataset.depth) < Number(row.dataset.depth));
		const parents = new Map(rows().map(row => [row, parentOf(row)])), order = rows();
		click(heading(table, "path"));
		click(heading(table, "path"));
		check("the order changes", rows().some((row, i) => row !== order[i]));
		check("rows keep their parents", rows().every(row => parentOf(row) === parents.get(row)));
		const fold = table.querySelector(".node button");
		click(fold);
		check("children fold away", fold.closest("tr").nextElementSibling.hidden);
		click(fold);
		check("and come back", rows().every(row => !row.hidden))'
}

test_a_cut_tree_sorts_truly() {
	tracecat call-delay -i "$DATA/calls.data" -o few.json
	# 500 functions at the root, in the order of their names. Each has more time of its own than the last.
	jq '.tables[0].rows |= [range(500) as $i | .[0] | .path = ["f\(1000 + $i)"] | .self_ns = 1 + $i]' few.json >many.json
	tracecat merge many.json -o page.html
	drive page.html '
		const table = all(".node")[0].closest("table");
		const topAfter = name => (click(heading(table, name)), table.querySelector(".node").textContent);
		check("the tree is cut", all("tbody tr", table).length < 500);
		check("top rows are true", topAfter("path") === "f1000" && topAfter("path") === "f1499" &&
			topAfter("self") === "f1499" && topAfter("self") === "f1000")'
}

test_a_name_with_markup_stays_text() {
	tracecat delay -i "$DATA/syscalls.data" -r syscall --by comm,stack --heatmap -o page.html --flame flame.svg
	local name='`echo <b>,"é"`'
	drive page.html "check('in a cell', all('td').some(cell => cell.textContent === $name));
		const figure = all('.heatmap')[0];
		check('among operations', drawnCells(figure).some(cell =>
			drag(figure, cell.at, cell.at).listed.some(row => row[2].startsWith($name))));
		check('and not as an element', !all('main b').length)"
	drive flame.svg "check('in a tooltip', all('title').some(tip => tip.textContent.startsWith($name)))"
}

test_a_report_opens_with_its_findings() {
	tracecat report -i "$DATA/offcpu.data" --kallsyms "$DATA/kallsyms" -o page.html
	drive page.html '
		check("findings come first", all("section")[0].querySelector(".findings code") !== null);
		check("a heatmap has cells", drawnCells(all(".heatmap")[0]).length > 100);
		check("links lead somewhere", all("nav a").every(link => document.querySelector(link.hash)));
		check("sections follow their questions", all("h2")[1].textContent === "What took long?" &&
			all("h2")[1].nextElementSibling === section("runq"));
		check("names are whole", all("nav a").every(link => link.scrollWidth <= link.clientWidth));
		checkSorting(section("runq"), "count");
		checkZoom(all(".heatmap")[0]);
		checkFlame(all(".flame", section("offcpu-stacks"))[0])'
}

test_a_heatmap_has_every_pair_in_its_tooltips() {
	local pairs
	pairs=$(query '.tables[0].accounting.paired' delay -i "$DATA/sched.data" -r runq --heatmap=map.svg)
	drive map.svg "
		const counts = all('.cells title').map(tip => parseInt(tip.textContent.split('\\n')[1].replaceAll(',', '')));
		check('the counts add up', counts.reduce((a, b) => a + b) === $pairs);
		check('the axes have labels', all('.axis').some(label => label.textContent === '10 ms'))"
}

# heatmap_steps ARGUMENT...: steps that compare the page's heatmap with the JSON's, and with every pair.
heatmap_steps() {
	local rows pairs
	rows=$(query '.tables[] | select(.view == "heatmap") | .rows' "$@" --heatmap --pairs pairs.csv)
	pairs=$(python3 -c 'import csv; print([[int(row[name]) for name in ("start_ns", "value", "tid")]
		for row in csv.DictReader(open("pairs.csv"))])')
	echo "checkHeatmap(all('.heatmap')[0], $rows, $pairs)"
}

test_each_cell_of_a_heatmap_lists_its_operations() {
	local runq=(delay -i "$DATA/sched.data" -r runq) steps
	steps=$(heatmap_steps "${runq[@]}")
	tracecat "${runq[@]}" --heatmap --sort +value -o page.html
	drive page.html "$steps"
	# From a saved result, and in cells that a narrow window has joined.
	tracecat "${runq[@]}" --heatmap --json >saved.json
	tracecat merge saved.json -o page.html
	WIDTH=390 drive page.html "$steps"
}

test_samples_merge_and_stay_out_of_text() {
	local sample='.tables[] | select(.name == "runq-heatmap-sample")'
	tracecat delay -i "$DATA/sched.data" -r runq --heatmap -o one.json
	jq '.sources = ["0x1"] | .origins[0].host = "other"' one.json >two.json
	same "$(query "[.origins[].host], ($sample | [.rows[0, 1].value], .accounting.offered)" merge one.json two.json)" \
		"$(jq -c '["lab", "other"], (.tables[0] | ([.rows[].max_ns] | max | [., .]), 2 * .accounting.paired)' one.json)"
	same "$(query "$sample | .rows | length" merge <(jq "($sample | .rows) |= [range(9) as \$_ | .[]]" one.json) two.json)" 6000
	lacks "$(tracecat merge one.json; tracecat delay -i "$DATA/sched.data" -r runq --heatmap --csv)" 'heatmap-sample|rank'
}

test_a_table_filters_and_a_cut_one_sorts_truly() {
	local many=(delay -i "$DATA/sched.data" -r runq --by start.time,comm) ends
	ends=$(query '.tables[0].rows | [length, ([.[].min_ns] | min, max), ([.[].max_ns] | min), ([.[].comm] | min, max)]' "${many[@]}")
	tracecat "${many[@]}" -o page.html
	drive page.html "const [rows, least, most, mildest, firstName, lastName] = $ends;"'
		const runq = section("runq"), input = runq.querySelector("input"), before = shownRows(runq);
		const topAfter = name => (click(heading(runq, name)),
			Number(shownRows(runq)[0].cells[heading(runq, name).parentElement.cellIndex].dataset.value));
		check("the table is cut", before.length < rows);
		check("top rows are true", topAfter("min") === most && topAfter("min") === least &&
			topAfter("max") > mildest && topAfter("max") === mildest);
		const nameAfter = name => (topAfter(name), shownRows(runq)[0].cells[heading(runq, name).parentElement.cellIndex].textContent);
		check("so are those by name", nameAfter("comm") === firstName && nameAfter("comm") === lastName);
		check("it says that rows are missing", runq.querySelector(".warning").textContent.includes(rows.toLocaleString("en")));
		const wanted = before.filter(row => row.textContent.includes("victim"));
		type(input, " VicTim ");
		check("a filter keeps just its matches", wanted.length > 0 && wanted.length < before.length &&
			shownRows(runq).length === wanted.length && wanted.every(row => !row.hidden));
		check("and says what it did not search", /^\d+ of .*not searched/.test(runq.querySelector("output").textContent));
		type(input, "");
		check("rows come back", shownRows(runq).length === before.length)'
}

test_a_leak_matches_a_row_and_no_two_rows_look_alike() {
	tracecat report -i "$DATA/growth.data" --symfs "$DATA/symfs" --kallsyms "$DATA/kallsyms" -o page.html
	local distinct='
		all("details.graph").forEach(fold => fold.open = true);
		const keysOf = row => all(".name, summary, .stack:not(:has(summary)), :first-child:is(td[data-value])", row)
			.map(key => key.textContent).join();
		const sheets = all("section > .sheet, .graph > .sheet").filter(sheet => sheet.querySelector(".stack summary"));
		check("rows differ in what they show", sheets.length && sheets.every(sheet =>
			new Set(shownRows(sheet).map(keysOf)).size === shownRows(sheet).length));
		check("and none of that is cut off", all("td.name, .stack summary").every(key => key.scrollWidth <= key.clientWidth + 1))'
	drive page.html '
		const figures = all(".findings > div > p").map(text => /[\d.]+ [KM]iB/.exec(text.textContent)).filter(Boolean);
		const cells = all("section > .sheet td").map(cell => cell.textContent);
		check("each figure is in a row", figures.length && figures.every(([figure]) => cells.includes(figure)));'"$distinct"
	tracecat "${offcpu[@]}" -o page.html
	drive page.html "$distinct"
}

test_the_page_names_its_recording_and_goes_by_the_wall_clock() {
	local origin
	origin=$(query '.origins[0] | "\(.host), Linux \(.kernel), record-why.data, \(.first_wall_ns / 1e9 | strftime("%F %T")) UTC"' \
		report -i "$DATA/record-why.data")
	has "$(tracecat info -i "$DATA/record-why.data")" "$(grep -o '[0-9-]* [0-9:]*:[0-9]*' <<<"$origin")"
	tracecat report -i "$DATA/record-why.data" -o page.html
	drive page.html "const origin = '$origin';"'
		check("in the title", document.title === `${origin}: tracecat report`);
		check("in the header", all("header p")[0].textContent === origin);
		const seconds = text => Date.parse(`1970-01-01T${/\d\d:\d\d:[\d.]+/.exec(text)}Z`) / 1000;
		const since = all(".tick").map(tick => seconds(tick.textContent) - seconds(origin));
		check("ticks are times of day", since.length > 3 && since.every(each => each > -1 && each < 10));
		press(all(".heatmap > svg")[0], "ArrowUp");
		const start = all(".listing td")[1].textContent;
		check("an operation has the time that its story gives", section("runq-worst-why").textContent.includes(start))'
}

test_a_narrow_dark_page_is_readable() {
	tracecat report -i "$DATA/offcpu.data" --kallsyms "$DATA/kallsyms" -o page.html
	WIDTH=390 DARK=1 drive page.html 'checkNarrow();
		check("text is light on dark", all("main p, td, th, nav a, .axis, .findings code").every(text => contrastOf(text) > 4.5));
		check("a box that scrolls has a bar, and takes the focus", all(".sheet, .scrolls").every(box =>
			box.tabIndex === 0 && (box.scrollHeight <= box.clientHeight || box.offsetWidth - box.clientWidth > 8)));
		const graph = all(".flame", section("offcpu-stacks"))[0];
		const letters = () => all(".frames text", graph).map(label => label.textContent).join("").length;
		const before = letters();
		graph.style.width = "1200px";
		window.dispatchEvent(new Event("resize"));
		check("labels follow the width", letters() > before)'
}

test_a_chart_shows_its_peak() {
	local chart=(kmemprof -i "$DATA/heap.data" --chart) peak
	peak=$(query '[.tables[] | select(.view == "series") | .rows[] | del(.time_ns)[] | numbers] | max' "${chart[@]}")
	tracecat "${chart[@]}" -o page.html
	drive page.html "const peak = words.number('bytes', $peak);"'
		const figure = all(".series")[0], said = Array.from({ length: figure.dataset.columns }, () =>
			(press(figure.querySelector("svg"), "ArrowRight"), figure.querySelector("output").textContent));
		check("keys reach the peak", said.some(text => text.includes(peak)));
		check("lines are drawn", all(".line", figure).some(line => line.getBBox().height > 100))'
}

test_keys_that_round_alike_are_shown_in_full() {
	local sizes=(delay -i "$DATA/sched.data" -r runq --comm victim --by 'end.time - start.time') keys
	tracecat "${sizes[@]}" -o page.html
	keys=$(sed -n 's|^<tr><td data-value="\([0-9]*\)">\([^<]*\)<.*|\1 ns=\2|p' page.html | tr -d ,)
	has "$keys" '^[0-9]{5} ns='
	same "$(awk -F= '$1 != $2' <<<"$keys")" ''
}
