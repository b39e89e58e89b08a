package main

import (
	"errors"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"lakesql/internal/memory"
	"lakesql/storage"
)

func newProbeCommand() *cobra.Command {
	options := storage.Options{Tuning: storage.Tuning{Disabled: []string{"hedging"}}}
	limit := byteSize(8 << 30)
	cmd := &cobra.Command{
		Use:     "probe URL",
		Short:   "Measure an object store, and suggest settings for it",
		Long:    "Measure an object store by reading the largest objects at URL, and suggest settings for it. Nothing is written.",
		Example: "  lakesql probe s3://bucket/warehouse/sales/",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := applyEnvironment(cmd.Flags()); err != nil {
				return err
			}
			store, err := storage.New(options)
			if err != nil {
				return err
			}
			var usage storage.Usage
			report, err := store.Probe(storage.WithUsage(cmd.Context(), &usage), args[0], int64(limit))
			if err == nil {
				err = printProbe(cmd.OutOrStdout(), report, &usage)
			}
			return errors.Join(err, store.Close())
		},
	}
	cmd.Flags().StringVar(&options.IO, "io", "auto", "how the store is read: auto, uring or portable")
	cmd.Flags().Var(&limit, "max-download", "bytes that measuring the throughput may download")
	cmd.Flags().Lookup("max-download").DefValue = "8GiB"
	return cmd
}

func printProbe(out io.Writer, report storage.ProbeReport, usage *storage.Usage) error {
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "Latency by request size\nsize\tmedian\tslowest\t")
	for _, l := range report.Latencies {
		fmt.Fprintf(table, "%s\t%.1f ms\t%.1f ms\t\n", memory.FormatBytes(l.SizeBytes), l.Median.Seconds()*1000, l.Slowest.Seconds()*1000)
	}
	fmt.Fprintf(table, "\nThroughput by concurrency, in requests of %s\nrequests\tMiB/s\tGbit/s\t\n", memory.FormatBytes(report.RequestBytes))
	for _, t := range report.Throughputs {
		fmt.Fprintf(table, "%d\t%.1f\t%.2f\t\n", t.Requests, t.BytesPerSecond/(1<<20), t.BytesPerSecond*8/1e9)
	}
	if report.Filled {
		fmt.Fprintln(table, "\nThe cheapest settings that fill the link:")
	} else {
		fmt.Fprintln(table, "\nThroughput may still rise: try larger objects, or a higher --max-download. The cheapest settings for the best seen:")
	}
	var tebibyte storage.Usage
	tebibyte.Gets.Store(1 << 40 / report.RequestBytes)
	fmt.Fprintf(table, "  --min-request-size %dKiB --max-requests %d\nAt S3's list price, those requests cost $%.3f for each TiB.\n",
		max(report.RequestBytes>>10, 1), report.Requests, tebibyte.Cost())
	fmt.Fprintf(table, "The probe made %d requests, and read %s.\n", usage.Requests(), memory.FormatBytes(usage.BytesRead.Load()))
	return table.Flush()
}
