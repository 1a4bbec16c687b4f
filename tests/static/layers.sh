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
		machine base perfdata symbols
		symbols base perfdata machine
		expr base perfdata machine
		table base expr recipe render
		recipe base perfdata expr
		engine base perfdata machine symbols expr recipe table
		render base table
	END
}
