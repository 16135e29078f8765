package spec

import (
	"errors"
	"fmt"
	"strings"
)

// Effect is what a taint does to workloads that do not tolerate it.
type Effect string

// The effects.
const (
	NoSchedule       Effect = "NoSchedule"       // bars new placements
	PreferNoSchedule Effect = "PreferNoSchedule" // a soft rule of weight 1
	NoExecute        Effect = "NoExecute"        // a hard rule
)

const effectNames = "NoSchedule, PreferNoSchedule or NoExecute"

// Taint repels workloads from a host.
type Taint struct {
	_      struct{} `cbor:",toarray"`
	Key    string
	Value  string
	Effect Effect
}

// Toleration lets a workload ignore the taints it matches.
type Toleration struct {
	_        struct{} `cbor:",toarray"`
	Key      string   // "*" for every key
	Value    string
	AnyValue bool
	Effect   Effect // empty for every effect
}

// cutEffect splits off a final ":Effect". Any other colon belongs to the key or value.
func cutEffect(text string) (string, Effect) {
	for _, effect := range []Effect{NoSchedule, PreferNoSchedule, NoExecute} {
		if rest, ok := strings.CutSuffix(text, ":"+string(effect)); ok {
			return rest, effect
		}
	}
	return text, ""
}

// parseTaint reads "key[=value]:Effect".
func parseTaint(text string) (Taint, error) {
	pair, effect := cutEffect(text)
	if effect == "" {
		return Taint{}, fmt.Errorf("%.64q must end in a colon and %s", text, effectNames)
	}
	key, value, _ := strings.Cut(pair, "=")
	return Taint{Key: key, Value: value, Effect: effect}, checkPair(key, value)
}

func (t Taint) String() string {
	if t.Value == "" {
		return t.Key + ":" + string(t.Effect)
	}
	return t.Key + "=" + t.Value + ":" + string(t.Effect)
}

// parseToleration reads "key=value", "key" or "*", each with an optional ":Effect".
func parseToleration(text string) (Toleration, error) {
	pair, effect := cutEffect(text)
	if colon := strings.LastIndexByte(pair, ':'); effect == "" && colon >= 0 {
		// A misspelt effect would be read as part of the value, and silently tolerate nothing.
		if tail := Fold(pair[colon+1:]); strings.HasPrefix(tail, "nos") || strings.HasPrefix(tail, "noe") || strings.HasPrefix(tail, "preferno") {
			return Toleration{}, fmt.Errorf("the effect %.64q must be %s", pair[colon+1:], effectNames)
		}
	}
	key, value, hasValue := strings.Cut(pair, "=")
	if key == "*" && hasValue {
		return Toleration{}, errors.New(`"*" tolerates every taint and takes no value`)
	}
	return Toleration{Key: key, Value: value, AnyValue: !hasValue, Effect: effect}, checkPair(key, value)
}

func (t Toleration) String() string {
	text := t.Key
	if !t.AnyValue {
		text += "=" + t.Value
	}
	if t.Effect != "" {
		text += ":" + string(t.Effect)
	}
	return text
}

// Tolerates reports whether the workload ignores a taint.
func (w *Workload) Tolerates(taint Taint) bool {
	for _, t := range w.Tolerations {
		if (t.Effect == "" || t.Effect == taint.Effect) && (t.Key == "*" || t.Key == taint.Key) &&
			(t.AnyValue || t.Value == taint.Value) {
			return true
		}
	}
	return false
}
