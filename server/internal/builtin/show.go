package builtin

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/dolthub/go-mysql-server/sql"
	ast "github.com/dolthub/vitess/go/vt/sqlparser"

	"lakesql/internal/sqlerr"
	"lakesql/server/internal/dialect"
)

const (
	briefColumns = "column_name AS Field, column_type AS `Type`, is_nullable AS `Null`, '' AS `Key`, column_default AS `Default`, extra AS Extra"
	fullColumns  = "column_name AS Field, column_type AS `Type`, collation_name AS `Collation`, is_nullable AS `Null`, '' AS `Key`, " +
		"column_default AS `Default`, extra AS Extra, `privileges` AS `Privileges`, column_comment AS `Comment`"
	tableStatus = "table_name AS `Name`, `engine` AS `Engine`, `version` AS `Version`, `row_format` AS `Row_format`, table_rows AS `Rows`, " +
		"`avg_row_length` AS `Avg_row_length`, data_length AS Data_length, max_data_length AS Max_data_length, index_length AS Index_length, " +
		"data_free AS Data_free, `auto_increment` AS `Auto_increment`, NULL AS Create_time, update_time AS Update_time, check_time AS Check_time, " +
		"table_collation AS `Collation`, `checksum` AS `Checksum`, create_options AS Create_options, table_comment AS `Comment`"
	processList = "id AS Id, `user` AS `User`, `host` AS `Host`, db AS db, command AS Command, `time` AS `Time`, state AS State, info AS Info " +
		"FROM information_schema.processlist"
)

// AsQuery turns each SHOW that needs more than a table's name into a query of our listings. For any other it returns nil.
func AsQuery(ctx *sql.Context, show *ast.Show) (ast.SelectStatement, Scopes, error) {
	database, filter := cmp.Or(show.Database, show.Table.DbQualifier.String(), ctx.GetCurrentDatabase()), show.Filter
	if options := show.ShowTablesOpt; options != nil {
		if options.AsOf != nil {
			return nil, nil, sqlerr.New(sqlerr.NotSupported, "SHOW does not take AS OF")
		}
		database, filter = cmp.Or(options.DbName, database), cmp.Or(options.Filter, filter)
	}
	switch kind := strings.ToLower(show.Type); {
	case kind == "processlist":
		query, err := filtered(processList, "", nil)
		return query, nil, err
	case kind == "tables":
		return showTables(ctx, database, show.Full, filter)
	case IsSystemDatabase(database):
	case kind == "columns", kind == "fields":
		table := show.Table.Name.String()
		// A listing passes over a table that is missing or broken, but this must say so.
		if _, err := inventoryOf(ctx).Describe(ctx, database, table); err != nil {
			return nil, nil, err
		}
		columns := briefColumns
		if show.Full {
			columns = fullColumns
		}
		query, err := filtered(columns+" FROM information_schema.columns", "Field", filter)
		return query, Scopes{"columns": {database: database, table: table}}, err
	case kind == ast.TableStatusStr:
		stored, err := storedName(ctx, database)
		if err != nil {
			return nil, nil, err
		}
		query, err := filtered(tableStatus+" FROM information_schema.tables", "Name", filter)
		listed := scope{database: stored, needsDetails: true}
		if filter != nil && filter.Filter == nil {
			listed.condition = &ast.ComparisonExpr{Operator: ast.LikeStr, Left: ast.NewColName(tableColumn), Right: ast.NewStrVal([]byte(filter.Like))}
		}
		return query, Scopes{"tables": listed}, err
	}
	return nil, nil, nil
}

func storedName(ctx *sql.Context, database string) (string, error) {
	if IsSystemDatabase(database) {
		return sql.InformationSchemaDatabaseName, nil
	}
	stored, err := inventoryOf(ctx).FindDatabase(ctx, database)
	if err == nil && stored == "" {
		err = sqlerr.New(1049, "Unknown database '%s'", database)
	}
	return stored, err
}

func showTables(ctx *sql.Context, database string, full bool, filter *ast.ShowFilter) (ast.SelectStatement, Scopes, error) {
	stored, err := storedName(ctx, database)
	if err != nil {
		return nil, nil, err
	}
	name := "Tables_in_" + stored
	columns := "table_name AS " + dialect.QuoteName(name)
	if full {
		columns += ", table_type AS Table_type"
	}
	query, err := filtered(columns+" FROM information_schema.tables WHERE BINARY table_schema = "+dialect.QuoteText(stored), name, filter)
	if err == nil {
		query.SetOrderBy(ast.OrderBy{{Expr: ast.NewColName(name), Direction: ast.AscScr}})
	}
	return query, Scopes{"tables": {database: stored}}, err
}

func filtered(query, nameColumn string, filter *ast.ShowFilter) (ast.SelectStatement, error) {
	text := fmt.Sprintf("SELECT * FROM (SELECT %s) AS listing", query)
	if filter != nil && filter.Filter == nil {
		text += fmt.Sprintf(" WHERE %s LIKE %s", dialect.QuoteName(nameColumn), dialect.QuoteText(filter.Like))
	}
	parsed, err := dialect.Parse(text, dialect.Mode{}, nil)
	if err != nil {
		return nil, err
	}
	listing := parsed.(*dialect.Query).Select.(*ast.Select)
	if filter != nil && filter.Filter != nil {
		listing.Where = ast.NewWhere(ast.WhereStr, filter.Filter)
	}
	return listing, nil
}
