// Sorts tables and folds trees. A plain table is a tree whose rows all have depth 0.
(() => {
	const depthOf = row => Number(row.dataset.depth ?? 0);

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

	// Values are 64 bits wide, which a Number cannot hold.
	function keyOf(cell) {
		return cell.dataset.value === undefined ? cell.textContent : BigInt(cell.dataset.value);
	}

	function sort(heading) {
		const body = heading.closest("table").tBodies[0], before = heading.getAttribute("aria-sort");
		const descending = before ? before === "ascending" : heading.matches(".number");
		const compare = (a, b) => {
			const [left, right] = [a, b].map(node => keyOf(node.row.cells[heading.cellIndex]));
			return ((left > right) - (left < right)) * (descending ? -1 : 1);
		};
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

	function fold(button) {
		let foldedAt = Infinity;
		button.setAttribute("aria-expanded", button.getAttribute("aria-expanded") === "false");
		for (const row of button.closest("tbody").rows) {
			row.hidden = depthOf(row) > foldedAt;
			if (!row.hidden)
				foldedAt = row.querySelector("[aria-expanded=false]") ? depthOf(row) : Infinity;
		}
	}

	// A table that would scroll sideways starts without its least important columns.
	function tighten(sheet) {
		const extras = Array.from(sheet.querySelectorAll("th.extra"), heading => heading.cellIndex);
		const button = document.createElement("button");
		const hide = hidden => {
			for (const row of sheet.querySelector("table").rows)
				extras.forEach(index => row.cells[index].hidden = hidden);
		};

		if (!extras.length)
			return;
		hide(true);
		button.className = "more";
		button.textContent = "Show all columns";
		button.addEventListener("click", () => {
			hide(false);
			button.remove();
		});
		sheet.after(button);
	}

	Array.from(document.querySelectorAll(".sheet"))
		.filter(sheet => sheet.scrollWidth > sheet.clientWidth).forEach(tighten);
	document.addEventListener("click", ({ target }) => {
		if (target.matches("th > button"))
			sort(target.parentElement);
		else if (target.matches(".node > button"))
			fold(target);
	});
})();
