ALTER TABLE orders ALTER COLUMN id TYPE bigint;
ALTER TABLE users DROP COLUMN created_at;
ALTER TABLE users RENAME COLUMN email TO contact_email;
