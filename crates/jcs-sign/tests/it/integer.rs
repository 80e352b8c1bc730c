use jcs_sign::integer::{Document, MAX_INTEGER, Text};
use proptest::prelude::*;
use serde_json::Value;

fn canonical(text: impl AsRef<[u8]>) -> Option<String> {
    Document::parse(text.as_ref()).ok()?.root().to_canonical().ok()
}

fn text() -> impl Strategy<Value = String> {
    let awkward = prop::sample::select(&['a', '"', '\\', '/', '\n', '\0', '{', '\u{7f}', '\u{fb33}', '\u{1f600}']);
    prop::collection::vec(prop_oneof![3 => awkward, 1 => any::<char>()], 0..12).prop_map(String::from_iter)
}

fn value() -> impl Strategy<Value = Value> {
    let scalar = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        (-MAX_INTEGER..=MAX_INTEGER).prop_map(Value::from),
        any::<i32>().prop_map(|whole| Value::from(f64::from(whole))),
        text().prop_map(Value::from),
    ];
    scalar.prop_recursive(4, 40, 6, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..6).prop_map(Value::from),
            prop::collection::vec((text(), inner), 0..6).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn agrees_with_serde_jcs(value in value()) {
        let expected = serde_jcs::to_string(&value).ok();
        prop_assert_eq!(canonical(format!("{value:#}")), expected);
    }

    #[test]
    fn any_spelling_of_a_string_is_that_string(text in text()) {
        let spelled = format!("\"{}\"", text.encode_utf16().map(|unit| format!("\\u{unit:04X}")).collect::<String>());
        let document = Document::parse(spelled.as_bytes()).unwrap();
        let read = document.root().as_str().unwrap();
        prop_assert_eq!(read.to_lossy(), text.as_str());
        prop_assert_eq!(Text::from(read), Text::from(text.as_str()));
    }

    #[test]
    fn takes_the_same_grammar_as_serde_json(text in r#"(\[|\]|\{|\}|,|:|"a"|"|\\|-|\+|0|1|\.|e|null|tru| ){0,7}"#) {
        let expected = serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok();
        prop_assert_eq!(Document::parse(text.as_bytes()).is_ok(), expected);
    }
}

#[test]
fn numbers_are_rounded_to_doubles_first() {
    let spelled = "[1.0,1e2,20e-1,2.00000000000000000001,-0,1e-400,-9007199254740991]";
    assert_eq!(canonical(spelled).unwrap(), "[1,100,2,2,0,0,-9007199254740991]");
    for number in ["1.5", "9007199254740992", "-9223372036854775808", "1e400", "1e30"] {
        assert!(Document::parse(number.as_bytes()).is_ok() && canonical(number).is_none(), "{number}");
    }
}

#[test]
fn keeps_what_javascript_keeps() {
    assert_eq!(canonical(r#"{"a":{"x":1.5},"\u0061":{"y":2}}"#).unwrap(), r#"{"a":{"y":2}}"#);
    assert_eq!(canonical(r#"{"\udc00":1,"😀":2,"\uD83D":3}"#).unwrap(), r#"{"\ud83d":3,"😀":2,"\udc00":1}"#);
    assert_eq!(canonical(b"\"\xff\"").unwrap(), "\"\u{fffd}\"");
    let private = r#"{"$serde_json::private::RawValue":"[1, 2]"}"#;
    assert_eq!(canonical(private).unwrap(), private);
    assert_eq!(Document::parse(br#""\ud800\n""#).unwrap().root().as_str().unwrap().utf8_len(), 4);
    assert_eq!(canonical("\u{feff}1"), None);
}

#[test]
fn leaves_out_one_member() {
    let document = Document::parse(br#"{"auth":{"a":1,"sig":1.5},"sig":2}"#).unwrap();
    let mut text = String::new();
    document.root().write_canonical(&mut text, document.root().get("auth").unwrap().get("sig")).unwrap();
    assert_eq!(text, r#"{"auth":{"a":1},"sig":2}"#);
}

#[test]
fn any_depth_is_safe() {
    let deep = "[".repeat(200_000) + &"]".repeat(200_000);
    assert_eq!(Document::parse(deep.as_bytes()).unwrap().root().nesting(), 200_000);
    assert_eq!(canonical(&deep), Some(deep));
}
