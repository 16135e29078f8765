package engine_test

import (
	"reflect"
	"testing"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/strictjson"
)

// FuzzDecodeApply compares decoding item by item with decoding the whole.
func FuzzDecodeApply(f *testing.F) {
	for _, body := range []string{
		`{"workloads": [{"name": "a", "labels": {"x": "y"}}, {"name": "b"}], "hosts": [{"name": "a"}], "stack": "s", "teams": [{"name": "t"}]}`,
		`{"workloads": [{"name": "a", "stack": "other"}], "stack": "s"}`, `{"workloads": [{"name": "a"}], "delete": {"workloads": ["a"]}}`,
		`{"workloads": null, "hosts": []}`, `{"hosts": {}}`, `{"hosts": [null]}`, `{"workloads": [{"name": "a", "ports": [null]}]}`, `{"hosts": [{"name": "a"}`,
	} {
		f.Add([]byte(body))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		var whole api.Apply
		var want *engine.Apply
		wantErr := strictjson.Decode(body, &whole)
		if wantErr == nil {
			want, wantErr = engine.ParseApply(&whole)
		}
		if got, err := engine.DecodeApply(body); (err == nil) != (wantErr == nil) || err == nil && !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v, %v; want %+v, %v", got, err, want, wantErr)
		}
	})
}
