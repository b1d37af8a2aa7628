package kernel

import (
	"os"
	"regexp"
	"testing"
)

// The generator's register allocator may hand out Y16 to Y31. Those exist only
// with AVX-512, so running the AVX2 path on such a machine would not notice.
func TestAVX2CodeKeepsToSixteenRegisters(t *testing.T) {
	assembly, err := os.ReadFile("vector_amd64.s")
	if err != nil {
		t.Fatal(err)
	}
	if line := regexp.MustCompile(`.*\b[XY](1[6-9]|[23]\d)\b.*`).Find(assembly); line != nil {
		t.Errorf("needs AVX-512: %s", line)
	}
}
