package forecast

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"linkcast/features"
	"linkcast/sae"
	"linkcast/telemetry"
)

// ErrTooLittleHistory is Train's answer while the baselines must do.
var ErrTooLittleHistory = errors.New("too little history to train on")

// DefaultRetrain is how often the model is trained anew once history is plentiful.
const DefaultRetrain = 24 * time.Hour

const (
	leastHistory  = 2 * 24 * time.Hour
	leastRows     = 400
	leastHeldOut  = 40
	leastDiscards = 50 // rows followed by discards, for that head to be used
	mostHeldOut   = 3 * 24 * time.Hour
)

// Outcome is what came of training.
type Outcome struct {
	Model     *Model  // the one to use: the new model, or the current one if that did better
	Promoted  bool    // whether Model is new
	Candidate Summary // of the new model, promoted or not
}

// Train fits a model to a bounded sample of the links' past, up to and including
// last. Current is the model in use, or nil; it is kept if it fits the config
// and does better on recent held-out data. The same past and seed give the same model.
func Train(ctx context.Context, config Config, past features.Source, links []Link, last features.Slot, current *Model) (Outcome, error) {
	s, err := newSetting(config)
	if err != nil {
		return Outcome{}, err
	}
	rng := rand.New(rand.NewPCG(s.Seed, uint64(last)))
	sampled, err := s.survey(ctx, past, links, last, rng)
	if err != nil {
		return Outcome{}, err
	}
	first, longest := last, 0
	for _, l := range sampled {
		first, longest = min(first, l.first), max(longest, l.readings)
	}
	if needed := max(min(s.Grid.Steps(leastHistory), s.WarmSlots()), 3*s.lookahead()); longest < needed*9/10 {
		had := s.span(longest)
		if longest == 0 {
			had = "next to none at the interval"
		}
		return Outcome{}, fmt.Errorf("%w: there is %s, and it takes %s", ErrTooLittleHistory, had, s.span(needed))
	}
	if current != nil && current.Fits(config) != nil {
		current = nil
	}
	m := &Model{inputsVersion: inputsVersion, Summary: Summary{
		Kind: s.Kind, Target: s.Target, Step: s.Grid.Step, Zone: s.Zone.String(),
		From: s.Grid.End(first).Time(), Through: s.Grid.End(last).Time(), FleetLinks: len(links), Links: len(sampled),
	}}
	trainShared := func(current *Model) (Outcome, error) {
		data, err := s.sample(ctx, past, sampled, first, last, rng)
		if err != nil {
			return Outcome{}, err
		}
		m.Summary.Rows = len(data.origins)
		return (&trainer{s, data, m, current}).train(ctx)
	}
	if s.Kind == Shared {
		return trainShared(current)
	}
	whole, wholePast, err := s.planWhole(ctx, past, links, first, last)
	if err != nil {
		return Outcome{}, err
	}
	if _, err := trainShared(nil); err != nil {
		return Outcome{}, err
	}
	return wholePast.trainWhole(ctx, whole, m, current)
}

func (s *setting) span(slots int) string {
	return telemetry.FormatDuration(time.Duration(slots) * s.Grid.Step)
}

// RetrainDue reports whether to train at now, given the model in use (or nil),
// when training was last tried (or 0), and how often it is wanted. While history
// is young and each hour adds much to it, that is sooner.
func RetrainDue(current *Model, tried, now telemetry.Millis, every time.Duration) bool {
	wait := time.Hour
	if current != nil {
		tried = max(tried, telemetry.At(current.Summary.Through))
		wait = max(tried.Time().Sub(current.Summary.From)/4, wait)
	}
	return now.Sub(tried) >= min(wait, every)
}

type trainer struct {
	*setting
	*examples
	model, current *Model
}

func (t *trainer) train(ctx context.Context) (Outcome, error) {
	fitted, heldOut, err := t.split()
	if err != nil {
		return Outcome{}, err
	}
	m := t.model
	recipe := t.recipe(t.level.x, []int{128, 64}, sae.Target{Kind: sae.Quantile, Quantiles: quantiles, Sinh: true}, t.level.Y.Cols)
	if m.level, err = recipe.train(ctx, t.level.firstRows(fitted)); err != nil {
		return Outcome{}, err
	}
	m.Summary.HeldOutFrom = t.Grid.End(t.origins[heldOut].slot).Time()
	m.Summary.Inputs, m.Summary.Layers = recipe.architecture.Inputs, recipe.architecture.Hidden
	m.Summary.Skills, m.widths = t.assess(&m.level, heldOut)

	// The models are compared on rows that neither has seen. Where there are
	// too few, as when training twice in a row, on rows that both have.
	kept := Outcome{Model: t.current, Candidate: m.Summary}
	unseen := heldOut
	if t.current != nil {
		unseen = max(heldOut, t.firstAfter(t.Grid.Slot(telemetry.At(t.current.Summary.Through))))
	}
	enoughUnseen := len(t.origins)-unseen >= leastHeldOut
	if enoughUnseen && t.currentIsBetter(unseen) {
		return kept, nil
	}
	if err := recipe.polish(ctx, &m.level, t.level.Examples); err != nil {
		return Outcome{}, err
	}
	if !enoughUnseen && t.currentIsBetter(heldOut) {
		return kept, nil
	}
	if err := t.trainRisk(ctx); err != nil {
		return Outcome{}, err
	}
	return Outcome{Model: m, Promoted: true, Candidate: m.Summary}, nil
}

// split holds out the latest rows. It returns how many rows come before them
// without their targets reaching in, and the first held out.
func (t *trainer) split() (fitted, heldOut int, err error) {
	rows := len(t.origins)
	if rows >= leastRows {
		end := t.origins[rows-1].slot - features.Slot(t.lookahead()) // later rows lack some targets
		known := t.firstAfter(end)
		cut := max(t.origins[known*7/8].slot, end-features.Slot(max(t.Grid.Steps(mostHeldOut), 7*t.lookahead())))
		heldOut = min(t.firstAfter(cut), known-leastHeldOut)
		if heldOut > 0 {
			fitted = t.firstAfter(t.origins[heldOut].slot - features.Slot(t.lookahead()))
		}
	}
	if fitted < leastRows/2 || t.risk.Y.Rows == 0 {
		return 0, 0, fmt.Errorf("%w: the chosen links give too few examples", ErrTooLittleHistory)
	}
	return fitted, heldOut, nil
}

func (t *trainer) currentIsBetter(firstRow int) bool {
	return t.current != nil && t.loss(&t.current.level, firstRow) < t.loss(&t.model.level, firstRow)
}

var quantiles = []float32{missShare, 0.5, 1 - missShare}

// recipe returns the settings that both networks share. The less history there
// is, the more the weights are held back and the inputs thinned out.
func (t *trainer) recipe(x sae.Inputs, hidden []int, target sae.Target, targets int) recipe {
	const scarce = 15_000 // moments: one link for seven weeks
	// Rows whose targets lie far ahead overlap, and so tell less.
	scarcity := min(scarce/t.population(), 1.5) * math.Sqrt(min(farness(slices.Max(t.Horizons)), 12))
	_, inputs := x.Shape()
	r := recipe{
		architecture: sae.Architecture{Inputs: inputs, Hidden: hidden, Targets: slices.Repeat([]sae.Target{target}, targets), Skip: true},
		pretraining:  sae.DefaultPretraining(),
		tuning:       sae.DefaultFineTuning(),
	}
	r.tuning.Decay, r.tuning.Noise = 0.35*math.Pow(scarcity, 0.27), 0.18*math.Pow(scarcity, 0.35)
	r.tuning.Steps = min(max(20*len(t.origins)/r.tuning.Batch, 300), 6000)
	r.pretraining.Steps = min(r.tuning.Steps/2, 400)
	r.pretraining.Seed, r.tuning.Seed = t.Seed, t.Seed
	return r
}

func (t *trainer) trainRisk(ctx context.Context) (err error) {
	next, peaks := 0, make([]float32, peakOutputs)
	t.model.level.predict(t.level.X, 0, func(row int, levels []float32) {
		for ; next < len(t.questions) && int(t.questions[next].origin) == row; next++ {
			for i := range peaks {
				peaks[i] = t.questions[next].distance
			}
			t.placePeaks(peaks, levels)
			t.risk.x.Set(next, peaks)
		}
	})
	r := t.recipe(t.risk.X, []int{64, 32}, sae.Target{Kind: sae.Logistic}, riskOutputs)
	r.tuning.Noise = 0.07
	t.model.Summary.LearntDiscards = t.discards >= leastDiscards
	if t.model.risk, err = r.train(ctx, t.risk.Examples); err != nil {
		return err
	}
	r.tuning.Noise = 0 // thinned inputs teach a caution that whole ones do not call for
	if err := r.polish(ctx, &t.model.risk, t.risk.Examples); err != nil {
		return err
	}
	t.model.correction = t.fitCorrection()
	return nil
}
