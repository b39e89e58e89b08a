package main

import (
	"bufio"
	"context"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/require"

	"lakesql/server"
)

// runSQL runs lakesql sql on a warehouse, and returns what it prints to standard output and then to standard error.
func runSQL(t *testing.T, warehouse, script string, flags ...string) (string, error) {
	var out, notes strings.Builder
	root := newRootCommand()
	root.SetArgs(append([]string{"sql", "--warehouse", warehouse}, flags...))
	root.SetIn(strings.NewReader(script))
	root.SetOut(&out)
	root.SetErr(&notes)
	err := root.ExecuteContext(t.Context())
	return out.String() + notes.String(), err
}

// startServing runs serve or demo until stop, and returns its address and what it printed before that.
func startServing(t *testing.T, arguments ...string) (address, printed string, stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	in, out := io.Pipe()
	root, ended := newRootCommand(), make(chan error, 1)
	root.SetArgs(append(arguments, "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--log-level", "warn"))
	root.SetOut(out)
	go func() {
		err := root.ExecuteContext(ctx)
		out.CloseWithError(err)
		ended <- err
	}()
	for lines := bufio.NewReader(in); ; {
		line, err := lines.ReadString('\n')
		require.NoError(t, err, printed)
		if address, isUp := strings.CutPrefix(line, "listening on "); isUp {
			return strings.TrimSpace(address), printed, func() {
				cancel()
				require.NoError(t, <-ended)
			}
		}
		printed += line
	}
}

func TestFormats(t *testing.T) {
	for format, expected := range map[string]string{
		"table": "+------+-------+------+---+------+--------+\n| n    | s     | z    | e | b    | j      |\n+------+-------+------+---+------+--------+\n" +
			"| 1.50 | 語,\"\\ | NULL |   | 0xff | [1, 2] |\n+------+-------+------+---+------+--------+\n",
		"csv":  "n,s,z,e,b,j\n1.50,\"語,\"\"\\\",,\"\",0xff,\"[1, 2]\"\n",
		"tsv":  "n\ts\tz\te\tb\tj\n1.50\t語,\"\\\\\t\\N\t\t0xff\t[1, 2]\n",
		"json": `{"n":1.50,"s":"語,\"\\","z":null,"e":"","b":"/w==","j":[1, 2]}` + "\n",
	} {
		printed, err := runSQL(t, t.TempDir(), `SELECT 1.50 AS n, '語,"\\' AS s, NULL AS z, '' AS e, x'ff' AS b, JSON_ARRAY(1, 2) AS j`, "--format", format)
		require.NoError(t, err)
		require.Equal(t, expected, printed)
	}
}

func TestScriptStopsAtItsFirstError(t *testing.T) {
	warehouse := t.TempDir()
	printed, err := runSQL(t, warehouse, "CREATE DATABASE d; CREATE TABLE d.t (n INT UNIQUE);\nINSERT INTO d.t VALUES (1);\n-- next\nSELECT m FROM d.t; DROP TABLE d.t")
	require.ErrorContains(t, err, "ERROR 1054 (42S22) at line 4")
	require.Contains(t, printed, "1 row affected\nWarning 1618: UNIQUE (n) is not enforced")

	_, err = runSQL(t, warehouse, "BEGIN; DELETE FROM t", "-D", "d")
	require.ErrorContains(t, err, "rolled back")
	printed, err = runSQL(t, warehouse, "", "--format", "csv", "-e", "SELECT n FROM d.t")
	require.NoError(t, err)
	require.Equal(t, "n\n1\n", printed)
}

func TestFlagsBeatVariablesWhichBeatTheConfigFile(t *testing.T) {
	config := filepath.Join(t.TempDir(), "lakesql.yaml")
	printsAs := func(expected string, flags ...string) {
		printed, err := runSQL(t, t.TempDir(), "SELECT 1 AS a, 2 AS b", append(flags, "--config", config)...)
		require.NoError(t, err)
		require.Equal(t, expected, printed)
	}
	require.NoError(t, os.WriteFile(config, []byte("format: csv\nlisten: 127.0.0.1:0\n"), 0o600))
	printsAs("a,b\n1,2\n")
	t.Setenv("LAKESQL_FORMAT", "tsv")
	printsAs("a\tb\n1\t2\n")
	printsAs("{\"a\":1,\"b\":2}\n", "--format", "json")

	require.NoError(t, os.WriteFile(config, []byte("format: csv\nmemory: 1GiB\n"), 0o600))
	_, err := runSQL(t, t.TempDir(), "SELECT 1", "--config", config)
	require.ErrorContains(t, err, `line 2: unknown key "memory"`)
}

func TestDemoShowsEachQueryAndReusesItsSample(t *testing.T) {
	warehouse := t.TempDir()
	_, printed, stop := startServing(t, "demo", "--warehouse", warehouse, "--orders", "5000", "--autopilot", "off")
	stop()
	require.True(t, strings.HasPrefix(printed, "Wrote 5000 orders"), printed)
	require.Equal(t, 3*len(demoQueries), strings.Count(printed, "-+\n"), "each query draws a table with rows:\n%s", printed)

	_, printed, stop = startServing(t, "demo", "--warehouse", warehouse)
	stop()
	require.Regexp(t, `(?s)^The sample is already.* \d\d+ \| +60000 \|.*healed in.*compaction \| succeeded.* \d \| +60000 \|`, printed)
}

func TestConsoleGivesWayOnlyOnItsDefaultPort(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { require.NoError(t, taken.Close()) }()
	engine, err := server.Open(t.Context(), server.Config{})
	require.NoError(t, err)
	defer func() { require.NoError(t, engine.Close()) }()

	cmd := &cobra.Command{}
	s := addServerFlags(cmd, &server.Config{})
	s.httpAddress = taken.Addr().String()
	require.NoError(t, s.listenHTTP(cmd, engine))
	require.NotEqual(t, "http://"+s.httpAddress, s.consoleURL())
	require.NoError(t, cmd.Flags().Set("http", s.httpAddress))
	require.ErrorContains(t, s.listenHTTP(cmd, engine), "address already in use (--http")
}
