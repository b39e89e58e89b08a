package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// selection emits a loop that asks for a mask of each eight values. It stores eight row numbers
// each time, and moves on by as many as passed.
func selection(n reg.Register, maskOf func(i reg.Register) reg.GPVirtual) {
	out, places, count := base("out"), table("setBits"), build.GP64()
	first, eight := zero(), constant(step<<32|step)
	build.XORQ(count, count)
	eachStep(n, func(i reg.Register) {
		mask := maskOf(i)
		rows := apply(build.VPMOVZXBD, element(places, mask, 8, 0))
		build.VMOVDQU(apply(build.VPADDD, first, rows), element(out, count, 4, 0))
		build.POPCNTQ(mask, mask)
		build.ADDQ(mask, count)
		build.VPADDD(eight, first, first)
	})
	finish(count)
}

// narrow returns one half of each 64-bit lane of a and b, in order: the lower for 0x88, the upper for 0xdd.
func narrow(half operand.U8, a, b reg.VecVirtual) reg.VecVirtual {
	return apply(build.VPERMQ, operand.U8(0xd8), apply(build.VSHUFPS, half, b, a))
}

// signs returns the top bit of each 32-bit lane.
func signs(v reg.VecVirtual) reg.GPVirtual {
	mask := build.GP64()
	build.VMOVMSKPS(v, mask.As32())
	return mask
}

func selectRange() {
	function("selectRange", "func(out []int32, values []int64, flippedLow, flippedSpan uint64) int")
	values, low, span := base("values"), broadcast(parameter("flippedLow")), broadcast(parameter("flippedSpan"))
	selection(length("values"), func(i reg.Register) reg.GPVirtual {
		outside := func(offset int) reg.VecVirtual {
			return apply(build.VPCMPGTQ, span, apply(build.VPSUBQ, low, load(element(values, i, 8, offset))))
		}
		mask := signs(narrow(0xdd, outside(0), outside(32)))
		build.XORQ(operand.U32(0xff), mask)
		return mask
	})
}

func selectCompare() {
	function("selectCompare", "func(out []int32, a, b []int64, ifEqual, flipIfLess, flipIfGreater int64) int")
	a, b := base("a"), base("b")
	ifEqual, ifLess, ifGreater := broadcast(parameter("ifEqual")), broadcast(parameter("flipIfLess")), broadcast(parameter("flipIfGreater"))
	selection(length("a"), func(i reg.Register) reg.GPVirtual {
		flips := func(offset int) reg.VecVirtual {
			x, y := load(element(a, i, 8, offset)), load(element(b, i, 8, offset))
			return apply3(build.VPOR, apply3(build.VPAND, ifLess, apply(build.VPCMPGTQ, x, y)),
				apply3(build.VPAND, ifGreater, apply(build.VPCMPGTQ, y, x)))
		}
		return signs(apply3(build.VPXOR, ifEqual, narrow(0xdd, flips(0), flips(32))))
	})
}

// testBits returns, for each lane, the bit of words that the lowest five bits of numbers name.
func testBits(words, numbers, thirtyOne reg.VecVirtual) reg.GPVirtual {
	return signs(apply(build.VPSLLVD, apply3(build.VPANDN, thirtyOne, numbers), words))
}

func selectMembers() {
	function("selectMembers", "func(out []int32, values []int64, bitmap []uint64, low int64, span uint64) int")
	values, bitmap, low := base("values"), base("bitmap"), broadcast(parameter("low"))
	span := broadcast(parameter("span"))
	build.VPBROADCASTD(span.AsX(), span)
	nothing, thirtyOne := zero(), constant(31<<32|31)
	selection(length("values"), func(i reg.Register) reg.GPVirtual {
		a, b := apply(build.VPSUBQ, low, load(element(values, i, 8, 0))), apply(build.VPSUBQ, low, load(element(values, i, 8, 32)))
		isNear := apply(build.VPCMPEQD, nothing, narrow(0xdd, a, b))
		offsets := apply(build.VPMINUD, span, apply3(build.VPOR, narrow(0x88, a, b), apply3(build.VPANDN, span, isNear)))
		return bitsAt(bitmap, offsets, thirtyOne)
	})
}

func gatherBits() {
	function("gatherBits", "func(out []byte, bitmap []uint64, rows []int32)")
	out, bitmap, rows, thirtyOne := base("out"), base("bitmap"), base("rows"), constant(31<<32|31)
	eachStep(length("rows"), func(i reg.Register) {
		build.MOVB(bitsAt(bitmap, load(element(rows, i, 4, 0)), thirtyOne).As8(), at(out, 0))
		build.INCQ(out)
	})
	finish()
}

// bitsAt returns the bits of a bitmap that numbers name.
func bitsAt(bitmap reg.Register, numbers, thirtyOne reg.VecVirtual) reg.GPVirtual {
	words := zero()
	build.VPGATHERDD(apply(build.VPCMPEQD, thirtyOne, thirtyOne), element(bitmap, apply(build.VPSRLD, operand.U8(5), numbers), 4, 0), words)
	return testBits(words, numbers, thirtyOne)
}

// selectByTable loads one byte at a time, which beats the gather instruction on most processors.
func selectByTable() {
	function("selectByTable", "func(out []int32, codes []uint32, table []byte) int")
	codes, verdicts := base("codes"), base("table")
	selection(length("codes"), func(i reg.Register) reg.GPVirtual {
		mask, next := build.GP64(), build.GP64()
		build.XORQ(mask, mask)
		for lane := step - 1; lane >= 0; lane-- {
			build.MOVL(element(codes, i, 4, 4*lane), next.As32())
			build.MOVBQZX(element(verdicts, next, 1, 0), next)
			build.LEAQ(element(next, mask, 2, 0), mask)
		}
		build.MOVBQZX(mask.As8(), mask)
		return mask
	})
}

func selectBySmallTable() {
	function("selectBySmallTable", "func(out []int32, codes []uint32, table *[4]uint64) int")
	codes, verdicts, thirtyOne := base("codes"), load(at(parameter("table"), 0)), constant(31<<32|31)
	selection(length("codes"), func(i reg.Register) reg.GPVirtual {
		numbers := load(element(codes, i, 4, 0))
		return testBits(apply(build.VPERMD, verdicts, apply(build.VPSRLD, operand.U8(5), numbers)), numbers, thirtyOne)
	})
}
