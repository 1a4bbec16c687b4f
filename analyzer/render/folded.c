#include "render/stacks.h"

void tc_render_folded(struct tc_writer *out, const struct tc_profile *profile)
{
	TC_DEFER(tc_frame_reader_deinit) struct tc_frame_reader reader;

	tc_frame_reader_init(&reader, profile->table);
	tc_vec_for(row, &profile->table->rows) {
		if (tc_profile_weight(profile, *row) <= 0 || out->failure)
			continue;
		tc_frame_reader_read(&reader, *row);
		tc_vec_for(frame, &reader.frames) {
			if (frame != reader.frames.at)
				tc_write_char(out, ';');
			tc_write_escaped(out, frame->name, TC_ESCAPE_FRAME);
		}
		tc_write_char(out, ' ');
		tc_write_i64(out, tc_profile_weight(profile, *row));
		tc_write_char(out, '\n');
	}
}
