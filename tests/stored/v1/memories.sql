BEGIN TRANSACTION;
CREATE TABLE forgotten (project TEXT, fingerprint TEXT, PRIMARY KEY (project, fingerprint));
CREATE TABLE memories (
        id INTEGER PRIMARY KEY AUTOINCREMENT, type TEXT NOT NULL, content TEXT NOT NULL, importance INTEGER NOT NULL,
        project TEXT NOT NULL, session TEXT NOT NULL, round INTEGER, created INTEGER NOT NULL, expires INTEGER,
        fingerprint TEXT NOT NULL, UNIQUE (project, fingerprint));
INSERT INTO "memories" VALUES(1,'preference','Use TypeScript',3,'/home/dev/app','',NULL,1798275039,NULL,'7384b5da7a5d7294e8d1e3f3b7be7ed61e8ebf53b35ea0b95df0f6427f1bc4c0');
CREATE TABLE vectors (
        id INTEGER REFERENCES memories ON DELETE CASCADE, model TEXT, vector BLOB NOT NULL, PRIMARY KEY (id, model));
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('memories',1);
COMMIT;
PRAGMA user_version = 1;
