package main

import "regexp"

// A problem completes the sentence "this function ...".
type problem string

const (
	usesHeap        problem = "allocates on the heap"
	usesMap         problem = "uses a map"
	usesGoroutine   problem = "starts or reads a goroutine"
	usesChan        problem = "uses a chan"
	usesSync        problem = "uses a lock of package sync"
	assertsToFace   problem = "asserts to an interface type"
	usesClock       problem = "reads the runtime's clock"
	entersSyscall   problem = "tells the scheduler about a system call"
	needsRuntime    problem = "needs the Go runtime"
	reloadsTLS      problem = "reloads the goroutine from TLS, as a call into Go assembly does"
	isInitialiser   problem = "is an initialiser, which never runs"
	usesInitialised problem = "uses a variable that is set at start-up, which never happens"
	hasBigFrame     problem = "has a frame over 240 bytes, so on arm64 it writes below the stack pointer"
	usesFloats      problem = "uses floating point"
	isUndecodable   problem = "holds an instruction that cannot be decoded"
)

// The linker keeps this wrapper, which nothing calls, beside the constructor's own code.
const (
	constructorWrapper = "ferntask/capi/boot.start"
	constructor        = constructorWrapper + ".abi0"
)

var (
	// Symbols that span func values, types, itabs or strings, each of which is followed on its own.
	region = regexp.MustCompile(`^(go:|type:\*|runtime\.(types|rodata|[a-z]*link|pclntab|gcbits\.\*)$)|^_GLOBAL_OFFSET_TABLE_$`)

	// Reached only by a bug, or by a stack check or a write barrier, neither of which ever fires.
	neverRuns = regexp.MustCompile(`^runtime\.(gopanic|(goP|p)anic\w+|morestack\w*|unreachableMethod|deferreturn|` +
		`gcWriteBarrier\d|wb(Move|Zero)|atomicwb|bulkBarrierPreWrite)(\.abi0)?$`)

	// Known to need no goroutine. The comparisons of interfaces allocate only in order to panic.
	trusted = regexp.MustCompile(`^runtime\.(cmpstring|[ie]faceeq)$`)

	// Other parts of the runtime that need no goroutine. They are checked like any other code.
	selfContained = regexp.MustCompile(`^runtime\.(mem(move|equal\w*|clr\w+)|duff\w+|(str|inter|nilinter)equal|` +
		`typed(memmove|memclr|slicecopy)|(de|en)coderune|countrunes)(\.abi0)?$|^internal/runtime/(syscall/linux|atomic)\.`)

	// Variables that are right as they stand: zero selects a slow path that works everywhere.
	rightUnset = regexp.MustCompile(`^(runtime\.(writeBarrier|zerobase|zeroVal|staticuint64s|(x86|arm64)Has\w+|arm64UseAlignedLoads|memmoveBits)|` +
		`internal/cpu\.\w+|internal/bytealg\.MaxLen)$`)

	// Static data of a C function, such as a counter that gcc names "count.0".
	cStatic = regexp.MustCompile(`^\w+\.\d+$`)

	initialiser = regexp.MustCompile(`^[^(\[]*\.(init(\.\d+)?|map\.init\.\d+)$`)
)

// The first pattern that matches says why a symbol is out of bounds.
var forbidden = []struct {
	name *regexp.Regexp
	why  problem
}{
	{regexp.MustCompile(`^(runtime\.(map|makemap)|internal/runtime/maps\.)`), usesMap},
	{regexp.MustCompile(`^runtime\.(chan|makechan|closechan|select|block$)`), usesChan},
	{regexp.MustCompile(`^runtime\.(newobject|malloc|makeslice|growslice|moveSlice|convT|concat|slicebytetostring|stringtoslice|intstring)`), usesHeap},
	{regexp.MustCompile(`^runtime\.newproc`), usesGoroutine},
	{regexp.MustCompile(`^(internal/)?sync\.`), usesSync},
	{regexp.MustCompile(`^runtime\.(typeAssert|interfaceSwitch|assertE2I|getitab)`), assertsToFace},
	{regexp.MustCompile(`^(time\.(now|runtimeNow|runtimeNano)|runtime\.nanotime)`), usesClock},
	{regexp.MustCompile(`^runtime\.(enter|exit)syscall`), entersSyscall},
	{regexp.MustCompile(`^(runtime\.|internal/runtime/)`), needsRuntime},
}
