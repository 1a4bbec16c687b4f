/* The constants are the recorded kernel's, and not this machine's. */
#include "fd_calls.h"

/* In the table of calls, this stands for the architecture's own. */
#define OPEN_CLOEXEC 02000000
#define BIT(number) (UINT64_C(1) << (number))

static const struct tc_fd_abi abis[] = {
	{ "ppc*", OPEN_CLOEXEC, 0x20006601, 0x20006602 },
	{ "sparc*", 0x400000, 0x20006601, 0x20006602 },
	{ "alpha*", 010000000, 0x20006601, 0x20006602 },
	{ "parisc*", 010000000, 0x5451, 0x5450 },
	{ "@(mips|sh|xtensa)*", OPEN_CLOEXEC, 0x6601, 0x6602 },
	{ "*", OPEN_CLOEXEC, 0x5451, 0x5450 },
};

const struct tc_fd_abi *tc_fd_abi_of(const char *arch)
{
	size_t at = 0;

	while (at < TC_COUNT_OF(abis) - 1 && !tc_glob_matches(abis[at].arch, arch))
		at++;
	return &abis[at];
}

static struct tc_fd_outcome outcome(enum tc_fd_effect effect, bool close_on_exec)
{
	return (struct tc_fd_outcome){ effect, close_on_exec ? TC_FD_CLOSED : TC_FD_KEPT };
}

static struct tc_fd_outcome decide_fcntl(const struct tc_fd_abi *abi, const uint32_t *arguments)
{
	enum {
		DUPFD = 0,
		SETFD = 2,
		DUPFD_CLOEXEC = 1030
	};

	if (arguments[1] == DUPFD || arguments[1] == DUPFD_CLOEXEC)
		return outcome(TC_FD_COPIES, arguments[1] == DUPFD_CLOEXEC);
	return outcome(arguments[1] == SETFD ? TC_FD_FLAGS : TC_FD_NOTHING, arguments[2] & 1);
}

static struct tc_fd_outcome decide_ioctl(const struct tc_fd_abi *abi, const uint32_t *arguments)
{
	const bool sets = arguments[1] == abi->fioclex;

	return outcome(sets || arguments[1] == abi->fionclex ? TC_FD_FLAGS : TC_FD_NOTHING, sets);
}

static struct tc_fd_outcome decide_close_range(const struct tc_fd_abi *abi,
					       const uint32_t *arguments)
{
	enum {
		CLOEXEC = 4
	};

	return outcome(arguments[2] & CLOEXEC ? TC_FD_FLAGS_RANGE : TC_FD_CLOSES_RANGE, true);
}

/* Any descriptor but -1 is one that exists, and gets a new mask. */
static struct tc_fd_outcome decide_signalfd(const struct tc_fd_abi *abi, const uint32_t *arguments)
{
	return outcome(arguments[0] == UINT32_MAX ? TC_FD_OPENS : TC_FD_NOTHING, false);
}

/* The socket calls of 32-bit kernels, whose own arguments are in memory. */
static struct tc_fd_outcome decide_socketcall(const struct tc_fd_abi *abi,
					      const uint32_t *arguments)
{
	enum {
		SOCKET = 1,
		ACCEPT = 5,
		SOCKETPAIR = 8,
		ACCEPT4 = 18
	};

	if (arguments[0] == SOCKET || arguments[0] == ACCEPT || arguments[0] == ACCEPT4)
		return (struct tc_fd_outcome){ TC_FD_OPENS, TC_FD_UNKNOWN };
	return outcome(arguments[0] == SOCKETPAIR ? TC_FD_HIDES : TC_FD_NOTHING, false);
}

/* The commands that create, load, attach or get an object return a descriptor for it. */
static struct tc_fd_outcome decide_bpf(const struct tc_fd_abi *abi, const uint32_t *arguments)
{
	const uint64_t opening = BIT(0) | BIT(5) | BIT(7) | BIT(13) | BIT(14) | BIT(17) | BIT(18) |
				 BIT(19) | BIT(28) | BIT(30) | BIT(32) | BIT(33) | BIT(36);

	return outcome(arguments[0] < 64 && opening & BIT(arguments[0]) ? TC_FD_OPENS
									: TC_FD_NOTHING,
		       true);
}

/* With a flag, it returns a version instead. */
static struct tc_fd_outcome decide_landlock(const struct tc_fd_abi *abi, const uint32_t *arguments)
{
	return outcome(arguments[2] ? TC_FD_NOTHING : TC_FD_OPENS, true);
}

static const struct tc_fd_call calls[] = {
	{ "close", { TC_FD_CLOSES } },
	{ "close_range", { TC_FD_NOTHING }, .decide = decide_close_range },
	{ "open", { TC_FD_OPENS }, 1, OPEN_CLOEXEC },
	{ "openat", { TC_FD_OPENS }, 2, OPEN_CLOEXEC },
	{ "openat2", { TC_FD_OPENS, TC_FD_UNKNOWN } },
	{ "open_by_handle_at", { TC_FD_OPENS }, 2, OPEN_CLOEXEC },
	{ "open_tree", { TC_FD_OPENS }, 2, OPEN_CLOEXEC },
	{ "open_tree_attr", { TC_FD_OPENS }, 2, OPEN_CLOEXEC },
	{ "creat", { TC_FD_OPENS } },
	{ "socket", { TC_FD_OPENS }, 1, OPEN_CLOEXEC },
	{ "accept", { TC_FD_OPENS } },
	{ "accept4", { TC_FD_OPENS }, 3, OPEN_CLOEXEC },
	{ "socketcall", { TC_FD_MAY_HIDE }, .decide = decide_socketcall },
	{ "dup", { TC_FD_COPIES } },
	{ "dup2", { TC_FD_OVERWRITES } },
	{ "dup3", { TC_FD_OVERWRITES }, 2, OPEN_CLOEXEC },
	{ "fcntl", { TC_FD_MAY_HIDE }, .decide = decide_fcntl },
	{ "fcntl64", { TC_FD_MAY_HIDE }, .decide = decide_fcntl },
	{ "ioctl", { TC_FD_NOTHING }, .decide = decide_ioctl },
	{ "eventfd", { TC_FD_OPENS } },
	{ "eventfd2", { TC_FD_OPENS }, 1, OPEN_CLOEXEC },
	{ "epoll_create", { TC_FD_OPENS } },
	{ "epoll_create1", { TC_FD_OPENS }, 0, OPEN_CLOEXEC },
	{ "timerfd_create", { TC_FD_OPENS }, 1, OPEN_CLOEXEC },
	{ "signalfd", { TC_FD_OVERWRITES }, .decide = decide_signalfd },
	{ "signalfd4", { TC_FD_OVERWRITES }, 3, OPEN_CLOEXEC, decide_signalfd },
	{ "inotify_init", { TC_FD_OPENS } },
	{ "inotify_init1", { TC_FD_OPENS }, 0, OPEN_CLOEXEC },
	{ "fanotify_init", { TC_FD_OPENS }, 0, 1 },
	{ "memfd_create", { TC_FD_OPENS }, 1, 1 },
	{ "memfd_secret", { TC_FD_OPENS }, 0, OPEN_CLOEXEC },
	{ "userfaultfd", { TC_FD_OPENS }, 0, OPEN_CLOEXEC },
	{ "perf_event_open", { TC_FD_OPENS }, 4, 8 },
	{ "mq_open", { TC_FD_OPENS, TC_FD_CLOSED } },
	{ "pidfd_open", { TC_FD_OPENS, TC_FD_CLOSED } },
	{ "pidfd_getfd", { TC_FD_OPENS, TC_FD_CLOSED } },
	{ "io_uring_setup", { TC_FD_OPENS, TC_FD_CLOSED }, .hides_closes = true },
	{ "fsopen", { TC_FD_OPENS }, 1, 1 },
	{ "fsmount", { TC_FD_OPENS }, 1, 1 },
	{ "fspick", { TC_FD_OPENS }, 2, 1 },
	{ "bpf", { TC_FD_MAY_HIDE }, .decide = decide_bpf },
	{ "landlock_create_ruleset", { TC_FD_MAY_HIDE }, .decide = decide_landlock },
	{ "pipe", { TC_FD_STORES_TWO } },
	{ "pipe2", { TC_FD_STORES_TWO }, 1, OPEN_CLOEXEC },
	{ "socketpair", { TC_FD_STORES_TWO }, 1, OPEN_CLOEXEC, .out_argument = 3 },
	{ "recvmsg", { TC_FD_MAY_HIDE } },
	{ "recvmmsg", { TC_FD_MAY_HIDE } },
	{ "io_uring_enter", { TC_FD_MAY_HIDE }, .hides_closes = true },
};

const struct tc_fd_call *tc_fd_call_at(size_t index)
{
	return index < TC_COUNT_OF(calls) ? &calls[index] : NULL;
}

struct tc_fd_outcome tc_fd_call_outcome(const struct tc_fd_abi *abi, const struct tc_fd_call *call,
					const uint32_t *arguments)
{
	struct tc_fd_outcome result =
		arguments && call->decide ? call->decide(abi, arguments) : call->outcome;
	const uint32_t flag = call->flag == OPEN_CLOEXEC ? abi->o_cloexec : call->flag;

	if (flag && !arguments)
		result.on_exec = TC_FD_UNKNOWN;
	else if (flag && arguments[call->flags_argument] & flag)
		result.on_exec = TC_FD_CLOSED;
	return result;
}
