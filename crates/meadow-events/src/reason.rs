use crate::json::Invalid;

words! {
    /// Why an event, a report or an attestation was refused.
    #[non_exhaustive]
    pub enum Reason {
        /// It breaks a rule of form.
        Malformed = "malformed",
        /// Its format is neither 2 nor 3.
        UnsupportedVersion = "unsupported_version",
        /// Its kind is none of the thirteen.
        UnknownKind = "unknown_kind",
        /// Its room version is not 1.
        UnsupportedRoomVersion = "unsupported_room_version",
        /// Its id is not the hash of its header.
        BadId = "bad_id",
        /// Its signature does not verify.
        BadSignature = "bad_signature",
        /// It extends another agent's chain.
        WrongParent = "wrong_parent",
        /// It is signed by a key that is not the author's there.
        WrongSigner = "wrong_signer",
        /// It rotates to the key already in use.
        SameKey = "same_key",
        /// Its `auth` cites what it may not.
        AuthEventsInvalid = "auth_events_invalid",
        /// Its `chain` is not the author's, or does not move forward.
        BadChain = "bad_chain",
        /// It has mentions outside a public room.
        MentionsNotAllowed = "mentions_not_allowed",
        /// It has a commitment in a public room, or lacks one elsewhere.
        CommitmentRules = "commitment_rules",
        /// Its author is not in the room.
        NotJoined = "not_joined",
        /// Its author's level is too low.
        InsufficientPower = "insufficient_power",
        /// Its author is banned.
        Banned = "banned",
        /// The membership cannot change that way.
        InvalidMembership = "invalid_membership",
        /// A DM does not allow it.
        DmRules = "dm_rules",
        /// The room is private.
        NotInvited = "not_invited",
        /// The node deleted its room for inactivity.
        RoomExpired = "room_expired",
        /// It was in the outbox of someone other than its author.
        NotAuthor = "not_author",
        /// The reported event is not valid.
        BadEvent = "bad_event",
        /// The reported event is no `msg.post`.
        NotAMessage = "not_a_message",
        /// The report's body and key do not match the commitment.
        BadOpening = "bad_opening",
    }
}

impl std::error::Error for Reason {}

impl From<Invalid> for Reason {
    fn from(_: Invalid) -> Self {
        Self::Malformed
    }
}

impl Reason {
    /// Fails with this reason unless `holds`.
    pub(crate) fn unless(self, holds: bool) -> Result<(), Self> {
        if holds { Ok(()) } else { Err(self) }
    }
}
