package spec

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestSelectorMatches(t *testing.T) {
	labels := LabelsOf(map[string]string{"zone": "a", "cores": "8", "role/infra": "", "owner:team": "Zoë Q", "in": "in"})
	for text, want := range map[string]bool{
		"zone=a": true, "zone==a": true, " zone = a ": true, "zone=b": false, "Zone=a": false, "zone=A": false,
		"zone!=b": true, "zone!=a": false, "missing!=a": true,
		"zone in (b, a)": true, "zone in(b)": false, "zone notin (a)": false, "missing notin (a)": true, "missing in (a)": false,
		"zone": true, "!zone": false, "!missing": true,
		"cores>4": true, "cores>8": false, "cores<9": true, "cores>-1": true, "zone>0": false, "missing<1": false,
		"role/infra=": true, `role/infra in ("")`: true, "role/infra!=": false, "missing=": false, "role/infra=,zone=a": true,
		`owner:team="Zoë Q"`: true, `"owner:team" in ("a,b", "Zoë Q")`: true, "in in (in)": true,
		"zone=b || cores=8": true, "zone=a, cores=1 || zone=b, cores=8": false, "zone=b, cores=1 || zone=a": true,
	} {
		selector, err := ParseSelector(text)
		if err != nil {
			t.Errorf("%s: %v", text, err)
		} else if got := selector.Matches(labels, false); got != want {
			t.Errorf("%s: got %v", text, got)
		}
	}
}

func TestIgnoringCaseSeesEverySpellingOfAKey(t *testing.T) {
	labels := LabelsOf(map[string]string{"Zone": "ÉST", "zone": "west"})
	for text, want := range map[string]bool{"ZONE=ést": true, "zone=WEST": true, "zone!=ést": false, "!ZONE": false} {
		if selector, _ := ParseSelector(text); selector.Matches(labels, true) != want {
			t.Errorf("%s: got %v", text, !want)
		}
	}
}

func TestBrokenSelectorsSayWhere(t *testing.T) {
	for text, want := range map[string]string{
		" ": "is empty", "zone=a,": "a label key at the end", "=a": "a label key at column 1", "zone in a": `"(" at column 9`,
		"zone in ()": "a value", "zone in (a": `"," or ")"`, "zone=a b": "at column 8", "cores>many": "a whole number",
		"cores>=4": "a whole number", `zone="a`: "a closed string", "zone=a | b": "at column 8", "a=1 && b=2": "at column 5",
		"zone=“a”": "straight double quotes", "zone='a'": "straight double quotes", "!zone=a": "at column 6", "zone=\xff": "UTF-8",
		"zone=a\u200b": "at column 7", strings.Repeat("a,", 5000): "the limit is 8192",
		strings.Repeat("a,", 64) + "a": "more than 64 terms",
	} {
		if _, err := ParseSelector(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
}

func FuzzSelector(f *testing.F) {
	f.Add(`a=b, c notin (d,"e f") || !g, h>4`, "K")
	f.Fuzz(func(t *testing.T, text, word string) {
		if selector, err := ParseSelector(text); err == nil {
			var stored Selector
			if data, _ := selector.MarshalBinary(); stored.UnmarshalBinary(data) != nil || stored.String() != text {
				t.Errorf("%q does not survive being stored", text)
			}
		}
		if !utf8.ValidString(text) || !utf8.ValidString(word) || word == "" || len(text)+len(word) > 500 {
			return
		}
		quoted, err := ParseSelector(Quote(word) + "=" + Quote(text))
		if err != nil || !quoted.Matches(Labels{{Key: word, Value: text}}, false) {
			t.Errorf("%q=%q does not survive quoting: %v", word, text, err)
		}
		for _, other := range []string{text, strings.ToUpper(word)} {
			if (Fold(word) == Fold(other)) != strings.EqualFold(word, other) {
				t.Errorf("Fold and EqualFold disagree on %q and %q", word, other)
			}
		}
	})
}
