package govern_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAFilesetKeepsAwayFromATableBehindALink(t *testing.T) {
	c, folder := newLake(t), t.TempDir()
	c.twoFiles("t", "LOCATION '"+folder+"/tables/t'")
	require.NoError(t, os.Symlink("tables", folder+"/link"))
	c.fails("share a folder with the table d.t", "CALL create_fileset('d.linked', '%s/link')", folder)

	writeStray(t, folder+"/clips/old")
	require.NoError(t, os.Symlink("../tables/t", folder+"/clips/t"))
	require.NoError(t, os.Symlink("clips", folder+"/current"))
	age(t, folder+"/tables")
	c.fails("outside its location", "CALL create_fileset('d.clips', '%s/clips', map('lifecycle.cold-location', '%[1]s/current/cold'))", folder)
	c.run("CALL create_fileset('d.clips', '%s/current', map('lifecycle.expire-after', '0d'))", folder)
	require.Equal(t, "old expire 1 NULL 5", c.get("CALL apply_lifecycle('d.clips')"))
	require.Contains(t, c.get("SHOW WARNINGS"), "lead out of the fileset")
	c.has("t", "1, 2, 3, 4")
}

func TestAStoppedMoveResumesUnderAnotherSpellingOfItsColdLocation(t *testing.T) {
	c, folder := newLake(t), t.TempDir()
	hot := writeStray(t, folder+"/clips/a")
	c.run("CALL create_fileset('d.clips', '%s/clips', map('lifecycle.cold-after', '0d', 'lifecycle.cold-location', '%[1]s/cold'))", folder)
	// The hot file comes back as it was, as if the run had stopped before deleting it.
	require.NoError(t, os.Link(hot, folder+"/saved"))
	c.run("CALL apply_lifecycle('d.clips')")
	require.NoError(t, os.Rename(folder+"/saved", hot))

	c.run("ALTER TABLE clips SET TBLPROPERTIES ('lifecycle.cold-location' = 'file://%s/cold'); CALL apply_lifecycle('d.clips')", folder)
	require.Equal(t, "a 1", c.get("SELECT path, is_cold FROM clips"))
	require.FileExists(t, strings.TrimPrefix(c.get("SELECT url FROM clips"), "file://"))
}
