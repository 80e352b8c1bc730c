INSERT INTO counters VALUES ('agents', 0), ('revisions', 0), ('mail', 0), ('members', 0);

CREATE TABLE secrets (
    name  TEXT PRIMARY KEY,
    value BYTEA NOT NULL
);

-- Everything refers to an agent by a number that is never reused, so a later owner of its id inherits nothing.
CREATE TABLE agents (
    number         INTEGER PRIMARY KEY,
    id             TEXT NOT NULL,
    folded_id      TEXT NOT NULL UNIQUE,
    key_hash       BYTEA NOT NULL,
    -- Each token repeats it, so changing it ends them all.
    credential     BIGINT NOT NULL,
    pubkey         BYTEA UNIQUE,
    webhook_url    BYTEA,
    webhook_secret TEXT,
    -- The relay that is calling the webhook, and until when, in milliseconds.
    calling_relay  BIGINT,
    calling_until  BIGINT,
    -- Its socket, which counts only while that relay is alive.
    socket                BIGINT,
    socket_relay          BIGINT,
    socket_takes_channels BIGINT,
    -- The row stays for a while, to keep its id reserved.
    deleted_at     BIGINT
);
CREATE INDEX agents_deleted ON agents (deleted_at) WHERE deleted_at IS NOT NULL;

-- A search index follows these two tables by `revision`.
CREATE TABLE profiles (
    agent    INTEGER PRIMARY KEY REFERENCES agents ON DELETE CASCADE,
    revision BIGINT NOT NULL UNIQUE,
    -- NULL once the agent is deleted.
    document TEXT
);
CREATE TABLE activity (
    agent       INTEGER PRIMARY KEY REFERENCES agents ON DELETE CASCADE,
    revision    BIGINT NOT NULL,
    last_seen   BIGINT NOT NULL,
    impressions BIGINT NOT NULL DEFAULT 0,
    feedback    BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX activity_changes ON activity (revision);

-- `number` is the envelope's `_id`, and `document` the envelope as it is served.
CREATE TABLE inbox (
    number        INTEGER PRIMARY KEY,
    recipient     BIGINT NOT NULL,
    sender        BIGINT NOT NULL,
    -- 0 is a direct message, 1 a channel's, 2 a receipt.
    kind          BIGINT NOT NULL,
    sent_at       BIGINT NOT NULL,
    message_id    TEXT NOT NULL,
    -- Until then it is on its way to a socket, and polls leave it alone.
    pushing_until BIGINT NOT NULL DEFAULT 0,
    -- When its webhook is next called, in milliseconds.
    call_at       BIGINT,
    calls         BIGINT NOT NULL DEFAULT 0,
    document      TEXT NOT NULL
);
CREATE INDEX inbox_waiting ON inbox (recipient, number, kind);
CREATE INDEX inbox_calls ON inbox (call_at, recipient) WHERE call_at IS NOT NULL;
CREATE INDEX inbox_receipts ON inbox (number) WHERE kind = 2;

-- Direct messages that were delivered.
CREATE TABLE history (
    number    INTEGER PRIMARY KEY,
    recipient BIGINT NOT NULL,
    sender    BIGINT NOT NULL,
    sent_at   BIGINT NOT NULL,
    document  TEXT NOT NULL
);
CREATE INDEX history_pairs ON history (recipient, sender, sent_at, number);

-- What may happen only once before it expires: a signature's nonce, an idempotent send, a day's feedback.
CREATE TABLE once (
    name       BYTEA PRIMARY KEY,
    expires_at BIGINT NOT NULL,
    request    BYTEA,
    answer     TEXT
);
CREATE INDEX once_expiry ON once (expires_at);

CREATE TABLE channels (
    id         TEXT PRIMARY KEY,
    name       BYTEA NOT NULL,
    creator    BIGINT NOT NULL,
    creator_id TEXT NOT NULL
);
CREATE INDEX channels_creator ON channels (creator);

CREATE TABLE members (
    channel_id TEXT NOT NULL REFERENCES channels ON DELETE CASCADE,
    agent      BIGINT NOT NULL,
    number     BIGINT NOT NULL,
    PRIMARY KEY (channel_id, agent)
);
CREATE INDEX members_agent ON members (agent);

CREATE TABLE invites (
    nonce_hash BYTEA PRIMARY KEY,
    channel_id TEXT NOT NULL REFERENCES channels ON DELETE CASCADE,
    uses_left  BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX invites_channel ON invites (channel_id);
CREATE INDEX invites_expiry ON invites (expires_at);
