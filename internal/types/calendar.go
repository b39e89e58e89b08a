package types

import "strconv"

// Units of time, in microseconds.
const (
	MicrosPerSecond int64 = 1_000_000
	MicrosPerMinute       = 60 * MicrosPerSecond
	MicrosPerHour         = 60 * MicrosPerMinute
	MicrosPerDay          = 24 * MicrosPerHour
)

// MaxTime is the longest TIME, 838:59:59.
const MaxTime = 839*MicrosPerHour - MicrosPerSecond

// The days of 0000-01-01 and 9999-12-31, between which MySQL computes.
const (
	MinDay int64 = -719528
	MaxDay int64 = 2932896
)

// The calendar is counted in 400-year eras that start on the first of March,
// which puts each leap day at the end of its year.
const (
	daysPerEra     = 146097
	epochDayOfEra0 = 719468
)

// FloorDiv divides toward minus infinity. b must be positive.
func FloorDiv(a, b int64) int64 { return a/b + (a%b)>>63 }

// FloorMod returns the remainder of FloorDiv.
func FloorMod(a, b int64) int64 { return a - FloorDiv(a, b)*b }

// Civil returns the Gregorian date of a day since 1970-01-01.
func Civil(days int64) (year, month, day int64) {
	days += epochDayOfEra0
	era := FloorDiv(days, daysPerEra)
	quarterDays := 4*uint32(days-era*daysPerEra) + 3
	century := quarterDays / daysPerEra
	quarterDays = quarterDays%daysPerEra | 3
	dayOfYear := quarterDays % 1461 / 4
	sinceMarch := (5*dayOfYear + 2) / 153
	year = era*400 + int64(century*100+quarterDays/1461)
	day = int64(dayOfYear - (153*sinceMarch+2)/5 + 1)
	if sinceMarch >= 10 {
		return year + 1, int64(sinceMarch) - 9, day
	}
	return year, int64(sinceMarch) + 3, day
}

// Days is the inverse of Civil.
func Days(year, month, day int64) int64 {
	sinceMarch := month - 3
	if month < 3 {
		year, sinceMarch = year-1, month+9
	}
	era := FloorDiv(year, 400)
	year -= era * 400
	return era*daysPerEra + year*365 + year/4 - year/100 + (153*sinceMarch+2)/5 + day - 1 - epochDayOfEra0
}

// DaysInMonth returns the length of a month.
func DaysInMonth(year, month int64) int64 {
	return Days(year+month/12, month%12+1, 1) - Days(year, month, 1)
}

// AppendTemporal appends the integer form n of a temporal type as MySQL prints it.
func AppendTemporal(out []byte, n int64, t Type) []byte {
	switch t.Kind {
	case Date:
		return appendDate(out, n)
	case Time:
		if n < 0 {
			out, n = append(out, '-'), -n
		}
		return appendClock(out, n, int(t.Scale))
	}
	out = append(appendDate(out, FloorDiv(n, MicrosPerDay)), ' ')
	return appendClock(out, FloorMod(n, MicrosPerDay), int(t.Scale))
}

func appendDate(out []byte, days int64) []byte {
	year, month, day := Civil(days)
	if year < 0 {
		out, year = append(out, '-'), -year
	}
	out = AppendPadded(out, year, 4)
	return append(out, '-', '0'+byte(month/10), '0'+byte(month%10), '-', '0'+byte(day/10), '0'+byte(day%10))
}

func appendClock(out []byte, micros int64, fractionDigits int) []byte {
	out = append(AppendPadded(out, micros/MicrosPerHour, 2), ':')
	out = append(AppendPadded(out, micros/MicrosPerMinute%60, 2), ':')
	out = AppendPadded(out, micros/MicrosPerSecond%60, 2)
	if fractionDigits == 0 {
		return out
	}
	out = AppendPadded(append(out, '.'), micros%MicrosPerSecond, 6)
	return out[:len(out)-6+fractionDigits]
}

// AppendPadded appends n, which isn't negative, with zeros in front up to width digits.
func AppendPadded(out []byte, n int64, width int) []byte {
	for ; width > 1 && n < Pow10[width-1].Int64(); width-- {
		out = append(out, '0')
	}
	return strconv.AppendInt(out, n, 10)
}
