// Command manual writes cbq's manual pages and shell completions into the folder that it is given.
package main

import (
	"errors"
	"log"
	"os"
	"path/filepath"

	"github.com/spf13/cobra/doc"

	"cbq/internal/cli"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: manual FOLDER")
	}
	if err := write(filepath.Join(os.Args[1], "man"), filepath.Join(os.Args[1], "completions")); err != nil {
		log.Fatal(err)
	}
}

func write(man, completions string) error {
	// The pages show the default folders, which must not be those of whoever builds them.
	if err := errors.Join(os.Setenv("HOME", "~"), os.Unsetenv("XDG_CONFIG_HOME"), os.Unsetenv("XDG_DATA_HOME")); err != nil {
		return err
	}
	root := cli.Commands()
	root.DisableAutoGenTag = true
	return errors.Join(
		os.RemoveAll(man), os.MkdirAll(man, 0o750), os.MkdirAll(completions, 0o750),
		doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "cbq", Manual: "cbq manual"}, man),
		root.GenBashCompletionFileV2(filepath.Join(completions, "cbq.bash"), true),
		root.GenZshCompletionFile(filepath.Join(completions, "cbq.zsh")),
		root.GenFishCompletionFile(filepath.Join(completions, "cbq.fish"), true),
		root.GenPowerShellCompletionFileWithDesc(filepath.Join(completions, "cbq.ps1")),
	)
}
