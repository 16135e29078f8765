package spec

import (
	"fmt"
	"strings"
)

// RancherGateLabel is read as requireAny wherever a host label can be given.
const RancherGateLabel = "io.rancher.scheduler.require_any"

// Gate is one item of a host's requireAny: a label that admits a workload. It ignores case.
type Gate struct {
	_        struct{} `cbor:",toarray"`
	Key      string
	Value    string
	AnyValue bool
}

// parseGate reads "key=value" or "key".
func parseGate(text string) (Gate, error) {
	key, value, hasValue := strings.Cut(text, "=")
	return Gate{Key: key, Value: value, AnyValue: !hasValue}, checkPair(key, value)
}

func (g Gate) String() string {
	if g.AnyValue {
		return g.Key
	}
	return g.Key + "=" + g.Value
}

// Admits reports whether a workload's labels match one of the gates. With no gates, any labels do.
func Admits(gates []Gate, labels Labels) bool {
	for _, g := range gates {
		for _, l := range labels {
			if strings.EqualFold(l.Key, g.Key) && (g.AnyValue || strings.EqualFold(l.Value, g.Value)) {
				return true
			}
		}
	}
	return len(gates) == 0
}

func isRancherGate(key string) bool { return strings.EqualFold(key, RancherGateLabel) }

// addRancherGates reads the label's comma list, in which "key=" asks only for the key. The result
// is never nil, since an empty list declares that there is no gate.
func addRancherGates(gates []Gate, list string) ([]Gate, error) {
	gates = append([]Gate{}, gates...)
	for item := range strings.SplitSeq(list, ",") {
		if item = strings.TrimSpace(item); item == "" {
			continue
		}
		gate, err := parseGate(item)
		if err != nil {
			return nil, err
		}
		gate.AnyValue = gate.Value == ""
		gates = append(gates, gate)
		if len(gates) > maxListItems {
			return nil, fmt.Errorf("a host may have at most %d gates", maxListItems)
		}
	}
	return gates, nil
}
