use axum::http::{HeaderMap, header};

/// The token of `Authorization: Bearer`, as it was sent.
///
/// ```
/// let mut headers = axum::http::HeaderMap::new();
/// headers.insert("authorization", "bearer  s3cret".parse()?);
/// assert_eq!(hedgerow_serve::bearer_token(&headers), Some(&b"s3cret"[..]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn bearer_token(headers: &HeaderMap) -> Option<&[u8]> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.as_bytes().split_at_checked("Bearer ".len())?;
    scheme.eq_ignore_ascii_case(b"Bearer ").then(|| token.trim_ascii())
}
