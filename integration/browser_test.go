package integration

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/berth/berth/internal/localcluster"
)

// tab is a real browser with one page open. A script error, or anything that the page's policy had
// to block, fails the test.
type tab struct {
	t   testing.TB
	ctx context.Context
}

func openBrowser(t testing.TB) *tab {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("there is no chromium on PATH, so the dashboard is not tested")
	}
	allocator, stop := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.IgnoreCertErrors,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"))...)
	ctx, closeTab := chromedp.NewContext(allocator)
	console, read := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(read)
		for message, err := range console {
			if err == nil && (message.IsException() || message.Source == "security" || strings.Contains(message.Text, "TypeError: Cannot")) {
				t.Errorf("the browser complains: %s", message)
			}
		}
	}()
	t.Cleanup(func() {
		closeTab()
		stop()
		<-read
	})
	b := &tab{t, ctx}
	b.do(chromedp.EmulateViewport(1360, 760))
	return b
}

func (b *tab) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	check(b.t, chromedp.Do(b.ctx, actions...))
}

// visit loads an address afresh, as following a link from elsewhere does.
func (b *tab) visit(address string) {
	b.t.Helper()
	b.do(chromedp.Navigate("about:blank"), chromedp.Navigate(address))
}

func evaluate[T any](b *tab, expression string) T {
	b.t.Helper()
	return must(chromedp.Run(b.ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise)))(b.t)
}

// until waits for an expression to be true.
func (b *tab) until(format string, arguments ...any) {
	b.t.Helper()
	expression := fmt.Sprintf(format, arguments...)
	err := localcluster.Await(b.ctx, func() error {
		if holds, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("Boolean("+expression+")")); err != nil || holds {
			return err
		}
		return fmt.Errorf("not so: %s", expression)
	})
	if err != nil {
		b.t.Fatalf("%v\nThe page says:\n%.3000s", err, evaluate[string](b, "document.body.innerText"))
	}
}

// shows waits until the first element that a selector picks has each text, with any run of space as one.
func (b *tab) shows(selector string, texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.until(`document.querySelector(%q)?.innerText.replace(/\s+/g, " ").includes(%q)`, selector, text)
	}
}

// has waits until a selector picks so many elements.
func (b *tab) has(count int, selector string) {
	b.t.Helper()
	b.until("document.querySelectorAll(%q).length === %d", selector, count)
}

func (b *tab) press(keys string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys))
}

// typeInto replaces a field's text.
func (b *tab) typeInto(selector, text string) {
	b.t.Helper()
	b.until("document.querySelector(%q)?.checkVisibility()", selector)
	evaluate[bool](b, fmt.Sprintf("{const field = document.querySelector(%q); field.focus(); field.select(); true}", selector))
	b.press(text)
}
