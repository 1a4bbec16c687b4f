# Outside impls and adapters.

SLO=(slo -i "$DATA/sched.data" -r runq --target 2ms)
# build FILE.so [SED-SCRIPT]: the example, perhaps changed.
build() { sed "${2-}" "$SOURCE/examples/slo.c" | ${CC:-cc} -shared -fPIC -w -I"$SOURCE/include" -o "$1" -x c -; }
# rejected SED-SCRIPT MESSAGE
rejected() { build bad.so "$1" && refuses 1 "cannot load the plugin bad.so: .*$2" --plugin bad.so --version; }

test_the_example_builds_from_an_installed_tree_alone() {
	(($(wc -l <"$SOURCE/examples/slo.c") < 80))
	run_make -C "$BUILD" install DESTDIR="$PWD/stage" >/dev/null
	export PKG_CONFIG_SYSROOT_DIR=$PWD/stage PKG_CONFIG_ALLOW_SYSTEM_CFLAGS=1
	PKG_CONFIG_LIBDIR=$(dirname "$(find stage -name tracecat.pc)") && export PKG_CONFIG_LIBDIR
	${CC:-cc} -std=c11 -Wall -Werror -shared -fPIC -fvisibility=hidden $(pkg-config --cflags tracecat) \
		-o slo.so "$(find stage -name slo.c)"
	same "$("$(find stage -path '*/bin/tracecat')" --plugin slo.so "${SLO[@]}" --json | jq '[.tables[0].rows[].missed] | add')" \
		"$(tracecat delay "${SLO[@]:1:4}" --pairs - | awk -F, 'NR > 1 && $5 > 2000000' | wc -l)"
}

test_it_gets_help_formats_merge_diff_and_gates() {
	build slo.so
	has "$(tracecat --plugin slo.so --help)" 'slo +how often'
	has "$(tracecat slo --help --plugin=slo.so)" '--target TIME'
	has "$(tracecat "${SLO[@]}" --csv --plugin slo.so --plugin ./slo.so)" '^comm,count,missed,miss_rate_ppm,'
	refuses 3 'comm=victim' --plugin slo.so "${SLO[@]}" --fail-if 'miss_rate > 0.1%' -o a.json
	refuses 2 'needs a --target' --plugin slo.so "${SLO[@]:0:5}"
	jq '.sources = ["0x1"]' a.json >b.json
	same "$(query '.tables[0].rows[] | select(.comm == "victim").count' merge a.json b.json)" 1550
	same "$(query '[.tables[0].rows[].delta_missed] | unique' \
		diff --plugin slo.so --with slo a.json "$DATA/sched.data" --target 2ms)" '[0]'
	tracecat --plugin slo.so "${SLO[@]}" --target 9ms -o b.json
	refuses 1 'made with --target 2ms' merge a.json b.json
}

test_an_adapter_adds_events() {
	${CC:-cc} -shared -fPIC -I"$SOURCE/include" -o failed.so -x c - <<<"$(
		sed -n '/^```c adapter/,/^```$/{/^```/!p}' "$SOURCE/docs/plugins.md")"
	same "$(query '.tables[0].rows[] | select(.id == 80).count' --plugin failed.so delay -i "$DATA/syscalls.data" \
		-e raw_syscalls:sys_enter -e syscall:failed --by id)" 100
}

test_the_directory_is_read_and_the_current_one_is_not() {
	mkdir installed && build installed/slo.so && cp installed/slo.so .
	refuses 2 "no command 'slo'" "${SLO[@]}"
	TRACECAT_PLUGIN_DIR=. refuses 2 'not an absolute path' "${SLO[@]}"
	refuses 2 "no command 'slo'" "${SLO[@]}" -- --plugin slo.so
	LD_LIBRARY_PATH=$PWD/installed refuses 1 'libm.so.6: No such file' --plugin libm.so.6 --version
	export TRACECAT_PLUGIN_DIR=$PWD/installed
	same "$(query .command "${SLO[@]}")" slo
	build newer.so 's/how often a/newer:/'
	has "$(tracecat --plugin newer.so --help 2>stderr)" 'slo +newer:'
	same "$(cat stderr)" ''
}

test_broken_plugins_in_the_directory_stop_nothing() {
	mkdir installed && cd installed
	build slo.so && cp slo.so twin.so
	head -c 5000 slo.so >half.so
	echo text >text.so
	mkfifo pipe.so
	cp half.so zeros.so && truncate -r slo.so zeros.so
	same "$(TRACECAT_PLUGIN_DIR=$PWD query .command "${SLO[@]}")" slo
	same "$(grep -o 'skipped the plugin [^:]*' stderr | sed 's|.*/||' | xargs)" \
		'half.so pipe.so text.so twin.so zeros.so'
}

test_a_plugin_that_is_cut_anywhere_is_refused() {
	build slo.so
	for bytes in 0 30 100; do
		head -c $bytes slo.so >cut.so
		refuses 1 'cut.so: .*(too short|cut short)' --plugin cut.so --version
	done
	for ((bytes = 1000; bytes < $(stat -c %s slo.so); bytes += 4096)); do
		head -c $bytes slo.so >cut.so
		refuses 1 'cut.so: it is cut short' --plugin cut.so --version
	done
}

test_a_constructor_runs_once() {
	build slo.so '$a #include <stdio.h> \
		__attribute__((constructor)) static void count(void) { \
		FILE *log = fopen("log", "a"); fputs("ran", log); fclose(log); }'
	same "$(query .command --plugin slo.so "${SLO[@]}")" slo
	same "$(cat log)" ran
}

test_other_versions_are_refused() {
	local header='s/TC_IMPL_HEADER,/.size_bytes = SIZE, .abi_version = ABI,/'
	rejected "$header; s/SIZE/sizeof(struct tc_impl)/; s/= ABI/= 99/" 'ABI version 99, and this is version 2'
	rejected 's/TC_IMPL_HEADER,//' 'start it with TC_IMPL_HEADER'
	rejected 's/tc_table_sort_by/tc_table_later/' 'undefined symbol: tc_table_later; build it again'
	rejected 's/TC_IMPL_TIMED/1 << 20/' 'from a later release'
	rejected 's/tc_plugin_impl/other/' 'exports neither'
}

test_a_descriptor_may_be_shorter_or_have_a_tail_of_zeros() {
	local longer='s/^const struct tc_impl tc_plugin_impl/static const struct tc_impl model/
		$a struct { struct tc_impl impl; long tail; } longer __asm__("tc_plugin_impl"); \
		__attribute__((constructor)) static void fill(void) { \
		longer.impl = model; longer.impl.size_bytes += 8; longer.tail = TAIL; }'
	build zeros.so "${longer/TAIL/0}"
	same "$(query .command --plugin zeros.so "${SLO[@]}")" slo
	rejected "${longer/TAIL/1}" 'sets fields from a later release'
	build short.so 's/TC_IMPL_HEADER,/offsetof(struct tc_impl, report), TC_ABI_VERSION,/'
	same "$(query .tables --plugin short.so "${SLO[@]}")" '[]'
}

test_clashes_and_mistakes_are_refused() {
	rejected 's/"slo",/"merge",/' "command named 'merge' already"
	rejected 's/"slo",/"help",/' "command named 'help' already"
	rejected 's/"slo",/"a b",/' 'its name must be'
	rejected 's/"target", 0/"json", 0/' 'option --json is taken'
	rejected 's/"target", 0/"with", 0/' 'option --with is taken'
	rejected "s/\"target\", 0/\"target\", 't'/" 'option -t is taken, by --tid'
	rejected '/.state_bytes/d' 'within state_bytes'
	refuses 2 'needs FILE.so' delay --plugin
}

test_an_option_that_names_an_output_is_checked() {
	build slo.so 's/int64_t target_ns;/& const char *log;/
		s/^\t{ 0 },/{ "log", 0, TC_OPTION_OUTPUT, offsetof(struct settings, log), "PATH" }, &/'
	refuses 2 'it is an input' --plugin slo.so "${SLO[@]}" --log "$DATA/sched.data"
	refuses 2 'would both write' --plugin slo.so "${SLO[@]}" --log out -o out
	same "$(query '.tables[0].method' --plugin slo.so "${SLO[@]}" --log out)" '--target 2ms'
	same "$(tracecat --plugin slo.so complete 'tracecat slo --log ')" files
}
