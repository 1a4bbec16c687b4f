// What the scripts of pages and pictures share. Texts enter the document only as textContent.
/* exported add, draw, all, onLayout */
"use strict";

const maker = namespace => (parent, tag, attributes = {}, text = "") => {
	const element = document.createElementNS(namespace, tag);
	for (const [name, value] of Object.entries(attributes))
		element.setAttribute(name, value);
	element.textContent = text;
	return parent.appendChild(element);
};
const add = maker("http://www.w3.org/1999/xhtml"), draw = maker("http://www.w3.org/2000/svg");
const all = (selector, within = document) => Array.from(within.querySelectorAll(selector));

// Calls `fit` now, and whenever the element has another width, unless it is folded away.
function onLayout(element, fit) {
	let lastPx = 0;
	const check = () => {
		if (element.closest("details:not([open])"))
			return;
		const widthPx = Math.floor(element.getBoundingClientRect().width);
		if (widthPx && widthPx !== lastPx)
			fit(lastPx = widthPx);
	};
	window.addEventListener("resize", check);
	document.addEventListener("toggle", check, true);
	check();
}
