package main

import (
	"fmt"
	"os"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"linkcast/internal/config"
	"linkcast/store/backend"
)

func init() { commands = append(commands, newBackupCommand, newRestoreCommand) }

func newBackupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "backup ARCHIVE --config FILE",
		Short:   "Copy samples, model and alerts into one archive, while the daemon runs",
		Example: "  linkcast backup linkcast.tar.gz --config linkcast.yml",
		Args:    cobra.ExactArgs(1),
	}
	path := configFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		archive, err := renameio.NewPendingFile(args[0], renameio.WithPermissions(0o600))
		if err != nil {
			return err
		}
		defer archive.Cleanup() //nolint:errcheck // it has nothing to do once the file is in place
		if err := inWorkspace(cmd.Context(), *path, func(w *workspace) error { return w.Backup(cmd.Context(), archive) }); err != nil {
			return err
		}
		if err := archive.CloseAtomicallyReplace(); err != nil {
			return err
		}
		fmt.Fprintln(cmd.ErrOrStderr(), "Wrote", args[0])
		return nil
	}
	return cmd
}

func newRestoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "restore ARCHIVE --config FILE",
		Short:   "Unpack a backup into an empty data folder",
		Example: "  linkcast restore linkcast.tar.gz --config linkcast.yml",
		Args:    cobra.ExactArgs(1),
	}
	path := configFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		cfg, err := config.LoadForData(*path)
		if err != nil {
			return err
		}
		archive, err := os.Open(args[0])
		if err != nil {
			return err
		}
		defer archive.Close()
		if err := backend.Restore(archive, cfg.DataDir); err != nil {
			return err
		}
		fmt.Fprintln(cmd.ErrOrStderr(), "Restored into", cfg.DataDir)
		return nil
	}
	return cmd
}
