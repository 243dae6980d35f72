package main

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"slices"
	"sort"
	"strings"
)

// A symbol is a Go function or a variable.
type symbol struct {
	name          string
	address, size uint64
	isCode        bool
	startsZero    bool // it lives in a bss section
}

// A library is a linked shared object, as it would be loaded at address 0.
type library struct {
	machine  elf.Machine
	symbols  []*symbol         // in address order
	pointers map[uint64]uint64 // what each relocated word points at
	segments []segment

	constructors []uint64 // what the loader calls
	cFunctions   map[uint64]string
}

type segment struct {
	address uint64
	bytes   []byte
}

func openLibrary(path string) (*library, error) {
	file, err := elf.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if file.Machine != elf.EM_X86_64 && file.Machine != elf.EM_AARCH64 {
		return nil, fmt.Errorf("%s: cannot read code for %v", path, file.Machine)
	}
	lib := &library{machine: file.Machine, pointers: map[uint64]uint64{}, cFunctions: map[uint64]string{}}
	for _, read := range []func(*elf.File) error{lib.readSegments, lib.readSymbols, lib.readPointers, lib.readConstructors} {
		if err := read(file); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	if len(lib.ownFunctions()) == 0 {
		return nil, fmt.Errorf("%s: holds none of our functions", path)
	}
	return lib, nil
}

func (lib *library) readSegments(file *elf.File) error {
	for _, p := range file.Progs {
		if p.Type == elf.PT_LOAD && p.Filesz > 0 {
			bytes := make([]byte, p.Filesz)
			if _, err := p.ReadAt(bytes, 0); err != nil {
				return err
			}
			lib.segments = append(lib.segments, segment{p.Vaddr, bytes})
		}
	}
	return nil
}

// readSymbols leaves out C functions, which need no runtime, and the symbols that only name a whole
// region of anonymous data.
func (lib *library) readSymbols(file *elf.File) error {
	all, err := file.Symbols()
	if err != nil {
		return err
	}
	named := func(name string) uint64 {
		if i := slices.IndexFunc(all, func(s elf.Symbol) bool { return s.Name == name }); i >= 0 {
			return all[i].Value
		}
		return 0
	}
	goStart, goEnd := named("runtime.text"), named("runtime.etext")
	for _, s := range all {
		kind := elf.ST_TYPE(s.Info)
		isCode := kind == elf.STT_FUNC && goStart <= s.Value && s.Value < goEnd
		isVariable := kind == elf.STT_OBJECT && !region.MatchString(s.Name)
		if kind == elf.STT_FUNC && !isCode {
			lib.cFunctions[s.Value] = s.Name
		}
		if s.Size > 0 && int(s.Section) < len(file.Sections) && (isCode || isVariable) {
			startsZero := file.Sections[s.Section].Type == elf.SHT_NOBITS
			lib.symbols = append(lib.symbols, &symbol{s.Name, s.Value, s.Size, isCode, startsZero})
		}
	}
	slices.SortStableFunc(lib.symbols, func(a, b *symbol) int { return cmp.Compare(a.address, b.address) })
	return nil
}

func (lib *library) readPointers(file *elf.File) error {
	dynamic, err := file.DynamicSymbols()
	if err != nil {
		return err
	}
	for _, section := range file.Sections {
		const packedRelocations = 19 // SHT_RELR
		if section.Flags&elf.SHF_ALLOC == 0 || section.Type != elf.SHT_RELA && section.Type != packedRelocations {
			continue
		}
		table, err := section.Data()
		if err != nil {
			return err
		}
		if section.Type == packedRelocations {
			lib.addPackedPointers(table)
			continue
		}
		for entry := range slices.Chunk(table, 24) {
			target := binary.LittleEndian.Uint64(entry[16:])
			if index := binary.LittleEndian.Uint32(entry[12:]); index != 0 {
				target += dynamic[index-1].Value
			}
			lib.pointers[binary.LittleEndian.Uint64(entry)] = target
		}
	}
	return nil
}

func (lib *library) readConstructors(file *elf.File) (err error) {
	lib.constructors, err = file.DynValue(elf.DT_INIT)
	if array := file.SectionByType(elf.SHT_INIT_ARRAY); array != nil {
		for slot := array.Addr; slot < array.Addr+array.Size; slot += 8 {
			lib.constructors = append(lib.constructors, lib.pointers[slot])
		}
	}
	return err
}

// addPackedPointers reads a table in which an even word is an address, and an odd one is a bitmap
// of the 63 words that follow the last one covered.
func (lib *library) addPackedPointers(table []byte) {
	var next uint64
	for entry := range slices.Chunk(table, 8) {
		word := binary.LittleEndian.Uint64(entry)
		bitmap, count := word>>1, 63
		if word&1 == 0 {
			next, bitmap, count = word, 1, 1
		}
		for i := range count {
			if bitmap>>i&1 != 0 {
				lib.pointers[next] = lib.word(next)
			}
			next += 8
		}
	}
}

// bytes gives nil for memory that the file does not hold.
func (lib *library) bytes(address, size uint64) []byte {
	for _, s := range lib.segments {
		if s.address <= address && address+size <= s.address+uint64(len(s.bytes)) {
			return s.bytes[address-s.address:][:size]
		}
	}
	return nil
}

func (lib *library) word(address uint64) uint64 {
	if b := lib.bytes(address, 8); b != nil {
		return binary.LittleEndian.Uint64(b)
	}
	return 0
}

// at gives the symbol that holds an address, or nil.
func (lib *library) at(address uint64) *symbol {
	i := sort.Search(len(lib.symbols), func(i int) bool { return lib.symbols[i].address > address }) - 1
	if i < 0 || address >= lib.symbols[i].address+lib.symbols[i].size {
		return nil
	}
	return lib.symbols[i]
}

func (lib *library) lookup(name string) *symbol {
	if i := slices.IndexFunc(lib.symbols, func(s *symbol) bool { return s.name == name }); i >= 0 {
		return lib.symbols[i]
	}
	return nil
}

func (lib *library) ownFunctions() (own []*symbol) {
	for _, s := range lib.symbols {
		if s.isCode && s.isOwn() && s.name != constructorWrapper {
			own = append(own, s)
		}
	}
	return own
}

func (s *symbol) isOwn() bool {
	return strings.HasPrefix(s.name, "ferntask/") || strings.HasPrefix(s.name, "main.")
}

// pkg gives the import path in a Go symbol's name, and "" for a C symbol.
func (s *symbol) pkg() string {
	name, _, _ := strings.Cut(s.name, "[")
	folder := strings.LastIndexByte(name, '/') + 1
	if dot := strings.IndexByte(name[folder:], '.'); dot >= 0 {
		return name[:folder+dot]
	}
	return ""
}

// resolve gives the symbols that code or data can reach by naming an address.
func (lib *library) resolve(address uint64) []*symbol {
	if s := lib.at(address); s != nil {
		return []*symbol{s}
	}
	if methods, isItab := lib.itabMethods(address); isItab {
		return methods
	}
	// A func value, or a slot of the global offset table.
	if target := lib.pointers[address]; target != 0 && target != address {
		return lib.resolve(target)
	}
	return nil
}

// itabMethods knows an itab by its two types, followed by a copy of the second one's hash.
func (lib *library) itabMethods(address uint64) (methods []*symbol, isItab bool) {
	const hashOffset, methodsOffset = 16, 24
	face, concrete := lib.pointers[address], lib.pointers[address+8]
	if face == 0 || concrete == 0 || lib.pointers[address+hashOffset] != 0 ||
		uint32(lib.word(address+hashOffset)) != uint32(lib.word(concrete+hashOffset)) {
		return nil, false
	}
	for slot := address + methodsOffset; ; slot += 8 {
		method := lib.at(lib.pointers[slot])
		if method == nil || !method.isCode {
			return methods, true
		}
		methods = append(methods, method)
	}
}

// A body is what a symbol's own instructions, or words, hold.
type body struct {
	names    []uint64 // the addresses that it calls, reads, writes or points at
	problems []problem
}

func (b *body) report(p problem) {
	if !slices.Contains(b.problems, p) {
		b.problems = append(b.problems, p)
	}
}

func (lib *library) read(s *symbol) (b body) {
	switch {
	case !s.isCode:
		for slot := s.address; slot < s.address+s.size; slot += 8 {
			if target := lib.pointers[slot]; target != 0 {
				b.names = append(b.names, target)
			}
		}
		return b
	case lib.machine == elf.EM_AARCH64:
		return readARM64(lib.bytes(s.address, s.size), s.address)
	}
	return readAMD64(lib.bytes(s.address, s.size), s.address)
}
