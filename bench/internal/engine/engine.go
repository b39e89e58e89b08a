// Package engine starts the programs that a benchmark needs, and times SQL on them.
//
// A time runs from sending the text until the last row is in the client's hands. No engine keeps data
// from one query to the next; each may keep Parquet footers.
package engine

import (
	"database/sql"
	"errors"
	"time"

	"lakesql/bench/internal/answer"
)

// Engine runs one statement at a time.
type Engine interface {
	Run(statement string) (answer.Rows, time.Duration, error)
	Close() error
}

// database is an Engine behind a database/sql driver.
type database struct {
	db   *sql.DB
	stop func() error // of the server, if there is one
}

func openDatabase(driver, source string, stop func() error) (Engine, error) {
	db, err := sql.Open(driver, source)
	if err != nil {
		return nil, errors.Join(err, stop())
	}
	db.SetMaxOpenConns(1) // USE and SET must last.
	return &database{db, stop}, nil
}

func (d *database) Run(statement string) (answer.Rows, time.Duration, error) {
	start := time.Now()
	rows, err := d.db.Query(statement)
	if err != nil {
		return nil, 0, err
	}
	result, err := answer.Collect(rows)
	return result, time.Since(start), err
}

func (d *database) Close() error { return errors.Join(d.db.Close(), d.stop()) }

// Fresh is an Engine that starts anew for each statement, and times only the statement.
type Fresh func() (Engine, error)

// Run starts the engine, and stops it afterwards.
func (start Fresh) Run(statement string) (answer.Rows, time.Duration, error) {
	e, err := start()
	if err != nil {
		return nil, 0, err
	}
	rows, elapsed, err := e.Run(statement)
	return rows, elapsed, errors.Join(err, e.Close())
}

// Close has nothing to stop.
func (Fresh) Close() error { return nil }
