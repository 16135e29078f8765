package kubeapi

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
)

// Use is what a permission is for. Uses are combined with |.
type Use int

// The uses.
const (
	ToSchedule Use = 1 << iota
	ToWriteLabels
	ToDiff
)

// Permission is a rule of a ClusterRole.
type Permission struct {
	// Resource is as kubectl writes it, with any subresource or API group: "pods/binding", "storageclasses.storage.k8s.io".
	Resource string
	Verbs    []string
	For      Use
}

// Permissions is all that the bridge may need. The rules in deploy/kubernetes grant these and no more.
var Permissions = []Permission{
	{"namespaces", []string{"get"}, ToSchedule | ToDiff},
	{"namespaces", []string{"list", "watch"}, ToSchedule},
	{"nodes", []string{"list"}, ToSchedule | ToDiff},
	{"nodes", []string{"get", "watch"}, ToSchedule},
	{"nodes", []string{"patch"}, ToWriteLabels},
	{"pods", []string{"get", "list", "watch"}, ToSchedule},
	{"pods/binding", []string{"create"}, ToSchedule},
	{"pods/status", []string{"patch"}, ToSchedule},
	{"persistentvolumeclaims", []string{"list", "watch"}, ToSchedule},
	{"persistentvolumes", []string{"list", "watch"}, ToSchedule},
	{"storageclasses.storage.k8s.io", []string{"list", "watch"}, ToSchedule},
	{"events", []string{"create"}, ToSchedule},
}

// CheckPermissions asks the API server about each permission for some uses. Its error names all that are missing.
func (c *Client) CheckPermissions(ctx context.Context, uses Use) error {
	var missing []string
	for _, permission := range Permissions {
		if permission.For&uses == 0 {
			continue
		}
		var verbs []string
		for _, verb := range permission.Verbs {
			allowed, err := c.allowed(ctx, verb, permission.Resource)
			if err != nil {
				return c.explain("learn this account's rights", err)
			}
			if !allowed {
				verbs = append(verbs, verb)
			}
		}
		if len(verbs) > 0 {
			missing = append(missing, strings.Join(verbs, "/")+" "+permission.Resource)
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("the API server at %s does not let this account %s: bind it to the roles in deploy/kubernetes", c.host, strings.Join(missing, ", "))
	}
	return nil
}

// allowed sends a SelfSubjectAccessReview, which every account may do. It is in JSON, since the client does not know its API group.
func (c *Client) allowed(ctx context.Context, verb, resource string) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	resource, subresource, _ := strings.Cut(resource, "/")
	resource, group, _ := strings.Cut(resource, ".")
	review := fmt.Appendf(nil, `{"apiVersion":"authorization.k8s.io/v1","kind":"SelfSubjectAccessReview",`+
		`"spec":{"resourceAttributes":{"verb":%q,"group":%q,"resource":%q,"subresource":%q}}}`, verb, group, resource, subresource)
	body, err := c.rest.Post().AbsPath("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews").
		SetHeader("Content-Type", "application/json").SetHeader("Accept", "application/json").Body(review).DoRaw(ctx)
	if err != nil {
		return false, err
	}
	var answer struct{ Status struct{ Allowed bool } }
	if err := json.Unmarshal(body, &answer); err != nil {
		return false, err
	}
	return answer.Status.Allowed, nil
}
