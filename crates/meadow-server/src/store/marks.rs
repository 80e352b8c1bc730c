//! A mark is a run's tag and a receipt number.
//!
//! A restored backup numbers new things as the lost ones were numbered. It is a new run too, so a mark from the lost
//! time is past the end of its own run, or names none, and counts as never issued.

use hedgerow_store::Sql;

use super::{View, latest_receipt};
use crate::Error;

const RUNS_KEPT: i64 = 100;

/// Records a start of the node, and returns its tag.
pub(super) fn begin_run(sql: &Sql<'_>) -> Result<String, Error> {
    let tag = format!("{:016x}", getrandom::u64().map_err(|cause| Error::Entropy(cause.to_string()))?);
    sql.execute("UPDATE runs SET last_receipt = $1 WHERE last_receipt IS NULL", &[&latest_receipt(sql)?])?;
    sql.execute("INSERT INTO runs VALUES (NULL, $1, NULL)", &[&tag])?;
    sql.execute("DELETE FROM runs WHERE number <= last_insert_rowid() - $1", &[&RUNS_KEPT])?;
    Ok(tag)
}

impl View<'_> {
    pub(crate) fn mark(&self) -> String {
        format!("{}.{}", self.store.run, self.receipt)
    }

    /// The receipt number that `mark` stands for, or 0 if it was not issued for this data.
    pub(crate) fn receipt_at(&self, mark: Option<&str>) -> Result<u64, Error> {
        let Some((tag, receipt)) = mark.filter(|mark| !mark.contains('\0')).and_then(|mark| mark.split_once('.'))
        else {
            return Ok(0);
        };
        let query = "SELECT coalesce(last_receipt, $2) FROM runs WHERE tag = $1";
        let last = self.sql.first(query, &[&tag, &self.receipt], |row| row.get::<u64>(0))?;
        Ok(receipt.parse().ok().filter(|&receipt| Some(receipt) <= last).unwrap_or(0))
    }
}
