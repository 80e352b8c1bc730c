use crate::{Effective, InvalidProp, Point};

/// The radius of `near` when no `km` is given.
pub const DEFAULT_KM: f64 = 50.0;

/// Which posts a reader wants. The default takes all, and each condition narrows it.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Filter {
    circle: Option<(Point, f64)>,
    lang: Option<String>,
}

impl Filter {
    /// Keeps posts at most `km` from `centre`. Posts with no place are left out.
    pub fn near(mut self, centre: Point, km: f64) -> Result<Self, InvalidProp> {
        if !(km.is_finite() && km > 0.0) {
            return Err(InvalidProp::Radius);
        }
        self.circle = Some((centre, km));
        Ok(self)
    }

    /// Keeps posts whose language has the primary subtag of `tag`, in any case: `en` finds
    /// `EN-gb`. Posts with no language are left out.
    #[must_use]
    pub fn lang(mut self, tag: &str) -> Self {
        self.lang = Some(primary_subtag(tag).to_owned());
        self
    }

    /// Reads the query parameters of those names. `km` means nothing without `near`, and an
    /// empty `lang` is no filter.
    pub fn from_params(near: Option<&str>, km: Option<&str>, lang: Option<&str>) -> Result<Self, InvalidProp> {
        let mut filter = Self::default();
        if let Some(near) = near {
            let km = km.map_or(Ok(DEFAULT_KM), |km| km.trim().parse());
            filter = filter.near(near.parse()?, km.map_err(|_| InvalidProp::Radius)?)?;
        }
        Ok(match lang {
            None | Some("") => filter,
            Some(tag) => filter.lang(tag),
        })
    }

    /// The query parameters that ask a relay for this filter, not yet URL-encoded.
    pub fn to_params(&self) -> Vec<(&'static str, String)> {
        let circle = self.circle.iter().flat_map(|(centre, km)| [("near", centre.to_string()), ("km", km.to_string())]);
        circle.chain(self.lang.clone().map(|lang| ("lang", lang))).collect()
    }

    /// Whether every post passes.
    pub fn is_empty(&self) -> bool {
        self.circle.is_none() && self.lang.is_none()
    }

    /// Whether a post with these effective props passes.
    pub fn matches(&self, props: Effective<'_>) -> bool {
        let speaks =
            |wanted: &str| props.lang.is_some_and(|lang| primary_subtag(lang.as_str()).eq_ignore_ascii_case(wanted));
        let within = |(centre, km): (Point, f64)| props.point().is_some_and(|point| centre.km_to(point) <= km);
        self.lang.as_deref().is_none_or(speaks) && self.circle.is_none_or(within)
    }
}

/// Locales are often written `en_GB`, so `_` separates too.
fn primary_subtag(tag: &str) -> &str {
    tag.split_once(['-', '_']).map_or(tag, |(primary, _)| primary).trim()
}
