package features

import "time"

// Windows is a History as a model sees it. A gap reads as no move.
type Windows struct {
	// Moves are differences in level, in the history's Unit.
	Moves []float32
	// Traits describe the link's character, and are of order one.
	Traits []float32
	// Seasonal is, for each horizon, the move in level that the profiles alone suggest.
	Seasonal []float32
	// Rise is the move in level that the profiles, or else the trend, suggest within the hour.
	Rise float32
}

// Read fills w with the history's windows, reusing its memory. The history must be Fresh.
func (w *Windows) Read(h *History, m *Moment, horizons []time.Duration) {
	w.Moves, w.Traits, w.Seasonal = w.Moves[:0], w.Traits[:0], w.Seasonal[:0]
	w.readRecent(h, m)
	w.readRepeats(h, m, horizons)
	w.readProfiles(h, m, horizons)
	perUnit := 1 / h.Unit()
	for i, move := range w.Moves {
		w.Moves[i] = or(move*perUnit, 0)
	}
	w.readTraits(h, m)
}

func (w *Windows) readRecent(h *History, m *Moment) {
	older := h.lags[0]
	for _, lag := range h.lags[1:] {
		older = or(lag, older)
		w.Moves = append(w.Moves, h.Change(older))
	}
	var s sample
	var middles [3]float32
	for i, stretch := range [...]time.Duration{30 * time.Minute, time.Hour, 8 * time.Hour} {
		h.recent(&s, m.calendar, stretch)
		middles[i] = h.Change(s.middle())
	}
	w.Moves = append(w.Moves, middles[:]...)
	w.Rise = 2 * (middles[0] - middles[1])
	for _, stretch := range [...]time.Duration{2 * time.Hour, day} {
		h.recent(&s, m.calendar, stretch)
		w.Moves = append(w.Moves, h.Change(s.middle()), h.Change(s.quantile(0)), h.Change(s.quantile(1)))
	}
}

// readRepeats adds what timed jobs did in the last hours and on earlier days.
func (w *Windows) readRepeats(h *History, m *Moment, horizons []time.Duration) {
	c := m.calendar
	hour := int64(c.binsPerHour)
	var s sample
	hourly := func(ahead int64) float32 {
		s.take(&h.bins, m.bin+(ahead+hour-1)%hour+1-hour, recentHours, hour)
		return h.level(s.middle())
	}
	s.take(&h.bins, m.bin-hour, recentHours, hour)
	thisMinute := h.level(s.middle())
	w.Moves = append(w.Moves, h.seasons.shapeAhead(m, -1), h.seasons.shapeAhead(m, -3))
	for _, horizon := range horizons {
		bins := c.bins(horizon)
		w.Moves = append(w.Moves, hourly(int64(bins))-thisMinute, h.seasons.shapeAhead(m, bins))
	}
}

func (w *Windows) readProfiles(h *History, m *Moment, horizons []time.Duration) {
	o := outlook{history: h, moment: m}
	level, now := h.level(h.lags[0]), o.at(0)
	for _, usual := range now {
		w.Moves = append(w.Moves, usual-level)
	}
	for p, f := range h.seasons.fits {
		offset := level - now[p]
		w.Moves = append(w.Moves, f.offset-offset, f.hours-offset, f.day-offset)
	}
	moveTo := func(ahead time.Duration) float32 {
		then := o.at(ahead)
		for p := range then {
			w.Moves = append(w.Moves, then[p]-now[p])
		}
		return or((then[weekly]-now[weekly]+then[alike]-now[alike])/2, 0)
	}
	moveTo(-time.Hour)
	moveTo(-20 * time.Minute)
	moveTo(2 * time.Hour)
	offset := or(level-(now[weekly]+now[alike])/2, 0)
	for _, horizon := range horizons {
		// The further ahead, the more of today's departure from the profile is gone.
		fading := float32(horizon) / float32(horizon+12*time.Hour)
		move := moveTo(horizon)
		w.Seasonal = append(w.Seasonal, move-fading*offset)
		if horizon > 2*time.Hour {
			w.Moves = append(w.Moves, move-offset, move-offset/2, move-offset+h.seasons.fits[weekly].day)
		}
	}
	w.Rise = or(max(o.at(30 * time.Minute)[alike], o.at(time.Hour)[alike])-now[alike], w.Rise)
}

func (w *Windows) readTraits(h *History, m *Moment) {
	s, unit := &h.seasons, h.Unit()
	swing := s.swing + leastMove
	c := m.calendar
	w.Traits = append(w.Traits,
		log(unit)/2+1.5,
		log((h.lags[0]+h.floor)/(h.mean+h.floor))/2,
		log((h.moves.hour+leastMove)/unit),
		4*(h.moves.root*h.moves.root+leastMove)/unit-3,
		4*h.moves.turning,
		min(h.moves.resolution/(h.lags[0]+h.floor)/unit, 4)/2,
		min(log(float32(h.seen)/float32(c.binsPerDay*c.binSteps)), 0)/2,
	)
	if s.closed == 0 {
		w.Traits = append(w.Traits, 0, 0, 0)
		return
	}
	w.Traits = append(w.Traits,
		log(swing/unit), 2*log((s.fits[daily].miss+leastMove)/swing), 2*log((s.fits[weekly].miss+leastMove)/swing))
}
