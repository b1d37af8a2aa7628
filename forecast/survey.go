package forecast

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"linkcast/features"
)

// Bounds on what training reads, whatever the size and age of the fleet.
const (
	maxLinks     = 384
	maxLinkSlots = 4 << 20
	maxSlots     = 1 << 16
	maxHistory   = 26 * 7 * 24 * time.Hour
	// Links are sampled in runs of neighbours, so that they have peers.
	runLength = 8
)

// surveyed is a link that training will read.
type surveyed struct {
	Link
	readings int
	first    features.Slot
	size     float64 // the mean change of the target from slot to slot
	share    float64 // of its slots that become rows
}

// survey picks the links to train on and sizes up their past. It leaves out those that have none.
func (s *setting) survey(ctx context.Context, past features.Source, fleet []Link, last features.Slot, rng *rand.Rand) ([]surveyed, error) {
	links := pickLinks(fleet, min(max(maxLinkSlots/s.WarmSlots(), groupSize), maxLinks), rng)
	slots := min(s.Grid.Steps(maxHistory), maxSlots, maxLinkSlots/max(len(links), 1))
	err := inParallel(ctx, len(links), func(i int) error {
		l := &links[i]
		series, err := past.Series(ctx, l.ID, last-features.Slot(slots)+1, last)
		if err != nil {
			return fmt.Errorf("reading the past of %s: %w", l.ID, err)
		}
		rates, previous := series.Columns[features.Rate], math.NaN()
		for j, value := range series.Columns[s.Target] {
			if rates == nil || !(rates[j] >= 0 && value >= 0) {
				continue
			}
			if l.readings++; l.readings == 1 {
				l.first, previous = series.First+features.Slot(j), value
			}
			l.size += (min(math.Abs(value-previous), 1e15) - l.size) / float64(l.readings)
			previous = value
		}
		return nil
	})
	return slices.DeleteFunc(links, func(l surveyed) bool { return l.readings < leastReadings }), err
}

// pickLinks returns up to limit links, in order. Chosen links get half of the places if they can fill them.
func pickLinks(fleet []Link, limit int, rng *rand.Rand) []surveyed {
	fleet = slices.SortedFunc(slices.Values(fleet), func(a, b Link) int { return a.ID.Compare(b.ID) })
	isChosen := func(l Link) bool { return l.Chosen }
	chooseAll := !slices.ContainsFunc(fleet, isChosen)
	runs := slices.Collect(slices.Chunk(fleet, runLength))
	rng.Shuffle(len(runs), func(i, j int) { runs[i], runs[j] = runs[j], runs[i] })

	var first, rest []Link
	for _, run := range runs {
		if len(first) < limit/2 && slices.ContainsFunc(run, isChosen) {
			first = append(first, run...)
		} else if len(rest) < limit {
			rest = append(rest, run...)
		}
	}
	var picked []surveyed
	for _, l := range append(first, rest...)[:min(len(fleet), limit)] {
		l.Chosen = l.Chosen || chooseAll
		picked = append(picked, surveyed{Link: l})
	}
	slices.SortFunc(picked, func(a, b surveyed) int { return a.ID.Compare(b.ID) })
	return picked
}

// shareOut spreads at most maxRows rows over the links, and returns how many to
// expect. Busier links get more, and links that never move few.
func shareOut(links []surveyed, maxRows int) int {
	var meanSize float64
	for _, l := range links {
		meanSize += l.size / float64(len(links))
	}
	var total float64
	for i := range links {
		l := &links[i]
		l.share = 0.05
		if l.size > 0 {
			l.share = min(max(math.Sqrt(l.size/meanSize), 0.4), 3)
		}
		if !l.Chosen {
			l.share /= 4
		}
		total += l.share * float64(l.readings)
	}
	var rows float64
	for i := range links {
		l := &links[i]
		l.share = min(l.share*float64(maxRows)/total, 1)
		rows += l.share * float64(l.readings)
	}
	return int(rows)
}
