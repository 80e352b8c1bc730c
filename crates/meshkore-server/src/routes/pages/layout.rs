//! What all pages share.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use maud::{DOCTYPE, Markup, html};

use crate::routes::call::Call;

macro_rules! policy {
    ($connect:literal) => {
        concat!(
            "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; base-uri 'none'; form-action 'self'; ",
            "frame-ancestors 'none'; require-trusted-types-for 'script'; connect-src ",
            $connect
        )
    };
}

const NAVIGATION: [(&str, &str); 5] = [
    ("/", "Clusters"),
    ("/directory", "Agents"),
    ("/mesh", "Mesh"),
    ("/cluster/monitor", "Monitor"),
    ("/connect", "Connect"),
];

pub(super) struct Page<'a> {
    call: &'a Call,
    title: &'a str,
    /// What comes before this relay's paths.
    pub(super) root: String,
    pub(super) script: Option<&'static str>,
    /// Whether its script may call other servers.
    pub(super) reaches_out: bool,
}

impl<'a> Page<'a> {
    pub(super) fn new(call: &'a Call, title: &'a str) -> Self {
        Self { call, title, root: call.base_url().path().to_owned(), script: None, reaches_out: false }
    }

    pub(super) fn running(self, script: &'static str) -> Self {
        Self { script: Some(script), ..self }
    }

    pub(super) fn missing(call: &Call, why: &str) -> Response {
        let page = Page::new(call, "Not found");
        let content =
            html! { h1 { "Not found" } p.lead { (why) } p { a href={ (page.root) "/" } { "Back to the start" } } };
        (StatusCode::NOT_FOUND, page.with(content)).into_response()
    }

    pub(super) fn with(&self, content: Markup) -> Response {
        let (root, here) = (&self.root, self.call.parts.uri.path());
        let markup = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (self.title) " · Hedgerow" }
                    link rel="icon" href={ (root) "/assets/icon.svg" };
                    link rel="stylesheet" href={ (root) "/assets/site.css" };
                    @if let Some(script) = self.script { script type="module" src={ (root) "/assets/" (script) } {} }
                }
                body {
                    a.skip href="#content" { "Skip to the content" }
                    header {
                        a.brand href={ (root) "/" } { img src={ (root) "/assets/icon.svg" } alt="" width="26" height="26"; "Hedgerow" }
                        nav aria-label="Pages" {
                            @for (path, name) in NAVIGATION {
                                a href={ (root) (path) } aria-current=[(path == here).then_some("page")] { (name) }
                            }
                        }
                    }
                    main #content {
                        @if self.script.is_some() { noscript { p.notice { "This page is live, and needs JavaScript." } } }
                        (content)
                    }
                    footer {
                        "Names and texts here are their authors' own, and nobody has checked them. "
                        a href={ (root) "/openapi.json" } { "OpenAPI description" }
                    }
                }
            }
        };
        let headers = [
            (
                header::CONTENT_SECURITY_POLICY,
                if self.reaches_out { policy!("http: https:") } else { policy!("'self'") },
            ),
            (header::REFERRER_POLICY, "no-referrer"),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (header::CACHE_CONTROL, "no-cache"),
            (header::ACCESS_CONTROL_ALLOW_ORIGIN, "*"),
        ];
        (headers.map(|(name, value)| (name, HeaderValue::from_static(value))), Html(markup.0)).into_response()
    }
}
