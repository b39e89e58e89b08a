package typing

import (
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // named zones must work on a machine without them

	"lakesql/internal/plan"
	"lakesql/internal/sqlerr"
	"lakesql/internal/types"
	"lakesql/planner/internal/function/kernel"
)

const unknownTimeZone sqlerr.Code = 1298

// Zone converts between UTC and a time zone's clocks, both in microseconds
// since 1970. It remembers the last period that it used, so each worker needs a copy.
type Zone struct {
	location           *time.Location
	start, end, offset int64 // the offset holds from start up to end, in UTC
}

// LoadZone reads SYSTEM, an offset such as +01:00, or a name such as Europe/Paris.
func LoadZone(name string) (Zone, bool) {
	switch {
	case strings.EqualFold(name, "SYSTEM"):
		return Zone{location: time.Local}, true
	case strings.EqualFold(name, "UTC"):
		return Zone{location: time.UTC}, true
	case name == "" || name == "Local":
		return Zone{}, false
	case name[0] == '+' || name[0] == '-':
		offset, _, ok := types.ParseTime(strings.TrimPrefix(name, "+"))
		ok = ok && strings.Count(name, ":") == 1 && offset > -14*types.MicrosPerHour && offset <= 14*types.MicrosPerHour
		return Zone{location: time.FixedZone(name, int(offset/types.MicrosPerSecond))}, ok
	}
	location, err := time.LoadLocation(name)
	return Zone{location: location}, err == nil
}

// Zone returns the session's time zone.
func (b *Builder) Zone() *Zone {
	if b.zone == nil {
		name, _ := b.Setting("time_zone").(string)
		zone, ok := LoadZone(name)
		if !ok {
			sqlerr.Throwf(unknownTimeZone, "Unknown or incorrect time zone: '%s'", name)
		}
		b.zone = &zone
	}
	return b.zone
}

const endOfTime = 1 << 62

func (z *Zone) offsetAt(utc int64) int64 {
	if utc >= z.start && utc < z.end {
		return z.offset
	}
	moment := time.UnixMicro(utc).In(z.location)
	_, seconds := moment.Zone()
	start, end := moment.ZoneBounds()
	z.start, z.end, z.offset = -endOfTime, endOfTime, int64(seconds)*types.MicrosPerSecond
	if !start.IsZero() {
		z.start = start.UnixMicro()
	}
	if !end.IsZero() {
		z.end = end.UnixMicro()
	}
	return z.offset
}

// IsUTC reports whether the zone never has an offset.
func (z *Zone) IsUTC() bool { return z.offsetAt(0) == 0 && z.start == -endOfTime && z.end == endOfTime }

// FromUTC returns what the zone's clocks show at a moment.
func (z *Zone) FromUTC(utc int64) int64 { return utc + z.offsetAt(utc) }

// ToUTC returns the first moment at which the zone's clocks show local, or the
// moment at which they skip it.
func (z *Zone) ToUTC(local int64) int64 {
	before := z.offsetAt(local - types.MicrosPerDay)
	change := z.end
	if local-before < change {
		return local - before
	}
	return max(local-z.offsetAt(change), change)
}

// momentsAround is the plan.Function.Inverse of FromUTC.
func (z Zone) momentsAround(local types.Value) (low, high types.Value) {
	micros := local.N.Int64()
	first, last := micros-types.MicrosPerDay, micros+types.MicrosPerDay
	if offset := z.offsetAt(first); last < z.end {
		first, last = micros-offset, micros-offset
	}
	return types.IntValue(local.Type, first), types.IntValue(local.Type, last)
}

const fromUTCName = "from_utc"

// FromUTC moves a stored Timestamp to the session's zone. Anything else stays as it is.
func (b *Builder) FromUTC(e *plan.Expr) *plan.Expr {
	if e.Type.Kind != types.Timestamp {
		return e
	}
	return b.ToLocal(e)
}

// ToLocal moves a date and time from UTC to the session's zone.
func (b *Builder) ToLocal(e *plan.Expr) *plan.Expr {
	local := b.shift(fromUTCName, e, (*Zone).FromUTC)
	if local != e && IsFromUTC(local) {
		local.Function.Inverse = b.Zone().momentsAround
	}
	return local
}

// IsFromUTC reports whether e is a result of FromUTC.
func IsFromUTC(e *plan.Expr) bool { return e.Calls(fromUTCName) }

// ToUTC moves a date and time from the session's zone to UTC.
func (b *Builder) ToUTC(e *plan.Expr) *plan.Expr {
	switch {
	case IsFromUTC(e):
		return e.Args[0] // which also tells apart the two passes of an hour that is repeated
	case e.Op == plan.OpCase && e.Contains(IsFromUTC):
		args := slices.Clone(e.Args)
		for i := range args {
			if i%2 == 1 || i == len(args)-1 {
				args[i] = b.ToUTC(args[i])
			}
		}
		return e.WithArgs(args...)
	}
	return b.shift("to_utc", e, (*Zone).ToUTC)
}

func (b *Builder) shift(name string, e *plan.Expr, move func(*Zone, int64) int64) *plan.Expr {
	if b.Zone().IsUTC() {
		return e
	}
	session := *b.Zone()
	shifted := b.Apply(name, e.Type, kernel.Stateful(func() func(*kernel.Row) {
		zone := session
		return func(r *kernel.Row) { r.SetInt(move(&zone, r.Int(0))) }
	}), e)
	shifted.Nullable = e.Nullable
	return shifted
}

// withoutOffset respells text that names an offset from UTC in the session's zone.
func (b *Builder) withoutOffset(e *plan.Expr) *plan.Expr {
	session := *b.Zone()
	return b.Apply("local_time", types.StringType, kernel.Stateful(func() func(*kernel.Row) {
		zone := session
		return func(r *kernel.Row) {
			if parsed, ok := types.ParseDatetime(r.Text(0)); ok && parsed.HasOffset {
				r.SetBuffer(types.AppendTemporal(r.Buffer(), zone.FromUTC(parsed.Micros-parsed.OffsetMicros), types.DatetimeType))
			} else {
				r.SetText(r.Text(0))
			}
		}
	}), e)
}
