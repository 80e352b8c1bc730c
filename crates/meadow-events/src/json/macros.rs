/// Declares a struct that is written and read as a JSON object, its members in the order of its fields.
/// Reading ignores other members.
macro_rules! object {
    ($(#[$meta:meta])* $visibility:vis struct $name:ident $(<$generic:ident = $default:ty>)? {
        $($(#[$field_meta:meta])* $field_visibility:vis $field:ident: $type:ty,)*
    }) => {
        $(#[$meta])*
        #[derive(Clone, Debug, Eq, PartialEq)]
        $visibility struct $name $(<$generic = $default>)? {
            $($(#[$field_meta])* $field_visibility $field: $type,)*
        }

        impl $(<$generic>)? $crate::json::Members for $name $(<$generic>)? where $($type: $crate::json::ToJson,)* {
            fn write_members(&self, out: &mut $crate::json::Writer) {
                $(out.member(stringify!($field).trim_start_matches("r#"), &self.$field);)*
            }
        }

        impl $(<$generic>)? $crate::json::ToJson for $name $(<$generic>)? where Self: $crate::json::Members {
            fn write(&self, out: &mut $crate::json::Writer) {
                out.object(|out| $crate::json::Members::write_members(self, out));
            }
        }

        impl<'a $(, $generic)?> $crate::json::FromJson<'a> for $name $(<$generic>)?
        where
            $($type: $crate::json::FromJson<'a>,)*
        {
            fn read(value: $crate::Value<'a>) -> Result<Self, $crate::json::Invalid> {
                value.as_object().ok_or($crate::json::Invalid::expected("an object"))?;
                Ok(Self { $($field: $crate::json::member(value, stringify!($field).trim_start_matches("r#"))?,)* })
            }
        }
    };
}

/// Declares an enum whose values are fixed words.
macro_rules! words {
    ($(#[$meta:meta])* pub enum $name:ident { $($(#[$word_meta:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Eq, Hash, PartialEq, serde::Deserialize, serde::Serialize)]
        pub enum $name {
            $($(#[$word_meta])* #[doc = concat!("(`", $word, "`)")] #[serde(rename = $word)] $variant,)*
        }

        impl $name {
            /// The word on the wire.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)*
                }
            }

            /// The value of a word on the wire.
            pub fn from_word(word: &str) -> Option<Self> {
                match word {
                    $($word => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl $crate::json::ToJson for $name {
            fn write(&self, out: &mut $crate::json::Writer) {
                out.quoted(self.as_str());
            }
        }

        impl $crate::json::FromJson<'_> for $name {
            fn read(value: $crate::Value<'_>) -> Result<Self, $crate::json::Invalid> {
                let word = value.as_str().and_then(|word| Self::from_word(word.escaped()));
                word.ok_or($crate::json::Invalid::expected(concat!("one of", $(" ", $word),*)))
            }
        }
    };
}
