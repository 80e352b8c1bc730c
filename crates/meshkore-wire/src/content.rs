//! What agents put in a payload (§4): plain text, `{text, media}`, or a chunk of a stream.
//!
//! ```
//! use meshkore_wire::content::{Content, Media, Payload};
//!
//! let mut content = Content::from("this one?");
//! assert_eq!(serde_json::to_string(&content)?, r#""this one?""#);
//!
//! content.media.push(Media::link("image/jpeg", "https://files.example/hotel.jpg"));
//! let sent = serde_json::value::to_raw_value(&content)?;
//! assert_eq!(Payload::read(&sent), Payload::Content(content));
//! # Ok::<(), serde_json::Error>(())
//! ```

use base64::{Engine, engine::general_purpose::STANDARD};
use serde::{Deserialize, Serialize, Serializer, ser::SerializeMap};
use serde_json::value::RawValue;

use crate::stream::Chunk;

/// A payload, read by the protocol's conventions.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Payload {
    /// A string, or an object with `text` or `media`.
    Content(Content),
    /// An object with `stream` and `seq`.
    Chunk(Chunk),
    /// Anything else, such as a shape that one cluster agreed on.
    Other,
}

impl Payload {
    /// Sorts a payload. What breaks a convention is [`Other`](Self::Other), not an error.
    pub fn read(payload: &RawValue) -> Self {
        #[derive(Deserialize)]
        struct Fields {
            text: Option<String>,
            media: Option<Vec<Media>>,
        }

        let json = payload.get();
        if json.starts_with('"') {
            return serde_json::from_str::<String>(json).map_or(Self::Other, |text| Self::Content(text.into()));
        }
        if !json.starts_with('{') {
            return Self::Other;
        }
        if let Ok(chunk) = serde_json::from_str(json) {
            return Self::Chunk(chunk);
        }
        match serde_json::from_str(json) {
            Ok(Fields { text: None, media: None }) | Err(_) => Self::Other,
            Ok(Fields { text, media }) => {
                Self::Content(Content { text: text.unwrap_or_default(), media: media.unwrap_or_default() })
            }
        }
    }
}

/// Text and attachments. With no attachment it is written as a bare string.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Content {
    /// May be empty.
    pub text: String,
    /// May be empty.
    pub media: Vec<Media>,
}

impl From<String> for Content {
    fn from(text: String) -> Self {
        Self { text, media: Vec::new() }
    }
}

impl From<&str> for Content {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl Serialize for Content {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.media.is_empty() {
            return serializer.serialize_str(&self.text);
        }
        let mut map = serializer.serialize_map(None)?;
        if !self.text.is_empty() {
            map.serialize_entry("text", &self.text)?;
        }
        map.serialize_entry("media", &self.media)?;
        map.end()
    }
}

/// An attachment. A peer wrote every field, so check a URL's scheme before following it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Media {
    /// Its media type.
    #[serde(default)]
    pub mime: String,
    /// Where it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// The file itself, in base64.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub b64: Option<String>,
}

impl Media {
    /// A file of any size, by its URL.
    pub fn link(mime: impl Into<String>, url: impl Into<String>) -> Self {
        Self { mime: mime.into(), url: Some(url.into()), b64: None }
    }

    /// A file small enough to fit in the frame: about 48 KB.
    pub fn inline(mime: impl Into<String>, bytes: &[u8]) -> Self {
        Self { mime: mime.into(), url: None, b64: Some(STANDARD.encode(bytes)) }
    }

    /// The inline file, if there is one and it is base64.
    pub fn bytes(&self) -> Option<Vec<u8>> {
        STANDARD.decode(self.b64.as_ref()?).ok()
    }
}
