package policy

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const minutesPerDay = 24 * 60

// window is a time of day, in minutes, on some days of the week. One that ends
// at or before its start runs on into the next day.
type window struct {
	firstDay, lastDay int
	start, end        int
}

var (
	dayNames   = []string{"sun", "mon", "tue", "wed", "thu", "fri", "sat"}
	windowText = regexp.MustCompile(`^(?:([a-z]{3})(?:-([a-z]{3}))? +)?(\d\d?):([0-5]\d) ?- ?(\d\d?):([0-5]\d)$`)
)

func parseWindows(text string) (windows []window, ok bool) {
	if text = strings.ToLower(text); text == "always" {
		return nil, true
	}
	for part := range strings.SplitSeq(text, ",") {
		match := windowText.FindStringSubmatch(strings.TrimSpace(part))
		if match == nil {
			return nil, false
		}
		number := func(group int) int {
			n, _ := strconv.Atoi(match[group]) // it is digits
			return n
		}
		w := window{
			firstDay: slices.Index(dayNames, cmp.Or(match[1], "sun")), lastDay: slices.Index(dayNames, cmp.Or(match[2], match[1], "sat")),
			start: 60*number(3) + number(4), end: 60*number(5) + number(6),
		}
		if w.firstDay < 0 || w.lastDay < 0 || w.start >= minutesPerDay || w.end > minutesPerDay || w.start == w.end {
			return nil, false
		} else if w.end < w.start {
			w.end += minutesPerDay
		}
		windows = append(windows, w)
	}
	return windows, true
}

func (w window) startsOn(day time.Weekday) bool {
	return (int(day)-w.firstDay+7)%7 <= (w.lastDay-w.firstDay+7)%7
}

// Opens returns the first moment from now on at which a task may start.
func (p *Policy) Opens(now time.Time) time.Time {
	if len(p.windows) == 0 {
		return now
	}
	year, month, today := now.In(p.zone).Date()
	first := now.AddDate(0, 0, 15)
	// Yesterday's window may still be open, and a change of the clocks may swallow next week's.
	for day := today - 1; day <= today+14; day++ {
		at := func(minute int) time.Time { return time.Date(year, month, day, 0, minute, 0, 0, p.zone) }
		for _, w := range p.windows {
			start, end := at(w.start), at(w.end)
			if w.startsOn(at(minutesPerDay/2).Weekday()) && end.After(now) && end.After(start) && start.Before(first) {
				first = start
			}
		}
	}
	if first.Before(now) {
		return now
	}
	return first
}
