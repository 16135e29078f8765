// Package native reads Berth's own format, in YAML or JSON.
package native

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/manifest/internal/source"
	"github.com/berth/berth/internal/strictjson"
)

// Recognise reports whether a document is in this format, given that it is not Kubernetes'.
func Recognise(doc *source.Node) bool {
	return doc.Get("kind").Is(source.String) || doc.Has("revision") && doc.Has("items") ||
		doc.Get("items").Is(source.List) || doc.Get("hosts").Is(source.List) || doc.Get("workloads").Is(source.List) ||
		doc.Get("teams").Is(source.List) || doc.Is(source.Map) && len(doc.Fields) == 0
}

// RecogniseRequest reports whether a document with no kind has a field of a workload.
func RecogniseRequest(doc *source.Node) bool {
	return slices.ContainsFunc(doc.Fields, func(f source.Field) bool { return memberType(reflect.TypeFor[api.Workload](), f.Key) != nil })
}

// Convert reads one object, the body of /v1/apply, or a list as the API returns it.
func Convert(doc *source.Node, out *source.Output) error {
	switch {
	case doc.Has("kind"):
	case doc.Has("hosts", "workloads", "teams"):
		return convertApply(doc, out)
	case doc.Has("items"):
		if err := doc.CheckKeys("the document", "revision", "items"); err != nil {
			return err
		}
		return convertAll(doc, "items", "", "", out)
	case out.AllowUnnamed:
		return convertObject(doc, api.KindWorkload, "", out)
	case doc.Is(source.Map) && len(doc.Fields) == 0:
		return nil // the body of an apply with nothing in it
	}
	return convertObject(doc, "", "", out)
}

func convertApply(doc *source.Node, out *source.Output) error {
	if err := doc.CheckKeys("the document", "hosts", "workloads", "teams", "stack", "prune"); err != nil {
		return err
	}
	stack, err := doc.Get("stack").AsText("stack")
	if err != nil {
		return err
	}
	if prune, err := doc.Get("prune").AsBool("prune"); err != nil {
		return err
	} else if prune {
		out.Warnf(doc.Locate("prune"), "prune is ignored in a file; ask for it with --prune")
	}
	if err := convertAll(doc, "hosts", api.KindHost, stack, out); err != nil {
		return err
	}
	if err := convertAll(doc, "teams", api.KindTeam, stack, out); err != nil {
		return err
	}
	return convertAll(doc, "workloads", api.KindWorkload, stack, out)
}

func convertAll(doc *source.Node, key, kind, stack string, out *source.Output) error {
	items, err := doc.Get(key).AsList(key)
	for i := 0; i < len(items) && err == nil; i++ {
		err = convertObject(items[i], kind, stack, out)
	}
	return err
}

// convertObject reads one host, workload or team. It is given the kind and stack that its place in the file
// implies, if any.
func convertObject(n *source.Node, kind, stack string, out *source.Output) error {
	if !n.Is(source.Map) {
		return n.Errorf("a host, workload or team must be a map")
	}
	written, err := n.Get("kind").AsText("kind")
	if err != nil {
		return err
	}
	if kind != "" && written != "" && written != kind {
		return n.Locate("kind").Errorf("kind: must be %s here, not %.64q", kind, written)
	}
	switch cmp.Or(kind, written) {
	case api.KindHost:
		var h api.Host
		if err := decode(n, &h); err != nil {
			return err
		}
		h.Stack = cmp.Or(h.Stack, stack)
		return out.AddHost(h, n)
	case api.KindWorkload:
		var w api.Workload
		if err := decode(n, &w); err != nil {
			return err
		}
		if err := refuseBare(n); err != nil {
			return err
		}
		w.Stack = cmp.Or(w.Stack, stack)
		return out.AddWorkload(w, n)
	case api.KindTeam:
		var t api.Team
		if err := cmp.Or(decode(n, &t), refuseBareLimit(n)); err != nil {
			return err
		}
		t.Stack = cmp.Or(t.Stack, stack)
		return out.AddTeam(t, n)
	case "":
		return n.Errorf("kind is missing; add kind: Host, Workload or Team")
	}
	return n.Locate("kind").Errorf("kind: %.64q is unknown%s", written, strictjson.Suggest(written, []string{api.KindHost, api.KindWorkload, api.KindTeam}))
}

// Amend sets on a workload the fields that a map gives. Maps merge, and any other value replaces.
func Amend(w *api.Workload, n *source.Node) error {
	if err := refuseBare(n); err != nil {
		return err
	}
	given := *n
	given.Fields = slices.DeleteFunc(slices.Clone(n.Fields), func(f source.Field) bool {
		return f.Value.Is(source.Null) && memberType(reflect.TypeFor[api.Workload](), f.Key) != nil
	})
	return decode(&given, w)
}

// refuseBare refuses an update or a job that has no value. It looks like a request for the defaults, and would mean none.
func refuseBare(workload *source.Node) error {
	for _, f := range workload.Fields {
		if (f.Key == "update" || f.Key == "job") && f.Value.Kind == source.Null {
			return f.Errorf("%s: has no value; write %[1]s: {} for the defaults, or leave the line out for none", f.Key)
		}
	}
	return nil
}

// refuseBareLimit refuses a team's limit that has no value, as a template leaves it when a variable is unset. It would
// lift the limit.
func refuseBareLimit(team *source.Node) error {
	for _, f := range team.Fields {
		if slices.Contains([]string{"quota", "maxReplicas", "maxPriority"}, f.Key) && f.Value.Kind == source.Null {
			return f.Errorf("%s: has no value; give one, or leave the line out for no limit", f.Key)
		}
	}
	return nil
}

// decode converts a node to JSON and decodes that, so that a file is refused exactly when the same request would
// be.
func decode(n *source.Node, target any) error {
	data, err := appendJSON(nil, n, reflect.TypeOf(target))
	if err != nil {
		return err
	}
	if err := strictjson.Decode(data, target); err != nil {
		return source.Locate(n, err).Errorf("%w", err)
	}
	return nil
}
