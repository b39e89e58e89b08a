package types

import "strings"

// ParsedDatetime is a date and time read from text.
type ParsedDatetime struct {
	Micros         int64 // since 1970-01-01 00:00:00, as written
	HasClock       bool
	FractionDigits int // at most 6; further digits were rounded
	HasOffset      bool
	OffsetMicros   int64 // east of UTC
}

// ParseDatetime reads the spellings that MySQL accepts for a DATE or DATETIME,
// and those of RFC 3339. It fails on a day that doesn't exist.
func ParseDatetime(text string) (parsed ParsedDatetime, ok bool) {
	parsed, rest, ok := ParseDatetimePrefix(text)
	return parsed, ok && rest == ""
}

// ParseDatetimePrefix is ParseDatetime for the start of text, and returns the rest.
func ParseDatetimePrefix(text string) (parsed ParsedDatetime, rest string, ok bool) {
	in := timeScanner{text: strings.TrimSpace(text)}
	var fields [6]int64
	count, yearDigits := in.datetimeFields(&fields)
	if count < 3 {
		return parsed, "", false
	}
	year, month, day := fields[0], fields[1], fields[2]
	if yearDigits == 2 {
		year = 1970 + (year+30)%100
	}
	if month < 1 || month > 12 || day < 1 || day > DaysInMonth(year, month) || fields[3] > 23 || fields[4] > 59 || fields[5] > 59 {
		return parsed, "", false
	}
	parsed.HasClock = count > 3
	parsed.Micros = Days(year, month, day)*MicrosPerDay + clockMicros(fields[3], fields[4], fields[5])
	if count == 6 {
		fraction, digits := in.fraction()
		parsed.Micros, parsed.FractionDigits = parsed.Micros+fraction, digits
		parsed.OffsetMicros, parsed.HasOffset = in.offset()
	}
	return parsed, in.text, in.text == "" || !in.packed
}

// ParseTime reads a TIME: "[-][D ]HH:MM[:SS][.F]", "HHMMSS[.F]" or a whole datetime.
func ParseTime(text string) (micros int64, fractionDigits int, ok bool) {
	micros, fractionDigits, rest, ok := ParseTimePrefix(text)
	return micros, fractionDigits, ok && rest == "" && max(micros, -micros) <= MaxTime
}

// ParseTimePrefix is ParseTime for the start of text, and returns the rest. The time may be beyond MaxTime.
func ParseTimePrefix(text string) (micros int64, fractionDigits int, rest string, ok bool) {
	if parsed, rest, ok := ParseDatetimePrefix(text); ok && parsed.HasClock && len(text) >= 12 && (rest == "" || strings.Contains(text, " ")) {
		return FloorMod(parsed.Micros, MicrosPerDay), parsed.FractionDigits, rest, true
	}
	in := timeScanner{text: strings.TrimSpace(text)}
	negative := in.skip("-")
	hours, digits := in.number(7)
	var minutes, seconds int64
	hasDays := in.skip(" ")
	if hasDays {
		extra, _ := in.number(2)
		hours = hours*24 + extra
	}
	if in.skip(":") {
		if minutes, _ = in.number(2); in.skip(":") {
			seconds, _ = in.number(2)
		}
	} else if !hasDays {
		hours, minutes, seconds = hours/10000, hours/100%100, hours%100
	}
	fraction, fractionDigits := in.fraction()
	micros = clockMicros(hours, minutes, seconds) + fraction
	if negative {
		micros = -micros
	}
	return micros, fractionDigits, in.text, digits > 0 && skipDigits(in.text, 0) == 0 && minutes < 60 && seconds < 60
}

func clockMicros(hours, minutes, seconds int64) int64 {
	return hours*MicrosPerHour + minutes*MicrosPerMinute + seconds*MicrosPerSecond
}

type timeScanner struct {
	text   string
	packed bool // the fields have no punctuation between them
}

// skip consumes one byte if it is among choices.
func (s *timeScanner) skip(choices string) bool {
	if s.text == "" || strings.IndexByte(choices, s.text[0]) < 0 {
		return false
	}
	s.text = s.text[1:]
	return true
}

func (s *timeScanner) number(maxDigits int) (n int64, digits int) {
	for ; digits < maxDigits && digits < len(s.text) && s.text[digits]-'0' <= 9; digits++ {
		n = n*10 + int64(s.text[digits]-'0')
	}
	s.text = s.text[digits:]
	return n, digits
}

// datetimeFields reads year to second, with or without punctuation between them.
func (s *timeScanner) datetimeFields(fields *[6]int64) (count, yearDigits int) {
	const punctuation = "-/.:^@*+_~,"
	run := skipDigits(s.text, 0)
	packed, width := run > 4, 4
	if s.packed = packed; packed && run != 8 && run < 14 {
		width = 2
	}
	if fields[0], yearDigits = s.number(width); yearDigits == 0 {
		return 0, 0
	}
	for count = 1; count < len(fields); count++ {
		before := s.text
		switch {
		case count == 3 && s.skip(" T"):
			s.text = strings.TrimLeft(s.text, " ")
		case !packed && !s.skip(punctuation):
			return count, yearDigits
		}
		var digits int
		if fields[count], digits = s.number(2); digits == 0 {
			s.text = before
			break
		}
	}
	return count, yearDigits
}

func (s *timeScanner) fraction() (micros int64, digits int) {
	if !s.skip(".") {
		return 0, 0
	}
	micros, digits = s.number(6)
	micros *= Pow10[6-digits].Int64()
	if s.skip("56789") {
		micros++
	}
	s.text = s.text[skipDigits(s.text, 0):]
	return micros, digits
}

func (s *timeScanner) offset() (micros int64, ok bool) {
	if s.skip("Zz") {
		return 0, true
	}
	rest := *s
	west := strings.HasPrefix(rest.text, "-")
	if !rest.skip("+-") {
		return 0, false
	}
	hours, digits := rest.number(2)
	rest.skip(":")
	minutes, _ := rest.number(2)
	if digits != 2 || hours > 14 || minutes > 59 {
		return 0, false
	}
	*s = rest
	if west {
		return -clockMicros(hours, minutes, 0), true
	}
	return clockMicros(hours, minutes, 0), true
}
