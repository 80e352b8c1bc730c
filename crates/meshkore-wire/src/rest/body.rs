use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, Error},
};
use serde_json::{Map, Value};

use crate::{ApiError, ErrorCode, limits::MAX_BODY_BYTES};

/// The body of a request, with the rules that its fields' types do not carry.
pub trait RequestBody: DeserializeOwned {
    /// Checks sizes and values. [`parse_body`] calls it; a client may, to save a round trip.
    fn check(&self) -> Result<(), ApiError>;
}

/// Turns a request's bytes into a checked `T`, or into the error to answer with.
///
/// An empty body is `{}`, and a byte-order mark is skipped. What is not a JSON object is
/// `bad_json`; a wrong field is `bad_request`, with its name first in the detail.
pub fn parse_body<T: RequestBody>(bytes: &[u8]) -> Result<T, ApiError> {
    if bytes.len() > MAX_BODY_BYTES {
        let detail = format!("a body may have at most {MAX_BODY_BYTES} bytes");
        return Err(ApiError::new(ErrorCode::BodyTooLarge, detail));
    }
    let bad_json = |detail| ApiError::new(ErrorCode::BadJson, detail);
    // Syntax comes first, so that a broken body is never blamed on one of its fields.
    let fields: Map<String, Value> = serde_json::from_str(crate::json::object_text(bytes).map_err(bad_json)?)
        .map_err(|fault| bad_json(format!("the body cannot be read: {fault}")))?;
    let request: T = serde_path_to_error::deserialize(Value::Object(fields))
        .map_err(|fault| ApiError::new(ErrorCode::BadRequest, fault.to_string()))?;
    request.check()?;
    Ok(request)
}

/// Refuses a field of more than `max` code points with `code`.
pub(crate) fn at_most(code: ErrorCode, field: &str, text: Option<&str>, max: usize) -> Result<(), ApiError> {
    match text.map_or(0, |text| text.chars().count()) {
        chars if chars > max => {
            Err(ApiError::new(code, format!("{field}: has {chars} characters, and the limit is {max}")))
        }
        _ => Ok(()),
    }
}

/// Reads `null` as if the field were left out.
pub(crate) fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

/// Like [`or_default`] for a struct, which serde would also fill from an array.
pub(super) fn object<'de, D: Deserializer<'de>, T: DeserializeOwned + Default>(deserializer: D) -> Result<T, D::Error> {
    match Option::<Map<String, Value>>::deserialize(deserializer)? {
        Some(fields) => serde_path_to_error::deserialize(Value::Object(fields)).map_err(D::Error::custom),
        None => Ok(T::default()),
    }
}

/// Tells `null`, which is `Some(None)`, from a field that was left out.
pub(crate) fn present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}
