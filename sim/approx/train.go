package approx

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"linkcast/internal/nn"
	"linkcast/sim/packet"
)

// Training says how a model is made.
type Training struct {
	Size     Size
	Clusters int           // in the full run that is learned from
	Duration time.Duration // over which that run's flows start
	Steps    int           // of the optimiser, for each LSTM
	Seed     uint64
	// Progress, if set, hears how much is done, from 0 to 1, from any goroutine.
	Progress func(share float64)
}

// DefaultTraining was chosen by end-to-end error: see docs/sim-approx.md.
func DefaultTraining() Training {
	return Training{Size: Size{1, 16}, Clusters: 2, Duration: time.Second, Steps: 4000, Seed: 1}
}

// Train makes a model for web-search traffic at a load on a network. The run that
// it learns from is small, but has that network's share of traffic between clusters.
func Train(ctx context.Context, network packet.Network, load float64, t Training) (*Model, error) {
	if err := cmp.Or(network.Validate(), t.Size.Validate()); err != nil {
		return nil, err
	}
	if min(network.Clusters, t.Clusters) < 2 {
		return nil, errors.New("a model needs at least two clusters")
	}
	if t.Steps < 1 {
		return nil, fmt.Errorf("training needs at least one step, not %d", t.Steps)
	}
	progress := func(share float64) {
		if t.Progress != nil {
			t.Progress(share)
		}
	}
	small := network
	small.Clusters = min(t.Clusters, network.Clusters)
	// Its traffic is never that of a later run, even one with the same seed.
	flows, err := packet.WebSearch{Load: load, Duration: t.Duration, CrossShare: network.CrossShare()}.Flows(small, ^t.Seed)
	if err != nil {
		return nil, err
	}
	r := newRecorder(&small, flows, t.Seed)
	_, err = packet.Run(ctx, small, flows, packet.Options{
		Seed: t.Seed, Taps: []packet.Tap{r.tap()},
		Progress: func(finished int) { progress(float64(finished) / float64(2*len(flows))) },
	})
	if err != nil {
		return nil, err
	}
	if r.total == 0 {
		return nil, errors.New("no flow crossed between clusters; train for longer")
	}

	m := &Model{Description: Description{modelVersion, network, load, t.Size}}
	m.macro = nn.NewParams(m.Shapes())
	var steps atomic.Int64
	stepped := func() { progress(0.5 + float64(steps.Add(1))/float64(4*t.Steps)) }
	group, ctx := errgroup.WithContext(ctx)
	for _, d := range []direction{entering, leaving} {
		group.Go(func() (err error) {
			p, streams := newPassage(&m.Network, d == leaving), r.recorded(d)
			fitMacro(p, streams, m.table(d), m.values(d))
			if t.Size.Layers > 0 {
				m.micro[d], err = fitMicro(ctx, p, streams, m.table(d), &t, stepped)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return m, nil
}
