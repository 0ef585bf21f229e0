-- Run on the copy that goes into a pack with study codes only.
DELETE FROM private;
-- A fingerprint is a small picture of the whole screen.
DELETE FROM fingerprints;
DELETE FROM study_readers WHERE study NOT IN (SELECT study FROM study_packages);
DELETE FROM studies WHERE id NOT IN (SELECT study FROM study_packages);
-- A profile may name the file of its reference phantom.
UPDATE scans SET profile = NULL;
UPDATE scans SET excluded = shareable_reason(excluded) WHERE excluded <> '';
-- Readers' names, their comments and the times at which they read.
DELETE FROM reader_lock;
UPDATE study_readers SET name = 'Reader ' || number;
UPDATE study_packages SET answers = json_set(answers, '$.draft.comment', '', '$.answers', json((
    SELECT json_group_array(json_set(value, '$.comment', '', '$.at', 0)) FROM json_each(answers, '$.answers')
))) WHERE answers IS NOT NULL;
