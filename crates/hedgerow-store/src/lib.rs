#![doc = include_str!("../README.md")]

mod connection;
mod copy;
mod damage;
mod database;
mod error;
mod file;
mod lock;
#[cfg(feature = "postgres")]
mod postgres;
mod schema;
mod sql;
mod sqlite;
mod value;
mod writer;

pub use copy::Progress;
pub use database::{Database, Lease};
pub use error::Error;
pub use file::create_private_file;
pub use lock::FolderLock;
/// The version of `rusqlite` that [`Sql::sqlite`] speaks.
pub use rusqlite;
pub use schema::Schema;
pub use sql::{Row, Sql};
pub use value::{FromValue, ToValue, UserText, Value};
