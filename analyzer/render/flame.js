// Zoom and search for each flame graph in the document, be it an SVG file or a page.
/* global add, draw, all, onLayout */
"use strict";
(() => {
	const LETTER_PX = 6.65, SHORTEST_LABEL = 3;
	const HINT = "Click a frame to zoom in. Keys: arrows move, Enter zooms in, Escape zooms out.";

	// Frames come in preorder, and a child is drawn above its parent.
	function readFrames(graph) {
		let last = null;
		return Array.from(graph.querySelector(".frames").children, element => {
			const [name, amount] = element.firstChild.textContent.split("\n");
			const [x, y, width] = ["x", "y", "width"].map(a => parseFloat(element.getAttribute(a)));
			let parent = last;
			while (parent && parent.y <= y)
				parent = parent.parent;
			last = { element, name, amount, x, y, width, parent, children: [] };
			if (parent)
				parent.children.push(last);
			return last;
		});
	}

	function place(frame, x, width, graphPx) {
		const { element, name } = frame;
		const room = Math.floor((width * graphPx / 100 - 5) / LETTER_PX);
		element.setAttribute("x", x + "%");
		element.setAttribute("width", width + "%");
		all("text", element).forEach(label => label.remove());
		if (room >= SHORTEST_LABEL)
			draw(element, "text", { x: 4, y: 13 }, name.length > room ? name.slice(0, room - 1) + "…" : name);
	}

	function zoom(frames, target, graphPx) {
		const inside = new Set([target]), beneath = new Set();
		for (let frame = target.parent; frame; frame = frame.parent)
			beneath.add(frame);
		for (const frame of frames) {
			if (inside.has(frame.parent))
				inside.add(frame);
			frame.element.classList.toggle("beneath", beneath.has(frame));
			frame.element.classList.toggle("hidden", !beneath.has(frame) && !inside.has(frame));
			if (beneath.has(frame))
				place(frame, 0, 100, graphPx);
			else if (inside.has(frame))
				place(frame, (frame.x - target.x) * 100 / target.width,
					frame.width * 100 / target.width, graphPx);
		}
	}

	// Text is found as typed. Between slashes it is a pattern, and null if that is malformed.
	function matcher(query) {
		if (!/^\/.+\/$/.test(query))
			return name => name.toLowerCase().includes(query.toLowerCase());
		try {
			const pattern = new RegExp(query.slice(1, -1), "i");
			return name => pattern.test(name);
		} catch {
			return null;
		}
	}

	// Marks the matches, and says how much of the whole has one in its stack.
	function search(frames, query) {
		const matches = query && matcher(query), counted = new Set();
		let percent = 0, outside = 0;
		for (const frame of frames) {
			const found = Boolean(matches && frame.parent && matches(frame.name));
			frame.element.classList.toggle("found", found);
			if (found && !counted.has(frame.parent))
				percent += frame.width;
			if (found || counted.has(frame.parent))
				counted.add(frame);
			outside += found && frame.element.classList.contains("hidden");
		}
		if (!matches)
			return query && "Not a valid pattern";
		return `${Number(percent.toPrecision(3))}% matched` +
			(outside ? `; ${outside} ${outside === 1 ? "match lies" : "matches lie"} outside the zoom` : "");
	}

	function neighbour(frame, key) {
		const row = frame.parent ? frame.parent.children : [frame], at = row.indexOf(frame);
		const widest = frame.children.reduce((a, b) => a && a.width >= b.width ? a : b, null);
		return { ArrowUp: widest, ArrowDown: frame.parent, ArrowLeft: row[at - 1], ArrowRight: row[at + 1] }[key];
	}

	function addControls(graph, canvas) {
		const controls = add(graph === canvas ? draw(graph, "foreignObject", { width: "100%", height: 30 }) : graph,
			"div", { class: "controls" });
		if (graph !== canvas)
			canvas.before(controls);
		return [add(controls, "output"), add(controls, "button", { hidden: "" }, "Reset zoom"), add(controls, "input",
			{ type: "search", placeholder: "Search: text or /pattern/", "aria-label": "Search the frames" })];
	}

	function setUp(graph) {
		const frames = readFrames(graph), status = graph.querySelector(".status");
		if (!frames.length)
			return;
		const group = graph.querySelector(".frames"), canvas = group.ownerSVGElement;
		const byElement = new Map(frames.map(frame => [frame.element, frame]));
		const frameAt = event => byElement.get(event.target.closest(".frames > svg"));
		const [matched, reset, input] = addControls(graph, canvas);
		let target = frames[0], cursor = target;
		const find = () => matched.textContent = search(frames, input.value.trim());
		const tell = frame => status.textContent = frame ? `${frame.amount}: ${frame.name}` : HINT;
		const moveTo = frame => {
			cursor.element.classList.remove("cursor");
			(cursor = frame).element.classList.add("cursor");
		};
		const zoomTo = frame => {
			reset.hidden = frame === frames[0];
			zoom(frames, target = frame, graph === canvas ? window.innerWidth * 0.98 : graph.clientWidth);
			moveTo(frame);
			find();
		};

		tell(null);
		group.setAttribute("tabindex", 0);
		group.setAttribute("role", "application");
		group.setAttribute("aria-label", `Flame graph. ${HINT}`);
		reset.addEventListener("click", () => zoomTo(frames[0]));
		input.addEventListener("input", find);
		document.addEventListener("keydown", ({ key }) => key === "Escape" && !reset.hidden && zoomTo(frames[0]));
		group.addEventListener("click", event => frameAt(event) && zoomTo(frameAt(event)));
		graph.addEventListener("mouseover", event => tell(frameAt(event)));
		group.addEventListener("keydown", event => {
			const next = neighbour(cursor, event.key);
			if (event.key === "Enter" || next && next.element.classList.contains("hidden"))
				zoomTo(next || cursor);
			if (event.key.startsWith("Arrow")) {
				event.preventDefault();
				moveTo(next || cursor);
				tell(cursor);
			}
		});
		onLayout(graph === canvas ? document.documentElement : graph, () => zoomTo(target));
	}

	if (!document.body)
		document.documentElement.setAttribute("width", "100%");
	all(".flame").forEach(setUp);
})();
