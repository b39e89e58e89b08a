package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/require"

	"lakesql/server"
)

func TestAutopilotSettings(t *testing.T) {
	file := filepath.Join(t.TempDir(), "lakesql.yaml")
	read := func(flags ...string) server.Autopilot {
		cmd := &cobra.Command{}
		new(cobra.Command).AddCommand(cmd)
		s := addEngineFlags(cmd)
		addAutopilotFlags(cmd.Flags(), &s.config.Autopilot)
		require.NoError(t, cmd.ParseFlags(append(flags, "--warehouse", t.TempDir())))
		require.NoError(t, s.complete(cmd))
		return s.config.Autopilot
	}
	require.Equal(t, server.Autopilot{Enabled: true}, read())

	text := "autopilot: off\nautopilot-default: {expiry: true, window: '1:00-2:00, 5:00-6:00'}\nautopilot-databases:\n  web*: {hot-queries: 5}\n"
	require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
	require.Equal(t, server.Autopilot{
		Defaults: map[string]string{"expiry": "true", "window": "1:00-2:00, 5:00-6:00"}, Databases: map[string]map[string]string{"web*": {"hot-queries": "5"}},
	}, read("--config", file))

	t.Setenv("LAKESQL_AUTOPILOT_DEFAULT", "mode=recommend\norphans=true")
	require.Equal(t, server.Autopilot{Defaults: map[string]string{"mode": "recommend", "orphans": "true"}}, read("--autopilot", "off"))

	root := newRootCommand()
	root.SetArgs([]string{"serve", "--warehouse", t.TempDir(), "--autopilot-default", "mode=sometimes"})
	require.ErrorContains(t, root.ExecuteContext(t.Context()), `the server's defaults: autopilot.mode is "sometimes"`)
}
