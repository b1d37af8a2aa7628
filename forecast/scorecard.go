package forecast

import (
	"math"

	"linkcast/features"
)

const (
	// A band should be missed this often on each side.
	missShare = 0.1
	// How many forecasts of a horizon wait to be checked: one for each hour of it, within these bounds.
	fewestPending, mostPending = 6, 24
	// Speakers are compared over about this many checked forecasts.
	errorMemory = 1500
	// No error counts for more than this many Units, so that one spike decides nothing.
	largestError = 30
)

// scorecard checks a link's forecasts as their time comes. That is held-out
// data by construction, and it decides who speaks and how wide the bands are.
type scorecard struct {
	horizons []horizonCard
	errors   [NumSpeakers]float32 // running means, over all horizons
	checked  float32
	speaker  Speaker
	modelled bool // whether the model has made forecasts
}

type horizonCard struct {
	pending []pending
	stride  int64      // a forecast is kept every so many slots
	widths  [2]float32 // what the band is stretched by below and above the median
	checked float32
}

type pending struct {
	due       int32 // the slot's low bits
	low, high float32
	medians   [NumSpeakers]float32
}

func (s *setting) newScorecard() scorecard {
	card := scorecard{horizons: make([]horizonCard, len(s.steps))}
	for i, ahead := range s.steps {
		room := min(max(int(s.Horizons[i].Hours()), fewestPending), mostPending)
		stride := (ahead + room - 1) / room
		card.horizons[i] = horizonCard{
			pending: make([]pending, (ahead+stride-1)/stride), stride: int64(stride), widths: [2]float32{1, 1},
		}
	}
	return card
}

// place returns where the forecast that is due in a slot is kept, or nil if it is not.
func (h *horizonCard) place(due features.Slot) *pending {
	if int64(due)%h.stride != 0 {
		return nil
	}
	return &h.pending[uint64(int64(due)/h.stride)%uint64(len(h.pending))]
}

// check scores the forecasts that were made for this slot. No error counts for
// more than limit, so that one spike does not change the speaker.
func (c *scorecard) check(slot features.Slot, actual, limit float32) {
	for i := range c.horizons {
		h := &c.horizons[i]
		p := h.place(slot)
		if p == nil || p.due != int32(slot) {
			continue
		}
		c.checked = min(c.checked+1, errorMemory)
		for speaker, median := range p.medians {
			miss := min(max(actual-median, median-actual), limit)
			c.errors[speaker] += (miss - c.errors[speaker]) / c.checked
		}
		h.checked = min(h.checked+1, 400)
		// Widths move fast at first, and faster for baselines, whose first bands are a guess.
		haste := 4 / (h.checked + 4)
		if c.modelled {
			haste /= 4
		}
		rate := 0.04 + haste
		for side, missed := range [2]bool{actual < p.low, actual > p.high} {
			h.widths[side] = min(max(h.widths[side]*(1+rate*(float32(btoi(missed))-missShare)), 0.05), 20)
		}
	}
}

func btoi(b bool) int {
	if b {
		return 1
	}
	return 0
}

// admit gives the model a fair start on a link that baselines have served so far.
func (c *scorecard) admit(modelled bool) {
	if modelled == c.modelled {
		return
	}
	c.modelled = modelled
	c.errors[Learned] = min(c.errors[LastValue], c.errors[Smoothed], c.errors[Seasonal])
	for i := range c.horizons {
		c.horizons[i].widths = [2]float32{1, 1}
	}
}

// choose picks the speaker. Any but the favourite must have done better by more
// than luck explains, and the present speaker keeps a slight edge.
func (c *scorecard) choose(favourite Speaker) Speaker {
	handicap := 1.02 + 2/float32(math.Sqrt(float64(c.checked+1)))
	best, least := favourite, c.errors[favourite]
	for speaker, miss := range c.errors {
		if Speaker(speaker) == Learned && !c.modelled {
			continue
		}
		if miss *= handicap; Speaker(speaker) == c.speaker {
			miss *= 0.99
		}
		if miss < least && c.checked >= 24 {
			best, least = Speaker(speaker), miss
		}
	}
	c.speaker = best
	return best
}
