package sheet

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// Nearly all cells are numbers as programs write them. This file reads those in
// one pass, to the same float64 as strconv.ParseFloat, and leaves it the rest.

// mostDigits always fit in a uint64.
const mostDigits = 19

var powersOfTen = func() (powers [mostDigits + 1]uint64) {
	powers[0] = 1
	for i := 1; i < len(powers); i++ {
		powers[i] = 10 * powers[i-1]
	}
	return powers
}()

// readDigits appends the digits from text[at] on to value, and returns where they end.
func readDigits(text []byte, at int, value uint64) (uint64, int) {
	for ; at+8 <= len(text); at += 8 {
		word := binary.LittleEndian.Uint64(text[at:]) ^ 0x3030303030303030
		if ((word+0x7676767676767676)|word)&0x8080808080808080 != 0 { // some byte is above 9
			break
		}
		word = (word*10 + word>>8) & 0x00ff00ff00ff00ff   // pairs of digits
		word = (word*100 + word>>16) & 0x0000ffff0000ffff // fours
		value = value*1e8 + (word*10000+word>>32)&0xffffffff
	}
	for ; at < len(text) && text[at]-'0' <= 9; at++ {
		value = value*10 + uint64(text[at]-'0')
	}
	return value, at
}

// plain reads forms such as 12, 1.5 and 1.5e+09, with the file's decimal mark.
func (n *numbers) plain(cell []byte) (value float64, ok bool) {
	if len(cell) == 0 {
		return math.NaN(), true
	}
	mantissa, whole := readDigits(cell, 0, 0)
	if whole == len(cell) && whole < mostDigits {
		n.sawWhole = true
		return float64(int64(mantissa)), true
	}
	if whole == 0 || whole == len(cell) {
		return 0, false
	}
	if isMark := n.mark != FindMark && DecimalMark(cell[whole]) == n.mark; !isMark && !n.assumes(cell, whole) {
		return 0, false
	}
	mantissa, end := readDigits(cell, whole+1, mantissa)
	digits, scale := end-1, whole+1-end
	if cell[0] == '0' && whole == 1 {
		digits--
	}
	if rest := cell[end:]; len(rest) > 0 {
		if len(rest) != len("e+09") || rest[0]|0x20 != 'e' || rest[1] != '+' && rest[1] != '-' {
			return 0, false
		}
		exponent, end := readDigits(rest, 2, 0)
		if end != len(rest) {
			return 0, false
		}
		if rest[1] == '-' {
			scale -= int(exponent)
		} else {
			scale += int(exponent)
		}
	}
	if digits > mostDigits || scale < -mostDigits || scale > mostDigits {
		return 0, false
	}
	return scaled(mantissa, scale)
}

// scaled returns mantissa × 10^scale, rounded once.
func scaled(mantissa uint64, scale int) (value float64, ok bool) {
	power := powersOfTen[max(scale, -scale)]
	switch exact := mantissa < 1<<53; { // as every power of ten here is
	case exact && scale >= 0:
		return float64(mantissa) * float64(power), true
	case exact:
		return float64(mantissa) / float64(power), true
	case scale >= 0:
		over, product := bits.Mul64(mantissa, power)
		return float64(product), over == 0
	}
	// A quotient of 62 bits or more, made odd by any remainder, rounds as the true one does.
	up, down := bits.LeadingZeros64(mantissa), bits.LeadingZeros64(power)
	mantissa <<= up
	quotient, remainder := bits.Div64(mantissa>>2, mantissa<<62, power<<down)
	twoToThe := math.Float64frombits(uint64(1023+down-up-62) << 52)
	return float64(int64(quotient|min(remainder, 1))) * twoToThe, true
}

// assumes reports whether cell is one more number like 1.234, with its point at i.
func (n *numbers) assumes(cell []byte, i int) bool {
	return n.mark == FindMark && n.assumed != "" && cell[i] == '.' && i <= 3 && len(cell) == i+4 && cell[0] != '0'
}
