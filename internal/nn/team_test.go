package nn

import (
	"slices"
	"sync"
	"testing"
	"time"
)

func TestTeamRunsEachTaskOnce(t *testing.T) {
	for _, workers := range []int{0, 1, 3, 100} {
		team, counts := NewTeam(5, workers), make([]int, 5)
		for round := 1; round <= 2000; round++ {
			team.Run(func(i int) {
				if round%100 == i {
					time.Sleep(2 * patience) // so that the others go to sleep
				}
				counts[i]++
			})
			if slices.Min(counts) != round || slices.Max(counts) != round {
				t.Fatalf("%d workers, round %d: counts are %v", workers, round, counts)
			}
		}
		team.Close()
	}
}

// Each task waits for the others, so this ends only if they run at once.
func TestTeamRunsTasksTogether(t *testing.T) {
	team := NewTeam(3, 3)
	defer team.Close()
	for range 100 {
		var started sync.WaitGroup
		started.Add(3)
		team.Run(func(int) {
			started.Done()
			started.Wait()
		})
	}
}
