package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// genProduct emits c = start + a·b, where strides are in bytes, b and c share
// one, and a nil start means zero. It works through panels of columns, and down
// each panel in tiles of rows whose sums stay in registers. Every element is
// one chain of fused multiply-adds in order of depth, whatever its tile.
func genProduct() {
	const signature = "func(c, a, b, start *float32, rows, cols, depth, stride, aRow, aStep, startRow int)"
	function("multiplyVector", signature, func(s isa) {
		p := product{isa: s, column: GP64(), stride: load("stride"), aRow: load("aRow"), aStep: load("aStep")}
		XORQ(p.column, p.column)
		cols := argument("cols") // counted down in place, for want of registers

		// A single row needs a wider panel to hide the latency of its sums.
		const wide = 8
		several, done := newLabel("several"), newLabel("done")
		CMPQ(argument("rows"), U8(1))
		JNE(several)
		whileAtLeast(cols, wide*s.lanes, func() { p.columns(wide, nil, 1) })
		place(several)
		whileAtLeast(cols, s.panel*s.lanes, func() { p.columns(s.panel, nil, 6, 4, 2, 1) })

		for vectors := s.panel; vectors > 0; vectors-- {
			narrower, last := newLabel("narrower"), load("cols")
			SUBQ(U8((vectors-1)*s.lanes), last)
			JLE(narrower)
			tallest := 6
			if vectors <= s.panel/2 {
				tallest = 8
			}
			p.columns(vectors, s.firstLanes(last), tallest, 4, 2, 1)
			JMP(done)
			place(narrower)
		}
		place(done)
	})
}

func load(name string) reg.Register { return Load(Param(name), GP64()) }

type product struct {
	isa
	column              reg.Register // the panel's offset in a row, in bytes
	stride, aRow, aStep reg.Register
}

// columns emits one panel, with tail masking its last vector.
func (p product) columns(vectors int, tail mask, heights ...int) {
	masks := make([]mask, vectors)
	masks[vectors-1] = tail
	a, c, start, rows := load("a"), load("c"), load("start"), load("rows")
	ADDQ(p.column, c)
	ADDQ(p.column, start)
	for _, height := range heights {
		whileAtLeast(rows, height, func() {
			sums := p.startSums(start, height, masks)
			p.accumulate(sums, a, masks)
			for _, row := range sums {
				for j, sum := range row {
					p.store(Mem{Base: c, Disp: j * p.bytes()}, sum, masks[j])
				}
				ADDQ(p.stride, c)
				ADDQ(p.aRow, a)
			}
		})
	}
	ADDQ(U32(vectors*p.bytes()), p.column)
}

// startSums returns a tile's first values, and moves start past them.
func (p product) startSums(start reg.Register, height int, masks []mask) [][]vec {
	sums := make([][]vec, height)
	for i := range sums {
		for range masks {
			sum := p.vec()
			VXORPS(sum, sum, sum)
			sums[i] = append(sums[i], sum)
		}
	}
	ready := newLabel("ready")
	CMPQ(argument("start"), U8(0))
	JEQ(ready)
	for _, row := range sums {
		for j, sum := range row {
			p.loadInto(sum, Mem{Base: start, Disp: j * p.bytes()}, masks[j])
		}
		ADDQ(argument("startRow"), start)
	}
	place(ready)
	return sums
}

// accumulate adds to a tile the product of its rows of a and its columns of b.
func (p product) accumulate(sums [][]vec, a reg.Register, masks []mask) {
	b, depth := load("b"), load("depth")
	ADDQ(p.column, b)
	// Each pointer reaches three rows of a, at 0, 1 and 2 times aRow.
	pointers := []reg.Register{GP64()}
	MOVQ(a, pointers[0])
	for 3*len(pointers) < len(sums) {
		next := GP64()
		LEAQ(Mem{Base: pointers[len(pointers)-1], Index: p.aRow, Scale: 2}, next)
		ADDQ(p.aRow, next)
		pointers = append(pointers, next)
	}

	loop := newLabel("depth")
	place(loop)
	right := make([]vec, len(masks))
	for i, row := range sums {
		at := Mem{Base: pointers[i/3]}
		if i%3 > 0 {
			at = at.Idx(p.aRow, uint8(i%3))
		}
		left := p.broadcast(at)
		for j, sum := range row {
			if i == 0 { // no sooner, or the wide panel would not fit AVX2's 16 registers
				right[j] = p.load(Mem{Base: b, Disp: j * p.bytes()}, masks[j])
			}
			p.fma(left, right[j], sum)
		}
	}
	for _, pointer := range pointers {
		ADDQ(p.aStep, pointer)
	}
	ADDQ(p.stride, b)
	DECQ(depth)
	JNE(loop)
}
