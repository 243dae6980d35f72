package main

import (
	"encoding/xml"
	"errors"
	"strings"
	"testing"
)

// scripted gives each program and setting its values in turn, and records the order of the runs.
func scripted(values map[string][]float64, order *[]string) runFunc {
	return func(p program, setting, _ string, _ int) (sample, error) {
		key := p.name + setting
		*order = append(*order, key)
		switch {
		case key == "broken":
			return sample{}, errors.New("wrong result")
		case len(values[key]) == 0:
			return sample{}, errUnsupported
		}
		value := values[key][0]
		values[key] = values[key][1:]
		return sample{value: value, cpu: 2 * value, unit: "ns"}, nil
	}
}

func printed(l line) string {
	var text strings.Builder
	l.print(&text)
	return strings.TrimSpace(text.String())
}

func TestRowIsInterleavedAndJudgedByTheBestSettingOfTheBestPeer(t *testing.T) {
	s := suite{
		ours:   program{name: "ours"},
		peers:  []program{{name: "a", settings: []string{"1", "2"}}, {name: "b"}, {name: "absent"}},
		asides: []program{{name: "aside"}},
	}
	var order []string
	l := measureRow(s, row{workload: "w", threads: 1, target: 4}, 2, scripted(map[string][]float64{
		"ours": {12, 10}, "a1": {90}, "a2": {40, 30}, "b": {50, 60}, "aside": {1, 1},
	}, &order))
	if got := strings.Join(order, " "); got != "ours a1 a2 b absent aside ours a2 b aside" {
		t.Errorf("ran %s", got)
	}
	const want = "| `w` | 1 | ns | 10.0 (20.0) | 30.0 (60.0) | 50.0 (100) |  | 1.00 (2.00) | **3.00x** | 4x: **missed** |"
	if printed(l) != want {
		t.Errorf("got  %s\nwant %s", printed(l), want)
	}

	svg := drawChart([]table{{suite{title: "a < b"}, []line{l}}})
	if err := xml.Unmarshal(svg, new(struct{})); err != nil || !strings.Contains(string(svg), ">3.00x<") {
		t.Errorf("%v in the chart\n%s", err, svg)
	}
}

func TestFailedPeerGivesNoRatio(t *testing.T) {
	s := suite{ours: program{name: "ours"}, peers: []program{{name: "slow"}, {name: "broken"}}}
	l := measureRow(s, row{workload: "w", threads: 1, target: 2}, 1, scripted(map[string][]float64{"ours": {1}, "slow": {9}}, new([]string)))
	if !strings.HasSuffix(printed(l), "| failed |  | 2x |") {
		t.Error(printed(l))
	}
}

func TestProtocol(t *testing.T) {
	run := func(script string) (sample, error) {
		return runOnce(program{command: []string{"sh", "-c", script}}, "VALUE=1.5", "w", 2)
	}
	if s, err := run(`echo $0 $VALUE ns $1`); err != nil || s.value != 1.5 || s.unit != "ns" || s.cpu != 2 {
		t.Errorf("got %v, %v", s, err)
	}
	if _, err := run(`exit 2`); !errors.Is(err, errUnsupported) {
		t.Errorf("exit 2 gave %v", err)
	}
	for _, script := range []string{`echo other 1 ns`, `echo w fast ns`, `echo w 1 ns; exit 1`, `echo panic >&2; exit 2`} {
		if _, err := run(script); err == nil || errors.Is(err, errUnsupported) {
			t.Errorf("%s gave %v", script, err)
		}
	}
}

func measureRow(s suite, r row, repeats int, run runFunc) line {
	return measureRows(s, []row{r}, repeats, run)[0]
}

func TestRowsAreRepeatedInSweeps(t *testing.T) {
	order := ""
	rows := []row{{workload: "a"}, {workload: "b", once: true}, {workload: "c"}}
	measureRows(suite{}, rows, 2, func(_ program, _, workload string, _ int) (sample, error) {
		order += workload
		return sample{value: 1}, nil
	})
	if order != "abcac" {
		t.Errorf("they ran in the order %s", order)
	}
}
