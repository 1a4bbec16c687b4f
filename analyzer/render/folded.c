#include "render/stacks.h"

void tc_render_folded(struct tc_writer *out, const struct tc_profile *profile)
{
	TC_FREED struct tc_row_frames frames = { 0 };

	tc_vec_for(row, &profile->table->rows) {
		if (tc_profile_weight(profile, *row) <= 0 || out->failure)
			continue;
		tc_row_frames_read(&frames, profile->table, *row);
		if (profile->reversed)
			tc_row_frames_reverse(&frames);
		tc_vec_for(frame, &frames) {
			if (frame != frames.at)
				tc_write_char(out, ';');
			tc_write_escaped(out, frame->name, TC_ESCAPE_FRAME);
		}
		tc_write_char(out, ' ');
		tc_write_i64(out, tc_profile_weight(profile, *row));
		tc_write_char(out, '\n');
	}
}
