// Steps for evidence.sh. Each compares what a finding opens with `result`, the same report as JSON.
/* global all, check, holdsForEach, result */
/* exported checkDelay, checkLeak, checkRows, checkFit */
const tableOf = name => result.tables.find(table => table.name === name).rows;
const rowsOf = (name, finding) => tableOf(name).filter(row => row.id === finding.id);
const boxOf = element => element.getBoundingClientRect();
const isNear = (a, b) => Math.abs(a - b) < 1;

function openFinding(kind) {
	const finding = tableOf("findings").find(row => row.kind === kind);
	const evidence = all(".evidence").find(each => each.dataset.id === finding.id);
	const summary = evidence.firstElementChild;

	check("it is under its finding", evidence.parentElement.textContent.includes(finding.text));
	check("it starts closed", !evidence.querySelector("h4").checkVisibility());
	summary.focus();
	check("the keyboard reaches it", document.activeElement === summary);
	summary.click();
	evidence.dispatchEvent(new Event("toggle"));
	check("it opens", evidence.querySelector("h4").checkVisibility());
	return [finding, evidence];
}

function checkLanes(lanes, finding, wantedThreads) {
	const path = rowsOf("findings-path", finding).sort((a, b) => a.step - b.step);
	const bars = all(".cause > rect, .waits > rect, .sum > rect", lanes), names = all(".thread", lanes);
	const xOf = ns => boxOf(lanes).left + boxOf(lanes).width * (ns - finding.worst_start_ns) / finding.worst_ns;
	const tidAt = y => Number(names.findLast(name => boxOf(name).top < y).textContent.split(" ").pop());
	const colours = new Map(all(".by-cause i").map(key => [key.dataset.cause, getComputedStyle(key).backgroundColor]));
	const wakeups = path.filter(span => span.woken), arrows = all(".wakeup path", lanes);

	check(`the lanes are ${names.map(name => name.textContent)}`,
		wantedThreads.every((comm, i) => names[i].textContent.startsWith(`${comm} `)));
	check("each span has a bar", bars.length === path.length);
	check("at its times", holdsForEach(path, (span, i) =>
		isNear(boxOf(bars[i]).left, xOf(span.begin_ns)) && isNear(boxOf(bars[i]).right, xOf(span.end_ns))));
	check("in its thread's lane", path.every((span, i) => tidAt(boxOf(bars[i]).top) === span.tid));
	check("in the colour of its cause", new Set(colours.values()).size === colours.size && path.every((span, i) =>
		span.handed_on || getComputedStyle(bars[i]).fill === colours.get(span.cause)));
	check("each wakeup has an arrow", arrows.length === wakeups.length);
	check("from the waker to the woken, at its time", wakeups.every((span, i) => {
		const [from, to] = [0, arrows[i].getTotalLength()].map(length =>
			arrows[i].getPointAtLength(length).matrixTransform(arrows[i].getScreenCTM()));
		return isNear(from.x, xOf(span.end_ns)) && tidAt(from.y - 1) === span.other_tid && tidAt(to.y - 1) === span.tid;
	}));
}

function checkDelay(wantedThreads) {
	const [finding, evidence] = openFinding("delay");
	const classes = ["slow", "rest"].map(name => rowsOf("findings-classes", finding).filter(row => row.class === name));
	const longestNs = Math.max(...classes.map(rows => rows.reduce((sum, row) => sum + row.spent_ns / row.cases, 0)));

	check("a row has the finding's figure",
		all("td", evidence).some(cell => cell.dataset.value === `${finding.lost_ns}`));
	checkLanes(evidence.querySelector(".lanes"), finding, wantedThreads);
	classes.forEach((rows, i) => {
		const bar = all(".means", evidence)[i];

		check("a class says its size", bar.previousElementSibling.textContent.startsWith(`${rows[0].cases} `));
		check("and has each cause's mean, to one scale", bar.children.length === rows.length && rows.every(row => isNear(
			boxOf(bar.querySelector(`[data-cause=${row.cause}]`)).width,
			bar.clientWidth * row.spent_ns / row.cases / longestNs)));
	});
}

function checkLeak() {
	const [finding, evidence] = openFinding("leak");
	const levels = rowsOf("findings-growth", finding).map(row => row.held_bytes);
	const points = evidence.querySelector(".plot template").content.firstChild.dataset.points.trim().split(" ");
	const owner = rowsOf("findings-rows", finding).find(row => row.column === "owner").value;
	const rows = tableOf(finding.table).filter(row => row.owner === owner);
	const frames = all(".frames > svg > title", evidence).map(title => title.textContent.split("\n")[0]);
	const others = tableOf(finding.table).flatMap(row => row.stack)
		.filter(name => !rows.some(row => row.stack.includes(name)));

	check("the chart has the levels", `${[...new Set(points)]}` === `${[...new Set(levels)]}`);
	check("and is drawn", all(".plot svg path, .plot svg polyline", evidence).some(line => boxOf(line).width > 100));
	check("the flame graph has its stacks", rows.every(row => row.stack.every(name => frames.includes(name))));
	check("and no others", others.length > 0 && !others.some(name => frames.includes(name)));
	check("the table has its rows alone", rows.length > 0 && all("tbody tr", evidence).length === rows.length);
}

function checkRows(kind, wanted) {
	const [, evidence] = openFinding(kind), rows = all("tbody tr", evidence);

	check(`its rows are ${rows.map(row => row.textContent)}`, rows.length > 0 && rows[0].textContent.includes(wanted));
}

function checkFit() {
	const evidence = all(".evidence")[0];

	check("the page does not scroll sideways", document.documentElement.scrollWidth <= innerWidth);
	check("labels keep their size", holdsForEach(all(".thread, .offset", evidence), label => boxOf(label).height >= 11));
	check("ticks do not collide", holdsForEach(all(".offset", evidence), (label, i, labels) =>
		!i || boxOf(labels[i - 1]).right < boxOf(label).left));
}
