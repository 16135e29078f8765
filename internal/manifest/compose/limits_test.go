package compose_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/berth/berth/internal/manifest"
)

// chain returns the files 0.yaml to N.yaml. In each but the last, "NEXT" stands for the next one's name.
func chain(length int, text string) map[string]string {
	files := map[string]string{fmt.Sprint(length, ".yaml"): "services: {a: {image: x}}"}
	for i := range length {
		files[fmt.Sprint(i, ".yaml")] = strings.ReplaceAll(text, "NEXT", fmt.Sprint(i+1, ".yaml"))
	}
	return files
}

func TestFilesThatCannotBeFollowedAreRefusedWithALine(t *testing.T) {
	const extends = "services: {a: {extends: {file: NEXT, service: a}}}"
	alone := func(text string) map[string]string { return map[string]string{"0.yaml": text} }
	for name, c := range map[string]struct {
		files map[string]string
		says  string
	}{
		"includes itself":   {alone("include: [./0.yaml]"), "circle"},
		"include loop":      {map[string]string{"0.yaml": "include: [sub/1.yaml]", "sub/1.yaml": "include: [../0.yaml]"}, "circle"},
		"deep include":      {chain(17, "include: [NEXT]"), "limit of 16"},
		"wide include":      {chain(12, "include: [NEXT, NEXT, NEXT]"), "limit of 1000"},
		"extends loop":      {alone(strings.ReplaceAll(extends, "NEXT", "0.yaml")), "circle"},
		"deep extends":      {chain(17, extends), "limit of 16"},
		"missing include":   {alone("include: [none.yaml]"), "none.yaml: no such file"},
		"remote include":    {alone("include: [oci://registry.invalid/app]"), "fetches nothing"},
		"missing env_file":  {alone("services: {a: {image: x, env_file: none.env}}"), "none.env: no such file"},
		"required variable": {alone("services: {a: {image: '${TAG:?}'}}"), "TAG is required"},
		"misspelt x-berth":  {alone("services: {a: {image: x, x-berth: {priorty: 1}}}"), `did you mean "priority"`},
		"invalid x-berth":   {alone("services: {a: {image: x, x-berth: {rules: [host: 'a in (']}}}"), "rules[0].host"},
	} {
		t.Run(name, func(t *testing.T) {
			folder := t.TempDir()
			writeFiles(t, folder, c.files)
			t.Chdir(folder)
			_, err := manifest.Load([]string{"0.yaml"}, manifest.Options{Stack: "s", WithData: true})
			if err == nil || !regexp.MustCompile(`^[\w/]+\.yaml:1: `).MatchString(err.Error()) || !strings.Contains(err.Error(), c.says) {
				t.Errorf("got %v, want a line and %q", err, c.says)
			}
		})
	}
}
