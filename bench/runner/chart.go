package main

import (
	"bytes"
	"fmt"
	"html"
	"math"
	"slices"
)

const (
	chartWidth = 800
	rowHeight  = 18
	// The axis is logarithmic, from an eighth to 32, and a longer bar is cut there.
	lowestPower, highestPower = -3, 5
	axisLeft, doublingWidth   = 250, 60
)

func chartX(ratio float64) float64 {
	return axisLeft + doublingWidth*(min(max(math.Log2(ratio), lowestPower), highestPower)-lowestPower)
}

// drawChart draws each ratio as a bar from 1: to the right where we are ahead, to the left where behind.
func drawChart(tables []table) []byte {
	const top = 56
	var bars bytes.Buffer
	y := top
	for _, t := range tables {
		lines := slices.DeleteFunc(slices.Clone(t.lines), func(l line) bool { return l.ratio() == 0 })
		if len(lines) == 0 {
			continue
		}
		y += rowHeight + 6
		fmt.Fprintf(&bars, `<text x="10" y="%d" font-weight="bold">%s</text>`+"\n", y, html.EscapeString(t.title))
		for _, l := range lines {
			y += rowHeight
			drawBar(&bars, l, y)
		}
	}

	var svg bytes.Buffer
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12" fill="#222">`+"\n", chartWidth, y+rowHeight)
	fmt.Fprintln(&svg, `<rect width="100%" height="100%" fill="#fff"/>`)
	fmt.Fprintln(&svg, `<text x="10" y="22" font-size="14">How many times better fern-task is than the best peer, by workload/threads. A tick marks the target.</text>`)
	for power := lowestPower; power <= highestPower; power++ {
		ratio, colour := math.Pow(2, float64(power)), "#e4e4e4"
		if power == 0 {
			colour = "#777"
		}
		fmt.Fprintf(&svg, `<path d="M%g %dV%d" stroke="%s"/><text x="%[1]g" y="%[5]d" text-anchor="middle">%[6]gx</text>`+"\n", chartX(ratio), top, y+6, colour, top-6, ratio)
	}
	svg.Write(bars.Bytes())
	fmt.Fprintln(&svg, "</svg>")
	return svg.Bytes()
}

func drawBar(w *bytes.Buffer, l line, y int) {
	left, right, colour := chartX(1), chartX(l.ratio()), "#2b7bba"
	if right < left {
		left, right, colour = right, left, "#e0812b"
	}
	fmt.Fprintf(w, `<text x="%d" y="%d" text-anchor="end">%s</text>`, axisLeft-10, y, html.EscapeString(l.label()))
	fmt.Fprintf(w, `<rect x="%.1f" y="%d" width="%.1f" height="12" fill="%s"/>`, left, y-10, right-left, colour)
	if l.target > 0 {
		fmt.Fprintf(w, `<path d="M%.1f %dv16" stroke="#222" stroke-width="2"/>`, chartX(l.target), y-12)
	}
	fmt.Fprintf(w, `<text x="%d" y="%d" text-anchor="end">%sx</text>`+"\n", chartWidth-10, y, number(l.ratio()))
}
