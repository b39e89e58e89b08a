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
		Queries: queries,
	}
}

func queries(db *sql.DB) (all []dataset.Query, err error) {
	rows, err := db.Query("SELECT query FROM tpcds_queries() ORDER BY query_nr")
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var text string
		if err := rows.Scan(&text); err != nil {
			return nil, err
		}
		all = append(all, respell(text))
	}
	return all, rows.Err()
}
