#include "perfdata/format/file.h"

#include "base/number.h"
#include "perfdata/format/bounds.h"
#include "perfdata/format/packer.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

/* After Ctrl-C, perf still has its buffers to flush. */
#define DRAIN_MS 2000
#define PIPE_BUFFER_BYTES (1 << 20)
#define SNIFF_BYTES 512

void tc_progress_begin(struct tc_progress *progress, const char *stage, uint64_t total_bytes)
{
	if (!progress)
		return;
	progress->done_bytes = 0;
	progress->total_bytes = total_bytes;
	progress->stage = stage;
}

void tc_progress_add(struct tc_progress *progress, uint64_t done_bytes)
{
	if (progress)
		atomic_fetch_add_explicit(&progress->done_bytes, done_bytes, memory_order_relaxed);
}

static bool starts_with(const unsigned char *start, size_t size_bytes, const char *magic)
{
	return size_bytes >= strlen(magic) && memcmp(start, magic, strlen(magic)) == 0;
}

bool tc_has_perf_magic(const unsigned char *start, size_t size_bytes)
{
	return starts_with(start, size_bytes, "PERFILE2") ||
	       starts_with(start, size_bytes, "2ELIFREP") ||
	       starts_with(start, size_bytes, "PERFFILE");
}

static const char *wrapper_of(const unsigned char *start, size_t size_bytes)
{
	if (starts_with(start, size_bytes, "\x1f\x8b"))
		return "gzip";
	/* pzstd starts with a skippable frame. */
	if (starts_with(start, size_bytes, "\x28\xb5\x2f\xfd") ||
	    starts_with(start, size_bytes, "\x50\x2a\x4d\x18"))
		return "zstd";
	return NULL;
}

static bool is_text(const unsigned char *start, size_t size_bytes)
{
	for (size_t i = 0; i < size_bytes; i++)
		if (start[i] < '\t' || (start[i] > '\r' && start[i] < '\033'))
			return false;
	return true;
}

static bool mentions(const unsigned char *start, size_t size_bytes, const char *text)
{
	return memmem(start, size_bytes, text, strlen(text));
}

/* By its keys, which stay when jq or an editor lays it out anew. */
static bool is_saved_result(const unsigned char *start, size_t size_bytes)
{
	return mentions(start, size_bytes, "\"format\":") &&
	       mentions(start, size_bytes, "\"command\":");
}

struct tc_error *tc_fail_foreign(const unsigned char *start, size_t size_bytes)
{
	static const struct {
		size_t offset;
		const char *magic, *what;
	} kinds[] = {
		{ 0, "\027\010Dtracing",
		  "a trace.dat file from trace-cmd; `trace-cmd report` reads it" },
		{ 0, "\177ELF", "an ELF program or library" },
		{ 0, "\3757zXZ", "compressed with xz; unpack it with `xz -d`" },
		{ 0, "BZh", "compressed with bzip2; unpack it with `bzip2 -d`" },
		{ 0, "\x04\x22\x4d\x18", "compressed with lz4; unpack it with `lz4 -d`" },
		{ 0, "PK\003\004", "a zip archive; unpack it with `unzip`" },
		{ 257, "ustar", "a tar archive; unpack it with `tar xf`" },
		{ 0, "version https://git-lfs",
		  "a Git LFS pointer; fetch the file with `git lfs pull`" },
		{ 0, "# tracer:", "text from ftrace" },
	};

	if (!size_bytes)
		return tc_fail("the file is empty");
	for (size_t i = 0; i < TC_COUNT_OF(kinds); i++)
		if (size_bytes > kinds[i].offset &&
		    starts_with(start + kinds[i].offset, size_bytes - kinds[i].offset,
				kinds[i].magic))
			return tc_fail("not a perf.data recording: it is %s", kinds[i].what);
	if (is_saved_result(start, size_bytes))
		return tc_fail("not a perf.data recording: it is a result saved with --json; "
			       "`tracecat merge` shows it, and `tracecat diff` compares it");
	if (is_text(start, size_bytes))
		return tc_fail("not a perf.data recording: it is text, as from `perf script` or "
			       "`perf report`; give the file that `perf record` wrote");
	return tc_fail("not a perf.data recording: it does not start with PERFILE2");
}

struct tc_error *tc_file_read(const struct tc_file *file, uint64_t offset, void *bytes,
			      size_t size_bytes)
{
	if (file->blocks)
		return tc_blocks_read(file->blocks, offset, bytes, size_bytes);
	for (size_t done = 0; done < size_bytes;) {
		const ssize_t got = pread(file->fd, (char *)bytes + done, size_bytes - done,
					  (off_t)(offset + done));

		if (got == 0)
			return tc_fail("the file shrank while it was being read");
		if (got < 0 && errno != EINTR)
			return tc_fail("cannot read at 0x%" PRIx64 ": %m", offset + done);
		done += TC_MAX(got, 0);
	}
	return NULL;
}

struct tc_error *tc_bytes_load(struct tc_bytes *bytes, const struct tc_file *file, uint64_t offset,
			       uint64_t size_bytes)
{
	if (!tc_file_holds(file, offset, size_bytes))
		return tc_fail("the section at 0x%" PRIx64 " runs past the end of the file, "
			       "which is truncated or damaged",
			       offset);
	if (size_bytes > TC_MAX_SECTION_BYTES)
		return tc_fail("the section at 0x%" PRIx64
			       " is larger than %u MiB, which is the limit",
			       offset, TC_MAX_SECTION_BYTES >> 20);
	tc_vec_reserve(bytes, size_bytes);
	bytes->count = size_bytes;
	return tc_file_read(file, offset, bytes->at, size_bytes);
}

void tc_bytes_append(struct tc_bytes *bytes, struct tc_cursor more)
{
	tc_vec_reserve(bytes, bytes->count + tc_cursor_left(&more));
	memcpy(bytes->at + bytes->count, more.at, tc_cursor_left(&more));
	bytes->count += tc_cursor_left(&more);
}

const char *tc_spool_directory(void)
{
	const char *chosen = getenv("TMPDIR");

	return chosen && *chosen ? chosen : "/var/tmp";
}

static struct tc_error *fail_spool(void)
{
	const char *cause = strerror(errno);

	return tc_fail("cannot write a temporary copy in %s: %s\n"
		       "Set TMPDIR to a directory with room for a few times the input.",
		       tc_spool_directory(), cause);
}

struct tc_error *tc_spool_create(struct tc_file *spool)
{
	TC_FREED char *path = tc_format("%s/tracecat-XXXXXX", tc_spool_directory());

	*spool = (struct tc_file){ .fd = mkostemp(path, O_CLOEXEC) };
	return spool->fd < 0 || unlink(path) ? fail_spool() : NULL;
}

struct tc_error *tc_spool_append(struct tc_file *spool, const void *bytes, size_t size_bytes)
{
	for (size_t done = 0; done < size_bytes;) {
		const ssize_t put = write(spool->fd, (const char *)bytes + done, size_bytes - done);

		if (put < 0 && errno != EINTR)
			return fail_spool();
		done += TC_MAX(put, 0);
	}
	spool->size_bytes += size_bytes;
	return NULL;
}

struct tc_error *tc_check_expansion(uint64_t packed_bytes, uint64_t unpacked_bytes)
{
	if (unpacked_bytes <= TC_FREE_EXPANSION_BYTES + packed_bytes * TC_MAX_EXPANSION)
		return NULL;
	return tc_fail("the compressed data expands more than %u times, which is the limit",
		       TC_MAX_EXPANSION);
}

void tc_file_close(struct tc_file *file)
{
	tc_blocks_destroy(TC_TAKE(file->blocks));
	tc_close(&file->fd);
	file->fd = -1;
}

/* The first bytes of a stream, by which a foreign one is refused before all of it is copied. */
struct start {
	unsigned char bytes[SNIFF_BYTES];
	size_t size_bytes;
};

static struct tc_error *check_start(const struct start *start)
{
	if (wrapper_of(start->bytes, start->size_bytes) ||
	    tc_has_perf_magic(start->bytes, start->size_bytes))
		return NULL;
	return tc_fail_foreign(start->bytes, start->size_bytes);
}

static struct tc_error *sniff(struct start *start, const void *bytes, size_t size_bytes)
{
	const size_t added_bytes = TC_MIN(size_bytes, SNIFF_BYTES - start->size_bytes);

	memcpy(start->bytes + start->size_bytes, bytes, added_bytes);
	start->size_bytes += added_bytes;
	return added_bytes && start->size_bytes == SNIFF_BYTES ? check_start(start) : NULL;
}

static int64_t now_ms(void)
{
	return (int64_t)(tc_clock_ns(CLOCK_MONOTONIC) / 1000000);
}

static struct tc_error *copy_stream(struct tc_file *stream, struct tc_file *spool,
				    const struct tc_trace_options *options)
{
	TC_FREED unsigned char *chunk = tc_resize(NULL, TC_CHUNK_BYTES, 1);
	struct pollfd watched[] = { { stream->fd, POLLIN }, { options->stop_fd, POLLIN } };
	struct start start = { 0 };
	int64_t deadline_ms = 0;

	/* A roomy pipe keeps perf from losing events while the disk is slow. */
	fcntl(stream->fd, F_SETPIPE_SZ, PIPE_BUFFER_BYTES);
	tc_progress_begin(options->progress, "receiving", 0);
	for (;;) {
		const int64_t left_ms = deadline_ms ? deadline_ms - now_ms() : -1;

		if (deadline_ms && left_ms <= 0) {
			stream->cut_short = true;
			return NULL;
		}
		if (poll(watched, TC_COUNT_OF(watched), (int)left_ms) <= 0)
			continue;
		if (watched[1].revents) {
			watched[1].fd = -1;
			deadline_ms = now_ms() + DRAIN_MS;
		}
		if (!watched[0].revents)
			continue;
		const ssize_t got = read(stream->fd, chunk, TC_CHUNK_BYTES);

		if (got == 0)
			return NULL;
		if (got < 0 && errno != EINTR && errno != EAGAIN)
			return tc_fail("cannot read: %m");
		TC_TRY(sniff(&start, chunk, TC_MAX(got, 0)));
		TC_TRY(tc_spool_append(spool, chunk, TC_MAX(got, 0)));
		tc_progress_add(options->progress, TC_MAX(got, 0));
	}
}

/* As it comes, since packing it could hold up perf. */
static struct tc_error *receive(struct tc_file *stream, const struct tc_trace_options *options)
{
	TC_DEFER(tc_file_close) struct tc_file spool = { .fd = -1 };

	TC_TRY(tc_spool_create(&spool));
	TC_TRY(copy_stream(stream, &spool, options));
	close(stream->fd);
	stream->fd = spool.fd;
	stream->size_bytes = spool.size_bytes;
	spool.fd = -1;
	return NULL;
}

struct inflater {
	ZSTD_DCtx *zstd; /* NULL for gzip */
	z_stream gzip;
	bool at_end; /* of a frame or a member */
};

static void inflater_deinit(struct inflater *inflater)
{
	ZSTD_freeDCtx(inflater->zstd);
	inflateEnd(&inflater->gzip);
}

/* Returns the library's complaint, or NULL. */
static const char *inflate_some(struct inflater *inflater, ZSTD_inBuffer *in, ZSTD_outBuffer *out)
{
	z_stream *gzip = &inflater->gzip;

	if (inflater->zstd) {
		const size_t wanted = ZSTD_decompressStream(inflater->zstd, out, in);

		inflater->at_end = wanted == 0;
		return ZSTD_isError(wanted) ? ZSTD_getErrorName(wanted) : NULL;
	}
	if (inflater->at_end)
		inflateReset(gzip);
	gzip->next_in = (unsigned char *)in->src + in->pos;
	gzip->avail_in = in->size - in->pos;
	gzip->next_out = (unsigned char *)out->dst + out->pos;
	gzip->avail_out = out->size - out->pos;
	const int status = inflate(gzip, Z_NO_FLUSH);

	in->pos = in->size - gzip->avail_in;
	out->pos = out->size - gzip->avail_out;
	inflater->at_end = status == Z_STREAM_END;
	if (status == Z_OK || status == Z_STREAM_END || status == Z_BUF_ERROR)
		return NULL;
	return gzip->msg ? gzip->msg : zError(status);
}

static struct tc_error *unwrap(struct tc_file *packed, const struct tc_trace_options *options)
{
	TC_FREED unsigned char *chunk = tc_resize(NULL, TC_CHUNK_BYTES, 1);
	TC_DEFER(inflater_deinit) struct inflater inflater = { 0 };
	TC_AUTO(tc_packer) struct tc_packer *packer = NULL;
	const int gzip_window_bits = 16 + MAX_WBITS;
	struct start start = { 0 };

	TC_TRY(tc_packer_create(&packer));
	if (strcmp(packed->wrapper, "zstd") == 0
		    ? !(inflater.zstd = ZSTD_createDCtx())
		    : inflateInit2(&inflater.gzip, gzip_window_bits) != Z_OK)
		tc_out_of_memory();
	tc_progress_begin(options->progress, "unpacking", packed->size_bytes);
	ZSTD_outBuffer out = { tc_packer_buffer(packer), TC_PACKER_BUFFER_BYTES };

	for (uint64_t offset = 0; offset < packed->size_bytes; offset += TC_CHUNK_BYTES) {
		ZSTD_inBuffer in = { chunk, TC_MIN(packed->size_bytes - offset, TC_CHUNK_BYTES) };

		TC_TRY(tc_file_read(packed, offset, chunk, in.size));
		while (in.pos < in.size || (out.pos == out.size && !inflater.at_end)) {
			if (out.pos == out.size) {
				TC_TRY(tc_packer_take(packer, out.pos, 0, offset + in.pos));
				out = (ZSTD_outBuffer){ tc_packer_buffer(packer), out.size };
			}
			const size_t before = out.pos;
			const char *complaint = inflate_some(&inflater, &in, &out);

			if (complaint)
				return tc_fail("%s data near 0x%" PRIx64 " cannot be unpacked: %s",
					       packed->wrapper, offset + in.pos, complaint);
			TC_TRY(sniff(&start, (char *)out.dst + before, out.pos - before));
		}
		tc_progress_add(options->progress, in.size);
	}
	TC_TRY(tc_packer_take(packer, out.pos, 0, packed->size_bytes));
	packed->cut_short |= !inflater.at_end;
	return tc_packer_finish(packer, packed);
}

void tc_allow_many_files(void)
{
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
}

static struct tc_error *open_path(struct tc_file *file, const char *path, int flags, bool *seekable)
{
	struct stat status;

	*file = (struct tc_file){ .fd = strcmp(path, "-") == 0
						? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
						: open(path, O_RDONLY | O_CLOEXEC | flags) };
	if (file->fd < 0 && errno == EACCES)
		return tc_fail("cannot open: %m\n"
			       "A recording made with sudo belongs to root. "
			       "Make it yours with `sudo chown -R \"$USER\"` and its path.");
	if (file->fd < 0 || fstat(file->fd, &status))
		return tc_fail("cannot open: %m");
	*seekable = S_ISREG(status.st_mode);
	file->size_bytes = *seekable ? status.st_size : 0;
	file->device = status.st_dev;
	file->inode = status.st_ino;
	return NULL;
}

struct tc_error *tc_file_open_plain(struct tc_file *file, const char *path)
{
	bool seekable = false;

	TC_TRY(open_path(file, path, O_NONBLOCK, &seekable));
	return seekable ? NULL : tc_fail("not a regular file");
}

struct tc_error *tc_file_open(struct tc_file *file, const char *path,
			      const struct tc_trace_options *options)
{
	bool seekable = false;

	TC_TRY(open_path(file, path, 0, &seekable));
	if (isatty(file->fd))
		return tc_fail(
			"this is a terminal; pipe `perf record -o -` into it, or name a file");
	if (!seekable)
		TC_TRY(receive(file, options));
	struct start start = { .size_bytes = TC_MIN(file->size_bytes, SNIFF_BYTES) };

	TC_TRY(tc_file_read(file, 0, start.bytes, start.size_bytes));
	TC_TRY(check_start(&start));
	file->wrapper = wrapper_of(start.bytes, start.size_bytes);
	return file->wrapper ? unwrap(file, options) : NULL;
}
