package telemetry

import (
	"fmt"
	"regexp"
)

// Secret is a password or token. However it is printed, logged or encoded, it
// comes out masked; convert it to a string to use it.
type Secret string

const masked = "<secret>"

func (Secret) String() string { return masked }

// GoString masks the secret under %#v.
func (Secret) GoString() string { return masked }

// MarshalText masks the secret in JSON, YAML and logs.
func (Secret) MarshalText() ([]byte, error) { return []byte(masked), nil }

// Pattern is a regular expression that must match a whole name, as in
// Prometheus. The zero Pattern matches everything.
type Pattern struct {
	text     string
	compiled *regexp.Regexp
}

// UnmarshalText compiles a pattern.
func (p *Pattern) UnmarshalText(text []byte) error {
	if _, err := regexp.Compile(string(text)); err != nil {
		return fmt.Errorf("%q is no regular expression (write .* for \"anything\"): %w", text, err)
	}
	compiled, err := regexp.Compile("^(?s:" + string(text) + ")$")
	*p = Pattern{string(text), compiled}
	return err
}

func (p Pattern) String() string { return p.text }

// Matches reports whether the pattern covers all of text.
func (p Pattern) Matches(text string) bool { return p.compiled == nil || p.compiled.MatchString(text) }
