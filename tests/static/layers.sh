# Dependencies point one way, as docs/architecture.md says.

test_each_folder_includes_only_what_it_may() {
	while read -r folder allowed; do
		used=$(grep -rhoP '^#include "\K[a-z]+(?=/.*\.h")' "$SOURCE/analyzer/$folder" | sort -u)
		has "$used" "^$folder$"
		for other in $used; do
			has "$folder $allowed" "\b$other\b"
		done
	done <<-END
		base
		perfdata base
		machine base perfdata
		symbols base perfdata machine
		expr base machine symbols
		recipe base perfdata expr
		table base expr recipe
		engine base perfdata machine symbols expr recipe table
		render base table
		report base table engine
		record base perfdata symbols recipe
		inspect base perfdata expr table engine render
		cli base perfdata symbols expr recipe table engine render inspect report record
	END
}

# format < index < stream < the files of perfdata itself.
test_folders_of_perfdata_include_only_those_below() {
	while read -r folder allowed; do
		used=$(grep -rhoP '^#include "perfdata/\K[^/"]+' "$SOURCE/analyzer/perfdata/$folder" | sort -u)
		has "$used" "^$folder$"
		same "$(grep -vxE "$folder|$allowed" <<<"$used" || true)" ''
	done <<-END
		format
		index format
		stream format|index
	END
}
