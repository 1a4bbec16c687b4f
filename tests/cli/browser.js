// Helpers for the steps that browser.sh adds to a page. Each check prints a line to the console.
/* exported checkSorting, checkFlame, checkHeatmap, checkZoom, checkNarrow, contrastOf, section, shownRows */
const all = (selector, within = document) => Array.from(within.querySelectorAll(selector));
const check = (what, holds) => console.log(`${holds ? "ok" : "FAILED"}: ${what}`);
// Unlike every, it fails for an empty list.
const holdsForEach = (list, test) => list.length > 0 && list.every(test);
const click = element => element.dispatchEvent(new MouseEvent("click", { bubbles: true }));
const widthOf = element => element.querySelector("rect").getBoundingClientRect().width;
const heading = (table, name) => all("th button", table).find(button => button.textContent === name);
const press = (element, key, more) => element.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true, ...more }));
const section = name => all("section").find(each => each.dataset.table === name);
const shownRows = within => all("tbody tr", within).filter(row => row.checkVisibility());

function type(input, text) {
	input.value = text;
	input.dispatchEvent(new Event("input"));
}

function checkSorting(table, name) {
	const column = heading(table, name).parentElement.cellIndex;
	const values = () => all("tbody tr", table).map(row => Number(row.cells[column].dataset.value));
	const rising = values().sort((a, b) => a - b), falling = [...rising].reverse();

	check("the rows start in another order", `${values()}` !== `${falling}`);
	click(heading(table, name));
	check("a click sorts largest first", `${values()}` === `${falling}`);
	click(heading(table, name));
	check("a second click sorts smallest first", `${values()}` === `${rising}`);
}

function checkFlame(graph) {
	const frames = all(".frames > svg", graph), whole = widthOf(frames[0]);
	const part = frames.find(frame => widthOf(frame) < whole / 2 && widthOf(frame) > 2);
	const before = widthOf(part), input = graph.querySelector("input");

	click(part);
	check("a clicked frame fills the width", Math.abs(widthOf(part) - whole) < 2);
	check("other frames are hidden", frames.some(frame => widthOf(frame) === 0));
	click(graph.querySelector("button"));
	check("the zoom can be reset", Math.abs(widthOf(part) - before) < 1);
	const said = query => (type(input, query), graph.querySelector("output").textContent);
	const nameOf = frame => frame.firstChild.textContent.split("\n")[0];
	check("a pattern adds up its matches", said("/^__schedule$/") === "100% matched");
	check("and marks frames", all(".found", graph).length > 1);
	check("outer spaces do not count", said("  __schedule ") === "100% matched");
	check("text is no pattern", said("[schedule]") === "0% matched" && said("sched.le") === "0% matched");
	check("a bad pattern is named", said("/(/") === "Not a valid pattern");
	said("__schedule");
	click(part);
	const outside = frames.filter(frame => nameOf(frame).includes("__schedule") && !widthOf(frame)).length;
	check("matches outside the zoom are counted", outside > 0 && said("__schedule").includes(`; ${outside} match`));

	const group = graph.querySelector(".frames");
	press(group, "Escape");
	group.focus();
	check("it takes the focus", document.activeElement === group);
	["ArrowUp", "Enter"].forEach(key => press(group, key));
	const chosen = graph.querySelector(".cursor");
	check("keys zoom", chosen !== frames[0] && Math.abs(widthOf(chosen) - whole) < 2 && frames[0].matches(".beneath"));
	press(group, "Escape");
}

const nanoseconds = text => parseFloat(text) * { ns: 1, us: 1e3, ms: 1e6, s: 1e9 }[text.split(" ")[1]];
const point = (target, kind, [clientX, clientY]) =>
	target.dispatchEvent(new PointerEvent(kind, { clientX, clientY, bubbles: true }));

// Drags between two points, and reads what the page then says and lists.
function drag(figure, from, to) {
	const svg = figure.querySelector("svg");
	point(svg, "pointerdown", from);
	point(svg, "pointermove", to);
	point(svg, "pointerup", to);
	const said = figure.querySelector(".listing p").textContent;
	const [, count, low, high, length, start] =
		/^([\d,]+) operations? of (?:0 or less|under |(.+?) to )(.*?), begun in the (.+?) from ([\d.]+\d)/.exec(said);
	const [fromNs, lowNs, highNs] = [Math.round(start * 1e6) * 1e3, low ? nanoseconds(low) : -Infinity, nanoseconds(high) || 1];
	return {
		said, count: Number(count.replaceAll(",", "")),
		holds: (ns, value) => ns >= fromNs && ns < fromNs + nanoseconds(length) &&
			value >= Math.round(lowNs) && value < Math.round(highNs),
		listed: all(".listing tbody tr", figure).map(row => Array.from(row.cells, cell => cell.textContent)),
	};
}

// The middle of each cell that is drawn, in the window, with the counts that its colour stands for.
function drawnCells(figure) {
	return all(".cells", figure).flatMap((path, shade) => {
		const range = all(".legend span", figure)[shade].textContent.replaceAll(",", "").split("-").map(Number);
		return Array.from(path.getAttribute("d").matchAll(/M(\S+) (.+?)V(.+?)H(.+?)V/g), match => {
			const [left, foot, top, right] = match.slice(1).map(Number);
			const { x, y } = new DOMPoint((left + right) / 2, (foot + top) / 2).matrixTransform(path.getScreenCTM());
			return { at: [x, y], least: range[0], most: range.at(-1) };
		});
	});
}

// `rows` are the heatmap's in JSON, and `pairs` has [start, value, tid] for every operation.
function checkHeatmap(figure, rows, pairs) {
	const cells = drawnCells(figure).map(cell => ({ ...cell, ...drag(figure, cell.at, cell.at) }));
	const sum = list => list.reduce((total, each) => total + each.count, 0);
	const pairsIn = region => pairs.filter(([ns, value]) => region.holds(ns, value)).sort((a, b) => b[1] - a[1]);
	const is = ([length, start, task], [ns, value, tid]) => Math.abs(nanoseconds(length) - value) <= value / 199 &&
		Math.abs(parseFloat(start) * 1e9 - ns) <= 1001 && task.endsWith(`(tid ${tid})`);

	check("each cell has the JSON's count",
		cells.every(cell => cell.count === sum(rows.filter(row => cell.holds(row.time_ns, row.value)))));
	check("and the colour of that count", cells.every(cell => cell.count >= cell.least && cell.count <= cell.most));
	check("no operation is missing", sum(cells) === sum(rows) && sum(rows) === pairs.length);
	check("a cell lists only its own operations",
		cells.every(cell => cell.listed.every(row => pairsIn(cell).some(pair => is(row, pair)))));
	check("and the slowest first", cells.every(cell =>
		pairsIn(cell).some((pair, _, inside) => pair[1] === inside[0][1] && is(cell.listed[0], pair))));
	check("some cells are samples", cells.some(cell => cell.listed.length < cell.count));
	check("and just those say so", cells.every(cell => cell.said.endsWith(cell.listed.length < cell.count
		? `a sample of ${cell.listed.length}, with the slowest.` : "All are listed.")));
	const whole = drag(figure, [0, -1e6], [1e6, 1e6]);
	check("a drag over everything starts with the slowest", whole.count === pairs.length &&
		pairsIn(whole).slice(0, 20).every((pair, i) => is(whole.listed[i], pair)));
}

function checkZoom(figure) {
	const svg = figure.querySelector("svg");
	const axisOf = plot => `${all(".tick", plot).map(tick => tick.getAttribute("x") + tick.textContent)}`;
	const isShared = () => all("section > .plot").length > 1 &&
		all("section > .plot").every(plot => axisOf(plot) === axisOf(figure));
	const before = axisOf(figure), counted = () => parseInt(figure.querySelector(".listing p").textContent.replace(",", ""));

	check("the plots share an axis", before && isShared());
	press(svg, "ArrowUp");
	check("a key lists the slowest cell", counted() > 0);
	for (let i = 0; i < 30; i++)
		["ArrowDown", "ArrowLeft"].forEach(key => press(svg, key, { shiftKey: true }));
	const chosen = counted();
	press(svg, "Enter");
	check("all plots zoom together", axisOf(figure) !== before && isShared());
	check("the view is what was chosen", chosen > 1 && drag(figure, [0, -1e6], [1e6, 1e6]).count === chosen);
	press(svg, "Escape");
	check("and zoom out together", axisOf(figure) === before && isShared());
}

function checkNarrow() {
	const page = document.documentElement, fits = element => element.getBoundingClientRect().right <= page.clientWidth;
	const labels = all(".picture text").filter(label => label.checkVisibility());

	check("the window is narrow", window.innerWidth === 390);
	check("the page does not scroll sideways", page.scrollWidth <= page.clientWidth);
	check("labels keep their size", labels.length > 9 && labels.every(label => label.getBoundingClientRect().height > 10));
	check("every number is in view", holdsForEach(all("td[data-value]"), fits));
	check("under its own heading", holdsForEach(all("td[data-value]").filter(cell => cell.checkVisibility()), cell =>
		getComputedStyle(cell, "::before").content.includes(all("th", cell.closest("table"))[cell.cellIndex].textContent)));
	click(document.querySelector("nav summary"));
	check("the contents open", holdsForEach(all("nav a"), link => link.checkVisibility() && fits(link)));
}

// Of an element's text against the page, as WCAG defines it.
function contrastOf(element) {
	const lightOf = colour => colour.match(/\d+/g).slice(0, 3).map(part => part / 255)
		.map(part => part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4)
		.reduce((light, part, i) => light + part * [0.2126, 0.7152, 0.0722][i], 0.05);
	const style = getComputedStyle(element);
	return lightOf(element instanceof SVGElement ? style.fill : style.color) /
		lightOf(getComputedStyle(document.body).backgroundColor);
}
