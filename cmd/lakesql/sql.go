package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"lakesql/server"
)

func newSQLCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sql [FILE]",
		Short: "Run SQL from -e, a file or standard input, without a server",
		Example: `  lakesql sql -e "SELECT count(*) FROM read_parquet('data/*.parquet')"` + "\n" +
			"  lakesql sql --format csv report.sql > report.csv",
		Args: cobra.MaximumNArgs(1),
	}
	settings := addEngineFlags(cmd)
	execute := cmd.Flags().StringP("execute", "e", "", "the `SQL` to run")
	format := cmd.Flags().String("format", "table", "how results print: table, csv, tsv or json")
	database := cmd.Flags().StringP("database", "D", "", "the current `database`")
	cmd.RunE = func(cmd *cobra.Command, files []string) (err error) {
		engine, err := settings.open(cmd)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, engine.Close()) }()
		shell := shell{session: engine.NewSession(), print: formats[*format], out: bufio.NewWriterSize(cmd.OutOrStdout(), 64<<10), notes: cmd.ErrOrStderr()}
		defer shell.session.Close()
		if shell.print == nil {
			return fmt.Errorf("--format is table, csv, tsv or json, not %q", *format)
		}
		if *database != "" {
			if err := shell.session.Use(cmd.Context(), *database); err != nil {
				return err
			}
		}
		shell.reportsChanges = *format == "table"
		return shell.runInput(cmd, *execute, files)
	}
	return cmd
}

// shell runs statements and prints what they give.
type shell struct {
	session        *server.Session
	print          format
	out            *bufio.Writer
	notes          io.Writer
	reportsChanges bool
}

func (s *shell) runInput(cmd *cobra.Command, script string, files []string) error {
	var read func() ([]byte, error)
	switch given := cmd.Flags().Changed("execute"); {
	case given && len(files) > 0:
		return errors.New("give either -e or a file, not both")
	case given:
		read = func() ([]byte, error) { return []byte(script), nil }
	case len(files) > 0 && files[0] != "-":
		read = func() ([]byte, error) { return os.ReadFile(files[0]) }
	case cmd.InOrStdin() == io.Reader(os.Stdin) && term.IsTerminal(int(os.Stdin.Fd())):
		return errors.New("give SQL with -e, in a file or through a pipe; for a prompt, run lakesql serve and connect with mysql")
	default:
		read = func() ([]byte, error) { return io.ReadAll(cmd.InOrStdin()) }
	}
	text, err := read()
	if err != nil {
		return err
	}
	if err := s.runScript(cmd.Context(), strings.TrimPrefix(string(text), "\ufeff")); err != nil {
		return err
	}
	if s.session.HasUncommittedWrites() {
		return errors.New("the script ended without COMMIT, so its last transaction was rolled back")
	}
	return nil
}

// runScript stops at the first statement that fails.
func (s *shell) runScript(ctx context.Context, script string) error {
	for line, statement := range s.session.Statements(script) {
		err := errors.Join(s.run(ctx, statement), s.out.Flush())
		if failure, ok := errors.AsType[*server.Error](err); ok {
			return fmt.Errorf("ERROR %d (%s) at line %d: %w", failure.Code, failure.State, line, err)
		} else if err != nil {
			return err
		}
		for _, warning := range s.session.Warnings() {
			if _, err := fmt.Fprintf(s.notes, "Warning %d: %s\n", warning.Code, warning.Message); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *shell) run(ctx context.Context, statement string) error {
	bar := newProgressBar(s.notes)
	s.session.OnProgress(func(progress server.Progress) { bar.update(progress.Stage, progress.Done, progress.Total) })
	result, err := s.session.Query(ctx, statement)
	bar.erase()
	if err != nil {
		return err
	}
	defer result.Close()
	if len(result.Columns()) > 0 {
		return errors.Join(s.print(s.out, result), result.Err())
	}
	if rows := result.RowsAffected(); s.reportsChanges && rows > 0 {
		_, err = fmt.Fprintf(s.out, "%d %s affected\n", rows, plural(rows, "row"))
	}
	return err
}

func plural(count int64, noun string) string {
	if count == 1 {
		return noun
	}
	return noun + "s"
}
