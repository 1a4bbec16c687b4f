# Recipes that users write. format-1.recipe stands for those that they have stored, and never changes.
stored=$DATA/format-1.recipe
victim='.tables[0] | [.name, (.rows[] | select(.task == "victim") | .count, .total_ns)]'

test_a_stored_recipe_opens() {
	same "$(query "$victim" delay -i "$DATA/sched.data" -r "$stored")" '["waits",775,129520209]'
}

test_editors_do_not_change_the_result() {
	{ printf '\xef\xbb\xbf'; sed 's/$/ \r/' "$stored"; } >windows.recipe
	tr '\n' '\r' <"$stored" >mac.recipe
	sed 's/^\([a-z]*\) */\t\U\1\t/' "$stored" | head -c -1 >shouted.recipe
	for file in *.recipe; do
		same "$(query "$victim" delay -i "$DATA/sched.data" -r "$file")" '["waits",775,129520209]'
	done
	iconv -t UTF-16 "$stored" >wide.txt
	refuses 2 'wide.txt: not UTF-8' delay -r wide.txt
}

test_mistakes_give_the_line() {
	try() { printf '%s\n' "${@:2}" >r.recipe && refuses 2 "$1" delay -r r.recipe; }
	try "r.recipe: line 2: 'ned' is not a keyword; did you mean 'end'" 'start a:b' 'ned c:d'
	try 'line 1: the order is' 'end c:d'
	try 'needs a start line and an end line' 'start a:b'
	try 'line 2: a second dup line' 'dup first' 'dup last'
	try 'line 1: .*format 1, not 2' 'format 2'
	try "line 1: .*'\\)' is missing" 'start a:b/(x'
}

test_lets_cannot_explode() {
	echo 'let a0 = tid' >r.recipe
	for i in $(seq 30); do echo "let a$i = a$((i - 1)) + a$((i - 1))"; done >>r.recipe
	refuses 2 'more than 1024 terms' delay -r r.recipe
	head -c 70000 /dev/zero | tr '\0' '#' >long.recipe
	refuses 2 'at most 65536 bytes' delay -r long.recipe
}

test_an_output_never_replaces_the_recipe() {
	cp "$stored" mine.recipe
	refuses 2 mine.recipe delay -i "$DATA/sched.data" -r mine.recipe -o mine.recipe
	cmp mine.recipe "$stored"
}

test_a_recipe_can_come_through_a_pipe() {
	local sum='.tables[0] | [.name, ([.rows[].count] | add)]'
	tracecat recipes runq >runq.recipe
	same "$(query "$sum" delay -i "$DATA/sched.data" -r <(cat runq.recipe))" '["recipe",2974]'
	same "$(cat runq.recipe | query "$sum" delay -i "$DATA/sched.data" -r /dev/stdin)" '["recipe",2974]'
}
