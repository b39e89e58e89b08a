package types

import (
	"math/big"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

var int128s = rapid.Custom(func(t *rapid.T) Int128 {
	n := Int128{rapid.Uint64().Draw(t, "low"), rapid.Int64Min(-1<<63+1).Draw(t, "high")}
	if rapid.Bool().Draw(t, "narrow") {
		return Wide(n.Int64())
	}
	return n
})

func TestInt128AgreesWithBigIntegers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := int128s.Draw(t, "a"), int128s.Draw(t, "b")
		check := func(want *big.Int) func(Int128, bool) {
			return func(got Int128, fits bool) {
				if fits {
					require.Equal(t, want.String(), got.Big().String())
				} else {
					require.GreaterOrEqual(t, want.BitLen(), 128)
				}
			}
		}
		check(new(big.Int).Add(a.Big(), b.Big()))(a.Add(b))
		check(new(big.Int).Sub(a.Big(), b.Big()))(a.Sub(b))
		check(new(big.Int).Mul(a.Big(), b.Big()))(a.Mul(b))
		require.Equal(t, a.Big().Cmp(b.Big()), a.Cmp(b))
		if !b.IsZero() {
			quotient, remainder := a.QuoRem(b)
			check(new(big.Int).Quo(a.Big(), b.Big()))(quotient, true)
			check(new(big.Int).Rem(a.Big(), b.Big()))(remainder, true)
			rounded, _ := new(big.Int).SetString(new(big.Rat).SetFrac(a.Big(), b.Big()).FloatString(0), 10)
			check(rounded)(a.DivRound(b), true)
		}
	})
}

func TestDecimalsReadBackFromTheirText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n, scale := int128s.Draw(t, "n"), rapid.IntRange(0, MaxScale).Draw(t, "scale")
		read, fits := ParseDecimal(string(AppendDecimal(nil, n, scale)), scale)
		require.True(t, fits)
		require.Equal(t, n, read)
	})
}

func TestCalendarAgreesWithTheStandardLibrary(t *testing.T) {
	for days := MinDay; days <= MaxDay; days += 13 {
		year, month, day := Civil(days)
		wantYear, wantMonth, wantDay := time.UnixMicro(days * MicrosPerDay).UTC().Date()
		if int(year) != wantYear || time.Month(month) != wantMonth || int(day) != wantDay || Days(year, month, day) != days {
			t.Fatalf("day %d is %d-%d-%d", days, year, month, day)
		}
	}
}

func FuzzTimesReadBackFromTheirText(f *testing.F) {
	for _, seed := range []string{"2024-02-29 01:02:03.4567891+01:00", "240229", "-1 10:11:12.5", "838:59:59", "1-1-1T"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if parsed, ok := ParseDatetime(text); ok && parsed.Micros < (MaxDay+1)*MicrosPerDay {
			again, _ := ParseDatetime(IntValue(DatetimeType, parsed.Micros).String())
			require.Equal(t, parsed.Micros, again.Micros)
		}
		if micros, _, ok := ParseTime(text); ok {
			again, _, _ := ParseTime(IntValue(TimeType, micros).String())
			require.Equal(t, micros, again)
		}
	})
}
