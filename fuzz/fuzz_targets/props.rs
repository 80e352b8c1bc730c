//! Any text as props and as a filter. What is accepted is stored without a
//! `null`, reads back the same, and is at a real distance from anywhere.
#![no_main]

use meshkore_wire::rest::Query;
use props_merge::{Filter, Point, Props, PropsPatch};
use serde_json::Value;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(filter) = Query::new(text).filter() {
        assert_eq!(filter.matches(Props::default().effective()), filter.is_empty());
    }
    if let Ok(point) = text.parse::<Point>() {
        assert_eq!(point.to_string().parse(), Ok(point));
    }
    // The wrappers get the fuzzer past the outer keys.
    for (before, after) in [("", ""), (r#"{"where":{"lon":0,"lat":"#, "}}"), (r#"{"entry":{"age_min":"#, "}}")] {
        if let Ok(patch) = serde_json::from_str(&[before, text, after].concat()) {
            check(patch);
        }
    }
});

fn check(patch: PropsPatch) {
    assert_eq!(serde_json::from_str::<PropsPatch>(&serde_json::to_string(&patch).unwrap()).unwrap(), patch);
    let props = patch.into_props();
    let stored = serde_json::to_value(&props).unwrap();
    assert!(!has_null(&stored));
    assert_eq!(serde_json::from_value::<Props>(stored).unwrap(), props);
    if let Some(point) = props.effective().point() {
        let whole_earth = Filter::default().near(Point::new(0.0, 180.0).unwrap(), 20_016.0).unwrap();
        assert!(whole_earth.matches(props.effective()));
        assert_eq!(point.km_to(point), 0.0);
    }
}

fn has_null(value: &Value) -> bool {
    value.is_null() || value.as_object().is_some_and(|fields| fields.values().any(has_null))
}
