package telemetry

import "testing"

func TestShellPatternsAreRefused(t *testing.T) {
	for text, sound := range map[string]bool{
		"spine*": false, "*core*": false, "Gi0/*": false, "a|leaf-*": false, `10\.0\.*`: false,
		"spine.*": true, `Eth\d*`: true, "[ab]*": true, "(ab)*": true, "to *core": true, `a\*`: true, "x{0,}": true,
	} {
		if err := new(Pattern).UnmarshalText([]byte(text)); (err == nil) != sound {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
