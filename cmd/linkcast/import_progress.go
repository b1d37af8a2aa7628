package main

import (
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// shareBar shows how much of a job is done, on a terminal only.
type shareBar struct{ bar *progressbar.ProgressBar }

const shareSteps = 1000

func newShareBar(w io.Writer, description string) shareBar {
	file, isFile := w.(*os.File)
	// One step more than set can reach, since a bar that has filled up stays so.
	return shareBar{progressbar.NewOptions(shareSteps+1,
		progressbar.OptionSetVisibility(isFile && term.IsTerminal(int(file.Fd()))),
		progressbar.OptionSetWriter(w), progressbar.OptionSetDescription(description),
		progressbar.OptionSetPredictTime(false), progressbar.OptionThrottle(100*time.Millisecond))}
}

// A terminal that cannot be written to is no reason to stop the job.
func (b shareBar) set(share float64) { _ = b.bar.Set(int(share * shareSteps)) }
func (b shareBar) clear()            { _ = b.bar.Clear() }

func (b shareBar) describe(description string) { b.bar.Describe(description) }
