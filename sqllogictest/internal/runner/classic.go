package runner

import (
	"crypto/md5"
	"database/sql"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"lakesql/sqllogictest/internal/script"
)

// checkClassic compares a result in SQLite's format: a value on each line, or a hash of them all.
func (r *run) checkClassic(record *script.Record, got result) error {
	if len(got.columns) != len(record.Types) {
		return fmt.Errorf("%d columns, want %d", len(got.columns), len(record.Types))
	}
	rows := make([][]string, len(got.rows))
	for i, row := range got.rows {
		for j, value := range row {
			rows[i] = append(rows[i], classicValue(value, record.Types[j]))
		}
	}
	if record.Sort == script.RowSort {
		slices.SortFunc(rows, slices.Compare)
	}
	values := slices.Concat(rows...)
	if record.Sort == script.ValueSort {
		slices.Sort(values)
	}
	hash := hashLine(values)
	if record.Label != "" {
		if earlier, seen := r.labelHashes[record.Label]; seen && earlier != hash {
			return fmt.Errorf("%s, but the earlier query labelled %s gave %s", hash, record.Label, earlier)
		}
		r.labelHashes[record.Label] = hash
	}
	expectsHash := len(record.Expected) == 1 && strings.Contains(record.Expected[0], " values hashing to ")
	overThreshold := r.hashThreshold > 0 && len(values) > r.hashThreshold
	if expectsHash || overThreshold && len(record.Expected) == 0 {
		return r.compare(record, []string{hash})
	}
	return r.compare(record, values)
}

func hashLine(values []string) string {
	var text []byte
	for _, value := range values {
		text = append(append(text, value...), '\n')
	}
	return fmt.Sprintf("%d values hashing to %x", len(values), md5.Sum(text))
}

func classicValue(value sql.NullString, letter byte) string {
	if !value.Valid {
		return script.Null
	}
	number, _ := strconv.ParseFloat(value.String, 64) // Text that is no number counts as 0.
	switch {
	case letter == 'R':
		return strconv.FormatFloat(number, 'f', 3, 64)
	case letter == 'I' && value.String != "" && strings.Trim(value.String, "-0123456789") == "":
		return value.String
	case letter == 'I':
		return strconv.FormatInt(int64(number), 10)
	case value.String == "":
		return script.Empty
	}
	printable := []byte(value.String)
	for i, char := range printable {
		if char < ' ' || char > '~' {
			printable[i] = '@'
		}
	}
	return string(printable)
}
