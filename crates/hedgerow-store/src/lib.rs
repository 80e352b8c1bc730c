#![doc = include_str!("../README.md")]

mod database;
mod error;
mod file;
mod schema;
mod sql;
mod value;
mod writer;

pub use database::Database;
pub use error::Error;
pub use file::create_private_file;
/// The version of `rusqlite` that [`Sql::sqlite`] speaks.
pub use rusqlite;
pub use schema::Schema;
pub use sql::{Row, Sql};
pub use value::{FromValue, ToValue, UserText, Value};
