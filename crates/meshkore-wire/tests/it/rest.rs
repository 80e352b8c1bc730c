use std::fmt::Debug;

use meshkore_wire::{
    BoardId, ErrorCode, MemberVisibility, PostId,
    props::PropsPatch,
    rest::{CreateBoard, CreateCluster, CreatePost, PatchBoard, PatchCluster, Query, RequestBody, Ttl, parse_body},
};
use serde_json::{Value, json};

fn parse<T: RequestBody>(body: &Value) -> T {
    parse_body(body.to_string().as_bytes()).unwrap()
}

#[track_caller]
fn assert_refused<T: RequestBody + Debug>(body: Value, code: ErrorCode, field: &str) {
    let refusal = parse_body::<T>(body.to_string().as_bytes()).unwrap_err();
    assert!(refusal.error == code && refusal.detail.contains(field), "{refusal}");
}

#[test]
fn a_body_may_be_saved_as_people_save_it() {
    for empty in ["", " \r\n", "\u{feff}", "{}", r#"{"name":null,"visibility":null,"colour":1}"#] {
        assert_eq!(parse_body(empty.as_bytes()), Ok(CreateCluster::default()), "{empty:?}");
    }
    assert_eq!(parse_body("\u{feff}{\r\n\"name\": \"a\"\r\n}\r\n".as_bytes()), Ok(CreateCluster::private("a")));
}

#[test]
fn what_is_no_object_is_bad_json() {
    let deep = format!(r#"{{"x":{}{}}}"#, "[".repeat(200), "]".repeat(200));
    for body in [&b"[]"[..], b"null", b"7", b"{", b"{}x", br#"{"name":7,"#, b"{\"name\":\"\xff\"}", deep.as_bytes()] {
        assert_eq!(parse_body::<CreateCluster>(body).unwrap_err().error, ErrorCode::BadJson, "{body:?}");
    }
    assert!(parse_body::<CreateCluster>(&[b' '; 65_536]).is_ok());
    assert_eq!(parse_body::<CreateCluster>(&[b' '; 65_537]).unwrap_err().error, ErrorCode::BodyTooLarge);
}

#[test]
fn a_wrong_field_is_named() {
    use ErrorCode::{BadRequest, PostTooLong};
    parse::<CreateCluster>(&json!({"name": "🚲".repeat(80)}));
    assert_refused::<CreateCluster>(json!({"name": "🚲".repeat(81)}), BadRequest, "name");
    assert_refused::<CreateCluster>(json!({"visibility": "Public"}), BadRequest, "visibility");
    assert_refused::<PatchCluster>(json!({"name": "x"}), BadRequest, "name");
    assert_refused::<PatchCluster>(json!({"boards_enabled": "yes"}), BadRequest, "boards_enabled");
    assert_refused::<PatchCluster>(json!({"props": []}), BadRequest, "props");
    assert_refused::<CreateBoard>(json!({}), BadRequest, "slug");
    assert_refused::<CreateBoard>(json!({"slug": "a", "kind": "blog"}), BadRequest, "kind");
    assert_refused::<PatchBoard>(json!({"about": "a".repeat(401)}), BadRequest, "about");
    assert_refused::<CreatePost>(json!({"title": " \n"}), BadRequest, "title");
    assert_refused::<CreatePost>(json!({"title": "t", "file": {"url": "javascript://x"}}), BadRequest, "file.url");
    assert_refused::<CreatePost>(json!({"title": "t", "file": ["http://a", "b"]}), BadRequest, "file");
    assert_refused::<CreatePost>(json!({"title": "t", "props": {"where": {"lat": 91, "lon": 0}}}), BadRequest, "lat");
    assert_refused::<CreatePost>(json!({"title": "t".repeat(201)}), PostTooLong, "title");
    assert_refused::<CreatePost>(json!({"title": "t", "body": "b".repeat(12_001)}), PostTooLong, "body");
}

#[test]
fn null_clears_and_absence_keeps() {
    assert_eq!(parse::<PatchCluster>(&json!({"props": null})).props, PropsPatch::CLEAR);
    assert!(parse::<PatchCluster>(&json!({})).props.is_empty());

    let request = json!({"slug": "News", "about": "charter", "props": {"lang": "en"}});
    let mut board = parse::<CreateBoard>(&request).into_board(BoardId::from_bytes([0; 8]), 5);
    parse::<PatchBoard>(&json!({"about": null})).apply_to(&mut board);
    let expected = json!({
        "id": "b_0000000000000000", "slug": "news", "name": "news", "kind": "generic",
        "about": null, "props": {"lang": "en"}, "created_at": 5,
    });
    assert_eq!(json!(board), expected);
}

#[test]
fn a_post_has_every_key_and_only_its_own_props() {
    let request: CreatePost = parse(&json!({"title": " t ", "props": {"lang": "ca", "entry": {"age_min": 0}}}));
    let post = request.into_post(PostId::from_bytes([1; 8]), BoardId::from_bytes([2; 8]), "ann".parse().unwrap(), 100);
    let expected = json!({
        "id": "p_0101010101010101", "board": "b_0202020202020202", "author": "ann", "title": " t ", "body": "",
        "ttl": "7d", "file": null, "props": {"lang": "ca"}, "created_at": 100, "expires_at": 604_900,
    });
    assert_eq!(json!(post), expected);
    assert_eq!(Ttl::Forever.expires_at(100), None);
}

#[test]
fn a_query_is_form_encoded_and_checked_by_parameter() {
    let query = Query::new("agent=Ann+B%C3%A9&token=&vis=gost&adult=true&near=1%2C2&client=x");
    assert_eq!(query.agent().unwrap(), "Ann Bé");
    assert_eq!(query.token().as_deref(), Some(""));
    assert!(query.vis().is_err() && !query.adult());
    assert_eq!(query.filter().unwrap().to_params(), [("near", "1,2".into()), ("km", "50".into())]);
    assert_eq!(Query::default().vis(), Ok(MemberVisibility::Public));
    assert_eq!(Query::default().agent().unwrap_err().error, ErrorCode::BadRequest);
}
