-- PDFs and images, each once, by the digest of its bytes.
CREATE TABLE _log.binaries (seq BIGINT, key VARCHAR, base64 VARCHAR);

-- The text of each PDF, as it was first extracted. `key` is the digest of the file.
CREATE TABLE _log.extractions (
    seq BIGINT, key VARCHAR, text_key VARCHAR, pages INTEGER, is_scan BOOLEAN, is_encrypted BOOLEAN
);

-- Each new column is NULL where there is nothing to say, as in every earlier row.
-- `pdf_key` is the file that the main text was extracted from. `included` are the files that the main text holds.
ALTER TABLE _log.submissions ADD COLUMN thinking_key VARCHAR;
ALTER TABLE _log.submissions ADD COLUMN pdf_key VARCHAR;
ALTER TABLE _log.submissions ADD COLUMN included VARCHAR[];
ALTER TABLE _log.submissions ADD COLUMN binaries STRUCT(path VARCHAR, key VARCHAR)[];

-- `files` are those in the problem's folder, and `packages` those that its validator imports.
ALTER TABLE _log.problems ADD COLUMN pdf_key VARCHAR;
ALTER TABLE _log.problems ADD COLUMN files STRUCT(path VARCHAR, text_key VARCHAR, key VARCHAR)[];
ALTER TABLE _log.problems ADD COLUMN packages STRUCT(path VARCHAR, text_key VARCHAR)[];
ALTER TABLE _log.problems ADD COLUMN packages_key VARCHAR;

-- The problems that an earlier format stored, which read only the statement in a problem's folder.
CREATE TABLE _log.early_problems AS SELECT DISTINCT problem_id FROM _log.problems WHERE statement IS NOT NULL;

-- Earlier formats masked no names, and their studies go on so. A new study has no rows yet, and gets none.
INSERT INTO _log.bundled
SELECT 0, 'prompts/defaults.yaml', 'mask_solver: false' WHERE EXISTS (FROM _log.rubrics);
