package dialect

import (
	"slices"
	"strings"
	"testing"

	ast "github.com/dolthub/vitess/go/vt/sqlparser"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"lakesql/internal/sqlerr"
	"lakesql/internal/types"
	"lakesql/server/internal/accounts"
)

func parse[T Statement](t require.TestingT, text string, parameters ...types.Value) T {
	parsed, err := Parse(text, Mode{}, parameters)
	require.NoError(t, err, text)
	require.IsType(t, *new(T), parsed, text)
	return parsed.(T)
}

func TestRewritesRespellWhatVitessLacks(t *testing.T) {
	for written, respelled := range map[string]string{
		"SELECT 1 FROM t GROUP BY a, b WITH ROLLUP":                                   "select 1 from t group by lakesql_rollup(a, b)",
		"SELECT 1 FROM t GROUP BY ROLLUP (a, b)":                                      "select 1 from t group by lakesql_rollup(a, b)",
		"SELECT 1 FROM t WHERE a > ALL (SELECT 2)":                                    "select 1 from t where a > lakesql_all((select 2))",
		"SELECT 1 FROM t WHERE d < DATE '2024-01-31'":                                 "select 1 from t where d < lakesql_date('2024-01-31')",
		"SELECT 1 FROM t WHERE d < {d '2024-01-31'}":                                  "select 1 from t where d < lakesql_date('2024-01-31')",
		"SELECT 1 FROM t ORDER BY a DESC NULLS FIRST":                                 "select 1 from t order by a desc, lakesql_nulls_first() asc",
		"SELECT 1 FROM t HAVING percentile_disc(.5) WITHIN GROUP (ORDER BY (a) DESC)": "select 1 from t having percentile_disc((a), .5, true)",
		"SELECT 1 FROM prod.sales.orders":                                             "select 1 from `prod.sales`.orders",
		"SELECT 1 FROM t /*!50000 WHERE a */ /*!99999 no */":                          "select 1 from t where a",
	} {
		require.Equal(t, respelled, ast.String(parse[*Query](t, written).Select))
	}
}

func TestColumnsAreNamedAsWritten(t *testing.T) {
	var names []string
	for _, item := range parse[*Query](t, "SELECT DATE '2024-01-31', a  +  1, (b), 'it''s' FROM t").Select.(*ast.Select).SelectExprs {
		names = append(names, item.(*ast.AliasedExpr).InputExpression)
	}
	require.Equal(t, []string{"DATE '2024-01-31'", "a  +  1", "b", "it's"}, names)
}

func TestRefusalsNameTheCause(t *testing.T) {
	for text, cause := range map[string]string{
		"":                           "Query was empty",
		"SELECT 'open":               "has no end",
		"SELECT 1; SELECT 2":         "expected one statement",
		"SELECT 1 +\n) FROM t":       "near ') FROM t', line 2",
		"SELECT ?":                   "no value was given",
		"SELECT 1 INTO OUTFILE 'f'":  "turned off",
		"SELECT * FROM t FOR UPDATE": "no row locks",
		"SELECT * FROM t FOR SYSTEM_TIME FROM 'target:' TO ''":          "ranges are not supported",
		"SELECT * FROM a USE INDEX FOR ORDER BY (i), t AS OF 'target:'": "",
		"CREATE TABLE t (a INT) PARTITION BY HASH (a)":                  "PARTITIONED BY",
		"CREATE TABLE t (a INT AUTO_INCREMENT)":                         "AUTO_INCREMENT",
		"CREATE TABLE t (a DECIMAL(39))":                                "at most 38 digits",
		"INSERT INTO t VALUES (1) ON DUPLICATE KEY UPDATE a = 2":        "MERGE INTO",
		"GRANT SELECT (a) ON d.t TO u":                                  "single columns",
		"GRANT RELOAD ON *.* TO u":                                      "no privilege RELOAD",
		"SELECT " + strings.Repeat("(", 2000):                           "nests too deeply",
		"SELECT 1" + strings.Repeat("+1", 100_000):                      "nests too deeply",
		"CREATE TABLE t (a " + strings.Repeat("array<", 100):            "nest at most",
	} {
		_, err := Parse(text, Mode{}, nil)
		require.ErrorContains(t, err, cause, text[:min(len(text), 80)])
	}
}

func TestCallTakesNamesMapsAndArrays(t *testing.T) {
	call := parse[*Call](t, "CALL prod.system.rewrite('db.t', options => map('a', 1 + 1), where => 'x, y', ids => ARRAY())")
	require.Equal(t, []string{"prod", "system", "rewrite"}, call.Procedure)
	var described []string
	for _, argument := range call.Arguments {
		described = append(described, argument.Name+"|"+argument.Constructor+"|"+ast.String(ast.Exprs(argument.Values)))
	}
	require.Equal(t, []string{"||'db.t'", "options|map|'a', 1 + 1", "where||'x, y'", "ids|array|"}, described)
}

func TestAccountsInEachSpelling(t *testing.T) {
	drop := parse[*DropAccounts](t, "DROP USER a, b@localhost, 'c'@'10.%', `d`@`::1`, e@127.0.0.1, root@localhost, CURRENT_USER()")
	require.Equal(t, "`a`@`%`,`b`@`localhost`,`c`@`10.%`,`d`@`::1`,`e`@`127.0.0.1`,`root`@`%`,``@``", accounts.JoinNames(drop.Names))
}

func TestHintsSetVariables(t *testing.T) {
	query := parse[*Query](t, "WITH c AS (SELECT /* SET_VAR(a = 1) */ 1) SELECT /*+ NO_ICP(t) max_execution_time(250) SET_VAR(Time_Zone = '+01:00') */ 1")
	require.Equal(t, map[string]any{"max_execution_time": int64(250), "time_zone": "+01:00"}, query.Settings)
}

func TestSecretsStayHidden(t *testing.T) {
	for _, text := range []string{
		"CREATE USER u IDENTIFIED BY 'hunter2' nonsense",
		"CREATE USER u IDENTIFIED BY hunter2",
		"CREATE USER u@ , IDENTIFIED /* */ WITH x BY 'hunter2",
		"SET /* */ PASSWORD FOR u = hunter2",
		"PREPARE FROM 'ALTER USER u IDENTIFIED BY \"hunter2\"'",
		"ALTER TABLE t SET TBLPROPERTIES (, 's3.secret-access-key' = 'hunter2')",
		"SELECT , FROM read_parquet('s3://me:hunter2@bucket/key')",
	} {
		require.NotContains(t, WithoutSecrets(text), "hunter2")
		_, err := Parse(text, Mode{}, nil)
		require.Error(t, err, text)
		require.NotContains(t, err.Error(), "hunter2")
	}
	require.Equal(t, "SELECT password, token FROM users", WithoutSecrets("SELECT password, token FROM users"))
}

func TestSplitRespectsQuotesAndComments(t *testing.T) {
	first, rest := Split("; SELECT ';' /* ; */ -- ;\n; SELECT 2;; # end", Mode{})
	require.Equal(t, " SELECT ';' /* ; */ -- ;\n", first)
	second, rest := Split(rest, Mode{})
	require.Equal(t, []string{" SELECT 2", ""}, []string{second, rest})
}

func TestParametersStayValues(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.RuneFrom([]rune("'\"`\\%_?;#-/* \n\x00\x1aaé"))).Draw(t, "text")
		parsed, err := Parse("SELECT 1 FROM t WHERE ?", Mode{NoBackslashEscapes: rapid.Bool().Draw(t, "plain")}, []types.Value{types.StringValue(text)})
		require.NoError(t, err)
		require.Equal(t, text, string(parsed.(*Query).Select.(*ast.Select).Where.Expr.(*ast.SQLVal).Val))
	})
}

func TestPrintedTableParsesBack(t *testing.T) {
	created := parse[*CreateTable](t, "CREATE TABLE t (`a``b` BIGINT NOT NULL COMMENT 'it''s', m map<string, array<struct<x: int NOT NULL>>>, u uuid, ts timestamp)"+
		" COMMENT 'c' PARTITIONED BY (days(ts), bucket(u, 16) AS shard) SORTED BY (ts DESC NULLS FIRST) TBLPROPERTIES (a.b = 1)")
	require.Equal(t, created.Definition, parse[*CreateTable](t, PrintCreateTable("t", "Iceberg", created.Definition)).Definition)
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"WITH c AS (SELECT a, GROUPING(a) FROM d.t$files FOR VERSION AS OF 'x' GROUP BY a WITH ROLLUP) SELECT /*+ MAX_EXECUTION_TIME(1) */ {fn f(0b1)}, N'x' INTO @v FROM c",
		"CREATE OR REPLACE TABLE t (a DECIMAL(5,2) DEFAULT -1, s struct<b: array<int>>, PRIMARY KEY (a)) PARTITIONED BY (bucket(4, a)) AS SELECT 1",
		"ALTER TABLE t ADD COLUMNS (a INT FIRST), ALTER b SET DEFAULT 'x', CREATE BRANCH b RETAIN 2 DAYS WITH SNAPSHOT RETENTION 3 SNAPSHOTS",
		"MERGE INTO t USING (SELECT 1) s ON a = b WHEN MATCHED AND CASE WHEN a THEN b END THEN UPDATE SET a = 1 WHEN NOT MATCHED THEN INSERT *",
		"INSERT OVERWRITE t PARTITION (a = 1) (b) VALUES (DEFAULT), (x'00')",
		"CALL system.p(a => map('k', 1), TIMESTAMP '2024-01-01')",
		"CREATE DEFINER = 'a'@'%' VIEW v (a) AS SELECT \"x\" || `y`",
		"GRANT SELECT, CREATE VIEW ON d.* TO a@localhost WITH GRANT OPTION",
		"ALTER USER a IDENTIFIED WITH p BY 'x' DEFAULT ROLE r ACCOUNT LOCK",
		"EXPLAIN ANALYZE SELECT a = ANY (SELECT 1) ORDER BY 1 NULLS LAST; DESC t a",
	} {
		f.Add(seed, false)
	}
	f.Fuzz(func(t *testing.T, text string, otherMode bool) {
		mode := Mode{AnsiQuotes: otherMode, PipesAsConcat: otherMode, NoBackslashEscapes: otherMode}
		first, rest := Split(text, mode)
		require.LessOrEqual(t, len(first)+len(rest), len(text))
		if _, err := Parse(first, mode, Placeholders(first, mode)); err != nil {
			require.NotEqual(t, sqlerr.Unknown, sqlerr.CodeOf(err), "%v", err)
		}
	})
}

func TestWordsThatOnlyVitessReservesAreNames(t *testing.T) {
	require.True(t, slices.IsSorted(reservedWords))
	for _, word := range strings.Fields(`account comment count status format value time timestamp date end offset full sum position trim system`) {
		for _, form := range []string{"SELECT _ FROM t", "SELECT a _ FROM t", "SELECT 1 AS _ FROM _ WHERE _._ > 1 ORDER BY _", "INSERT INTO t (_) VALUES (1)", "UPDATE _ SET _ = _ + 1", "WITH _ (_) AS (SELECT 1) SELECT max(_) FROM t _"} {
			_, err := Parse(strings.ReplaceAll(form, "_", word), Mode{}, nil)
			require.NoError(t, err, "%s in %s", word, form)
		}
	}
}
