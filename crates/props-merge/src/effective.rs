use crate::{Entry, Lang, Limits, Place, Point, PostProps, PostTooLong, Props};

/// The `age_min` from which a board needs `adult=1`.
pub const ADULT_AGE: u8 = 18;

/// The props in force at some level. It borrows them, so a merge allocates nothing.
///
/// Start with [`Props::effective`] on the cluster's, and go down with [`with`](Self::with).
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Effective<'a> {
    /// The lowest `where`, which may be `"none"`.
    pub place: Option<&'a Place>,
    /// The lowest `lang`.
    pub lang: Option<&'a Lang>,
    /// The lowest `entry`, whole.
    pub entry: Option<&'a Entry>,
    /// The lowest `limits`, whole.
    pub limits: Option<&'a Limits>,
}

impl<'a> Effective<'a> {
    /// Goes down a level: each key that `lower` sets replaces the inherited one.
    #[must_use]
    pub fn with(self, lower: impl Into<Self>) -> Self {
        let lower = lower.into();
        Self {
            place: lower.place.or(self.place),
            lang: lower.lang.or(self.lang),
            entry: lower.entry.or(self.entry),
            limits: lower.limits.or(self.limits),
        }
    }

    /// The coordinates in force, if any.
    pub fn point(self) -> Option<Point> {
        self.place?.point()
    }

    /// The minimum age in force, if any.
    pub fn age_min(self) -> Option<u8> {
        self.entry?.age_min
    }

    /// Whether reading and posting need `adult=1`.
    pub fn is_age_gated(self) -> bool {
        self.age_min().is_some_and(|age| age >= ADULT_AGE)
    }

    /// The most code points in a title and body together, if there is a limit.
    pub fn post_max_chars(self) -> Option<u64> {
        self.limits?.post_max_chars.map(u64::from)
    }

    /// Checks a post against [`post_max_chars`](Self::post_max_chars), which is inclusive.
    pub fn check_length(self, title: &str, body: &str) -> Result<(), PostTooLong> {
        let Some(max) = self.post_max_chars() else {
            return Ok(());
        };
        let chars = (title.chars().count() + body.chars().count()) as u64;
        if chars > max {
            return Err(PostTooLong { chars, max });
        }
        Ok(())
    }

    /// An owned copy.
    pub fn to_props(self) -> Props {
        Props {
            place: self.place.cloned(),
            lang: self.lang.cloned(),
            entry: self.entry.cloned(),
            limits: self.limits.cloned(),
        }
    }
}

impl<'a> From<&'a Props> for Effective<'a> {
    fn from(props: &'a Props) -> Self {
        Self {
            place: props.place.as_ref(),
            lang: props.lang.as_ref(),
            entry: props.entry.as_ref(),
            limits: props.limits.as_ref(),
        }
    }
}

impl<'a> From<&'a PostProps> for Effective<'a> {
    fn from(props: &'a PostProps) -> Self {
        Self { place: props.place.as_ref(), lang: props.lang.as_ref(), ..Self::default() }
    }
}
