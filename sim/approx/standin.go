package approx

import (
	"math/rand/v2"
	"time"

	"linkcast/internal/kernel"
	"linkcast/internal/nn"
	"linkcast/sim/packet"
)

// Focus keeps one cluster in full and has the model stand in for the others.
func (m *Model) Focus(n packet.Network, flows []packet.Flow, cluster int, seed uint64) *packet.Focus {
	passages := [...]*passage{entering: newPassage(&n, entering), leaving: newPassage(&n, leaving)}
	schedule := newSchedule(&n, flows, seed)
	focus := &packet.Focus{Cluster: cluster, Effort: 3}
	if m.Size.Layers > 0 {
		const weightsPerHop = 400 // as costly as one simulated hop
		focus.Effort += int(nn.Count(m.Size.lstm().Shapes())) / weightsPerHop
	}
	focus.NewStandIn = func(stream packet.Stream, isLeaving bool) packet.StandIn {
		d := directionOf(isLeaving)
		s := &standIn{history: history{passage: passages[d], rivals: schedule.rivals(stream, d)}, table: m.table(d).Data, values: m.values(d).Data}
		// Each stream has its own chances, so the order in which streams run does not matter.
		s.random.Seed(seed^0x9e3779b97f4a7c15*uint64(stream+1), uint64(stream))
		if lstm := m.micro[d]; lstm != nil {
			s.stepper, s.memory = lstm.NewStepper(), make([]float32, lstm.StateSize())
			s.setPath(&s.inputs)
		}
		return s
	}
	return focus
}

// standIn draws the fates of one stream's packets.
type standIn struct {
	history
	table, values []float32
	random        rand.PCG
	stepper       *nn.Stepper // nil for the macro model alone
	memory        []float32
	inputs        [numInputs]float32
	odds          [numOutputs]float32
}

// Cross implements packet.StandIn.
func (s *standIn) Cross(now time.Duration, bytes int) (time.Duration, packet.Verdict) {
	s.come(now, bytes)
	s.odds = [numOutputs]float32(s.table[s.context()*numOutputs:])
	if s.stepper != nil {
		s.setInputs(&s.inputs)
		kernel.Combine(s.odds[:], 1, s.stepper.Step(s.memory, s.inputs[:]), 1)
	}
	kernel.Exp(s.odds[:])
	extra, verdict := s.draw()
	s.leave(extra, verdict)
	return s.waited(), verdict
}

// draw samples the three heads.
func (s *standIn) draw() (extra float32, verdict packet.Verdict) {
	first, second := s.random.Uint64(), s.random.Uint64()
	chance := func(bits uint64) float32 { return (float32(bits&(1<<23-1)) + 0.5) / (1 << 23) }
	happens := func(odds float32, bits uint64) bool { return chance(bits)*(1+odds) < odds }
	// However sure a model is, some packets pass, so that every flow ends.
	const mostDropOdds = 99
	if happens(lesser(s.odds[dropHead], mostDropOdds), first) {
		return 0, packet.Drop
	}
	if happens(s.odds[markHead], first>>32) {
		verdict = packet.Mark
	}
	var a, b, c float32
	for i := 0; i < numBins; i += 3 {
		a, b, c = a+s.odds[i], b+s.odds[i+1], c+s.odds[i+2]
	}
	bin := 0
	for rest := chance(second)*(a+b+c) - s.odds[0]; rest > 0 && bin < numBins-1; rest -= s.odds[bin] {
		bin++
	}
	row, base := s.meaning(bin)
	return max(base+s.values[row*binValues+int(second>>32%binValues)], 0), verdict
}
