package main

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
)

const (
	chartWidth = 720
	barsLeft   = 130
	barsWidth  = 480
	rowHeight  = 20
)

// chart draws a group of bars for each measure that has a peer. Each group has its own linear scale.
func (r results) chart() []byte {
	var rows bytes.Buffer
	y := 0
	for _, m := range []measure{bulk, spread, single, idleLatency, killPause, freezePause, bulkMemory} {
		if len(r[m]) < 2 {
			continue
		}
		better, longest := "lower", 0.0
		if m.higherIsBetter() {
			better = "higher"
		}
		for _, samples := range r[m] {
			longest = max(longest, median(samples))
		}
		y += rowHeight + 10
		fmt.Fprintf(&rows, `<text x="12" y="%d" font-weight="bold">%s <tspan font-weight="normal" fill="#666">(%s is better)</tspan></text>`+"\n", y, m.name, better)
		for _, system := range slices.Sorted(maps.Keys(r[m])) {
			y += rowHeight
			value, colour := median(r[m][system]), "#a8b0b8"
			if system == berth {
				colour = "#0b6bcb"
			}
			width := max(1, int(barsWidth*value/longest))
			fmt.Fprintf(&rows, `<text x="24" y="%d">%s</text><rect x="%d" y="%d" width="%d" height="14" fill="%s"/><text x="%d" y="%[1]d">%[8]s %s</text>`+"\n",
				y, system, barsLeft, y-12, width, colour, barsLeft+width+6, figure(value, m.unit), m.unit)
		}
	}
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13">
<rect width="100%%" height="100%%" fill="#fff"/>
%s</svg>
`, chartWidth, y+rowHeight, rows.Bytes())
}
