//! How much a database holds. Its files never shrink by themselves, so their size would make a cap final.

use std::time::Instant;

use super::Session;
use crate::Error;

/// Measuring takes at most one part in this many of a connection's time.
const PATIENCE: u32 = 20;

/// For each table, the query that adds up its values from a sample of about 200 pages.
const QUERIES: &str = "
    SELECT format('SELECT (coalesce(sum(%s), 0) * 100 / %s)::bigint FROM %s TABLESAMPLE SYSTEM (%2$s)',
        (SELECT string_agg(format('coalesce(pg_column_size(%I), 0)', attname), ' + ') FROM pg_attribute
            WHERE attrelid = pg_class.oid AND attnum > 0 AND NOT attisdropped),
        least(100, 100.0 * 200 * 8192 / (pg_relation_size(oid) + 1)), oid::regclass)
    FROM pg_class WHERE relkind = 'r' AND relnamespace = current_schema()::regnamespace AND has_table_privilege(oid, 'SELECT')";

impl Session {
    pub(crate) fn used_bytes(&self) -> Result<u64, Error> {
        let start = Instant::now();
        if let Some((bytes, _)) = self.size.get().filter(|&(_, good_until)| start < good_until) {
            return Ok(bytes);
        }
        let tables = self.query(QUERIES, &[])?;
        let sums = tables.iter().map(|table| Ok(format!(" + ({})", table.try_get::<_, &str>(0)?)));
        let total = self.query_once(&format!("SELECT 0::bigint{}", sums.collect::<Result<String, Error>>()?))?;
        let bytes = total.first().map_or(Ok(0), |row| row.try_get::<_, i64>(0))? as u64;
        self.size.set(Some((bytes, start + start.elapsed() * PATIENCE)));
        Ok(bytes)
    }
}
