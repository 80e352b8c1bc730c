//! From a data folder to PostgreSQL.

use hedgerow_store::{Progress, Sql};
use meshkore_wire::{ApiError, ErrorCode};

use super::{Store, StoreError};

impl Store {
    /// Refused unless no relay has ever run on this store.
    pub(crate) async fn fill_from(
        &self,
        source: &Self,
        report: impl FnMut(Progress<'_>) + Send + 'static,
    ) -> Result<(), StoreError> {
        let is_new = |sql: &Sql<'_>| match sql.first("SELECT 1 FROM secrets", &[], |_| Ok(()))? {
            None => Ok(()),
            Some(()) => {
                Err(ApiError::new(ErrorCode::Conflict, "a relay has used that database; migrate into a new, empty one")
                    .into())
            }
        };
        self.database.copy_from(source.database.clone(), is_new, report).await
    }
}
