use serde::ser::{self, Error as _, Serialize, Serializer};

use crate::Error;
use crate::integer::Document;

/// The RFC 8785 text of `value`.
///
/// It fails where the text would say something else than the value: on NaN, an infinity, or an integer past ±2^53.
///
/// ```
/// let text = jcs_sign::canonicalize(&serde_json::json!({"b": 1e21, "a": [1.0, "\u{20ac}"]}))?;
/// assert_eq!(text, r#"{"a":[1,"€"],"b":1e+21}"#);
/// # Ok::<(), jcs_sign::Error>(())
/// ```
pub fn canonicalize<T: Serialize + ?Sized>(value: &T) -> Result<String, Error> {
    value
        .serialize(NumberCheck::Values)
        .and_then(|()| serde_jcs::to_string(value))
        .map_err(|cause| Error::NotCanonical(cause.to_string()))
}

type Checked = Result<(), serde_json::Error>;

/// Visits a value's numbers, since serde_jcs rounds large integers and writes NaN as `null`.
#[derive(Clone, Copy)]
enum NumberCheck {
    Values,
    /// Inside serde_json's `RawValue` or arbitrary-precision `Number`, whose one string is JSON text.
    EmbeddedJson,
}

fn require_exact(magnitude: Option<u128>) -> Checked {
    match magnitude {
        Some(magnitude) if magnitude <= 1 << 53 => Ok(()),
        _ => Err(serde_json::Error::custom("an integer past 2^53 would be rounded; send it as a string")),
    }
}

macro_rules! pass {
    ($($method:ident($($argument:ty),*) -> $result:ty = $value:expr;)*) => {$(
        fn $method(self, $(_: $argument),*) -> Result<$result, Self::Error> {
            Ok($value)
        }
    )*};
}

impl Serializer for NumberCheck {
    type Ok = ();
    type Error = serde_json::Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    pass! {
        serialize_bool(bool) -> () = ();
        serialize_i8(i8) -> () = ();
        serialize_i16(i16) -> () = ();
        serialize_i32(i32) -> () = ();
        serialize_u8(u8) -> () = ();
        serialize_u16(u16) -> () = ();
        serialize_u32(u32) -> () = ();
        serialize_char(char) -> () = ();
        serialize_bytes(&[u8]) -> () = ();
        serialize_none() -> () = ();
        serialize_unit() -> () = ();
        serialize_unit_struct(&'static str) -> () = ();
        serialize_unit_variant(&'static str, u32, &'static str) -> () = ();
        serialize_seq(Option<usize>) -> Self = Self::Values;
        serialize_tuple(usize) -> Self = Self::Values;
        serialize_tuple_struct(&'static str, usize) -> Self = Self::Values;
        serialize_tuple_variant(&'static str, u32, &'static str, usize) -> Self = Self::Values;
        serialize_map(Option<usize>) -> Self = Self::Values;
        serialize_struct_variant(&'static str, u32, &'static str, usize) -> Self = Self::Values;
    }

    fn serialize_i64(self, integer: i64) -> Checked {
        self.serialize_i128(integer.into())
    }

    fn serialize_i128(self, integer: i128) -> Checked {
        require_exact(Some(integer.unsigned_abs()))
    }

    fn serialize_u64(self, integer: u64) -> Checked {
        self.serialize_u128(integer.into())
    }

    fn serialize_u128(self, integer: u128) -> Checked {
        require_exact(Some(integer))
    }

    fn serialize_f32(self, number: f32) -> Checked {
        self.serialize_f64(number.into())
    }

    fn serialize_f64(self, number: f64) -> Checked {
        if number.is_finite() { Ok(()) } else { Err(Self::Error::custom(format_args!("{number} is not JSON"))) }
    }

    fn serialize_str(self, text: &str) -> Checked {
        let Self::EmbeddedJson = self else { return Ok(()) };
        let document = Document::parse(text.as_bytes()).map_err(Self::Error::custom)?;
        let mut integers = document.number_texts().filter(|number| !number.contains(['.', 'e', 'E']));
        integers.try_for_each(|integer| require_exact(integer.trim_start_matches('-').parse().ok()))
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Checked {
        value.serialize(self)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &'static str, value: &T) -> Checked {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(self, _: &str, _: u32, _: &str, value: &T) -> Checked {
        value.serialize(self)
    }

    fn serialize_struct(self, name: &'static str, _: usize) -> Result<Self, Self::Error> {
        Ok(if name.starts_with("$serde_json::private::") { Self::EmbeddedJson } else { Self::Values })
    }
}

macro_rules! check_each {
    ($($compound:ident { $($method:ident($($name:ty)?)),+ })*) => {$(
        impl ser::$compound for NumberCheck {
            type Ok = ();
            type Error = serde_json::Error;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $(_: $name,)? value: &T) -> Checked {
                value.serialize(*self)
            })+

            fn end(self) -> Checked {
                Ok(())
            }
        }
    )*};
}
check_each! {
    SerializeSeq { serialize_element() }
    SerializeTuple { serialize_element() }
    SerializeTupleStruct { serialize_field() }
    SerializeTupleVariant { serialize_field() }
    SerializeMap { serialize_key(), serialize_value() }
    SerializeStruct { serialize_field(&'static str) }
    SerializeStructVariant { serialize_field(&'static str) }
}
