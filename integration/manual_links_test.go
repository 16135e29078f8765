package integration

import (
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"testing"
)

func TestManualsLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	for _, page := range readManual(t) {
		for _, link := range page.links {
			to := must(url.Parse(link))(t)
			if to.IsAbs() {
				continue
			}
			target := page.path
			if to.Path != "" {
				target = path.Join(path.Dir(page.path), to.Path)
			}
			if _, err := os.Stat(filepath.Join(repositoryRoot, target)); err != nil || !filepath.IsLocal(target) {
				t.Errorf("%s links to %s, which is not in the repository", page.path, link)
			} else if to.Fragment != "" && path.Ext(target) == ".md" && !slices.Contains(readManualPage(t, target).anchors, to.Fragment) {
				t.Errorf("%s links to %s, but %s has no such heading", page.path, link, target)
			}
		}
	}
}
