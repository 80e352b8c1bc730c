/// A prop or filter value that is out of range or of the wrong type.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says it all")]
pub enum InvalidProp {
    #[error("lat must be a number from -90 to 90")]
    Latitude,
    #[error("lon must be a number from -180 to 180")]
    Longitude,
    #[error("a point is written LAT,LON, such as 41.387,2.17")]
    Point,
    #[error("where must be \"none\" or an object with lat, lon and an optional text label")]
    Place,
    #[error("lang must have 1 to 35 characters")]
    Lang,
    #[error("age_min must be an integer from 0 to 150")]
    AgeMin,
    #[error("post_max_chars must be an integer of at least 1")]
    PostMaxChars,
    #[error("km must be a finite number above 0")]
    Radius,
}

/// A post is longer than the effective `limits.post_max_chars`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("title and body have {chars} characters together; this board allows {max}")]
pub struct PostTooLong {
    /// Code points in the title and the body.
    pub chars: u64,
    /// The most that the board takes.
    pub max: u64,
}
