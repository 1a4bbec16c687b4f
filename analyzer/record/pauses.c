#include "record/pauses.h"

#include "base/number.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

struct tc_error *tc_relay_open(struct tc_relay *relay, const char *fifo)
{
	int ends[2];

	if (mkfifo(fifo, 0600))
		return tc_fail("cannot make the control pipe %s: %m", fifo);
	relay->fifo = fifo;
	/* For writing too, or it would be at its end between two writers. */
	relay->from_user = open(fifo, O_RDWR | O_NONBLOCK | O_CLOEXEC);
	if (relay->from_user < 0 || socketpair(AF_UNIX, SOCK_STREAM, 0, ends))
		return tc_fail("cannot open the control pipe %s: %m", fifo);
	relay->own_end = ends[0];
	relay->perf_end = ends[1];
	fcntl(relay->own_end, F_SETFD, FD_CLOEXEC);
	relay->pauses = tc_format("%s", "");
	return NULL;
}

void tc_relay_deinit(struct tc_relay *relay)
{
	if (relay->fifo)
		unlink(relay->fifo);
	tc_close(&relay->from_user);
	tc_close(&relay->own_end);
	tc_close(&relay->perf_end);
	free(relay->pauses);
}

void tc_relay_end_pause(struct tc_relay *relay)
{
	if (relay->paused_ns)
		tc_append(&relay->pauses, "%" PRIu64 " %" PRIu64 "\n", relay->paused_ns,
			  tc_clock_ns(CLOCK_REALTIME));
	relay->paused_ns = 0;
}

/* perf goes by a command's first letters. */
static bool is_command(const struct tc_relay *relay, const char *name)
{
	return tc_starts_with(relay->command, name);
}

/* By the byte, so that the next command waits in the pipe until this one has been answered. */
static void pass_command(struct tc_relay *relay)
{
	char letter;

	while (read(relay->from_user, &letter, 1) == 1) {
		const bool ends = letter == '\n' || !letter;

		if (!ends && relay->length < sizeof relay->command - 2)
			relay->command[relay->length++] = letter;
		if (!ends)
			continue;
		relay->command[relay->length++] = '\n';
		const bool sent = send(relay->own_end, relay->command, relay->length,
				       MSG_DONTWAIT | MSG_NOSIGNAL) > 0;

		relay->length = 0;
		relay->awaits_answer =
			sent && (is_command(relay, "enable") || is_command(relay, "disable") ||
				 is_command(relay, "ping") || is_command(relay, "evlist"));
		return;
	}
}

static void take_answer(struct tc_relay *relay)
{
	char letter;

	/* An answer is "ack", a newline and a NUL. */
	if (read(relay->own_end, &letter, 1) != 1 || letter != '\n' || !relay->awaits_answer)
		return;
	relay->awaits_answer = false;
	if (is_command(relay, "enable"))
		tc_relay_end_pause(relay);
	else if (is_command(relay, "disable") && !relay->paused_ns)
		relay->paused_ns = tc_clock_ns(CLOCK_REALTIME);
}

void tc_relay_until_readable(struct tc_relay *relay, int fd)
{
	for (;;) {
		struct pollfd waits[] = {
			{ fd, POLLIN },
			{ relay->own_end, POLLIN },
			{ relay->awaits_answer ? -1 : relay->from_user, POLLIN },
		};

		poll(waits, TC_COUNT_OF(waits), -1);
		if (waits[1].revents)
			take_answer(relay);
		else if (waits[2].revents)
			pass_command(relay);
		if (waits[0].revents)
			return;
	}
}
