package tuple

import (
	"bytes"
	"errors"
	"math"
	"testing"

	"github.com/fxamacker/cbor/v2"
)

// original is a record as format 1 has it, encoded by the library.
type original struct {
	_      struct{} `cbor:",toarray"`
	Name   string
	Millis int64
	Limit  int
	Port   uint16
	ID     uint64
	Any    bool
}

// grown is the same record after a later format has added two fields.
type grown struct {
	original
	Card   string
	Shared bool
}

func (g *grown) fields() Fields {
	return Fields{6, []any{&g.Name, &g.Millis, &g.Limit, &g.Port, &g.ID, &g.Any, &g.Card, &g.Shared}}
}

func FuzzARecordThatHasNotGrownIsTheArrayThatTheLibraryWrites(f *testing.F) {
	for _, n := range []int64{0, 23, 24, 255, 256, 65535, 65536, 1<<32 - 1, 1 << 32, math.MaxInt64} {
		f.Add(string(make([]byte, n%70000)), n, int(^n), uint16(n), uint64(n)*2, n%2 == 0)
		f.Add("\xff", ^n, int(n), uint16(n), uint64(n), true)
	}
	f.Fuzz(func(t *testing.T, name string, millis int64, limit int, port uint16, id uint64, anyValue bool) {
		record := grown{original: original{Name: name, Millis: millis, Limit: limit, Port: port, ID: id, Any: anyValue}}
		want, _ := cbor.Marshal(record.original)
		if got, err := record.fields().Marshal(); err != nil || !bytes.Equal(got, want) || record.fields().Grown() {
			t.Fatalf("wrote %x, not %x: %v", got, want, err)
		}
		var read grown
		if err := read.fields().Unmarshal(want); err != nil || read != record {
			t.Fatalf("read %+v, not %+v: %v", read, record, err)
		}
	})
}

func TestAGrownRecordRoundTripsAndAnOlderBuildRefusesIt(t *testing.T) {
	for _, record := range []grown{{Card: "0"}, {Shared: true}, {original{Name: "gpu"}, "1", true}} {
		data, err := record.fields().Marshal()
		var read grown
		if err = errors.Join(err, read.fields().Unmarshal(data)); err != nil || read != record || !read.fields().Grown() {
			t.Errorf("read %+v, not %+v: %v", read, record, err)
		}
		older := new(grown).fields()
		older.Pointers = older.Pointers[:older.Original]
		if err := older.Unmarshal(data); !errors.As(err, new(*cbor.UnknownFieldError)) {
			t.Errorf("a build without the fields of %+v: %v", record, err)
		}
		if cbor.Unmarshal(data, new(original)) == nil {
			t.Errorf("the first release would read %+v", record)
		}
	}
}

func TestAFieldOfAnotherTypeIsRefused(t *testing.T) {
	fields := Fields{0, []any{new(float64)}}
	if _, err := fields.Marshal(); err == nil || fields.Unmarshal([]byte{0x81, 0}) == nil {
		t.Error("a float was stored or read")
	}
}

func FuzzUnmarshalAcceptsOnlyWhatTheLibraryReadsAlike(f *testing.F) {
	whole, _ := cbor.Marshal(original{Name: "cpu", Millis: -1 << 40, Port: 8080, Any: true})
	for length := range len(whole) + 1 {
		f.Add(whole[:length])
	}
	tooHighAPort, _ := cbor.Marshal([]any{"", 0, 0, 65536, 0, false})
	tooHighAnAmount, _ := cbor.Marshal([]any{"", uint64(1 << 63), 0, 0, 0, false})
	f.Add(tooHighAPort)
	f.Add(tooHighAnAmount)
	library, _ := cbor.DecOptions{UTF8: cbor.UTF8DecodeInvalid}.DecMode()
	f.Fuzz(func(t *testing.T, data []byte) {
		var got, want original
		fields := Fields{6, []any{&got.Name, &got.Millis, &got.Limit, &got.Port, &got.ID, &got.Any}}
		if fields.Unmarshal(data) != nil {
			return
		}
		if err := library.Unmarshal(data, &want); err != nil || got != want {
			t.Fatalf("read %+v, and the library %+v: %v", got, want, err)
		}
	})
}
