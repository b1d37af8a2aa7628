package main

import (
	"fmt"
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// An isa is an instruction set. Its methods emit one operation into a new
// register, and hide how masks differ between the two.
type isa struct {
	lanes int
	panel int // vectors across one tile of a matrix product
}

var (
	avx512 = isa{lanes: 16, panel: 4}
	avx2   = isa{lanes: 8, panel: 2}
)

type vec = reg.Register

// A mask selects the leading lanes of a vector; nil selects all.
type mask = reg.Register

func (s isa) bytes() int { return 4 * s.lanes }

func (s isa) vec() vec {
	if s == avx512 {
		return ZMM()
	}
	return YMM()
}

var constants = map[uint32]Mem{}

// bits returns a vector with the same bit pattern in each lane.
func (s isa) bits(pattern uint32) vec {
	if _, ok := constants[pattern]; !ok {
		constants[pattern] = ConstData(fmt.Sprintf("c%08x", pattern), U32(pattern))
	}
	return s.broadcast(constants[pattern])
}

func (s isa) number(x float64) vec { return s.bits(math.Float32bits(float32(x))) }

func (s isa) broadcast(m Mem) vec {
	v := s.vec()
	VBROADCASTSS(m, v)
	return v
}

func (s isa) zero() vec { return s.bits(0) }

var maskTable *Mem

// firstLanes returns a mask of n lanes, for n from 1 to s.lanes.
func (s isa) firstLanes(n reg.Register) mask {
	if maskTable == nil {
		table := GLOBL("laneNumbers", RODATA|NOPTR)
		for i := range avx512.lanes {
			DATA(4*i, U32(i))
		}
		maskTable = &table
	}
	scalar, count := XMM(), s.vec()
	VMOVQ(n, scalar)
	VPBROADCASTD(scalar, count)
	m := count
	if s == avx512 {
		m = K()
	}
	VPCMPGTD(*maskTable, count, m)
	return m
}

func (s isa) loadInto(v vec, from Mem, m mask) {
	switch {
	case m == nil:
		VMOVUPS(from, v)
	case s == avx512:
		VMOVUPS_Z(from, m, v)
	default:
		VMASKMOVPS(from, m, v)
	}
}

func (s isa) load(from Mem, m mask) vec {
	v := s.vec()
	s.loadInto(v, from, m)
	return v
}

func (s isa) store(to Mem, v vec, m mask) {
	switch {
	case m == nil:
		VMOVUPS(v, to)
	case s == avx512:
		VMOVUPS(v, m, to)
	default:
		VMASKMOVPS(v, m, to)
	}
}

// binary emits "a op b".
func (s isa) binary(op func(...Op), a, b Op) vec {
	v := s.vec()
	op(b, a, v)
	return v
}

func (s isa) add(a, b vec) vec { return s.binary(VADDPS, a, b) }
func (s isa) sub(a, b vec) vec { return s.binary(VSUBPS, a, b) }
func (s isa) mul(a, b vec) vec { return s.binary(VMULPS, a, b) }
func (s isa) div(a, b vec) vec { return s.binary(VDIVPS, a, b) }
func (s isa) abs(a vec) vec    { return s.binary(VANDPS, a, s.bits(1<<31-1)) }

func (s isa) sqrt(a vec) vec {
	v := s.vec()
	VSQRTPS(a, v)
	return v
}

// fma returns a·b + c, in c's register.
func (s isa) fma(a, b, c vec) vec {
	VFMADD231PS(a, b, c)
	return c
}

func (s isa) copy(a vec) vec {
	v := s.vec()
	VMOVAPS(a, v)
	return v
}

// clamp keeps a NaN, since min and max then return their second operand.
func (s isa) clamp(x vec, lo, hi float64) vec {
	return s.binary(VMINPS, s.number(hi), s.binary(VMAXPS, s.number(lo), x))
}

// ifLess returns yes in the lanes where a < b, and no in the others.
func (s isa) ifLess(a, b, yes, no vec) vec {
	const lessThan = U8(0x11)
	v := s.vec()
	if s == avx512 {
		k := K()
		VCMPPS(lessThan, b, a, k)
		VBLENDMPS(yes, no, k, v)
	} else {
		VCMPPS(lessThan, b, a, v)
		VBLENDVPS(v, yes, no, v)
	}
	return v
}

// polynomial returns c[0] + c[1]·x + c[2]·x² + ….
func (s isa) polynomial(x vec, c ...float64) vec {
	if len(c) == 1 {
		return s.number(c[0])
	}
	return s.fma(s.polynomial(x, c[1:]...), x, s.number(c[0]))
}

// lanes is one vector's worth of each slice in an elementwise function.
type lanes struct {
	isa
	at   map[string]Mem
	tail mask
}

func (l lanes) get(slice string) vec    { return l.load(l.at[slice], l.tail) }
func (l lanes) set(slice string, v vec) { l.store(l.at[slice], v, l.tail) }
func (l lanes) scalar(name string) vec  { return l.broadcast(argument(name)) }

// elementwise emits a function that runs body along slices of equal length.
// The last few elements take the same instructions, under a mask.
func elementwise(name string, slices, scalars []string, body func(lanes)) {
	signature := "func("
	for _, slice := range slices {
		signature += slice + " []float32, "
	}
	for _, scalar := range scalars {
		signature += scalar + " float32, "
	}
	function(name, signature+")", func(s isa) {
		offset, left := GP64(), Load(Param(slices[0]).Len(), GP64())
		XORQ(offset, offset)
		l := lanes{isa: s, at: map[string]Mem{}}
		for _, slice := range slices {
			l.at[slice] = Mem{Base: Load(Param(slice).Base(), GP64()), Index: offset, Scale: 1}
		}
		whileAtLeast(left, s.lanes, func() {
			body(l)
			ADDQ(U8(s.bytes()), offset)
		})
		done := newLabel("done")
		TESTQ(left, left)
		JEQ(done)
		l.tail = s.firstLanes(left)
		body(l)
		place(done)
	})
}
