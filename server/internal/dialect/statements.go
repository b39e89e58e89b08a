package dialect

import (
	ast "github.com/dolthub/vitess/go/vt/sqlparser"

	"lakesql/catalog"
	"lakesql/server/internal/accounts"
)

// Statement is a pointer to one of the statement types of this package.
type Statement interface{ statement() }

// TableName names a table or a view. All parts of a dotted name but the last are in Database.
type TableName struct{ Database, Table string }

// NameOf converts vitess's form of a name.
func NameOf(name ast.TableName) TableName {
	return TableName{Database: name.DbQualifier.String(), Table: name.Name.String()}
}

// AST converts the name to vitess's form.
func (n TableName) AST() ast.TableName {
	return ast.TableName{DbQualifier: ast.NewTableIdent(n.Database), Name: ast.NewTableIdent(n.Table)}
}

func (n TableName) String() string {
	if n.Database == "" {
		return n.Table
	}
	return n.Database + "." + n.Table
}

// Reading.
type (
	// Query is a SELECT, with the user variables of its INTO.
	Query struct {
		Select ast.SelectStatement
		Into   []string
		// Settings are the variables that its hints set.
		Settings map[string]any
	}
	// Explain asks for the plan of a statement.
	Explain struct {
		Statement Statement
		Analyze   bool
	}
	// ShowCreate is SHOW CREATE TABLE or SHOW CREATE VIEW.
	ShowCreate struct {
		Name TableName
		View bool
	}
	// ShowProperties is SHOW TBLPROPERTIES.
	ShowProperties struct{ Table TableName }
	// ShowWarnings is SHOW WARNINGS or ERRORS, of which Count asks for the number alone.
	ShowWarnings struct {
		OnlyErrors, Count bool
		Offset, Limit     int
	}
	// Standard is any statement that stays as vitess parsed it. Verb is its first two words.
	Standard struct {
		AST  ast.Statement
		Verb string
	}
)

// The session and its transaction.
type (
	// Use selects the current database.
	Use struct{ Database string }
	// Begin starts a transaction.
	Begin struct{ ReadOnly bool }
	// SetTransaction describes the next transaction alone. IsRepeatable asks for more than READ COMMITTED.
	SetTransaction struct{ ReadOnly, IsRepeatable bool }
	// End is COMMIT or ROLLBACK. Chain begins the next transaction.
	End struct{ Commit, Chain bool }
)

// Changing rows. DELETE, UPDATE and LOAD DATA are Standard.
type (
	// Insert is INSERT INTO or INSERT OVERWRITE.
	Insert struct {
		Table TableName
		// Columns is nil when the statement lists none.
		Columns []string
		// One of Values and Source is set.
		Values    ast.Values
		Source    ast.SelectStatement
		Overwrite bool
		// Partition holds the columns to which Spark's PARTITION (a = 1) gives one value.
		Partition []Assignment
	}
	// Assignment gives a column a value.
	Assignment struct {
		Column string
		Value  ast.Expr
	}
	// Merge is MERGE INTO.
	Merge struct {
		Target  *ast.AliasedTableExpr
		Source  ast.TableExpr
		On      ast.Expr
		Clauses []MergeClause
	}
	// MergeClause is one WHEN of a MERGE. It deletes, or else updates or inserts as its Match implies.
	MergeClause struct {
		Match     Match
		Condition ast.Expr // nil means always
		Delete    bool
		// Star takes each column from the source's column of that name.
		Star bool
		// Assignments have no Column in an INSERT without a column list.
		Assignments []Assignment
	}
	// Truncate is TRUNCATE TABLE.
	Truncate struct{ Table TableName }
	// Call runs a procedure.
	Call struct {
		Procedure []string
		Arguments []Argument
	}
	// Argument is one value, or with a Constructor, which is "map" or "array", any number. A positional one has no Name.
	Argument struct {
		Name, Constructor string
		Values            []ast.Expr
	}
)

// Match says which rows a clause of MERGE is for.
type Match uint8

// The kinds of row in a MERGE.
const (
	Matched Match = iota
	OnlyInSource
	OnlyInTarget
)

// Defining. Warnings tell what of a statement Iceberg has no place for.
type (
	// CreateDatabase is CREATE DATABASE, SCHEMA or NAMESPACE.
	CreateDatabase struct {
		Name        string
		IfNotExists bool
		Warnings    []string
	}
	// DropDatabase drops a database. Restrict refuses one that isn't empty.
	DropDatabase struct {
		Name               string
		IfExists, Restrict bool
	}
	// CreateView is CREATE VIEW or ALTER VIEW. Text is its query as written.
	CreateView struct {
		Name                            TableName
		Columns                         []string
		Text                            string
		Select                          ast.SelectStatement
		OrReplace, IfNotExists, IsAlter bool
		// Definer lends its rights to the query, unless AsInvoker is set. The zero value is CURRENT_USER.
		Definer   accounts.Name
		AsInvoker bool
	}
	// CreateTable is CREATE TABLE, with columns, LIKE or a query.
	CreateTable struct {
		Name        TableName
		IfNotExists bool
		OrReplace   bool
		Definition  catalog.Definition
		// Defaults holds the DEFAULT of columns, by index into Definition.Columns.
		Defaults map[int]ast.Expr
		Like     *TableName
		Source   ast.SelectStatement
		Warnings []string
	}
	// AlterTable is ALTER TABLE, and CREATE or DROP INDEX, which have warnings alone.
	AlterTable struct {
		Name    TableName
		Changes []catalog.Alteration
		// Defaults holds the value for an AddColumn or a SetDefault, by index into Changes.
		Defaults map[int]ast.Expr
		Warnings []string
	}
	// Drop is DROP TABLE or DROP VIEW. Purge deletes a table's files too.
	Drop struct {
		Names                 []TableName
		View, IfExists, Purge bool
	}
	// Rename renames tables or views, in order.
	Rename struct{ From, To []TableName }
)

func (*Query) statement()          {}
func (*Explain) statement()        {}
func (*ShowCreate) statement()     {}
func (*ShowProperties) statement() {}
func (*ShowWarnings) statement()   {}
func (*Standard) statement()       {}
func (*Use) statement()            {}
func (*Begin) statement()          {}
func (*SetTransaction) statement() {}
func (*End) statement()            {}
func (*Insert) statement()         {}
func (*Merge) statement()          {}
func (*Truncate) statement()       {}
func (*Call) statement()           {}
func (*CreateDatabase) statement() {}
func (*DropDatabase) statement()   {}
func (*CreateView) statement()     {}
func (*CreateTable) statement()    {}
func (*AlterTable) statement()     {}
func (*Drop) statement()           {}
func (*Rename) statement()         {}
