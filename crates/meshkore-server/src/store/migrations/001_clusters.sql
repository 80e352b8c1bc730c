-- `card`, `props` and `document` hold JSON as it is served, in which a NUL is escaped.

-- Writes take turns, so numbers are in the order of their commits.
CREATE TABLE counters (
    name  TEXT PRIMARY KEY,
    value BIGINT NOT NULL
);
INSERT INTO counters VALUES ('clusters', 0), ('notices', 0);

CREATE TABLE clusters (
    id           TEXT PRIMARY KEY,
    number       BIGINT NOT NULL,
    -- NULL if and only if the cluster is private.
    slug         TEXT UNIQUE,
    join_hash    BYTEA NOT NULL,
    admin_hash   BYTEA NOT NULL,
    alias_secret BYTEA NOT NULL,
    -- No Wall message has had a higher `seq`.
    sent         BIGINT NOT NULL DEFAULT 0,
    card         TEXT NOT NULL,
    props        TEXT NOT NULL
);
CREATE INDEX clusters_catalog ON clusters (number) WHERE slug IS NOT NULL;

CREATE TABLE boards (
    id          TEXT PRIMARY KEY,
    cluster_id  TEXT NOT NULL REFERENCES clusters ON DELETE CASCADE,
    number      BIGINT NOT NULL,
    slug        TEXT NOT NULL,
    -- Stored posts, expired ones included until they are swept.
    post_count  BIGINT NOT NULL DEFAULT 0,
    last_post   BIGINT NOT NULL DEFAULT 0,
    document    TEXT NOT NULL,
    UNIQUE (cluster_id, slug)
);

CREATE TABLE posts (
    id         TEXT PRIMARY KEY,
    board_id   TEXT NOT NULL REFERENCES boards ON DELETE CASCADE,
    number     BIGINT NOT NULL,
    expires_at BIGINT,
    -- The post's own props, so that filters parse no JSON. `"where": "none"` has a place and no point.
    has_place  BIGINT NOT NULL,
    lat        DOUBLE PRECISION,
    lon        DOUBLE PRECISION,
    lang       BYTEA,
    document   TEXT NOT NULL,
    UNIQUE (board_id, number)
);
CREATE INDEX posts_expiry ON posts (expires_at) WHERE expires_at IS NOT NULL;

-- Changes that a running relay must act on, and may not have been told of.
CREATE TABLE notices (
    number     BIGINT PRIMARY KEY,
    created_at BIGINT NOT NULL,
    document   TEXT NOT NULL
);
