// Helpers for the steps that browser.sh adds to a page. Each check prints a line to the console.
const all = (selector, within = document) => Array.from(within.querySelectorAll(selector));
const check = (what, holds) => console.log(`${holds ? "ok" : "FAILED"}: ${what}`);
const click = element => element.dispatchEvent(new MouseEvent("click", { bubbles: true }));
const widthOf = element => element.querySelector("rect").getBoundingClientRect().width;
const heading = (table, name) => all("th button", table).find(button => button.textContent === name);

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
	input.value = "^__schedule$";
	input.dispatchEvent(new Event("input"));
	check("a search marks frames", all(".found", graph).length > 1);
	check("a search adds up its matches", graph.querySelector("output").textContent === "100% matched");
}
