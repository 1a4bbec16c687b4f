# The manual holds together.

test_links_lead_somewhere() {
	for page in "$SOURCE"/README "$SOURCE"/docs/*.md; do
		for target in $(grep -oP '\]\(\K[^):#]+(?=[)#])' "$page" || true); do
			[[ -e $(dirname "$page")/$target ]] || fail "$page: no $target"
		done
	done
	for page in "$SOURCE"/docs/*.md; do
		has "$(cat "$SOURCE/README")" "docs/$(basename "$page")"
	done
}
