-- A row each time that a batch changes its state. `batch` is our name for it, and `provider_id` the provider's.
-- `settings` are its judge's at the time. `queue_limit` is how many tokens the provider said that it would queue.
CREATE TABLE _log.batches (
    seq BIGINT, batch VARCHAR, judge VARCHAR, settings JSON, requests INTEGER, tokens BIGINT, submitted_at TIMESTAMP,
    state VARCHAR, provider_id VARCHAR, detail VARCHAR, queue_limit BIGINT
);

ALTER TABLE _log.sent ADD COLUMN batch VARCHAR;
ALTER TABLE _log.requests ADD COLUMN batch VARCHAR;
ALTER TABLE _log.requests ADD COLUMN long_cache_write_tokens BIGINT;
ALTER TABLE _log.requests ADD COLUMN saved_by_cache_usd DOUBLE;
ALTER TABLE _log.requests ADD COLUMN saved_by_batch_usd DOUBLE;
