// Package tpcds is the recipe for TPC-DS: DuckDB's dsdgen, and its 99 queries.
package tpcds

import (
	"database/sql"
	"fmt"

	"lakesql/bench/internal/dataset"
)

// Recipe returns the recipe for a scale factor.
func Recipe(scale float64) dataset.Recipe {
	return dataset.Recipe{
		Name:    fmt.Sprintf("tpcds-sf%g", scale),
		Create:  []string{fmt.Sprintf("CALL dsdgen(sf = %g)", scale)},
		Queries: func(db *sql.DB) ([]dataset.Query, error) { return dataset.BuiltInQueries(db, "tpcds_queries", respell) },
	}
}
