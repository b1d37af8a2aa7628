package approx

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"linkcast/internal/nn"
	"linkcast/sim/packet"
)

func blankModel(t testing.TB) *Model {
	m := &Model{Description: Description{Version: modelVersion, Network: packet.DefaultNetwork(), Load: 0.3, Size: Size{1, 2}}}
	m.macro = nn.NewParams(m.Shapes())
	for d := range m.micro {
		var err error
		if m.micro[d], err = nn.NewLSTM(m.Size.lstm(), 1); err != nil {
			t.Fatal(err)
		}
	}
	return m
}

func saved(t testing.TB, m *Model) []byte {
	var file bytes.Buffer
	if err := m.Save(&file); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func TestLoadNamesWhatIsWrong(t *testing.T) {
	changed := func(change func(*Model)) []byte {
		m := blankModel(t)
		change(m)
		return saved(t, m)
	}
	good := saved(t, blankModel(t))
	flipped := bytes.Clone(good)
	flipped[len(good)/2] ^= 1
	for cause, file := range map[string][]byte{
		"ends early":       good[:len(good)-1],
		"checksum":         flipped,
		"starts with":      []byte("start_ns,src,dst,bytes\n"),
		"upgrade linkcast": changed(func(m *Model) { m.Version++ }),
		"impossible wait":  changed(func(m *Model) { m.values(leaving).Data[0] = 1e9 }),
		"do not fit":       changed(func(m *Model) { m.Size.Hidden++ }),
		"buffer is 0":      changed(func(m *Model) { m.Network.Buffer = 0 }),
	} {
		if _, err := Load(bytes.NewReader(file)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}

// FuzzLoad changes a model behind its checksums, and its file after them.
// Whatever loads must be able to finish a run.
func FuzzLoad(f *testing.F) {
	description, _ := json.Marshal(blankModel(f).Description)
	f.Add(description, float32(0), float32(1), uint16(0), []byte{})
	f.Add(description, float32(3e38), float32(0), uint16(0), []byte{})
	f.Add(description, float32(-3e38), float32(-300), uint16(0), []byte{})
	f.Add([]byte(`{"size":{"layers":0,"hidden":0}}`), float32(1), float32(300), uint16(9), []byte{0xff})
	f.Fuzz(func(t *testing.T, description []byte, logOdds, value float32, at uint16, damage []byte) {
		m := blankModel(t)
		for d := range direction(2) {
			for i := range m.table(d).Data {
				m.table(d).Data[i] = logOdds
			}
			for i := range m.values(d).Data {
				m.values(d).Data[i] = value
			}
		}
		var file bytes.Buffer
		if json.Unmarshal(description, &m.Description) != nil || m.Save(&file) != nil {
			return
		}
		copy(file.Bytes()[at:], damage)
		m, err := Load(&file)
		if n := packet.DefaultNetwork(); err == nil && m.Fits(n) == nil {
			flows := []packet.Flow{{Dst: 8, Bytes: 1}}
			if result := simulate(t, n, flows, packet.Options{Focus: m.Focus(n, flows, 0, 1)}); result.Completions[0] <= 0 {
				t.Errorf("the flow took %v", result.Completions[0])
			}
		}
	})
}
