# The manual is short, and holds together.
pages=("$SOURCE"/README "$SOURCE"/docs/*.md)

# The anchors that a page's headings get.
anchors() { sed -n '/^```/,/^```/d; s/^#\+ //p' "$1" | tr 'A-Z ' a-z- | tr -cd 'a-z0-9_\n-'; }

test_the_manual_is_short() {
	words=$(cat "${pages[@]}" | wc -w)
	((${#pages[@]} <= 13 && words <= 20000)) || fail "${#pages[@]} pages and $words words"
}

test_links_lead_somewhere() {
	for page in "${pages[@]}"; do
		while IFS='#' read -r file anchor; do
			target=$(dirname "$page")/${file:-$(basename "$page")}
			[[ -e $target ]] || fail "$page: no $file"
			[[ ! $anchor ]] || has "$(anchors "$target")" "^$anchor$"
		done < <(grep -oP '\]\(\K[^):]+(?=\))' "$page" || true)
	done
	for page in "$SOURCE"/docs/*.md; do
		has "$(cat "$SOURCE/README")" "docs/$(basename "$page")"
	done
}

test_pages_that_the_sources_name_exist() {
	cd "$SOURCE"
	named=$(grep -rIhoP '\bdocs/[\w-]+\.md' NEWS Makefile.in .ci analyzer debian/[cr]* examples include man plugins tests)
	ls $named >/dev/null
}

test_every_hook_of_a_plugin_is_described() {
	hooks=$(grep -hoP '^\t[^/]*?\(\*\K\w+(?=\)\()' "$SOURCE"/include/tracecat/{impl,adapter}.h)
	has "$hooks" '^two$'
	for hook in $hooks; do
		has "$(cut -sd'|' -f2 "$SOURCE/docs/plugins.md")" "\`$hook\`"
	done
}
