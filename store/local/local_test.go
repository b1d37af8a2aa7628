package local

import (
	"testing"

	"linkcast/store/storetest"
)

func open(t testing.TB, dir string, options Options) *Store {
	t.Helper()
	s, err := Open(dir, options)
	storetest.Must(t, err)
	t.Cleanup(func() { storetest.Must(t, s.Close()) })
	return s
}

func TestContract(t *testing.T) {
	t.Run("rows", func(t *testing.T) {
		storetest.Run(t, storetest.Subject{Store: open(t, t.TempDir(), Options{})})
	})
	t.Run("chunks", func(t *testing.T) {
		s := open(t, t.TempDir(), Options{})
		storetest.Run(t, storetest.Subject{Store: s, Settle: func() { storetest.Must(t, s.Compact(t.Context())) }})
	})
}
