//! What an agent says of itself: one card for MeshKore and A2A, and a slim one for the hub.

use meshkore_wire::{
    JsonObject,
    card::{Availability, Card, Price, Pricing},
    hub::{OwnerClass, ProfileChange, limits::MAX_CAPABILITIES},
};
use serde_json::{Value, json};

use crate::{Access, Object, SetupError, Skill};

const MODES: [&str; 2] = ["application/json", "text/plain"];

/// Who an agent is.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct About {
    /// Its name on a hub: 3 to 64 letters, digits, `_` and `-`.
    pub id: String,
    /// What people call it; its id by default.
    pub name: String,
    /// What it is for, in at most 500 characters.
    pub description: String,
    /// Its own version; `0.1.0` by default.
    pub version: String,
    /// Up to 12 words to find it by. With none, the ids and tags of its skills serve.
    pub tags: Vec<String>,
    /// Its field, such as `travel`.
    pub category: Option<String>,
    /// A name that groups the agents of one owner.
    pub brand: Option<String>,
    /// Who runs it; a third party by default.
    pub owner_class: OwnerClass,
    /// What a call costs; nothing by default. It is declared, and never enforced.
    pub price: Price,
    /// Where a person pays, and gets a token for closed skills.
    pub payment_link: Option<String>,
    /// When it can be called; now by default.
    pub availability: Availability,
}

impl About {
    /// A free agent that is available now.
    pub fn new(id: &str, description: &str) -> Self {
        Self {
            id: id.into(),
            name: id.into(),
            description: description.into(),
            version: "0.1.0".into(),
            tags: Vec::new(),
            category: None,
            brand: None,
            owner_class: OwnerClass::ThirdParty,
            price: Price::default(),
            payment_link: None,
            availability: Availability { now: Some(true), ..Availability::default() },
        }
    }
}

pub(crate) fn public(about: &About, skills: &[Skill], url: &str) -> Card {
    let main_skill = skills.first().map(|skill| ("http", format!("{url}/v1/{}", skill.card.id)));
    let payment = about.payment_link.clone().map(|link| ("payment", link));
    let mut other = Object::new();
    if cfg!(feature = "a2a") {
        other = a2a_members(url);
    }
    if skills.iter().any(|skill| !matches!(skill.access, Access::Public)) {
        // A2A 0.3 reads `type` and `scheme`, and 1.0 the inner object.
        let bearer = json!({ "type": "http", "scheme": "bearer", "httpAuthSecurityScheme": { "scheme": "bearer" } });
        other.insert("securitySchemes".into(), json!({ "bearer": bearer }));
    }
    if skills.iter().all(|skill| !matches!(skill.access, Access::Public)) {
        other.insert("security".into(), json!([{ "bearer": [] }]));
        other.insert("securityRequirements".into(), json!([{ "schemes": { "bearer": {} } }]));
    }
    let skill_card = |skill: &Skill| {
        let mut card = skill.card.clone();
        // A2A 1.0 wants at least one.
        if card.tags.is_empty() {
            card.tags.push(card.id.clone());
        }
        card
    };
    Card {
        name: about.name.clone(),
        url: url.into(),
        version: about.version.clone(),
        description: about.description.clone(),
        default_input_modes: MODES.map(Into::into).into(),
        default_output_modes: MODES.map(Into::into).into(),
        protocols: vec!["http".into(), "a2a".into()],
        pricing: Some(Pricing::One(about.price.clone())),
        availability: about.availability.clone(),
        contact: main_skill.into_iter().chain(payment).map(|(name, url)| (name.into(), url.into())).collect(),
        skills: skills.iter().map(skill_card).collect(),
        other,
    }
}

fn a2a_members(url: &str) -> Object {
    let interfaces = [("", "JSONRPC", "1.0"), ("/a2a", "HTTP+JSON", "1.0"), ("", "JSONRPC", "0.3")].map(
        |(path, binding, version)| json!({ "url": format!("{url}{path}"), "protocolBinding": binding, "protocolVersion": version }),
    );
    let members: [(&str, Value); 4] = [
        ("protocolVersion", "0.3.0".into()),
        ("preferredTransport", "JSONRPC".into()),
        ("supportedInterfaces", interfaces.into()),
        ("capabilities", json!({ "streaming": true, "pushNotifications": false })),
    ];
    members.into_iter().map(|(name, value)| (name.into(), value)).collect()
}

pub(crate) fn profile(about: &About, card: &Card) -> Result<ProfileChange, SetupError> {
    let ids = card.skills.iter().map(|skill| &skill.id);
    let mut seen = std::collections::HashSet::new();
    let words = about.tags.iter().chain(ids).chain(card.skills.iter().flat_map(|skill| &skill.tags));
    let tags: Vec<_> = words.filter(|word| seen.insert(*word)).cloned().collect();
    // The slim card has them all, so a search misses none.
    let capabilities =
        if about.tags.is_empty() { tags.iter().take(MAX_CAPABILITIES).cloned().collect() } else { about.tags.clone() };
    let mut slim = json!({
        "endpoint": card.url,
        "name": card.name,
        "owner_class": about.owner_class,
        "brand": about.brand,
        "category": about.category,
        "tags": tags,
        "accepts": card.default_input_modes,
        "produces": card.default_output_modes,
        "protocols": card.protocols,
        "pricing": card.pricing,
        "availability": card.availability,
    });
    slim.as_object_mut().into_iter().for_each(|members| members.retain(|_, value| !value.is_null()));
    Ok(ProfileChange {
        description: Some(card.description.clone()),
        capabilities: Some(capabilities),
        agent_card: Some(Some(JsonObject::from_value(&slim).map_err(|fault| SetupError(fault.to_string()))?)),
        // An older one would hide the card's.
        endpoint: Some(None),
        ..ProfileChange::default()
    })
}
