# Runs steps in a page or a picture, in headless Chromium. browser.js has their helpers.

# drive FILE STEPS: runs the steps in a copy of the file. Any console line but "ok: ..." fails.
# WIDTH puts the page in a frame of that many pixels, and DARK=1 has the browser prefer dark colours.
drive() {
	local flags=(--headless --disable-background-networking --disable-component-update --disable-sync
		--no-first-run --disable-gpu --disable-quic --user-data-dir="$(mktemp -d -p "$PWD")"
		--window-size=1400,900 --enable-logging=stderr --dump-dom
		--blink-settings=preferredColorScheme=$((!${DARK:-0})))
	local opened=driven-$1
	((EUID)) || flags+=(--no-sandbox)
	{
		head -n -1 "$1"
		echo '<script>//<![CDATA['
		echo '{'
		cat "$SOURCE/tests/cli/browser.js"
		echo "$2; check('finished', true); }"$'\n''//]]></script>'
		tail -n 1 "$1"
	} >"driven-$1"
	if [[ ${WIDTH-} ]]; then
		echo "<iframe src='$opened' width='$WIDTH' height='800'></iframe>" >frame.html
		opened=frame.html
	fi
	timeout 120 chromium "${flags[@]}" "file://$PWD/$opened" >dom 2>log || fail "$(cat log)"
	has "$(cat log)" 'CONSOLE.*"ok: finished"'
	same "$(sed -n '/] "ok: /d; /CONSOLE/p' log)" ''
	lacks "$(cat dom)" '<parsererror'
}
