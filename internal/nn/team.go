package nn

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// patience is how long a goroutine polls before it sleeps. Being woken takes
// about as long, which is a large part of a training step.
const patience = 50 * time.Microsecond

// Team runs the same numbered tasks again and again on several cores, without
// allocating. No wait polls for longer than patience, and the caller takes every
// task that no helper has reached, so a busy machine wastes little.
type Team struct {
	tasks      int
	task       func(int)
	unclaimed  atomic.Int64 // 0 or less once all are claimed
	unfinished atomic.Int64
	running    sync.WaitGroup // counts as unfinished does, to sleep on
	wake       chan struct{}
}

// NewTeam returns a team of at most workers goroutines, counting the caller's;
// 0 means one for each core. Close it after use.
func NewTeam(tasks, workers int) *Team {
	if workers == 0 {
		workers = runtime.GOMAXPROCS(0)
	}
	t := &Team{tasks: tasks, wake: make(chan struct{}, min(workers, tasks)-1)}
	for range cap(t.wake) {
		go func() {
			for range t.wake {
				for soon(func() bool { return t.unclaimed.Load() > 0 }) {
					t.work()
				}
			}
		}()
	}
	return t
}

// Run calls task once with each task number, and returns when all are done.
func (t *Team) Run(task func(int)) {
	t.task = task
	t.running.Add(t.tasks)
	t.unfinished.Add(int64(t.tasks)) // not Store: a helper may still owe the last round's decrement
	t.unclaimed.Store(int64(t.tasks))
	for range cap(t.wake) - len(t.wake) {
		t.wake <- struct{}{}
	}
	t.work()
	if !soon(func() bool { return t.unfinished.Load() == 0 }) {
		t.running.Wait()
	}
}

func (t *Team) work() {
	for i := t.unclaimed.Add(-1); i >= 0; i = t.unclaimed.Add(-1) {
		t.task(int(i))
		t.running.Done()
		t.unfinished.Add(-1)
	}
}

// soon reports whether ready comes true within patience.
func soon(ready func() bool) bool {
	for start := time.Now(); !ready(); {
		if time.Since(start) > patience {
			return false
		}
	}
	return true
}

// Close ends the team's goroutines.
func (t *Team) Close() { close(t.wake) }
