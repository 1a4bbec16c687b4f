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

test_a_name_with_markup_stays_text() {
	tracecat delay -i "$DATA/syscalls.data" -r syscall --by comm,stack -o page.html --flame flame.svg
	local name='`echo <b>,"é"`'
	drive page.html "check('in a cell', all('td').some(cell => cell.textContent === $name));
		check('and not as an element', !all('main b').length)"
	drive flame.svg "check('in a tooltip', all('title').some(tip => tip.textContent.startsWith($name)))"
}

test_a_report_opens_with_its_findings() {
	tracecat report -i "$DATA/offcpu.data" --kallsyms "$DATA/kallsyms" -o page.html
	drive page.html '
		check("findings come first", all("main > *")[0].querySelector(".findings code") !== null);
		check("a heatmap has cells", all(".cells rect").length > 100);
		check("links lead somewhere", all("nav a").every(link => document.querySelector(link.hash)));
		checkSorting(all("table")[0], "count");
		checkFlame(all(".flame")[0])'
}

test_a_heatmap_has_every_pair_in_its_tooltips() {
	local pairs
	pairs=$(query '.tables[0].accounting.paired' delay -i "$DATA/sched.data" -r runq --heatmap=map.svg)
	drive map.svg "
		const counts = all('.cells title').map(tip => parseInt(tip.textContent.split('\\n')[1].replaceAll(',', '')));
		check('the counts add up', counts.reduce((a, b) => a + b) === $pairs);
		check('the axes have labels', all('.axis').some(label => label.textContent === '10 ms'))"
}
