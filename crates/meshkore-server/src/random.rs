use crate::store::StoreError;

/// Bytes from the system's secure source, for ids, tokens and secrets.
pub(crate) fn bytes<const N: usize>() -> Result<[u8; N], StoreError> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(StoreError::Random)?;
    Ok(bytes)
}

/// A number that cannot be guessed, and fits a `BIGINT`.
pub(crate) fn number() -> Result<u64, StoreError> {
    Ok(u64::from_le_bytes(bytes()?) >> 1)
}
