// Package script parses sqllogictest files, in SQLite's classic format and in this project's
// extension of it, and rewrites their expected results.
//
// A file is a list of records with blank lines between them. A line that isn't understood is an
// error, so a typing mistake can't turn a test off.
package script

import "slices"

// Script is a parsed file.
type Script struct {
	Records []Record
	// PlainMySQL says that a real MySQL must pass the file too.
	PlainMySQL bool
	// Configurations limits the file to the named configurations. Nil means all.
	Configurations []string

	lines []string
}

// Kind says what a record does.
type Kind int

// The kinds of record.
const (
	Statement     Kind = iota // SQL that must succeed
	Failure                   // SQL that must fail
	Query                     // SQL with expected rows
	Parquet                   // writes a Parquet file
	Table                     // makes a read-only table
	File                      // writes a text file
	Connection                // switches to another connection
	HashThreshold             // sets when classic results are regenerated as a hash
	Halt                      // ends the file
)

// SortMode says how a result is ordered before it is compared.
type SortMode int

// The sort modes.
const (
	NoSort SortMode = iota
	RowSort
	ValueSort
)

// Record is one step of a script. Which fields are set depends on Kind.
type Record struct {
	Kind Kind
	// Line is the number of the record's header line, counted from 1.
	Line           int
	OnlyIf, SkipIf []string
	// Body is the SQL, an inline table's rows, or a file's text.
	Body []string

	// Count is a Statement's affected rows (-1 for any), a HashThreshold's value, or the rows in each
	// row group of a Parquet or Table (0 for all).
	Count int

	// ErrorNumber and ErrorText are what a Failure's error must be and contain, where set.
	ErrorNumber int
	ErrorText   string

	// Name is the path, table or connection that the record is about.
	Name string
	// Columns is an inline table's column list. Where it is empty, Body is a query.
	Columns string

	// Types has a letter for each column of a classic Query, and is empty for a row-per-line one.
	Types   string
	Label   string
	Sort    SortMode
	Options QueryOptions
	// Expected holds the lines after the divider.
	Expected []string

	// bodyEnd and end index the lines just past the body and just past the record.
	bodyEnd, end int
}

// QueryOptions change how a row-per-line result is shown and compared.
type QueryOptions struct {
	Names    bool // a line of column names comes first
	Types    bool // a line of column types comes first, after the names
	Approx   bool // floating-point values are rounded
	Contains bool // the expected lines are fragments
}

// AppliesTo reports whether the record runs on an engine that answers to the given names.
func (r *Record) AppliesTo(names []string) bool {
	has := func(name string) bool { return slices.Contains(names, name) }
	lacks := func(name string) bool { return !has(name) }
	return !slices.ContainsFunc(r.SkipIf, has) && !slices.ContainsFunc(r.OnlyIf, lacks)
}
