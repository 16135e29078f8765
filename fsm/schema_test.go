package fsm

import (
	"crypto/sha256"
	"fmt"
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/fxamacker/cbor/v2"

	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/internal/state"
)

// These tests find every stored field by reflection and every enum constant in the source, and compare
// them with format 1 as it was released. When one fails after you add a field or a constant, teach
// internal/state/formatneed.go about it. Never add to the file that pins format 1.

const (
	format1File = "testdata/format-1.txt"
	modulePath  = "github.com/berth/berth/"
)

// root is an entry or an item of a snapshot.
type root interface{ checkFormat(format int) error }

var rootTypes = []reflect.Type{reflect.TypeFor[entry](), reflect.TypeFor[item]()}

// neededFormat returns MaxFormat+1 for a value that is refused as from a newer build.
func neededFormat(t *testing.T, r root) int {
	t.Helper()
	for format := 1; format <= state.MaxFormat; format++ {
		if r.checkFormat(format) == nil {
			return format
		}
	}
	if err := r.checkFormat(state.MaxFormat); !isFromNewerBuild(err) {
		t.Errorf("refused, but not as from a newer build: %v", err)
	}
	return state.MaxFormat + 1
}

// schema knows format 1, and the enum constants of this build.
type schema struct {
	*testing.T
	pinned    map[string]bool
	constants map[string]map[string][]constant.Value // by package path, then type name
}

func loadSchema(t *testing.T) *schema {
	text, err := os.ReadFile(format1File)
	if err != nil {
		t.Fatal(err)
	}
	s := &schema{t, map[string]bool{}, map[string]map[string][]constant.Value{}}
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			s.pinned[line] = true
		}
	}
	return s
}

// enumValues returns the constants of a type in the order of their names, or nil if it has none.
func (s *schema) enumValues(typ reflect.Type) (values []reflect.Value) {
	dir, ours := strings.CutPrefix(typ.PkgPath(), modulePath)
	if !ours {
		return nil
	}
	if s.constants[dir] == nil {
		s.constants[dir] = s.parseConstants(filepath.Join("..", dir))
	}
	for _, c := range s.constants[dir][typ.Name()] {
		if n, isNumber := constant.Int64Val(constant.ToInt(c)); isNumber {
			values = append(values, reflect.ValueOf(n).Convert(typ))
		} else {
			values = append(values, reflect.ValueOf(constant.StringVal(c)).Convert(typ))
		}
	}
	return values
}

func (s *schema) parseConstants(dir string) map[string][]constant.Value {
	paths, _ := filepath.Glob(filepath.Join(dir, "*.go"))
	positions := token.NewFileSet()
	var files []*ast.File
	for _, path := range paths {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(positions, path, nil, parser.SkipObjectResolution)
		if err != nil {
			s.Fatal(err)
		}
		files = append(files, file)
	}
	// Imports are not loaded, so there are errors, but none in a constant of the package's own types.
	config := types.Config{IgnoreFuncBodies: true, Error: func(error) {}}
	pkg, _ := config.Check(dir, positions, files, nil)
	found := map[string][]constant.Value{}
	for _, name := range pkg.Scope().Names() {
		if c, ok := pkg.Scope().Lookup(name).(*types.Const); ok {
			if named, ok := c.Type().(*types.Named); ok {
				found[named.Obj().Name()] = append(found[named.Obj().Name()], c.Val())
			}
		}
	}
	return found
}

func valueLine(v reflect.Value) string {
	encoded, _ := cbor.Marshal(v.Interface())
	text, _ := cbor.Diagnose(encoded)
	return fmt.Sprintf("%s = %s", v.Type(), text)
}

// storedField is a field that the encoder writes. Its line leaves out its Go name, which may change.
type storedField struct {
	reflect.StructField
	line string
}

func storedFields(typ reflect.Type) (fields []storedField) {
	for field := range typ.Fields() {
		tag := field.Tag.Get("cbor")
		if !field.IsExported() || tag == "-" {
			continue
		}
		if tag == "" {
			tag = fmt.Sprintf("[%d]", len(fields))
		}
		fields = append(fields, storedField{field, fmt.Sprintf("%s %s %s", typ, tag, storedType(field.Type))})
	}
	return fields
}

// storedType names a type by what is stored. Only structs keep their names.
func storedType(typ reflect.Type) string {
	switch typ.Kind() {
	case reflect.Pointer:
		return "*" + storedType(typ.Elem())
	case reflect.Slice:
		return "[]" + storedType(typ.Elem())
	case reflect.Array:
		return fmt.Sprintf("[%d]%s", typ.Len(), storedType(typ.Elem()))
	case reflect.Struct:
		return typ.String()
	default:
		return typ.Kind().String()
	}
}

// fill makes a value and everything in it other than zero. It gives a list one item, and leaves out
// what format 1 lacks unless everything is asked for.
func (s *schema) fill(v reflect.Value, everything bool) {
	for _, value := range s.enumValues(v.Type()) {
		if !value.IsZero() && (everything || s.pinned[valueLine(value)]) {
			v.Set(value)
			return
		}
	}
	switch kind := v.Kind(); {
	case v.Type() == reflect.TypeFor[spec.Selector]():
		selector, _ := spec.ParseSelector("a=b")
		v.Set(reflect.ValueOf(*selector))
	case kind == reflect.Struct:
		for _, field := range storedFields(v.Type()) {
			if everything || s.pinned[field.line] {
				s.fill(v.FieldByIndex(field.Index), everything)
			}
		}
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		s.fill(v.Elem(), everything)
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		s.fill(v.Index(0), everything)
	case kind == reflect.Array:
		s.fill(v.Index(0), everything)
	case kind == reflect.String:
		v.SetString("x")
	case kind == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(2)
	case v.CanUint():
		v.SetUint(2)
	default: // a map, for one, has no fixed order, and would give each server another digest
		s.Fatalf("a %s cannot be stored", v.Type())
	}
}

// place is one value inside a root. Its line is empty unless it is a field.
type place struct {
	root  root
	path  string
	line  string
	value reflect.Value
}

// with runs a check while the place holds another value.
func (p place) with(value reflect.Value, check func()) {
	saved := reflect.ValueOf(p.value.Interface())
	p.value.Set(value)
	check()
	p.value.Set(saved)
}

// places fills each root, and returns every value in them. A type that is stored in several ways, as
// a host is in an event and in a snapshot, is met once for each.
func (s *schema) places(everything bool) (all []place) {
	var visit func(p place)
	visit = func(p place) {
		all = append(all, p)
		switch v := reflect.Indirect(p.value); {
		case v.Kind() == reflect.Slice && v.Len() > 0:
			visit(place{p.root, p.path + "[0]", "", v.Index(0)})
		case v.Kind() == reflect.Struct:
			for _, field := range storedFields(v.Type()) {
				visit(place{p.root, p.path + "." + field.Name, field.line, v.FieldByIndex(field.Index)})
			}
		case p.value.Kind() == reflect.Pointer && v.IsValid():
			visit(place{p.root, p.path, "", v})
		}
	}
	for _, typ := range rootTypes {
		r := reflect.New(typ)
		s.fill(r.Elem(), everything)
		visit(place{r.Interface().(root), typ.Name(), "", r.Elem()})
	}
	return all
}

func (s *schema) wantRoundTrip(p place) {
	s.Helper()
	data, err := cbor.Marshal(p.root)
	read := reflect.New(reflect.TypeOf(p.root).Elem()).Interface()
	if err == nil {
		err = decoding.Unmarshal(data, read)
	}
	if err != nil || !reflect.DeepEqual(read, p.root) {
		s.Errorf("%s is not read back as it was written: %v", p.path, err)
	}
}

func TestFormat1IsStillWrittenByteForByte(t *testing.T) {
	s := loadSchema(t)
	present := map[string]bool{}
	for _, p := range s.places(false) {
		present[p.line] = true
		for _, value := range s.enumValues(p.value.Type()) {
			present[valueLine(value)] = true
		}
		if !strings.Contains(p.path, ".") {
			data, _ := cbor.Marshal(p.root)
			line := fmt.Sprintf("%s encodes to %x", p.path, sha256.Sum256(data))
			if present[line] = true; !s.pinned[line] || neededFormat(t, p.root) != 1 {
				t.Errorf("with only the fields of format 1, %s and needs format %d. A new field must be left out while it is zero: "+
					"use omitempty, or in an array see internal/spec/stored.go", line, neededFormat(t, p.root))
			}
			s.wantRoundTrip(p)
		}
	}
	// A selector is stored as its text, so its operators are not among the places.
	for _, value := range s.enumValues(reflect.TypeFor[spec.Operator]()) {
		if present[valueLine(value)] = true; !s.pinned[valueLine(value)] {
			t.Errorf("%s is new: make a selector that uses it need format 2, and test that here", valueLine(value))
		}
	}
	for line := range s.pinned {
		if !present[line] {
			t.Errorf("format 1 has %q, which has gone or changed", line)
		}
	}
}

func TestEveryFieldOutsideFormat1NeedsFormat2(t *testing.T) {
	s := loadSchema(t)
	var tried []string
	for _, p := range s.places(false) {
		if p.line == "" || s.pinned[p.line] {
			continue
		}
		tried = append(tried, p.path)
		for _, value := range s.examples(p.value.Type()) {
			p.with(value, func() {
				if got := neededFormat(t, p.root); got != 2 {
					t.Errorf("%s is not in format 1, but with it set to %+v the answer is format %d", p.path, value, got)
				}
				s.wantRoundTrip(p)
			})
		}
	}
	if !slices.Contains(tried, "entry.Batch.Format") || !slices.Contains(tried, "item.End.RaisedFormat") {
		t.Errorf("the walk found only %v", tried)
	}
}

// examples returns values of a type that would each be written: a full one, each constant of an
// enum, and for a struct one for each field alone.
func (s *schema) examples(typ reflect.Type) []reflect.Value {
	full := reflect.New(typ).Elem()
	s.fill(full, true)
	values := append(slices.DeleteFunc(s.enumValues(typ), reflect.Value.IsZero), full)
	if typ.Kind() == reflect.Struct {
		for _, field := range storedFields(typ) {
			one := reflect.New(typ).Elem()
			s.fill(one.FieldByIndex(field.Index), true)
			values = append(values, one)
		}
	}
	return values
}

func TestEveryEnumValueOutsideFormat1NeedsFormat2(t *testing.T) {
	s := loadSchema(t)
	for _, p := range s.places(false) {
		if p.line != "" && !s.pinned[p.line] {
			continue
		}
		for _, value := range s.enumValues(p.value.Type()) {
			want := 2
			if s.pinned[valueLine(value)] {
				want = 1
			} else if kind := value.Interface(); kind == state.TeamChanged || kind == state.TeamDeleted {
				want = state.MaxFormat + 1 // it needs a record that format 1 lacks, and is refused without one
			}
			p.with(value, func() {
				if got := neededFormat(t, p.root); got != want {
					t.Errorf("with %s at %s the answer is format %d, not %d", valueLine(value), p.path, got, want)
				}
			})
		}
	}
}

func TestAnUnknownEnumValueIsRefusedWhereverItIs(t *testing.T) {
	s := loadSchema(t)
	for _, p := range s.places(true) {
		known := s.enumValues(p.value.Type())
		if known == nil {
			continue
		}
		unknown := reflect.ValueOf("novel")
		if p.value.Kind() != reflect.String {
			var highest int64
			for _, value := range known {
				highest = max(highest, value.Convert(reflect.TypeFor[int64]()).Int())
			}
			unknown = reflect.ValueOf(highest + 1)
		}
		if err := p.root.checkFormat(state.MaxFormat); err != nil {
			t.Fatalf("a record with every field set: %v", err)
		}
		p.with(unknown.Convert(p.value.Type()), func() {
			if err := decodeAtMaxFormat(t, p.root); err == nil || !strings.Contains(err.Error(), "upgrade this server") {
				t.Errorf("%v at %s: %v", unknown, p.path, err)
			}
		})
	}
}

// decodeAtMaxFormat encodes a root without any check, as a newer build might, and reads it back.
func decodeAtMaxFormat(t *testing.T, r root) error {
	data, err := cbor.Marshal(r)
	if err != nil {
		t.Fatal(err)
	}
	data = append([]byte{state.MaxFormat}, data...)
	if _, isEntry := r.(*entry); isEntry {
		_, err = decodeEntry(data)
		return err
	}
	return ReadSnapshot(strings.NewReader(string(data)), state.New())
}

func TestAnUnknownExtensionOfAnArrayIsRefused(t *testing.T) {
	s := loadSchema(t)
	for _, p := range s.places(true) {
		var items []cbor.RawMessage
		if data, _ := cbor.Marshal(p.value.Interface()); p.value.Kind() != reflect.Struct || decoding.Unmarshal(data, &items) != nil {
			continue
		}
		longer, _ := cbor.Marshal(append(items, cbor.RawMessage{1}))
		if err := explainDecoding(decoding.Unmarshal(longer, reflect.New(p.value.Type()).Interface())); !isFromNewerBuild(err) {
			t.Errorf("one more item in %s: %v", p.path, err)
		}
	}
}
