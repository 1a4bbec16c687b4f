/* One case as a lane for each thread. Widths are percentages, so text keeps its size anywhere. */
#include "render/evidence.h"
#include "render/markup.h"
#include "render/plot.h"
#include "table/words.h"

#include <math.h>

#define MOST_LANES 12
/* More than report makes, so only a saved result can be cut. */
#define MOST_SPANS 1000
#define AXIS_PX 22
#define LANE_PX 44
#define BAR_PX 22
#define MOST_TICKS 5
/* A narrower bar has no room for a word; the second is for a phone. */
#define LABELLED_PERCENT 6
#define WIDE_PERCENT 20
/* A thread that held a CPU for less gets no lane for that. */
#define HOLDER_PERCENT 1

struct span {
	double from, to; /* in percent */
	int64_t begin_ns, length_ns, spent_ns, tid, other_tid;
	const char *comm, *cause, *place, *other;
	bool is_handed_on, is_woken, is_summed;
};

struct thread_lane {
	int64_t tid;
	const char *comm;
	double width; /* of all its bars */
	size_t order;
};

struct picture {
	struct tc_writer *out;
	struct tc_pool *pool;
	int64_t begin_ns, length_ns;
	TC_VEC(struct span) spans;
	TC_VEC(struct thread_lane) lanes;
	size_t other_lanes; /* that share one, below those */
};

static int64_t time_in(const struct tc_evidence_rows *path, size_t row, const char *column)
{
	return TC_MAX(tc_evidence_number(path, row, column), 0);
}

static void read_spans(struct picture *picture, const struct tc_evidence_rows *path)
{
	int64_t end_ns = 0;

	picture->begin_ns = INT64_MAX;
	for (size_t i = 0; i < path->count; i++) {
		picture->begin_ns = TC_MIN(picture->begin_ns, time_in(path, i, "begin_ns"));
		end_ns = TC_MAX(end_ns, time_in(path, i, "end_ns"));
	}
	picture->length_ns = TC_MAX(end_ns - picture->begin_ns, 1);
	for (size_t i = 0; i < TC_MIN(path->count, MOST_SPANS); i++) {
		const int64_t from_ns = time_in(path, i, "begin_ns") - picture->begin_ns;
		const int64_t to_ns = time_in(path, i, "end_ns") - picture->begin_ns;

		if (to_ns <= from_ns)
			continue;
		tc_vec_push(&picture->spans,
			    (struct span){
				    100 * (double)from_ns / (double)picture->length_ns,
				    100 * (double)to_ns / (double)picture->length_ns,
				    from_ns,
				    to_ns - from_ns,
				    time_in(path, i, "spent_ns"),
				    tc_evidence_number(path, i, "tid"),
				    tc_evidence_number(path, i, "other_tid"),
				    tc_evidence_text(path, i, "comm"),
				    tc_evidence_text(path, i, "cause"),
				    tc_evidence_text(path, i, "place"),
				    tc_evidence_text(path, i, "other"),
				    tc_evidence_number(path, i, "handed_on"),
				    tc_evidence_number(path, i, "woken"),
				    tc_evidence_number(path, i, "summed"),
			    });
	}
}

/* The number of lanes if it has none of its own. */
static size_t lane_of(const struct picture *picture, int64_t tid)
{
	size_t index = 0;

	while (index < picture->lanes.count && picture->lanes.at[index].tid != tid)
		index++;
	return index;
}

static bool has_lane(const struct picture *picture, int64_t tid)
{
	return lane_of(picture, tid) < picture->lanes.count;
}

static void note_bar(struct picture *picture, int64_t tid, const char *comm, double width)
{
	const size_t index = lane_of(picture, tid);

	if (index == picture->lanes.count)
		tc_vec_push(&picture->lanes, (struct thread_lane){ tid, comm, .order = index });
	picture->lanes.at[index].width += width;
}

static int by_width(const void *left, const void *right)
{
	const struct thread_lane *a = left, *b = right;

	return a->width != b->width ? TC_COMPARE(b->width, a->width)
				    : TC_COMPARE(a->order, b->order);
}

static int by_order(const void *left, const void *right)
{
	return TC_COMPARE(((const struct thread_lane *)left)->order,
			  ((const struct thread_lane *)right)->order);
}

static bool has_holder(const struct span *span)
{
	return span->other_tid && !span->is_handed_on;
}

/* Keeps the widest, in their order. */
static void cut_lanes(struct picture *picture, size_t most)
{
	tc_vec_sort(&picture->lanes, by_width);
	picture->lanes.count = most;
	tc_vec_sort(&picture->lanes, by_order);
}

/* The victim, its wakers as they come, and then if there is room those that only held a CPU. */
static void choose_lanes(struct picture *picture)
{
	tc_vec_for(span, &picture->spans)
		note_bar(picture, span->tid, span->comm,
			 picture->lanes.count ? span->to - span->from : INFINITY);
	if (picture->lanes.count > MOST_LANES) {
		picture->other_lanes = picture->lanes.count - (MOST_LANES - 1);
		cut_lanes(picture, MOST_LANES - 1);
		return;
	}
	size_t wanted = 0;

	tc_vec_for(lane, &picture->lanes)
		lane->width = INFINITY;
	tc_vec_for(span, &picture->spans)
		if (has_holder(span))
			note_bar(picture, span->other_tid, span->other, span->to - span->from);
	tc_vec_for(lane, &picture->lanes)
		wanted += lane->width >= HOLDER_PERCENT;
	cut_lanes(picture, TC_MIN(wanted, MOST_LANES));
}

static size_t top_of(size_t lane)
{
	return AXIS_PX + (lane + 1) * LANE_PX - BAR_PX;
}

static const char *duration(const struct picture *picture, int64_t duration_ns)
{
	return tc_words_number(picture->pool, TC_KIND_DURATION, duration_ns);
}

static void write_axis(const struct picture *picture, size_t height_px)
{
	const double length_ns = (double)picture->length_ns;
	const double step_ns = tc_round_step(TC_KIND_DURATION, length_ns / MOST_TICKS);

	for (int i = 0; i * step_ns < length_ns; i++) {
		const double x = 100 * i * step_ns / length_ns;

		tc_write_format(picture->out,
				"<line class=\"rule\" x1=\"%.3f%%\" x2=\"%.3f%%\" y2=\"%zu\"/>"
				"<text class=\"offset\" x=\"%.3f%%\" y=\"12\" %s>",
				x, x, height_px, x,
				x > 90 ? "dx=\"-3\" text-anchor=\"end\"" : "dx=\"3\"");
		tc_write_markup(
			picture->out, "{}</text>\n",
			tc_words_round(picture->pool, TC_KIND_DURATION, (int64_t)(i * step_ns)));
	}
}

static const char *tell(const struct picture *picture, const struct span *span)
{
	const char *in = *span->place ? " in " : "";

	if (span->is_handed_on)
		return tc_pool_format(picture->pool, "waiting for %s%s%s",
				      *span->other ? span->other : "a thread", in, span->place);
	return tc_pool_format(picture->pool, "%s%s%s%s%s%s", span->cause, in, span->place,
			      !*span->other			     ? ""
			      : strcmp(span->cause, "runnable") == 0 ? " (behind "
								     : " (",
			      span->other, *span->other ? ")" : "");
}

struct bar {
	const char *kind, *who, *what;
	int64_t tid;
	double above, share; /* of the lane's height */
};

static void write_bar(const struct picture *picture, const struct span *span, struct bar bar)
{
	struct tc_writer *out = picture->out;

	tc_write_markup(out, "<svg class=\"{}\" data-cause=\"{}\" ", bar.kind, span->cause);
	tc_write_format(out, "x=\"%.3f%%\" width=\"%.3f%%\" y=\"%.2f\" height=\"%.2f\">",
			span->from, span->to - span->from,
			(double)top_of(lane_of(picture, bar.tid)) + bar.above * BAR_PX,
			bar.share * BAR_PX);
	tc_write_markup(out, "<title>{}: {}\n{}{}{}, from {} on</title>", bar.who, bar.what,
			duration(picture, span->spent_ns),
			span->is_summed ? " in all, within " : "",
			span->is_summed ? duration(picture, span->length_ns) : "",
			duration(picture, span->begin_ns));
	tc_write(out, "<rect width=\"100%\" height=\"100%\"/>");
	if (span->to - span->from >= LABELLED_PERCENT && !span->is_summed)
		tc_write_markup(out, "<text class=\"{}\" x=\"4\" y=\"15\">{}</text>",
				span->to - span->from < WIDE_PERCENT ? "tight" : "roomy", bar.what);
	tc_write(out, "</svg>\n");
}

/* The parts of a sum lie one above the other, since their order is not known. */
static void write_bars(const struct picture *picture)
{
	double above = 0;

	tc_vec_for(span, &picture->spans) {
		const double share = (double)span->spent_ns / (double)span->length_ns;

		if (span == picture->spans.at || !span[-1].is_summed ||
		    span[-1].begin_ns != span->begin_ns)
			above = 0;
		write_bar(picture, span,
			  (struct bar){ span->is_handed_on ? "waits"
					: span->is_summed  ? "sum"
							   : "cause",
					span->comm, tell(picture, span), span->tid, above, share });
		above += share;
		if (has_holder(span) && has_lane(picture, span->other_tid))
			write_bar(picture, span,
				  (struct bar){ "holds", span->other, "holding the CPU",
						span->other_tid, 0, 1 });
	}
}

static void write_wakeup(const struct picture *picture, const struct span *sleep)
{
	const size_t from = lane_of(picture, sleep->other_tid), to = lane_of(picture, sleep->tid);
	const bool rises = to < from;

	if (from == to || (from == picture->lanes.count && !picture->other_lanes))
		return;
	tc_write_format(picture->out, "<svg class=\"wakeup\" x=\"%.3f%%\">", sleep->to);
	tc_write_markup(picture->out, "<title>{} wakes {}</title>", sleep->other, sleep->comm);
	tc_write_format(picture->out, "<path d=\"M0 %zuV%zul-3 %dh6l-3 %d\"/></svg>\n",
			top_of(from) + BAR_PX / 2, top_of(to) + (rises ? BAR_PX : 0),
			rises ? 7 : -7, rises ? -7 : 7);
}

static void write_name(const struct picture *picture, size_t lane, const char *name)
{
	tc_write_format(picture->out, "<text class=\"thread\" y=\"%zu\">", top_of(lane) - 5);
	tc_write_markup(picture->out, "{}</text>\n", name);
}

static void write_caption(const struct picture *picture)
{
	tc_write_markup(picture->out,
			"<p class=\"aside\">Time runs from the start of the case, at {}.",
			tc_words_number(picture->pool, TC_KIND_TIME, picture->begin_ns));
	if (picture->lanes.count > 1)
		tc_write(picture->out, " Other threads are drawn only while they held it up.");
	if (tc_vec_any(span, &picture->spans,
		       has_holder(span) && has_lane(picture, span->other_tid)))
		tc_write(picture->out,
			 " A tinted outline is a thread that held the CPU meanwhile.");
	if (tc_vec_any(span, &picture->spans, span->is_woken))
		tc_write(picture->out, " An arrow is a wakeup.");
	if (tc_vec_any(span, &picture->spans, span->is_summed))
		tc_write(picture->out,
			 " Faded bars are sums, of steps too many to draw or too old to have been "
			 "kept: their heights are exact shares, wakers included, in no order.");
	tc_write(picture->out, "</p>\n");
}

void tc_lanes_write(struct tc_writer *out, const struct tc_evidence_rows *path)
{
	struct picture picture = { out, path->table->pool };

	read_spans(&picture, path);
	choose_lanes(&picture);
	const size_t height_px =
		AXIS_PX + (picture.lanes.count + (picture.other_lanes > 0)) * LANE_PX + 4;

	tc_write_markup(out, "<h4>The worst case: {}</h4>\n",
			duration(&picture, picture.length_ns));
	tc_write_format(out, "<svg class=\"lanes\" width=\"100%%\" height=\"%zu\">\n", height_px);
	write_axis(&picture, height_px);
	write_bars(&picture);
	tc_vec_for(span, &picture.spans)
		if (span->is_woken)
			write_wakeup(&picture, span);
	tc_vec_for(lane, &picture.lanes)
		write_name(&picture, (size_t)(lane - picture.lanes.at),
			   lane->tid > 0 ? tc_pool_format(picture.pool, "%s %s", lane->comm,
							  tc_words_number(picture.pool, TC_KIND_INT,
									  lane->tid))
					 : lane->comm);
	if (picture.other_lanes)
		write_name(&picture, picture.lanes.count,
			   tc_words_count(picture.pool, picture.other_lanes, "other thread"));
	tc_write(out, "</svg>\n");
	write_caption(&picture);
	free(picture.spans.at);
	free(picture.lanes.at);
}
