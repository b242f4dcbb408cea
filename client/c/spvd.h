/* spvd.h: a client of the spvd daemon for engines, in C99 or C++, on Linux and macOS.
 * SPDX-License-Identifier: Apache-2.0
 *
 *     spvd_client spvd;
 *     spvd_connect(&spvd, NULL);
 *     spvd_subscribe(&spvd, NULL);
 *
 *     // In each frame:
 *     spvd_event event;
 *     while (spvd_poll(&spvd, &event)) {
 *         spvd_module module;
 *         if (event.type == SPVD_UPDATED && spvd_fetch(&spvd, event.root, event.path, event.variant, &module)) {
 *             rebuild_pipeline(module.words, module.size, event.interface_changed);
 *             spvd_free(&module);
 *         }
 *     }
 *
 * Include it anywhere; there is nothing to link. It never starts a process: `spvd watch` starts
 * the daemon. A client is for one thread at a time, and there is no other state. A function
 * that fails returns false and leaves the cause in the client's `error`.
 */
#ifndef SPVD_H
#define SPVD_H

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

typedef struct spvd_buffer_ {
    char *data; /* Followed by a zero byte. */
    size_t size, capacity;
    bool exhausted; /* An allocation failed. */
} spvd_buffer_;

typedef struct spvd_client {
    char error[512];
    int timeout_ms; /* The longest silence that a blocking call bears. */
    int event_fd;   /* Readable when spvd_poll has work, or -1 while the daemon is away. */

    /* The rest is private. */
    char socket_[104];
    spvd_buffer_ subscription_; /* The start of the request for events. */
    spvd_buffer_ stream_;
    size_t consumed_;
    uint64_t position_, next_position_;
} spvd_client;

typedef struct spvd_module {
    uint32_t *words;
    size_t size; /* In bytes, as VkShaderModuleCreateInfo takes it. */
    bool stale;  /* The source is broken, and this is its last good result. */
} spvd_module;

typedef enum spvd_event_type {
    SPVD_UPDATED, /* There is a new result to fetch. */
    SPVD_REMOVED,
    SPVD_FAILED, /* The source is broken; its last good result stays. */
    SPVD_RESYNC  /* Events were lost: fetch every result in use again. */
} spvd_event_type;

/* The strings are never NULL, and last until the next spvd_poll, spvd_subscribe or spvd_close. */
typedef struct spvd_event {
    uint64_t seq;
    spvd_event_type type;
    const char *root, *path; /* The watched folder, and the source relative to it. */
    const char *variant;     /* Empty for the plain result. */
    const char *output;      /* The result's file, if the watch has a mirror. */
    const char *error;       /* Of SPVD_FAILED. */
    const char *changes;     /* A line for each change to the interface. */
    bool interface_changed;  /* The old pipeline layout may not fit. */
} spvd_event;

/* Sets up the client for the daemon of the cache folder dir, and tells whether one is running.
 * NULL stands for SPVD_DIR or else the default folder. The client can be used either way. */
static inline bool spvd_connect(spvd_client *client, const char *dir);
static inline void spvd_close(spvd_client *client);

/* Optimizes a module through the cache, and blocks meanwhile. The flags end with NULL; NULL itself is -O. */
static inline bool spvd_optimize(spvd_client *client, const void *code, size_t size, const char *const *flags, spvd_module *result);

/* Gets the result for a watched file, and blocks if it has yet to be made. A relative
 * path starts from root, or from the working folder if that is NULL. The variant may be NULL. */
static inline bool spvd_fetch(spvd_client *client, const char *root, const char *path, const char *variant, spvd_module *result);
static inline void spvd_free(spvd_module *module);

/* Asks for the events of one watched folder, or of all for NULL. Subscribe before the first fetch,
 * and no change is missed. If there is no daemon yet, spvd_poll gives SPVD_RESYNC once there is. */
static inline bool spvd_subscribe(spvd_client *client, const char *root);

/* Takes the next event, if there is one. It never blocks, and connects again when it must. */
static inline bool spvd_poll(spvd_client *client, spvd_event *event);

/* ---- Buffers and paths ---- */

static inline bool spvd_fail_(spvd_client *client, const char *subject, const char *cause) {
    snprintf(client->error, sizeof client->error, "%.120s%s%.380s", subject, *subject ? ": " : "", cause);
    return false;
}

static inline bool spvd_reserve_(spvd_buffer_ *buffer, size_t more) {
    if (!buffer->exhausted && buffer->capacity - buffer->size <= more) {
        size_t capacity = 2 * buffer->size + more + 1;
        char *data = (char *)realloc(buffer->data, capacity);
        buffer->exhausted = !data;
        if (data) {
            data[buffer->size] = 0;
            buffer->data = data;
            buffer->capacity = capacity;
        }
    }
    return !buffer->exhausted;
}

static inline void spvd_append_(spvd_buffer_ *buffer, const void *data, size_t size) {
    if (size > 0 && spvd_reserve_(buffer, size)) {
        memcpy(buffer->data + buffer->size, data, size);
        buffer->data[buffer->size += size] = 0;
    }
}

static inline void spvd_text_(spvd_buffer_ *buffer, const char *text) { spvd_append_(buffer, text, strlen(text)); }

static inline void spvd_escaped_(spvd_buffer_ *buffer, const char *text) {
    for (; text && *text; text++) {
        char escape[4];
        snprintf(escape, sizeof escape, "%%%02X", (unsigned)(unsigned char)*text);
        spvd_text_(buffer, escape);
    }
}

static inline void spvd_release_(spvd_buffer_ *buffer) {
    free(buffer->data);
    memset(buffer, 0, sizeof *buffer);
}

/* Moves the absolute path in buffer along path, by the rules by which the daemon cleans a path. */
static inline void spvd_walk_(spvd_buffer_ *buffer, const char *path) {
    char start[4096];
    if (*path == '/')
        buffer->size = 0;
    else if (buffer->size == 0 && getcwd(start, sizeof start) && *start == '/')
        spvd_walk_(buffer, start);
    for (size_t length; *path; path += length + (path[length] == '/')) {
        length = strcspn(path, "/");
        if (length == 2 && path[0] == '.' && path[1] == '.') {
            while (buffer->size > 0 && buffer->data[--buffer->size] != '/') {}
        } else if (length > 1 || (length == 1 && path[0] != '.')) {
            spvd_text_(buffer, "/");
            spvd_append_(buffer, path, length);
        }
    }
    if (buffer->data) buffer->data[buffer->size] = 0;
}

static inline void spvd_escaped_path_(spvd_buffer_ *buffer, const char *root, const char *path) {
    spvd_buffer_ absolute = {NULL, 0, 0, false};
    if (root) spvd_walk_(&absolute, root);
    spvd_walk_(&absolute, path);
    spvd_escaped_(buffer, absolute.data);
    buffer->exhausted |= absolute.exhausted;
    spvd_release_(&absolute);
}

static inline const char *spvd_getenv_(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static inline bool spvd_locate_(spvd_client *client, const char *dir) {
    spvd_buffer_ path = {NULL, 0, 0, false};
    const char *home = spvd_getenv_("HOME");
    if (dir || (dir = spvd_getenv_("SPVD_DIR"))) {
        spvd_walk_(&path, dir);
#ifdef __APPLE__
    } else if (home) {
        spvd_walk_(&path, home);
        spvd_walk_(&path, "Library/Caches/spvd");
#else
    } else if ((dir = spvd_getenv_("XDG_CACHE_HOME")) || home) {
        spvd_walk_(&path, dir ? dir : home);
        spvd_walk_(&path, dir ? "spvd" : ".cache/spvd");
#endif
    }
    bool found = path.size > 0 && !path.exhausted;
    if (found && path.size + strlen("/spvd.sock") <= 100) {
        snprintf(client->socket_, sizeof client->socket_, "%.90s/spvd.sock", path.data);
    } else if (found) { /* Too long for a socket, so it is named by its FNV-1a hash. */
        unsigned long long hash = 0xcbf29ce484222325;
        for (size_t i = 0; i < path.size; i++) hash = (hash ^ (unsigned char)path.data[i]) * 0x100000001b3;
        snprintf(client->socket_, sizeof client->socket_, "/tmp/spvd-%lu/%016llx.sock", (unsigned long)geteuid(), hash);
    }
    spvd_release_(&path);
    return found || spvd_fail_(client, "", "there is no cache folder: set SPVD_DIR");
}

/* ---- JSON, as far as the daemon writes it: one flat object ---- */

/* Decodes the string that starts after the quote at *in to out, which may overlap it. Returns the end of the text. */
static inline char *spvd_unquote_(char **in, char *out) {
    char *p = *in + 1;
    for (; *p && *p != '"'; p++) {
        static const char letters[] = "bfnrt";
        unsigned code;
        if (*p != '\\' || !p[1]) {
            *out++ = *p;
        } else if (*++p == 'u' && strspn(p + 1, "0123456789abcdefABCDEF") >= 4 && sscanf(p + 1, "%4x", &code) == 1) {
            p += 4;
            if (code >= 0x800) *out++ = (char)(0xE0 | code >> 12);
            if (code >= 0x80) *out++ = (char)(code >= 0x800 ? 0x80 | (code >> 6 & 0x3F) : 0xC0 | code >> 6);
            *out++ = (char)(code >= 0x80 ? 0x80 | (code & 0x3F) : code);
        } else {
            const char *letter = strchr(letters, *p);
            *out++ = letter ? "\b\f\n\r\t"[letter - letters] : *p;
        }
    }
    *in = p + (*p == '"');
    *out = 0;
    return out;
}

/* Takes the next member from the object at *in, in place. The strings of an array become lines. */
static inline bool spvd_member_(char **in, const char **name, const char **value) {
    char *p = strchr(*in, '"');
    if (!p) return false;
    *name = p;
    spvd_unquote_(&p, p);
    p += *p == ':';
    *value = p;
    if (*p == '"') {
        spvd_unquote_(&p, p);
    } else if (*p == '[') {
        char *out = p;
        for (*p++ = 0; *p == '"'; p += *p == ',') {
            if (out != *value) *out++ = '\n';
            out = spvd_unquote_(&p, out);
        }
    }
    *in = p;
    return true;
}

/* Tells whether the event is of a type that this version knows. */
static inline bool spvd_parse_event_(char *json, spvd_event *event) {
    static const char *const types[] = {"updated", "removed", "failed", "resync"};
    const char *name, *value, *type = "";
    memset(event, 0, sizeof *event);
    event->root = event->path = event->variant = event->output = event->error = event->changes = "";
    while (spvd_member_(&json, &name, &value)) {
        if (!strcmp(name, "seq")) event->seq = strtoull(value, NULL, 10);
        if (!strcmp(name, "type")) type = value;
        if (!strcmp(name, "root")) event->root = value;
        if (!strcmp(name, "path")) event->path = value;
        if (!strcmp(name, "variant")) event->variant = value;
        if (!strcmp(name, "output")) event->output = value;
        if (!strcmp(name, "error")) event->error = value;
        if (!strcmp(name, "changes")) event->changes = value;
        if (!strcmp(name, "interface_changed")) event->interface_changed = *value == 't';
    }
    for (int i = SPVD_UPDATED; i <= SPVD_RESYNC; i++) {
        if (!strcmp(type, types[i])) {
            event->type = (spvd_event_type)i;
            return true;
        }
    }
    return false;
}

/* ---- HTTP 1.0, whose replies come without chunks, over sockets that never block ---- */

static inline int spvd_dial_(spvd_client *client) {
    struct sockaddr_un address;
    struct stat status;
    if (stat(client->socket_, &status) == 0 && status.st_uid != geteuid()) {
        spvd_fail_(client, client->socket_, "it belongs to another user");
        return -1;
    }
    memset(&address, 0, sizeof address);
    address.sun_family = AF_UNIX;
    memcpy(address.sun_path, client->socket_, sizeof client->socket_);
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    if (fd >= 0 && fcntl(fd, F_SETFD, FD_CLOEXEC) == 0 && fcntl(fd, F_SETFL, O_NONBLOCK) == 0 && *client->socket_ &&
        connect(fd, (struct sockaddr *)&address, sizeof address) == 0) {
#ifdef SO_NOSIGPIPE
        int on = 1;
        setsockopt(fd, SOL_SOCKET, SO_NOSIGPIPE, &on, sizeof on);
#endif
        return fd;
    }
    spvd_fail_(client, client->socket_, errno == ENOENT || errno == ECONNREFUSED ? "no daemon is running" : strerror(errno));
    if (fd >= 0) close(fd);
    return -1;
}

static inline bool spvd_wait_(spvd_client *client, int fd, short events, int timeout_ms) {
    struct pollfd wanted = {fd, events, 0};
    int ready;
    while ((ready = poll(&wanted, 1, timeout_ms)) < 0 && errno == EINTR) {}
    return ready > 0 || spvd_fail_(client, "", "the daemon does not answer");
}

static inline bool spvd_send_(spvd_client *client, int fd, const void *data, size_t size, int timeout_ms) {
#ifdef MSG_NOSIGNAL
    const int flags = MSG_NOSIGNAL;
#else
    const int flags = 0;
#endif
    for (size_t done = 0; done < size;) {
        ssize_t sent = send(fd, (const char *)data + done, size - done, flags);
        if (sent >= 0)
            done += (size_t)sent;
        else if (errno != EAGAIN && errno != EINTR)
            return spvd_fail_(client, client->socket_, strerror(errno));
        else if (!spvd_wait_(client, fd, POLLOUT, timeout_ms))
            return false;
    }
    return true;
}

/* Returns 1 if bytes came, 0 if there are none for now, and -1 at the end. */
static inline int spvd_receive_(int fd, spvd_buffer_ *buffer) {
    if (!spvd_reserve_(buffer, 16384)) return -1;
    ssize_t size = recv(fd, buffer->data + buffer->size, buffer->capacity - buffer->size - 1, 0);
    if (size > 0) buffer->data[buffer->size += (size_t)size] = 0;
    return size > 0 ? 1 : size < 0 && (errno == EAGAIN || errno == EINTR) ? 0 : -1;
}

/* Turns a whole reply into a module, which takes over its memory, or into an error. */
static inline bool spvd_parse_reply_(spvd_client *client, spvd_buffer_ *reply, spvd_module *result) {
    static const char length_header[] = "\r\nContent-Length: ";
    char *body = reply->size ? strstr(reply->data, "\r\n\r\n") : NULL;
    if (reply->exhausted) return spvd_fail_(client, "", "out of memory");
    if (!body) return spvd_fail_(client, "", "the daemon went away");
    *body = 0;
    body += 4;
    if (!strstr(reply->data, "HTTP/1.0 200 ")) {
        const char *name, *value;
        while (spvd_member_(&body, &name, &value))
            if (!strcmp(name, "error")) return spvd_fail_(client, "", value);
        return spvd_fail_(client, "", "the daemon refused the request");
    }
    size_t size = reply->size - (size_t)(body - reply->data);
    const char *length = strstr(reply->data, length_header);
    if (!length || strtoull(length + strlen(length_header), NULL, 10) != size) return spvd_fail_(client, "", "the daemon went away");
    result->stale = strstr(reply->data, "\r\nSpvd-Stale: ") != NULL;
    result->size = size;
    result->words = (uint32_t *)memmove(reply->data, body, size);
    reply->data = NULL;
    return true;
}

/* Sends a request, of which the method and the address are given, and releases it. */
static inline bool spvd_call_(spvd_client *client, spvd_buffer_ *request, const void *body, size_t size, spvd_module *result) {
    spvd_buffer_ reply = {NULL, 0, 0, false};
    char rest[64];
    snprintf(rest, sizeof rest, " HTTP/1.0\r\nContent-Length: %llu\r\n\r\n", (unsigned long long)size);
    spvd_text_(request, rest);
    memset(result, 0, sizeof *result);
    bool ok = !request->exhausted || spvd_fail_(client, "", "out of memory");
    int fd = ok ? spvd_dial_(client) : -1;
    if ((ok = fd >= 0)) {
        /* Sending also fails when the daemon refuses early, and then its reply says why. */
        bool sent = spvd_send_(client, fd, request->data, request->size, client->timeout_ms) &&
                    spvd_send_(client, fd, body, size, client->timeout_ms);
        while ((ok = spvd_wait_(client, fd, POLLIN, sent ? client->timeout_ms : 0)) && spvd_receive_(fd, &reply) >= 0) {}
        ok = ok && spvd_parse_reply_(client, &reply, result);
        close(fd);
    }
    spvd_release_(request);
    spvd_release_(&reply);
    return ok;
}

static inline void spvd_drop_stream_(spvd_client *client) {
    if (client->event_fd >= 0) close(client->event_fd);
    client->event_fd = -1;
    client->consumed_ = 0;
    client->next_position_ = client->position_;
    spvd_release_(&client->stream_);
}

static inline bool spvd_open_stream_(spvd_client *client, bool resume) {
    char rest[64] = "\r\n";
    if (resume) snprintf(rest, sizeof rest, "Last-Event-ID: %llu\r\n\r\n", (unsigned long long)client->position_);
    if ((client->event_fd = spvd_dial_(client)) >= 0 &&
        spvd_send_(client, client->event_fd, client->subscription_.data, client->subscription_.size, 0) &&
        spvd_send_(client, client->event_fd, rest, strlen(rest), 0))
        return true;
    spvd_drop_stream_(client);
    return false;
}

/* Returns the next whole line of the stream, or NULL if none has come. */
static inline char *spvd_next_line_(spvd_client *client) {
    spvd_buffer_ *stream = &client->stream_;
    for (;;) {
        size_t left = stream->size - client->consumed_;
        if (left > 0) {
            char *line = stream->data + client->consumed_, *end = (char *)memchr(line, '\n', left);
            if (end) {
                *end = 0;
                client->consumed_ += (size_t)(end - line) + 1;
                return line;
            }
            memmove(stream->data, line, left);
        }
        stream->size = left;
        client->consumed_ = 0;
        int received = spvd_receive_(client->event_fd, stream);
        if (received < 0) spvd_drop_stream_(client);
        if (received <= 0) return NULL;
    }
}

/* An id counts once the blank line after it shows that its event has come whole. */
static inline void spvd_track_(spvd_client *client, const char *line) {
    if (!strncmp(line, "id: ", 4)) client->next_position_ = strtoull(line + 4, NULL, 10);
    if (!*line) client->position_ = client->next_position_;
}

/* ---- The interface ---- */

static inline bool spvd_connect(spvd_client *client, const char *dir) {
    memset(client, 0, sizeof *client);
    client->timeout_ms = 150 * 1000; /* The daemon gives up on a module after two minutes. */
    client->event_fd = -1;
    int fd = spvd_locate_(client, dir) ? spvd_dial_(client) : -1;
    return fd >= 0 && close(fd) == 0;
}

static inline void spvd_close(spvd_client *client) {
    spvd_drop_stream_(client);
    spvd_release_(&client->subscription_);
}

static inline bool spvd_optimize(spvd_client *client, const void *code, size_t size, const char *const *flags, spvd_module *result) {
    spvd_buffer_ request = {NULL, 0, 0, false};
    spvd_text_(&request, flags ? "POST /v1/optimize?" : "POST /v1/optimize?flag=-O");
    for (; flags && *flags; flags++) {
        spvd_text_(&request, "&flag=");
        spvd_escaped_(&request, *flags);
    }
    return spvd_call_(client, &request, code, size, result);
}

static inline bool spvd_fetch(spvd_client *client, const char *root, const char *path, const char *variant, spvd_module *result) {
    spvd_buffer_ request = {NULL, 0, 0, false};
    spvd_text_(&request, "GET /v1/result?path=");
    spvd_escaped_path_(&request, root, path);
    spvd_text_(&request, "&variant=");
    spvd_escaped_(&request, variant);
    return spvd_call_(client, &request, NULL, 0, result);
}

static inline void spvd_free(spvd_module *module) {
    free(module->words);
    memset(module, 0, sizeof *module);
}

static inline bool spvd_subscribe(spvd_client *client, const char *root) {
    client->position_ = 0;
    spvd_close(client);
    spvd_text_(&client->subscription_, "GET /v1/events?root=");
    if (root) spvd_escaped_path_(&client->subscription_, NULL, root);
    spvd_text_(&client->subscription_, " HTTP/1.0\r\n");
    if (client->subscription_.exhausted) {
        spvd_close(client);
        return spvd_fail_(client, "", "out of memory");
    }
    if (!spvd_open_stream_(client, false)) return false;
    while (client->position_ == 0) { /* The stream begins with the daemon's position. */
        const char *line = spvd_next_line_(client);
        if (line) {
            spvd_track_(client, line);
        } else if (client->event_fd < 0 || !spvd_wait_(client, client->event_fd, POLLIN, client->timeout_ms)) {
            spvd_drop_stream_(client);
            return spvd_fail_(client, "", "the daemon does not answer");
        }
    }
    return true;
}

static inline bool spvd_poll(spvd_client *client, spvd_event *event) {
    if (client->event_fd < 0 && !(client->subscription_.size && spvd_open_stream_(client, true))) return false;
    for (char *line; (line = spvd_next_line_(client));) {
        spvd_track_(client, line);
        if (!strncmp(line, "data: ", 6) && spvd_parse_event_(line + 6, event)) {
            client->position_ = event->seq;
            return true;
        }
    }
    return false;
}

#endif
