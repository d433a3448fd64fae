#include "source.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define BLOCK_SIZE (64 << 10)
#define POLL_MS 100
#define MAX_LOADED_SIZE (G_GINT64_CONSTANT(2) << 30)

#define SCHEMES "http,https,ftp,sftp,rtsp,rtsps,rtmp,rtmps,srt,udp,rtp,tcp"
/* What those are built on. Nothing from the network can name a local file. */
#define PROTOCOLS SCHEMES ",tls,crypto,httpproxy"

static int is_interrupted(void *data)
{
    Source *source = data;
    source->has_stalled |= g_get_monotonic_time() > source->deadline;
    return source->has_stalled || g_cancellable_is_cancelled(source->options.cancellable);
}

void source_renew(Source *source)
{
    const int seconds = source->is_leaving ? 1 : source->options.timeout;
    source->deadline = g_get_monotonic_time() + seconds * G_TIME_SPAN_SECOND;
}

gboolean source_was_interrupted(const Source *source, GError **error)
{
    if (g_cancellable_set_error_if_cancelled(source->options.cancellable, error))
        return TRUE;
    if (source->has_stalled)
        g_set_error(error, G_IO_ERROR, G_IO_ERROR_TIMED_OUT, "no progress for %d s",
                    source->options.timeout);
    return source->has_stalled;
}

int source_get_failure(const Source *source)
{
    /* FFmpeg takes the end of a download that has no stated length for a failure. */
    const gboolean is_end =
        source->url && source->io->error == AVERROR(EIO) && avio_size(source->io) < 0;
    return is_end ? 0 : source->io->error;
}

void source_restrict(Source *source, AVFormatContext *format)
{
    if (!source->is_file)
        format->interrupt_callback = (AVIOInterruptCB){is_interrupted, source};
    av_opt_set(format, "protocol_whitelist", source->url ? PROTOCOLS : "none", 0);
}

/* Files and pipes */

static int read_bytes(void *data, guint8 *bytes, int size)
{
    Source *source = data;
    source_renew(source);
    for (gboolean is_ready = source->is_file; !is_ready;) {
        is_ready = poll(&(struct pollfd){source->fd, POLLIN}, 1, POLL_MS) > 0;
        if (is_interrupted(source))
            return AVERROR_EXIT;
    }
    const ssize_t n_read = source->is_file ? pread(source->fd, bytes, size, source->position)
                                           : read(source->fd, bytes, size);
    source->position += MAX(n_read, 0);
    return n_read < 0 ? AVERROR(errno) : n_read == 0 ? AVERROR_EOF : (int)n_read;
}

static int64_t seek_file(void *data, int64_t offset, int whence)
{
    Source *source = data;
    struct stat status;
    if (whence == AVSEEK_SIZE)
        return fstat(source->fd, &status) == 0 ? status.st_size : AVERROR(errno);
    return whence == SEEK_SET && offset >= 0 ? source->position = offset : AVERROR(EINVAL);
}

static void attach(Source *source, int fd)
{
    struct stat status;
    source->fd = fd;
    source->is_file = fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
    source->position = 0;
    source->io = avio_alloc_context(av_malloc(BLOCK_SIZE), BLOCK_SIZE, FALSE, source, read_bytes,
                                    NULL, source->is_file ? seek_file : NULL);
}

static void detach(Source *source)
{
    if (source->fd >= 0) {
        av_freep(&source->io->buffer);
        avio_context_free(&source->io);
        close(source->fd);
    }
    avio_closep(&source->io);
    g_clear_pointer(&source->url, g_free);
}

static gboolean open_descriptor(Source *source, GError **error)
{
    const Input *input = source->input;
    guint64 number = G_MAXINT;
    if (input->uri)
        g_ascii_string_to_unsigned(input->uri + strlen("fd://"), 10, 0, G_MAXINT, &number, NULL);
    const int fd = input->path ? open(input->path, O_RDONLY | O_CLOEXEC)
                               : fcntl((int)number, F_DUPFD_CLOEXEC, 0);
    if (fd >= 0)
        attach(source, fd);
    return ffmpeg_check(fd < 0 ? AVERROR(errno) : 0, "cannot be read", error);
}

/* Servers */

static gboolean open_address(Source *source, GError **error)
{
    const char *uri = source->input->uri, *rest = strchr(uri, ':');
    g_autofree char *written = g_ascii_strdown(uri, rest - uri);
    /* GStreamer's names for RTSP over TCP and UDP. FFmpeg tries both. */
    const char *scheme = av_match_name(written, "rtspt,rtspu") ? "rtsp" : written;
    if (!av_match_name(scheme, SCHEMES)) {
        g_set_error(error, G_IO_ERROR, G_IO_ERROR_NOT_SUPPORTED, "qnet has no reader for %s",
                    scheme);
        return FALSE;
    }
    source->url = g_strdup_printf("%s%.*s", scheme, (int)strcspn(rest, "#"), rest);
    if (input_is_stream(source->input))
        return TRUE;

    g_autoptr(AVDictionary) options = NULL;
    av_dict_set(&options, "protocol_whitelist", PROTOCOLS, 0);
    av_dict_set(&options, "tls_verify", "1", 0);
    const int result = avio_open2(&source->io, source->url, AVIO_FLAG_READ,
                                  &(AVIOInterruptCB){is_interrupted, source}, &options);
    return !source_was_interrupted(source, error) && ffmpeg_check(result, "cannot be read", error);
}

/* Returns how many of the first bytes the buffer holds: `size` or more, if there are as many. A
 * probe leaves there what it read, even from a pipe. */
static guint64 peek(AVIOContext *io, guint64 size)
{
    const AVInputFormat *unused = NULL;
    /* Each probe copies all that came before, so the steps double. */
    const guint rounded =
        1U << g_bit_storage(CLAMP(size, SOURCE_HEAD_SIZE, SOURCE_MAX_PEEKED_SIZE) - 1);
    if ((guint64)(io->buf_end - io->buf_ptr) < MIN(size, rounded))
        av_probe_input_buffer2(io, &unused, "", NULL, rounded - 1, rounded);
    return io->buf_end - io->buf_ptr;
}

static gboolean read_head(Source *source, GError **error)
{
    AVIOContext *io = source->io;
    const guint64 n_held = peek(io, SOURCE_HEAD_SIZE);
    const gsize size = MIN(n_held, SOURCE_HEAD_SIZE);
    if (size > 0)
        memcpy(source->head, io->buf_ptr, size);
    return !source_was_interrupted(source, error) &&
           ffmpeg_check(size ? 0 : (io->error ? io->error : AVERROR_EOF), "cannot be read", error);
}

Source *source_open(const Input *input, const ReaderOptions *options, GError **error)
{
    if (input->error) {
        g_propagate_error(error, g_error_copy(input->error));
        return NULL;
    }
    g_autoptr(Source) source = g_new(Source, 1);
    *source = (Source){input, *options, .fd = -1};
    source->is_series = av_match_ext(input->name, "mjpeg,mjpg");
    source_renew(source);
    const gboolean is_local = input->path || g_str_has_prefix(input->uri, "fd://");
    if (!(is_local ? open_descriptor : open_address)(source, error))
        return NULL;
    return !source->io || read_head(source, error) ? g_steal_pointer(&source) : NULL;
}

Source *source_duplicate(const Source *file)
{
    Source *source = g_memdup2(file, sizeof *file);
    attach(source, fcntl(file->fd, F_DUPFD_CLOEXEC, 0));
    return source;
}

void source_free(Source *source)
{
    detach(source);
    g_free(source);
}

static int copy_bytes(Source *source, int fd)
{
    guint8 block[BLOCK_SIZE];
    for (gint64 total = 0; total < MAX_LOADED_SIZE;) {
        source_renew(source);
        const int size = avio_read_partial(source->io, block, sizeof block);
        if (size < 0)
            return source_get_failure(source);
        if (write(fd, block, size) != size)
            return AVERROR(ENOMEM);
        total += size;
    }
    return AVERROR(EFBIG);
}

gboolean source_load(Source *source, GError **error)
{
    if (source->is_file)
        return TRUE;
    const int fd = memfd_create("qnet", MFD_CLOEXEC);
    if (fd < 0)
        return ffmpeg_check(AVERROR(errno), "cannot be read", error);
    const int result = copy_bytes(source, fd);
    detach(source);
    attach(source, fd);
    return !source_was_interrupted(source, error) && ffmpeg_check(result, "cannot be read", error);
}

gsize source_read_bytes(const Source *source, guint64 offset, guint8 *bytes, gsize size)
{
    if (source->is_file) {
        const ssize_t n_read = pread(source->fd, bytes, size, (off_t)offset);
        return MAX(n_read, 0);
    }
    const guint64 n_held = peek(source->io, offset + size);
    if (offset >= n_held)
        return 0;
    size = MIN(size, n_held - offset);
    memcpy(bytes, source->io->buf_ptr + offset, size);
    return size;
}

guint64 source_read_number(const Source *source, guint64 offset, int size, int order)
{
    guint8 bytes[sizeof(guint64)] = {0};
    guint64 number = 0;
    source_read_bytes(source, offset, bytes, size);
    for (int i = 0; i < size; i++)
        number = number << 8 | bytes[order == G_BIG_ENDIAN ? i : size - 1 - i];
    return number;
}

gboolean source_check_size(gint64 width, gint64 height, gboolean is_video, GError **error)
{
    if (is_video ? MAX(width, height) <= QNET_MAX_FRAME_SIDE
                 : (double)width * height <= SOURCE_MAX_PIXELS)
        return TRUE;
    g_set_error(error, QNET_ERROR, QNET_ERROR_LIMIT,
                "%" G_GINT64_FORMAT "x%" G_GINT64_FORMAT " is past the limit of %d %s", width,
                height, is_video ? QNET_MAX_FRAME_SIDE : SOURCE_MAX_PIXELS / 1000000,
                is_video ? "pixels a side for video" : "megapixels for a picture");
    return FALSE;
}
