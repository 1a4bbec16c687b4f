# make install, uninstall and dist, and the man pages.

run_make() { env -u MAKEFLAGS -u MFLAGS make -s --no-print-directory "$@"; }
stage() { run_make -C "$BUILD" "$1" DESTDIR="$PWD/my stage" prefix=/opt/t libdir=/opt/t/lib; }
listing() { tar -tzf "$1" | grep -v '/$' | cut -d/ -f2- | sort; }

test_install_gives_a_working_tree() {
	stage install
	ln -s 'my stage/opt/t' t
	same "$(t/bin/perf-tracecat info -i "$DATA/sched.data" --json | jq .trace.samples)" \
		"$(query .trace.samples info -i "$DATA/sched.data")"
	export PKG_CONFIG_PATH=t/lib/pkgconfig
	same "tracecat $(pkg-config --modversion tracecat)" "$(tracecat --version)"
	same "$(pkg-config --variable=plugindir tracecat)" /opt/t/lib/tracecat/plugins
	same "$(pkg-config --cflags tracecat | xargs)" -I/opt/t/include
	${CC:-cc} -std=c11 -It/include -fsyntax-only -x c - <<<'#include <tracecat/tracecat.h>'
	ls -d t/lib/tracecat/plugins t/share/{bash-completion/completions/,zsh/site-functions/_}tracecat \
		t/share/doc/tracecat/docs/install.md
	same "$(find t/ ! -type l \( ! -perm -o=r -o -perm /go=w \))" ''
}

test_uninstall_removes_its_own_files_only() {
	stage install
	touch 'my stage'/opt/t/{lib/tracecat/plugins/theirs.so,share/man/man1/tracecat-theirs.1} 2>/dev/null ||
		[[ ! -d $BUILD/obj/man ]]
	stage uninstall
	same "$(find 'my stage' ! -type d ! -name '*theirs*')" ''
	ls 'my stage/opt/t/lib/tracecat/plugins/theirs.so'
	[[ ! -e 'my stage/opt/t/include/tracecat' ]] || fail "the headers' folder was left"
}

test_man_pages_list_every_command_and_option() {
	if [[ ! -d $BUILD/obj/man ]]; then
		has "$(cat "$BUILD/Makefile")" '^SCDOC = *$'
		return
	fi
	local command option page
	for command in $(tracecat complete -- 'tracecat ' | tail -n +2 | cut -f1); do
		has "$(sed 's/\\-/-/g' "$BUILD/obj/man/tracecat.1")" "tracecat-$command"
		page=$(sed 's/\\-/-/g' "$BUILD/obj/man/tracecat-$command.1")
		for option in $(tracecat complete -- "tracecat $command --" | tail -n +2 | cut -f1); do
			[[ $option == --help ]] || has "$page" "^.fB(-., )?$option"
		done
	done
}

test_dist_is_complete_and_can_be_made_again_from_itself() {
	mkdir first second
	(cd first && "$SOURCE/configure" -q >/dev/null && run_make dist)
	if [[ -e $SOURCE/.git ]]; then
		same "$(git -c safe.directory="$SOURCE" -C "$SOURCE" ls-files | sort |
			comm -23 - <(listing first/*.tar.gz))" ''
	fi
	tar -xzf first/*.tar.gz -C second
	(cd second/tracecat-* && ./configure -q >/dev/null && run_make dist)
	same "$(listing second/tracecat-*/*.tar.gz)" "$(listing first/*.tar.gz)"
}

test_the_debian_package_has_the_program_s_version() {
	has "$(head -n 1 "$SOURCE/debian/changelog")" "^tracecat \($(tracecat --version | cut -d' ' -f2)\)"
}
