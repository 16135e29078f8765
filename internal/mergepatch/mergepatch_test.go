package mergepatch

import (
	"reflect"
	"testing"

	"github.com/go-json-experiment/json"
)

// examples are a document, a patch and the result. The first fifteen are those of RFC 7396, appendix A.
var examples = [][3]string{
	{`{"a":"b"}`, `{"a":"c"}`, `{"a":"c"}`},
	{`{"a":"b"}`, `{"b":"c"}`, `{"a":"b","b":"c"}`},
	{`{"a":"b"}`, `{"a":null}`, `{}`},
	{`{"a":"b","b":"c"}`, `{"a":null}`, `{"b":"c"}`},
	{`{"a":["b"]}`, `{"a":"c"}`, `{"a":"c"}`},
	{`{"a":"c"}`, `{"a":["b"]}`, `{"a":["b"]}`},
	{`{"a":{"b":"c"}}`, `{"a":{"b":"d","c":null}}`, `{"a":{"b":"d"}}`},
	{`{"a":[{"b":"c"}]}`, `{"a":[1]}`, `{"a":[1]}`},
	{`["a","b"]`, `["c","d"]`, `["c","d"]`},
	{`{"a":"b"}`, `["c"]`, `["c"]`},
	{`{"a":"foo"}`, `null`, `null`},
	{`{"a":"foo"}`, `"bar"`, `"bar"`},
	{`{"e":null}`, `{"a":1}`, `{"e":null,"a":1}`},
	{`[1,2]`, `{"a":"b","c":null}`, `{"a":"b"}`},
	{`{}`, `{"a":{"bb":{"ccc":null}}}`, `{"a":{"bb":{}}}`},
	{`{}`, `{"a":{"b":[null,{"c":null}]}}`, `{"a":{"b":[null,{"c":null}]}}`},
	{`{"z":12345678901234567890,"a":"<"}`, `{ "\u0061" : 1.50 }`, `{"z":12345678901234567890,"a":1.50}`},
}

func TestExamples(t *testing.T) {
	for _, e := range examples {
		if got, err := Apply([]byte(e[0]), []byte(e[1])); err != nil || string(got) != e[2] {
			t.Errorf("%s with %s: got %s (%v), want %s", e[0], e[1], got, err, e[2])
		}
	}
}

// byTheRFC is the RFC's own pseudocode.
func byTheRFC(target, patch any) any {
	changes, isObject := patch.(map[string]any)
	if !isObject {
		return patch
	}
	object, isObject := target.(map[string]any)
	if !isObject {
		object = map[string]any{}
	}
	for name, value := range changes {
		if value == nil {
			delete(object, name)
		} else {
			object[name] = byTheRFC(object[name], value)
		}
	}
	return object
}

func FuzzApply(f *testing.F) {
	for _, e := range examples {
		f.Add([]byte(e[0]), []byte(e[1]))
	}
	f.Fuzz(func(t *testing.T, document, patch []byte) {
		merged, err := Apply(document, patch)
		var target, changes, got any
		if json.Unmarshal(document, &target) != nil || json.Unmarshal(patch, &changes) != nil {
			return
		}
		if err != nil || json.Unmarshal(merged, &got) != nil || !reflect.DeepEqual(got, byTheRFC(target, changes)) {
			t.Fatalf("got %s (%v)", merged, err)
		}
	})
}
