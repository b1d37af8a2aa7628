package forecast

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"linkcast/features"
	"linkcast/sae"
	"linkcast/telemetry"
)

const (
	maxRows     = 160_000
	maxRiskRows = 180_000
	// Targets further out than this many units are cut back to it.
	largestTarget = 60
	// A link whose Unit is under this has not moved for a day or more.
	idleUnit = 0.0031
)

// examples is a sample of the past, oldest first.
type examples struct {
	level, risk table
	origins     []origin   // for each row of level
	baselines   []float32  // for each row of level: Smoothed, then Seasonal at each horizon, in Units
	questions   []question // for each row of risk
	discards    int        // rows of level after which there were discards
}

// table is one network's examples.
type table struct {
	sae.Examples
	x *sae.Compact // X
}

func newTable(rows, inputs, targets int) table {
	rows += rows/50 + 64 // sampling may draw a few more than expected
	x := sae.NewCompact(rows, inputs)
	return table{sae.Examples{X: x, Y: sae.Matrix{Cols: targets, Data: make([]float32, 0, rows*targets)}}, x}
}

func (t *table) firstRows(n int) sae.Examples {
	e := t.Examples
	e.X, e.Y, e.Weights = t.x.Head(n), e.Y.Slice(0, n), e.Weights[:n]
	return e
}

// question is what a row of risk asks.
type question struct {
	origin   int32   // its row of level
	distance float32 // the value of the inputs that wait for placePeaks
	actual   bool    // whether it is about the link's own threshold, and that is not yet held
}

// origin is what it takes to turn a row's errors back into the target's unit.
type origin struct {
	slot  features.Slot
	unit  float32 // the target's Unit
	scale float32 // the target's value and floor
	share float32 // the chance that the row had of being sampled
}

// sampler replays the past of some links, and notes inputs and what came next.
type sampler struct {
	reader
	examples
	rows       *rand.Rand // picks the rows, the same ones however thresholds are drawn
	rng        *rand.Rand
	last       features.Slot
	thresholds float64 // how many to make up for each row
	riskRow    []float32
}

// sample replays the links up to last, a page of time at a time.
func (s *setting) sample(ctx context.Context, past features.Source, links []surveyed, first, last features.Slot, rng *rand.Rand) (*examples, error) {
	rows := shareOut(links, maxRows)
	sm := &sampler{
		reader: reader{setting: s}, rows: rand.New(rand.NewPCG(rng.Uint64(), rng.Uint64())), rng: rng,
		last: last, thresholds: min(maxRiskRows/float64(rows+1), 4),
	}
	levelInputs, riskInputs := s.widths()
	sm.level = newTable(rows, levelInputs, len(s.steps)+len(peakSpans))
	sm.risk = newTable(int(float64(rows)*sm.thresholds), riskInputs, riskOutputs)

	states, ids := make([]*link, len(links)), make([]telemetry.LinkID, len(links))
	ahead := 0
	for i := range links {
		states[i], ids[i] = s.newLink(links[i].Link), links[i].ID
		ahead = max(ahead, s.lookahead(), s.Grid.Steps(riskSpans[len(riskSpans)-1])+states[i].holdSlots)
	}
	groups := formGroups(states) // which keeps the order, as links are sorted
	futures := make([]future, len(links))
	pageSlots := features.PageSlots(3*len(links), ahead) // short pages leave room for the rows
	for _, l := range links {
		first = min(first, l.coarseFrom)
	}
	for ; first <= last; first += pageSlots {
		end := min(first+pageSlots-1, last)
		page, err := features.ReadPage(ctx, past, ids, first, min(end+features.Slot(ahead), last))
		if err != nil {
			return nil, err
		}
		for i := range futures {
			futures[i].load(page[i], states[i].holdSlots)
		}
		for _, m := range s.calendar.Span(first, end) {
			for i, l := range states {
				l.recall(s, &m, &page[i])
			}
			sm.sampleSlot(groups, links, futures, &m)
		}
	}
	sm.weigh()
	sm.level.TargetWeights = slices.Repeat([]float32{1}, sm.level.Y.Cols)
	for i, horizon := range s.Horizons {
		sm.level.TargetWeights[i] = float32(math.Pow(farness(horizon), -0.7)) // or its large errors crowd out the rest
	}
	return &sm.examples, nil
}

// lookahead is how many slots after its origin a row's targets reach, hold times aside.
func (s *setting) lookahead() int {
	return max(slices.Max(s.steps), s.Grid.Steps(peakSpans[len(peakSpans)-1]))
}

// farness is 1 for a horizon of two hours or less, and grows in proportion beyond.
func farness(horizon time.Duration) float64 { return max(horizon.Hours()/2, 1) }

func (sm *sampler) sampleSlot(groups []group, links []surveyed, futures []future, m *features.Moment) {
	i := 0
	for j := range groups {
		g := &groups[j]
		g.listen(m)
		for _, l := range g.links {
			if sm.rows.Float64() < links[i].share && l.rate.Seen() >= leastReadings && l.rate.Measured(m.Slot) && l.target.Measured(m.Slot) {
				sm.addRow(l, g, m, &futures[i], &links[i])
			}
			i++
		}
	}
}

func (sm *sampler) addRow(l *link, g *group, m *features.Moment, next *future, about *surveyed) {
	sm.read(l, g, m)
	sm.level.x.Append(sm.inputs)
	y := &sm.level.Y
	target := func(h *features.History, value, stretch float32) float32 {
		if !l.Chosen || !(value >= 0) {
			return float32(math.NaN())
		}
		return min(max(h.Change(value)/h.Unit()/stretch, -largestTarget), largestTarget)
	}
	for _, steps := range sm.steps {
		y.Data = append(y.Data, target(l.target, next.value(m.Slot+features.Slot(steps), sm.Target), stretch(steps)))
	}
	var peaks [len(riskSpans)]float32
	for i, span := range riskSpans {
		peaks[i] = next.peak(m.Slot, sm.Grid.Steps(span)+l.holdSlots-1)
		if slices.Contains(peakSpans[:], span) {
			y.Data = append(y.Data, target(&l.rate, peaks[i], sm.peakStretch()))
		}
	}
	y.Rows++

	unit := l.target.Unit()
	sm.origins = append(sm.origins, origin{m.Slot, unit, float32(l.target.Last()) + l.target.Floor(), float32(about.share)})
	sm.baselines = append(sm.baselines, l.target.Smoothed(m)/unit)
	for _, move := range sm.target().Seasonal {
		sm.baselines = append(sm.baselines, move/unit)
	}
	if l.Chosen {
		sm.addRiskRows(l, m, about.troubled, peaks, next.discards(m.Slot, sm.Grid.Steps(peakSpans[0])))
	}
}

// addRiskRows asks of one moment whether each of some made-up thresholds would
// have been held. Real congestion is too rare to learn from, and any link at
// any time is an example of how close calls turn out.
func (sm *sampler) addRiskRows(l *link, m *features.Moment, troubled bool, peaks [len(riskSpans)]float32, discards float32) {
	if discards > 0 {
		sm.discards++
	}
	y := &sm.risk.Y
	for range int(sm.thresholds + sm.rng.Float64()) {
		// The real threshold has lessons of its own, as where discards raise the load towards the capacity.
		limit := float32(l.limit())
		actual := limit > 0 && sm.rng.Float64() < 0.1+0.3*float64(btoi(troubled))
		if !actual {
			limit = sm.makeUpLimit(l)
		}
		sm.riskRow = sm.appendRisk(sm.riskRow[:0], l, m, limit)
		sm.questions = append(sm.questions, question{int32(len(sm.origins) - 1), sm.riskRow[0], actual && l.peaks.Held() < limit})
		sm.risk.x.Append(sm.riskRow)
		for _, peak := range peaks {
			if peak >= 0 {
				peak = float32(btoi(peak >= limit))
			}
			y.Data = append(y.Data, peak)
		}
		y.Data = append(y.Data, discards)
		y.Rows++
	}
}

// makeUpLimit draws a threshold from the link's past alone: mostly among last
// week's higher peaks, sometimes just above the present load or far from it.
func (sm *sampler) makeUpLimit(l *link) float32 {
	draw := sm.rng.Float64()
	limit := max(l.peaks.Held(), l.rate.Floor())
	if draw > 0.75 {
		return float32(l.rate.From(float64(limit), l.rate.Unit()*float32(4*sm.rng.ExpFloat64()-1))) + 1e-3
	}
	var high float32
	for range 6 {
		if peak := l.peaks.Pick(sm.rng.Float64()); peak > high {
			high = peak
		}
	}
	move := 0.5 * l.rate.Unit() * float32(sm.rng.NormFloat64())
	if draw > 0.68 {
		move = float32(sm.rng.ExpFloat64())
	}
	return max(float32(l.rate.From(float64(high), move)), l.rate.Floor())
}

// weigh makes rows count by the root of what their errors are worth: big links
// matter most, yet small ones are not drowned out.
func (e *examples) weigh() {
	var size, count float64
	for _, o := range e.origins {
		size += float64(o.unit * o.scale / o.share)
		count += float64(1 / o.share)
	}
	e.level.Weights = make([]float32, len(e.origins))
	var sum float64
	for i, o := range e.origins {
		weight := math.Sqrt(min(max(float64(o.unit*o.scale)*count/size, 0.05), 20)) / float64(o.share)
		if o.unit < idleUnit {
			weight = 0.1 * count / float64(len(e.origins))
		}
		e.level.Weights[i] = float32(weight)
		sum += weight
	}
	for i := range e.level.Weights {
		e.level.Weights[i] *= float32(float64(len(e.origins)) / sum)
	}
}

// firstAfter returns the first row of level whose origin is after a slot.
func (e *examples) firstAfter(slot features.Slot) int {
	i, _ := slices.BinarySearchFunc(e.origins, slot, func(o origin, slot features.Slot) int { return 2*btoi(o.slot > slot) - 1 })
	return i
}

// population is how many moments the rows were sampled from.
func (e *examples) population() (n float64) {
	for _, o := range e.origins {
		n += float64(1 / o.share)
	}
	return n
}
