/* Renders a fragment shader to an image file, and again whenever spvd has a new result for it.
 *
 *     preview FOLDER VERTEX FRAGMENT IMAGE.ppm
 *
 * FOLDER is one that spvd watches and compiles, and the shaders are named relative to it.
 * They may use no descriptors or push constants. renderer.h has all of the Vulkan.
 */
#include "../c/spvd.h"
#include "renderer.h"

typedef struct {
    spvd_client spvd;
    Renderer renderer;
    const char *folder, *vertex, *fragment, *image;
} Preview;

/* Writes by rename, so that a viewer never sees half an image. */
static bool save_image(const char *path, const uint8_t *rgba) {
    char draft[4096];
    snprintf(draft, sizeof draft, "%s.tmp", path);
    FILE *file = fopen(draft, "wb");
    if (!file) return false;
    fprintf(file, "P6\n%d %d\n255\n", SIDE, SIDE);
    for (int i = 0; i < SIDE * SIDE; i++) fwrite(rgba + 4 * i, 1, 3, file);
    bool written = !ferror(file);
    return fclose(file) == 0 && written && rename(draft, path) == 0;
}

static void redraw(Preview *p) {
    spvd_module vertex = {0}, fragment = {0};
    if (spvd_fetch(&p->spvd, p->folder, p->vertex, NULL, &vertex) &&
        spvd_fetch(&p->spvd, p->folder, p->fragment, NULL, &fragment)) {
        const uint8_t *rgba = render(&p->renderer, vertex.words, vertex.size, fragment.words, fragment.size);
        const uint8_t *centre = rgba + 4 * (SIDE / 2 * SIDE + SIDE / 2);
        if (save_image(p->image, rgba))
            printf("rendered; the centre is #%02x%02x%02x\n", centre[0], centre[1], centre[2]);
        else
            perror(p->image);
    } else {
        fprintf(stderr, "%s\n", p->spvd.error);
    }
    fflush(stdout);
    spvd_free(&vertex);
    spvd_free(&fragment);
}

/* An engine would show these in an overlay, which the next update clears. */
static void report(const spvd_event *event) {
    for (size_t i = 0; i < event->diagnostic_count; i++) {
        const spvd_diagnostic *d = &event->diagnostics[i];
        fprintf(stderr, "%s:%d: %s: %s\n", d->file, d->line, d->severity, d->message);
    }
    if (event->type == SPVD_FAILED && !event->diagnostic_count) fprintf(stderr, "%s: %s\n", event->path, event->error);
    if (event->type == SPVD_UPDATED && !event->layout_compatible) printf("%s needs a new pipeline layout:\n%s\n", event->path, event->changes);
}

/* What an engine does once in each frame. */
static bool shaders_changed(Preview *p) {
    bool changed = false;
    for (spvd_event event; spvd_poll(&p->spvd, &event);) {
        bool ours = !strcmp(event.path, p->vertex) || !strcmp(event.path, p->fragment);
        if (ours) report(&event);
        changed |= event.type == SPVD_RESYNC || (ours && event.type == SPVD_UPDATED);
    }
    return changed;
}

int main(int argc, char **argv) {
    if (argc != 5) {
        fprintf(stderr, "usage: preview FOLDER VERTEX FRAGMENT IMAGE.ppm\n");
        return 2;
    }
    Preview p = {.folder = argv[1], .vertex = argv[2], .fragment = argv[3], .image = argv[4]};
    if (!spvd_connect(&p.spvd, NULL) || !spvd_subscribe(&p.spvd, p.folder)) {
        fprintf(stderr, "%s\n", p.spvd.error);
        return 1;
    }
    start_renderer(&p.renderer);
    redraw(&p);
    for (;;) {
        if (shaders_changed(&p)) redraw(&p);
        /* With no frames to draw, sleep until there is news. */
        poll(&(struct pollfd){.fd = p.spvd.event_fd, .events = POLLIN}, 1, 200);
    }
}
