// Zoom and search for each flame graph in the document, be it an SVG file or a page.
"use strict";
(() => {
	const SVG = "http://www.w3.org/2000/svg", HTML = "http://www.w3.org/1999/xhtml";
	const LETTER_PX = 6.65, SHORTEST_LABEL = 3;
	const HINT = "Click a frame to zoom in, and Escape to zoom out.";

	function add(parent, namespace, tag, attributes) {
		const element = document.createElementNS(namespace, tag);
		for (const [name, value] of Object.entries(attributes))
			element.setAttribute(name, value);
		return parent.appendChild(element);
	}

	// Frames come in preorder, and a child is drawn above its parent.
	function readFrames(graph) {
		let last = null;
		return Array.from(graph.querySelector(".frames").children, element => {
			const [name, amount] = element.firstChild.textContent.split("\n");
			const [x, y, width] = ["x", "y", "width"].map(a => parseFloat(element.getAttribute(a)));
			let parent = last;
			while (parent && parent.y <= y)
				parent = parent.parent;
			return last = { element, name, amount, x, y, width, parent };
		});
	}

	function place(frame, x, width, graphPx) {
		const { element, name } = frame;
		const room = Math.floor((width * graphPx / 100 - 5) / LETTER_PX);
		element.setAttribute("x", x + "%");
		element.setAttribute("width", width + "%");
		element.querySelector("text")?.remove();
		if (room >= SHORTEST_LABEL)
			add(element, SVG, "text", { x: 4, y: 13 }).textContent =
				name.length > room ? name.slice(0, room - 1) + "…" : name;
	}

	function zoom(graph, frames, target) {
		const graphPx = graph.width.baseVal.value || window.innerWidth;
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

	// "operator[]" and "c++" are found as typed, and "^sys_|read" as a pattern.
	function matcher(query) {
		const literal = name => name.toLowerCase().includes(query.toLowerCase());
		try {
			const pattern = new RegExp(query, "i");
			return name => literal(name) || pattern.test(name);
		} catch {
			return literal;
		}
	}

	// Returns the percentage of the whole that has a match in its stack.
	function search(frames, query) {
		const matches = matcher(query), counted = new Set();
		let percent = 0;
		for (const frame of frames) {
			const found = query !== "" && frame.parent !== null && matches(frame.name);
			frame.element.classList.toggle("found", found);
			if (found && !counted.has(frame.parent))
				percent += frame.width;
			if (found || counted.has(frame.parent))
				counted.add(frame);
		}
		return percent;
	}

	function setUp(graph) {
		const frames = readFrames(graph), status = graph.querySelector(".status");
		if (!frames.length)
			return;
		const byElement = new Map(frames.map(frame => [frame.element, frame]));
		const frameAt = event => byElement.get(event.target.closest(".frames > svg"));
		const corner = add(graph, SVG, "foreignObject", { width: "100%", height: 30 });
		const controls = add(corner, HTML, "div", { class: "controls" });
		const matched = add(controls, HTML, "output", {});
		const reset = add(controls, HTML, "button", {});
		const input = add(controls, HTML, "input", { type: "search", placeholder: "Search" });
		const zoomTo = frame => {
			reset.hidden = frame === frames[0];
			zoom(graph, frames, frame);
		};

		reset.textContent = "Reset zoom";
		status.textContent = HINT;
		reset.addEventListener("click", () => zoomTo(frames[0]));
		document.addEventListener("keydown", event => event.key === "Escape" && zoomTo(frames[0]));
		graph.addEventListener("click", event => frameAt(event) && zoomTo(frameAt(event)));
		graph.addEventListener("mouseover", event => {
			const frame = frameAt(event);
			status.textContent = frame ? `${frame.amount}: ${frame.name}` : HINT;
		});
		input.addEventListener("input", () => {
			const percent = search(frames, input.value);
			matched.textContent = input.value && `${+percent.toPrecision(3)}% matched`;
		});
		zoomTo(frames[0]);
	}

	if (document.documentElement.namespaceURI === SVG)
		document.documentElement.setAttribute("width", "100%");
	document.querySelectorAll(".flame").forEach(setUp);
})();
