package runner

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"strconv"
	"strings"

	"lakesql/sqllogictest/internal/fixture"
	"lakesql/sqllogictest/internal/script"
)

type result struct {
	columns []fixture.Column
	rows    []script.Row
}

func (r *run) fetch(ctx context.Context, query string) (result, error) {
	rows, err := r.current.QueryContext(ctx, query)
	if err != nil {
		return result{}, err
	}
	defer rows.Close()
	columnTypes, err := rows.ColumnTypes()
	if err != nil {
		return result{}, err
	}
	var out result
	values := make([]any, len(columnTypes))
	targets := make([]any, len(columnTypes))
	for i, column := range columnTypes {
		out.columns = append(out.columns, fixture.Column{Name: column.Name(), Type: typeName(column)})
		targets[i] = &values[i]
	}
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return result{}, err
		}
		row := make(script.Row, len(values))
		for i, value := range values {
			row[i] = sql.NullString{String: text(value), Valid: value != nil}
		}
		out.rows = append(out.rows, row)
	}
	return out, rows.Err()
}

func typeName(column *sql.ColumnType) string {
	name := column.DatabaseTypeName()
	if signed, found := strings.CutPrefix(name, "UNSIGNED "); found {
		return signed + " UNSIGNED"
	}
	if precision, scale, _ := column.DecimalSize(); name == "DECIMAL" {
		return fmt.Sprintf("DECIMAL(%d,%d)", precision, scale)
	}
	return name
}

func text(value any) string {
	switch v := value.(type) {
	case nil:
		return ""
	case []byte:
		return string(v)
	case float32:
		return floatText(float64(v), 32)
	case float64:
		return floatText(v, 64)
	default:
		return fmt.Sprint(v)
	}
}

// floatText spells a number much as MySQL does. The driver parses floats, so the server's own
// spelling is gone by now.
func floatText(value float64, bits int) string {
	if size := math.Abs(value); size == 0 || size >= 1e-15 && size < 1e15 {
		return strconv.FormatFloat(value, 'f', -1, bits)
	}
	return strings.Replace(strconv.FormatFloat(value, 'e', -1, bits), "e+", "e", 1)
}
