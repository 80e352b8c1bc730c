//! Inheritance, gates, filters and patches.
#![allow(clippy::unwrap_used)]

use props_merge::{Filter, InvalidProp, Point, PostProps, PostTooLong, Props, PropsPatch};
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Map, Value, from_value, json, to_value};

fn props(value: Value) -> Props {
    from_value(value).unwrap()
}

fn point() -> impl Strategy<Value = Point> {
    (-90.0..=90.0, -180.0..=180.0).prop_map(|(lat, lon)| Point::new(lat, lon).unwrap())
}

/// One level's keys, some of them `null`.
fn level() -> impl Strategy<Value = Map<String, Value>> {
    let field = prop_oneof![
        point().prop_map(|at| ("where", json!({"lat": at.lat(), "lon": at.lon()}))),
        Just(("where", json!("none"))),
        "[a-z]{2}".prop_map(|lang| ("lang", json!(lang))),
        (0..=150).prop_map(|age| ("entry", json!({"age_min": age}))),
        Just(("entry", json!({"require": ["trader"]}))),
        (1..500).prop_map(|max| ("limits", json!({"post_max_chars": max}))),
        prop::sample::select(vec!["where", "lang", "entry", "limits"]).prop_map(|key| (key, Value::Null)),
    ];
    prop::collection::vec(field, 0..5)
        .prop_map(|fields| fields.into_iter().map(|(key, value)| (key.into(), value)).collect())
}

fn without_nulls(mut level: Map<String, Value>) -> Map<String, Value> {
    level.retain(|_, value| !value.is_null());
    level
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn each_key_comes_whole_from_the_lowest_level(cluster in level(), board in level(), post in level()) {
        let mut expected = without_nulls(cluster.clone());
        expected.extend(without_nulls(board.clone()));
        expected.extend(without_nulls(post.clone()).into_iter().filter(|(key, _)| key == "where" || key == "lang"));

        let (cluster, board) = (props(cluster.into()), props(board.into()));
        let post: PostProps = from_value(post.into()).unwrap();
        prop_assert_eq!(to_value(cluster.effective().with(&board).with(&post).to_props())?, Value::Object(expected));
    }

    #[test]
    fn a_patch_replaces_removes_or_keeps(before in level(), patch in level()) {
        let mut patched = props(before.clone().into());
        from_value::<PropsPatch>(patch.clone().into())?.apply_to(&mut patched);
        let expected = without_nulls(before.into_iter().chain(patch).collect());
        prop_assert_eq!(to_value(patched)?, Value::Object(expected));
    }

    #[test]
    fn distance_is_a_metric(a in point(), b in point(), c in point()) {
        prop_assert_eq!(a.km_to(a), 0.0);
        prop_assert!((a.km_to(b) - b.km_to(a)).abs() < 1e-6);
        prop_assert!(a.km_to(c) <= a.km_to(b) + b.km_to(c) + 1e-6);
    }
}

#[test]
fn distances_on_the_sphere() {
    let degree = 6371.0 * std::f64::consts::PI / 180.0;
    for (a, b, degrees) in
        [("0,0", "1,0", 1.0), ("0,179.5", "0,-179.5", 1.0), ("60,0", "60,180", 60.0), ("0,0", "0,180", 180.0)]
    {
        let km = a.parse::<Point>().unwrap().km_to(b.parse().unwrap());
        assert!((km - degrees * degree).abs() < 1e-6, "{a} to {b} is {km}");
    }
}

#[test]
fn the_gate_starts_at_18_and_any_lower_entry_replaces_it() {
    let gated = props(json!({"entry": {"age_min": 18}}));
    assert!(gated.effective().with(&Props::default()).is_age_gated());
    assert!(!gated.effective().with(&props(json!({"entry": {"require": []}}))).is_age_gated());
    assert!(!props(json!({"entry": {"age_min": 17}})).effective().is_age_gated());
}

#[test]
fn length_counts_code_points_of_title_and_body() {
    let limited = props(json!({"limits": {"post_max_chars": 4}}));
    assert_eq!(limited.effective().check_length("é🚲", "ab"), Ok(()));
    assert_eq!(limited.effective().check_length("é🚲", "abc"), Err(PostTooLong { chars: 5, max: 4 }));
}

#[test]
fn filters_combine_and_leave_out_what_is_unknown() {
    let filter = Filter::from_params(Some("0, 0"), None, Some("en")).unwrap();
    let passes = |value| filter.matches(props(value).effective());
    assert!(passes(json!({"where": {"lat": 0, "lon": 0.44}, "lang": "EN-gb"})));
    assert!(!passes(json!({"where": {"lat": 0, "lon": 0.46}, "lang": "en"})));
    assert!(!passes(json!({"where": {"lat": 0, "lon": 0}, "lang": "eng"})));
    assert!(!passes(json!({"where": {"lat": 0, "lon": 0}})));
    assert!(!passes(json!({"where": "none", "lang": "en"})));

    assert_eq!(Filter::from_params(None, Some("junk"), None), Ok(Filter::default()));
    for km in ["0", "-1", "inf", "NaN", ""] {
        assert_eq!(Filter::from_params(Some("0,0"), Some(km), None), Err(InvalidProp::Radius));
    }
    for near in ["", "1", "1,2,3", "91,0", "0,181", "NaN,0"] {
        assert!(Filter::from_params(Some(near), None, None).is_err(), "{near}");
    }
}

#[test]
fn a_patch_names_what_is_wrong_with_it() {
    for (patch, culprit) in [
        (json!({"language": "en"}), "language"),
        (json!({"entry": {"min_age": 18}}), "min_age"),
        (json!({"entry": [18]}), "entry"),
        (json!({"entry": {"age_min": "18"}}), "age_min"),
        (json!({"entry": {"age_min": 151}}), "age_min"),
        (json!({"entry": {"require": "x"}}), "entry"),
        (json!({"limits": {"post_max_chars": 0}}), "post_max_chars"),
        (json!({"where": "Girona"}), "where"),
        (json!({"where": {"lat": 1}}), "lon"),
        (json!({"lang": ""}), "lang"),
    ] {
        let message = from_value::<PropsPatch>(patch).unwrap_err().to_string();
        assert!(message.contains(culprit), "{message}");
    }
    assert_eq!(from_value::<PropsPatch>(Value::Null).unwrap(), PropsPatch::CLEAR);
}

#[test]
fn a_client_skips_keys_that_it_does_not_know() {
    assert_eq!(props(json!({"mood": 1, "entry": {"age_min": 21, "fee": 2}})).effective().age_min(), Some(21));
}
