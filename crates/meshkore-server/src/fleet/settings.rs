use std::fmt;
use std::str::FromStr;

use crate::InvalidSetting;

/// What makes several relays one. It needs the `fleet` feature.
#[derive(Clone, Debug)]
pub struct FleetSettings {
    /// Where everything is stored, in place of the data folder.
    pub database: DatabaseUrl,
    /// What carries live traffic between the relays.
    pub nats: NatsUrl,
}

macro_rules! secret_url {
    ($(#[$doc:meta])* $name:ident, $schemes:expr) => {
        $(#[$doc])*
        ///
        /// It may hold a password, so it never prints.
        #[derive(Clone)]
        pub struct $name(pub(crate) String);

        impl FromStr for $name {
            type Err = InvalidSetting;

            fn from_str(text: &str) -> Result<Self, InvalidSetting> {
                let known = text.trim().split_once("://").is_some_and(|(scheme, _)| $schemes.contains(&scheme));
                known.then(|| Self(text.trim().into())).ok_or(InvalidSetting::$name)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(concat!(stringify!($name), "(..)"))
            }
        }
    };
}

secret_url! {
    /// Such as `postgres://relay:password@db.internal/relay?sslmode=require`.
    DatabaseUrl, ["postgres", "postgresql"]
}
secret_url! {
    /// Such as `nats://relay:password@nats.internal`, or with `tls://`. Commas part the servers of one cluster.
    NatsUrl, ["nats", "tls"]
}
