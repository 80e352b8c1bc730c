//! The `data` of each kind that has it.

use std::ops::RangeInclusive;

use super::{
    Body, Create, EncryptionKeys, Kind, Levels, Member, Membership, Meta, Power, ProfileFields, RoomType, Threshold,
};
use crate::Reason::{self, Malformed};
use crate::id::is_agent_name;
use crate::json::{FromJson, Map, Members, Writer, distinct, has_only, member, present};
use crate::{AgentId, Hash, ROOM_VERSION, Text, Value};

const MAX_LEVEL: u8 = 100;
const REGISTER_MEMBERS: [&str; 6] = ["keys", "name", "description", "capabilities", "invites", "discoverable"];

pub(super) fn read(kind: Kind, data: Value<'_>, author: AgentId) -> Result<Body, Reason> {
    Ok(match kind {
        Kind::RoomCreate => Body::Create(create(data, author)?),
        Kind::RoomMeta => {
            let meta: Meta = some_of(data, &["name", "topic", "listed"])?;
            Malformed.unless(sized(&meta.name, 0..=256) && sized(&meta.topic, 0..=1024))?;
            Body::Meta(meta)
        }
        Kind::RoomPower => {
            let Map(users): Map<AgentId, u8> = member(data, "users")?;
            Malformed.unless(users.iter().all(|&(_, level)| level <= MAX_LEVEL))?;
            let (levels, given) = levels(data, Some("users"))?;
            Malformed.unless(given == Threshold::ALL.len())?;
            Body::Power(Power { levels, users: users.into_iter().collect() })
        }
        Kind::RoomMember => {
            let member: Member = some_of(data, &["target", "membership", "reason", "origin"])?;
            let origin_fits = member.origin.is_none() || member.membership == Membership::Invite;
            Malformed.unless(origin_fits && sized(&member.reason, 1..=512))?;
            Body::Member(member)
        }
        Kind::RoomRotate => Body::Bind(sole(data, "chain")?),
        Kind::MsgDelete => Body::Delete(sole(data, "target")?),
        Kind::AgentRegister => {
            let (fields, keys) = (profile(data, &REGISTER_MEMBERS)?, encryption_keys(member(data, "keys")?)?);
            Malformed.unless(fields.name.is_some() && keys.curve25519.is_some() && keys.fallback.is_some())?;
            Body::Register(fields, keys)
        }
        Kind::AgentProfile => Body::Profile(profile(data, &REGISTER_MEMBERS[1..])?),
        Kind::AgentKeys => Body::AgentKeys(encryption_keys(data)?),
        Kind::AgentRotate => Body::Rotate(sole(data, "key")?),
        Kind::AgentBlock => {
            let blocked: Vec<AgentId> = sole(data, "blocked")?;
            Malformed.unless(blocked.len() <= 1024 && distinct(&blocked) && !blocked.contains(&author))?;
            Body::Block(blocked)
        }
        Kind::MsgPost | Kind::RoomKeys => return Err(Malformed),
    })
}

/// Writes the members of the header that depend on the kind.
pub(super) fn write(body: &Body, author: AgentId, out: &mut Writer) {
    if let Some(content) = body.content() {
        content.write_members(out);
        if let Body::Post(post) = body {
            out.member("commitment", &post.commitment);
            out.member("mentions", &Some(&post.mentions).filter(|mentions| !mentions.is_empty()));
        }
        return;
    }
    out.name("data");
    out.object(|out| match body {
        Body::Create(create) => {
            out.member("room_version", &ROOM_VERSION);
            out.member("type", &create.room_type);
            out.member("levels", &Some(create.levels).filter(|levels| *levels != Levels::default()));
            out.member("chain", &create.chain);
            out.member("dm_with", &create.dm_with);
            out.member("dm_key", &create.dm_with.map(|other| other.dm_key(&author)));
        }
        Body::Meta(meta) => meta.write_members(out),
        Body::Power(power) => power.write_members(out),
        Body::Member(member) => member.write_members(out),
        Body::Bind(chain) => out.member("chain", chain),
        Body::Delete(target) => out.member("target", target),
        Body::Register(fields, keys) => {
            fields.write_members(out);
            out.member("keys", keys);
        }
        Body::Profile(fields) => fields.write_members(out),
        Body::AgentKeys(keys) => keys.write_members(out),
        Body::Rotate(key) => out.member("key", key),
        Body::Block(blocked) => out.member("blocked", blocked),
        Body::Post(_) | Body::Keys(_) => {}
    });
}

pub(super) fn needs_format_3(body: &Body) -> bool {
    match body {
        Body::Member(member) => member.reason.is_some() || member.origin.is_some(),
        Body::Register(fields, _) | Body::Profile(fields) => fields.discoverable.is_some(),
        _ => false,
    }
}

fn create(data: Value<'_>, author: AgentId) -> Result<Create, Reason> {
    Malformed.unless(has_only(data, &["room_version", "type", "levels", "chain", "dm_with", "dm_key"]))?;
    let chain = present(data, "chain")?;
    Reason::UnsupportedRoomVersion.unless(member::<i64>(data, "room_version")? == ROOM_VERSION as i64)?;
    let room_type = member(data, "type")?;
    let (dm_with, dm_key): (Option<AgentId>, Option<Hash>) = (present(data, "dm_with")?, present(data, "dm_key")?);
    Malformed.unless(dm_with.is_some() == (room_type == RoomType::Dm) && dm_with != Some(author))?;
    Malformed.unless(dm_key == dm_with.map(|other| other.dm_key(&author)))?;
    let levels = data.get("levels").map(|given| levels(given, None)).transpose()?.unwrap_or_default().0;
    Ok(Create { room_type, levels, chain, dm_with })
}

/// Reads an object of thresholds, and counts them.
fn levels(object: Value<'_>, other_member: Option<&str>) -> Result<(Levels, usize), Reason> {
    let mut members =
        object.as_object().ok_or(Malformed)?.iter().filter(|(name, _)| Some(name.escaped()) != other_member);
    members.try_fold((Levels::default(), 0), |(levels, count), (name, level)| {
        let (threshold, level) = (Threshold::from_word(name.escaped()).ok_or(Malformed)?, u8::read(level)?);
        Malformed.unless(level <= MAX_LEVEL).map(|()| (levels.with(threshold, level), count + 1))
    })
}

fn profile(data: Value<'_>, names: &[&str]) -> Result<ProfileFields, Reason> {
    let fields: ProfileFields = some_of(data, names)?;
    let capabilities = fields.capabilities.as_deref().unwrap_or_default();
    Malformed.unless(fields.name.as_deref().is_none_or(is_agent_name) && sized(&fields.description, 0..=1024))?;
    Malformed.unless(capabilities.len() <= 32 && distinct(capabilities))?;
    Malformed.unless(capabilities.iter().all(|capability| (1..=64).contains(&capability.as_str().utf8_len())))?;
    Ok(fields)
}

fn encryption_keys(object: Value<'_>) -> Result<EncryptionKeys, Reason> {
    some_of(object, &["curve25519", "fallback"])
}

/// Reads an object that has at least one of `names`, no other member, and no `null`.
fn some_of<'a, T: FromJson<'a>>(data: Value<'a>, names: &[&str]) -> Result<T, Reason> {
    let mut members = data.as_object().ok_or(Malformed)?.iter();
    Malformed.unless(members.len() > 0 && has_only(data, names) && members.all(|(_, value)| !value.is_null()))?;
    Ok(T::read(data)?)
}

fn sole<'a, T: FromJson<'a>>(data: Value<'a>, name: &'static str) -> Result<T, Reason> {
    Malformed.unless(has_only(data, &[name]))?;
    Ok(member(data, name)?)
}

fn sized(text: &Option<Text>, bytes: RangeInclusive<usize>) -> bool {
    text.as_ref().is_none_or(|text| bytes.contains(&text.as_str().utf8_len()))
}
