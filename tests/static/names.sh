# A search for a name finds one thing.

test_no_type_name_is_defined_twice() {
	tags=$(grep -rhoP --include='*.[ch]' '\b(struct|enum|union) \K\w+(?= \{)' \
		"$SOURCE"/{analyzer,plugins,include})
	has "$tags" '^tc_event$'
	same "$(sort <<<"$tags" | uniq -d)" ''
}
