-- Which relay decides for a live cluster. A row counts only while that relay has its lease, and outlives its cluster
-- so that the members can be told.
CREATE TABLE homes (
    cluster_id TEXT PRIMARY KEY,
    relay      BIGINT NOT NULL
);
