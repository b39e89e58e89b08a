package compact

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"lakesql/govern/internal/argument"
	"lakesql/govern/internal/zorder"
	"lakesql/internal/lake"
	"lakesql/internal/plan"
	"lakesql/internal/transform"
)

// Order is that of the rows in new files. The zero value keeps them as they come.
type Order struct {
	// At most one of these is set. Both hold indexes into the table's columns.
	Fields []lake.SortField
	Curve  []int
}

func (o Order) String() string { return fmt.Sprint(o.Fields, o.Curve) }

var (
	orderToken = regexp.MustCompile("`(?:[^`]|``)+`|[\\pL\\pN_$.]+|\\S")

	transforms = map[string]lake.TransformKind{
		"bucket": lake.Bucket, "truncate": lake.Truncate, "year": lake.Year, "years": lake.Year, "month": lake.Month, "months": lake.Month,
		"day": lake.Day, "days": lake.Day, "date": lake.Day, "hour": lake.Hour, "hours": lake.Hour,
	}
)

// ParseOrder reads "zorder(a, b)", or a list such as "a DESC NULLS LAST, bucket(16, b)".
func ParseOrder(text string, columns []lake.Column) (order Order, err error) {
	p := orderParser{tokens: orderToken.FindAllString(text, -1), columns: columns}
	if p.accept("zorder", "(") {
		order.Curve = p.curve()
	} else {
		for more := true; more; more = p.accept(",") {
			order.Fields = append(order.Fields, p.field())
		}
	}
	if len(p.tokens) > 0 {
		p.fail("%q is out of place", p.tokens[0])
	}
	if p.err != nil {
		return Order{}, argument.Errorf("the sort_order %q: %v; write it as 'a ASC NULLS FIRST, b DESC' or as 'zorder(a, b)'", text, p.err)
	}
	return order, nil
}

// orderParser keeps its first error, after which it is at the end.
type orderParser struct {
	tokens  []string
	columns []lake.Column
	err     error
}

func (p *orderParser) fail(format string, args ...any) {
	if p.tokens = nil; p.err == nil {
		p.err = fmt.Errorf(format, args...)
	}
}

func (p *orderParser) accept(words ...string) bool {
	found := len(p.tokens) >= len(words) && slices.EqualFunc(p.tokens[:len(words)], words, strings.EqualFold)
	if found {
		p.tokens = p.tokens[len(words):]
	}
	return found
}

func (p *orderParser) expect(word string) {
	if !p.accept(word) {
		p.fail("%q is missing", word)
	}
}

func (p *orderParser) next() (token string) {
	if len(p.tokens) == 0 {
		p.fail("it ends too early")
		return ""
	}
	token, p.tokens = p.tokens[0], p.tokens[1:]
	return token
}

func (p *orderParser) column() int {
	name := p.next()
	if len(name) > 2 && name[0] == '`' {
		name = strings.ReplaceAll(name[1:len(name)-1], "``", "`")
	}
	i := slices.IndexFunc(p.columns, func(column lake.Column) bool { return strings.EqualFold(column.Name, name) })
	if i < 0 {
		p.fail("%q isn't one of the columns %q", name, plan.Map(p.columns, func(column lake.Column) string { return column.Name }))
	} else if len(p.columns[i].Children) > 0 {
		p.fail("the column %q is nested, and has no order", name)
	}
	return i
}

func (p *orderParser) curve() (columns []int) {
	for more := true; more; more = p.accept(",") {
		column := p.column()
		if slices.Contains(columns, column) {
			p.fail("a column is named twice")
		} else if len(columns) == zorder.MaxColumns {
			p.fail("a z-order has at most %d columns", zorder.MaxColumns)
		}
		columns = append(columns, column)
	}
	p.expect(")")
	return columns
}

func (p *orderParser) field() (field lake.SortField) {
	if len(p.tokens) > 1 && p.tokens[1] == "(" {
		field.Transform, field.Column = p.transformed()
	} else {
		field.Column = p.column()
	}
	field.Descending = !p.accept("ASC") && p.accept("DESC")
	field.NullsFirst = p.accept("NULLS", "FIRST") || !p.accept("NULLS", "LAST") && !field.Descending
	return field
}

func (p *orderParser) transformed() (t lake.Transform, column int) {
	name, known := p.next(), false
	if t.Kind, known = transforms[strings.ToLower(name)]; !known {
		p.fail("%s(...) can't be used here", name)
	}
	p.expect("(")
	if t.Kind == lake.Bucket || t.Kind == lake.Truncate {
		t.Parameter, _ = strconv.Atoi(p.next()) // Check refuses 0
		p.expect(",")
	}
	column = p.column()
	if p.expect(")"); p.err == nil {
		if err := transform.Check(t, p.columns[column]); err != nil {
			p.fail("%v", err)
		}
	}
	return t, column
}
