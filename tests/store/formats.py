"""Take a store back to an earlier format, to test a migration on runs, with no judge, that a test has just made."""

import sqlite3
from contextlib import closing


def as_format_2(path):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(
            """DROP TABLE corrections;
            ALTER TABLE replies DROP COLUMN seconds;
            ALTER TABLE replies DROP COLUMN first_token;
            ALTER TABLE trials DROP COLUMN columns;
            DROP VIEW requests;
            UPDATE runs SET spec = json_set(spec, '$.notes', json(
                (SELECT json_group_array(value) FROM json_each(spec, '$.notes') WHERE type = 'text')));
            ALTER TABLE trials DROP COLUMN role;
            ALTER TABLE trials DROP COLUMN step;
            DELETE FROM _sqlite_migrations WHERE name IN ('format_3', 'format_4');
            PRAGMA user_version = 2"""
        )
