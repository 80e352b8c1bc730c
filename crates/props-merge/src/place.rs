use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize, Serializer, ser::SerializeMap};
use serde_json::Value;

use crate::InvalidProp;

const EARTH_RADIUS_KM: f64 = 6371.0;

/// A position on Earth, in degrees. Its text form is `LAT,LON`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Point {
    lat: f64,
    lon: f64,
}

// Construction refuses NaN.
impl Eq for Point {}

impl Point {
    /// Checks that latitude is within ±90 and longitude within ±180.
    pub fn new(lat: f64, lon: f64) -> Result<Self, InvalidProp> {
        if !(-90.0..=90.0).contains(&lat) {
            return Err(InvalidProp::Latitude);
        }
        if !(-180.0..=180.0).contains(&lon) {
            return Err(InvalidProp::Longitude);
        }
        Ok(Self { lat, lon })
    }

    /// Degrees north.
    pub fn lat(self) -> f64 {
        self.lat
    }

    /// Degrees east.
    pub fn lon(self) -> f64 {
        self.lon
    }

    /// The great-circle distance on a sphere of 6,371 km.
    pub fn km_to(self, other: Self) -> f64 {
        let haversine = |degrees: f64| (degrees.to_radians() / 2.0).sin().powi(2);
        let parallels = self.lat.to_radians().cos() * other.lat.to_radians().cos();
        let h = haversine(other.lat - self.lat) + parallels * haversine(other.lon - self.lon);
        // Rounding can carry antipodes just past 1.
        2.0 * EARTH_RADIUS_KM * h.sqrt().min(1.0).asin()
    }
}

impl FromStr for Point {
    type Err = InvalidProp;

    fn from_str(text: &str) -> Result<Self, InvalidProp> {
        let (lat, lon) = text.split_once(',').ok_or(InvalidProp::Point)?;
        let degrees = |part: &str| part.trim().parse().map_err(|_| InvalidProp::Point);
        Self::new(degrees(lat)?, degrees(lon)?)
    }
}

impl fmt::Display for Point {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{},{}", self.lat, self.lon)
    }
}

/// The value of `where`.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Value")]
pub enum Place {
    /// `"none"`: tied to no place, whatever the levels above say.
    Nowhere,
    /// A point, and the name that people are shown instead of it.
    At {
        /// What `near` measures from.
        point: Point,
        /// Such as `Barcelona, ES`.
        label: Option<String>,
    },
}

impl Place {
    /// The coordinates, unless this is `"none"`.
    pub fn point(&self) -> Option<Point> {
        match self {
            Self::Nowhere => None,
            Self::At { point, .. } => Some(*point),
        }
    }

    /// The name to show, if one was given.
    pub fn label(&self) -> Option<&str> {
        match self {
            Self::Nowhere => None,
            Self::At { label, .. } => label.as_deref(),
        }
    }
}

impl TryFrom<Value> for Place {
    type Error = InvalidProp;

    fn try_from(value: Value) -> Result<Self, InvalidProp> {
        let mut fields = match value {
            Value::String(text) if text == "none" => return Ok(Self::Nowhere),
            Value::Object(fields) => fields,
            _ => return Err(InvalidProp::Place),
        };
        let number = |key| fields.get(key).and_then(Value::as_f64);
        let point =
            Point::new(number("lat").ok_or(InvalidProp::Latitude)?, number("lon").ok_or(InvalidProp::Longitude)?)?;
        let label = match fields.remove("label") {
            None | Some(Value::Null) => None,
            Some(Value::String(label)) => Some(label),
            Some(_) => return Err(InvalidProp::Place),
        };
        Ok(Self::At { point, label })
    }
}

impl Serialize for Place {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self::At { point, label } = self else {
            return serializer.serialize_str("none");
        };
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("lat", &point.lat)?;
        map.serialize_entry("lon", &point.lon)?;
        if let Some(label) = label {
            map.serialize_entry("label", label)?;
        }
        map.end()
    }
}
