package client

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/spvd/spvd/client/files"
)

// Setting is one value, as the user wrote it, and where it came from.
type Setting struct {
	Name   string `json:"name" toml:"-"` // Its key in the config file.
	Value  string `json:"value" toml:"-"`
	Source string `json:"source" toml:"-"` // "default", the config file, a variable or a flag.
}

// Variable returns the name of the environment variable that sets s.
func (s *Setting) Variable() string { return "SPVD_" + strings.ToUpper(s.Name) }

// On tells whether a setting that is a switch is on. "spvd config" and the daemon report a wrong value.
func (s *Setting) On() bool {
	on, _ := strconv.ParseBool(s.Value)
	return on
}

// UnmarshalText takes a value of any simple type from the config file.
func (s *Setting) UnmarshalText(text []byte) error {
	s.Value = string(text)
	return nil
}

// Settings are what the user can choose. They stay text until the daemon reads
// them, since a client needs few and starts thousands of times in a build.
type Settings struct {
	Dir         Setting `toml:"dir"`
	MaxSize     Setting `toml:"max_size"`
	Remote      Setting `toml:"remote"`
	RemoteWait  Setting `toml:"remote_wait"`
	Workers     Setting `toml:"workers"`
	JobTimeout  Setting `toml:"job_timeout"`
	IdleTimeout Setting `toml:"idle_timeout"`
	Verify      Setting `toml:"verify"`
	Disable     Setting `toml:"disable"`

	// File is the path of the config file, which need not exist.
	File string `toml:"-"`
}

// All lists the settings in a fixed order.
func (s *Settings) All() []*Setting {
	return []*Setting{&s.Dir, &s.MaxSize, &s.Remote, &s.RemoteWait, &s.Workers, &s.JobTimeout, &s.IdleTimeout, &s.Verify, &s.Disable}
}

// DefaultSettings returns the settings of a user who has chosen none.
func DefaultSettings() *Settings {
	preset := func(name, value string) Setting { return Setting{name, value, "default"} }
	s := &Settings{
		Dir:         preset("dir", ""),
		MaxSize:     preset("max_size", "5GiB"),
		Remote:      preset("remote", ""),
		RemoteWait:  preset("remote_wait", "auto"),
		Workers:     preset("workers", "auto"),
		JobTimeout:  preset("job_timeout", "2m"),
		IdleTimeout: preset("idle_timeout", "30m"),
		Verify:      preset("verify", "false"),
		Disable:     preset("disable", "false"),
	}
	if cache, err := os.UserCacheDir(); err == nil {
		s.Dir.Value = filepath.Join(cache, "spvd")
	}
	if config, err := os.UserConfigDir(); err == nil {
		s.File = filepath.Join(config, "spvd", "config.toml")
	}
	return s
}

// LoadSettings takes each setting from the first of these that has it: flags
// (by setting name, and may be nil), the environment, the config file, the defaults.
func LoadSettings(flags map[string]string) (*Settings, error) {
	s := DefaultSettings()
	s.File = cmp.Or(os.Getenv("SPVD_CONFIG"), s.File)
	var file Settings
	if err := file.read(s.File); err != nil {
		return nil, err
	}
	written := file.All()
	for i, setting := range s.All() {
		if value := flags[setting.Name]; value != "" {
			setting.Value, setting.Source = value, "--"+strings.ReplaceAll(setting.Name, "_", "-")
		} else if value := os.Getenv(setting.Variable()); value != "" {
			setting.Value, setting.Source = value, setting.Variable()
		} else if value := written[i].Value; value != "" {
			setting.Value, setting.Source = value, s.File
		}
	}
	if s.Dir.Value == "" {
		return nil, errors.New("this user has no cache folder: set SPVD_DIR")
	}
	var err error
	s.Dir.Value, err = files.Abs(s.Dir.Value)
	return s, err
}

func (s *Settings) read(path string) error {
	file, err := os.Open(path)
	if files.Absent(err) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	text := transform.NewReader(file, unicode.BOMOverride(transform.Nop))
	err = toml.NewDecoder(text).DisallowUnknownFields().Decode(s)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		return fmt.Errorf("%s:%d: unknown key %q", path, line, strings.Join(unknown.Errors[0].Key(), "."))
	} else if malformed, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := malformed.Position()
		return fmt.Errorf("%s:%d: %w", path, line, err)
	} else if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	// No shell has seen this path, and it must mean the same from every working folder.
	if rest, ok := strings.CutPrefix(s.Dir.Value, "~/"); ok {
		home, err := os.UserHomeDir()
		s.Dir.Value = filepath.Join(home, rest)
		return err
	} else if s.Dir.Value != "" && !filepath.IsAbs(s.Dir.Value) {
		folder, _ := filepath.Split(path)
		s.Dir.Value = folder + s.Dir.Value
	}
	return nil
}

// Socket returns where the daemon listens: the path of a socket or, on Windows, the name of
// a pipe, which it has only while it runs. It depends on the cache folder alone, so that
// shells, editors and build tools with different environments agree.
func (s *Settings) Socket() string { return s.socket() }

// MakeFolders creates the cache's folder for this user alone, and the way to its socket.
// It refuses a folder that belongs to someone else.
func (s *Settings) MakeFolders() error {
	if err := makePrivateFolder(s.Dir.Value); err != nil {
		return err
	}
	return s.prepareSocket()
}

func (s *Settings) inDir(name string) string { return filepath.Join(s.Dir.Value, name) }
