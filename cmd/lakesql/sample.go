package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"lakesql/internal/types"
	"lakesql/internal/vector"
	"lakesql/server"
)

const (
	sampleDatabase  = "shop"
	sampleCustomers = 50_000
	sampleProducts  = 600
)

const sampleTables = `
CREATE TABLE IF NOT EXISTS customers (id INT NOT NULL, name TEXT, country TEXT, joined_on DATE);
CREATE TABLE IF NOT EXISTS products (id INT NOT NULL, name TEXT, category TEXT, price DECIMAL(8,2));
CREATE TABLE IF NOT EXISTS orders (
    id BIGINT NOT NULL, ordered_on DATE, customer_id INT, product_id INT, quantity INT, amount DECIMAL(12,2), status TEXT
) PARTITIONED BY (month(ordered_on))`

const sampleHistory = `
ALTER TABLE orders CREATE OR REPLACE TAG loaded;
DELETE FROM orders WHERE status = 'cancelled'`

var (
	givenNames  = []string{"Ada", "Bo", "Chidi", "Dalia", "Emil", "Fatima", "Goran", "Hana", "Iván", "Jun", "Kofi", "Léa"}
	familyNames = []string{"Abara", "Berg", "Costa", "Dubois", "Eze", "Fischer", "García", "Ito", "Khan", "Novak", "Singh"}
	countries   = []string{"United States", "Germany", "Japan", "Brazil", "India", "France", "Nigeria", "Canada", "Sweden", "Chile"}
	categories  = []string{"Books", "Coffee", "Garden", "Games", "Audio", "Bicycles"}
	editions    = []string{"Basic", "Classic", "Compact", "Deluxe", "Pro"}
)

// makeSample fills the tables of a shop that are missing or empty, and makes its database the current one.
func makeSample(ctx context.Context, session *server.Session, orders int) (made bool, err error) {
	if _, err := session.Exec(ctx, fmt.Sprintf("CREATE DATABASE IF NOT EXISTS %s; USE %[1]s; %s", sampleDatabase, sampleTables)); err != nil {
		return false, err
	}
	s := sample{random: rand.New(rand.NewPCG(1, 2)), orders: orders}
	for _, table := range []struct {
		name string
		rows int
		row  func(i int) []any
	}{{"customers", sampleCustomers, s.customer}, {"products", sampleProducts, s.product}, {"orders", orders, s.order}} {
		if made, err = fillIfEmpty(ctx, session, table.name, table.rows, table.row); err != nil {
			return false, err
		}
	}
	if made {
		_, err = session.Exec(ctx, sampleHistory)
	}
	return made, err
}

func hasRows(ctx context.Context, session *server.Session, query string) (bool, error) {
	result, err := session.Query(ctx, query)
	if err != nil {
		return false, err
	}
	defer result.Close()
	found := result.Next()
	for result.Next() {
	}
	return found, result.Err()
}

// fillIfEmpty takes rows of strings, and of int64 in the columns' integer forms.
func fillIfEmpty(ctx context.Context, session *server.Session, table string, rows int, row func(i int) []any) (bool, error) {
	if isFilled, err := hasRows(ctx, session, "SELECT 1 FROM "+table+" LIMIT 1"); isFilled || err != nil {
		return false, err
	}
	columns, err := session.TableColumns(ctx, table)
	if err != nil {
		return false, err
	}
	done := 0
	_, err = session.Import(ctx, table, columns, func() (*vector.Batch, error) {
		if done >= rows {
			return nil, nil
		}
		batch := &vector.Batch{Len: min(rows-done, vector.BatchRows)}
		for _, column := range columns {
			batch.Columns = append(batch.Columns, vector.New(column.Type, batch.Len))
		}
		for i := range batch.Len {
			for column, value := range row(done + i) {
				if text, ok := value.(string); ok {
					batch.Columns[column].SetString(i, text)
				} else {
					batch.Columns[column].I64[i] = value.(int64)
				}
			}
		}
		done += batch.Len
		return batch, nil
	})
	return true, err
}

// sample invents rows, the same on every run.
type sample struct {
	random *rand.Rand
	orders int
}

// skewed returns a number below n, and small ones more often.
func (s sample) skewed(n int) int { return int(float64(n) * math.Pow(s.random.Float64(), 2)) }

func (s sample) customer(i int) []any {
	name := givenNames[s.random.IntN(len(givenNames))] + " " + familyNames[s.random.IntN(len(familyNames))]
	return []any{int64(i + 1), name, countries[s.skewed(len(countries))], types.Days(2019, 1, 1) + s.random.Int64N(5*365)}
}

func priceCents(product int) int64 {
	category := product % len(categories)
	return int64(8<<category+product*37%(8<<category))*100 - 1
}

func (sample) product(i int) []any {
	category := categories[i%len(categories)]
	return []any{int64(i + 1), fmt.Sprintf("%s %s %d", category, editions[i%len(editions)], 100+i), category, priceCents(i)}
}

// order spreads orders over two years, in which the shop grows.
func (s sample) order(i int) []any {
	day := types.Days(2024, 1, 1) + int64(731*math.Pow(float64(i)/float64(s.orders), 0.75))
	product, quantity, status := s.skewed(sampleProducts), 1+int64(s.random.ExpFloat64()*1.5), "delivered"
	switch chance := s.random.IntN(100); {
	case chance < 2:
		status = "cancelled"
	case chance < 7:
		status = "returned"
	}
	return []any{int64(i + 1), day, int64(1 + s.skewed(sampleCustomers)), int64(1 + product), quantity, quantity * priceCents(product), status}
}
