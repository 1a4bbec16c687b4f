# Turns tracecat's help into scdoc, so that commands and options are listed in one place only.
#   tracecat COMMAND --help=all | awk -f help.awk -v command=COMMAND    a whole page
#   tracecat --help | awk -f help.awk                                   the list of commands

function plain(text) {
	gsub(/[\\*_]/, "\\\\&", text)
	return text
}

function end_entry() {
	if (term != "")
		printf "\n%s\n\t%s\n", term, (text ~ /^[-#.|[`]/ ? "\\" : "") plain(text)
	term = text = ""
}

/^usage: / { usage = $0; sub(/^usage: tracecat [^ ]* */, "", usage); next }

command != "" && !named && NF {
	named = 1
	printf "tracecat-%s(1)\n\n# NAME\n\ntracecat-%s - %s\n\n", command, command, plain($0)
	printf "# SYNOPSIS\n\n*tracecat %s* %s\n", command, plain(usage)
	next
}

/^        / { sub(/^ +/, ""); text = text (text == "" ? "" : " ") $0; next }

{ end_entry() }

!NF { in_paragraph = 0 }

/^  / {
	sub(/^ +/, "")
	term = $0
	if (match($0, /  +/)) {
		term = substr($0, 1, RSTART - 1)
		text = substr($0, RSTART + RLENGTH)
	}
	term = command == "" ? "*tracecat-" term "*(1)" : "*" plain(term) "*"
	next
}

command != "" && !in_paragraph && /:$/ { sub(/:$/, ""); printf "\n# %s\n", toupper($0); next }

command != "" && NF { printf "%s%s%s\n", in_paragraph++ ? "" : "\n", /^[-#.|[`:]/ ? "\\" : "", plain($0) }

END {
	end_entry()
	if (command != "")
		print "\n# SEE ALSO\n\n*tracecat*(1)"
}
