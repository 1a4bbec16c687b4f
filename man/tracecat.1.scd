tracecat(1)

# NAME

tracecat - find latencies, leaks and their causes in perf recordings

# SYNOPSIS

*tracecat* _COMMAND_ [*-i* _FILE_]... [_OPTION_]...

*perf tracecat* _COMMAND_ [*-i* _FILE_]... [_OPTION_]...

# DESCRIPTION

*perf record* writes what happened. *tracecat* says how long it took, what never
came back, and why, from the file alone. It needs no root, no BPF and no perf,
and reads recordings from other machines.

It pairs events: a wakeup with the switch-in, an allocation with its free. A
_recipe_ holds the rules for one such question. With no *-r* and no *-e*, a
command uses every recipe that the recording can answer.

Results go to standard output, and notes to standard error.

# COMMANDS

@COMMANDS@

# EXAMPLES

Record the scheduler for ten seconds, then see who waited for a CPU:

```
tracecat record runq -- sleep 10
tracecat delay
```

Find what a program allocated and never freed:

```
tracecat record heap -- ./server
tracecat pair
```

Time the gap between any two events of a thread:

```
tracecat delay -e raw_syscalls:sys_enter -e raw_syscalls:sys_exit
```

# EXIT STATUS

*0*
	Done.

*1*
	The input cannot be analysed, the output cannot be written, or the
	recording failed.

*2*
	The command line, or a recipe file, is wrong.

*3*
	A *--fail-if* condition held.

# FILES

_perf.data_
	The recording that is read when there is no *-i*.

_perf.data.kallsyms_
	The kernel's symbols, which *tracecat record* keeps beside each recording.

_perf.data.kept_
	Binaries, blocked threads and cgroup counters, which it keeps likewise.

_perf.data.pauses_
	When a recording made with *--paused* was paused.

_@plugindir@_
	Plugins that are loaded without being named.

_@docdir@_
	The full manual.

# SEE ALSO

*perf*(1), *perf-record*(1)
