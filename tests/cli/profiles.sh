# Folded stacks and pprof, against the same run's JSON.

offcpu=(delay -i "$DATA/offcpu.data" -r offcpu --by comm,stack --symfs "$DATA/symfs" --kallsyms "$DATA/kallsyms")

# folded_from_json COLUMN
folded_from_json() {
	query ".tables[0] | .rows + .open_rows | group_by(.comm, .stack)[] |
		\"\(.[0].comm);\(.[0].stack | reverse | join(\";\")) \(map(.$1) | add)\"" "${offcpu[@]}" | sort
}

# decode FILE: the default type, each type with its unit, then the samples folded by their first value.
decode() {
	gzip -dc "$1" | protoc --proto_path="$SOURCE/tests/cli" --decode=Profile profile.proto | awk '
		/^[a-z]* \{/ { message = $1; types += message == "type"; samples += message == "sample" }
		/^text: / { text[texts++] = substr($0, 8, length($0) - 8) }
		/^default_type: / { default_type = $2 }
		$1 == "id:" { id = $2 }
		message == "type" && /^  / { type[types, $1] = $2 }
		message == "function" && $1 == "name:" { name[id] = $2 }
		message == "location" && $1 == "function:" { function_at[id] = $2 }
		message == "sample" && $1 == "location:" { stack[samples] = $2 " " stack[samples] }
		message == "sample" && $1 == "value:" && !(samples in value) { value[samples] = $2 }
		END {
			printf "%s:", text[default_type]
			for (i = 1; i <= types; i++)
				printf " %s/%s", text[type[i, "name:"]], text[type[i, "unit:"]]
			for (i = 1; i <= samples; i++) {
				depth = split(stack[i], at)
				for (k = 1; k <= depth; k++)
					printf "%s%s", (k > 1 ? ";" : "\n"), text[name[function_at[at[k]]]]
				printf " %s", value[i]
			}
			print ""
		}'
}

test_folded_stacks_match_the_table() {
	has "$(folded_from_json total_ns)" ';schedule;__schedule'
	same "$(tracecat "${offcpu[@]}" --folded - | sort)" "$(folded_from_json total_ns)"
	same "$(tracecat "${offcpu[@]}" --folded - --weigh count | sort)" "$(folded_from_json count)"
}

test_protoc_reads_the_same_stacks_from_pprof() {
	tracecat "${offcpu[@]}" --pprof out.pb.gz --weigh count >/dev/null
	# protoc writes quotes and bytes past ASCII as C escapes.
	printf '%b\n' "$(decode out.pb.gz | sed 's/\\"/"/g')" >decoded
	same "$(head -1 decoded)" 'count: time/nanoseconds count/count'
	same "$(tail -n +2 decoded | sort)" "$(folded_from_json total_ns)"
}

test_an_export_needs_stacks_and_a_known_weight() {
	refuses 2 'add --by stack' delay -i "$DATA/sched.data" -r runq --flame out.svg
	refuses 2 "did you mean 'time'" "${offcpu[@]}" --flame out.svg --weigh tiem
	refuses 2 'share standard output' "${offcpu[@]}" --folded - --json
	[[ ! -e out.svg ]] || fail 'a file was left'
}

# Each CPU alone has few enough for the cache of chains, and all together do not.
test_very_many_stacks_add_up_to_those_of_the_cpus() {
	"$BUILD/obj/generate" many.data slab samples=320000 values=1000000 cpus=2
	tracecat flame -i many.data -e 'kmem:*' --folded - 2>stderr | LC_ALL=C sort >whole
	for cpu in 0 1; do
		tracecat flame -i many.data -e 'kmem:*' --cpu $cpu --folded - 2>stderr
	done | awk '{ sum[$1] += $2 } END { for (stack in sum) print stack, sum[stack] }' |
		LC_ALL=C sort | cmp - whole
	(($(wc -l <whole) > 250000))
}

test_a_weight_that_passes_64_bits_within_one_stack_is_refused() {
	refuses 1 'does not fit in 64 bits' flame -i "$DATA/fds-fp.data" -e sys_exit_dup --weight 0x4000000000000000
}
