package packet

import (
	"math/bits"
	"slices"
	"sort"
)

// Verdict is what becomes of a packet at a port.
type Verdict uint8

// The verdicts. Mark passes a packet that cannot carry a mark.
const (
	Pass Verdict = iota
	Mark
	Drop
)

func (v Verdict) String() string { return [...]string{"pass", "mark", "drop"}[v] }

// Discipline decides on each packet that comes to a FIFO queue. It must drop
// when the queue holds the network's Buffer.
type Discipline interface {
	Admit(q *Queue, now int64) Verdict
}

// DropTail drops packets when Limit are waiting.
type DropTail struct{ Limit int }

// Admit implements Discipline.
func (d *DropTail) Admit(q *Queue, now int64) Verdict {
	if q.Holds(d.Limit, now) {
		return Drop
	}
	return Pass
}

// StepMarking is DropTail that also marks packets when MarkAt are waiting.
type StepMarking struct {
	DropTail
	MarkAt int
}

// Admit implements Discipline.
func (d *StepMarking) Admit(q *Queue, now int64) Verdict {
	if !q.Holds(d.MarkAt, now) {
		return Pass
	}
	return max(Mark, d.DropTail.Admit(q, now))
}

// Queue is a port's FIFO. It holds no packets, only the moments, in
// nanoseconds, until which the latest ones had to wait.
type Queue struct {
	freeAt int64   // when the last packet will have been sent
	turns  []int64 // a ring: freeAt as each packet found it
	taken  int64
}

func newQueue(limit int) Queue {
	return Queue{freeAt: -1, turns: slices.Repeat([]int64{-1}, 1<<bits.Len(uint(limit)))}
}

// Holds reports whether at least n packets wait behind the one being sent, for
// n from 1 to the size of the buffer. A packet whose turn comes just now counts.
func (q *Queue) Holds(n int, now int64) bool {
	return q.turns[int(q.taken-int64(n))&(len(q.turns)-1)] >= now
}

// Len returns how many packets wait.
func (q *Queue) Len(now int64) int {
	if q.freeAt < now {
		return 0
	}
	return sort.Search(len(q.turns), func(n int) bool { return !q.Holds(n+1, now) })
}

// take adds a packet, and returns when its last bit leaves.
func (q *Queue) take(now, serialise int64) int64 {
	q.turns[int(q.taken)&(len(q.turns)-1)] = q.freeAt
	q.taken++
	q.freeAt = max(q.freeAt, now) + serialise
	return q.freeAt
}
