package main

import (
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/spf13/cobra"

	"lakesql/server"
)

const defaultListen = "127.0.0.1:3306"

func newServeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "serve",
		Short:   "Serve MySQL clients",
		Example: "  lakesql serve --warehouse s3://bucket/warehouse --allow-path ~/data\n  mysql -h 127.0.0.1 -u root",
		Args:    cobra.NoArgs,
	}
	settings := addEngineFlags(cmd)
	address := addListenFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		engine, err := settings.open(cmd)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, engine.Close()) }()
		listener, err := engine.Listen(*address)
		if err != nil {
			return fmt.Errorf("%w (--listen sets the address)", err)
		}
		return stayUp(cmd, listener, "")
	}
	return cmd
}

func addListenFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("listen", defaultListen, "loopback `address` for MySQL clients; port 0 picks a free one")
}

// stayUp says how to connect, and waits for a signal.
func stayUp(cmd *cobra.Command, listener *server.Listener, database string) error {
	host, port, err := net.SplitHostPort(listener.Addr().String())
	if err != nil {
		return err
	}
	connect := fmt.Sprintf("mysql -h %s -P %s -u root", host, port)
	if database != "" {
		connect += " " + database
	}
	if _, err := io.WriteString(cmd.OutOrStdout(), "listening on "+listener.Addr().String()+"\nconnect with: "+connect+"\n"); err != nil {
		return err
	}
	<-cmd.Context().Done()
	return nil
}
