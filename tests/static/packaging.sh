# make uninstall and dist, and the symbols that plugins can link to.

listing() { tar -tzf "$1" | grep -v '/$' | cut -d/ -f2- | sort; }

test_uninstall_removes_its_own_files_only() {
	stage install
	touch 'my stage'/opt/t/{lib/tracecat/plugins/theirs.so,share/man/man1/tracecat-theirs.1} 2>/dev/null ||
		[[ ! -d $BUILD/obj/man ]]
	stage uninstall
	same "$(find 'my stage' ! -type d ! -name '*theirs*')" ''
	ls 'my stage/opt/t/lib/tracecat/plugins/theirs.so'
	[[ ! -e 'my stage/opt/t/include/tracecat' ]] || fail "the headers' folder was left"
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

test_the_program_exports_the_public_api_and_no_more() {
	same "$(nm -D --defined-only "$TRACECAT" | awk '$3 ~ /^(tc_|main$)/ { print $3 }' | sort)" \
		"$(cat "$SOURCE"/include/tracecat/*.h | grep -zoP '\nTC_EXPORT [^(;]*?\K\w+(?=\()' | tr '\0' '\n' | sort)"
	has "$(nm -D --defined-only "$TRACECAT")" ' T tc_table_add_row$'
	same "$(nm -D --defined-only "$TRACECAT" | awk '$3 ~ /^(cplus|rust|x)_?(demangle|malloc)/')" ''
}
