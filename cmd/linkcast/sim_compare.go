package main

import (
	"cmp"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"linkcast/internal/output"
	"linkcast/sim/approx"
	"linkcast/sim/compare"
)

func newSimCompareCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "compare",
		Short: "Measure learned clusters, and two controls, against the full simulation",
		Long: "Trains a model for each number of clusters, and prints its errors and speed-up beside those of a\n" +
			"fixed-latency stand-in and of simulating only the kept flows. The defaults take about six minutes.",
		Example: "  linkcast sim compare --plot cdfs.svg\n  linkcast sim compare --clusters 32 --size macro,1x16,1x32 --views 4",
		Args:    cobra.NoArgs,
	}
	flags, plan := cmd.Flags(), compare.Plan{Doing: func(step string) { cmd.PrintErrln(step) }}
	flags.SortFlags = false
	clusters := flags.IntSlice("clusters", []int{8, 32, 128}, "numbers of clusters")
	sizes := flags.StringSlice("size", []string{approx.DefaultTraining().Size.String()}, "sizes of model, as for 'sim train'")
	flags.DurationVar(&plan.Duration, "duration", 400*time.Millisecond, "simulated time over which flows start")
	flags.IntVar(&plan.Seeds, "seeds", 3, "full runs, with different ECMP hashes")
	flags.IntVar(&plan.Views, "views", 12, "runs of each approximation, each with another cluster in focus")
	load, network, training := loadFlag(cmd), networkFlags(cmd), trainingFlags(cmd)
	plot, format := plotFlag(cmd), formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		plan.Load, plan.Training, plan.Sizes = *load, *training, make([]approx.Size, len(*sizes))
		for i, text := range *sizes {
			if err := plan.Sizes[i].Set(text); err != nil {
				return usageError{fmt.Errorf("--size %s: %w", text, err)}
			}
		}
		var plans []compare.Plan
		for _, count := range *clusters {
			plan.Network, err = network(count)
			if err := cmp.Or(err, asWrongUsage(plan.Validate())); err != nil {
				return err
			}
			plans = append(plans, plan)
		}
		comparisons := make([]*compare.Comparison, len(plans))
		for i, plan := range plans {
			if comparisons[i], err = compare.Run(cmd.Context(), plan); err != nil {
				return err
			}
		}
		if err := output.Print(cmd.OutOrStdout(), *format, comparisons, compare.Tables(comparisons)...); err != nil {
			return err
		}
		return plot(compare.CDFs(comparisons)...)
	}
	return cmd
}
