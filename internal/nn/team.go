package nn

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Team runs the same numbered tasks again and again on several cores, without
// allocating. Waiting goroutines sleep, and the caller takes every task that no
// helper has reached, so a busy machine costs little more than one thread would.
type Team struct {
	tasks     int
	task      func(int)
	unclaimed atomic.Int64 // negative once all are claimed
	running   sync.WaitGroup
	wake      chan struct{}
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
				t.work()
			}
		}()
	}
	return t
}

// Run calls task once with each task number, and returns when all are done.
func (t *Team) Run(task func(int)) {
	t.task = task
	t.running.Add(t.tasks)
	t.unclaimed.Store(int64(t.tasks))
	for range cap(t.wake) - len(t.wake) {
		t.wake <- struct{}{}
	}
	t.work()
	t.running.Wait()
}

func (t *Team) work() {
	for i := t.unclaimed.Add(-1); i >= 0; i = t.unclaimed.Add(-1) {
		t.task(int(i))
		t.running.Done()
	}
}

// Close ends the team's goroutines.
func (t *Team) Close() { close(t.wake) }
