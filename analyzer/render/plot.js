// The one time axis of a page's plots, and its line charts. plot_data.c writes what they draw.
/* global add, draw, all, onLayout */
/* exported words, numbersIn, timeAxis, makePlot */
"use strict";

const numbersIn = list => list ? list.trim().split(" ").map(Number) : [];

const words = {
	count: (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`,
	number(kind, value) {
		const [step, units] = kind === "duration" ? [1000, ["ns", "us", "ms", "s"]]
			: kind === "bytes" ? [1024, ["B", "KiB", "MiB", "GiB", "TiB"]] : [];
		let unit = 0;
		if (!units)
			return kind === "share" ? `${value / 1e4}%` : value.toLocaleString("en");
		for (; Math.abs(value) >= step - 0.5 && unit + 1 < units.length; unit++)
			value /= step;
		return `${Math.abs(value) < 1000 ? Number(value.toPrecision(3)) : Math.round(value)} ${units[unit]}`;
	},
	// The least of 1, 2, 5, 10 and so on (for bytes, of the powers of two) that reaches `least`.
	roundStep(kind, least) {
		const size = Math.max(least, 1), power = 10 ** Math.floor(Math.log10(size));
		return kind === "bytes" ? 2 ** Math.ceil(Math.log2(size))
			: power * [1, 2, 5, 10].find(digit => digit * power >= size);
	},
};

// Times are nanoseconds from the start of the earliest plot: a Number cannot hold a clock's own.
const timeAxis = (() => {
	const SECOND = 1000000000n;
	const figures = all(".plot"), { wallOffsetNs } = document.body.dataset;
	const firstNs = figures.map(figure => BigInt(figure.dataset.startNs))
		.reduce((least, ns) => least === null || ns < least ? ns : least, null);
	const startOf = figure => Number(BigInt(figure.dataset.startNs) - firstNs);
	const spanNs = Math.max(...figures.map(figure =>
		startOf(figure) + figure.dataset.columns * figure.dataset.columnNs));
	const clockOf = (ns, wall) => firstNs + BigInt(Math.round(ns)) + BigInt(wall ? wallOffsetNs : 0);

	function label(ns, stepNs, wall = Boolean(wallOffsetNs)) {
		const at = clockOf(ns, wall), seconds = at / SECOND;
		const digits = Math.min(9, Math.ceil(9 - Math.log10(stepNs) - 1e-9));
		const fraction = digits > 0 ? "." + `${at % SECOND}`.padStart(9, "0").slice(0, digits) : "";
		return (wall ? new Date(Number(seconds) * 1000).toISOString().slice(11, 19) : seconds) + fraction;
	}

	return {
		fromNs: 0, toNs: spanNs, spanNs, startOf, label, followers: [],
		caption: wallOffsetNs ? "time of day, UTC" : "seconds on the recording's clock",
		// Commands and tables go by the recording's clock, so a moment names both.
		moment: ns => label(ns, 1000, false) + (wallOffsetNs ? ` (${label(ns, 1e6)} UTC)` : ""),
		ticks(widthPx) {
			const labelPx = 7.5 * label(this.toNs, (this.toNs - this.fromNs) * 80 / widthPx).length + 16;
			const stepNs = words.roundStep("duration", (this.toNs - this.fromNs) * Math.max(labelPx, 80) / widthPx);
			const pastNs = Number(clockOf(this.fromNs, Boolean(wallOffsetNs)) % BigInt(stepNs)), ticks = [];
			for (let ns = this.fromNs + (pastNs && stepNs - pastNs); ns <= this.toNs; ns += stepNs)
				ticks.push([ns, label(ns, stepNs)]);
			return ticks;
		},
		zoom(fromNs, toNs) {
			Object.assign(this, { fromNs, toNs });
			this.followers.forEach(follow => follow());
		},
	};
})();

// A frame with axes, which calls `paint` when its width or the page's span of time changes.
function makePlot(figure, name, paint) {
	const LEFT_PX = 62, RIGHT_PX = 8, TOP_PX = 10, HEIGHT_PX = 260, AXIS_PX = 42;
	const svg = draw(figure, "svg", { class: "picture", width: "100%", tabindex: 0, role: "application",
		height: TOP_PX + HEIGHT_PX + AXIS_PX, "aria-label": name });
	const [axes, inside] = [draw(svg, "g"), draw(svg, "svg", { x: LEFT_PX, y: TOP_PX, height: HEIGHT_PX })];
	const legend = add(figure, "p", { class: "legend" }), bar = add(figure, "p", { class: "bar" });
	const reset = add(bar, "button", { class: "reset", hidden: "" }, "Reset zoom");
	const startNs = timeAxis.startOf(figure), columnNs = Number(figure.dataset.columnNs);
	const plot = {
		svg, inside, bar, reset, columnNs, columns: Number(figure.dataset.columns),
		widthPx: 0, heightPx: HEIGHT_PX,
		readout: add(bar, "output"),
		timeOf: column => startNs + column * columnNs,
		columnAt: ns => (ns - startNs) / columnNs,
		x: ns => (ns - timeAxis.fromNs) / (timeAxis.toNs - timeAxis.fromNs) * plot.widthPx,
		// The column under the pointer, and its height from 0 to 1.
		locate(event) {
			const { left, top } = svg.getBoundingClientRect();
			const across = (event.clientX - left - LEFT_PX) / plot.widthPx;
			return [plot.columnAt(timeAxis.fromNs + across * (timeAxis.toNs - timeAxis.fromNs)),
				1 - (event.clientY - top - TOP_PX) / HEIGHT_PX];
		},
		level(height, text) {
			const y = TOP_PX + HEIGHT_PX * (1 - height);
			draw(axes, "path", { class: "grid", d: `M${LEFT_PX} ${y}h${plot.widthPx}` });
			draw(axes, "text", { class: "axis end", x: LEFT_PX - 5, y: y + 4 }, text);
		},
		key(colour, text) {
			add(legend, "span", { style: `--key: ${colour}` }, text);
		},
	};

	function repaint() {
		const footPx = TOP_PX + HEIGHT_PX;
		if (plot.widthPx <= 0)
			return;
		[axes, inside, legend].forEach(part => part.replaceChildren());
		inside.setAttribute("width", plot.widthPx);
		reset.hidden = timeAxis.toNs - timeAxis.fromNs === timeAxis.spanNs;
		paint(plot);
		draw(axes, "path", { class: "edge", d: `M${LEFT_PX} ${TOP_PX}V${footPx}h${plot.widthPx}` });
		for (const [ns, text] of timeAxis.ticks(plot.widthPx)) {
			const x = LEFT_PX + plot.x(ns);
			draw(axes, "path", { class: "edge", d: `M${x} ${footPx}v5` });
			if (x + 3.7 * text.length < LEFT_PX + plot.widthPx + RIGHT_PX)
				draw(axes, "text", { class: "axis middle tick", x, y: footPx + 18 }, text);
		}
		draw(axes, "text", { class: "axis middle", x: LEFT_PX + plot.widthPx / 2, y: footPx + 36 },
			timeAxis.caption);
	}

	timeAxis.followers.push(repaint);
	reset.addEventListener("click", () => {
		timeAxis.zoom(0, timeAxis.spanNs);
		svg.focus();
	});
	svg.addEventListener("keydown", event => event.key === "Escape" && reset.click());
	onLayout(figure, widthPx => {
		plot.widthPx = widthPx - LEFT_PX - RIGHT_PX;
		repaint();
	});
	return plot;
}

(() => {
	function paintLines(plot, kind, lines) {
		const values = lines.flatMap(line => line.points);
		const [least, most] = [Math.min(0, ...values), Math.max(0, ...values)];
		const step = words.roundStep(kind, (most - least) / 6);
		const first = Math.floor(least / step), last = Math.max(Math.ceil(most / step), first + 1);
		const y = value => plot.heightPx * (last - value / step) / (last - first);

		for (let tick = first; tick <= last; tick++)
			plot.level((tick - first) / (last - first), words.number(kind, tick * step));
		lines.forEach(({ name, points }, index) => {
			const stops = points.map((value, i) => `${plot.x(plot.timeOf(i / 2 + 0.25))},${y(value)}`);
			plot.inside.prepend(draw(plot.inside, "polyline",
				{ class: "line", style: `stroke: var(--ink-${index})`, points: stops.join(" ") }));
			plot.key(`var(--ink-${index})`, name);
		});
	}

	// The lines of one kind, which can share an axis. Each has two points to a column.
	function setUpPanel(figure, kind, lines) {
		const plot = makePlot(figure, "Chart over time", frame => paintLines(frame, kind, lines));
		let column = 0;
		const probe = at => {
			column = Math.max(0, Math.min(plot.columns - 1, Math.floor(at)));
			all(".chosen", plot.inside).forEach(old => old.remove());
			draw(plot.inside, "path",
				{ class: "chosen", d: `M${plot.x(plot.timeOf(column + 0.5))} 0v${plot.heightPx}` });
			plot.readout.textContent = `At ${timeAxis.moment(plot.timeOf(column))}: ` + lines.map(line =>
				`${line.name} ${words.number(kind, Math.max(...line.points.slice(2 * column, 2 * column + 2)))}`,
			).join("; ");
		};

		plot.readout.textContent = "Point at a time, or use the arrow keys, for its values.";
		for (const type of ["pointermove", "pointerdown"])
			plot.svg.addEventListener(type, event => probe(plot.locate(event)[0]));
		plot.svg.addEventListener("keydown", event => {
			const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
			if (move) {
				event.preventDefault();
				probe(column + move);
			}
		});
	}

	for (const figure of all(".plot.series")) {
		const lines = all("i", figure.querySelector("template").content).map(line =>
			({ name: line.textContent, kind: line.dataset.kind, points: numbersIn(line.dataset.points) }));
		for (const kind of new Set(lines.map(line => line.kind)))
			setUpPanel(figure, kind, lines.filter(line => line.kind === kind));
	}
})();
