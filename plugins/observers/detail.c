/* An outlier's events as lines of its story, with what repeats or runs long folded. */
#include "outlier.h"

#define USUAL_FRAMES 24
#define UNFOLDED_EVENTS 40 /* up to this many, only repeats are folded */
#define NEAR_EVENTS 8	   /* shown on either side of the start, the end and the edges */
#define REPEATS_SHOWN 2
#define LONG_GAPS 3 /* the events around these are always shown */
#define TYPES_NAMED 3

/* A first pass over the events, which finds the places that must not be folded. */
struct landmarks {
	uint64_t count, start, end; /* the last two count the events before that end */
	struct gap {
		uint64_t length_ns, after;
	} gaps[LONG_GAPS];
};

struct tally {
	const struct tc_event_type *type;
	int64_t count;
};

struct story_writer {
	char **story;
	struct tc_pool *pool;
	const struct outlier *outlier;
	size_t frames; /* of each stack */
	int64_t folded;
	char *first_folded; /* its line, which takes no more room than a fold of one */
	TC_VEC(struct tally) tallies;
};

const char *detail_escape(struct tc_pool *pool, const char *text)
{
	char *copy = tc_format("%s", "");

	for (const char *next; (next = strchr(text, '\n')); text = next + 1)
		tc_append(&copy, "%.*s\\n", (int)(next - text), text);
	text = tc_pool_format(pool, "%s%s", copy, text);
	free(copy);
	return text;
}

static void add_stack(const struct story_writer *listing, const struct tc_stack *stack)
{
	const struct tc_frames frames = tc_stack_frames(stack);

	for (uint32_t i = 0; i < TC_MIN(frames.count, listing->frames); i++)
		tc_append(listing->story, "%s %s", i ? " <" : "",
			  detail_escape(listing->pool, tc_frame(frames, i)));
	if (frames.count > listing->frames)
		tc_append(listing->story, " < %zu more (--depth)", frames.count - listing->frames);
}

static void add_line(char **story, const struct story_writer *listing, struct tc_replay *replay,
		     const struct tc_moment *moment, const char *mark)
{
	const struct tc_event *event = moment->event;
	const int64_t offset_ns = (int64_t)(event->time_ns - listing->outlier->start.time_ns);
	const char *colon = strchr(moment->type->name, ':');
	struct tc_pool *pool = listing->pool;

	tc_append(story, "\n %-5s %9s  ", mark,
		  tc_pool_format(pool, "%s%s", offset_ns < 0 ? "" : "+",
				 human_time(pool, offset_ns)));
	if (event->cpu >= 0)
		tc_append(story, "[%d] ", event->cpu);
	tc_append(story, "%s/%d %s: %s", detail_escape(pool, moment->comm), event->tid,
		  detail_escape(pool, colon ? colon + 1 : moment->type->name),
		  detail_escape(pool, tc_replay_describe(replay)));
}

static void add_end(const struct story_writer *listing, const struct outlier_end *end,
		    const char *mark)
{
	const struct tc_moment *moment = outlier_moment(end);

	if (!moment)
		return;
	add_line(listing->story, listing, end->replay, moment, mark);
	if (tc_stack_frames(moment->stack).count) {
		tc_append(listing->story, "\n %15s ", "at");
		add_stack(listing, moment->stack);
	}
}

static void fold(struct story_writer *listing, const struct tc_moment *moment)
{
	if (!listing->folded++)
		add_line(&listing->first_folded, listing, listing->outlier->detail, moment, "");
	tc_vec_for(tally, &listing->tallies) {
		if (tally->type == moment->type) {
			tally->count++;
			return;
		}
	}
	tc_vec_push(&listing->tallies, (struct tally){ moment->type, 1 });
}

static int compare_tallies(const void *left, const void *right)
{
	const struct tally *a = left, *b = right;

	return a->count != b->count ? TC_COMPARE(b->count, a->count)
				    : TC_COMPARE(a->type->index, b->type->index);
}

static void close_fold(struct story_writer *listing)
{
	if (listing->folded == 1) {
		tc_append(listing->story, "%s", listing->first_folded);
	} else if (listing->folded) {
		tc_append(listing->story, "\n %15s  %s more:", "...",
			  human_count(listing->pool, listing->folded));
		tc_vec_sort(&listing->tallies, compare_tallies);
		for (size_t i = 0; i < TC_MIN(listing->tallies.count, TYPES_NAMED); i++)
			tc_append(listing->story, "%s %s %s", i ? "," : "",
				  human_count(listing->pool, listing->tallies.at[i].count),
				  detail_escape(listing->pool, listing->tallies.at[i].type->name));
		if (listing->tallies.count > TYPES_NAMED)
			tc_append(listing->story, " and others");
	}
	free(listing->first_folded);
	listing->first_folded = NULL;
	listing->folded = 0;
	listing->tallies.count = 0;
}

static void note_gap(struct landmarks *marks, struct gap gap)
{
	struct gap *shortest = marks->gaps;

	for (size_t i = 1; i < LONG_GAPS; i++)
		if (marks->gaps[i].length_ns < shortest->length_ns)
			shortest = &marks->gaps[i];
	if (gap.length_ns > shortest->length_ns)
		*shortest = gap;
}

static struct landmarks survey(const struct outlier *outlier)
{
	const uint64_t long_ns = (uint64_t)outlier_elapsed_ns(outlier) / 10;
	struct landmarks marks = { 0 };
	uint64_t last_ns = 0;

	for (const struct tc_moment *moment; (moment = tc_replay_next(outlier->detail));
	     marks.count++) {
		const struct tc_event *event = moment->event;

		marks.start += outlier_order(event, &outlier->start) < 0;
		marks.end += outlier_order(event, &outlier->end) < 0;
		if (marks.count && event->time_ns - last_ns > long_ns)
			note_gap(&marks, (struct gap){ event->time_ns - last_ns, marks.count - 1 });
		last_ns = event->time_ns;
	}
	tc_replay_reset(outlier->detail);
	return marks;
}

static bool is_near(uint64_t index, uint64_t other)
{
	return index + NEAR_EVENTS >= other && index < other + NEAR_EVENTS;
}

static bool is_shown(const struct landmarks *marks, uint64_t index, uint64_t repeats)
{
	for (size_t i = 0; i < LONG_GAPS; i++)
		if (marks->gaps[i].length_ns && index - marks->gaps[i].after <= 1)
			return true;
	return repeats <= REPEATS_SHOWN &&
	       (marks->count <= UNFOLDED_EVENTS || is_near(index, 0) ||
		is_near(index, marks->start) || is_near(index, marks->end) ||
		is_near(index, marks->count));
}

/* Lists the events from `index` up to `limit`, but for the two ends, which come with stacks. */
static void add_stretch(struct story_writer *listing, const struct landmarks *marks, uint64_t index,
			uint64_t limit)
{
	const struct outlier *outlier = listing->outlier;
	uint64_t earlier[2] = { UINT64_MAX, UINT64_MAX }, repeats = 0;

	for (const struct tc_moment *moment;
	     index < limit && (moment = tc_replay_next(outlier->detail)); index++) {
		const struct tc_event *event = moment->event;
		const uint64_t sort = (uint64_t)event->type_index << 32 | (uint32_t)event->tid;

		if (!outlier_order(event, &outlier->start) || !outlier_order(event, &outlier->end))
			continue;
		/* Looking two back also finds entries and exits that take turns. */
		repeats = sort == earlier[index % 2] ? repeats + 1 : 0;
		earlier[index % 2] = sort;
		if (!is_shown(marks, index, repeats)) {
			fold(listing, moment);
			continue;
		}
		close_fold(listing);
		add_line(listing->story, listing, listing->outlier->detail, moment, "");
	}
	close_fold(listing);
}

void detail_add_events(char **story, struct tc_pool *pool, const struct outlier *outlier,
		       const struct tc_stack *blocked, size_t frames)
{
	const struct landmarks marks = outlier->detail ? survey(outlier) : (struct landmarks){ 0 };
	struct story_writer listing = { story, pool, outlier, frames ? frames : USUAL_FRAMES };

	add_stretch(&listing, &marks, 0, marks.start);
	add_end(&listing, &outlier->start, "start");
	add_stretch(&listing, &marks, marks.start, marks.end);
	if (tc_stack_frames(blocked).count) {
		tc_append(story, "\n %15s ", "blocked at");
		add_stack(&listing, blocked);
	}
	add_end(&listing, &outlier->end, "end");
	add_stretch(&listing, &marks, marks.end, marks.count);
	free(listing.tallies.at);
}
