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

Record the machine for ten seconds, then see what went wrong, and every latency:

```
tracecat record -- sleep 10
tracecat report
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
	The command line, or a recipe file, is wrong; or an output would replace a
	recording.

*3*
	A *--fail-if* condition held.

# ENVIRONMENT

*COLUMNS*
	The width of text. Without it, names are whole in a pipe or a file.

*NO\_COLOR*, *TERM*
	Colour is only for a terminal, and not with *NO\_COLOR* or *TERM=dumb*.

*LC\_CTYPE*
	Text is ASCII unless the locale is UTF-8. Control characters, bidirectional
	overrides and bytes that are not UTF-8 appear as \\xNN.

*TMPDIR*
	Where pipes, packs and compressed recordings are spooled; the default is
	_/var/tmp_.

*DEBUGINFOD\_URLS*
	Used only with *--debuginfod*.

*TRACECAT\_PLUGIN\_DIR*
	Another plugin directory, by its absolute path.

*TRACEFS\_PATH*, *SYSFS\_PATH*, *PROC\_PATH*
	Where *tracecat record* finds those file systems, as for perf.

# FILES

An output appears whole or not at all, and keeps the permissions of the file
that it replaces. A symbolic link is followed, and a device or a pipe is written
directly. No output replaces an input, a recording, an archive, an ELF file, a
kallsyms, a JIT map, or what is kept beside a recording.

_perf.data_
	The recording that is read when there is no *-i*.

_perf.data.kallsyms_
	The kernel's symbols, which *tracecat record* keeps beside each recording.

_perf.data.kept_
	Binaries, blocked threads and cgroup counters, which it keeps likewise.

_perf.data.symfs_
	Programs and libraries that you copy there, each under its own path.

_perf.data.pauses_
	When a recording made with *--paused* was paused.

_@plugindir@_
	Plugins that are loaded without being named.

_@docdir@_
	The full manual.

# SEE ALSO

*perf*(1), *perf-record*(1)
