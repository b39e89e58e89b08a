package server_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"lakesql/server"
)

// A program embeds the engine, makes an Iceberg table, and reads a query's result as Arrow batches.
func Example() {
	ctx := context.Background()
	warehouse, err := os.MkdirTemp("", "warehouse")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(warehouse) }()

	engine, err := server.Open(ctx, server.Config{Warehouse: warehouse})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = engine.Close() }()
	session := engine.NewSession()
	defer session.Close()

	if _, err := session.Exec(ctx, `
		CREATE DATABASE shop;
		CREATE TABLE shop.sales (fruit TEXT, kilos INT);
		INSERT INTO shop.sales VALUES ('pear', 3), ('fig', 1), ('pear', 4), ('plum', 9)`); err != nil {
		log.Fatal(err)
	}
	result, err := session.Query(ctx, "SELECT fruit, count(*) AS sales FROM shop.sales WHERE kilos < ? GROUP BY fruit ORDER BY fruit", 5)
	if err != nil {
		log.Fatal(err)
	}
	defer result.Close()
	for result.Next() {
		batch := result.RecordBatch()
		fmt.Println(batch.ColumnName(0), batch.Column(0))
		fmt.Println(batch.ColumnName(1), batch.Column(1))
		batch.Release()
	}
	if err := result.Err(); err != nil {
		log.Fatal(err)
	}
	// Output:
	// fruit ["fig" "pear"]
	// sales [1 2]
}

// The same engine can serve MySQL clients.
func ExampleEngine_Listen() {
	engine, err := server.Open(context.Background(), server.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = engine.Close() }()
	listener, err := engine.Listen("127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(listener.Addr().Network())
	// Output: tcp
}
