package compare_test

import (
	"encoding/json"
	"reflect"
	"slices"
	"testing"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/cli/compare"
)

// A field that is added to the API and not here would change with no line in a diff.
func TestEveryDeclaredFieldIsCompared(t *testing.T) {
	checkFields(t, api.Host{}, compare.Hosts)
	checkFields(t, api.Team{}, compare.Teams)
	checkFields(t, api.Workload{}, compare.Workloads, "PerHost") // it shows as a workload with no Replicas
}

func checkFields[T any](t *testing.T, empty T, between func(before, after *T) compare.Change, except ...string) {
	t.Helper()
	for field := range reflect.TypeFor[T]().Fields() {
		if slices.Contains(append(except, "Kind", "Name", "Revision", "Status"), field.Name) {
			continue
		}
		set := empty
		fill(reflect.ValueOf(&set).Elem().FieldByIndex(field.Index))
		if between(&empty, &set).IsEmpty() {
			t.Errorf("%T.%s is not compared", empty, field.Name)
		}
	}
}

// fill gives a value something other than its zero.
func fill(v reflect.Value) {
	one := func(of reflect.Type) reflect.Value {
		item := reflect.New(of).Elem()
		fill(item)
		return item
	}
	switch kind := v.Kind(); {
	case v.Type() == reflect.TypeFor[json.RawMessage]():
		v.SetBytes([]byte("1"))
	case kind == reflect.String:
		v.SetString("x")
	case kind == reflect.Bool:
		v.SetBool(true)
	case kind == reflect.Int:
		v.SetInt(2)
	case kind == reflect.Pointer:
		v.Set(one(v.Type().Elem()).Addr())
	case kind == reflect.Slice:
		v.Set(reflect.Append(v, one(v.Type().Elem())))
	case kind == reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(one(v.Type().Key()), one(v.Type().Elem()))
	}
}

func TestEnvironmentIsComparedAndNotShown(t *testing.T) {
	for _, data := range [][2]string{
		{`{"environment":{"A":"old","B":"same"}}`, `{"environment":{"A":"new","B":"same"}}`},
		{`{"environment":["A=old","B=same"]}`, `{"environment":["B=same","A=new"]}`},
	} {
		change := compare.Workloads(&api.Workload{Data: []byte(data[0])}, &api.Workload{Data: []byte(data[1])})
		const field = `[{"field":"data.environment.A","value":"(hidden)"}]`
		if got, _ := json.Marshal(change); string(got) != `{"removed":`+field+`,"added":`+field+`}` {
			t.Errorf("%s: the change is %s", data, got)
		}
		if got := compare.WithoutSecrets([]byte(data[0])); string(got) != `{"environment":{"A":"(hidden)","B":"(hidden)"}}` {
			t.Errorf("%s is shown as %s", data[0], got)
		}
	}
}
