package main

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/cobra"

	"linkcast/internal/testenv"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"linkcast": main}) }

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script", RequireExplicitExec: true,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "appears": appears},
	})
}

// exits runs "exits STATUS PROGRAM ARG...", since "! exec" cannot tell 1 from 2.
func exits(script *testscript.TestScript, _ bool, args []string) {
	status, err := 0, script.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status, err = exit.ExitCode(), nil
	}
	if script.Check(err); strconv.Itoa(status) != args[0] {
		script.Fatalf("exit status %d, want %s", status, args[0])
	}
}

// appears runs "appears FILE", which waits for a program in the background to make it.
func appears(script *testscript.TestScript, _ bool, args []string) {
	testenv.Eventually(script, args[0], func() bool {
		_, err := os.Stat(script.MkAbs(args[0]))
		return err == nil
	})
}

func allCommands(parent *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{parent}
	for _, child := range parent.Commands() {
		all = append(all, allCommands(child)...)
	}
	return all
}

func TestEveryCommandHasExamplesWhoseFlagsExist(t *testing.T) {
	for _, cmd := range allCommands(newRootCommand()) {
		if !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		for example := range strings.Lines(cmd.Example) {
			example = strings.TrimPrefix(strings.TrimSpace(example), "sudo -u linkcast ")
			words := strings.Fields(example)
			shown, _, _ := cmd.Root().Find(words[1:])
			for _, word := range words {
				if name, isFlag := strings.CutPrefix(word, "--"); isFlag && shown.Flag(name) == nil {
					t.Errorf("%q: there is no flag %s", example, word)
				}
			}
		}
	}
}

func TestEveryCommandThatPrintsResultsTakesFormat(t *testing.T) {
	// These serve, print no results, or write files of one fixed form.
	without := []string{"demo", "run", "reload", "export", "backup", "restore", "sim fleet", "sim train"}
	for _, cmd := range allCommands(newRootCommand()) {
		if !cmd.HasSubCommands() && cmd.Flag("format") == nil && !slices.Contains(without, strings.TrimPrefix(cmd.CommandPath(), "linkcast ")) {
			t.Errorf("%s takes no --format", cmd.CommandPath())
		}
	}
}
