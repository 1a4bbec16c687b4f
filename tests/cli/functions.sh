# Profiles by function, reversed graphs, and hot spots.

cpu=(-i "$DATA/cpu.data" --symfs "$DATA/symfs" --kallsyms "$DATA/kallsyms")

# figures TABLE FILTER ARGUMENT...: what the filter makes of the table's rows.
figures() { query "[.tables[] | select(.name == \"$1\").rows[] | $2]" "${@:3}"; }
row_of() { figures functions "select(.function == \"$1\") | .dso, .self_samples, .total_samples" "${@:2}"; }
findings() { figures findings .text report "$@"; }

test_self_and_total_with_and_without_inlined_functions() {
	same "$(row_of mix flame "${cpu[@]}")" '["burn",248,249]'
	same "$(row_of mix flame "${cpu[@]}" --lines)" '["burn",248,249]'
	same "$(row_of app::Engine::simulate flame "${cpu[@]}")" '["burn",0,152]'
	same "$(row_of app::Engine::simulate flame "${cpu[@]}" --no-inline)" '["burn",151,152]'
	same "$(row_of '[truncated]' flame "${cpu[@]}")" '[]'
	same "$(figures libraries 'select(.self_samples > 11) | .dso, .self_samples' flame "${cpu[@]}")" \
		'["burn",248,"[kernel]",12]'
	same "$(row_of 'Lcom/example/Cold;::run' flame -i "$DATA/jit.data" --symfs "$DATA/symfs")" '["[jit]",101,101]'
}

test_functions_of_one_name_in_two_files_stay_apart() {
	install -D "$DATA/symfs/lab/bin/burn" root/lab/bin/burn
	install -D "$DATA/symfs/lab/bin/burn" root/lab/bin/barn
	LC_ALL=C sed 's|/lab/bin/burn|/lab/bin/barn|g' "$DATA/buildid-mmap.data" >barn.data
	same "$(figures functions 'select(.function == "mix").dso' flame -i "$DATA/cpu.data" -i barn.data --symfs root | jq -c sort)" \
		'["barn","burn"]'
}

test_callers_and_callees() {
	same "$(figures callers '.caller, .total_samples' flame "${cpu[@]}" --function mix)" \
		'["app::Engine::simulate",152,"app::Codec<int>::encode",71,"checksum",26]'
	same "$(figures callees '.function, .callee, .total_samples' flame "${cpu[@]}" --function 'check*')" \
		'["checksum","mix",26]'
	has "$(query '.warnings[]' flame "${cpu[@]}" --function mux)" "no stack has 'mux'"
}

# nm has checksum at 0x1139 and main at 0x1185.
test_stripped_code_is_grouped_by_eh_frame_unless_lines_are_wanted() {
	local stripped=(-i "$DATA/cpu.data" --symfs root)

	mkdir -p root/lab/bin
	objcopy --strip-all "$DATA/symfs/lab/bin/burn" root/lab/bin/burn
	same "$(row_of burn+0x1139 flame "${stripped[@]}")" '["burn",26,26]'
	same "$(row_of burn+0x1139 flame "${stripped[@]}" --lines)" '["burn",26,26]'
	has "$(tracecat flame "${stripped[@]}" --folded - --weigh samples)" ';burn\+0x1185;burn\+0x1139 26$'
	has "$(tracecat flame "${stripped[@]}" --folded - --lines)" ';burn\+0x119d;burn\+0x113e '
}

test_text_leads_with_functions_and_other_formats_with_stacks() {
	same "$(tracecat flame "${cpu[@]}" | grep -o '^[a-z]*:' | xargs)" 'functions: libraries: stacks:'
	same "$(query '[.tables[].name]' flame "${cpu[@]}")" '["stacks","functions","libraries"]'
	same "$(tracecat flame "${cpu[@]}" --csv | sed -n 1p)" 'stack,weight,samples'
}

test_a_reversed_graph_joins_a_function_under_its_groups() {
	has "$(tracecat flame "${cpu[@]}" --by comm --reverse --weigh samples --folded -)" '^burn;mix;checksum;main;libc[^;]* 26$'
	tracecat flame "${cpu[@]}" --reverse --weigh samples --flame up.svg >/dev/null
	has "$(grep -A1 '<title>mix$' up.svg)" '^248 samples'
	refuses 2 'goes with --flame or --folded' flame "${cpu[@]}" --reverse
}

test_shares_are_worked_out_again_by_merge_and_diff_and_can_gate() {
	local share='select(.function == "mix") | .self_samples, (.self_share_ppm / 10000 | floor)'

	tracecat flame "${cpu[@]}" -o old.json
	tracecat flame -i "$DATA/jit.data" --symfs "$DATA/symfs" -o new.json
	same "$(figures functions "$share" merge old.json)" '[248,90]'
	# 248 samples of 1 ms, among 275 of those and 503 of 2 ms.
	same "$(figures functions "$share" merge old.json new.json)" '[248,19]'
	same "$(figures functions 'select(.function == "mix") | .delta_self_share_ppm / 10000 | floor' diff new.json old.json)" '[90]'
	refuses 3 mix flame "${cpu[@]}" --fail-if 'self_share > 85%'
	tracecat flame "${cpu[@]}" --fail-if 'self_share > 95%' >/dev/null
	tracecat flame "${cpu[@]}" --table stacks -o stacks.json
	has "$(query '.warnings[]' merge stacks.json new.json)" 'leave out the results that were saved with stacks alone'
}

test_a_hot_spot_is_a_function_or_else_a_library_and_no_fault() {
	has "$(findings "${cpu[@]}")" '90.2% of the profile is in mix itself \(burn\): 248 of 275 samples.*No fault was found. Looked for'
	has "$(findings -i "$DATA/cpu.data")" '90.2% of the profile is in burn, where no function'
}

test_neither_the_idle_loop_nor_a_few_samples_are_a_hot_spot() {
	has "$(findings -i "$DATA/cgroups.data" --comm 'swapper*,bystander')" 'outside the idle loop is in service, '
	lacks "$(findings -i "$DATA/cgroups.data" --comm 'swapper*')" 'of the profile'
	local few
	few=$(findings "${cpu[@]}" --time 50%-55%)
	lacks "$few" 'of the profile'
	has "$few" 'too few to show a hot spot'
}
