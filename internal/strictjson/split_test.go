package strictjson_test

import (
	"bytes"
	"encoding/json"
	"slices"
	"testing"

	"github.com/berth/berth/internal/strictjson"
)

// FuzzSplitList compares the items with those that the standard library finds.
func FuzzSplitList(f *testing.F) {
	for _, seed := range []string{
		`{"requests":[]}`, ` { "requests" : [ 1 , {"a": [null], "a": "\u00e9"} ] } `, "{\"requests\":[\"\xff\"]}",
		`{"requests":[1,2,3,4]}`, `{"requests":[1,]}`, `{"requests":[1],"requests":[2]}`, `{"requests":[]}x`, `{"requests":[`, `{}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		const limit = 3
		items, err := strictjson.SplitList(data, "requests", limit)
		if err != nil {
			return
		}
		var want struct{ Requests []json.RawMessage }
		err = json.Unmarshal(data, &want)
		if err != nil || len(items) > limit || !slices.EqualFunc(items, want.Requests, func(a []byte, b json.RawMessage) bool { return bytes.Equal(a, b) }) {
			t.Errorf("got %q, want %q: %v", items, want.Requests, err)
		}
	})
}
