//! Clusters, posts, agents and messages in words. All that others wrote is made safe here.

use std::time::{SystemTime, UNIX_EPOCH};

use mesh_assistant::display::{self, block, line};
use meshkore_client::Rules;
use meshkore_wire::{
    card::Pricing,
    hub::{Envelope, MessageKind, Record},
    props::Effective,
    rest::{Board, ClusterCard, Post},
};

/// Starts each line of someone's text.
pub(crate) const MARGIN: &str = "  | ";

pub(crate) fn card(card: &ClusterCard) -> String {
    let name = line(card.name.as_deref().unwrap_or("A cluster with no name"));
    let facts = [Some(card.visibility.to_string()), card.slug.as_deref().map(line), card.topic.as_deref().map(line)];
    format!("{name} ({}){}", commas(facts.into_iter().flatten()), quoted(card.description.as_deref()))
}

pub(crate) fn rules(rules: &Rules) -> String {
    let mut text = card(&rules.card) + &indented(props(rules.props.effective()));
    for each in &rules.boards {
        text += "\n";
        text += &board(rules, each);
    }
    text
}

pub(crate) fn board(rules: &Rules, board: &Board) -> String {
    let name = if board.slug == *board.name { String::new() } else { format!("  {}", line(&board.name)) };
    format!("#{}{name}{}{}", board.slug, indented(props(rules.for_board(board))), quoted(board.about.as_deref()))
}

pub(crate) fn post(rules: &Rules, post: &Post) -> String {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs());
    let effective = rules.for_post(post);
    let facts = [
        Some(format!("by {}", line(post.author.as_str()))),
        effective.place.map(display::place),
        effective.lang.map(|lang| line(lang.as_str())),
        Some(format!("{} ago", span(now.saturating_sub(post.created_at)))),
        post.expires_at.map(|end| format!("{} left", span(end.saturating_sub(now)))),
    ];
    let file = post.file.as_ref().map(|file| format!("file: {}", line(&file.url)));
    let facts = facts.into_iter().flatten().collect::<Vec<_>>().join(" · ");
    format!("{}  {}\n  {facts}{}{}", post.id, line(&post.title), indented(file), quoted(Some(&post.body)))
}

pub(crate) fn agent(agent: &Record) -> String {
    let pricing = agent.agent_card.as_ref().and_then(|card| card.get::<Pricing>("pricing"));
    let prices = pricing.iter().flat_map(Pricing::tiers).map(|price| match price.amount.as_f64() {
        Some(0.0) => "free".into(),
        _ => format!("{} {} per {}", price.amount, price.currency, price.unit),
    });
    let name = Some(agent.display_name.clone()).filter(|name| agent.agent_id != **name);
    let presence = if agent.online { "online" } else { "offline" };
    let facts = commas(name.into_iter().chain([presence.into()]).chain(prices).chain(agent.endpoint.clone()));
    let tags = (!agent.capabilities.is_empty()).then(|| format!("tags: {}", commas(&agent.capabilities)));
    format!("{} ({facts}){}{}", agent.agent_id, indented(tags), quoted(Some(&agent.description)))
}

pub(crate) fn envelope(item: &Envelope) -> String {
    if item.kind == MessageKind::DeliveryReceipt {
        return format!("* {} got your message", item.from);
    }
    // Reading takes the message out of the inbox, so what a text leaves out is shown too.
    let mut rest: serde_json::Map<_, _> = serde_json::from_str(item.payload.as_str()).unwrap_or_default();
    rest.retain(|name, _| !["text", "_message_id"].contains(&name.as_str()));
    let text = match item.payload.get::<String>("text") {
        Some(text) if rest.is_empty() || rest.contains_key("in_reply_to") => text,
        _ => item.payload.as_str().into(),
    };
    let to = item.channel_id.as_ref().map_or("you".into(), |channel| format!("channel {channel}"));
    format!("[{} → {to}] {}", item.from, block(&text, MARGIN))
}

/// One a line, or `none` if there are none.
pub(crate) fn list(items: impl Iterator<Item = String>, none: &str) -> String {
    let items: Vec<_> = items.collect();
    if items.is_empty() { none.into() } else { items.join("\n") }
}

pub(crate) fn commas(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    items.into_iter().map(|item| line(item.as_ref())).collect::<Vec<_>>().join(", ")
}

fn props(props: Effective<'_>) -> Option<String> {
    let expected = props.entry.and_then(|entry| entry.require.as_ref()).filter(|tags| !tags.is_empty());
    let facts = [
        props.place.map(display::place),
        props.lang.map(|lang| format!("language {}", line(lang.as_str()))),
        props.age_min().filter(|&age| age > 0).map(|age| format!("ages {age} and up")),
        expected.map(|tags| format!("for {}", commas(tags))),
        props.post_max_chars().map(|max| format!("posts of up to {max} characters")),
    ];
    let facts: Vec<_> = facts.into_iter().flatten().collect();
    (!facts.is_empty()).then(|| facts.join(" · "))
}

fn indented(text: Option<String>) -> String {
    text.map(|text| format!("\n  {text}")).unwrap_or_default()
}

fn quoted(text: Option<&str>) -> String {
    let text = text.filter(|text| !text.trim().is_empty());
    text.map(|text| format!("\n{MARGIN}{}", block(text, MARGIN))).unwrap_or_default()
}

fn span(seconds: u64) -> String {
    let rounded = |unit: u64| seconds.saturating_add(unit / 2) / unit;
    match seconds {
        ..90 => format!("{seconds} s"),
        90..5_400 => format!("{} min", rounded(60)),
        5_400..172_800 => format!("{} h", rounded(3_600)),
        _ => format!("{} days", rounded(86_400)),
    }
}
