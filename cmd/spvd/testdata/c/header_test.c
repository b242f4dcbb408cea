/* Drives spvd.h against a real daemon, as C and as C++. The working folder has the shaders
 * one.spv and two.spv, what -O makes of them in one.want and two.want, and the watched folder src. */
#include <stdio.h>

#include "spvd.h"

#define CHECK(condition)                                                               \
    do {                                                                               \
        if (!(condition)) {                                                            \
            fprintf(stderr, "line %d: %s (%s)\n", __LINE__, #condition, spvd.error);   \
            exit(1);                                                                   \
        }                                                                              \
    } while (0)

#ifdef _WIN32
#define NAME "q' &%\xc3\xa9\xe2\x80\xa8.spv"
#define SOURCE L"src/q' &%\u00e9\u2028.spv"
#define OUTPUT "\\out\\" NAME
static FILE *create_source(void) { return _wfopen(SOURCE, L"wb"); }
static bool remove_source(void) { return _wremove(SOURCE) == 0; }
static void await_frame(void) { Sleep(2); }
static void break_connection(spvd_fd *fd) {
    CloseHandle((HANDLE)*fd);
    *fd = (spvd_fd)CreateEventW(NULL, TRUE, FALSE, NULL); /* Reading it fails. */
}
#else
#define NAME "q\"\\ <&%\n\xc3\xa9\xe2\x80\xa8.spv"
#define OUTPUT "/out/" NAME
static FILE *create_source(void) { return fopen("src/" NAME, "wb"); }
static bool remove_source(void) { return remove("src/" NAME) == 0; }
static void await_frame(void) { poll(NULL, 0, 2); }
static void break_connection(spvd_fd *fd) { shutdown(*fd, SHUT_RDWR); }
#endif

static spvd_client spvd;
static char file[1 << 16];

static size_t load(const char *path) {
    FILE *in = fopen(path, "rb");
    CHECK(in);
    size_t size = fread(file, 1, sizeof file, in);
    fclose(in);
    return size;
}

static void save_source(size_t size) {
    FILE *out = create_source();
    CHECK(out && fwrite(file, 1, size, out) == size && fclose(out) == 0);
}

static void check_and_free(spvd_module *module, const char *want) {
    CHECK(module->words[0] == 0x07230203 && module->size == load(want) && !memcmp(module->words, file, module->size));
    spvd_free(module);
}

static spvd_event next_event(spvd_event_type type) {
    spvd_event event;
    for (int frame = 0; !spvd_poll(&spvd, &event); frame++) {
        CHECK(frame < 30000);
        await_frame();
    }
    CHECK(event.type == type);
    return event;
}

static void test_optimize(void) {
    const char *flags[] = {"-O", NULL}, *unknown[] = {"--no-such-pass=\"&", NULL};
    spvd_module module;
    CHECK(spvd_optimize(&spvd, file, load("one.spv"), flags, &module));
    check_and_free(&module, "one.want");
    CHECK(spvd_optimize(&spvd, file, load("two.spv"), NULL, &module));
    check_and_free(&module, "two.want");
    CHECK(!spvd_optimize(&spvd, file, load("one.spv"), unknown, &module) && strstr(spvd.error, "--no-such-pass"));
    CHECK(!spvd_optimize(&spvd, NULL, 0, NULL, &module) && !module.words);

    size_t size = 4 << 20; /* More than a socket holds. */
    void *zeros = calloc(size, 1);
    CHECK(!spvd_optimize(&spvd, zeros, size, NULL, &module) && strstr(spvd.error, "SPIR-V"));
    CHECK(!spvd_optimize(&spvd, zeros, size, unknown, &module) && strstr(spvd.error, "--no-such-pass"));
    free(zeros);
}

static void test_events(void) {
    spvd_module module;
    spvd_event event;
    CHECK(spvd_subscribe(&spvd, "./src/") && !spvd_poll(&spvd, &event));

    save_source(load("one.spv"));
    event = next_event(SPVD_UPDATED);
    CHECK(!strcmp(event.path, NAME) && strstr(event.output, OUTPUT) && !*event.variant);
    CHECK(spvd_fetch(&spvd, event.root, event.path, event.variant, &module) && !module.stale);
    check_and_free(&module, "one.want");

    /* A connection that breaks loses nothing. */
    break_connection(&spvd.event_fd);
    save_source(load("two.spv"));
    CHECK(system("spvd sync") == 0);
    event = next_event(SPVD_UPDATED);
    CHECK(event.interface_changed && strchr(event.changes, '\n') && !*event.error);

    save_source(40);
    CHECK(*next_event(SPVD_FAILED).error);
    CHECK(spvd_fetch(&spvd, NULL, "src/" NAME, NULL, &module) && module.stale);
    check_and_free(&module, "two.want");
    CHECK(remove_source());
    CHECK(!next_event(SPVD_REMOVED).interface_changed);
    CHECK(!spvd_fetch(&spvd, "src", NAME, NULL, &module) && strstr(spvd.error, NAME ": file not found"));

    CHECK(system("spvd stop") == 0);
    for (int frame = 0; frame < 3; frame++) CHECK(!spvd_poll(&spvd, &event));
    CHECK(!spvd_fetch(&spvd, "src", NAME, NULL, &module) && strstr(spvd.error, "no daemon is running"));
    CHECK(!spvd_start(&spvd, "./no-such-program") && strstr(spvd.error, "no such program"));
    CHECK(spvd_start(&spvd, NULL) && spvd_start(&spvd, "./no-such-program"));
    next_event(SPVD_RESYNC);
}

/* Each prefix lies in a block of its own size, so that the sanitizer sees any read past its end. */
static void test_cut_lines(void) {
    const char *line = "{\"seq\":7,\"type\":\"updated\",\"new\":[[1],{\"path\":\"]\"}],\"raw\":{\"root\":\"/a%FF%25%\"},\"root\":\"/a\\ufffd\","
                       "\"path\":\"\\u00e9\\u2028\\t\",\"defines\":[\"A=1\",\"B=}\"],\"changes\":[\"a\",\"b\\\\\"],\"diagnostics\":["
                       "{\"file\":\"/i.h\",\"line\":3,\"column\":9,\"severity\":\"warning\",\"message\":\"'}]' \\\" {\"},"
                       "{\"file\":\"/j.h\",\"line\":0,\"severity\":\"error\",\"message\":\"m\"}],\"layout_compatible\":true,\"interface_changed\":true}";
    for (size_t size = 0; size <= strlen(line); size++) {
        char *prefix = (char *)calloc(size + 1, 1);
        spvd_event event;
        bool parsed = spvd_parse_event_((char *)memcpy(prefix, line, size), &event, &spvd.diagnostics_);
        if (size == strlen(line)) {
            const spvd_diagnostic *d = event.diagnostics;
            CHECK(parsed && event.seq == 7 && !strcmp(event.path, "\xc3\xa9\xe2\x80\xa8\t") && !strcmp(event.root, "/a\xff%%"));
            CHECK(!strcmp(event.changes, "a\nb\\") && !strcmp(event.defines, "A=1\nB=}") && event.interface_changed && event.layout_compatible);
            CHECK(event.diagnostic_count == 2 && !strcmp(d[0].file, "/i.h") && d[0].line == 3 && d[0].column == 9);
            CHECK(!strcmp(d[0].message, "'}]' \" {") && !strcmp(d[1].severity, "error") && d[1].line == 0 && d[1].column == 0);
        }
        free(prefix);
    }
}

int main(void) {
    CHECK(!spvd_connect(&spvd, "no-cache") && !spvd_subscribe(&spvd, NULL));
    spvd_close(&spvd);
    CHECK(!spvd_connect(&spvd, "one.spv/cache") && !spvd_start(&spvd, NULL) && strstr(spvd.error, "spvd: "));
    CHECK(spvd_connect(&spvd, NULL));
    test_optimize();
    test_events();
    test_cut_lines();
    spvd_close(&spvd);
    return 0;
}
