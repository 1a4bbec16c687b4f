#include "render/markup.h"

#define LONGEST_NAME_BYTES 2000

const unsigned char tc_picture_css[] = {
#include "analyzer/render/picture.css.inc"
};

const unsigned char tc_elements_js[] = {
#include "analyzer/render/elements.js.inc"
};

const unsigned char tc_flame_js[] = {
#include "analyzer/render/flame.js.inc"
};

void tc_write_template(struct tc_writer *out, const char *markup, const char *const *texts)
{
	for (const char *hole; (hole = strstr(markup, "{}")); markup = hole + 2) {
		const char *text = *texts++;
		const size_t length = strnlen(text, LONGEST_NAME_BYTES);

		tc_write_bytes(out, markup, (size_t)(hole - markup));
		tc_write_escaped_bytes(out, text, length, TC_ESCAPE_MARKUP);
		if (text[length])
			tc_write(out, "…");
	}
	tc_write(out, markup);
}

void tc_svg_open(struct tc_writer *out, const char *attributes)
{
	tc_write_format(
		out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" %s>\n<style><![CDATA[\n%s]]></style>\n"
		"<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
		attributes, (const char *)tc_picture_css);
}
