package main

import (
	"context"
	"fmt"
	"time"
)

const (
	healingInserts = 100
	// healedFiles is the most that the table has once it has been compacted.
	healedFiles    = 10
	healingTimeout = 2 * time.Minute

	healingTable  = `DROP TABLE IF EXISTS clicks; CREATE TABLE clicks (batch INT, customer_id INT, product_id INT)`
	healingInsert = `INSERT INTO clicks SELECT %d, 1 + CRC32(id + %[1]d) %% 50000, id FROM products`
	healingFiles  = `SELECT count(*) AS files, sum(record_count) AS clicks, sum(file_size_in_bytes) AS bytes FROM clicks$files`
	healingTasks  = `SELECT kind, state, reason FROM system.tasks
WHERE db = DATABASE() AND table_name = 'clicks' AND kind = 'compaction' ORDER BY id DESC LIMIT 1`
	isHealed = `SELECT 1 FROM clicks$files
HAVING count(*) <= %d AND NOT EXISTS (SELECT 1 FROM system.tasks WHERE table_name = 'clicks' AND kind = 'compaction' AND finished_at IS NULL)`
)

// showHealing fragments a table as a stream of small writes does, and watches the autopilot mend it.
func (d *demo) showHealing(ctx context.Context) error {
	if _, err := d.session.Exec(ctx, healingTable); err != nil {
		return err
	}
	for i := range healingInserts {
		if _, err := d.session.Exec(ctx, fmt.Sprintf(healingInsert, i)); err != nil {
			return err
		}
	}
	if err := d.show(ctx, fmt.Sprintf("A fragmented table: %d small INSERTs, as a stream would make them", healingInserts), healingFiles); err != nil {
		return err
	}
	d.say("\nNo CALL follows. Waiting for the autopilot... ")
	if err := d.out.Flush(); err != nil {
		return err
	}
	started := time.Now()
	for {
		healed, err := hasRows(ctx, d.session, fmt.Sprintf(isHealed, healedFiles))
		if err != nil {
			return err
		} else if healed {
			break
		} else if time.Since(started) > healingTimeout {
			d.say("nothing was done in %s.\n", healingTimeout)
			return d.show(ctx, "What the autopilot says of it", "SELECT mode, findings, error FROM system.table_health WHERE table_name = 'clicks'")
		}
		time.Sleep(250 * time.Millisecond)
	}
	d.say("healed in %s.\n", time.Since(started).Round(100*time.Millisecond))
	if err := d.show(ctx, "What it did, and why", healingTasks); err != nil {
		return err
	}
	return d.show(ctx, "The same rows afterwards", healingFiles)
}
