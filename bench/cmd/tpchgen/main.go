// Command tpchgen generates TPC-H data, queries and answers unless they exist, and prints their folder.
package main

import (
	"flag"
	"fmt"
	"log"

	"lakesql/bench/internal/tpch"
)

func main() {
	root := flag.String("data", ".", "folder that holds generated data sets")
	scale := flag.Float64("scale", 1, "TPC-H scale factor")
	flag.Parse()
	dataset, err := tpch.Ensure(*root, *scale)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(dataset)
}
