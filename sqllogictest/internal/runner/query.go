package runner

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"lakesql/sqllogictest/internal/fixture"
	"lakesql/sqllogictest/internal/script"
)

const (
	approxDigits  = 10
	maxShownLines = 30
)

func (r *run) query(ctx context.Context, record *script.Record, query string) error {
	got, err := r.fetch(ctx, query)
	if err != nil {
		return err
	}
	if record.Types != "" {
		return r.checkClassic(record, got)
	}
	if record.Options.Contains {
		return r.checkFragments(record.Expected, got)
	}
	return r.compare(record, r.rowLines(record, got))
}

func (r *run) compare(record *script.Record, lines []string) error {
	if slices.Equal(lines, record.Expected) {
		return nil
	}
	r.report.Actual[record.Line] = lines
	same := 0
	for same < min(len(lines), len(record.Expected)) && lines[same] == record.Expected[same] {
		same++
	}
	from := max(0, same-maxShownLines/2)
	return fmt.Errorf("results differ at their line %d\nwant:%s\ngot:%s", same+1, show(record.Expected[from:]), show(lines[from:]))
}

func show(lines []string) string {
	if more := len(lines) - maxShownLines; more > 0 {
		lines = append(slices.Clone(lines[:maxShownLines]), fmt.Sprintf("... and %d more", more))
	}
	return "\n  " + strings.Join(lines, "\n  ")
}

// rowLines spells a result with a row on each line.
func (r *run) rowLines(record *script.Record, got result) []string {
	var header, lines []string
	if record.Options.Names {
		header = append(header, headerLine(got.columns, func(c fixture.Column) string { return c.Name }))
	}
	if record.Options.Types {
		header = append(header, headerLine(got.columns, func(c fixture.Column) string { return c.Type }))
	}
	for _, row := range got.rows {
		for i, column := range got.columns {
			if record.Options.Approx && (column.Type == "DOUBLE" || column.Type == "FLOAT") {
				row[i].String = approximate(row[i].String)
			}
		}
		lines = append(lines, r.contract.Replace(row.String()))
	}
	if record.Sort == script.RowSort {
		slices.Sort(lines)
	}
	return append(header, lines...)
}

func headerLine(columns []fixture.Column, label func(fixture.Column) string) string {
	row := make(script.Row, len(columns))
	for i, column := range columns {
		row[i] = sql.NullString{String: label(column), Valid: true}
	}
	return row.String()
}

func approximate(number string) string {
	exact, _ := strconv.ParseFloat(number, 64)
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(exact, 'g', approxDigits, 64), 64)
	return floatText(rounded, 64)
}

// checkFragments wants each fragment in the result's unescaped text, in order, and none of those that
// start with "!".
func (r *run) checkFragments(fragments []string, got result) error {
	lines := make([]string, len(got.rows))
	for i, row := range got.rows {
		values := make([]string, len(row))
		for j, value := range row {
			values[j] = value.String
			if !value.Valid {
				values[j] = script.Null
			}
		}
		lines[i] = r.contract.Replace(strings.Join(values, " | "))
	}
	whole := strings.Join(lines, "\n")
	rest := whole
	for _, fragment := range fragments {
		if unwanted, negated := strings.CutPrefix(fragment, "!"); negated {
			if strings.Contains(whole, unwanted) {
				return fmt.Errorf("%q must not be in:%s", unwanted, show(lines))
			}
			continue
		}
		var found bool
		if _, rest, found = strings.Cut(rest, fragment); !found {
			return fmt.Errorf("%q is missing or out of order in:%s", fragment, show(lines))
		}
	}
	return nil
}
