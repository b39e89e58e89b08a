package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"lakesql/internal/ingest"
	"lakesql/server"
)

func newImportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import FILE... --table DATABASE.TABLE",
		Short: "Load CSV, TSV, JSON Lines or Parquet files into a table, new or existing",
		Example: "  lakesql import orders.csv --table shop.orders\n" +
			"  gunzip -c events.jsonl.gz | lakesql import - --table web.events",
		Args: cobra.MinimumNArgs(1),
	}
	table := cmd.Flags().String("table", "", "the `table` to load, as database.table; both are made if they are missing")
	options := addImportFlags(cmd.Flags())
	settings := addEngineFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, files []string) (err error) {
		engine, err := settings.open(cmd)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, engine.Close()) }()
		if *table == "" {
			return errors.New("name the table to load with --table database.table")
		} else if err := checkImportOptions(options); err != nil {
			return err
		}
		return runImport(cmd, engine, files, *table, *options)
	}
	return cmd
}

func addImportFlags(flags *pflag.FlagSet) *ingest.Options {
	o := &ingest.Options{}
	layout := &o.Delimited
	flags.StringVar(&o.Format, "input-format", "", "csv or json (default: detected)")
	flags.StringVar(&o.Encoding, "encoding", "", "`name` of the text's encoding, such as windows-1250 (default: detected)")
	flags.Func("delimiter", "the `character` between cells, or tab (default: detected)", setCharacter(&layout.Delimiter))
	flags.Func("quote", "the `character` around cells, or none (default: detected)", func(text string) error {
		if layout.NoQuote = text == "none"; layout.NoQuote {
			return nil
		}
		return setCharacter(&layout.Quote)(text)
	})
	flags.Func("escape", "the `character` that escapes a quote (default: the quote, doubled)", setCharacter(&layout.Escape))
	flags.BoolVar(&layout.Header, "header", false, "the first row names the columns, even if it looks like data")
	flags.BoolVar(&layout.NoHeader, "no-header", false, "the first row is data")
	flags.IntVar(&layout.HeaderRows, "header-rows", 0, "the `number` of rows in the header, of which the first names the columns")
	flags.Func("skip-lines", "the `number` of lines above the table (default: detected)", setCount(&layout.SkipLines))
	flags.Func("skip-footer", "the `number` of rows below the table (default: detected)", setCount(&layout.SkipFooter))
	flags.BoolVar(&layout.PadRows, "pad-rows", false, "cells that a short row lacks are NULL")
	flags.StringVar(&o.Cells.DecimalSeparator, "decimal-separator", "", "a point or a comma (default: detected)")
	flags.StringVar(&o.Cells.DateOrder, "date-order", "", "dmy, mdy or ymd (default: detected)")
	flags.IntVar(&o.Cells.FirstYear, "first-year", 0, "the first `year` that two digits can mean, such as 1950")
	flags.StringArrayVar(&o.Cells.Nulls, "null", nil, "`text` that means NULL, in place of the usual spellings; repeatable")
	flags.StringArrayVar(&o.Text, "text", nil, "a `column` of a new table to keep as text; repeatable")
	flags.BoolVar(&o.AllText, "all-text", false, "keep every column of a new table as text")
	return o
}

func setCharacter(target *byte) func(string) error {
	return func(text string) error {
		if text == "tab" || text == `\t` {
			text = "\t"
		}
		if len(text) != 1 || text[0] >= 0x80 || strings.Contains("\x00\r\n", text) {
			return errors.New("expected one ASCII character")
		}
		*target = text[0]
		return nil
	}
}

func setCount(target **int) func(string) error {
	return func(text string) error {
		count, err := strconv.Atoi(text)
		if err != nil || count < 0 {
			return errors.New("expected a whole number from 0 up")
		}
		*target = &count
		return nil
	}
}

func checkImportOptions(o *ingest.Options) error {
	switch layout := o.Delimited; {
	case !slices.Contains([]string{"", "csv", "json"}, o.Format):
		return fmt.Errorf("--input-format is csv (with any delimiter) or json, not %q; Parquet is always recognized", o.Format)
	case !slices.Contains([]string{"", ".", ","}, o.Cells.DecimalSeparator):
		return fmt.Errorf("--decimal-separator is a point or a comma, not %q", o.Cells.DecimalSeparator)
	case !slices.Contains([]string{"", "dmy", "mdy", "ymd"}, o.Cells.DateOrder):
		return fmt.Errorf("--date-order is dmy, mdy or ymd, not %q", o.Cells.DateOrder)
	case o.Cells.FirstYear != 0 && (o.Cells.FirstYear < 1000 || o.Cells.FirstYear > 9900):
		return errors.New("--first-year is a year of four digits, such as 1950")
	case layout.HeaderRows < 0:
		return errors.New("--header-rows can't be negative")
	case layout.NoHeader && (layout.Header || layout.HeaderRows > 0):
		return errors.New("--no-header can't go with --header or --header-rows")
	case layout.Delimiter != 0 && (layout.Delimiter == layout.Quote || layout.Delimiter == layout.Escape):
		return errors.New("--delimiter must differ from --quote and --escape")
	}
	return nil
}

func runImport(cmd *cobra.Command, engine *server.Engine, files []string, table string, options ingest.Options) error {
	ctx, session := cmd.Context(), engine.NewSession()
	defer session.Close()
	existing, err := session.TableColumns(ctx, table)
	if err != nil {
		return err
	}
	parquet, err := newParquetOpener(engine.Config())
	if err != nil {
		return err
	}
	defer parquet.close()
	bar := newProgressBar(cmd.ErrOrStderr())
	defer bar.erase()
	options.Stdin, options.OpenParquet, options.Progress = cmd.InOrStdin(), parquet.open, bar.update
	options.Note = func(message string) {
		bar.erase()
		fmt.Fprintln(cmd.ErrOrStderr(), "note:", message)
	}
	rows, err := ingest.Open(ctx, files, existing, options)
	if err != nil {
		return err
	}
	defer rows.Close()
	count, err := session.Import(ctx, table, rows.Columns(), rows.Next)
	if err != nil {
		return err
	}
	bar.erase()
	out := cmd.OutOrStdout()
	if existing == nil {
		fmt.Fprintf(out, "Created %s with these columns:\n", table)
		for _, column := range rows.Columns() {
			fmt.Fprintf(out, "  %s %s\n", column.Name, column.Type)
		}
	}
	_, err = fmt.Fprintf(out, "Imported %d %s into %s\n", count, plural(count, "row"), table)
	return err
}
