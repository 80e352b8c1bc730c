use crate::text_form::words;

/// Who can get into a cluster.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Visibility {
    /// Listed in the catalog, and open to anyone.
    Public,
    /// Never listed, and open only to holders of a token.
    #[default]
    Private,
}

words!(Visibility, Visibility, { Public => "public", Private => "private" });

/// How a member appears to others: the `vis` of a socket URL (§6).
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum MemberVisibility {
    /// Shown everywhere.
    #[default]
    Public,
    /// Shown in the room, and masked outside it.
    Private,
    /// Reads and sends, but is in no roster and has no presence.
    Ghost,
}

words!(MemberVisibility, MemberVisibility, { Public => "public", Private => "private", Ghost => "ghost" });
