package main

import (
	"bytes"
	"fmt"
	"html"

	"github.com/berth/berth/api"
)

// curve is the mean allocation of one strategy on one list of tasks.
type curve struct {
	list      string
	strategy  api.Strategy
	allocated allocation
}

// A panel shows from firstShown percent upwards on both axes, since below that every strategy places everything.
const (
	firstShown              = 60
	panelWidth, panelHeight = 360, 290
	plotLeft, plotBottom    = 50, 240
	perArrival, perCard     = 4, 5 // pixels for one percent
)

// drawCurves draws allocation against arrivals, with a panel for each list of tasks.
func drawCurves(curves []curve) []byte {
	var body bytes.Buffer
	panels := 0
	x := func(percent int) int { return (panels-1)*panelWidth + plotLeft + (percent-firstShown)*perArrival }
	y := func(percent float64) float64 { return plotBottom - (max(percent, firstShown)-firstShown)*perCard }
	text := func(x int, y float64, attributes, text string) {
		fmt.Fprintf(&body, `<text x="%d" y="%.0f" %s>%s</text>`+"\n", x, y, attributes, html.EscapeString(text))
	}
	for i, c := range curves {
		if i == 0 || c.list != curves[i-1].list {
			panels++
			text(x(firstShown), 22, `font-weight="bold"`, "Cards allocated, "+c.list)
			text(x(95), plotBottom+38, `text-anchor="middle" fill="#666"`, "Cards asked for")
			for percent := firstShown; percent <= mostArrivals; percent += 10 {
				text(x(percent), plotBottom+18, `text-anchor="middle" fill="#666"`, fmt.Sprint(percent, "%"))
			}
			for percent := float64(firstShown); percent <= 100; percent += 10 {
				fmt.Fprintf(&body, `<path d="M%d %.0fH%d" stroke="#ddd"/>`+"\n", x(firstShown), y(percent), x(mostArrivals))
				text(x(firstShown)-6, y(percent)+4, `text-anchor="end" fill="#666"`, fmt.Sprint(percent, "%"))
			}
		}
		colour, labelOffset := "#777", 18.0
		if c.strategy == api.StrategyTight {
			colour, labelOffset = "#0b6bcb", -7
		}
		fmt.Fprintf(&body, `<polyline fill="none" stroke="%s" stroke-width="2" points="`, colour)
		for percent := firstShown; percent <= mostArrivals; percent++ {
			fmt.Fprintf(&body, "%d,%.1f ", x(percent), y(c.allocated[percent]))
		}
		body.WriteString("\"/>\n")
		text(x(mostArrivals), y(c.allocated[mostArrivals])+labelOffset, `text-anchor="end" fill="`+colour+`"`, string(c.strategy))
	}
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13">
<rect width="100%%" height="100%%" fill="#fff"/>
%s</svg>
`, panels*panelWidth, panelHeight, body.Bytes())
}
