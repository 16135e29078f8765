package integration

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/berth/berth/api"
	"github.com/berth/berth/internal/localcluster"
	"github.com/berth/berth/internal/spec"
)

var picture = flag.String("picture", "", "`file` to save the dashboard of the sample fleet in, as a PNG")

func dashboardOf(server *localcluster.Process) string { return "http://" + server.Address + "/" }

func peerCard(server *localcluster.Process) string { return "[data-peer=" + server.Name + "]" }

func TestDashboardShowsAFailoverWithoutAReload(t *testing.T) {
	t.Parallel()
	b, c := openBrowser(t), startCluster(t, 3)
	c.declare("before")
	old, _ := c.leader()
	b.visit(strings.Replace(dashboardOf(old), "127.0.0.1", "localhost", 1))
	b.shows(".margin", "Can lose 1 server")
	b.shows("#source", "Live from "+old.Name)
	evaluate[bool](b, "window.neverReloaded = true")

	// The page's own server is the one that dies.
	old.Kill()
	next, others := c.leader()
	b.shows(peerCard(next), "leader")
	b.shows(peerCard(old), "unreachable")
	b.shows(".margin", "Can lose no server")
	b.shows(".activity", "as leader")
	b.shows("#source", "Live from")
	c.declare("after")
	b.has(2, "a.tile")
	b.has(0, "#banners .banner")

	next.Kill()
	b.shows("#banners", "No quorum.", "reaches 1 of 3 voting servers")
	b.until(`document.title.startsWith("No quorum")`)
	b.shows("#source", "Last read from")
	for _, server := range others {
		server.Kill()
	}
	b.shows("#banners", "No server answers.")

	c.startAll()
	b.shows(".margin", "Can lose 1 server")
	b.has(0, "#banners .banner")
	c.declare("later")
	b.has(3, "a.tile")
	b.until("window.neverReloaded")
}

func TestDashboardKeepsMarkupAsText(t *testing.T) {
	t.Parallel()
	const markup = `<img src=x onerror=alert(1)><script>alert(2)</script>&amp;"'`
	b, c := openBrowser(t), startCluster(t, 1, patientLiveness...)
	home := dashboardOf(c.Servers[0])
	must(c.api.Register(c.ctx, "h1", api.Report{Labels: map[string]string{"note": "<u>reported"}}))(t)
	must(c.api.EditLabels(c.ctx, "h1", map[string]string{"note": markup, "<i>key": "v", "__proto__": "p"}, nil))(t)
	c.declare("h2")
	must(c.api.PutWorkload(c.ctx, api.Workload{Name: "w", Labels: map[string]string{"note": markup}, Rules: []api.Rule{{Host: `note="<u>nowhere"`}}}))(t)
	must(c.api.PutWorkload(c.ctx, api.Workload{Name: "failing", DisplayName: "<u>shown"}))(t)
	must(c.api.Fail(c.ctx, c.placements()[0].ID, markup))(t)

	for link, texts := range map[string][]string{
		"#/?group=note":                          {"note=" + markup, "No note"},
		"#/?group=__proto__":                     {"__proto__=p", "No __proto__"},
		"#/?group=constructor":                   {"No constructor 2 hosts"},
		"#/?group=" + url.QueryEscape("<i>key"):  {"<i>key=v"},
		"#/?selector=" + url.QueryEscape(markup): {"selector:"},
		"#/hosts/h1":                             {markup, "<i>key", "<u>reported"},
		"#/hosts/" + url.PathEscape(markup):      {"Host "},
		"#/workloads":                            {markup, "<u>shown"},
		"#/workloads/w":                          {markup, "<u>nowhere", "h2 fails"},
		"#/workloads/failing":                    {markup, "Workload <u>shown", "<u>shown/0"},
	} {
		b.visit(home + link)
		b.shows("main", texts...)
		b.has(0, "main img, main script, main u, main i:not(.tile)")
	}
}

func TestDashboardAsksForAToken(t *testing.T) {
	t.Parallel()
	b, c := openBrowser(t), startSecure(t, 3)
	c.declare("h1")
	b.visit("https://" + c.Servers[0].Address + "/#/hosts/h1")
	b.typeInto("#token", "guess"+kb.Enter)
	b.shows("#refusal", "not a token")
	b.typeInto("#token", c.newToken("agent", api.TokenAgent, "")+kb.Enter)
	b.shows("#refusal", "needs viewer")
	b.has(0, "main *")

	b.typeInto("#token", " "+c.newToken("wall", api.TokenViewer, "")+" "+kb.Enter)
	b.shows("main", "Host h1", "0 of 4")
	b.until(`!location.href.includes("berth_") && localStorage.length === 0 && document.cookie === ""`)

	c.Servers[0].Signal(syscall.SIGTERM)
	must(c.Servers[0].Wait(c.ctx))(t)
	must(c.api.Cordon(c.ctx, "h1"))(t)
	b.shows("main", "Cordoned")

	must(c.api.RevokeToken(c.ctx, "wall"))(t)
	b.shows("#refusal", "revoked")
	b.has(0, "main *")
}

func TestDashboardShowsTheBrakeAndThenTheLostHosts(t *testing.T) {
	t.Parallel()
	b, c := openBrowser(t), startCluster(t, 1, quickLiveness...)
	b.visit(dashboardOf(c.Servers[0]))
	b.shows("main", "No hosts yet")
	for _, name := range []string{"h1", "h2", "h3", "h4", "h5"} {
		must(c.api.Register(c.ctx, name, api.Report{}))(t)
	}
	b.shows("#banners", "The brake is on.", "berth brake release")
	b.has(0, "a.tile.ready")
	must(c.api.ReleaseBrake(c.ctx))(t)
	b.has(5, "a.tile.lost")
	b.has(0, "#banners .banner")
}

func TestDashboardOfTheSampleFleet(t *testing.T) {
	t.Parallel()
	b := openBrowser(t)
	c, dev := startDev(t)
	home := dashboardOf(dev)
	wantText(t, dev.Log(), home)
	step := func(name, link string, do func(*testing.T, *tab, *cluster)) {
		t.Run(name, func(t *testing.T) {
			b, c := &tab{t, b.ctx}, *c
			c.t = t
			b.visit(home + link)
			do(t, b, &c)
		})
	}

	step("the first page", "", func(t *testing.T, b *tab, _ *cluster) {
		b.has(3, ".groups section")
		b.shows("[data-host=gpu-1]", "100%")
		b.shows("aside", "train 2 placed 1 pending", "moved from worker-b1")
		b.until("performance.getEntriesByType('resource').every((entry) => entry.name.startsWith(%q))", home)
		if *picture != "" {
			check(t, os.WriteFile(*picture, must(chromedp.Run(b.ctx, chromedp.CaptureScreenshot()))(t), 0o644))
		}
	})

	step("a link from another site shows what its sender saw", "", func(_ *testing.T, b *tab, _ *cluster) {
		b.typeInto(".search input", "role in (db")
		b.shows("[role=status] .error", "selector:")
		b.typeInto(".search input", "role in (db,web)")
		b.has(9, "a.tile")
		b.press(kb.Tab + "disk")
		b.shows(".groups", "disk=hdd 6 hosts")
		link := strings.Replace(evaluate[string](b, "location.href"), "/#", "/?via=chat#", 1)

		chat := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, "<a href=%q>look</a>", link) }))
		defer chat.Close()
		b.visit(strings.Replace(chat.URL, "127.0.0.1", "localhost", 1))
		b.press(kb.Tab + kb.Enter)
		b.shows(".groups", "disk=hdd 6 hosts", "disk=ssd 3 hosts")
	})

	step("by keyboard", "", func(_ *testing.T, b *tab, c *cluster) {
		b.has(1, "a.tile[tabindex='0']")
		b.press(strings.Repeat(kb.Tab, 7) + kb.ArrowRight + kb.ArrowDown)
		b.shows(".tip", "web-a2", "role=web")
		c.berth("label", "worker-b8", "zone=a")
		b.shows(".groups", "zone=a 13 hosts")
		b.press(kb.Enter)
		b.shows("main h1", "web-a2")
	})

	step("a host", "#/hosts/gpu-1", func(_ *testing.T, b *tab, c *cluster) {
		b.shows("main", "role gpu the agent", "dedicated=gpu:NoSchedule set by the agent", "2 of 2 · 100%", "train/1 active")
		c.berth("label", "gpu-1", "rack=7", "disk-")
		b.shows("main", "rack 7 the operator, as an edit", "disk removed the operator", `labels.disk: reported "ssd", in force none`)
		b.visit(home + "#/hosts/worker-c9")
		b.shows("main", "zone c the operator, as declared")
		b.visit(home + "#/hosts/nowhere")
		b.shows("main", "there is no host nowhere")
	})

	step("a workload", "#/workloads/train", func(_ *testing.T, b *tab, c *cluster) {
		b.shows("main", "Why 1 replica is pending", "1 gpu-1 active")
		b.shows("details tbody tr", "gpu-1 is short of gpu")
		c.berth("scale", "train", "2")
		b.has(0, ".reasons")
		b.visit(home + "#/workloads/search")
		b.shows("main", "moved from worker-b1", "drained worker-b1 is draining")
		b.visit(home + "#/workloads?pending=true")
		b.shows("main", "None.")
		c.berth("scale", "db", "4")
		b.shows("tbody", "db 3 placed 1 pending")
		b.has(1, "tbody tr")
	})

	step("a per-host workload follows a host that it does not fit", "", func(t *testing.T, b *tab, c *cluster) {
		must(c.api.PutWorkload(c.ctx, api.Workload{Name: "probe", PerHost: true, Rules: []api.Rule{{Host: "role=probed"}}, Resources: api.Resources{"fpga": "1"}}))(t)
		b.visit(home + "#/workloads/probe")
		b.shows("main", "0 placed")
		b.shows("#source", "Live")
		c.berth("label", "worker-c1", "role=probed")
		b.shows("main", "1 pending")
	})

	step("an update leaves alone what has not changed", "#/hosts/worker-c2", func(_ *testing.T, b *tab, c *cluster) {
		b.shows("main", "Labels")
		evaluate[bool](b, `Boolean(window.labels = [...document.querySelectorAll("table")].at(-1))`)
		c.berth("label", "worker-c2", "rack=9")
		b.until(`labels.isConnected && labels.innerText.includes("rack")`)
	})

	step("a read that fails is owned up to", "", func(_ *testing.T, b *tab, c *cluster) {
		b.shows("#source", "Live")
		evaluate[bool](b, `{const real = fetch; window.broken = true; fetch = (url, init) => broken && url.includes("/hosts") ? Promise.reject(new Error("no route")) : real(url, init); true}`)
		c.berth("label", "worker-c3", "zone=z")
		b.shows("#source", "Could not read", "no route")
		evaluate[bool](b, "broken = false")
		b.shows(".groups", "zone=z 1 host")
		b.shows("#source", "Live")
	})

	step("load follows a workload that grows in place", "", func(t *testing.T, b *tab, c *cluster) {
		b.shows("[data-host=ci-1]", "50%")
		b.shows("#source", "Live")
		must(c.api.PatchWorkload(c.ctx, "builds", []byte(`{"resources": {"cpu": 6}}`)))(t)
		b.shows("[data-host=ci-1]", "75%")
	})

	step("dark and narrow", "", func(t *testing.T, b *tab, _ *cluster) {
		must(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}}}))(t)
		b.do(chromedp.EmulateViewport(340, 700))
		const isDark = `getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] < 64`
		for link, last := range map[string]string{"": ".tile", "#/workloads": "td", "#/workloads/db": "details td", "#/hosts/gpu-1": "td"} {
			b.visit(home + link)
			b.until("document.querySelector(%q) && document.documentElement.scrollWidth <= 340 && "+isDark, last)
		}
		b.visit(home)
		b.shows(".groups", "worker-c9")
		left := evaluate[float64](b, `{const tile = document.querySelector("[data-host=worker-c9]"); tile.scrollIntoView(); tile.click(); scrollY}`)
		b.shows("main h1", "worker-c9")
		b.until("scrollY === 0")
		evaluate[bool](b, "history.back(), true")
		b.until("scrollY > 0 && Math.abs(scrollY - %v) < 2", left)

		b.do(chromedp.Click(chromedp.CSS("#theme")), chromedp.Reload())
		b.until("document.querySelector('main .card') && !(" + isDark + ")")
	})

	step("it reads every quantity as the server means it", "", func(t *testing.T, b *tab, _ *cluster) {
		random := rand.New(rand.NewPCG(1, 2))
		var written []string
		var want []float64
		for range 2000 {
			millis := random.Int64N(8) * int64(math.Pow(1000, float64(random.IntN(4)))) << (10 * random.IntN(4))
			written, want = append(written, string(spec.FormatQuantity([]string{"cpu", "memory"}[random.IntN(2)], millis))), append(want, float64(millis)/1000)
		}
		got := evaluate[[]float64](b, fmt.Sprintf(`import("./dashboard/format.js").then(({amount}) => %q.split(" ").map(amount))`, strings.Join(written, " ")))
		for i := range want {
			if math.Abs(got[i]-want[i]) > want[i]*1e-12 {
				t.Fatalf("%s is %g, and the page reads %g", written[i], want[i], got[i])
			}
		}
	})
}
