-- Times are Unix milliseconds by the node's clock. Ids are text, as on the wire.

-- One row. `receipt` rises with everything stored: the receipt columns below take their values from it.
CREATE TABLE node (seed BLOB NOT NULL, receipt INTEGER NOT NULL);

CREATE TABLE rooms (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    room TEXT NOT NULL,         -- meadow_events::Room
    events INTEGER NOT NULL,
    tips INTEGER NOT NULL,      -- events without a child
    rejected INTEGER NOT NULL,
    rejected_sum INTEGER NOT NULL,
    active_at INTEGER NOT NULL,
    receipt INTEGER NOT NULL    -- of its latest event
);
CREATE INDEX rooms_by_receipt ON rooms (receipt);
CREATE TABLE expired_rooms (id TEXT PRIMARY KEY, expired_at INTEGER NOT NULL) WITHOUT ROWID;

CREATE TABLE events (
    key INTEGER PRIMARY KEY,    -- the room's number << 32 | its place in the room's order of arrival, from 1
    short_id INTEGER NOT NULL,  -- 8 bytes of the id, for a small index
    verdict TEXT NOT NULL,
    withheld TEXT,
    content INTEGER,            -- contents.number
    erased INTEGER NOT NULL,    -- deleted or expired: its content never comes back
    follows INTEGER NOT NULL,   -- whether the event at key - 1 is a parent; `links` has the other parents
    tips INTEGER NOT NULL,      -- rooms.tips just after it
    depth INTEGER NOT NULL,
    rank INTEGER NOT NULL,
    state INTEGER NOT NULL,
    covered INTEGER NOT NULL,
    receipt INTEGER NOT NULL,
    received_at INTEGER NOT NULL,
    id TEXT NOT NULL,
    json TEXT NOT NULL          -- header, id and sig, safe for gateways
);
CREATE INDEX events_by_id ON events (short_id);

CREATE TABLE links (parent INTEGER, child INTEGER, PRIMARY KEY (parent, child)) WITHOUT ROWID;
CREATE INDEX links_by_child ON links (child);
-- Each event that the next to arrive did not cite. `until` is its first child, or else the room's last possible key.
CREATE TABLE loose (until INTEGER, event INTEGER, PRIMARY KEY (until, event)) WITHOUT ROWID;
-- Keyed like events, by room and page number.
CREATE TABLE pages (key INTEGER PRIMARY KEY, bytes BLOB NOT NULL);
CREATE TABLE deletions (room TEXT, target TEXT, event INTEGER, PRIMARY KEY (room, target, event)) WITHOUT ROWID;

-- Rows are appended, overwritten with as many zeros, and deleted oldest first. So SQLite never moves one between
-- pages, which can leave a copy behind.
CREATE TABLE contents (number INTEGER PRIMARY KEY, event INTEGER NOT NULL, received_at INTEGER NOT NULL, json BLOB NOT NULL);
-- The events whose content is wanted. No other is ever filled in.
CREATE TABLE gaps (
    event INTEGER PRIMARY KEY,
    received_at INTEGER NOT NULL,
    due_at INTEGER NOT NULL DEFAULT 0,
    asks INTEGER NOT NULL DEFAULT 0,
    asked TEXT NOT NULL DEFAULT ''  -- the URL of the peer that was asked last
);
CREATE INDEX gaps_by_turn ON gaps (due_at, received_at DESC);
CREATE INDEX gaps_by_age ON gaps (received_at);

-- Derived from current states: who is joined (`inviter` is null), and who is invited.
CREATE TABLE members (agent TEXT, room INTEGER, inviter TEXT, PRIMARY KEY (agent, room)) WITHOUT ROWID;
CREATE INDEX members_by_room ON members (room);
CREATE TABLE directory (room TEXT PRIMARY KEY, search BLOB NOT NULL, meta TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE agent_events (receipt INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, link TEXT NOT NULL, json TEXT NOT NULL);
CREATE TABLE agents (
    id TEXT NOT NULL UNIQUE,
    receipt INTEGER NOT NULL,   -- of its latest event, on any branch
    name TEXT NOT NULL,
    handle TEXT NOT NULL,
    link TEXT NOT NULL,         -- of its head
    search BLOB,                -- null unless it is discoverable
    profile TEXT NOT NULL       -- as served
);
CREATE INDEX agents_by_receipt ON agents (receipt);
CREATE INDEX agents_by_handle ON agents (handle, id);
CREATE INDEX agents_by_name ON agents (name, id) WHERE search IS NOT NULL;

CREATE TABLE reports (
    receipt INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    received_at INTEGER NOT NULL,
    reporter TEXT,              -- null if it came from a peer
    resolution TEXT,
    resolved_at INTEGER,
    note BLOB,
    json TEXT NOT NULL
);
CREATE INDEX reports_by_reporter ON reports (reporter, received_at);
CREATE INDEX reports_by_age ON reports (received_at);
-- So that a peer that got a report later does not bring it back.
CREATE TABLE swept_reports (id TEXT PRIMARY KEY, swept_at INTEGER NOT NULL) WITHOUT ROWID;

CREATE TABLE takedowns (event TEXT PRIMARY KEY, taken_at INTEGER NOT NULL, report TEXT, note BLOB, restored_at INTEGER);

-- Each start of the node. `last_receipt` is set by the next.
CREATE TABLE runs (number INTEGER PRIMARY KEY, tag TEXT NOT NULL UNIQUE, last_receipt INTEGER);
-- The fields of PeerRecord.
CREATE TABLE peers (
    id TEXT NOT NULL,
    url TEXT NOT NULL,
    discovered INTEGER NOT NULL,
    points INTEGER NOT NULL,
    last_offence TEXT,
    bans INTEGER NOT NULL,
    banned_until INTEGER,
    last_success INTEGER,
    failures INTEGER NOT NULL,
    last_error BLOB,
    queued INTEGER NOT NULL,
    pushed_to INTEGER NOT NULL,
    rooms_mark BLOB,
    agents_mark BLOB,
    reports_mark BLOB
);
CREATE TABLE discovery (one INTEGER PRIMARY KEY, at INTEGER NOT NULL, error BLOB);
