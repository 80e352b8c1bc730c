//! From a data folder to PostgreSQL.

use hedgerow_store::{Progress, Sql};
use meshkore_wire::{ApiError, ErrorCode};

use super::{Store, StoreError};

const ANYTHING: &str = "SELECT 1 FROM secrets UNION SELECT 1 FROM agents UNION SELECT 1 FROM clusters";

impl Store {
    /// Refused unless this store has never been used.
    pub(crate) async fn fill_from(
        &self,
        source: &Self,
        report: impl FnMut(Progress<'_>) + Send + 'static,
    ) -> Result<(), StoreError> {
        let is_new = |sql: &Sql<'_>| match sql.first(ANYTHING, &[], |_| Ok(()))? {
            None => Ok(()),
            Some(()) => {
                Err(ApiError::new(ErrorCode::Conflict, "that database has been used; migrate into a new, empty one")
                    .into())
            }
        };
        self.database.copy_from(source.database.clone(), is_new, report).await
    }
}
