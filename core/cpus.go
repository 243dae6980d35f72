package core

import (
	"ferntask/internal/decimal"
	"ferntask/internal/mem"
	"ferntask/internal/sys"
)

// usableCPUs is the size of the affinity mask, capped by the quota of any enclosing cgroup.
func usableCPUs() int {
	cpus := sys.AllowedCPUs()
	if s := mem.New[cgroupScan](); s != nil {
		cpus = s.limit(cpus, "/proc/self/cgroup\x00", "/sys/fs/cgroup")
		mem.Free(s)
	}
	return max(cpus, 1)
}

type cgroupScan struct{ list, path, contents [4096]byte }

// limit reads lines of the form "id:controllers:path". Version 2 has no controllers.
func (s *cgroupScan) limit(cpus int, listFile, root string) int {
	for list := sys.ReadSmallFile(listFile, s.list[:]); list != ""; {
		var line string
		line, list = cut(list, '\n')
		_, line = cut(line, ':')
		controllers, group := cut(line, ':')
		unified := controllers == ""
		if !unified && !hasCPUController(controllers) {
			continue
		}
		for end := len(group); end >= 0; end-- {
			if end == len(group) || group[end] == '/' {
				if quota, period := s.quota(root, group[:end], unified); quota > 0 && period > 0 {
					cpus = min(cpus, int((quota+period-1)/period))
				}
			}
		}
	}
	return cpus
}

func hasCPUController(controllers string) bool {
	for name := ""; controllers != ""; {
		if name, controllers = cut(controllers, ','); name == "cpu" {
			return true
		}
	}
	return false
}

// quota gives 0 for a group with no limit, which reads "max" or "-1".
func (s *cgroupScan) quota(root, group string, unified bool) (quota, period uint64) {
	if unified {
		first, second := cut(s.read(root, "", group, "/cpu.max\x00"), ' ')
		quota, _ = decimal.Leading(first)
		period, _ = decimal.Leading(second)
		return quota, period
	}
	quota, _ = decimal.Leading(s.read(root, "/cpu", group, "/cpu.cfs_quota_us\x00"))
	period, _ = decimal.Leading(s.read(root, "/cpu", group, "/cpu.cfs_period_us\x00"))
	return quota, period
}

func (s *cgroupScan) read(root, hierarchy, group, file string) string {
	n := copy(s.path[:], root)
	n += copy(s.path[n:], hierarchy)
	n += copy(s.path[n:], group)
	n += copy(s.path[n:], file)
	if n == len(s.path) {
		return ""
	}
	return sys.ReadSmallFile(mem.Text(s.path[:n]), s.contents[:])
}

// cut stands in for strings.Cut, which calls Go assembly.
func cut(text string, separator byte) (before, after string) {
	for i := range len(text) {
		if text[i] == separator {
			return text[:i], text[i+1:]
		}
	}
	return text, ""
}
