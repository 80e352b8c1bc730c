//! The values that every engine can hold.

use crate::Error;

/// A parameter or a column.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    /// `NULL`.
    Null,
    /// `BIGINT`.
    Integer(i64),
    /// `DOUBLE PRECISION`.
    Real(f64),
    /// `TEXT`, as UTF-8.
    Text(&'a [u8]),
    /// `BYTEA`.
    Bytes(&'a [u8]),
}

/// Binds text that may hold a NUL, for a `BYTEA` column. It is read back as `String` or `&str`.
#[derive(Clone, Copy, Debug)]
pub struct UserText<'a>(pub &'a str);

/// What can be bound to a parameter.
pub trait ToValue {
    /// The value to bind, or why there is none.
    fn to_value(&self) -> Result<Value<'_>, Error>;
}

/// What can be read from a column.
pub trait FromValue<'a>: Sized {
    /// `None` if the column holds something else.
    fn from_value(value: Value<'a>) -> Option<Self>;
}

macro_rules! integers {
    ($($integer:ty),*) => {$(
        impl ToValue for $integer {
            fn to_value(&self) -> Result<Value<'_>, Error> {
                let fitted = i64::try_from(*self).ok().map(Value::Integer);
                fitted.ok_or_else(|| Error::Value(format!("{self} is too large for BIGINT")))
            }
        }

        impl FromValue<'_> for $integer {
            fn from_value(value: Value<'_>) -> Option<Self> {
                let Value::Integer(integer) = value else { return None };
                Self::try_from(integer).ok()
            }
        }
    )*};
}
integers!(i32, i64, u64, usize);

impl ToValue for Value<'_> {
    fn to_value(&self) -> Result<Value<'_>, Error> {
        Ok(*self)
    }
}

impl<'a> FromValue<'a> for Value<'a> {
    fn from_value(value: Value<'a>) -> Option<Self> {
        Some(value)
    }
}

impl ToValue for bool {
    fn to_value(&self) -> Result<Value<'_>, Error> {
        Ok(Value::Integer(i64::from(*self)))
    }
}

impl ToValue for f64 {
    fn to_value(&self) -> Result<Value<'_>, Error> {
        Ok(Value::Real(*self))
    }
}

impl ToValue for str {
    fn to_value(&self) -> Result<Value<'_>, Error> {
        if self.contains('\0') {
            return Err(Error::Value("TEXT cannot hold a NUL; bind it as UserText".into()));
        }
        Ok(Value::Text(self.as_bytes()))
    }
}

impl ToValue for String {
    fn to_value(&self) -> Result<Value<'_>, Error> {
        self.as_str().to_value()
    }
}

impl ToValue for UserText<'_> {
    fn to_value(&self) -> Result<Value<'_>, Error> {
        Ok(Value::Bytes(self.0.as_bytes()))
    }
}

impl ToValue for [u8] {
    fn to_value(&self) -> Result<Value<'_>, Error> {
        Ok(Value::Bytes(self))
    }
}

impl<const N: usize> ToValue for [u8; N] {
    fn to_value(&self) -> Result<Value<'_>, Error> {
        Ok(Value::Bytes(self))
    }
}

impl<T: ToValue> ToValue for Option<T> {
    fn to_value(&self) -> Result<Value<'_>, Error> {
        self.as_ref().map_or(Ok(Value::Null), T::to_value)
    }
}

impl<T: ToValue + ?Sized> ToValue for &T {
    fn to_value(&self) -> Result<Value<'_>, Error> {
        T::to_value(self)
    }
}

impl FromValue<'_> for bool {
    fn from_value(value: Value<'_>) -> Option<Self> {
        i64::from_value(value).map(|integer| integer != 0)
    }
}

impl FromValue<'_> for f64 {
    fn from_value(value: Value<'_>) -> Option<Self> {
        let Value::Real(real) = value else {
            return None;
        };
        Some(real)
    }
}

impl<'a> FromValue<'a> for &'a [u8] {
    fn from_value(value: Value<'a>) -> Option<Self> {
        let (Value::Text(bytes) | Value::Bytes(bytes)) = value else {
            return None;
        };
        Some(bytes)
    }
}

impl<const N: usize> FromValue<'_> for [u8; N] {
    fn from_value(value: Value<'_>) -> Option<Self> {
        <&[u8]>::from_value(value)?.try_into().ok()
    }
}

impl<'a> FromValue<'a> for &'a str {
    fn from_value(value: Value<'a>) -> Option<Self> {
        str::from_utf8(<&[u8]>::from_value(value)?).ok()
    }
}

impl FromValue<'_> for String {
    fn from_value(value: Value<'_>) -> Option<Self> {
        <&str>::from_value(value).map(str::to_owned)
    }
}

impl<'a, T: FromValue<'a>> FromValue<'a> for Option<T> {
    fn from_value(value: Value<'a>) -> Option<Self> {
        match value {
            Value::Null => Some(None),
            value => T::from_value(value).map(Some),
        }
    }
}
