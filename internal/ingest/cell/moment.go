package cell

import (
	"strings"
	"time"

	"lakesql/internal/types"
)

// dateOrder is the order of the fields in a date of three numbers.
type dateOrder uint8

const (
	dayFirst dateOrder = iota
	monthFirst
	yearFirst
	dateOrders
)

var dateOrderNames = [dateOrders]string{"dmy", "mdy", "ymd"}

// moment is a date, a time of day or both, as written.
type moment struct {
	hasDate, hasClock, hasZone bool
	// fields are in the order of the text, unless fixed says that they are year, month, day.
	fields [3]int64
	fixed  bool
	// shortYear says that the year has two digits, and dotted that points part the fields.
	shortYear, dotted bool
	clockMicros       int64
	offsetMicros      int64
}

// day returns the days since 1970 under an order, if there is such a day.
func (m *moment) day(order dateOrder, firstYear int) (int64, bool) {
	year, month, day := m.fields[0], m.fields[1], m.fields[2]
	switch {
	case m.fixed || order == yearFirst:
	case order == dayFirst:
		year, day = day, year
	default:
		year, month, day = day, year, month
	}
	if m.shortYear {
		year = int64(firstYear) + types.FloorMod(year-int64(firstYear), 100)
	}
	if month < 1 || month > 12 || day < 1 || day > 28 && day > types.DaysInMonth(year, month) {
		return 0, false
	}
	return types.Days(year, month, day), true
}

func parseMoment(text string) (m moment, ok bool) {
	if len(text) < 3 || len(text) > 64 {
		return m, false
	}
	rest, ok := m.cutDate(text)
	if m.hasDate = ok; !ok {
		m = moment{}
		rest, ok = m.cutClock(text)
		return m, ok && rest == ""
	}
	if rest == "" {
		return m, true
	}
	clock := strings.TrimPrefix(strings.TrimLeft(rest, "T, "), "at ")
	if rest, ok = m.cutClock(clock); !ok {
		return m, false
	}
	return m, rest == "" || m.parseZone(strings.TrimLeft(rest, " "))
}

func (m *moment) cutDate(text string) (rest string, ok bool) {
	first, rest := cutDigits(text)
	if first != "" && len(rest) > 1 && isDigit(rest[1]) && strings.IndexByte("-/.", rest[0]) >= 0 {
		second, after := cutDigits(rest[1:])
		if after == "" || after[0] != rest[0] {
			return "", false
		}
		third, after := cutDigits(after[1:])
		m.dotted = rest[0] == '.'
		return after, m.setNumbers(first, second, third)
	}
	if after, found := strings.CutPrefix(rest, "年"); found {
		month, after := cutDigits(after)
		after, hasMonth := strings.CutPrefix(after, "月")
		day, after := cutDigits(after)
		after, hasDay := strings.CutPrefix(after, "日")
		return after, hasMonth && hasDay && len(first) == 4 && m.setNumbers(first, month, day)
	}
	return m.cutSpelledDate(text)
}

func (m *moment) setNumbers(first, second, third string) bool {
	short := func(digits string) bool { return len(digits) == 1 || len(digits) == 2 }
	m.fields, m.fixed = [3]int64{atoi(first), atoi(second), atoi(third)}, len(first) == 4
	if m.fixed {
		return short(second) && short(third)
	}
	// 1.2.10 is a version, and 01.02.10 a date.
	m.shortYear = len(third) == 2 && (!m.dotted || len(first) == 2 && len(second) == 2)
	return short(first) && short(second) && (len(third) == 4 || m.shortYear)
}

// cutSpelledDate reads dates such as "Mon, 4 Mar 2024", "04-MAR-24" and "March 4th, 2024".
func (m *moment) cutSpelledDate(text string) (rest string, ok bool) {
	var numbers []string
	var month int64
	for rest = text; len(numbers) < 2 || month == 0; {
		var word string
		if word, rest = cutDigits(strings.TrimLeft(rest, " ,.-/")); word != "" {
			if numbers = append(numbers, word); len(numbers) > 2 {
				return "", false
			}
			continue
		}
		word, rest = cutLetters(rest)
		switch named := monthNames[word]; {
		case named != 0 && month == 0:
			month = named
		case len(numbers) == 0 && month == 0 && weekdayNames[word]:
		case len(numbers) == 1 && (word == "st" || word == "nd" || word == "rd" || word == "th" || word == "of"):
		default:
			return "", false
		}
	}
	day, year := numbers[0], numbers[1]
	if len(day) == 4 {
		day, year = year, day
	}
	m.fields, m.fixed, m.shortYear = [3]int64{atoi(year), month, atoi(day)}, true, len(year) == 2
	return rest, len(day) <= 2 && (len(year) == 4 || m.shortYear)
}

// cutLetters splits text after its leading ASCII letters, which it puts in lower case.
func cutLetters(text string) (word, rest string) {
	end := 0
	for end < len(text) && text[end]|0x20-'a' < 26 {
		end++
	}
	return strings.ToLower(text[:end]), text[end:]
}

var monthNames, weekdayNames = func() (map[string]int64, map[string]bool) {
	months, weekdays := map[string]int64{"sept": 9}, map[string]bool{}
	for month := time.January; month <= time.December; month++ {
		name := strings.ToLower(month.String())
		months[name], months[name[:3]] = int64(month), int64(month)
	}
	for day := time.Sunday; day <= time.Saturday; day++ {
		name := strings.ToLower(day.String())
		weekdays[name], weekdays[name[:3]] = true, true
	}
	return months, weekdays
}()

// cutClock reads H:MM[:SS[.F]] [AM|PM]. It fails on a part of a microsecond.
func (m *moment) cutClock(text string) (rest string, ok bool) {
	hours, rest := cutDigits(text)
	if len(hours) < 1 || len(hours) > 2 || !strings.HasPrefix(rest, ":") {
		return "", false
	}
	minutes, rest := cutDigits(rest[1:])
	seconds, fraction := "00", ""
	if strings.HasPrefix(rest, ":") {
		if seconds, rest = cutDigits(rest[1:]); len(rest) > 1 && (rest[0] == '.' || rest[0] == ',') && isDigit(rest[1]) {
			fraction, rest = cutDigits(rest[1:])
			fraction = strings.TrimRight(fraction, "0")
		}
	}
	hour := atoi(hours)
	if half, after := cutLetters(strings.TrimLeft(rest, " \u00a0\u202f")); half == "am" || half == "pm" {
		if hour < 1 || hour > 12 {
			return "", false
		}
		if hour, rest = hour%12, after; half == "pm" {
			hour += 12
		}
	}
	if len(minutes) != 2 || len(seconds) != 2 || len(fraction) > 6 || hour > 23 || minutes > "59" || seconds > "59" {
		return "", false
	}
	m.hasClock = true
	m.clockMicros = hour*types.MicrosPerHour + atoi(minutes)*types.MicrosPerMinute + atoi(seconds)*types.MicrosPerSecond +
		atoi(fraction)*types.Pow10[6-len(fraction)].Int64()
	return rest, true
}

// parseZone reads Z, UTC, GMT and offsets. Other names, such as CST, mean several zones.
func (m *moment) parseZone(text string) bool {
	m.hasZone = true
	name, rest := cutLetters(text)
	if name != "" && name != "z" && name != "utc" && name != "gmt" {
		return false
	}
	if rest == "" {
		return name != ""
	}
	hours, minutes, hasColon := strings.Cut(rest[1:], ":")
	if !hasColon && len(hours) == 4 {
		hours, minutes = hours[:2], hours[2:]
	}
	_, other := cutDigits(hours + minutes)
	if other != "" || hours == "" || len(hours) > 2 || len(minutes) != 2 && (hasColon || minutes != "") || atoi(hours) > 18 || atoi(minutes) > 59 {
		return false
	}
	if m.offsetMicros = atoi(hours)*types.MicrosPerHour + atoi(minutes)*types.MicrosPerMinute; rest[0] == '-' {
		m.offsetMicros = -m.offsetMicros
	}
	return rest[0] == '+' || rest[0] == '-'
}
