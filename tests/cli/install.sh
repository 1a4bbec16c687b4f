# make install, and the man pages.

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

test_the_debian_package_has_the_program_s_version() {
	has "$(head -n 1 "$SOURCE/debian/changelog")" "^tracecat \($(tracecat --version | cut -d' ' -f2)\)"
}
