//go:build !explore

package core

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestCgroupQuotaLimitsCPUs(t *testing.T) {
	type files = map[string]string
	for name, test := range map[string]struct {
		list  string
		files files
		want  int
	}{
		"no cgroups":          {"", nil, 16},
		"no limit":            {"0::/a\n", files{"a/cpu.max": "max 100000\n"}, 16},
		"whole CPUs":          {"0::/a\n", files{"a/cpu.max": "200000 100000\n"}, 2},
		"rounded up":          {"0::/a\n", files{"a/cpu.max": "250000 100000\n"}, 3},
		"less than one":       {"0::/a\n", files{"a/cpu.max": "1000 100000\n"}, 1},
		"above the affinity":  {"0::/a\n", files{"a/cpu.max": "6400000 100000\n"}, 16},
		"a tighter parent":    {"0::/a/b/c\n", files{"a/cpu.max": "300000 100000\n", "a/b/c/cpu.max": "800000 100000\n"}, 3},
		"a sibling's prefix":  {"0::/ab\n", files{"a/cpu.max": "100000 100000\n"}, 16},
		"in a namespace":      {"0::/\n", files{"cpu.max": "400000 100000\n"}, 4},
		"a path not mounted":  {"0::/docker/x\n", files{"cpu.max": "400000 100000\n"}, 4},
		"a colon in the path": {"0::/a:b", files{"a:b/cpu.max": "500000 100000"}, 5},
		"version 1":           {"5:memory:/m\n4:cpuacct,cpu:/a\n0::/\n", files{"cpu/a/cpu.cfs_quota_us": "150000\n", "cpu/a/cpu.cfs_period_us": "50000\n"}, 3},
		"version 1, no limit": {"4:cpu:/a\n", files{"cpu/a/cpu.cfs_quota_us": "-1\n", "cpu/a/cpu.cfs_period_us": "100000\n"}, 16},
		"cpuset is not cpu":   {"3:cpuset:/a\n", files{"cpu/a/cpu.cfs_quota_us": "1\n", "cpu/a/cpu.cfs_period_us": "1\n"}, 16},
		"a period of zero":    {"0::/a\n", files{"a/cpu.max": "100000 0\n"}, 16},
		"a huge quota":        {"0::/a\n", files{"a/cpu.max": strings.Repeat("9", 40) + " 100000\n"}, 16},
		"nonsense":            {"\n:\nx\n0::/a\n", files{"a/cpu.max": "\x00\xff"}, 16},
		"a path too long":     {"0::/" + strings.Repeat("a", 4090), files{"cpu.max": "200000 100000\n"}, 2},
	} {
		root := t.TempDir()
		write := func(name, contents string) {
			path := filepath.Join(root, name)
			if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(path, []byte(contents), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		write("list", test.list)
		for name, contents := range test.files {
			write(name, contents)
		}
		if got := new(cgroupScan).limit(16, root+"/list\x00", root); got != test.want {
			t.Errorf("%s: %d CPUs, not %d", name, got, test.want)
		}
	}
}
