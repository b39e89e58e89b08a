package tpcds

import (
	"regexp"

	"lakesql/bench/internal/dataset"
)

// MySQL can't be told where NULL sorts: it is always least. Both dialects use that order.
var descendingNullsFirst = regexp.MustCompile(`(?i)\bDESC\s+NULLS FIRST`)

// respellings leave FULL OUTER JOIN (queries 51 and 97), for which MySQL has no words.
var respellings = []struct {
	pattern     *regexp.Regexp
	replacement string
}{
	{regexp.MustCompile(`(?i)\s+NULLS (FIRST|LAST)`), ""},
	{regexp.MustCompile(`(?i)\bROLLUP\s*\(([^()]*)\)`), "$1 WITH ROLLUP"},
	{regexp.MustCompile(`(?i)\b(CAST|SUM) +\(`), "$1("},
	{regexp.MustCompile(`(?i)\bAS int\)`), "AS SIGNED)"},
	// Arithmetic takes a date for the number YYYYMMDD.
	{regexp.MustCompile(`_date \+ (\d+)\b`), "_date + INTERVAL $1 DAY"},
	// A bare * must come first in a select list.
	{regexp.MustCompile(`,(\s+)\*(\s+FROM (\w+))`), ",$1$3.*$2"},
	// The case of a table's alias matters.
	{regexp.MustCompile(`\) CATALOG\b`), ") catalog"},
}

func respell(text string) dataset.Query {
	query := dataset.Query{MySQL: text, Standard: descendingNullsFirst.ReplaceAllString(text, "DESC NULLS LAST")}
	for _, r := range respellings {
		query.MySQL = r.pattern.ReplaceAllString(query.MySQL, r.replacement)
	}
	return query
}
