package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/spec"
)

func pairs[V any](m map[string]V) []string {
	var written []string
	for _, key := range slices.Sorted(maps.Keys(m)) {
		written = append(written, fmt.Sprintf("%s=%v", key, m[key]))
	}
	return written
}

func commaList[T ~string](items []T) string {
	if len(items) == 0 {
		return "-"
	}
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = string(item)
	}
	return strings.Join(texts, ",")
}

// alternatives joins two or more words, as in "a, b or c".
func alternatives[T ~string](words []T) string {
	last := len(words) - 1
	return strings.ReplaceAll(commaList(words[:last]), ",", ", ") + " or " + string(words[last])
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}

func number(n uint64) string { return strconv.FormatUint(n, 10) }

func timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func replicaName(p *api.Placement) string { return p.Workload + "/" + strconv.Itoa(p.Replica) }

func replicas(w *api.Workload) string {
	if w.Replicas == nil {
		return "per-host"
	}
	return strconv.Itoa(*w.Replicas)
}

func hostState(h *api.Host) string {
	if h.Availability == api.AvailabilityActive {
		return string(h.Status.State)
	}
	return string(h.Status.State) + "," + string(h.Availability)
}

func usedOf(h *api.Host, resource string) string {
	if h.Resources[resource] == "" {
		return "-"
	}
	return string(cmp.Or(h.Status.Used[resource], "0") + "/" + h.Resources[resource])
}

func ruleTexts(w *api.Workload) (texts []string) {
	for _, written := range w.Rules {
		if rule, err := spec.ParseRule(written); err == nil {
			texts = append(texts, rule.String())
		} else { // a newer server may know rules that this build does not
			texts = append(texts, fmt.Sprintf("%+v", written))
		}
	}
	return texts
}
