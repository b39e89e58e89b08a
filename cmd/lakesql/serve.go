package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"syscall"
	"time"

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
	serving := addServerFlags(cmd, &settings.config)
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		engine, err := settings.open(cmd)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, engine.Close()) }()
		listener, err := engine.Listen(serving.address)
		if errors.Is(err, syscall.EADDRINUSE) {
			return fmt.Errorf("%w (--listen sets the address)", err)
		} else if err != nil {
			return err
		}
		return serving.stayUp(cmd, listener, "")
	}
	return cmd
}

// serving holds the flags of the commands that serve clients.
type serving struct {
	config       *server.Config
	address      string
	drainTimeout time.Duration
}

func addServerFlags(cmd *cobra.Command, config *server.Config) *serving {
	s, flags := &serving{config: config}, cmd.Flags()
	flags.StringVar(&s.address, "listen", defaultListen, "`address` for MySQL clients; port 0 picks a free one, and beyond loopback root needs a password")
	flags.StringVar(&config.RootPassword, "root-password", "", "sets root's `password`; prefer LAKESQL_ROOT_PASSWORD, which other users can't see")
	flags.StringVar(&config.TLSCertificate, "tls-cert", "", "PEM `file` of the TLS certificate (default: a self-signed one in the state folder)")
	flags.StringVar(&config.TLSKey, "tls-key", "", "PEM `file` of its key")
	flags.BoolVar(&config.RequireTLS, "require-tls", false, "refuse clients without TLS")
	flags.IntVar(&config.MaxConnections, "max-connections", 1000, "most clients at once")
	flags.DurationVar(&s.drainTimeout, "drain-timeout", 30*time.Second, "how long running statements may take after SIGTERM or Ctrl-C")
	addAutopilotFlags(flags, &config.Autopilot)
	return s
}

// stayUp says how to connect, waits for a signal, and drains.
func (s *serving) stayUp(cmd *cobra.Command, listener *server.Listener, database string) error {
	address := listener.Addr().(*net.TCPAddr)
	host := address.IP.String()
	if address.IP.IsUnspecified() {
		host = "127.0.0.1"
	}
	connect := fmt.Sprintf("mysql -h %s -P %d -u root", host, address.Port)
	if s.config.RootPassword != "" || !address.IP.IsLoopback() {
		connect += " -p"
	}
	if _, err := fmt.Fprintf(cmd.OutOrStdout(), "listening on %s\nconnect with: %s\n", address, strings.TrimSpace(connect+" "+database)); err != nil {
		return err
	}
	<-cmd.Context().Done()
	slog.Info("stopping once the running statements have ended; a second signal stops at once", "timeout", s.drainTimeout)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(cmd.Context()), s.drainTimeout)
	defer cancel()
	listener.Shutdown(ctx)
	return nil
}
