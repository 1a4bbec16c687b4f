# bash completion for tracecat. The program works out the words; none of them is ever evaluated.
_tracecat() {
	local kind stem word
	COMPREPLY=()
	{
		IFS=' ' read -r kind stem
		# bash replaces only $2, which ends the stem or has it at its end.
		while IFS=$'\t' read -r word _; do
			COMPREPLY+=("$2${word#"$stem"}")
		done
	} < <("${1/#\~\//$HOME/}" complete -- "${COMP_LINE:0:COMP_POINT}" 2>/dev/null)
	case $kind in
	files) compopt -o default ;;
	command) compopt -o default && mapfile -t COMPREPLY < <(compgen -c -- "$2") ;;
	esac
}
complete -F _tracecat tracecat perf-tracecat
