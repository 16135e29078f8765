package spec

import (
	"errors"
	"fmt"
)

// CheckName says why text cannot name a host, workload, stack or server.
func CheckName(name string) error {
	if name == "" {
		return errors.New("a name is required")
	}
	if len(name) > MaxNameLength {
		return fmt.Errorf("is %d characters long; the limit is %d", len(name), MaxNameLength)
	}
	for i, r := range name {
		switch {
		case 'a' <= r && r <= 'z', 'A' <= r && r <= 'Z', '0' <= r && r <= '9':
		case r != '.' && r != '_' && r != '-':
			return fmt.Errorf("%q has %q; a name is made of A-Z, a-z, 0-9, '.', '_' and '-'", name, r)
		case i == 0:
			return fmt.Errorf("%q must start with a letter or digit", name)
		}
	}
	return nil
}

// checkHeader checks the fields that hosts and workloads share. A name may be left out here.
func checkHeader(kind, wantKind, name, stack string) error {
	if kind != "" && kind != wantKind {
		return Invalid("kind", "must be %s, not %.64q", wantKind, kind)
	}
	if name != "" {
		if err := CheckName(name); err != nil {
			return Within("name", err)
		}
	}
	if stack != "" {
		return Within("stack", CheckName(stack))
	}
	return nil
}
