/* A double of glslc for Windows, where no real one can be had in tests. It follows includes as glslc
 * does, and makes a module that holds a hash of the text. With -DLIBRARY it is a double of
 * shaderc_shared.dll instead, and with -DWRONG one whose results differ from the program's. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct include {
    const char *path;
    size_t path_size;
    const char *text;
    size_t text_size;
} include;
typedef include *(*resolver)(void *data, const char *name, int angled, const char *includer, size_t depth);

typedef struct result {
    uint32_t words[64];
    size_t size;
    char message[512];
} result;

static uint32_t mix(uint32_t hash, const char *text, size_t size) {
    while (size--) hash = (hash ^ (unsigned char)*text++) * 16777619;
    return hash;
}

static uint32_t preprocess(uint32_t hash, const include *file, size_t depth, resolver resolve, result *out) {
    for (const char *line = file->text, *end = line + file->text_size, *next; line < end; line = next) {
        char name[512];
        next = memchr(line, '\n', (size_t)(end - line));
        next = next ? next + 1 : end;
        if (next - line > 10 && !strncmp(line, "#include ", 9) && sscanf(line + 10, "%511[^\">]", name) == 1) {
            const include *inner = resolve(NULL, name, line[9] == '<', file->path, depth);
            if (inner->path_size == 0) snprintf(out->message, sizeof out->message, "%.200s:1: error: '#include' : no %.200s\n", file->path, name);
            else hash = preprocess(hash, inner, depth + 1, resolve, out);
        } else {
            hash = mix(hash, line, (size_t)(next - line));
        }
    }
    return hash;
}

static result *compile(const include *source, uint32_t macros, resolver resolve) {
    result *out = calloc(1, sizeof *out);
    uint32_t hash = preprocess(macros, source, 1, resolve, out);
#ifdef WRONG
    hash++;
#endif
    const uint32_t words[] = {
        0x07230203, 0x10000, 0, 5, 0, 0x20011, 1, 0x3000e, 0, 1, /* Shader, Logical, GLSL450 */
        0x5000f, 5, 1, 0x6e69616d, 0, 0x60010, 1, 17, hash, 1, 1, /* GLCompute "main", LocalSize */
        0x20013, 2, 0x30021, 3, 2, 0x50036, 2, 1, 0, 3, 0x200f8, 4, 0x100fd, 0x10038};
    if (!*out->message) memcpy(out->words, words, out->size = sizeof words);
    return out;
}

#ifdef LIBRARY
#define API __declspec(dllexport)

typedef struct options {
    uint32_t macros;
    resolver resolve;
} options;

API void *shaderc_compiler_initialize(void) { return malloc(1); }
API options *shaderc_compile_options_initialize(void) { return calloc(1, sizeof(options)); }
API void shaderc_compile_options_release(options *o) { free(o); }
API void shaderc_compile_options_set_include_callbacks(options *o, resolver resolve) { o->resolve = resolve; }
API void shaderc_compile_options_add_macro_definition(options *o, const char *name, size_t name_size, const char *value, size_t value_size) {
    o->macros = mix(mix(mix(o->macros, name, name_size), "=", 1), value, value_size);
}
API result *shaderc_compile_into_spv(void *compiler, const char *text, size_t size, int kind, const char *path, const char *entry, options *o) {
    (void)compiler, (void)kind, (void)entry;
    return compile(&(include){path, strlen(path), text, size}, o->macros, o->resolve);
}
API int shaderc_result_get_compilation_status(result *r) { return r->size ? 0 : 2; }
API const void *shaderc_result_get_bytes(result *r) { return r->words; }
API size_t shaderc_result_get_length(result *r) { return r->size; }
API const char *shaderc_result_get_error_message(result *r) { return r->message; }
API void shaderc_result_release(result *r) { free(r); }
#else

static const char *folders[16];
static char prerequisites[8192];

static include *load(const char *folder, size_t folder_size, const char *name) {
    include *file = calloc(1, sizeof *file);
    char *path = malloc(folder_size + strlen(name) + 2), *text = malloc(1 << 16);
    sprintf(path, "%.*s%s%s", (int)folder_size, folder, folder_size && folder[folder_size - 1] != '/' ? "/" : "", name);
    FILE *in = fopen(path, "rb");
    if (in) {
        *file = (include){path, strlen(path), text, fread(text, 1, 1 << 16, in)};
        strcat(strcat(prerequisites, " "), path);
        fclose(in);
    }
    return file;
}

static include *search(void *data, const char *name, int angled, const char *includer, size_t depth) {
    (void)data, (void)depth;
    size_t size = strlen(includer);
    while (size > 0 && !strchr("/\\", includer[--size])) {}
    include *file = angled ? calloc(1, sizeof *file) : load(includer, size, name);
    for (const char **folder = folders; !file->path && *folder; folder++) file = load(*folder, strlen(*folder), name);
    return file;
}

/* Each run adds a byte to the file "runs" in the working folder. */
int main(int count, char **words) {
    const char *source = NULL, *output = "a.spv", *depfile = NULL, *target = "", **folder = folders;
    uint32_t macros = 0;
    for (int i = 1; i < count; i++) {
        if (!strcmp(words[i], "--version")) return puts("a double with GL_GOOGLE_include_directive") < 0;
        else if (!strcmp(words[i], "-o")) output = words[++i];
        else if (!strcmp(words[i], "-MF")) depfile = words[++i];
        else if (!strcmp(words[i], "-MT")) target = words[++i];
        else if (!strncmp(words[i], "-I", 2)) *folder++ = words[i][2] ? words[i] + 2 : words[++i];
        else if (!strncmp(words[i], "-D", 2)) macros = mix(macros, words[i] + 2, strlen(words[i] + 2));
        else if (words[i][0] != '-') source = words[i];
    }
    FILE *out = fopen("runs", "ab");
    fputc('.', out);
    fclose(out);
    const result *made = compile(load("", 0, source), macros, search);
    if (depfile && (out = fopen(depfile, "wb"))) {
        fprintf(out, "%s:%s\n", *target ? target : output, prerequisites);
        fclose(out);
    }
    if (!made->size) return fputs(made->message, stderr), 1;
    out = fopen(output, "wb");
    return !out || fwrite(made->words, 1, made->size, out) != made->size || fclose(out);
}
#endif
