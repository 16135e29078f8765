package spec

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// ParseSelector reads the Kubernetes string syntax, with "||" and double-quoted strings added:
//
//	selector    = branch { "||" branch }
//	branch      = requirement { "," requirement }
//	requirement = "!" word | word [ ("=" | "==" | "!=") [word] | (">" | "<") integer |
//	                                ("in" | "notin") "(" word { "," word } ")" ]
func ParseSelector(text string) (*Selector, error) {
	if err := checkText("selector", text, maxSelectorBytes); err != nil {
		return nil, err
	}
	if strings.TrimSpace(text) == "" {
		return nil, errors.New("the selector is empty")
	}
	p := selectorParser{text: text, rest: text}
	selector := &Selector{text: text}
	var branch []Requirement
	for terms := 1; ; terms++ {
		if terms > maxSelectorTerms {
			return nil, fmt.Errorf("the selector has more than %d terms; list values with \"in\" or \"notin\"", maxSelectorTerms)
		}
		requirement, err := p.requirement()
		if err != nil {
			return nil, err
		}
		branch = append(branch, requirement)
		if p.take(",") {
			continue
		}
		selector.branches, branch = append(selector.branches, branch), nil
		if p.take("||") {
			continue
		}
		if p.rest != "" {
			return nil, p.expected(`",", "||" or the end`)
		}
		return selector, nil
	}
}

// Quote writes a key or value so that a selector reads it back unchanged.
func Quote(word string) string {
	if word != "" && !strings.ContainsFunc(word, endsWord) {
		return word
	}
	return strconv.Quote(word)
}

// endsWord reports whether a character cannot be in a bare word. That includes "&" and the quotes that
// selectors do not use: taken as letters, they would make a rule that parses and never matches.
func endsWord(r rune) bool {
	return unicode.IsSpace(r) || !unicode.IsGraphic(r) || strings.ContainsRune(`=!<>(),|&"'“”‘’`, r)
}

type selectorParser struct {
	text string
	rest string
}

func (p *selectorParser) take(token string) (found bool) {
	p.rest, found = strings.CutPrefix(strings.TrimLeftFunc(p.rest, unicode.IsSpace), token)
	return found
}

func (p *selectorParser) expected(what string) error {
	if p.rest == "" {
		return fmt.Errorf("expected %s at the end of %.128q", what, p.text)
	}
	column := utf8.RuneCountInString(p.text[:len(p.text)-len(p.rest)]) + 1
	hint := ""
	if r, _ := utf8.DecodeRuneInString(p.rest); strings.ContainsRune(`'“”‘’`, r) {
		hint = `; quote with straight double quotes (")`
	}
	return fmt.Errorf("expected %s at column %d of %.128q, found %.16q%s", what, column, p.text, p.rest, hint)
}

// word reads a bare or quoted word; ok is false if there is none.
func (p *selectorParser) word() (word string, ok bool, err error) {
	p.rest = strings.TrimLeftFunc(p.rest, unicode.IsSpace)
	if strings.HasPrefix(p.rest, `"`) {
		quoted, err := strconv.QuotedPrefix(p.rest)
		if err != nil {
			return "", false, p.expected("a closed string with valid escapes")
		}
		p.rest = p.rest[len(quoted):]
		word, err = strconv.Unquote(quoted)
		return word, true, err
	}
	end := strings.IndexFunc(p.rest, endsWord)
	if end < 0 {
		end = len(p.rest)
	}
	word, p.rest = p.rest[:end], p.rest[end:]
	return word, word != "", nil
}

func (p *selectorParser) requirement() (Requirement, error) {
	negated := p.take("!")
	key, _, err := p.word()
	if err != nil {
		return Requirement{}, err
	}
	if key == "" {
		return Requirement{}, p.expected("a label key")
	}
	r := Requirement{Key: key, Operator: Exists, Negated: negated}
	switch {
	case negated:
	case p.take("=="), p.take("="):
		err = p.value(&r)
	case p.take("!="):
		r.Negated = true
		err = p.value(&r)
	case p.take(">"):
		r.Operator = Greater
		err = p.bound(&r)
	case p.take("<"):
		r.Operator = Less
		err = p.bound(&r)
	case p.take("in"):
		err = p.set(&r)
	case p.take("notin"):
		r.Negated = true
		err = p.set(&r)
	}
	return r, err
}

func (p *selectorParser) value(r *Requirement) error {
	value, _, err := p.word()
	r.Operator, r.Values = In, []string{value}
	return err
}

func (p *selectorParser) bound(r *Requirement) error {
	before := p.rest
	word, _, err := p.word()
	if err != nil {
		return err
	}
	if r.Bound, err = strconv.ParseInt(word, 10, 64); err != nil {
		p.rest = before
		return p.expected("a whole number")
	}
	return nil
}

func (p *selectorParser) set(r *Requirement) error {
	if !p.take("(") {
		return p.expected(`"("`)
	}
	r.Operator = In
	for {
		value, ok, err := p.word()
		if err != nil {
			return err
		}
		if !ok {
			return p.expected(`a value (write an empty one as "")`)
		}
		r.Values = append(r.Values, value)
		if p.take(")") {
			return nil
		}
		if !p.take(",") {
			return p.expected(`"," or ")"`)
		}
	}
}
