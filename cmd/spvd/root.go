package main

import (
	"encoding/json"
	"os"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/spvd/spvd/client"
	"github.com/spvd/spvd/cmd/internal/cli"
	"github.com/spvd/spvd/daemon"
)

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "spvd",
		Short:         "Optimize SPIR-V shaders, and cache the results",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(
		optCommand(),
		buildCommand(),
		initCommand(),

		watchCommand(),
		unwatchCommand(),
		getCommand(),
		syncCommand(),
		eventsCommand(),

		serveCommand(),
		startCommand(),
		statusCommand(),
		stopCommand(),

		statsCommand(),
		explainCommand(),
		configCommand(),
		cacheCommand(),

		disCommand(),
		asCommand(),
		reflectCommand(),
		reduceCommand(),
		bisectCommand(),
		benchCommand(),

		versionCommand(),
	)
	return root
}

// markStart returns a flag that is set once cobra has accepted the command line and runs a command.
func markStart(root *cobra.Command) *bool {
	started := new(bool)
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		// Cobra would make these checks only after this hook.
		if err := cmd.ValidateRequiredFlags(); err != nil {
			return err
		}
		err := cmd.ValidateFlagGroups()
		*started = err == nil
		return err
	}
	return started
}

// oneLine joins a message that cobra spreads over several lines.
func oneLine(err error) string { return strings.Join(strings.Fields(err.Error()), " ") }

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return printVersion() },
	}
}

func printVersion() error { return cli.WriteFile("-", []byte("spvd "+version()+"\n")) }

func version() string {
	release := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		release = info.Main.Version
	}
	return release + " " + runtime.GOOS + "/" + runtime.GOARCH
}

// loadSettings returns the user's settings, with those of cmd's flags that are named after one.
func loadSettings(cmd *cobra.Command) (*client.Settings, error) {
	flags := map[string]string{}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if flag.Annotations[settingAnnotation] != nil {
			flags[strings.ReplaceAll(flag.Name, "-", "_")] = flag.Value.String()
		}
	})
	return client.LoadSettings(flags)
}

const settingAnnotation = "setting"

// connect returns a client that accepts only this build's results. It starts nothing yet.
func connect(cmd *cobra.Command) (*client.Client, error) {
	settings, err := loadSettings(cmd)
	if err != nil {
		return nil, err
	}
	if err := daemon.CheckSettings(settings); err != nil {
		return nil, err
	}
	self, err := os.Executable()
	return &client.Client{Settings: settings, Program: self, Notify: notify}, err
}

func notify(message string) { cli.Printf(os.Stderr, "spvd: warning: %s", message) }

func printJSON(value any) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
