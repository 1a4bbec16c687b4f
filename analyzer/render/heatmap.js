// Heatmaps that zoom, and list the operations of a region. A region is {left, right, low, high}:
// the columns and bands from the first of each pair, up to but without the second.
/* global add, draw, all, words, numbersIn, timeAxis, makePlot */
"use strict";
(() => {
	const SHADES = 8, SMALLEST_CELL_PX = 4, MOST_LISTED = 200;
	const HINT = "Click a cell or drag over a region to list its operations. " +
		"Keys: arrows move, Shift extends, Enter zooms in, Escape zooms out.";
	const clamp = (value, least, most) => Math.max(least, Math.min(most, value));
	const holds = (region, { column, band }) =>
		column >= region.left && column < region.right && band >= region.low && band < region.high;
	const join = (a, b) => ({ left: Math.min(a.left, b.left), right: Math.max(a.right, b.right),
		low: Math.min(a.low, b.low), high: Math.max(a.high, b.high) });

	function inGroups(text, size) {
		const numbers = numbersIn(text);
		return Array.from({ length: numbers.length / size }, (_, i) => numbers.slice(i * size, (i + 1) * size));
	}

	function readMap(figure) {
		const { unit, edges, cells, floor, rough, columns } = figure.dataset;
		return {
			figure, unit, floor: Number(floor), about: Number(rough) ? "about " : "",
			edges: [...Number(floor) ? [-Infinity] : [], ...numbersIn(edges)],
			cells: inGroups(cells, 2).map(([index, count]) =>
				({ column: index % columns, band: Math.floor(index / columns), count })),
			zoomed: null, chosen: null,
		};
	}

	function readSample(map) {
		const sample = map.figure.parentElement.querySelector("template.sample");
		if (!sample)
			return null;
		const names = all("i", sample.content).map(name => name.textContent);
		const operations = inGroups(sample.dataset.operations, 4).map(([sinceNs, value, task, what]) => ({
			ns: map.plot.timeOf(0) + sinceNs, value, task: names[task], what: names[what],
			column: Math.floor(sinceNs / map.plot.columnNs),
			band: map.edges.findIndex(edge => edge > value) - 1,
		})).sort((a, b) => b.value - a.value || a.ns - b.ns);
		// A result that was saved without a sample may have been merged in.
		return { operations, coversAll: Number(sample.dataset.offered) === countIn(map.cells) };
	}

	const countIn = cells => cells.reduce((sum, cell) => sum + cell.count, 0);

	// Cuts the part in view into cells that are large enough to see and to hit.
	function layOut(map, plot) {
		const [low, high] = map.zoomed || [0, map.edges.length - 1];
		const wide = Math.ceil(SMALLEST_CELL_PX / (plot.x(plot.timeOf(1)) - plot.x(plot.timeOf(0))));
		const tall = [1, 2, 3, 4, 6].find(n => n * plot.heightPx / (high - low) >= SMALLEST_CELL_PX) || 12;
		const first = clamp(Math.floor(plot.columnAt(timeAxis.fromNs)), 0, plot.columns - 1);
		const last = clamp(Math.ceil(plot.columnAt(timeAxis.toNs)) - 1, first, plot.columns - 1);
		const y = band => plot.heightPx * (high - band) / (high - low);
		return {
			left: first, right: last + 1, low, high,
			cellAt(column, band) {
				const left = Math.floor(clamp(column, first, last) / wide) * wide;
				const foot = Math.floor((clamp(band, low, high - 1) - map.floor) / tall) * tall + map.floor;
				return { left: Math.max(left, first), right: Math.min(left + wide, last + 1),
					low: Math.max(foot, low), high: Math.min(foot + tall, high) };
			},
			outline: region => `M${plot.x(plot.timeOf(region.left))} ${y(region.low)}V${y(region.high)}` +
				`H${plot.x(plot.timeOf(region.right))}V${y(region.low)}z`,
		};
	}

	// The first shade is for a count of 1 alone, and the limits grow by a steady factor.
	function shadeLimits(most) {
		const limits = [1];
		while (limits.at(-1) < most)
			limits.push(Math.max(limits.at(-1) + 1, Math.round(most ** (limits.length / (SHADES - 1)))));
		return limits;
	}

	// Bytes too go by thousands, so that an edge stays a round number.
	function edgeWords(map, band) {
		const edge = map.edges[band];
		return map.unit === "duration" ? words.number("duration", edge)
			: edge.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 }) +
				(map.unit === "bytes" ? " B" : "");
	}

	function paintLevels(map, plot) {
		const { low, high } = map.view, every = high - low > 24 ? 12 : high - low > 8 ? 3 : 1;
		for (let band = low; band <= high; band++) {
			if (band < map.floor)
				plot.level(0, "≤ 0");
			else if ((band - map.floor) % every === 0 && (low || !map.floor || band > 1 || every < 12))
				plot.level((band - low) / (high - low), edgeWords(map, band));
		}
	}

	function paint(map, plot) {
		const view = map.view = layOut(map, plot), sums = new Map();
		for (const cell of map.cells.filter(each => holds(view, each))) {
			const outline = view.outline(view.cellAt(cell.column, cell.band));
			sums.set(outline, (sums.get(outline) || 0) + cell.count);
		}
		const limits = shadeLimits([...sums.values()].reduce((a, b) => Math.max(a, b), 1));
		paintLevels(map, plot);
		limits.forEach((limit, shade) => {
			const least = shade ? limits[shade - 1] + 1 : 1, colour = `var(--heat-${shade})`;
			const outlines = [...sums].filter(([, count]) => count >= least && count <= limit);
			draw(plot.inside, "path", { class: "cells", style: `fill: ${colour}`,
				d: outlines.map(([outline]) => outline).join("") });
			plot.key(colour, [...new Set([least, limit])].map(n => n.toLocaleString("en")).join("-"));
		});
		map.mark = draw(plot.inside, "path", { class: "chosen", d: map.chosen ? view.outline(map.chosen) : "" });
		plot.reset.hidden = plot.reset.hidden && !map.zoomed;
	}

	function describe(map, region) {
		const { plot } = map, count = countIn(map.cells.filter(cell => holds(region, cell)));
		const size = region.high <= map.floor ? "0 or less"
			: region.low < map.floor ? `under ${edgeWords(map, region.high)}`
				: `${edgeWords(map, region.low)} to ${edgeWords(map, region.high)}`;
		return `${map.about}${words.count(count, "operation")} of ${size}, begun in the ` +
			`${words.number("duration", (region.right - region.left) * plot.columnNs)} from ` +
			timeAxis.moment(plot.timeOf(region.left));
	}

	function listedWords(map, cells, found) {
		const count = countIn(cells), listed = Math.min(found.length, MOST_LISTED);
		const top = cells.reduce((band, cell) => Math.max(band, cell.band), 0);
		const hasSlowest = map.sample.coversAll && !map.about && cells.every(cell => cell.band < top ||
			found.some(one => one.band === top && one.column === cell.column));
		return listed === count && !map.about ? "All are listed."
			: !listed ? "The sample, which favours the slow, holds none of them."
				: `This is a sample of ${listed}${hasSlowest ? ", with the slowest" : ""}.`;
	}

	function list(map) {
		const { chosen, listing } = map, cells = map.cells.filter(cell => holds(chosen, cell));
		map.sample = map.sample || readSample(map);
		const found = map.sample ? map.sample.operations.filter(one => holds(chosen, one)) : [];
		listing.replaceChildren();
		add(listing, "p", { role: "status" }, `${describe(map, chosen)}. ` + (!cells.length ? ""
			: map.sample ? listedWords(map, cells, found) : "This result holds no sample of them."));
		if (!found.length)
			return;
		const table = add(add(listing, "div", { class: "sheet", tabindex: 0 }), "table");
		const head = add(add(table, "thead"), "tr"), body = add(table, "tbody");
		const labels = [map.unit === "duration" ? "duration" : "value", "start", "task", "in"];
		const width = found.some(one => one.what) ? 4 : 3;
		const addCells = (row, tag, texts) => texts.slice(0, width).forEach((text, i) =>
			add(row, tag, { class: i ? "name" : "", "data-label": labels[i] }, text));
		addCells(head, "th", labels);
		for (const { value, ns, task, what } of found.slice(0, MOST_LISTED))
			addCells(add(body, "tr"), "td", [words.number(map.unit, value), timeAxis.moment(ns), task, what]);
	}

	function choose(map, region) {
		map.chosen = region;
		map.mark.setAttribute("d", map.view.outline(region));
		map.zoomIn.hidden = false;
	}

	function followPointer(map) {
		const { plot } = map;
		const cellUnder = event => {
			const [column, height] = plot.locate(event), { low, high, cellAt } = map.view;
			return cellAt(Math.floor(column), Math.floor(low + height * (high - low)));
		};
		let dragging = false;

		plot.svg.addEventListener("pointerdown", event => {
			dragging = !event.button;
			if (dragging)
				choose(map, map.anchor = map.cursor = cellUnder(event));
		});
		window.addEventListener("pointermove", event => {
			if (dragging)
				choose(map, join(map.anchor, map.cursor = cellUnder(event)));
			if (dragging || plot.svg.contains(event.target))
				plot.readout.textContent = describe(map, dragging ? map.chosen : cellUnder(event));
		});
		for (const type of ["pointerup", "pointercancel"]) {
			window.addEventListener(type, () => {
				if (dragging)
					list(map);
				dragging = false;
			});
		}
		plot.svg.addEventListener("pointerleave", () => plot.readout.textContent = HINT);
	}

	// The first key goes to the slowest cell in view.
	function followKeys(map) {
		map.plot.svg.addEventListener("keydown", event => {
			const { view, cursor: at } = map, { left, right, low, high } = at || view;
			const next = { ArrowLeft: [left - 1, low], ArrowRight: [right, low],
				ArrowDown: [left, low - 1], ArrowUp: [left, high] }[event.key];
			if (event.key === "Enter" && map.chosen)
				map.zoomIn.click();
			if (!next)
				return;
			event.preventDefault();
			const slowest = !at && map.cells.findLast(cell => holds(view, cell));
			map.cursor = view.cellAt(...slowest ? [slowest.column, slowest.band] : next);
			if (!event.shiftKey || !at)
				map.anchor = map.cursor;
			choose(map, join(map.anchor, map.cursor));
			list(map);
		});
	}

	for (const figure of all(".plot.heatmap")) {
		const map = readMap(figure);
		// It comes first, so that it has run when the plots are painted.
		timeAxis.followers.push(() => {
			if (!map.isZooming)
				map.zoomed = null;
			map.isZooming = false;
		});
		const plot = map.plot = makePlot(figure, `Heatmap. ${HINT}`, frame => paint(map, frame));
		map.zoomIn = add(plot.bar, "button", { class: "zoom", hidden: "" }, "Zoom in");
		map.listing = add(figure, "div", { class: "listing" });
		plot.bar.prepend(map.zoomIn);
		plot.readout.textContent = HINT;
		map.zoomIn.addEventListener("click", () => {
			const { left, right, low, high } = map.chosen;
			Object.assign(map, { zoomed: [low, high], isZooming: true, cursor: null });
			timeAxis.zoom(plot.timeOf(left), plot.timeOf(right));
		});
		followPointer(map);
		followKeys(map);
	}
})();
