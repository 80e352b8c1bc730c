use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use jcs_sign::canonicalize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

#[test]
fn a_number_that_would_change_is_refused_wherever_it_is() {
    #[derive(serde::Serialize)]
    enum Nested {
        Variant { readings: Vec<Option<(u8, f32)>> },
    }
    assert!(canonicalize(&Nested::Variant { readings: vec![Some((1, f32::NAN))] }).is_err());
    assert!(canonicalize(&[f64::INFINITY]).is_err());
    assert!(canonicalize(&json!({"a": [(1_u64 << 53) + 1]})).is_err());
    assert!(canonicalize(&BTreeMap::from([(i64::MIN, 0)])).is_err());
    assert!(canonicalize(&i128::MIN).is_err());
    assert_eq!(canonicalize(&-(1_i64 << 53)).unwrap(), "-9007199254740992");
}

#[test]
fn embedded_json_is_canonicalized_and_checked() {
    let raw = |text: &str| canonicalize(&[RawValue::from_string(text.into()).unwrap()]);
    assert_eq!(raw(r#"{"b": 1E30, "a": "9007199254740993"}"#).unwrap(), r#"[{"a":"9007199254740993","b":1e+30}]"#);
    assert!(raw("[9007199254740993]").is_err());
    assert!(raw(&"9".repeat(60)).is_err());
}

#[test]
#[ignore = "needs JCS_VECTORS, a folder with input/ and output/"]
fn outside_vectors() {
    let folder = PathBuf::from(std::env::var_os("JCS_VECTORS").expect("JCS_VECTORS is not set"));
    let inputs: Vec<_> = fs::read_dir(folder.join("input")).unwrap().map(Result::unwrap).collect();
    assert!(!inputs.is_empty());
    for input in inputs {
        let value: Value = serde_json::from_slice(&fs::read(input.path()).unwrap()).unwrap();
        let expected = fs::read_to_string(folder.join("output").join(input.file_name())).unwrap();
        assert_eq!(canonicalize(&value).unwrap(), expected, "{input:?}");
    }
}
