package audit

import (
	"bytes"
	"context"
	"errors"
	"math"
	"slices"
	"testing"
)

// FuzzLog puts any bytes in the place of a stretch of a signed log. A change to what was
// signed must show, before and after the next writer has had the log.
func FuzzLog(f *testing.F) {
	f.Add(uint16(0), uint16(0), []byte{})
	f.Add(uint16(300), uint16(1), []byte("\n"))
	f.Add(uint16(500), uint16(math.MaxUint16), []byte{0, 0})
	f.Add(uint16(math.MaxUint16), uint16(0), []byte(`{"v":1,"seq":4,"time":"`))
	f.Add(uint16(0), uint16(6), []byte(`{"v":2`))
	f.Fuzz(func(t *testing.T, at, cut uint16, insert []byte) {
		x := signedFixture(t, 3)
		signed := []byte(x.text())
		from := min(int(at), len(signed))
		text := slices.Replace(slices.Clone(signed), from, min(from+int(cut), len(signed)), insert...)
		x.setText(string(text))

		verify := func(when string) {
			report, err := Verify(x.Place)
			if err != nil && !errors.Is(err, errNewer) {
				t.Fatal(err)
			}
			if whole := err == nil && len(report.Breaks) == 0; whole && !bytes.HasPrefix(text, signed) || !whole && bytes.Equal(text, signed) {
				t.Fatalf("%s, %q verifies as %+v (%v)", when, text, report, err)
			}
		}
		verify("as it is")
		if err := Read(context.Background(), x.Place, Filter{}, false, func(Entry) error { return nil }); err != nil && !errors.Is(err, errNewer) {
			t.Fatal(err)
		}
		l, err := Open(x.Place)
		if errors.Is(err, errNewer) {
			return
		}
		check(t, err)
		check(t, errors.Join(l.Append(events(1)...), l.Close()))
		verify("after a writer")
	})
}
