// Package tpch is the recipe for TPC-H: DuckDB's dbgen, and its 22 queries, all of which are valid MySQL too.
package tpch

import (
	"database/sql"
	"fmt"

	"lakesql/bench/internal/dataset"
)

// Tables lists the tables of TPC-H.
var Tables = []string{"region", "nation", "supplier", "customer", "part", "partsupp", "orders", "lineitem"}

// Recipe returns the recipe for a scale factor.
func Recipe(scale float64) dataset.Recipe {
	return dataset.Recipe{
		Name:   fmt.Sprintf("tpch-sf%g", scale),
		Create: []string{fmt.Sprintf("CALL dbgen(sf = %g)", scale)},
		Queries: func(db *sql.DB) ([]dataset.Query, error) {
			return dataset.BuiltInQueries(db, "tpch_queries", func(text string) dataset.Query { return dataset.Query{MySQL: text, Standard: text} })
		},
	}
}

// Views returns statements that define each table as a view of its files at location, a folder or a URL.
func Views(location string) []string { return dataset.Views(location, Tables) }
