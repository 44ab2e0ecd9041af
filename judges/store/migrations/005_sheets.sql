-- The name that a study's sheets carry. It is made at random for the first audit that has one, and the later ones repeat it.
ALTER TABLE _log.audits ADD COLUMN study VARCHAR;
