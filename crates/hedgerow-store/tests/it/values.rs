use hedgerow_store::{Error, ToValue, UserText};

use crate::open;

#[test]
fn parameters_go_by_their_number_and_values_come_back() {
    let (database, _folder) = open();
    let values: [&dyn ToValue; 5] = [&7, &UserText("a\0b"), &None::<f64>, &UserText(""), &-0.5];
    let row = database.read_blocking(|sql| {
        sql.first("SELECT $2, $1, $5, $3, $1, $4", &values, |row| {
            Ok((
                row.get::<String>(0)?,
                row.get::<u64>(1)?,
                row.get::<f64>(2)?,
                row.get::<Option<f64>>(3)?,
                row.get::<bool>(4)?,
                row.get::<String>(5)?,
            ))
        })
    });
    assert_eq!(row.unwrap(), Some(("a\0b".into(), 7, -0.5, None, true, String::new())));
}

#[test]
fn what_would_not_be_portable_or_exact_is_refused() {
    let (database, _folder) = open();
    let cases: [(&str, &[&dyn ToValue]); 7] = [
        ("SELECT length($1)", &[&"a\0b"]),
        ("SELECT $1", &[&u64::MAX]),
        ("SELECT $1", &[&-1]),
        ("SELECT $1", &[&"1"]),
        ("SELECT 1 + $1", &[]),
        ("SELECT $2", &[&1]),
        ("SELECT ?", &[&1]),
    ];
    for (statement, values) in cases {
        let row = database.read_blocking(|sql| sql.first(statement, values, |row| row.get::<u64>(0)));
        assert!(matches!(row, Err(Error::Value(_))), "{statement}: {row:?}");
    }
}
