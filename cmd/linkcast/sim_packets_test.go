package main

import (
	"bytes"
	"errors"
	"os"
	"strings"
	"testing"
)

// runPacketTool runs a command line, and returns its standard output.
func runPacketTool(t *testing.T, line string) (string, error) {
	var stdout, stderr bytes.Buffer
	root := newRootCommand()
	root.SetArgs(strings.Fields(line))
	root.SetOut(&stdout)
	root.SetErr(&stderr)
	err := root.ExecuteContext(t.Context())
	return stdout.String(), err
}

func mustRunPacketTool(t *testing.T, line string) string {
	t.Helper()
	out, err := runPacketTool(t, line)
	if err != nil {
		t.Fatalf("%s: %v", line, err)
	}
	return out
}

func TestSimPacketsRepeatsARunFromItsFlowsFile(t *testing.T) {
	t.Chdir(t.TempDir())
	first := mustRunPacketTool(t, "sim packets --load 20% --duration 10ms --write-flows flows.csv --plot cdfs.pdf --format json")
	if again := mustRunPacketTool(t, "sim packets --flows flows.csv --format json"); again != first {
		t.Errorf("got %s, want %s", again, first)
	}
	if other := mustRunPacketTool(t, "sim packets --flows flows.csv --format json --seed 2"); other == first {
		t.Error("the seed changes nothing")
	}
}

func TestSimPacketsWritesCompletionTimes(t *testing.T) {
	t.Chdir(t.TempDir())
	mustRunPacketTool(t, "sim packets --incast 1 --incast-bytes 1460 --fct fct.csv")
	// Three times six links of 10 µs; on each, 2 × 37 ns for the SYNs and 1202 ns for the data; 34 ns for the ACK ahead of it.
	if got, _ := os.ReadFile("fct.csv"); string(got) != "flow,fct_ns\n0,187690\n" {
		t.Errorf("got %q", got)
	}
}

func TestSimulatedCountersCanBeBacktested(t *testing.T) {
	t.Chdir(t.TempDir())
	mustRunPacketTool(t, "sim packets --speed 1M --min-rto 1s --load 10% --duration 1h --port tor0:agg0 --counters counters.csv --interval 5s")
	if out := mustRunPacketTool(t, "backtest counters.csv --horizons 5s --predictions predictions.csv"); out == "" {
		t.Error("the backtest printed nothing")
	}
	if got, _ := os.ReadFile("predictions.csv"); !bytes.Contains(got, []byte("tor0 agg0 out")) {
		t.Errorf("the predictions begin %.200q", got)
	}
}

func TestSimTrainMakesAModelForSimPackets(t *testing.T) {
	t.Chdir(t.TempDir())
	mustRunPacketTool(t, "sim train --clusters 16 --train-flows 60 --train-steps 5")
	if out := mustRunPacketTool(t, "sim packets --clusters 16 --duration 5ms --approx clusters.model"); !strings.Contains(out, "MODELLED") {
		t.Errorf("got %s", out)
	}
	_, err := runPacketTool(t, "sim packets --transport dctcp --approx clusters.model")
	if err == nil || !strings.Contains(err.Error(), "--transport newreno") {
		t.Errorf("another transport gives %v", err)
	}
}

func TestImpossibleSimulationsAreWrongUsage(t *testing.T) {
	for line, cause := range map[string]string{
		"sim packets --clusters 0":                 "clusters is 0",
		"sim packets --incast 16":                  "from 1 to 15",
		"sim packets --duration 1000h":             "the limit is",
		"sim packets --trace trace.csv":            "needs --port",
		"sim packets --port tor9:*":                "no simulated port",
		"sim train --clusters 1":                   "at least two clusters",
		"sim compare --clusters 128,1":             "at least two clusters",
		"sim compare --size 9x9":                   "1 to 4 layers",
		"sim packets --transport dctcp --buffer 5": "marking threshold",
	} {
		_, err := runPacketTool(t, line)
		if _, isUsage := errors.AsType[usageError](err); !isUsage || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s gives %v", line, err)
		}
	}
}
