use super::{Map, Nullable, Raw, gateway};
use crate::{Signature, Text};

/// A value that can be written as compact JSON.
pub trait ToJson {
    /// Appends it.
    fn write(&self, out: &mut Writer);

    /// Whether an object leaves it out.
    fn is_absent(&self) -> bool {
        false
    }

    /// Its text.
    fn to_json(&self) -> String {
        let mut out = Writer { text: String::with_capacity(256), safe_to: None };
        self.write(&mut out);
        out.text
    }

    /// Its text, spelled so that no gateway takes it for a failure.
    fn to_gateway_safe(&self) -> Raw {
        let mut out = Writer { text: String::with_capacity(1024), safe_to: Some(0) };
        self.write(&mut out);
        out.safe("");
        Raw(out.text)
    }
}

/// An object whose members can be written into another.
pub trait Members {
    /// Appends them, without braces.
    fn write_members(&self, out: &mut Writer);
}

/// JSON text being written.
#[derive(Debug)]
pub struct Writer {
    text: String,
    /// How much is known to be safe for gateways, if that is wanted.
    safe_to: Option<usize>,
}

impl Writer {
    /// Appends an object with the members that `members` writes.
    pub fn object(&mut self, members: impl FnOnce(&mut Self)) {
        self.text.push('{');
        members(self);
        self.text.push('}');
    }

    /// Appends a member to the open object, unless it is absent. The name must need no escapes.
    pub fn member(&mut self, name: &str, value: &(impl ToJson + ?Sized)) {
        if !value.is_absent() {
            self.name(name);
            value.write(self);
        }
    }

    pub(crate) fn name(&mut self, name: &str) {
        self.separate();
        self.quoted(name);
        self.text.push(':');
    }

    pub(crate) fn quoted(&mut self, escaped: &str) {
        self.text.push('"');
        self.text.push_str(escaped);
        self.text.push('"');
    }

    pub(crate) fn verbatim(&mut self, json: &str) {
        self.text.push_str(json);
    }

    fn separate(&mut self) {
        if !matches!(self.text.as_bytes().last(), Some(b'[' | b'{')) {
            self.text.push(',');
        }
    }

    fn safe(&mut self, json: &str) {
        if let Some(safe_to) = &mut self.safe_to {
            gateway::defuse(&mut self.text, *safe_to);
            *safe_to = self.text.len() + json.len();
        }
        // Leaves room for what follows a long page, which would otherwise be copied again.
        self.text.reserve(json.len() + json.len() / 8);
        self.text.push_str(json);
    }
}

impl ToJson for Raw {
    fn write(&self, out: &mut Writer) {
        out.safe(&self.0);
    }
}

impl ToJson for bool {
    fn write(&self, out: &mut Writer) {
        out.verbatim(if *self { "true" } else { "false" });
    }
}

macro_rules! integers {
    ($($integer:ty),*) => {$(
        impl ToJson for $integer {
            fn write(&self, out: &mut Writer) {
                out.verbatim(itoa::Buffer::new().format(*self));
            }
        }
    )*};
}
integers!(u8, u32, u64, i64, usize);

impl ToJson for Text {
    fn write(&self, out: &mut Writer) {
        out.quoted(self.as_str().escaped());
    }
}

impl ToJson for str {
    fn write(&self, out: &mut Writer) {
        Text::from(self).write(out);
    }
}

impl ToJson for String {
    fn write(&self, out: &mut Writer) {
        self.as_str().write(out);
    }
}

impl ToJson for Signature {
    fn write(&self, out: &mut Writer) {
        out.quoted(&jcs_sign::base64url::encode(self.as_bytes()));
    }
}

impl<T: ToJson + ?Sized> ToJson for &T {
    fn write(&self, out: &mut Writer) {
        T::write(self, out);
    }
}

impl<T: ToJson> ToJson for Option<T> {
    fn write(&self, out: &mut Writer) {
        match self {
            Some(value) => value.write(out),
            None => out.verbatim("null"),
        }
    }

    fn is_absent(&self) -> bool {
        self.is_none()
    }
}

impl<T: ToJson> ToJson for Nullable<T> {
    fn write(&self, out: &mut Writer) {
        self.0.write(out);
    }
}

impl<T: ToJson> ToJson for [T] {
    fn write(&self, out: &mut Writer) {
        out.text.push('[');
        for item in self {
            out.separate();
            item.write(out);
        }
        out.text.push(']');
    }
}

impl<T: ToJson> ToJson for Vec<T> {
    fn write(&self, out: &mut Writer) {
        self.as_slice().write(out);
    }
}

/// The keys must be written as strings.
impl<K: ToJson, V: ToJson> ToJson for Map<K, V> {
    fn write(&self, out: &mut Writer) {
        out.object(|out| {
            for (key, value) in &self.0 {
                out.separate();
                key.write(out);
                out.text.push(':');
                value.write(out);
            }
        });
    }
}
