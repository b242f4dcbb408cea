package main

import "github.com/spf13/cobra"

func startCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "start",
		Short: "Start the daemon in the background",
		Long: `Start the daemon in the background, unless it runs, and return once it answers.
Its detached watches resume. Other commands start it themselves when they need it.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := connect(cmd)
			if err == nil {
				_, err = c.Stats(cmd.Context())
			}
			return err
		},
	}
	cmd.Flags().String("dir", "", "keep the cache in the folder `DIR`")
	cmd.Flags().Lookup("dir").Annotations = map[string][]string{settingAnnotation: {}}
	return cmd
}
