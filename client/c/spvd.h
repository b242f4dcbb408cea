/* spvd.h: a client of the spvd daemon for engines, in C99 or C++, on Linux, macOS and Windows.
 * SPDX-License-Identifier: Apache-2.0
 *
 *     spvd_client spvd;
 *     if (!spvd_connect(&spvd, NULL)) spvd_start(&spvd, NULL);
 *     spvd_subscribe(&spvd, NULL);
 *
 *     // In each frame:
 *     spvd_event event;
 *     while (spvd_poll(&spvd, &event)) {
 *         spvd_module module;
 *         if (event.type == SPVD_UPDATED && spvd_fetch(&spvd, event.root, event.path, event.variant, &module)) {
 *             rebuild_pipeline(module.words, module.size, event.layout_compatible);
 *             spvd_free(&module);
 *         }
 *     }
 *
 * Include it anywhere; there is nothing to link. Only spvd_start starts a process. A client is for
 * one thread at a time, and there is no other state. A function that fails returns false and
 * leaves the cause in the client's `error`. On Windows, all strings are UTF-8.
 */
#ifndef SPVD_H
#define SPVD_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef _WIN32
#if defined(__cplusplus) && !defined(NOMINMAX)
#define NOMINMAX
#endif
#include <windows.h>
#ifdef _MSC_VER
#pragma comment(lib, "advapi32")
#endif
typedef intptr_t spvd_fd;
#else
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __APPLE__
#include <crt_externs.h>
#endif
typedef int spvd_fd;
#endif

typedef struct spvd_buffer_ {
    char *data; /* Followed by a zero byte. */
    size_t size, capacity;
    bool exhausted; /* An allocation failed. */
} spvd_buffer_;

typedef struct spvd_client {
    char error[512];
    int timeout_ms;   /* The longest silence that a blocking call bears. */
    spvd_fd event_fd; /* -1 while the daemon is away. Except on Windows, it is readable when spvd_poll has work. */

    /* The rest is private. */
    char dir_[4096];
    bool subscribed_;
    spvd_buffer_ root_, stream_, diagnostics_;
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

typedef struct spvd_diagnostic {
    const char *file;     /* Absolute: the source, or one of its includes. */
    int line, column;     /* From 1, or 0 if the compiler gave none. */
    const char *severity; /* "error" or "warning". */
    const char *message;
} spvd_diagnostic;

/* The strings are never NULL. They and the diagnostics last until the next spvd_poll, spvd_subscribe or spvd_close. */
typedef struct spvd_event {
    uint64_t seq;
    spvd_event_type type;
    const char *root, *path; /* The watched folder, and the source relative to it. */
    const char *variant;     /* Which result of the file, for spvd_fetch. Empty for the plain one. */
    const char *output;      /* The result's file, if the watch has a mirror. */
    const char *error;       /* Of SPVD_FAILED. */
    const char *changes;     /* A line for each change to the interface. */
    bool interface_changed;  /* Something that reflection shows is different. */
    bool layout_compatible;  /* A pipeline layout that fitted the previous result fits this one. */
    const char *defines;     /* A line NAME=VALUE for each define of this permutation. */
    const spvd_diagnostic *diagnostics; /* The compiler's errors or, with SPVD_UPDATED, its warnings. */
    size_t diagnostic_count;
} spvd_event;

/* Sets up the client for the daemon of the cache folder dir, and tells whether one is running.
 * NULL stands for SPVD_DIR or else the default folder. The client can be used either way. */
static inline bool spvd_connect(spvd_client *client, const char *dir);
static inline void spvd_close(spvd_client *client);

/* Starts the client's daemon unless it runs, and blocks until it answers. The daemon outlives
 * the caller. program is the path of spvd, or NULL for the one on the PATH. */
static inline bool spvd_start(spvd_client *client, const char *program);

/* Optimizes a module through the cache, and blocks meanwhile. The flags end with NULL; NULL itself is -O. */
static inline bool spvd_optimize(spvd_client *client, const void *code, size_t size, const char *const *flags, spvd_module *result);

/* Gets the result for a watched file, and blocks if it has yet to be made. A relative
 * path starts from root, or from the working folder if that is NULL. The variant may be NULL. */
static inline bool spvd_fetch(spvd_client *client, const char *root, const char *path, const char *variant, spvd_module *result);

/* Is spvd_fetch with more defines, each NAME=VALUE, which end with NULL. A permutation
 * that no project lists is compiled now, and gives events from then on. */
static inline bool spvd_fetch_with_defines(spvd_client *client, const char *root, const char *path, const char *variant,
                                           const char *const *defines, spvd_module *result);
static inline void spvd_free(spvd_module *module);

/* Asks for the events of one watched folder, or of all for NULL. Subscribe before the first fetch,
 * and no change is missed. If there is no daemon yet, spvd_poll gives SPVD_RESYNC once there is. */
static inline bool spvd_subscribe(spvd_client *client, const char *root);

/* Takes the next event, if there is one. It never blocks, and connects again when it must. */
static inline bool spvd_poll(spvd_client *client, spvd_event *event);

/* ---- Buffers ---- */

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

/* Each system has these. A connection is -1 if there is none. Reading and writing return
 * how many bytes went, 0 if none could within the time, and -1 at the connection's end. */
static inline void spvd_absolute_(spvd_buffer_ *absolute, const char *root, const char *path);
static inline void spvd_default_dir_(spvd_buffer_ *dir);
static inline void spvd_view_headers_(spvd_buffer_ *request, const char *folder);
static inline spvd_fd spvd_dial_(spvd_client *client, int timeout_ms);
static inline long spvd_read_(spvd_fd fd, void *data, size_t size, int timeout_ms);
static inline long spvd_write_(spvd_fd fd, const void *data, size_t size, int timeout_ms);
static inline void spvd_hang_up_(spvd_fd fd);
static inline bool spvd_run_start_(spvd_client *client, const char *program, spvd_buffer_ *said);

#ifdef _WIN32 /* ---- Windows: a named pipe ---- */

enum { SPVD_LONGEST_PATH_ = 4096 };

static inline bool spvd_widen_(wchar_t *wide, int size, const char *text) {
    return text && MultiByteToWideChar(CP_UTF8, 0, text, -1, wide, size) > 0;
}

static inline void spvd_wide_text_(spvd_buffer_ *buffer, const wchar_t *wide) {
    int size = WideCharToMultiByte(CP_UTF8, 0, wide, -1, NULL, 0, NULL, NULL);
    if (size > 0 && spvd_reserve_(buffer, (size_t)size))
        buffer->size += (size_t)WideCharToMultiByte(CP_UTF8, 0, wide, -1, buffer->data + buffer->size, size, NULL, NULL) - 1;
}

static inline bool spvd_variable_(wchar_t *value, DWORD size, const wchar_t *name) {
    DWORD length = GetEnvironmentVariableW(name, value, size);
    return length > 0 && length < size;
}

static inline bool spvd_fail_system_(spvd_client *client, const char *subject) {
    char cause[32];
    snprintf(cause, sizeof cause, "Windows error %lu", (unsigned long)GetLastError());
    return spvd_fail_(client, subject, cause);
}

static inline void spvd_absolute_(spvd_buffer_ *absolute, const char *root, const char *path) {
    spvd_buffer_ joined = {NULL, 0, 0, false};
    wchar_t wide[SPVD_LONGEST_PATH_], full[SPVD_LONGEST_PATH_];
    if (root && *root && *path != '/' && *path != '\\' && !(*path && path[1] == ':')) {
        spvd_text_(&joined, root);
        spvd_text_(&joined, "\\");
    }
    spvd_text_(&joined, *path ? path : ".");
    DWORD length = spvd_widen_(wide, SPVD_LONGEST_PATH_, joined.data) ? GetFullPathNameW(wide, SPVD_LONGEST_PATH_, full, NULL) : 0;
    absolute->exhausted = joined.exhausted || length == 0 || length >= SPVD_LONGEST_PATH_;
    if (!absolute->exhausted) spvd_wide_text_(absolute, full);
    spvd_release_(&joined);
}

static inline void spvd_default_dir_(spvd_buffer_ *dir) {
    wchar_t value[SPVD_LONGEST_PATH_];
    if (spvd_variable_(value, SPVD_LONGEST_PATH_, L"SPVD_DIR")) {
        spvd_wide_text_(dir, value);
    } else if (spvd_variable_(value, SPVD_LONGEST_PATH_, L"LocalAppData")) {
        spvd_wide_text_(dir, value);
        spvd_text_(dir, "\\spvd");
    }
}

/* A container on Windows has pipes of its own, so it reaches no daemon that sees other files. */
static inline void spvd_view_headers_(spvd_buffer_ *request, const char *folder) { (void)request, (void)folder; }

/* The daemon keeps its pipe's name in a file in the cache folder. */
static inline bool spvd_pipe_name_(const char *dir, char *name, DWORD size) {
    static const char prefix[] = "\\\\.\\pipe\\spvd-";
    char path[SPVD_LONGEST_PATH_ + 32];
    wchar_t wide[SPVD_LONGEST_PATH_];
    DWORD length = 0;
    if (dir[0] != '\\' || dir[1] != '\\') /* These forms lift the limit of 260 characters. */
        snprintf(path, sizeof path, "\\\\?\\%s\\spvd.pipe", dir);
    else if (dir[2] != '?' && dir[2] != '.')
        snprintf(path, sizeof path, "\\\\?\\UNC%s\\spvd.pipe", dir + 1);
    else
        snprintf(path, sizeof path, "%s\\spvd.pipe", dir);
    if (!spvd_widen_(wide, SPVD_LONGEST_PATH_, path)) return false;
    HANDLE file = CreateFileW(wide, GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, NULL, OPEN_EXISTING, 0, NULL);
    if (file == INVALID_HANDLE_VALUE) return false;
    bool read = ReadFile(file, name, size - 1, &length, NULL) != 0;
    CloseHandle(file);
    name[length] = 0;
    return read && !strncmp(name, prefix, strlen(prefix)) && !strpbrk(name + strlen(prefix), "\\/");
}

static inline bool spvd_is_own_(HANDLE connection) {
    void *security[32], *user[32]; /* Room for a security descriptor and a TOKEN_USER, aligned. */
    HANDLE token;
    PSID owner;
    BOOL defaulted;
    DWORD size;
    if (!OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token)) return false;
    bool known = GetTokenInformation(token, TokenUser, user, sizeof user, &size) &&
                 GetKernelObjectSecurity(connection, OWNER_SECURITY_INFORMATION, security, sizeof security, &size) &&
                 GetSecurityDescriptorOwner(security, &owner, &defaulted) && owner;
    CloseHandle(token);
    return known && EqualSid(owner, user[0]); /* A TOKEN_USER begins with its SID's address. */
}

static inline spvd_fd spvd_dial_(spvd_client *client, int timeout_ms) {
    const DWORD flags = FILE_FLAG_OVERLAPPED | SECURITY_SQOS_PRESENT | SECURITY_ANONYMOUS;
    char name[256];
    if (!spvd_pipe_name_(client->dir_, name, sizeof name)) return spvd_fail_(client, client->dir_, "no daemon is running"), -1;
    HANDLE connection; /* A pipe has no backlog: the daemon offers one connection at a time. */
    while ((connection = CreateFileA(name, GENERIC_READ | GENERIC_WRITE, 0, NULL, OPEN_EXISTING, flags, NULL)) == INVALID_HANDLE_VALUE &&
           GetLastError() == ERROR_PIPE_BUSY && timeout_ms != 0 && WaitNamedPipeA(name, (DWORD)timeout_ms)) {}
    if (connection != INVALID_HANDLE_VALUE) {
        if (spvd_is_own_(connection)) return (spvd_fd)connection;
        CloseHandle(connection);
        spvd_fail_(client, name, "it belongs to another user");
    } else if (GetLastError() == ERROR_FILE_NOT_FOUND) {
        spvd_fail_(client, client->dir_, "no daemon is running");
    } else if (GetLastError() == ERROR_PIPE_BUSY || GetLastError() == ERROR_SEM_TIMEOUT) {
        spvd_fail_(client, "", "the daemon does not answer");
    } else {
        spvd_fail_system_(client, name);
    }
    return -1;
}

/* Reads to in, or else writes from out. */
static inline long spvd_transfer_(HANDLE connection, void *in, const void *out, size_t size, int timeout_ms) {
    OVERLAPPED overlapped;
    DWORD wanted = size < 65536 ? (DWORD)size : 65536, done = 0;
    memset(&overlapped, 0, sizeof overlapped);
    if (!(overlapped.hEvent = CreateEventW(NULL, TRUE, FALSE, NULL))) return -1;
    BOOL ok = in ? ReadFile(connection, in, wanted, NULL, &overlapped) : WriteFile(connection, out, wanted, NULL, &overlapped);
    if (ok || GetLastError() == ERROR_IO_PENDING) {
        if (!ok && WaitForSingleObject(overlapped.hEvent, (DWORD)timeout_ms) != WAIT_OBJECT_0) CancelIo(connection);
        ok = GetOverlappedResult(connection, &overlapped, &done, TRUE) || GetLastError() == ERROR_OPERATION_ABORTED;
    }
    CloseHandle(overlapped.hEvent);
    return ok ? (long)done : -1;
}

static inline long spvd_read_(spvd_fd fd, void *data, size_t size, int timeout_ms) {
    DWORD waiting;
    if (timeout_ms == 0 && PeekNamedPipe((HANDLE)fd, NULL, 0, NULL, &waiting, NULL) && waiting == 0) return 0;
    return spvd_transfer_((HANDLE)fd, data, NULL, size, timeout_ms);
}

static inline long spvd_write_(spvd_fd fd, const void *data, size_t size, int timeout_ms) {
    return spvd_transfer_((HANDLE)fd, NULL, data, size, timeout_ms);
}

static inline void spvd_hang_up_(spvd_fd fd) { CloseHandle((HANDLE)fd); }

static inline bool spvd_run_start_(spvd_client *client, const char *program, spvd_buffer_ *said) {
    wchar_t name[SPVD_LONGEST_PATH_], image[SPVD_LONGEST_PATH_], line[2 * SPVD_LONGEST_PATH_];
    char text[SPVD_LONGEST_PATH_ + 32];
    /* CreateProcess would look in the working folder too. */
    if (!spvd_variable_(line, 2 * SPVD_LONGEST_PATH_, L"PATH")) line[0] = L';', line[1] = 0;
    DWORD length = spvd_widen_(name, SPVD_LONGEST_PATH_, program) ? SearchPathW(line, name, L".exe", SPVD_LONGEST_PATH_, image, NULL) : 0;
    if (length == 0 || length >= SPVD_LONGEST_PATH_) return spvd_fail_(client, program, "there is no such program");
    snprintf(text, sizeof text, "spvd start --dir \"%s\\.\"", client->dir_); /* A last backslash would escape the quote. */
    if (strchr(client->dir_, '"') || !spvd_widen_(line, 2 * SPVD_LONGEST_PATH_, text)) return spvd_fail_(client, client->dir_, "not a folder's name");

    STARTUPINFOW startup;
    PROCESS_INFORMATION process;
    HANDLE messages;
    memset(&startup, 0, sizeof startup);
    startup.cb = sizeof startup;
    startup.dwFlags = STARTF_USESTDHANDLES;
    if (!CreatePipe(&messages, &startup.hStdError, NULL, 65536)) return spvd_fail_system_(client, program);
    bool ran = (SetHandleInformation(startup.hStdError, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT) &&
                CreateProcessW(image, line, NULL, NULL, TRUE, CREATE_NO_WINDOW, NULL, NULL, &startup, &process)) ||
               spvd_fail_system_(client, program);
    if (ran) {
        WaitForSingleObject(process.hProcess, (DWORD)client->timeout_ms);
        if (PeekNamedPipe(messages, text, sizeof text, &length, NULL, NULL)) spvd_append_(said, text, length);
        CloseHandle(process.hThread);
        CloseHandle(process.hProcess);
    }
    CloseHandle(startup.hStdError);
    CloseHandle(messages);
    return ran;
}

#else /* ---- Linux and macOS: a socket that never blocks ---- */

#if !defined(__cplusplus) && !defined(__APPLE__) && !defined(_GNU_SOURCE) /* Plain C hides these. */
extern char **environ;
#ifdef __STRICT_ANSI__
extern char *realpath(const char *, char *);
extern int symlink(const char *, const char *);
#endif
#endif

/* Moves the absolute path in buffer along path. Below a link, ".." is the parent of where that leads. */
static inline void spvd_walk_(spvd_buffer_ *buffer, const char *path) {
    char start[4096];
    if (*path == '/')
        buffer->size = 0;
    else if (buffer->size == 0 && getcwd(start, sizeof start) && *start == '/')
        spvd_walk_(buffer, start);
    for (size_t length; *path; path += length + (path[length] == '/')) {
        length = strcspn(path, "/");
        if (length == 2 && path[0] == '.' && path[1] == '.') {
            if (buffer->size > 0 && realpath(buffer->data, start)) spvd_walk_(buffer, start);
            while (buffer->size > 0 && buffer->data[--buffer->size] != '/') {}
        } else if (length > 1 || (length == 1 && path[0] != '.')) {
            spvd_text_(buffer, "/");
            spvd_append_(buffer, path, length);
        }
        if (buffer->data) buffer->data[buffer->size] = 0;
    }
}

static inline void spvd_absolute_(spvd_buffer_ *absolute, const char *root, const char *path) {
    if (root) spvd_walk_(absolute, root);
    spvd_walk_(absolute, path);
    if (absolute->size == 0) spvd_text_(absolute, "/");
}

static inline bool spvd_variable_(spvd_buffer_ *buffer, const char *name, const char *suffix) {
    const char *value = getenv(name);
    if (!value || !*value) return false;
    spvd_text_(buffer, value);
    spvd_text_(buffer, suffix);
    return true;
}

static inline void spvd_default_dir_(spvd_buffer_ *dir) {
    if (spvd_variable_(dir, "SPVD_DIR", "")) return;
#ifdef __APPLE__
    spvd_variable_(dir, "HOME", "/Library/Caches/spvd");
#else
    if (!spvd_variable_(dir, "XDG_CACHE_HOME", "/spvd")) spvd_variable_(dir, "HOME", "/.cache/spvd");
#endif
}

/* These tell the daemon what this process means by a path, which in a container may be another file. */
static inline void spvd_view_headers_(spvd_buffer_ *request, const char *folder) {
    struct stat root, mounts, named;
    char line[128];
    if (stat("/", &root) != 0) return;
    if (stat("/proc/self/ns/mnt", &mounts) != 0) mounts.st_ino = 0;
    snprintf(line, sizeof line, "Spvd-View: %llu:%llu %llu\r\n", (unsigned long long)root.st_dev, (unsigned long long)root.st_ino,
             (unsigned long long)mounts.st_ino);
    spvd_text_(request, line);
    if (folder && stat(folder, &named) == 0) {
        snprintf(line, sizeof line, "Spvd-Folder: %llu:%llu\r\n", (unsigned long long)named.st_dev, (unsigned long long)named.st_ino);
        spvd_text_(request, line);
    }
}

static inline bool spvd_is_own_(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && status.st_uid == geteuid();
}

/* A socket whose path is too long is reached through a link that is named by the folder's FNV-1a hash. */
static inline void spvd_link_(char *link, size_t size, const char *dir, const char *target) {
    char folder[32];
    unsigned long long hash = 0xcbf29ce484222325;
    for (; *dir; dir++) hash = (hash ^ (unsigned char)*dir) * 0x100000001b3;
    snprintf(folder, sizeof folder, "/tmp/spvd-%lu", (unsigned long)geteuid());
    snprintf(link, size, "%s/%016llx.sock", folder, hash);
    if (access(link, F_OK) == 0 || access(target, F_OK) != 0) return;
    mkdir(folder, 0700);
    if (spvd_is_own_(folder) && symlink(target, link) != 0) return; /* Connecting tells what came of it. */
}

static inline spvd_fd spvd_dial_(spvd_client *client, int timeout_ms) {
    struct sockaddr_un address;
    char path[sizeof client->dir_ + 16];
    memset(&address, 0, sizeof address);
    address.sun_family = AF_UNIX;
    if (snprintf(path, sizeof path, "%s/spvd.sock", client->dir_) <= 100)
        memcpy(address.sun_path, path, strlen(path));
    else
        spvd_link_(address.sun_path, sizeof address.sun_path, client->dir_, path);
    if (access(address.sun_path, F_OK) == 0 && !spvd_is_own_(address.sun_path))
        return spvd_fail_(client, address.sun_path, "it belongs to another user"), -1;
    int fd = socket(AF_UNIX, SOCK_STREAM, 0), failed = -1;
    if (fd >= 0 && fcntl(fd, F_SETFD, FD_CLOEXEC) == 0 && fcntl(fd, F_SETFL, O_NONBLOCK) == 0) /* EAGAIN is a full backlog. */
        while ((failed = connect(fd, (struct sockaddr *)&address, sizeof address)) && errno == EAGAIN && timeout_ms-- > 0) poll(NULL, 0, 1);
    if (failed) {
        spvd_fail_(client, address.sun_path, errno == ENOENT || errno == ECONNREFUSED ? "no daemon is running" : strerror(errno));
        if (fd >= 0) close(fd);
        return -1;
    }
#ifdef SO_NOSIGPIPE
    int on = 1;
    setsockopt(fd, SOL_SOCKET, SO_NOSIGPIPE, &on, sizeof on);
#endif
    return fd;
}

/* Tells whether a call that has failed would have blocked, and is now worth another try. */
static inline bool spvd_waited_(int fd, short events, int timeout_ms) {
    struct pollfd wanted = {fd, events, 0};
    int ready = 0;
    if (errno != EAGAIN) return errno == EINTR;
    while (timeout_ms != 0 && (ready = poll(&wanted, 1, timeout_ms)) < 0 && errno == EINTR) {}
    errno = EAGAIN;
    return ready > 0;
}

static inline long spvd_read_(spvd_fd fd, void *data, size_t size, int timeout_ms) {
    ssize_t done;
    while ((done = recv(fd, data, size, 0)) < 0 && spvd_waited_(fd, POLLIN, timeout_ms)) {}
    return done > 0 ? (long)done : done < 0 && errno == EAGAIN ? 0 : -1;
}

static inline long spvd_write_(spvd_fd fd, const void *data, size_t size, int timeout_ms) {
#ifdef MSG_NOSIGNAL
    const int flags = MSG_NOSIGNAL;
#else
    const int flags = 0;
#endif
    ssize_t done;
    while ((done = send(fd, data, size, flags)) < 0 && spvd_waited_(fd, POLLOUT, timeout_ms)) {}
    return done >= 0 ? (long)done : errno == EAGAIN ? 0 : -1;
}

static inline void spvd_hang_up_(spvd_fd fd) { close(fd); }

static inline bool spvd_run_start_(spvd_client *client, const char *program, spvd_buffer_ *said) {
#ifdef __APPLE__
    char **environment = *_NSGetEnviron();
#else
    char **environment = environ;
#endif
    char name[] = "spvd", start[] = "start", flag[] = "--dir", text[512];
    char *arguments[] = {name, start, flag, client->dir_, NULL};
    posix_spawn_file_actions_t actions;
    pid_t child = 0;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0) return spvd_fail_(client, program, strerror(errno));
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    fcntl(ends[1], F_SETFD, FD_CLOEXEC);
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    int error = posix_spawn_file_actions_init(&actions);
    if (!error) {
        error = posix_spawn_file_actions_adddup2(&actions, ends[1], 2);
        if (!error) error = posix_spawnp(&child, program, &actions, NULL, arguments, environment);
        posix_spawn_file_actions_destroy(&actions);
    }
    if (!error) {
        while (waitpid(child, NULL, 0) < 0 && errno == EINTR) {}
        long size = spvd_read_(ends[0], text, sizeof text, 0);
        if (size > 0) spvd_append_(said, text, (size_t)size);
    }
    close(ends[0]);
    close(ends[1]);
    return !error || spvd_fail_(client, program, error == ENOENT ? "there is no such program" : strerror(error));
}

#endif

/* ---- JSON, as far as the daemon writes it, decoded in place ---- */

/* Reads so many hexadecimal digits, if they are there. */
static inline bool spvd_hex_(const char *text, size_t digits, unsigned *value) {
    char number[8] = {0};
    if (strspn(text, "0123456789abcdefABCDEF") < digits) return false;
    *value = (unsigned)strtoul((const char *)memcpy(number, text, digits), NULL, 16);
    return true;
}

/* Decodes the string that starts after the quote at *in to out, which may overlap it. Returns the end of the text. */
static inline char *spvd_unquote_(char **in, char *out) {
    char *p = *in + 1;
    for (; *p && *p != '"'; p++) {
        static const char letters[] = "bfnrt";
        unsigned code;
        if (*p != '\\' || !p[1]) {
            *out++ = *p;
        } else if (*++p == 'u' && spvd_hex_(p + 1, 4, &code)) {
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

/* Cuts off the object or array at p, in place of its last bracket, and returns what follows. */
static inline char *spvd_cut_nested_(char *p) {
    for (int depth = 0, quoted = 0; *p; p++) {
        if (*p == '\\' && p[1]) p++;
        else if (*p == '"') quoted = !quoted;
        else if (!quoted && (*p == '{' || *p == '[')) depth++;
        else if (!quoted && (*p == '}' || *p == ']') && --depth == 0) return *p = 0, p + 1;
    }
    return p;
}

/* Takes the next member from the object at *in. The strings of an array become lines. */
static inline bool spvd_member_(char **in, const char **name, char **value) {
    char *p = *in += strcspn(*in, "\"}");
    if (*p != '"') return false;
    *name = p;
    spvd_unquote_(&p, p);
    *value = p += *p == ':';
    if (*p == '"') {
        spvd_unquote_(&p, p);
    } else if (*p == '[' && (p[1] == '"' || p[1] == ']')) {
        char *out = p;
        for (*p++ = 0; *p == '"'; p += *p == ',') {
            if (out != *value) *out++ = '\n';
            out = spvd_unquote_(&p, out);
        }
    } else if (*p == '[' || *p == '{') {
        p = spvd_cut_nested_(p);
    }
    *in = p;
    return true;
}

/* Finds the exact bytes of a name that is not UTF-8, which the member "raw" has in percent-encoding. */
static inline bool spvd_raw_member_(char **in, const char **name, char **value) {
    if (!*in || !spvd_member_(in, name, value)) return false;
    char *out = *value;
    for (unsigned code, i = 0; (*value)[i]; i++) {
        bool escaped = (*value)[i] == '%' && spvd_hex_(*value + i + 1, 2, &code);
        *out++ = escaped ? (char)code : (*value)[i];
        if (escaped) i += 2;
    }
    *out = 0;
    return true;
}

static inline void spvd_parse_diagnostics_(char *json, spvd_buffer_ *list) {
    while ((json = strchr(json, '{'))) {
        spvd_diagnostic diagnostic = {"", 0, 0, "", ""};
        const char *name;
        char *value, *raw = NULL;
        while (spvd_member_(&json, &name, &value) || spvd_raw_member_(&raw, &name, &value)) {
            if (!strcmp(name, "file")) diagnostic.file = value;
            if (!strcmp(name, "line")) diagnostic.line = atoi(value);
            if (!strcmp(name, "column")) diagnostic.column = atoi(value);
            if (!strcmp(name, "severity")) diagnostic.severity = value;
            if (!strcmp(name, "message")) diagnostic.message = value;
            if (!strcmp(name, "raw")) raw = value;
        }
        spvd_append_(list, &diagnostic, sizeof diagnostic);
    }
}

/* Tells whether the event is of a type that this version knows. */
static inline bool spvd_parse_event_(char *json, spvd_event *event, spvd_buffer_ *diagnostics) {
    static const char *const types[] = {"updated", "removed", "failed", "resync"};
    const char *name, *type = "";
    char *value, *raw = NULL;
    memset(event, 0, sizeof *event);
    event->root = event->path = event->variant = event->output = event->error = event->changes = event->defines = "";
    spvd_release_(diagnostics);
    while (spvd_member_(&json, &name, &value) || spvd_raw_member_(&raw, &name, &value)) {
        if (!strcmp(name, "seq")) event->seq = strtoull(value, NULL, 10);
        if (!strcmp(name, "type")) type = value;
        if (!strcmp(name, "root")) event->root = value;
        if (!strcmp(name, "path")) event->path = value;
        if (!strcmp(name, "variant")) event->variant = value;
        if (!strcmp(name, "defines")) event->defines = value;
        if (!strcmp(name, "output")) event->output = value;
        if (!strcmp(name, "error")) event->error = value;
        if (!strcmp(name, "changes")) event->changes = value;
        if (!strcmp(name, "interface_changed")) event->interface_changed = *value == 't';
        if (!strcmp(name, "layout_compatible")) event->layout_compatible = *value == 't';
        if (!strcmp(name, "diagnostics")) spvd_parse_diagnostics_(value, diagnostics);
        if (!strcmp(name, "raw")) raw = value;
    }
    event->diagnostics = (const spvd_diagnostic *)(const void *)diagnostics->data;
    event->diagnostic_count = diagnostics->size / sizeof *event->diagnostics;
    for (int i = SPVD_UPDATED; i <= SPVD_RESYNC; i++) {
        if (!strcmp(type, types[i])) {
            event->type = (spvd_event_type)i;
            return true;
        }
    }
    return false;
}

static inline bool spvd_parse_refusal_(spvd_client *client, char *json) {
    const char *name;
    for (char *value; spvd_member_(&json, &name, &value);)
        if (!strcmp(name, "error")) return spvd_fail_(client, "", value);
    return spvd_fail_(client, "", "the daemon refused the request");
}

/* ---- HTTP 1.0, whose replies come without chunks ---- */

static inline spvd_fd spvd_open_(spvd_client *client, const spvd_buffer_ *request, int timeout_ms) {
    if (!*client->dir_) return spvd_fail_(client, "", "there is no cache folder: set SPVD_DIR"), -1;
    if (request && request->exhausted) return spvd_fail_(client, "", "out of memory, or a path is too long"), -1;
    return spvd_dial_(client, timeout_ms);
}

static inline bool spvd_is_running_(spvd_client *client) {
    spvd_fd fd = spvd_open_(client, NULL, 100);
    if (fd != -1) spvd_hang_up_(fd);
    return fd != -1;
}

static inline bool spvd_send_(spvd_client *client, spvd_fd fd, const void *data, size_t size, int timeout_ms) {
    for (size_t done = 0; done < size;) {
        long sent = spvd_write_(fd, (const char *)data + done, size - done, timeout_ms);
        if (sent <= 0) return spvd_fail_(client, "", sent ? "the daemon went away" : "the daemon does not answer");
        done += (size_t)sent;
    }
    return true;
}

static inline long spvd_receive_(spvd_fd fd, spvd_buffer_ *buffer, int timeout_ms) {
    if (!spvd_reserve_(buffer, 16384)) return -1;
    long size = spvd_read_(fd, buffer->data + buffer->size, buffer->capacity - buffer->size - 1, timeout_ms);
    if (size > 0) buffer->data[buffer->size += (size_t)size] = 0;
    return size;
}

/* Turns a whole reply into a module, which takes over its memory, or into an error. */
static inline bool spvd_parse_reply_(spvd_client *client, spvd_buffer_ *reply, spvd_module *result) {
    static const char length_header[] = "\r\nContent-Length: ";
    char *body = reply->size ? strstr(reply->data, "\r\n\r\n") : NULL;
    if (reply->exhausted) return spvd_fail_(client, "", "out of memory");
    if (!body) return spvd_fail_(client, "", "the daemon went away");
    *body = 0;
    body += 4;
    if (!strstr(reply->data, "HTTP/1.0 200 ")) return spvd_parse_refusal_(client, body);
    size_t size = reply->size - (size_t)(body - reply->data);
    const char *length = strstr(reply->data, length_header);
    if (!length || strtoull(length + strlen(length_header), NULL, 10) != size) return spvd_fail_(client, "", "the daemon went away");
    result->stale = strstr(reply->data, "\r\nSpvd-Stale: ") != NULL;
    result->size = size;
    result->words = (uint32_t *)memmove(reply->data, body, size);
    reply->data = NULL;
    return true;
}

/* Sends a request, which lacks only its last header, and releases it. */
static inline bool spvd_call_(spvd_client *client, spvd_buffer_ *request, const void *body, size_t size, spvd_module *result) {
    spvd_buffer_ reply = {NULL, 0, 0, false};
    char rest[64];
    snprintf(rest, sizeof rest, "Content-Length: %llu\r\n\r\n", (unsigned long long)size);
    spvd_text_(request, rest);
    memset(result, 0, sizeof *result);
    spvd_fd fd = spvd_open_(client, request, client->timeout_ms);
    bool ok = fd != -1;
    if (ok) {
        /* Sending also fails when the daemon refuses early, and then its reply says why. */
        bool sent = spvd_send_(client, fd, request->data, request->size, client->timeout_ms) &&
                    spvd_send_(client, fd, body, size, client->timeout_ms);
        long received;
        while ((received = spvd_receive_(fd, &reply, sent ? client->timeout_ms : 100)) > 0) {}
        ok = received < 0 ? spvd_parse_reply_(client, &reply, result) : spvd_fail_(client, "", "the daemon does not answer");
        spvd_hang_up_(fd);
    }
    spvd_release_(request);
    spvd_release_(&reply);
    return ok;
}

static inline void spvd_drop_stream_(spvd_client *client) {
    if (client->event_fd != -1) spvd_hang_up_(client->event_fd);
    client->event_fd = -1;
    client->consumed_ = 0;
    client->next_position_ = client->position_;
    spvd_release_(&client->stream_);
}

static inline bool spvd_open_stream_(spvd_client *client, bool resume, int timeout_ms) {
    spvd_buffer_ request = {NULL, 0, 0, false};
    char rest[64] = "\r\n";
    if (resume) snprintf(rest, sizeof rest, "Last-Event-ID: %llu\r\n\r\n", (unsigned long long)client->position_);
    spvd_text_(&request, "GET /v1/events?root=");
    spvd_escaped_(&request, client->root_.data);
    spvd_text_(&request, " HTTP/1.0\r\n");
    spvd_view_headers_(&request, client->root_.data);
    spvd_text_(&request, rest);
    request.exhausted |= client->root_.exhausted;
    bool ok = (client->event_fd = spvd_open_(client, &request, timeout_ms)) != -1 &&
              spvd_send_(client, client->event_fd, request.data, request.size, timeout_ms);
    if (!ok) spvd_drop_stream_(client);
    spvd_release_(&request);
    return ok;
}

/* Returns the next whole line of the stream, or NULL if none has come within the time. */
static inline char *spvd_next_line_(spvd_client *client, int timeout_ms) {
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
        long received = spvd_receive_(client->event_fd, stream, timeout_ms);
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
    spvd_buffer_ preset = {NULL, 0, 0, false}, absolute = {NULL, 0, 0, false};
    if (!dir) spvd_default_dir_(&preset);
    if (dir || (preset.data && !preset.exhausted)) spvd_absolute_(&absolute, NULL, dir ? dir : preset.data);
    if (absolute.data && !absolute.exhausted && absolute.size < sizeof client->dir_) memcpy(client->dir_, absolute.data, absolute.size);
    spvd_release_(&preset);
    spvd_release_(&absolute);
    return spvd_is_running_(client);
}

static inline void spvd_close(spvd_client *client) {
    client->subscribed_ = false;
    spvd_drop_stream_(client);
    spvd_release_(&client->root_);
    spvd_release_(&client->diagnostics_);
}

static inline bool spvd_start(spvd_client *client, const char *program) {
    spvd_buffer_ said = {NULL, 0, 0, false};
    if (spvd_is_running_(client)) return true;
    bool ok = *client->dir_ && spvd_run_start_(client, program ? program : "spvd", &said) && spvd_is_running_(client);
    if (!ok && said.size > 0) {
        said.data[strcspn(said.data, "\r\n")] = 0;
        spvd_fail_(client, "", said.data);
    }
    spvd_release_(&said);
    return ok;
}

static inline bool spvd_optimize(spvd_client *client, const void *code, size_t size, const char *const *flags, spvd_module *result) {
    spvd_buffer_ request = {NULL, 0, 0, false};
    spvd_text_(&request, flags ? "POST /v1/optimize?" : "POST /v1/optimize?flag=-O");
    for (; flags && *flags; flags++) {
        spvd_text_(&request, "&flag=");
        spvd_escaped_(&request, *flags);
    }
    spvd_text_(&request, " HTTP/1.0\r\n");
    return spvd_call_(client, &request, code, size, result);
}

static inline bool spvd_fetch(spvd_client *client, const char *root, const char *path, const char *variant, spvd_module *result) {
    return spvd_fetch_with_defines(client, root, path, variant, NULL, result);
}

static inline bool spvd_fetch_with_defines(spvd_client *client, const char *root, const char *path, const char *variant,
                                           const char *const *defines, spvd_module *result) {
    spvd_buffer_ request = {NULL, 0, 0, false}, source = {NULL, 0, 0, false};
    spvd_absolute_(&source, root, path);
    spvd_text_(&request, "GET /v1/result?path=");
    spvd_escaped_(&request, source.data);
    spvd_text_(&request, "&variant=");
    spvd_escaped_(&request, variant);
    for (; defines && *defines; defines++) {
        spvd_text_(&request, "&define=");
        spvd_escaped_(&request, *defines);
    }
    spvd_text_(&request, " HTTP/1.0\r\n");
    char *slash = source.data ? strrchr(source.data, '/') : NULL;
    if (slash) slash[1] = 0;
    spvd_view_headers_(&request, source.data);
    request.exhausted |= source.exhausted;
    spvd_release_(&source);
    return spvd_call_(client, &request, NULL, 0, result);
}

static inline void spvd_free(spvd_module *module) {
    free(module->words);
    memset(module, 0, sizeof *module);
}

static inline bool spvd_subscribe(spvd_client *client, const char *root) {
    spvd_buffer_ absolute = {NULL, 0, 0, false};
    if (root) spvd_absolute_(&absolute, NULL, root); /* First, as root may be an event's. */
    client->position_ = 0;
    spvd_close(client);
    client->root_ = absolute;
    client->subscribed_ = true;
    if (!spvd_open_stream_(client, false, client->timeout_ms)) return false;
    while (client->position_ == 0) { /* The stream begins with the daemon's position. */
        char *line = spvd_next_line_(client, client->timeout_ms);
        if (!line || *line == '{') {
            if (line) spvd_parse_refusal_(client, line);
            else spvd_fail_(client, "", "the daemon does not answer");
            spvd_drop_stream_(client);
            return false;
        }
        spvd_track_(client, line);
    }
    return true;
}

static inline bool spvd_poll(spvd_client *client, spvd_event *event) {
    if (client->event_fd == -1 && !(client->subscribed_ && spvd_open_stream_(client, true, 0))) return false;
    for (char *line; (line = spvd_next_line_(client, 0)) != NULL;) {
        spvd_track_(client, line);
        if (!strncmp(line, "data: ", 6) && spvd_parse_event_(line + 6, event, &client->diagnostics_)) {
            client->position_ = event->seq;
            return true;
        }
    }
    return false;
}

#endif
