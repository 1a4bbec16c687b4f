/* The recipes for services: event loops, connects and faults; and the lines that they need. */
#define TC_SUITE "latency_services"
#include "support/answers.h"
#include "support/events.h"
#include "support/recorder.h"

#include <netinet/in.h>

enum {
	POLL = 7,
	SELECT = 23,
	FUTEX = 202,
	EPOLL_WAIT = 232,
	EPOLL_CTL = 233,
	PPOLL = 271,
	EPOLL_PWAIT2 = 441,
};

/* A call that takes 10 ns. */
static void call(struct tc_recorder *recorder, uint64_t time_ns, int32_t tid, int number, int op)
{
	HIT(recorder, 0, time_ns, tid, number, 0, op);
	HIT(recorder, 1, time_ns + 10, tid, number, 0);
}

TEST(a_poll_within_a_turn_of_epoll_is_a_part_of_it)
{
	RECORDER(rec, 0);

	tc_recorder_tracepoints(rec, (const char *[]){ RAW_SYSCALLS, NULL });
	call(rec, 100, 1, EPOLL_WAIT, 0);
	call(rec, 120, 2, SELECT, 0);
	call(rec, 150, 1, EPOLL_CTL, 0);
	call(rec, 200, 1, POLL, 0);
	call(rec, 300, 1, POLL, 0);
	call(rec, 330, 2, PPOLL, 0);
	call(rec, 400, 1, FUTEX, 1);
	call(rec, 500, 1, FUTEX, 128);
	call(rec, 610, 1, EPOLL_PWAIT2, 0);
	const char *path = tc_recorder_finish(rec);

	assert_answer(path, "delay -r event-loop", "tid loop total_ns ; cancelled open orphan_ends",
		      "1 epoll 500, 2 select 200 ; 2 2 0");
	assert_answer(path, "delay -r event-loop --by tid,rests", "tid rests", "1 1, 2 0");
}

enum {
	STATE,
	RETRANSMIT,
	DROP
};
enum {
	ESTABLISHED = 1,
	SYN_SENT = 2,
	CLOSE = 7
};

static void change(struct tc_recorder *recorder, uint64_t time_ns, int32_t tid, int socket,
		   int from, int to)
{
	HIT(recorder, STATE, time_ns, tid, socket, from, to, IPPROTO_TCP, 80);
}

#define SET_STATE "void *skaddr; int oldstate; int newstate; u8 protocol; u16 dport; u32 daddr"

TEST(a_connect_has_only_its_own_retransmissions_and_drops)
{
	RECORDER(rec, 0);

	tc_recorder_tracepoints(rec,
				(const char *[]){ "sock:inet_sock_set_state", SET_STATE,
						  "tcp:tcp_retransmit_skb", "void *skaddr", NULL });
	tc_recorder_event(
		rec, &(struct tc_recorder_event){ "skb:kfree_skb", "void *rx_sk; int reason",
						  "\"reason: %s\", __print_symbolic(REC->reason, { "
						  "1, \"NO_SOCKET\" }, { 2, \"TCP_CSUM\" })" });
	change(rec, 100, 1, 0xa0, CLOSE, SYN_SENT);
	change(rec, 110, 2, 0xb0, CLOSE, SYN_SENT);
	HIT(rec, STATE, 115, 3, 0xc0, CLOSE, SYN_SENT, IPPROTO_SCTP, 80);
	HIT(rec, DROP, 120, 9, 0xa0, 2);
	HIT(rec, DROP, 125, 2, 0, 1);
	HIT(rec, RETRANSMIT, 130, 9, 0xa0);
	HIT(rec, RETRANSMIT, 140, 9, 0xa0);
	change(rec, 150, 9, 0xb0, SYN_SENT, CLOSE);
	change(rec, 200, 9, 0xa0, SYN_SENT, ESTABLISHED);
	/* Data is sent again, and then the address is another socket's. */
	HIT(rec, RETRANSMIT, 210, 9, 0xa0);
	change(rec, 300, 1, 0xa0, CLOSE, SYN_SENT);
	change(rec, 307, 9, 0xa0, SYN_SENT, ESTABLISHED);
	const char *path = tc_recorder_finish(rec);

	assert_answer(path, "delay -r tcp --by tid,result,retransmits,drop",
		      "tid result retransmits drop total_ns ; open",
		      "1 connected 2 TCP_CSUM 100, 2 failed 0  40, 1 connected 0  7 ; 0");
	assert_answer(path, "delay -r tcp --by retransmits", "retransmits count", "2 1, 0 2");
	assert_answer_has(path, "delay -r tcp --worst 1 --table tcp-worst", "cause",
			  "retransmitted twice");
	assert_refused(path, "pair -r tcp --by retransmits", "only for the pairs of delay");
}

TEST(what_was_not_recorded_is_not_counted_as_none)
{
	RECORDER(rec, 0);

	tc_recorder_tracepoint(rec, "sock:inet_sock_set_state", SET_STATE);
	change(rec, 100, 1, 0xa0, CLOSE, SYN_SENT);
	change(rec, 200, 9, 0xa0, SYN_SENT, ESTABLISHED);
	const char *path = tc_recorder_finish(rec);

	assert_answer(path, "delay -r tcp", "total_ns", "100");
	assert_refused(path, "delay -r tcp --by retransmits",
		       "if tcp:tcp_retransmit_skb was recorded");
}

TEST_LOOP(a_fault_that_ends_in_a_signal_takes_no_other_end, 2)
{
	static const char *const names[] = { "page-faults", "minor-faults", "major-faults" };
	RECORDER(rec, 0);

	for (size_t i = 0; i < TC_COUNT_OF(names); i++)
		tc_recorder_event(rec,
				  &(struct tc_recorder_event){ names[i], .with = PERF_SAMPLE_ADDR,
							       .frequency_hz = _i ? 4000 : 0 });
	TC_WRITE(rec, 0, .time_ns = 100, .tid = 1, .addr = 0x10);
	TC_WRITE(rec, 0, .time_ns = 200, .tid = 1, .addr = 0x1000);
	TC_WRITE(rec, 0, .time_ns = 201, .tid = 2, .addr = 0x1000);
	TC_WRITE(rec, 1, .time_ns = 204, .tid = 2, .addr = 0x1000);
	TC_WRITE(rec, 2, .time_ns = 290, .tid = 1, .addr = 0x1000);
	const char *path = tc_recorder_finish(rec);

	if (_i)
		assert_refused(path, "delay -r fault", "was thinned");
	else
		assert_answer(path, "delay", "kind total_ns ; replaced", "major 90, minor 3 ; 1");
}
