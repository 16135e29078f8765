package strictjson

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/spec"
)

// No request can use more than a cluster holds.
const (
	maxHosts     = 50_000
	maxWorkloads = 500_000
)

// Three bytes of "{}," become hundreds in memory, so lists of objects are refused as they are read.
var boundedLists = json.JoinUnmarshalers(
	atMost[*api.Host](maxHosts), atMost[*api.Workload](maxWorkloads), atMost[*api.Rule](spec.MaxRules),
	json.UnmarshalFromFunc(readRule),
)

// earlyRefusal is about the value at a pointer.
type earlyRefusal struct {
	at      jsontext.Pointer
	message string
}

func (e *earlyRefusal) Error() string { return e.message }

func atMost[T any](limit int64) *json.Unmarshalers {
	return json.UnmarshalFromFunc(func(d *jsontext.Decoder, _ T) error {
		if kind, read := d.StackIndex(d.StackDepth()); kind == '[' && read >= limit {
			return &earlyRefusal{d.StackPointer().Parent(), fmt.Sprintf("has too many items; the limit is %d", limit)}
		}
		return errors.ErrUnsupported // which has it decoded as usual
	})
}

// readRule stops at an empty rule, of which many short lists could hold millions.
func readRule(d *jsontext.Decoder, rule *api.Rule) error {
	type withoutThisFunction api.Rule
	isNull := d.PeekKind() == 'n'
	if err := json.UnmarshalDecode(d, (*withoutThisFunction)(rule)); err != nil || *rule != (api.Rule{}) {
		return err
	}
	if isNull {
		return &earlyRefusal{d.StackPointer(), "cannot be null"}
	}
	_, err := spec.ParseRule(*rule)
	return &earlyRefusal{d.StackPointer(), err.Error()}
}
