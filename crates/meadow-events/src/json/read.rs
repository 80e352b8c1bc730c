use std::fmt;

use jcs_sign::integer::Str;

use super::{Map, Nullable};
use crate::{Document, Signature, Text, Value};

/// A value that can be read from JSON.
pub trait FromJson<'a>: Sized {
    /// Reads it.
    fn read(value: Value<'a>) -> Result<Self, Invalid>;

    /// What an object's member is when it is left out, if it may be.
    fn absent() -> Option<Self> {
        None
    }

    /// Reads it from an object's name, if it can be one.
    fn read_name(_name: Str<'a>) -> Option<Self> {
        None
    }
}

/// JSON does not have the shape that was asked for. The message repeats nothing of the input.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Invalid {
    member: Option<&'static str>,
    expected: &'static str,
}

impl Invalid {
    /// The value should have been `expected`, such as "an array".
    pub fn expected(expected: &'static str) -> Self {
        Self { member: None, expected }
    }

    /// Names the member at fault, unless one inside it is named already.
    pub fn at(self, member: &'static str) -> Self {
        Self { member: self.member.or(Some(member)), ..self }
    }
}

impl fmt::Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} must be {}", self.member.unwrap_or("the body"), self.expected)
    }
}

impl std::error::Error for Invalid {}

/// Parses and reads a whole text.
pub fn from_slice<T: for<'a> FromJson<'a>>(json: &[u8]) -> Result<T, Invalid> {
    T::read(Document::parse(json).map_err(|_| Invalid::expected("JSON"))?.root())
}

/// Reads one member of an object. An `Option` is `None` if it is left out or `null`.
pub fn member<'a, T: FromJson<'a>>(object: Value<'a>, name: &'static str) -> Result<T, Invalid> {
    let read = object.get(name).map_or_else(|| T::absent().ok_or(Invalid::expected("given")), T::read);
    read.map_err(|invalid| invalid.at(name))
}

/// Reads an optional member, for which `null` is the wrong type.
pub(crate) fn present<'a, T: FromJson<'a>>(object: Value<'a>, name: &'static str) -> Result<Option<T>, Invalid> {
    object.get(name).map(T::read).transpose().map_err(|invalid| invalid.at(name))
}

/// Whether `value` is an object with no other members than `names`.
pub(crate) fn has_only(value: Value<'_>, names: &[&str]) -> bool {
    value.as_object().is_some_and(|object| object.iter().all(|(name, _)| names.contains(&name.escaped())))
}

pub(crate) fn distinct<T: Ord>(items: &[T]) -> bool {
    if items.len() <= 8 {
        return items.iter().enumerate().all(|(index, item)| !items[..index].contains(item));
    }
    items.iter().collect::<std::collections::BTreeSet<_>>().len() == items.len()
}

impl<'a> FromJson<'a> for Value<'a> {
    fn read(value: Value<'a>) -> Result<Self, Invalid> {
        Ok(value)
    }
}

impl FromJson<'_> for bool {
    fn read(value: Value<'_>) -> Result<Self, Invalid> {
        value.as_bool().ok_or(Invalid::expected("a boolean"))
    }
}

macro_rules! integers {
    ($($integer:ty),*) => {$(
        impl FromJson<'_> for $integer {
            fn read(value: Value<'_>) -> Result<Self, Invalid> {
                let fitted = value.as_integer().and_then(|integer| Self::try_from(integer).ok());
                fitted.ok_or(Invalid::expected("an integer in range"))
            }
        }
    )*};
}
integers!(u8, u32, u64, i64, usize);

impl<'a> FromJson<'a> for Text {
    fn read(value: Value<'a>) -> Result<Self, Invalid> {
        value.as_str().map(Self::from).ok_or(Invalid::expected("a string"))
    }

    fn read_name(name: Str<'a>) -> Option<Self> {
        Some(name.into())
    }
}

/// A lone surrogate becomes U+FFFD.
impl FromJson<'_> for String {
    fn read(value: Value<'_>) -> Result<Self, Invalid> {
        value.as_str().map(|text| text.to_lossy().into()).ok_or(Invalid::expected("a string"))
    }
}

impl FromJson<'_> for Signature {
    fn read(value: Value<'_>) -> Result<Self, Invalid> {
        value.as_str().and_then(|text| text.escaped().parse().ok()).ok_or(Invalid::expected("a signature"))
    }
}

impl<'a, T: FromJson<'a>> FromJson<'a> for Option<T> {
    fn read(value: Value<'a>) -> Result<Self, Invalid> {
        if value.is_null() { Ok(None) } else { T::read(value).map(Some) }
    }

    fn absent() -> Option<Self> {
        Some(None)
    }
}

impl<'a, T: FromJson<'a>> FromJson<'a> for Nullable<T> {
    fn read(value: Value<'a>) -> Result<Self, Invalid> {
        Option::read(value).map(Self)
    }

    fn absent() -> Option<Self> {
        Some(Self(None))
    }
}

impl<'a, T: FromJson<'a>> FromJson<'a> for Vec<T> {
    fn read(value: Value<'a>) -> Result<Self, Invalid> {
        let items = value.as_array().ok_or(Invalid::expected("an array"))?.iter();
        let mut all = Self::with_capacity(items.len().min(1024));
        for item in items {
            all.push(T::read(item)?);
        }
        Ok(all)
    }
}

impl<'a, K: FromJson<'a>, V: FromJson<'a>> FromJson<'a> for Map<K, V> {
    fn read(value: Value<'a>) -> Result<Self, Invalid> {
        let members = value.as_object().ok_or(Invalid::expected("an object"))?.iter();
        let key = |name| K::read_name(name).ok_or(Invalid::expected("an object keyed by ids"));
        members.map(|(name, value)| Ok((key(name)?, V::read(value)?))).collect::<Result<_, _>>().map(Self)
    }
}
