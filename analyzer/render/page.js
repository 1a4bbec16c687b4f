// Sorts, filters and fits tables, and folds trees. A plain table is a tree whose rows have depth 0.
/* global add, all, onLayout, words */
"use strict";
(() => {
	const FEWEST_TO_FILTER = 2, narrow = window.matchMedia("(max-width: 700px)");
	const firstPlaces = new WeakMap();
	const depthOf = row => Number(row.dataset.depth || 0);
	const rowsOf = sheet => Array.from(sheet.querySelector("tbody").rows);

	function readTree(rows) {
		const open = [{ children: [] }];
		for (const row of rows) {
			const node = { row, children: [] };
			open.length = depthOf(row) + 1;
			open.at(-1).children.push(node);
			open.push(node);
		}
		return open[0].children;
	}

	// Values are 64 bits wide, which a Number cannot hold. A cell of numbers may have none.
	function keyOf(cell, heading) {
		if (heading.matches(".text"))
			return cell.textContent;
		return cell.dataset.value === undefined ? null : BigInt(cell.dataset.value);
	}

	function sort(heading) {
		const body = heading.closest("table").tBodies[0], before = heading.getAttribute("aria-sort");
		const descending = before ? before === "ascending" : heading.matches(".number");
		const compareKeys = (a, b) => {
			const [left, right] = [a, b].map(node => keyOf(node.row.cells[heading.cellIndex], heading));
			if (left === null || right === null)
				return (left === null) - (right === null);
			return ((left > right) - (left < right)) * (descending ? -1 : 1);
		};
		// Ties keep the table's own order, which is how the rows of a cut tree were chosen.
		const compare = (a, b) => compareKeys(a, b) || firstPlaces.get(a.row) - firstPlaces.get(b.row);
		if (!firstPlaces.has(body.rows[0]))
			Array.from(body.rows).forEach((row, i) => firstPlaces.set(row, i));
		const waiting = readTree(body.rows).sort(compare).reverse();

		while (waiting.length) {
			const node = waiting.pop();
			body.append(node.row);
			waiting.push(...node.children.sort(compare).reverse());
		}
		for (const other of heading.parentElement.cells)
			other.removeAttribute("aria-sort");
		heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
	}

	function warnOfCut(sheet) {
		const isTopTrue = rowsOf(sheet).length > 1;
		sheet.previousElementSibling.querySelector(".warning").textContent =
			`Only some of the ${words.count(Number(sheet.dataset.rows), "row")} are here. ` + (isTopTrue
				? "The top row is the true one, but rows may be missing below it."
				: "The true top row may be missing.");
	}

	// Hides what is folded away or lacks a word of the filter. A match keeps its ancestors in view.
	function showRows(sheet) {
		const tools = sheet.previousElementSibling, rows = rowsOf(sheet), ancestors = [];
		const terms = tools.querySelector("input").value.toLowerCase().split(" ").filter(Boolean);
		let foldedAt = Infinity, matches = 0;
		for (const row of rows) {
			const text = Array.from(row.cells, cell => cell.textContent).join("\n").toLowerCase();
			ancestors.length = depthOf(row);
			row.hidden = terms.length ? !terms.every(term => text.includes(term)) : depthOf(row) > foldedAt;
			if (!row.hidden) {
				foldedAt = row.querySelector("[aria-expanded=false]") ? depthOf(row) : Infinity;
				ancestors.forEach(ancestor => ancestor.hidden = false);
				matches++;
			}
			ancestors.push(row);
		}
		tools.querySelector("output").textContent = !terms.length ? ""
			: `${matches} of ${words.count(rows.length, "row")}` +
				("cut" in sheet.dataset ? "; those that the page leaves out were not searched" : "");
	}

	// A table that would scroll sideways starts without its least important columns.
	function tighten(sheet, tools) {
		const extras = all("th.extra", sheet).map(heading => heading.cellIndex);
		const hide = hidden => all("tr", sheet).forEach(row => extras.forEach(i => row.cells[i].hidden = hidden));
		if (!extras.length || tools.querySelector(".more"))
			return;
		hide(true);
		add(tools, "button", { class: "more" }, "Show all columns").addEventListener("click", ({ target }) => {
			hide(false);
			target.hidden = true;
			sheet.focus();
		});
	}

	// In a narrow window each row is a card, whose cells need their own headings.
	function labelCells(sheet) {
		const labels = all("th", sheet).map(heading => heading.firstChild.textContent);
		for (const row of rowsOf(sheet))
			labels.forEach((label, i) => row.cells[i].dataset.label = label);
	}

	function addTools(sheet) {
		const tools = add(sheet.parentElement, "div", { class: "tools" });
		const input = add(tools, "input", { type: "search", placeholder: "Filter rows", "aria-label": "Filter rows" });
		sheet.before(tools);
		input.hidden = rowsOf(sheet).length < FEWEST_TO_FILTER;
		input.addEventListener("input", () => showRows(sheet));
		add(tools, "output");
		add(tools, "span", { class: "warning", role: "status" });
	}

	const sheets = all(".sheet[data-rows]"), crowded = new Set();
	document.body.classList.add("scripted");
	document.querySelector("nav details").open = !window.matchMedia("(max-width: 900px)").matches;
	sheets.forEach(addTools);
	// All are measured before any is changed, as each change would have the page laid out again.
	sheets.forEach(sheet => onLayout(sheet, () => {
		if (narrow.matches || sheet.scrollWidth > sheet.clientWidth)
			crowded.add(sheet);
	}));
	const relieve = () => {
		for (const sheet of crowded) {
			tighten(sheet, sheet.previousElementSibling);
			if (narrow.matches)
				labelCells(sheet);
		}
		crowded.clear();
	};
	relieve();
	window.addEventListener("resize", relieve);
	document.addEventListener("toggle", relieve, true);
	document.addEventListener("click", ({ target }) => {
		const sheet = target.closest(".sheet");
		if (target.matches("th > button")) {
			sort(target.parentElement);
			if ("cut" in sheet.dataset)
				warnOfCut(sheet);
		} else if (target.matches(".node > button")) {
			target.setAttribute("aria-expanded", target.getAttribute("aria-expanded") === "false");
			showRows(sheet);
		}
	});
})();
