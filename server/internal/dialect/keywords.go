package dialect

import (
	"slices"
	"strings"
)

// reservedWords are those that MySQL takes as names only in quotes, less SYSTEM, which names a database here. They are sorted.
var reservedWords = strings.Fields(`
	accessible add all alter analyze and as asc asensitive before between bigint binary blob both by call cascade case
	change char character check collate column condition constraint continue convert create cross cume_dist current_date
	current_time current_timestamp current_user cursor database databases day_hour day_microsecond day_minute day_second dec
	decimal declare default delayed delete dense_rank desc describe deterministic distinct distinctrow div double drop dual
	each else elseif empty enclosed escaped except exists exit explain false fetch first_value float float4 float8 for force
	foreign from fulltext function generated get grant group grouping groups having high_priority hour_microsecond
	hour_minute hour_second if ignore in index infile inner inout insensitive insert int int1 int2 int3 int4 int8 integer
	intersect interval into io_after_gtids io_before_gtids is iterate join json_table key keys kill lag last_value lateral
	lead leading leave left like limit linear lines load localtime localtimestamp lock long longblob longtext loop
	low_priority match maxvalue mediumblob mediumint mediumtext middleint minute_microsecond minute_second mod modifies
	natural no_write_to_binlog not nth_value ntile null numeric of on optimize optimizer_costs option optionally or order
	out outer outfile over partition percent_rank precision primary procedure purge range rank read read_write reads real
	recursive references regexp release rename repeat replace require resignal restrict return revoke right rlike row
	row_number rows schema schemas second_microsecond select sensitive separator set show signal smallint spatial specific
	sql sql_big_result sql_calc_found_rows sql_small_result sqlexception sqlstate sqlwarning ssl starting stored
	straight_join table terminated then tinyblob tinyint tinytext to trailing trigger true undo union unique unlock unsigned
	update usage use using utc_date utc_time utc_timestamp values varbinary varchar varcharacter varying virtual when where
	while window with write xor year_month zerofill`)

// mayBeName reports whether a token is a word of the user's that MySQL would take as a name.
func (t token) mayBeName() bool {
	_, isReserved := slices.BinarySearch(reservedWords, strings.ToLower(t.value))
	return t.kind == word && t.end > 0 && !isReserved
}
