package main

import (
	"fmt"
	"io"
	"strconv"
	"strings"
)

type table struct {
	suite
	lines []line
}

func (t table) printHead(w io.Writer) {
	head := []string{"Workload", "Threads", "Unit"}
	for _, p := range t.programs() {
		head = append(head, p.name)
	}
	head = append(head, "Ratio", "Target")
	fmt.Fprintf(w, "### %s\n\n", t.title)
	printCells(w, head)
	fmt.Fprintf(w, "| --- | --: | --- |%s --- |\n", strings.Repeat(" --: |", len(head)-4))
}

func (l line) print(w io.Writer) {
	name, unit := "`"+l.workload+"`", ""
	if l.about != "" {
		name += ": " + l.about
	}
	if ours := l.cells[0].best; ours != nil {
		unit = strings.ReplaceAll(ours.unit, "-", " ")
	}
	texts := []string{name, strconv.Itoa(l.threads), unit}
	for _, c := range l.cells {
		texts = append(texts, c.text())
	}
	ratio := ""
	if l.ratio() > 0 {
		ratio = "**" + number(l.ratio()) + "x**"
	}
	printCells(w, append(texts, ratio, l.goal()))
}

func printCells(w io.Writer, texts []string) { fmt.Fprintf(w, "| %s |\n", strings.Join(texts, " | ")) }

func (c *cell) text() string {
	switch {
	case c.err != nil:
		return "failed"
	case c.best == nil:
		return ""
	case c.best.cpu > 0:
		return fmt.Sprintf("%s (%s)", number(c.best.value), number(c.best.cpu))
	}
	return number(c.best.value)
}

func (l line) goal() (text string) {
	switch {
	case l.atMost > 0:
		text = fmt.Sprintf("at most %g", l.atMost)
	case l.target > 0:
		text = fmt.Sprintf("%.3gx", l.target)
	}
	if l.against != nil {
		text += " " + strings.Join(l.against, ", ")
	}
	if judged, met := l.verdict(); judged && met {
		text += ": met"
	} else if judged {
		text += ": **missed**"
	}
	return text
}

// number keeps three digits or more.
func number(v float64) string {
	switch {
	case v >= 100:
		return fmt.Sprintf("%.0f", v)
	case v >= 10:
		return fmt.Sprintf("%.1f", v)
	}
	return fmt.Sprintf("%.2f", v)
}
