// Package answer holds query results as text, and decides whether an engine's result equals the
// expected one.
//
// Expected values are exact, except those that DuckDB computes in floating point where MySQL uses
// DECIMAL (averages and quotients). These are written with an exponent, and match any value that
// they round to.
package answer

import (
	"database/sql"
	"fmt"
	"math"
	"math/big"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Rows is a result in order, each value as text.
type Rows [][]string

// Collect reads and closes rows.
func Collect(rows *sql.Rows) (Rows, error) {
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	values := make([]any, len(columns))
	targets := make([]any, len(columns))
	for i := range values {
		targets[i] = &values[i]
	}
	var result Rows
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		row := make([]string, len(values))
		for i, value := range values {
			row[i] = text(value)
		}
		result = append(result, row)
	}
	return result, rows.Err()
}

func text(value any) string {
	switch v := value.(type) {
	case nil:
		return "NULL"
	case []byte:
		return string(v)
	case float64:
		return strconv.FormatFloat(v, 'e', 16, 64)
	case time.Time:
		return strings.TrimSuffix(v.Format(time.DateTime), " 00:00:00")
	default:
		return fmt.Sprint(v)
	}
}

// WriteFile saves r with a line per row and tabs between values, which must hold neither.
func (r Rows) WriteFile(path string) error {
	var out strings.Builder
	for _, row := range r {
		out.WriteString(strings.Join(row, "\t") + "\n")
	}
	return os.WriteFile(path, []byte(out.String()), 0o644)
}

// ReadFile loads what WriteFile saved.
func ReadFile(path string) (Rows, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var rows Rows
	for line := range strings.Lines(string(data)) {
		rows = append(rows, strings.Split(strings.TrimSuffix(line, "\n"), "\t"))
	}
	return rows, nil
}

// Check describes the first difference between got and want, or returns nil.
func Check(got, want Rows) error { return CheckWithin(got, want, 0) }

// CheckWithin is Check for queries that compute further with quotients, which MySQL has cut to a few
// digits by then. Where a float is expected, the value may be off by slack.
func CheckWithin(got, want Rows, slack float64) error {
	if len(got) != len(want) {
		return fmt.Errorf("%d rows, want %d", len(got), len(want))
	}
	for i := range want {
		same := len(got[i]) == len(want[i])
		for j := 0; same && j < len(want[i]); j++ {
			same = sameValue(got[i][j], want[i][j], slack)
		}
		if !same {
			return fmt.Errorf("row %d is %q, want %q", i+1, got[i], want[i])
		}
	}
	return nil
}

var (
	floatText = regexp.MustCompile(`^-?\d\.\d+e[+-]\d+$`)
	// MySQL prints every digit of a DATETIME(6). Expected values leave out a zero fraction, and midnight.
	wholeSeconds = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)(?: 00:00:00|( \d\d:\d\d:\d\d))(?:\.0+)?$`)
	decimalText  = regexp.MustCompile(`^-?\d+(\.\d+)?$`)
)

const (
	// floatTolerance allows for sums of doubles taken in another order.
	floatTolerance = 1e-11
	// minQuotientScale is MySQL's div_precision_increment: no quotient has fewer digits.
	minQuotientScale = 4
)

func sameValue(got, want string, slack float64) bool {
	switch {
	case got == want, wholeSeconds.ReplaceAllString(got, "$1$2") == want:
		return true
	case floatText.MatchString(want):
		g, err := strconv.ParseFloat(got, 64)
		w, _ := strconv.ParseFloat(want, 64)
		_, fraction, _ := strings.Cut(got, ".")
		rounding := math.Pow10(-max(len(fraction), minQuotientScale)) / 2
		return err == nil && math.Abs(g-w) <= slack+rounding+math.Abs(w)*floatTolerance
	case decimalText.MatchString(want) && decimalText.MatchString(got):
		g, _ := new(big.Rat).SetString(got)
		w, _ := new(big.Rat).SetString(want)
		return g.Cmp(w) == 0
	}
	return false
}
