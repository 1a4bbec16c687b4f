/* Reading the fields of an event's payload. */
#include <tracecat/event.h>

const struct tc_field *tc_type_field(const struct tc_event_type *type, const char *name)
{
	for (uint32_t i = 0; i < type->field_count; i++)
		if (strcmp(type->fields[i].name, name) == 0)
			return &type->fields[i];
	return NULL;
}

const unsigned char *tc_field_bytes(const struct tc_field *field, const struct tc_event *event,
				    uint32_t *size_bytes)
{
	uint64_t offset = field->offset;
	uint32_t size = field->size_bytes;

	if (field->place == TC_PLACE_TAIL) {
		size = event->payload_bytes - TC_MIN(field->offset, event->payload_bytes);
	} else if (field->place != TC_PLACE_FIXED) {
		uint32_t location;

		memcpy(&location, event->payload + offset, sizeof location);
		offset = (field->place == TC_PLACE_REL_LOC ? offset + sizeof location : 0) +
			 (location & 0xffff);
		size = location >> 16;
	}
	const bool inside = offset + size <= event->payload_bytes;

	*size_bytes = inside ? size : 0;
	return event->payload + (inside ? offset : 0);
}

#define LOAD(bits, bytes, is_signed)                                                               \
	__extension__({                                                                            \
		uint##bits##_t word;                                                               \
		memcpy(&word, bytes, sizeof word);                                                 \
		(is_signed) ? (int64_t)(int##bits##_t)word : (int64_t)word;                        \
	})

int64_t tc_field_number(const struct tc_field *field, const struct tc_event *event,
			uint64_t element)
{
	const unsigned char *bytes = event->payload + field->offset;
	uint32_t width = field->size_bytes;

	if (field->layout == TC_FIELD_ARRAY || field->layout == TC_FIELD_CHARS) {
		uint32_t size_bytes;

		bytes = tc_field_bytes(field, event, &size_bytes);
		width = TC_MAX(field->element_bytes, 1);
		if (element >= size_bytes || (element + 1) * width > size_bytes)
			return 0;
		bytes += element * width;
	}
	switch (width) {
	case 8:
		return LOAD(64, bytes, true);
	case 4:
		return LOAD(32, bytes, field->is_signed);
	case 2:
		return LOAD(16, bytes, field->is_signed);
	default:
		return LOAD(8, bytes, field->is_signed);
	}
}
