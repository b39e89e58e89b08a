package server_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"lakesql/server"
)

func TestTheAutopilotShowsAndObeysByPrivilege(t *testing.T) {
	warehouse := t.TempDir()
	s := serve(t, server.Config{Warehouse: warehouse, AllowPaths: []string{warehouse}, Autopilot: server.Autopilot{Enabled: true}})
	root := s.root("CREATE DATABASE d", "CREATE USER reader IDENTIFIED BY 'x', keeper IDENTIFIED BY 'x'", "CALL autopilot_pause()")
	for _, table := range []string{"d.open", "d.secret"} {
		root.run("CREATE TABLE " + table + " (id INT)")
		for id := range 5 {
			root.run(fmt.Sprintf("INSERT INTO %s VALUES (%d)", table, id))
		}
		root.run("SELECT * FROM "+table+" WHERE id = 1", "CALL autopilot_run('"+table+"', wait => FALSE)")
	}
	root.run("GRANT SELECT, ALTER ON d.open TO reader", "GRANT INSERT ON d.secret TO reader", "GRANT ALL ON d.open TO keeper")
	reader, keeper := s.connect("reader:x", ""), s.connect("keeper:x", "")
	for _, table := range []string{"tasks", "table_health", "column_usage"} {
		query := "SELECT table_name FROM system." + table + " ORDER BY 1"
		require.Equal(t, []string{"open", "secret"}, root.query(query))
		require.Equal(t, []string{"open"}, reader.query(query))
	}

	reader.refuses(1142, "CALL autopilot_run('d.open')", "CALL autopilot_pause('d.open')", "CALL autopilot_resume('d.open')", "CALL autopilot_cancel(1)",
		"ALTER TABLE d.open SET TBLPROPERTIES ('autopilot.expiry' = 'true')", "ALTER TABLE d.open SET TBLPROPERTIES ('lifecycle.expire-after' = '1d')")
	keeper.refuses(1227, "CALL autopilot_pause()", "CALL autopilot_resume()")
	keeper.refuses(1210, "CALL autopilot_cancel(2)", "CALL autopilot_cancel(3)")
	keeper.run("CALL autopilot_pause('d.open')", "CALL autopilot_resume('d.open')", "CALL autopilot_run('d.open')")

	for _, file := range []string{"autopilot.db", "autopilot.db-wal"} {
		require.FileExists(t, filepath.Join(warehouse, file))
		root.refuses(1290, "SELECT * FROM read_parquet('"+filepath.Join(warehouse, file)+"')")
	}
}
