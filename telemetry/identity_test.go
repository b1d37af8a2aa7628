package telemetry

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestCleanText(t *testing.T) {
	for text, want := range map[string]string{
		" Gi0/1\x00":       "Gi0/1",
		"two\nlines\u2028": "two lines",
		"\u202eGi0/1":      "Gi0/1", // it would turn the rest of a sentence around
		"to\u00a0core":     "to core",
		"Zu\u0308rich":     "Zürich",
		"caf\xe9":          "caf\uFFFD",
	} {
		if got := CleanText(text); got != want {
			t.Errorf("%+q became %+q, want %+q", text, got, want)
		}
	}
}

// A name is cleaned again when it is exported and imported, and must stay the same link.
func FuzzCleanText(f *testing.F) {
	f.Add(strings.Repeat("u\u0308\xff\t", 200))
	f.Fuzz(func(t *testing.T, text string) {
		clean := CleanText(text)
		if CleanText(clean) != clean || len(clean) > MaxTextBytes || !utf8.ValidString(clean) || strings.ContainsFunc(clean, unicode.IsControl) {
			t.Errorf("%+q became %+q, then %+q", text, clean, CleanText(clean))
		}
	})
}
