package client

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func writeConfig(t *testing.T, text string) string {
	t.Helper()
	for _, setting := range DefaultSettings().All() {
		t.Setenv(setting.Variable(), "")
	}
	path := filepath.Join(t.TempDir(), "config.toml")
	t.Setenv("SPVD_CONFIG", path)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestFlagsBeatTheEnvironmentWhichBeatsTheFile(t *testing.T) {
	path := writeConfig(t, "dir = 'cache'\nworkers = 1\njob_timeout = '1s'\nmax_size = '1GB'\n")
	t.Setenv("SPVD_MAX_SIZE", "2GB")
	t.Setenv("SPVD_JOB_TIMEOUT", "2s")
	s, err := LoadSettings(map[string]string{"max_size": "3GB"})
	if err != nil {
		t.Fatal(err)
	}
	for got, want := range map[*Setting]Setting{
		&s.MaxSize:     {"max_size", "3GB", "--max-size"},
		&s.JobTimeout:  {"job_timeout", "2s", "SPVD_JOB_TIMEOUT"},
		&s.Workers:     {"workers", "1", path},
		&s.Dir:         {"dir", filepath.Join(filepath.Dir(path), "cache"), path},
		&s.IdleTimeout: {"idle_timeout", "30m", "default"},
	} {
		if *got != want {
			t.Errorf("got %v, want %v", *got, want)
		}
	}
}

func TestConfigFileAsWindowsSavesIt(t *testing.T) {
	const text = "# Mine.\r\n\r\ndir = 'cache'\r\nmax_size = \"1GB\" # Enough.\r\n"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	for _, saved := range []string{text, "\ufeff" + text, wide} {
		writeConfig(t, saved)
		if s, err := LoadSettings(nil); err != nil || s.MaxSize.Value != "1GB" {
			t.Errorf("%q gave %v, %v", saved, s, err)
		}
	}
}

func TestConfigErrorsNameTheLine(t *testing.T) {
	for text, want := range map[string]string{
		"workers = 1\n\nmax_sise = '1GB'\n":   `config.toml:3: unknown key "max_sise"`,
		"\n[cache]\ndir = 'x'\n":              `config.toml:2: unknown key "cache"`,
		"\nmax_size = 1GB\n":                  "config.toml:2: ",
		"\nworkers = [1]\n":                   "config.toml:2: ",
		"\n[remote]\nurl = 'redis://cache'\n": "config.toml:",
		"\n[remote]\nvalue = 'redis://cache'": "config.toml:",
	} {
		writeConfig(t, text)
		if _, err := LoadSettings(nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}
